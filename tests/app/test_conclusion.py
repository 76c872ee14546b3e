"""What the check concludes. GitHub lets `success`, `neutral` and `skipped` through a required check."""

import math

import pytest

from tests.support.model import finding, http_error
from tests.support.sample import CHANGE, CONFIG

TOO_LARGE = {"billing/rates.py": "".join(f"RATE_{n} = {n}\n" for n in range(300_000))}


@pytest.mark.parametrize(
    ("fail_on", "severity", "conclusion"),
    [
        ("never", None, "success"),
        ("major", None, "success"),
        ("never", "critical", "neutral"),
        ("major", "critical", "failure"),
        ("major", "major", "failure"),
        ("major", "minor", "success"),
    ],
)
def test_a_complete_review_concludes_by_its_findings_and_the_gate(app, repo, model, fail_on, severity, conclusion):
    repo.commit({CONFIG: f"fail_on: {fail_on}"})
    model.findings = [finding(severity=severity)] if severity else []
    pull = app.review(repo)

    assert pull.check.conclusion == conclusion
    assert ("The gate is closed" in pull.check.summary) == (conclusion == "failure")
    assert len(pull.threads) == len(model.findings)


@pytest.mark.parametrize(("fail_on", "conclusion"), [("never", "neutral"), ("major", "action_required")])
def test_a_rejected_api_key_is_shown_and_never_looks_clean(app, repo, model, fail_on, conclusion):
    repo.commit({CONFIG: f"fail_on: {fail_on}"})
    model.api_key = "another key"
    pull = app.review(repo)
    check = pull.check

    assert (check.conclusion, check.title) == (conclusion, "Review incomplete")
    assert "ANTHROPIC_API_KEY" in check.summary
    assert len(model.asked("find")) == 1
    pull.close()
    assert "by myself" not in app.wait_for_check(pull).summary


def test_a_finding_fails_the_gate_even_if_another_file_went_unread(app, repo):
    repo.commit({CONFIG: "fail_on: major"})
    check = app.review(repo, CHANGE | TOO_LARGE).check

    assert (check.conclusion, check.title) == ("failure", "Review incomplete; 1 major finding")
    assert "### Not read\n\n- `billing/rates.py`" in check.summary


def test_an_empty_commit_does_not_turn_a_failed_review_green(app, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.on("find", http_error(400))
    pull = app.review(repo)
    pull.push({})

    assert app.wait_for_check(pull).conclusion == "failure"


def test_a_verification_that_could_not_run_is_disclosed_and_its_finding_stands(app, repo, model):
    model.findings = [finding(confidence=0.6)]
    model.always("meta-review", http_error(404))
    pull = app.review(repo)

    assert (pull.check.title, len(pull.threads)) == ("1 major finding", 1)
    assert "The meta-review left 1 finding unchecked." in pull.check.text
    assert "KEENEYE_META_MODEL" in pull.check.text


@pytest.mark.parametrize("fail_on", ["never", "major"])
@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"draft": True}, "draft"),
        ({"by": "dependabot[bot]"}, "skip_authors"),
        ({"files": {}}, "it changes no files"),
        ({"files": {"vendored/a.py": "x = 1\n"}}, "every changed file is of a kind that is skipped"),
    ],
    ids=["draft", "bot", "empty", "ignored"],
)
def test_what_is_not_reviewed_on_purpose_is_skipped_with_the_reason(app, repo, model, fail_on, details, reason):
    repo.commit({CONFIG: f"fail_on: {fail_on}\nignore: vendored/"})
    check = app.review(repo, **details).check

    assert check.conclusion == ("action_required" if (reason, fail_on) == ("draft", "major") else "skipped")
    assert reason in check.page
    assert model.requests == []


def test_code_that_cannot_be_fetched_never_looks_like_an_empty_change(app, repo, github):
    github.fail("git", 403, times=math.inf)
    check = app.review(repo).check

    # With no policy read, there may be a gate.
    assert (check.conclusion, check.title) == ("action_required", "Review incomplete")


def test_a_missing_permission_is_named_before_the_model_is_paid(app, repo, model):
    repo.installation.revoke("contents")
    check = app.review(repo).check

    assert check.conclusion == "action_required"
    assert "contents: read" in check.summary
    assert "Permissions & events" in check.summary
    assert model.requests == []


def test_without_the_permission_for_checks_the_log_names_it_and_nothing_is_tried_again(app, repo, github, model):
    repo.installation.revoke("checks")
    repo.open_pull()
    app.until(lambda: "could not report its failure" in app.log, "the job to end")
    calls = len(github.api_calls)
    app.wait_until_quiet()

    assert "lacks the permission checks: write. Add it under Permissions & events" in app.log
    assert (len(github.api_calls), model.requests) == (calls, [])
