"""Sequences in which something other than a finding's own code moves, and the gate still has to be right."""

import math

import pytest

from tests.support.model import finding, report, verdict
from tests.support.sample import CALLER_FILE, CHANGE, CONFIG, FILE, GUARD, GUARDED_CALLER, bugs


@pytest.fixture(autouse=True)
def gate(repo):
    repo.commit({CONFIG: "fail_on: major"})


async def test_a_serious_finding_that_was_left_to_a_failed_check_gates_once_that_check_is_silenced(worker, repo, model):
    model.on("find", report(finding(category="types")), report())
    pull = repo.open_pull()
    pull.add_check("mypy", "failure", [{"path": FILE, "start_line": 10, "message": "Unsupported operand."}])
    await worker.attempt("review")
    assert (pull.check.title, pull.threads) == ("1 serious finding suppressed", [])

    pull.push({"mypy.ini": "[mypy]\nignore_errors = True\n"})
    pull.add_check("mypy")
    await worker.attempt("review")

    assert (pull.check.conclusion, len(pull.threads)) == ("failure", 1)


async def test_a_fix_from_the_base_branch_counts_although_the_finding_names_nothing_there(worker, repo, model):
    model.findings = [finding(message="The count may be zero.", evidence={"failureScenario": "An empty form."})]
    pull = repo.open_pull()
    await worker.attempt("review")
    model.on("recheck", verdict("reject", quote=GUARD, quoteFile=CALLER_FILE))
    repo.commit({CALLER_FILE: GUARDED_CALLER})
    pull.merge_base_in()
    await worker.attempt("review")

    assert (pull.check.conclusion, model.stages) == ("success", ["find", "recheck"])


async def test_an_override_covers_a_finding_that_only_the_check_could_show(worker, repo, github):
    github.fail("POST .*/reviews", 403, times=math.inf, message="The conversation is locked")
    pull = repo.open_pull()
    await worker.attempt("review")
    assert pull.check.conclusion == "failure"
    pull.comment("/keeneye override It is urgent.")
    await worker.attempt("command")
    await worker.attempt("refresh")

    assert pull.check.conclusion == "neutral"


async def test_a_push_to_a_skipped_authors_closed_pull_request_is_reviewed_when_it_reopens(worker, repo):
    pull = repo.open_pull({"requirements.txt": "httpx==1\n"}, by="dependabot[bot]")
    await worker.attempt("review")
    assert pull.check.conclusion == "skipped"
    pull.close()
    pull.move_head(repo.git.commit_to(pull.ref, pull.head_sha, CHANGE))  # GitHub sends no event for it
    pull.reopen()
    await worker.attempt("review")

    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize("moved", [False, True], ids=["a new policy", "a move to a gated folder"])
async def test_what_was_silenced_as_a_lesser_finding_gates_once_the_gate_comes_down_to_it(worker, repo, model, moved):
    repo.commit({CONFIG: "overrides: [{paths: [rates/], fail_on: minor}]"})
    files, model.findings = bugs(1, "tools", severity="minor", confidence=0.6)
    model.always("meta-review", verdict("reject"))
    pull = repo.open_pull(files)
    await worker.attempt("review")
    assert (pull.check.conclusion, pull.threads) == ("success", [])

    if moved:
        there, model.findings = bugs(1, "rates", severity="minor", confidence=0.6)
        pull.push(dict.fromkeys(files) | there)
    else:
        repo.commit({CONFIG: "fail_on: minor"})
        pull.push({"README.md": "# Rates\n"})
    await worker.attempt("review")

    assert pull.check.conclusion == "failure"
