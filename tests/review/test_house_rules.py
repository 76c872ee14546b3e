"""A true-positive exemplar that a repository has committed is binding, at the severity that it states."""

import json

import pytest

from tests.review.test_checking import outcome
from tests.support import sample
from tests.support.model import REAL_QUOTE, finding, report, verdict


def rule(says="Major: divide money with `split_cents`.", kind="true-positive", paths="billing/"):
    entry = {"id": "split-cents", "type": kind, "category": "design", "diff": "+ a // b", "verdict": says}
    entry |= {"principle": "context-awareness", "paths": [paths]}
    return {"review-exemplars.yaml": json.dumps({"exemplars": [entry]})}


def breach(**changes):
    return finding(**{"category": "design", "evidence": {}, "exemplar": "split-cents"} | changes)


@pytest.mark.parametrize(
    ("says", "claim", "expected"),
    [
        ("Major: use it.", breach(), "major"),
        ("Major: use it.", breach(severity="suggestion"), "major"),
        ("**major** - use it.", breach(severity="critical"), "major"),
        ("Major: use it.", breach(exemplar=" Split-Cents", file=f"./{sample.FILE}"), "major"),
        ("Minor: use it.", breach(), "minor"),
        ("Minor: use it.", breach(evidence=finding()["evidence"]), "major"),
        ("Report this as major.", breach(), "major"),
        ("Major versions must use it.", breach(severity="minor"), "minor"),
        ("Use it.", breach(severity="critical"), "minor"),
    ],
)
def test_a_breach_has_the_severity_that_the_rule_states(review, model, says, claim, expected):
    model.on("find", report(claim))
    [found] = review(base=rule(says)).findings
    assert (found.severity, found.exemplar) == (expected, "split-cents")
    assert "a house rule, only for billing/" in model.requests[0].text


@pytest.mark.parametrize(
    ("base", "change", "name"),
    [
        pytest.param(rule(paths="jobs/"), {}, "split-cents", id="other paths"),
        pytest.param(rule(kind="borderline"), {}, "split-cents", id="no true positive"),
        pytest.param(rule(), {}, "invented", id="unknown"),
        pytest.param({}, rule(), "split-cents", id="brought along by the change"),
        pytest.param({}, {}, "caller-left-on-old-contract", id="built in"),
    ],
)
def test_naming_anything_else_gains_nothing(review, model, base, change, name):
    model.findings = [breach(exemplar=name)]
    [found] = review(sample.CHANGE | change, base).findings
    assert (found.severity, found.exemplar) == ("minor", None)


def test_a_breach_among_the_short_suggestions_is_raised_too(review, model):
    short = {key: breach()[key] for key in ("file", "line", "quote", "title", "message", "category", "exemplar")}
    model.on("find", report(suggestions=[short]))
    assert outcome(review(base=rule())) == "major"


@pytest.mark.parametrize(
    ("stated", "claim", "stage", "ruling", "expected"),
    [
        ("Major", breach(confidence=0.6), "meta-review", verdict("downgrade", **REAL_QUOTE), "major"),
        ("Minor", breach(confidence=0.6), "meta-review", verdict("reject"), "minor"),
        ("Minor", breach(confidence=0.6), "meta-review", verdict("reject", **REAL_QUOTE), "meta-review"),
        ("Critical", breach(), "second-look", verdict("downgrade", **REAL_QUOTE), "critical"),
        (
            "Major",
            breach(severity="critical", evidence=finding()["evidence"]),
            "second-look",
            verdict("downgrade", severity="suggestion", **REAL_QUOTE),
            "major",
        ),
    ],
)
def test_checking_never_lowers_it_below_the_rule_or_drops_it_unproven(
    review, model, stated, claim, stage, ruling, expected
):
    model.findings = [claim]
    model.on(stage, ruling)
    assert outcome(review(base=rule(f"{stated}: use it."))) == expected
    assert "It enforces the house rule `split-cents`" in model.requests[-1].text


def test_a_linter_that_covers_the_file_does_not_silence_it(review, model):
    model.findings = [breach(category="lint")]
    assert outcome(review(base=rule("Minor: use it."), config="ci: {covers: [lint]}")) == "minor"
