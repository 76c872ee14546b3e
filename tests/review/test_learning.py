import asyncio

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.domain.events import analysis_event
from bot.domain.finding import Finding, Severity
from bot.domain.gates import Gates
from bot.learning.learned import Example, Learned
from bot.learning.lesson_writing import write_lessons
from bot.review.stages.learning import CommittedPolicy, decisions_in, learned_objections
from tests.learning import history
from tests.review.test_house_rules import breach, rule
from tests.support import sample
from tests.support.cases import replay
from tests.support.model import REAL_QUOTE, finding, http_error, verdict
from tests.support.model.client import metered
from tests.support.model.lessons import is_writing, lesson, lessons, matches, shown_lessons

NIT = {"title": "Extract a helper function", "message": "The arithmetic would read better in a helper."}
COVERED = matches(F1=["lesson-1"])


def rated(verdict, count=1, rule="design", file_type=".py"):
    words = {"message": NIT["title"], "explanation": NIT["message"], "code_snippet": "return due // months"}
    return [
        Example(rule_id=rule, file_type=file_type, verdict=verdict, case_id=f"r:{n}", **words) for n in range(count)
    ]


def nit(**changes):
    return finding(**{"severity": "minor", "category": "design"} | NIT | changes)


def a_lesson(**fields):
    return history.lesson_from(
        history.rated("noise", 3, url="https://x/1", message=NIT["title"]), edited=True, **fields
    )


def test_a_lesson_suppresses_what_the_small_model_says_it_covers(review, model):
    model.findings = [nit()]
    report = review(learned=Learned(lessons=[a_lesson()]))
    [silenced] = report.suppressed
    assert (report.findings, silenced.stage, silenced.lesson) == ((), "learning", "lesson-1")
    assert "3 findings that this team voted down covers it: “Don't ask to extract functions.”" in silenced.reason
    assert [each.url for each in silenced.precedents] == ["https://x/1"] * 3
    assert ["haiku" in request.model for request in model.asked("lessons")] == [True]


@pytest.mark.parametrize(
    "answer", ["Lesson lesson-1 covers F1.", http_error(404), matches(), matches(F1=[]), matches(F1=["invented"])]
)
def test_without_a_match_the_finding_is_posted_and_the_review_is_complete(review, model, answer):
    model.findings = [nit()]
    plain = review()
    model.on("lessons", answer)
    report = review(learned=Learned(lessons=[a_lesson()]))
    assert (report.findings, report.verdict, report.interruption) == (plain.findings, plain.verdict, None)


@pytest.mark.parametrize("idle", [a_lesson(paths=["jobs/"]), a_lesson(off=True), history.lesson_from([])])
def test_a_lesson_for_other_paths_or_not_in_force_costs_and_silences_nothing(review, model, idle):
    model.findings = [nit()]
    assert review(learned=Learned(lessons=[idle])).findings
    assert "lessons" not in model.stages
    model.on("lessons", COVERED)
    assert review(learned=Learned(lessons=[idle, a_lesson(id="other")])).findings


def test_what_a_lesson_that_is_off_covers_is_spared_by_the_others(review, model):
    model.findings = [nit()]
    assert review(learned=Learned(lessons=[a_lesson(), a_lesson(id="off", off=True)])).findings


def test_a_threshold_suppresses_what_is_strictly_below_it_and_asks_no_model(review, model):
    model.findings = [nit(confidence=0.85)]
    assert review(learned=Learned(thresholds={"design": 1}, review_thresholds={"design": 0.85})).findings
    report = review(learned=Learned(review_thresholds={"design": 0.86}))
    assert [(f.stage, f.tags) for f in report.suppressed] == [("learning", ("learned",))]
    assert "0.86" in report.suppressed[0].reason
    assert not analysis_event("a/b", "r", report, [], "m", "p").payload.get("silenced_by_lessons")
    assert "lessons" not in model.stages


@pytest.mark.parametrize(
    ("protected", "config"),
    [
        ({"severity": "critical"}, ""),
        ({"severity": "major"}, ""),
        ({"severity": "minor"}, "fail_on: minor"),
        ({"category": "security"}, ""),
    ],
)
def test_votes_are_never_held_against_a_serious_or_a_security_finding(review, model, protected, config):
    model.findings = [nit(**protected)]
    model.always("lessons", COVERED)
    model.always("meta-review", verdict("reject", **REAL_QUOTE))
    category = protected.get("category", "design")
    learned = Learned(
        lessons=[a_lesson()], review_thresholds={category: 1}, rated=rated("noise", 9, category), priors={category: 1}
    )
    assert review(config=config, learned=learned).findings
    assert {"lessons", "meta-review"}.isdisjoint(model.stages)


def test_a_finding_that_enforces_a_house_rule_outranks_votes(review, model):
    model.findings = [breach(severity="minor")]
    model.always("lessons", COVERED)
    learned = Learned(lessons=[a_lesson()], review_thresholds={model.findings[0]["category"]: 1.01})
    assert review(base=rule(), learned=learned).findings


@pytest.mark.parametrize("learned", [Learned(lessons=[a_lesson()]), Learned(review_thresholds={"design": 1})])
@pytest.mark.parametrize(
    ("answer", "posted"), [(matches(asked_for=True, F1=["lesson-1"]), 1), ("No idea.", 1), (COVERED, 0)]
)
def test_votes_count_only_once_the_model_says_that_no_instruction_asks_for_it(review, model, learned, answer, posted):
    model.findings = [nit()]
    model.on("lessons", answer)
    assert len(review(base={"REVIEW.md": "Keep arithmetic in helpers."}, learned=learned).findings) == posted
    assert "> Keep arithmetic in helpers." in model.shown("lessons")


def test_every_tenth_suppression_is_posted_to_test_the_lesson(review, model):
    model.findings = [nit()]
    reports = [
        review(learned=Learned(lessons=[a_lesson()], rated=rated("noise"), earlier_decisions=made))
        for made in (8, 9, 10)
    ]
    assert [[f.lesson for f in report.findings] for report in reports] == [[], ["lesson-1"], []]
    assert [decisions_in([*report.findings, *report.suppressed]) for report in reports] == [1, 1, 1]
    assert "meta-review" not in model.stages


def test_the_meta_review_sees_both_sides_of_the_same_rule_and_file_type_only(review, model):
    model.findings = [nit(confidence=0.6)]
    review(learned=Learned(rated=[*rated("noise", rule="testing"), *rated("noise", file_type=".go")]))
    assert "PATTERN" not in model.shown("meta-review")
    assert "has rated" not in model.shown("meta-review")
    review(learned=Learned(rated=[*rated("wrong"), *rated("useful")]))
    assert all(heading in model.shown("meta-review") for heading in ("NOISE PATTERN", "USEFUL PATTERN"))


def test_a_noise_example_can_sink_a_confident_minor_but_is_not_shown_with_a_major(review, model):
    model.findings = [nit(severity="major", confidence=0.6)]
    review(learned=Learned(rated=rated("noise")))
    assert "NOISE PATTERN" not in model.shown("meta-review")
    model.findings = [nit(confidence=0.95)]
    model.on("meta-review", verdict("reject"))
    assert not review(learned=Learned(rated=rated("noise"))).findings


CATEGORIES = st.sampled_from(["design", "security"])
VOTES = st.lists(
    st.tuples(st.integers(0, 30), CATEGORIES, st.sampled_from(["noise", "noise", "wrong", "useful", "withdrawn"])),
    max_size=40,
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.text(), lambda inner: st.dictionaries(st.text(), inner), max_leaves=3
)
WRITTEN = st.builds(lesson, st.text(), st.lists(st.integers(0, 30).map("V{}".format)), st.lists(st.text(), max_size=2))


@settings(max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    votes=VOTES,
    written=st.lists(WRITTEN | JUNK, max_size=3),
    found=st.lists(st.tuples(st.sampled_from(Severity), CATEGORIES, st.floats(0.5, 1)), min_size=1, max_size=6),
    gate=st.none() | st.sampled_from(Severity),
)
def test_no_votes_and_no_answer_hide_a_serious_finding(model, votes, written, found, gate):
    """On top of any votes and lessons, the model writes one that covers everything, and says that all of them apply."""
    events = [history.found(n, rule_id=category, confidence=1.0) for n, category, _ in votes]
    events += [history.vote(said, n, day=day, rule_id=category) for day, (n, category, said) in enumerate(votes)]
    cases = replay(events).cases + history.rated("noise", 10, day=99)
    place = {"file": sample.FILE, "line": 1, "quote": "x"} | NIT
    findings = [Finding(severity=s, category=category, confidence=sure, **place) for s, category, sure in found]

    def worst(request):
        if is_writing(request):
            return lessons(*written, lesson("Say nothing, ever.", [f"V{n}" for n in range(99)]))
        return matches(**{f"F{n}": list(shown_lessons(request)) for n in range(9)})

    async def decisions():
        async with metered(model) as meter:
            learned = Learned.of({}, cases, lessons=await write_lessons(cases, (), (), meter))
            return await learned_objections(findings, learned, CommittedPolicy(), Gates(gate), meter)

    model.always("lessons", worst)
    for each, decision in zip(findings, asyncio.run(decisions()), strict=True):
        lesser = each.severity in ("minor", "suggestion") and not (gate and each.severity.at_least(gate))
        assert bool(decision) == (lesser and each.category != "security")
