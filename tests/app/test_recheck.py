"""An open finding whose code changes: fixed, still open, or not known."""

import pytest

from tests.support.model import finding, http_error, report, verdict
from tests.support.sample import BUGGY, CALLER_FILE, CHANGE, CONFIG, FILE, FIX, GUARD, GUARDED_CALLER

FIXED = verdict("reject", quote="return due // max(months, 1)", quoteFile=FILE)
WRONG_FIX = {FILE: BUGGY.replace("due // months", "due // abs(months)")}


@pytest.fixture
async def pull(worker, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    return pull


async def push(worker, pull, files):
    """Returns the check of a push of these files."""
    pull.push(files)
    await worker.attempt("review")
    return pull.check


async def test_a_fix_is_named_in_the_comment_and_undoing_it_reopens_the_thread(worker, repo, model):
    repo.installation.grant(contents="write")
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    [thread] = pull.threads
    model.on("find", report())
    model.on("recheck", FIXED)

    check = await push(worker, pull, FIX)
    assert (check.conclusion, thread.resolved) == ("success", True)
    assert "### Fixed" in check.summary
    assert thread.url in check.summary
    assert "Fixed in" in thread.body
    assert pull.head_sha[:7] in thread.body

    check = await push(worker, pull, CHANGE)
    assert (check.conclusion, pull.threads) == ("failure", [thread])
    assert ("Fixed in" in thread.body, thread.resolved) == (False, False)


async def test_a_fixed_minor_that_returns_as_critical_closes_the_gate(worker, repo, model, github):
    repo.installation.grant(contents="read")  # too little to resolve a thread
    repo.commit({CONFIG: "fail_on: critical"})
    model.on("find", report(finding(severity="minor")), report(), report(finding(severity="critical")))
    model.on("recheck", FIXED)
    pull = repo.open_pull()
    await worker.attempt("review")
    await push(worker, pull, FIX)
    [thread] = pull.threads
    assert ("Fixed in" in thread.body, thread.resolved, github.calls_to("ResolveThread")) == (True, False, [])

    check = await push(worker, pull, CHANGE)
    assert (check.conclusion, pull.threads, "Fixed in" in thread.body) == ("failure", [thread], False)
    assert "This is worse" in thread.replies[0].body


async def test_the_check_says_why_a_finding_stays_open_and_a_failed_recheck_is_tried_again(worker, pull, model):
    model.always("find", report())
    model.on("recheck", verdict("confirm", reason="Zero is still zero."), http_error(400), FIXED)
    for files, why in ((WRONG_FIX, "Zero is still zero."), (FIX, "Not checked")):
        check = await push(worker, pull, files)
        assert (check.conclusion, why in check.summary, "Fixed in" in pull.threads[0].body) == ("failure", True, False)

    model.requests.clear()
    pull.check.rerun()
    await worker.attempt("rerun")
    await worker.attempt("review")
    assert (pull.check.conclusion, model.stages) == ("success", ["recheck"])


async def test_taking_the_whole_change_back_closes_its_findings_on_a_ruling(worker, pull, model):
    model.on("recheck", verdict("reject"))
    pull.force_push({})
    await worker.attempt("review")

    assert (pull.check.conclusion, model.stages) == ("skipped", ["find", "recheck"])
    assert "Fixed in" in pull.threads[0].body


async def test_a_finding_that_was_fixed_while_dismissed_stays_fixed_without_the_dismissal(worker, pull, model):
    pull.threads[0].react("👎")
    await worker.attempt("poll")
    model.on("find", report())
    model.on("recheck", verdict("reject", quote=GUARD, quoteFile=CALLER_FILE))
    await push(worker, pull, {CALLER_FILE: GUARDED_CALLER})
    pull.threads[0].unreact("👎")
    await worker.attempt("poll")
    await worker.attempt("refresh")

    assert (pull.check.conclusion, "Fixed in" in pull.threads[0].body) == ("success", True)


async def test_a_finding_may_quote_lines_that_a_later_push_removed(worker, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    guard = 'if months < 1: raise ValueError("months")'
    guarded = {FILE: BUGGY.replace("    return due //", f"    {guard}\n    return due //")}
    model.on("find", report(), report(finding(quote=guard)), report(), report())
    pull = repo.open_pull(guarded)
    await worker.attempt("review")
    await push(worker, pull, CHANGE)
    assert (pull.check.conclusion, [thread.line for thread in pull.threads]) == ("failure", [10])

    model.on("recheck", verdict("reject"))  # that the quote is not in the head is no fix
    await push(worker, pull, {"notes.py": "NOTE = 1\n"})
    assert pull.check.conclusion == "failure"

    model.on("recheck", verdict("reject", quote=guard, quoteFile=FILE))
    await push(worker, pull, guarded)
    assert pull.check.conclusion == "success"
