import pytest

from tests.support import sample
from tests.support.model import REAL_QUOTE, USUAL, call, finding, http_error, stopped, verdict, verdicts

INVENTED = {"quote": "if not months: return due", "quoteFile": sample.FILE}
OWN = {"quote": finding()["quote"], "quoteFile": sample.FILE}
SECOND = {"line": 9, "quote": "due = amount_due(invoice)", "title": "Credit is split too", "message": "Refund it."}


def outcome(result):
    [found] = (*result.findings, *result.suppressed)
    return found.stage or found.severity


@pytest.mark.parametrize(
    ("severity", "ruling", "expected"),
    [
        ("minor", verdict("reject"), "meta-review"),
        ("minor", verdict("downgrade"), "suggestion"),
        ("suggestion", verdict("downgrade"), "suggestion"),
        ("major", verdict("reject", **REAL_QUOTE), "meta-review"),
        ("major", verdict("downgrade", severity="suggestion", **REAL_QUOTE), "suggestion"),
    ],
)
def test_the_meta_review_drops_or_lowers(review, model, severity, ruling, expected):
    model.findings = [finding(severity=severity, confidence=0.6)]
    model.on("meta-review", ruling)
    assert outcome(review()) == expected


@pytest.mark.parametrize(
    ("severity", "ruling"),
    [
        pytest.param("major", verdict("reject"), id="no proof"),
        pytest.param("major", verdict("reject", **INVENTED), id="invented proof"),
        pytest.param("major", verdict("downgrade", severity="minor", **OWN), id="its own line as proof"),
        pytest.param("minor", verdict("downgrade", severity="critical", **REAL_QUOTE), id="raised by a downgrade"),
        pytest.param("minor", verdict("confirm", severity="major"), id="raised by a confirmation"),
    ],
)
def test_the_meta_review_neither_raises_a_finding_nor_touches_a_major_without_proof(review, model, severity, ruling):
    model.findings = [finding(severity=severity, confidence=0.6)]
    model.on("meta-review", ruling)
    assert outcome(review()) == severity


def exemplar(kind="false-positive", category="logic-error", paths="[]"):
    entry = f"id: ours, type: {kind}, category: {category}, diff: x, verdict: y, principle: evidence-first"
    return {"review-exemplars.yaml": f"exemplars:\n  - {{{entry}, paths: {paths}}}\n"}


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        pytest.param(exemplar(), "meta-review", id="it fits"),
        pytest.param(exemplar(paths="[billing/]"), "meta-review", id="its paths fit"),
        pytest.param(exemplar(paths="[jobs/]"), "major", id="other paths"),
        pytest.param(exemplar(category="security"), "major", id="another category"),
        pytest.param(exemplar(kind="borderline"), "major", id="no false positive"),
        pytest.param({}, "major", id="unknown"),
    ],
)
def test_an_exemplar_drops_a_major_only_as_a_false_positive_of_its_kind(review, model, base, expected):
    model.findings = [finding(confidence=0.6)]
    model.on("meta-review", verdict("reject", exemplar="ours"))
    assert outcome(review(base=base)) == expected


@pytest.mark.parametrize(("severity", "expected"), [("major", "major"), ("minor", "meta-review")])
def test_a_built_in_exemplar_drops_only_a_lesser_finding(review, model, severity, expected):
    model.findings = [finding(severity=severity, category="security", confidence=0.6)]
    model.on("meta-review", verdict("reject", exemplar="sql-built-from-literals"))
    assert outcome(review()) == expected


def test_an_exemplar_that_the_change_brings_along_proves_nothing(review, model):
    model.findings = [finding(confidence=0.6)]
    model.on("meta-review", verdict("reject", exemplar="ours"))
    assert outcome(review(sample.CHANGE | exemplar())) == "major"


@pytest.mark.parametrize(
    ("ruling", "strict", "expected", "tags"),
    [
        pytest.param(verdict("confirm"), False, "critical", ["critical-confirmed"], id="confirmed"),
        pytest.param(verdict("downgrade", **REAL_QUOTE), False, "major", ["critical-downgraded"], id="lowered"),
        pytest.param(verdict("reject", **REAL_QUOTE), False, "second-look", [], id="rejected"),
        pytest.param(verdict("downgrade", severity="minor"), False, "critical", [], id="lowered without proof"),
        pytest.param(verdict("reject", **INVENTED), False, "critical", [], id="rejected with invented proof"),
        pytest.param(verdict("reject", exemplar="ours"), False, "critical", [], id="rejected by an exemplar"),
        pytest.param(verdict("downgrade", **REAL_QUOTE), True, "critical", [], id="lowered though strict"),
        pytest.param(verdict("reject", **REAL_QUOTE), True, "second-look", [], id="rejected though strict"),
    ],
)
def test_the_second_look_overrules_a_critical_only_with_a_checked_quote(review, model, ruling, strict, expected, tags):
    model.findings = [finding(severity="critical", suggestion="return due // max(months, 1)")]
    model.on("second-look", ruling)
    result = review(base=exemplar(), config=f"fail_on: critical\nstrict: {strict}")
    [found] = (*result.findings, *result.suppressed)
    assert (outcome(result), list(found.tags)) == (expected, tags)
    assert result.verdict == ("fail" if expected == "critical" else "pass")
    assert (found.suggestion is None) == found.suppressed


def test_a_reassuring_comment_in_the_change_does_not_clear_a_critical(review, model):
    comment = "# Callers make sure that months is positive."
    model.findings = [finding(severity="critical")]
    model.on("second-look", verdict("reject", quote=comment, quoteFile=sample.FILE))
    assert outcome(review({sample.FILE: f"{sample.BUGGY}{comment}\n"})) == "critical"


def test_a_suppressed_finding_says_why(review, model):
    model.findings = [finding(severity="minor", confidence=0.6)]
    model.on("meta-review", verdict("reject", reason="The form requires months."))
    assert [found.reason for found in review().suppressed] == ["The form requires months."]


CHECKS = pytest.mark.parametrize(("stage", "severity"), [("meta-review", "major"), ("second-look", "critical")])


@CHECKS
def test_a_check_sees_the_finding_and_may_read_the_repository(review, model, stage, severity):
    model.findings = [finding(severity=severity, confidence=0.6)]
    model.on(stage, call("read_file", path="README.md"), USUAL)
    review()
    first, second = model.asked(stage)
    assert all(part in first.prompt for part in ("F1", finding()["title"], *finding()["evidence"].values()))
    assert "1|# Billing" in second.tool_results[0]


@CHECKS
@pytest.mark.parametrize("failure", [http_error(400), stopped("refusal"), "Looks wrong to me."])
def test_a_failed_check_leaves_the_finding_standing_and_says_so(review, model, stage, severity, failure):
    model.findings = [finding(severity=severity, confidence=0.6)]
    model.always(stage, failure)
    result = review()
    [found], [check] = result.findings, result.verification
    assert (found.severity, found.tags, result.verdict) == (severity, (), "pass")
    assert (check.stage, check.checked, check.unchecked) == (stage, 0, 1)
    assert check.problem in found.history[-1].note


@CHECKS
def test_findings_share_a_check_and_one_that_it_leaves_out_stands(review, model, stage, severity):
    model.findings = [finding(severity=severity, confidence=0.6), finding(severity=severity, confidence=0.7, **SECOND)]
    reject = {"decision": "reject", **REAL_QUOTE}
    model.on(stage, verdicts(F1=reject, F7=reject))
    result = review()
    assert model.stages == ["find", stage]
    assert ([found.line for found in result.findings], [found.line for found in result.suppressed]) == ([10], [9])
    assert [(check.checked, check.unchecked) for check in result.verification] == [(1, 1)]


def test_the_second_look_reads_the_finders_prefix_from_the_cache(review, model):
    model.findings = [finding(severity="critical")]
    review()
    first, _sweep, second = (request.usage for request in model.requests)
    assert second["cache_read_input_tokens"] > 0.95 * first["cache_creation_input_tokens"] > 0


@pytest.mark.parametrize(("paths", "expected"), [("[billing/]", "meta-review"), ("[jobs/]", "minor")])
def test_an_exemplar_drops_a_lesser_finding_only_within_its_paths(review, model, paths, expected):
    model.findings = [finding(severity="minor", confidence=0.6)]
    model.on("meta-review", verdict("reject", exemplar="ours"))
    assert outcome(review(base=exemplar(paths=paths))) == expected
