from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.learning.profiles import RuleProfile, Tally
from bot.learning.thresholds import suppress_below
from bot.learning.votes import Case, apply_event, case_key
from tests.learning.history import case, found, outcome, vote
from tests.support.cases import replay

DAYS = st.integers(0, 2)


def histories(results):
    about = {"result": st.sampled_from(results), "day": DAYS}
    verdicts = st.sampled_from(["useful", "noise", "wrong", "withdrawn"])
    outcomes = st.sampled_from(["dismissed", "merged_after_fix", "merged_unchanged"])
    events = st.one_of(
        st.builds(found, confidence=st.floats(0, 1), **about),
        st.builds(vote, verdicts, actor=st.sampled_from("ab"), reason=st.sampled_from(["", "why"]), **about),
        st.builds(
            outcome, outcomes, time_to_resolve_ms=st.none() | DAYS, url=st.just("https://x/1") | st.none(), **about
        ),
    )
    return st.lists(events, min_size=1, max_size=20)


@settings(deadline=None, max_examples=60, derandomize=True, database=None)
@given(histories("r"), st.randoms())
def test_order_and_repeats_make_no_difference(events, random):
    shuffled = random.sample(events * 2, len(events) * 2)
    folded = reduce(apply_event, events, None)
    assert reduce(apply_event, shuffled, None) == folded == Case.model_validate_json(folded.model_dump_json())


@settings(deadline=None, max_examples=60, derandomize=True, database=None)
@given(histories("rst"))
def test_a_profile_that_is_kept_current_equals_a_rebuilt_one(events):
    cases, tally = {}, Tally()
    for event in events:
        old = cases.get(case_key(event))
        new = cases[case_key(event)] = apply_event(old, event)
        tally = tally - Tally.of(old) + Tally.of(new)
    updates = [each.updated_at for each in cases.values() if each.found_at]
    kept = (
        [RuleProfile.of("acme/shop", "design", tally, suppress_below(cases.values()), max(updates))] if updates else []
    )
    assert replay(events).profiles == kept


@pytest.mark.parametrize(
    ("events", "rating"),
    [
        ([], None),
        ([outcome("merged_unchanged")], None),
        ([vote("noise")], ("noise", 1)),
        ([vote("noise"), vote("noise", day=1)], ("noise", 1)),
        ([vote("noise"), vote("useful", day=1)], ("useful", 1)),
        ([vote("noise"), vote("withdrawn")], None),
        ([vote("noise"), vote("useful", actor="li"), outcome("dismissed")], None),
        ([vote("wrong"), vote("noise", actor="li")], ("wrong", 2)),
        ([vote("noise", actor=actor) for actor in "abcde"], ("noise", 2)),
        ([outcome("merged_after_fix")], ("useful", 0.5)),
        ([outcome("dismissed"), outcome("merged_unchanged", day=1)], ("noise", 0.5)),
        ([vote("noise"), outcome("merged_after_fix", day=1)], ("noise", 1)),
        ([vote("noise"), outcome("dismissed"), vote("withdrawn", day=1)], None),
        ([vote("useful"), vote("withdrawn", day=1), outcome("dismissed", day=2)], ("noise", 0.5)),
    ],
)
def test_votes_decide_and_outcomes_only_hint(events, rating):
    actual = case(found(), *events).rating
    assert (actual and actual[:2]) == rating


def test_a_vote_waits_for_its_finding():
    early = vote("noise", rule_id="a-typo", reason="We like it so")
    assert case(early).rating is None
    assert replay([early]).profiles == []
    whole = case(early, found())
    assert (whole.rule_id, whole.rating.reason) == ("design", "We like it so")


@pytest.mark.parametrize(("url", "kept"), [("https://x/1", "https://x/1"), ("javascript:go()", ""), (7, "")])
def test_only_a_web_address_is_kept_as_a_link(url, kept):
    assert case(found(), vote("noise", url=url)).url == kept
