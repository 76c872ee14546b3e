import pytest

from bot.learning.examples import Example
from bot.learning.learned import Learned
from bot.review.learning import decisions_in
from tests.support.model import finding, verdict

NIT = {"title": "Extract a helper function", "message": "The arithmetic would read better in a helper."}


def rated(verdict, count=1, rule="design", file_type=".py"):
    words = {"message": NIT["title"], "explanation": NIT["message"], "code_snippet": "return due // months"}
    return [
        Example(rule_id=rule, file_type=file_type, verdict=verdict, case_id=f"r:{n}", **words) for n in range(count)
    ]


def nit(**changes):
    return finding(**{"severity": "minor", "category": "design"} | NIT | changes)


def test_a_learned_threshold_suppresses_what_is_strictly_below_it(review, model):
    model.findings = [nit(confidence=0.85)]
    assert review(learned=Learned(thresholds={"design": 0.85})).findings
    report = review(learned=Learned(thresholds={"design": 0.86}))
    assert [(f.stage, f.tags) for f in report.suppressed] == [("threshold", ("learned",))]
    assert "0.86" in report.suppressed[0].reason


@pytest.mark.parametrize("protected", [{"severity": "critical"}, {"category": "security"}])
def test_learning_never_touches_a_critical_or_a_security_finding(review, model, protected):
    model.findings = [nit(**protected)]
    rule = protected.get("category", "design")
    assert review(learned=Learned(thresholds={rule: 1}, rated=rated("noise", 9, rule))).findings
    assert "meta-review" not in model.stages


def test_every_tenth_suppression_is_posted_to_test_the_lesson(review, model):
    model.findings = [nit()]
    reports = [review(learned=Learned(rated=rated("noise", 4), earlier_decisions=made)) for made in (8, 9, 10)]
    assert [len(report.findings) for report in reports] == [0, 1, 0]
    assert [decisions_in([*report.findings, *report.suppressed]) for report in reports] == [1, 1, 1]
    assert "meta-review" not in model.stages


def test_the_meta_review_sees_both_sides_of_the_same_rule_and_file_type_only(review, model):
    model.findings = [nit(confidence=0.6)]
    review(learned=Learned(rated=[*rated("noise", rule="testing"), *rated("noise", file_type=".go")]))
    assert "PATTERN" not in model.shown("meta-review")
    assert "has rated" not in model.shown("meta-review")
    review(learned=Learned(rated=[*rated("wrong"), *rated("useful")]))
    assert all(heading in model.shown("meta-review") for heading in ("NOISE PATTERN", "USEFUL PATTERN"))


@pytest.mark.parametrize(("severity", "left"), [("minor", 0), ("major", 1)])
def test_a_noise_example_can_sink_a_confident_minor_but_is_no_proof_against_a_major(review, model, severity, left):
    model.findings = [nit(severity=severity, confidence=0.95)]
    model.on("meta-review", verdict("reject"))
    assert len(review(learned=Learned(rated=rated("noise"))).findings) == left
