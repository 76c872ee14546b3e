import pytest

from bot.domain.ci import CheckResult
from tests.support import sample
from tests.support.model import finding, report

WORKFLOW = "on: pull_request\njobs:\n  verify:\n    runs-on: ubuntu-latest\n    steps:\n      - run: mypy billing\n"


@pytest.mark.parametrize(
    ("severity", "confidence", "kept", "checks"),
    [
        ("major", 0.49, False, []),
        ("major", 0.5, True, ["meta-review"]),
        ("suggestion", 0.79, True, ["meta-review"]),
        ("major", 0.8, True, []),
        ("critical", 0.49, False, []),
        ("critical", 0.5, True, ["second-look"]),
        ("critical", 1, True, ["second-look"]),
    ],
)
def test_confidence_and_severity_decide_who_checks_a_finding(review, model, severity, confidence, kept, checks):
    model.findings = [finding(severity=severity, confidence=confidence)]
    result = review()
    assert (len(result.findings), [found.stage for found in result.suppressed]) == (kept, [] if kept else ["threshold"])
    assert model.stages == ["find", *checks]
    assert all(("haiku" in request.model) == (request.stage == "meta-review") for request in model.requests)


@pytest.mark.parametrize(
    ("category", "state", "kept"),
    [("types", "passed", False), ("types", "skipped", True), ("lint", "passed", True), ("contract", "passed", True)],
)
def test_only_what_a_check_that_ran_covers_is_left_to_ci(review, model, category, state, kept):
    model.findings = [finding(category=category)]
    checks = [CheckResult(name="verify", state=state, app="github-actions")]
    result = review(base={".github/workflows/ci.yml": WORKFLOW}, checks=checks)
    assert len(result.findings) == kept
    assert [found.reason for found in result.suppressed] == ([] if kept else ["CI covers this: mypy runs in verify."])


def test_a_finding_in_an_ignored_file_is_suppressed(review, model):
    model.on("find", report(finding(file="billing/plans.py", quote=sample.REAL_QUOTE["quote"])))
    [found] = review(config="ignore: plans.py").suppressed
    assert (found.stage, "ignored" in found.reason) == ("threshold", True)


def test_moving_a_file_into_an_ignored_folder_does_not_silence_its_findings(review, model):
    code = "".join(f"step_{n}()\n" for n in range(20))
    model.findings = [finding(file="docs/run.py", quote="eval(request)")]
    result = review({"run.py": None, "docs/run.py": f"{code}eval(request)\n"}, {"run.py": code}, "ignore: docs/")
    assert [(found.file, found.line) for found in result.findings] == [("docs/run.py", 21)]
