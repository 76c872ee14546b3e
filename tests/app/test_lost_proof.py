"""A finding that was closed or lowered for some code elsewhere, when that code goes away again."""

import shutil

import pytest

from tests.support.model import finding, http_error, report, verdict
from tests.support.sample import CALLER, CALLER_FILE, CHANGE, CONFIG, GUARD, GUARDED_CALLER, REAL_QUOTE

BY_THE_GUARD = {"quote": GUARD, "quoteFile": f"b/{CALLER_FILE}"}  # as a diff names it
OTHER_GUARD = 'int(form.get("months") or 1) or 1'
OTHERWISE_GUARDED = {CALLER_FILE: GUARDED_CALLER.replace(GUARD, OTHER_GUARD)}
BY_THE_OTHER_GUARD = {"quote": OTHER_GUARD, "quoteFile": CALLER_FILE}


async def reviewed(worker, model, pull, files):
    """The stages that a push of these files is put through."""
    model.requests.clear()
    pull.push(files)
    await worker.attempt("review")
    return model.stages


@pytest.fixture
async def fixed(worker, repo, model):
    """A pull request whose finding was fixed in the caller. No finder will report it again."""
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    model.always("find", report())
    model.always("recheck", verdict("confirm"))
    model.on("recheck", verdict("reject", **BY_THE_GUARD))
    await reviewed(worker, model, pull, {CALLER_FILE: GUARDED_CALLER})
    assert pull.check.conclusion == "success"
    return pull


@pytest.mark.parametrize("how", ["lost in a conflict", "dropped with the commit that had it"])
async def test_a_finding_reopens_when_a_force_push_loses_its_fix(worker, repo, fixed, tmp_path, how):
    if how == "lost in a conflict":
        repo.commit({CALLER_FILE: CALLER.replace('"months"', '"term"')})
    else:
        shutil.rmtree(tmp_path / "mirrors")
    fixed.force_push(CHANGE)
    await worker.attempt("review")

    [thread] = fixed.threads
    assert (fixed.check.conclusion, "Fixed in" in thread.body) == ("failure", False)


async def test_a_rewritten_fix_stands_and_a_reverted_one_does_not_pass_while_its_recheck_fails(worker, model, fixed):
    [thread] = fixed.threads
    announced = thread.body
    model.on("recheck", verdict("reject", **BY_THE_OTHER_GUARD), http_error(400))
    assert await reviewed(worker, model, fixed, OTHERWISE_GUARDED) == ["find", "recheck"]
    assert await reviewed(worker, model, fixed, {}) == []
    assert (fixed.check.conclusion, thread.body) == ("success", announced)

    await reviewed(worker, model, fixed, {CALLER_FILE: CALLER})
    assert (fixed.check.conclusion, "To be checked again" in fixed.check.summary) == ("action_required", True)

    assert await reviewed(worker, model, fixed, {}) == ["recheck"]
    assert (fixed.check.conclusion, fixed.threads, "Fixed in" in thread.body) == ("failure", [thread], False)


async def test_a_finding_whose_file_has_gone_into_the_base_branch_reopens_too(worker, repo, model, fixed):
    repo.commit(CHANGE)
    fixed.force_push({CALLER_FILE: GUARDED_CALLER, "tax.py": "VAT = 19\n"})
    model.on("recheck", verdict("reject"))  # its last quote still stands
    await worker.attempt("review")
    assert fixed.check.conclusion == "success"

    await reviewed(worker, model, fixed, {CALLER_FILE: CALLER})
    assert fixed.check.conclusion == "failure"


async def test_deleting_other_code_is_a_fix_until_that_code_is_back(worker, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    model.always("find", report())
    model.on("recheck", verdict("reject", **REAL_QUOTE), verdict("reject"))
    await reviewed(worker, model, pull, {CALLER_FILE: None})
    assert pull.check.conclusion == "success"

    await reviewed(worker, model, pull, {CALLER_FILE: CALLER})
    assert pull.check.conclusion == "failure"


async def test_a_fix_is_followed_through_renames(worker, model, fixed):
    model.always("recheck", verdict("reject"))  # without a quote, so the last one has to be found again
    for old, new in ((CALLER_FILE, "billing/terms.py"), ("billing/terms.py", "billing/periods.py")):
        await reviewed(worker, model, fixed, {old: None, new: GUARDED_CALLER})
    assert fixed.check.conclusion == "success"

    await reviewed(worker, model, fixed, {"billing/periods.py": CALLER})
    assert fixed.check.conclusion == "failure"


async def test_a_lowered_critical_rises_when_its_guard_goes(worker, repo, model):
    repo.commit({CONFIG: "fail_on: critical", CALLER_FILE: GUARDED_CALLER})
    model.always("find", report())
    model.on("find", report(finding(severity="critical")))
    model.on("second-look", verdict("downgrade", severity="minor", **BY_THE_GUARD))
    pull = repo.open_pull()
    await worker.attempt("review")
    assert "recheck" not in await reviewed(worker, model, pull, {"tax.py": "VAT = 19\n"})
    assert (pull.check.conclusion, pull.check.title) == ("success", "1 minor finding")

    model.on("recheck", verdict("confirm"))
    await reviewed(worker, model, pull, {CALLER_FILE: CALLER})
    [thread] = pull.threads
    assert pull.check.conclusion == "failure"
    assert "This is worse" in thread.replies[0].body


async def test_a_refuted_major_is_posted_once_a_rebase_takes_its_guard_away(worker, repo, model):
    repo.commit({CONFIG: "fail_on: major", CALLER_FILE: GUARDED_CALLER})
    model.findings = [finding(confidence=0.6)]
    model.on("meta-review", verdict("reject", **BY_THE_GUARD))
    pull = repo.open_pull()
    await worker.attempt("review")
    assert (pull.check.conclusion, pull.threads) == ("success", [])
    assert "1 serious finding suppressed" in pull.check.title

    model.findings = []
    repo.commit({CALLER_FILE: CALLER})
    pull.force_push(CHANGE)
    await worker.attempt("review")
    assert (pull.check.conclusion, len(pull.threads)) == ("failure", 1)
