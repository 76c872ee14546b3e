import pytest

from bot.domain.finding import Finding, Stage
from bot.learning.examples import Candidate, Example, offered
from bot.learning.learned import Exempt, Learned
from bot.learning.similarity import Index
from tests.learning.history import BUG, NIT, case, found, outcome, rated, vote

FAINT = "Consider whether this long method would read better split into several named steps"


def new(message=NIT, **changes):
    return Candidate("design", 0.9, "minor", message, ".py")._replace(**changes)


def taught(*groups, **more):
    return Learned.of({}, [case for group in groups for case in group], **more)


def test_a_reworded_nit_is_suppressed_and_names_what_it_resembles():
    lessons = taught(rated("noise", 3, url="https://x/1"))
    nit, bug, other_rule = lessons.judge([new("Extract `load` as a function"), new(BUG), new(rule_id="lint")])
    assert (bug, other_rule, nit.let_through) == (None, None, False)
    assert f"3 findings that this team voted down: “{NIT}”" in nit.reason
    assert [each.url for each in nit.resembles] == ["https://x/1"] * 3


@pytest.mark.parametrize(
    "cases",
    [
        pytest.param(rated("noise", 2), id="two findings"),
        pytest.param([case(found(), *(vote("noise", actor=actor) for actor in "abcde"))], id="one finding, many votes"),
        pytest.param([case(found(n), outcome("dismissed", n)) for n in range(5)], id="five dismissals"),
        pytest.param(rated("noise", 3, day=1) + rated("useful", 3), id="as many voted up"),
        pytest.param(rated("noise", 50) + rated("useful", 2, day=1), id="a change of mind"),
        pytest.param(rated("noise", 5, message=""), id="text blanked by retention"),
    ],
)
def test_thin_or_mixed_evidence_suppresses_nothing(cases):
    assert taught(cases).judge([new()]) == [None]


def test_one_stray_vote_does_not_undo_a_lesson():
    assert taught(rated("noise", 10), rated("useful", day=1)).objection(new())


def test_one_shared_word_is_not_enough():
    assert not taught(rated("noise", 3), rated("useful", 6, message=BUG)).objection(new(FAINT))


def test_a_faint_likeness_counts_only_beside_useful_findings_and_never_against_a_major():
    noise, useful = rated("noise", 3), rated("useful", 6, message=BUG)
    faint = "Consider whether this long function would read better split into named steps"
    assert taught(noise, useful).objection(new(faint))
    assert not taught(noise).objection(new(faint))
    assert not taught(noise, useful).objection(new(faint, severity="major"))
    assert taught(noise, useful).objection(new(severity="major"))


@pytest.mark.parametrize("finding", [new(severity="CRITICAL"), new(rule_id="security"), new(rule_id="security/eval")])
def test_nothing_is_held_against_a_critical_or_a_security_finding(finding):
    rule = finding.rule_id
    lessons = Learned.of({rule: 1.01}, rated("noise", 4, rule_id=rule), priors={rule: 1})
    assert lessons.judge([finding]) == [None]
    assert lessons.examples(finding) == []
    assert not lessons.resembles_noise(finding)


def test_a_threshold_suppresses_what_is_strictly_below_it():
    below, at = Learned({"design": 0.7}).judge([new(confidence=0.69), new(confidence=0.7)])
    assert at is None
    assert "0.69 is below 0.7" in below.reason


def test_exactly_every_tenth_is_let_through_across_reviews():
    made = []
    for _ in range(10):
        lessons = Learned({"design": 0.7}, earlier_decisions=len(made))
        made += filter(None, lessons.judge([new(confidence=0.6), new()] * 3))
    assert [number for number, decision in enumerate(made, 1) if decision.let_through] == [10, 20, 30]


def test_a_finding_that_another_stage_suppressed_is_left_alone():
    finding = Finding(
        severity="minor", confidence=0.9, category="design", file="a.PY", line=1, title=NIT, message="", quote="x"
    )
    lessons = taught(rated("noise", 3))
    gone, fresh = lessons.judge([finding.suppress(Stage.GROUND, "No such line."), finding])
    assert gone is None
    assert fresh.resembles
    assert lessons.examples(finding)


def test_an_exempt_rule_loses_its_threshold():
    assert Learned({"design": 1}, exempt=Exempt(rules={"design"})).judge([new()]) == [None]


def test_exempt_cases_count_for_nothing_even_in_a_threshold():
    cases = rated("noise", 5)
    assert Learned.of({"design": 0.61}, cases).objection(new(BUG, confidence=0.5))
    lessons = Learned.of({"design": 0.61}, cases, exempt=Exempt(cases={case.id for case in cases[:4]}))
    assert lessons.judge([new(confidence=0.5)]) == [None]
    assert [each.case_id for each in lessons.examples(new())] == [cases[4].id]


def test_examples_are_the_closest_of_both_sides_in_the_same_rule_and_file_type():
    lessons = taught(
        rated("wrong", reason="It is short"),
        rated("noise", 3, message=FAINT),
        rated("useful", message=BUG),
        rated("useful", file_type=".go"),
        rated("useful", rule_id="lint"),
    )
    examples = lessons.examples(new())
    assert [(each.message, each.verdict) for each in examples] == [(NIT, "wrong"), (FAINT, "noise"), (BUG, "useful")]
    assert (examples[0].similarity, examples[0].reason, examples[2].similarity) == (1, "It is short", 0)
    assert lessons.resembles_noise(new())
    assert not lessons.resembles_noise(new(BUG))


def test_other_teams_only_ask_for_a_second_opinion_and_only_until_the_team_has_its_own():
    priors = {"design": 0.8, "lint": 0.4}
    assert taught(priors=priors).resembles_noise(new())
    assert taught(priors=priors).judge([new()]) == [None]
    assert not taught(priors=priors).resembles_noise(new(rule_id="lint"))
    assert not taught(rated("useful", 2, message=BUG), priors=priors).resembles_noise(new())


def test_the_examples_that_a_server_offers_teach_as_its_cases_do():
    cases = rated("noise", 3) + rated("useful", 3, file_type=".go")
    answer = [each.model_dump_json() for each in offered(cases, ".py")]
    assert len(answer) == 3
    assert Learned(rated=[Example.model_validate_json(each) for each in answer]).objection(new())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("`os` imported but unused", "`typing.Any` imported but unused"),
        ("Line too long (130 > 120)", "Line too long (99 > 88)"),
        ("Переменная не используется", "переменная не используется."),
        ("`only_code()`", "`only_code()`"),
    ],
)
def test_names_numbers_and_case_do_not_tell_findings_apart(first, second):
    assert Index([new(first), new(BUG), new("")]).similarities(new(second)) == [pytest.approx(1), 0, 0]
