"""What the check concludes. GitHub lets `success`, `neutral` and `skipped` through a required check.

The whole table is in tests/lifecycle/test_conclusion.py.
"""

import math

import pytest

from tests.support.model import finding, http_error
from tests.support.sample import CHANGE, CONFIG

TOO_LARGE = {"billing/rates.py": "".join(f"RATE_{n} = {n}\n" for n in range(300_000))}


@pytest.mark.parametrize(
    ("fail_on", "severity", "conclusion"),
    [
        ("never", "critical", "neutral"),
        ("major", "critical", "failure"),
        ("major", "minor", "success"),
    ],
)
async def test_a_complete_review_concludes_by_its_findings_and_the_gate(
    bot, repo, model, fail_on, severity, conclusion
):
    repo.commit({CONFIG: f"fail_on: {fail_on}"})
    model.findings = [finding(severity=severity)]
    pull = await bot.review(repo)

    assert pull.check.conclusion == conclusion
    assert ("The gate is closed" in pull.check.summary) == (conclusion == "failure")
    assert len(pull.threads) == 1


async def test_a_rejected_api_key_is_shown_and_never_looks_clean(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.api_key = "another key"
    pull = await bot.review(repo)
    check = pull.check

    assert (check.conclusion, check.title) == ("action_required", "Review incomplete")
    assert "ANTHROPIC_API_KEY" in check.summary
    assert len(model.asked("find")) == 1
    assert "by myself" in check.summary
    pull.close()
    await bot.settle()
    assert "by myself" not in pull.check.summary


async def test_a_finding_fails_the_gate_even_if_another_file_went_unread(bot, repo):
    repo.commit({CONFIG: "fail_on: major"})
    check = (await bot.review(repo, CHANGE | TOO_LARGE)).check

    assert (check.conclusion, check.title) == ("failure", "Review incomplete; 1 major finding")
    assert "### Not read\n\n- `billing/rates.py`" in check.summary


async def test_an_empty_commit_does_not_turn_a_failed_review_green(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.on("find", http_error(400))
    pull = await bot.review(repo)
    pull.push({})
    await bot.settle()

    assert pull.check.conclusion == "failure"


async def test_a_verification_that_could_not_run_is_disclosed_and_its_finding_stands(bot, repo, model):
    model.findings = [finding(confidence=0.6)]
    model.always("meta-review", http_error(404))
    pull = await bot.review(repo)

    assert (pull.check.title, len(pull.threads)) == ("1 major finding", 1)
    assert "The meta-review left 1 finding unchecked." in pull.check.text
    assert "KEENEYE_META_MODEL" in pull.check.text


@pytest.mark.parametrize(
    ("fail_on", "details", "conclusion", "reason"),
    [
        ("never", {"draft": True}, "skipped", "draft"),
        ("major", {"draft": True}, "action_required", "draft"),
        ("major", {"by": "dependabot[bot]"}, "skipped", "skip_authors"),
        ("never", {"files": {}}, "skipped", "it changes no files"),
        (
            "major",
            {"files": {"vendored/a.py": "x = 1\n"}},
            "skipped",
            "every changed file is of a kind that is skipped",
        ),
    ],
    ids=["draft", "gated draft", "bot", "empty", "ignored"],
)
async def test_what_is_not_reviewed_on_purpose_is_skipped_with_the_reason(
    bot, repo, model, fail_on, details, conclusion, reason
):
    repo.commit({CONFIG: f"fail_on: {fail_on}\nignore: vendored/"})
    check = (await bot.review(repo, **details)).check

    assert check.conclusion == conclusion
    assert reason in check.page
    assert model.requests == []


async def test_code_that_cannot_be_fetched_never_looks_like_an_empty_change(bot, repo, github):
    github.fail("git", 403, times=math.inf)
    check = (await bot.review(repo)).check

    # With no policy read, there may be a gate.
    assert (check.conclusion, check.title) == ("action_required", "Review incomplete")


async def test_a_missing_permission_is_named_before_the_model_is_paid(bot, repo, model):
    repo.installation.revoke("contents")
    check = (await bot.review(repo)).check

    assert check.conclusion == "action_required"
    assert "contents: read" in check.summary
    assert "Permissions & events" in check.summary
    assert model.requests == []


async def test_without_the_permission_for_checks_the_log_names_it_and_nothing_is_tried_again(
    worker, repo, model, caplog
):
    repo.installation.revoke("checks")
    repo.open_pull()
    await worker.attempt("review")

    assert "could not report its failure" in caplog.text
    assert "lacks the permission checks: write. Add it under Permissions & events" in caplog.text
    assert (await worker.queued(), model.requests) == ({}, [])
