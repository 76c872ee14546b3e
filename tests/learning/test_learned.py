"""The thresholds and examples that a review is given."""

import pytest

from bot.domain.finding import Finding
from bot.learning.learned import Example, Exempt, Learned, recent_examples
from tests.learning.history import BUG, NIT, case, found, lesson_from, outcome, rated, vote

FAINT = "Consider whether this long method would read better split into several named steps"


def new(title=NIT, category="design"):
    return Finding(
        severity="minor", confidence=0.9, category=category, file="a.PY", line=1, title=title, message="", quote="x"
    )


def taught(*groups, **more):
    return Learned.of({}, [case for group in groups for case in group], **more)


def doubted(learned, finding):
    return learned.doubts(finding, learned.examples(finding, with_noise=True))


def test_eight_votes_on_three_pull_requests_set_a_threshold_for_reviews():
    cases = [case(found(n), vote("noise", n, pull=1 + n % 3)) for n in range(8)]
    assert taught(cases).review_thresholds == {"design": 0.61}


@pytest.mark.parametrize(
    "cases",
    [
        pytest.param([case(found(n, message=f"Nit {n}"), vote("noise", n)) for n in range(5)], id="five nits"),
        pytest.param([case(found(n), vote("noise", n, pull=1 + n % 2)) for n in range(20)], id="two pull requests"),
        pytest.param([case(found(n), outcome("dismissed", n)) for n in range(20)], id="dismissals"),
        pytest.param(rated("noise", 20, rule_id="security"), id="security"),
    ],
)
def test_thin_evidence_sets_no_threshold_for_reviews(cases):
    assert taught(cases).review_thresholds == {}


@pytest.mark.parametrize(("useful", "expected"), [(0, {}), (1, {}), (5, {"design": 0.61})])
def test_once_lessons_are_written_a_threshold_needs_useful_findings_above_it(useful, expected):
    learned = taught(rated("noise", 20), rated("useful", useful, confidence=0.9), lessons_written=True)
    assert learned.review_thresholds == expected


def test_what_was_undone_sets_no_threshold():
    cases = rated("noise", 9)
    assert taught(cases, exempt=Exempt(rules={"design"})).review_thresholds == {}
    learned = Learned.of({"design": 0.61}, cases, exempt=Exempt(cases={case.id for case in cases[:8]}))
    assert (learned.thresholds, learned.review_thresholds) == ({"design": 0}, {})
    assert [each.case_id for each in learned.examples(new(), with_noise=True)] == [cases[8].id]


@pytest.mark.parametrize("off", [False, True])
def test_votes_that_a_lesson_explains_act_through_it_alone(off):
    cases = rated("noise", 12)
    learned = taught(cases, lessons=[lesson_from(cases, off=off)])
    assert (learned.review_thresholds, learned.examples(new(), with_noise=True)) == ({}, [])


def test_examples_are_the_closest_of_both_sides_in_the_same_rule_and_file_type():
    learned = taught(
        rated("wrong", reason="It is short"),
        rated("noise", 3, message=FAINT),
        rated("useful", message=BUG),
        rated("useful", file_type=".go"),
        rated("useful", rule_id="lint"),
        [case(found(), outcome("dismissed"))],
    )
    examples = learned.examples(new(), with_noise=True)
    assert [(each.message, each.verdict) for each in examples] == [(NIT, "wrong"), (FAINT, "noise"), (BUG, "useful")]
    assert (examples[0].similarity, examples[0].reason, examples[2].similarity) == (1, "It is short", 0)
    assert [each.message for each in learned.examples(new(), with_noise=False)] == [BUG]
    assert doubted(learned, new())
    assert not doubted(learned, new(BUG))


@pytest.mark.parametrize(("old", "title"), [("?", "?"), ("?", NIT), (NIT, "a b")])
def test_a_finding_without_words_resembles_nothing(old, title):
    [example] = taught(rated("noise", message=old)).examples(new(title), with_noise=True)
    assert example.similarity == 0


def test_other_teams_only_ask_for_a_second_opinion_and_only_until_the_team_has_its_own():
    priors = {"design": 0.8, "lint": 0.4}
    assert doubted(taught(priors=priors), new())
    assert not doubted(taught(priors=priors), new(category="lint"))
    assert not doubted(taught(rated("useful", 2, message=BUG), priors=priors), new())


def test_the_examples_that_a_server_offers_teach_as_its_cases_do():
    cases = rated("noise", 3) + rated("useful", 3, file_type=".go")
    answer = [each.model_dump_json() for each in recent_examples(cases, ".py")]
    assert len(answer) == 3
    assert doubted(Learned(rated=[Example.model_validate_json(each) for each in answer]), new())
