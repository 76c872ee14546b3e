"""What a push takes back or renames must still be read. tests/review/test_incremental.py has more rebases."""

from tests.review.test_incremental import GUARD, STEPS, steps
from tests.support.model import finding, report
from tests.support.sample import BUGGY, FILE


async def test_a_file_that_is_taken_back_in_a_rebase_is_read(worker, repo, model):
    repo.commit({STEPS: steps()})
    pull = repo.open_pull({STEPS: steps(s5=GUARD), "tax.py": "VAT = 19\n"})
    await worker.attempt("review")
    repo.commit({STEPS: steps("# Licence.\n" * 9)})
    pull.force_push({STEPS: steps("# Licence.\n" * 9), "tax.py": "VAT = 19\n"})
    await worker.attempt("review")

    assert f"-7|{GUARD}" in model.asked("find")[1].text


async def test_a_file_that_gets_its_old_name_back_is_read(worker, repo, model):
    repo.commit({STEPS: steps()})
    pull = repo.open_pull({STEPS: None, "handler.py": steps(s5=GUARD), "tax.py": "VAT = 19\n"})
    await worker.attempt("review")
    pull.push({STEPS: steps(), "handler.py": None})
    await worker.attempt("review")

    assert "require_login" in model.asked("find")[1].text


async def test_a_dismissed_finding_is_known_again_after_its_file_was_renamed(worker, repo, model):
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.threads[0].reply("/keeneye dismiss")
    await worker.attempt("command")
    model.on("find", report(), report(finding(file="billing/bill.py", quote="return due // int(months)")))
    for files in (
        {FILE: None, "billing/bill.py": BUGGY},
        {"billing/bill.py": BUGGY.replace("// months", "// int(months)")},
    ):
        pull.push(files)
        await worker.attempt("review")

    assert (len(pull.threads), pull.check.title) == (1, "No open findings")
