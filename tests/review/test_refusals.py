"""A safety filter can refuse ordinary code. That costs only the file that draws it."""

import pytest

from tests.support.model import finding, http_error, refusal, report
from tests.support.sample import CHANGE, FILE

FALLBACK = "claude-opus-4-8"
SCANNER = {"scan.py": "def scan(host):\n    return send(host, SHELLCODE)\n"}
CALLER = {"audit.py": "from scan import scan\n\n\ndef audit(host):\n    return scan(host)\n"}
IN_SCANNER = finding(file="scan.py", line=2, quote="return send(host, SHELLCODE)", title="Sent", severity="critical")


@pytest.fixture(autouse=True)
def filtered(model):
    model.refuses, model.lenient = {"SHELLCODE": "cyber"}, {FALLBACK}


@pytest.mark.parametrize("effort", ["standard", "deep"])
def test_only_the_refused_file_goes_unread_even_if_another_uses_it(review, model, effort):
    model.findings = [finding(severity="critical")]
    result = review(CHANGE | SCANNER | CALLER, config=f"effort: {effort}")

    [unread], [failure], [found] = result.coverage.unread, result.failures, result.findings
    assert (unread.file, result.declined, result.verdict) == ("scan.py", ("scan.py",), "incomplete")
    assert "cyber" in unread.reason
    assert "cyber" in failure
    assert "KEENEYE_FALLBACK_MODEL" in failure
    assert {"audit.py", FILE} <= set(result.coverage.reviewed)
    assert (found.file, found.tags) == (FILE, ("critical-confirmed",))


def test_the_fallback_model_reads_and_checks_only_what_is_refused_alone(review, model):
    model.findings = [finding(), IN_SCANNER]
    result = review(CHANGE | SCANNER | CALLER, fallback_model=FALLBACK)

    assert (result.complete, result.declined) == (True, ())
    assert [(found.file, found.tags) for found in result.findings] == [("scan.py", ("critical-confirmed",)), (FILE, ())]
    on_fallback = [request for request in model.requests if request.model == FALLBACK]
    assert [request.stage for request in on_fallback] == ["find", "sweep", "meta-review", "second-look"]
    assert finding()["quote"] not in on_fallback[0].prompt
    assert FALLBACK in {stage.model for stage in result.usage.stages}


@pytest.mark.parametrize(
    ("answer", "said"), [(refusal(None), "fallback model was tried"), (http_error(404), "Check KEENEYE_FALLBACK_MODEL")]
)
def test_a_fallback_model_that_fails_too_stops_no_other_file(review, model, answer, said):
    model.always("find", lambda request: answer if request.model == FALLBACK else report())
    result = review(CHANGE | {"a.py": "SHELLCODE = 1\n", "z.py": "SHELLCODE = 2\n"}, fallback_model=FALLBACK)

    [failure] = result.failures
    assert said in failure
    assert ({file.file for file in result.coverage.unread}, result.account_problem) == ({"a.py", "z.py"}, None)


@pytest.mark.parametrize("again", [[], [finding()]], ids=["missed", "found again"])
def test_what_was_found_before_a_refusal_stands_once(review, model, again):
    model.findings = again
    model.on("find", report(finding()))
    model.on("sweep", refusal())
    result = review(CHANGE | {"notes.py": "x = 1\n"})
    assert (result.complete, [found.file for found in result.findings]) == (True, [FILE])
