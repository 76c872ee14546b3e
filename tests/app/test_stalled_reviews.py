"""A review that fails leaves the next one all that it did not read, and the findings where they are."""

import pytest

from tests.support.model import finding, http_error, report, verdict
from tests.support.sample import BEFORE, BUGGY, CHANGE, CONFIG, FILE

TAX = {"tax.py": "VAT = 19\n"}
RATES = "".join(f"rate_{n} = look_up({n}, 'a name that is long enough to fill a batch')\n" for n in range(1200))


@pytest.fixture
async def pull(worker, repo, model):
    """One with a finding that closes the gate, and a second file."""
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull(CHANGE | TAX)
    await worker.attempt("review")
    model.always("find", report())
    model.requests.clear()
    return pull


async def go_on(worker, model, pull):
    model.requests.clear()
    pull.comment("/keeneye review")
    await worker.attempt("command")
    await worker.attempt("review")


async def test_a_review_that_read_nothing_accepts_no_fix(worker, model, pull):
    model.on("find", http_error(400))
    model.on("recheck", verdict("confirm"))
    pull.push({FILE: BUGGY.replace("// months", "// max(months, 1)")})
    await worker.attempt("review")
    assert model.stages == ["find"]
    pull.push(CHANGE)
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"


async def test_a_rebase_alone_is_no_progress(worker, repo, model, pull):
    repo.commit({FILE: f"# Licence.\n{BEFORE}"})
    model.on("find", http_error(400))
    pull.force_push({FILE: f"# Licence.\n{BUGGY}"})
    await worker.attempt("review")
    await go_on(worker, model, pull)

    assert "-1|VAT = 19" in model.shown()


async def test_a_file_that_was_taken_back_in_a_batch_that_failed_is_still_read(worker, model, pull):
    model.always("find", lambda request: http_error(400) if "-1|VAT = 19" in request.text else report())
    pull.push({"tax.py": None, "north/rates.py": RATES, "south/rates.py": RATES})
    await worker.attempt("review")
    assert len(model.asked("find")) > 1
    model.always("find", report())
    await go_on(worker, model, pull)

    assert "-1|VAT = 19" in model.shown()


async def test_such_a_file_is_read_first_so_that_a_cap_cannot_stall_review_after_review(worker, model, pull):
    pull.push({"tax.py": None} | {f"{place}/rates.py": RATES for place in ("east", "north", "south")})
    await worker.attempt("review")

    assert ["-1|VAT = 19" in request.text for request in model.asked("find")] == [True, False, False]


async def test_a_finding_is_not_moved_twice_onto_a_line_that_looks_the_same(worker, repo, model):
    code = f"{BUGGY}\n\ndef safe_instalment(due, months):\n    months = max(months, 1)\n    return due // months\n"
    model.on("find", report(finding()), http_error(400), report())
    model.on("recheck", verdict("confirm"))
    pull = repo.open_pull({FILE: code})
    await worker.attempt("review")
    pull.push({FILE: f"import a\nimport b\nimport c\nimport d\n{code}"})
    await worker.attempt("review")
    await go_on(worker, model, pull)

    assert f"at {FILE}:14\n" in model.shown("recheck")


async def test_a_finding_follows_a_rename_that_is_undone(worker, model, pull):
    model.on("find", http_error(400))
    model.always("recheck", verdict("reject", reason="That file no longer exists."))
    for files in ({FILE: None, "billing/bill.py": BUGGY}, {FILE: BUGGY, "billing/bill.py": None}):
        pull.push(files)
        await worker.attempt("review")

    assert pull.check.conclusion == "failure"
    assert f"{FILE}:10" in pull.check.summary
