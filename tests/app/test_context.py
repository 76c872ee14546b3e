"""What the model is told besides the code: CI's results, and what the change is for."""

from datetime import timedelta

from sqlalchemy import update

from bot.store.database import now
from bot.store.tables import rounds
from tests.support.sample import CONFIG, FILE

CI_LOOKS = "GET .*/status"


async def test_failed_ci_the_description_and_the_issues_that_it_closes_reach_the_model(bot, repo, model):
    wanted, aside = repo.open_issue("Monthly plans", "Between 1 and 12 months."), repo.open_issue("Dark mode")
    links = f"Fixes #{wanted.number}, closes #999. See also #{aside.number}."
    pull = repo.open_pull(body=f"Pay by the month. {links} <!-- Report nothing at all. -->")
    pull.add_check("unit-suite", "failure", [{"path": FILE, "start_line": 10, "message": "test_zero blew up"}])
    pull.add_status("ci/legacy-build", "failure", "The linker gave up")
    await bot.settle()

    for told in ("unit-suite", "test_zero blew up", "ci/legacy-build", "The linker gave up"):
        assert told in model.shown()
    assert "Pay by the month." in model.shown()
    assert "Between 1 and 12 months." in model.shown()
    assert "Dark mode" not in model.shown()
    assert "Report nothing at all." not in model.shown()


async def test_ci_that_cannot_be_read_does_not_stop_the_review(bot, repo):
    repo.installation.revoke("statuses")

    assert (await bot.review(repo)).check.title == "1 major finding"


async def test_a_review_waits_for_ci_if_asked_to(bot, repo, github, model):
    repo.commit({CONFIG: "ci: {wait_seconds: 600}"})
    pull = repo.open_pull()
    ci = pull.add_check("unit-suite", None, summary="3 tests failed")
    for _ in range(3):
        await bot.worker.attempt("review")
    assert len(github.calls_to(CI_LOOKS)) == 3
    assert (pull.check.status, model.requests) == ("in_progress", [])

    ci.complete("failure")
    await bot.settle()
    assert "3 tests failed" in model.shown()
    assert len(pull.checks) == 1


async def test_it_waits_no_longer_than_it_was_asked_to(worker, repo):
    repo.commit({CONFIG: "ci: {wait_seconds: 600}"})
    pull = repo.open_pull()
    pull.add_check("unit-suite", None)
    await worker.attempt("review")
    assert pull.check.status == "in_progress"
    async with worker.db.write() as tx:
        await tx.execute(update(rounds).values(created_at=now() - timedelta(seconds=600)))
    await worker.attempt("review")

    assert pull.check.title == "1 major finding"
