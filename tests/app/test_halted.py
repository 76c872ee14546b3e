"""Reviews that only the operator can help: they are raised on the dashboard, and go on once the model answers."""

import pytest

from bot.domain.tasks import MaintenanceTask
from bot.store import queue
from tests.support.app import QUICK, Backend, only_on
from tests.support.model import http_error
from tests.support.sample import CHANGE, CONFIG
from tests.support.worker import open_worker

TOKEN = "an-admin-token-that-is-long-enough-to-count"


@only_on(Backend(), Backend("arq", "postgres"))
def test_a_rejected_key_and_then_an_empty_balance_are_raised_until_the_reviews_go_on(stopped_app, repo, model):
    stopped_app.env |= {"KEENEYE_ADMIN_TOKEN": TOKEN, "KEENEYE_LEASE_SECONDS": 3}
    key, model.api_key, model.credit = model.api_key, "another key", False
    app = stopped_app.start()

    def page(path="/"):
        return app.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"}).raise_for_status().text

    pull, closed = app.review(repo), app.review(repo, CHANGE | {"a.py": "a = 1\n"})
    draft = app.review(repo, CHANGE | {"b.py": "b = 1\n"}, draft=True)
    draft.comment("/keeneye review")
    app.wait_for_check(draft, "neutral")
    closed.close()
    assert "once the model answers again" in pull.check.summary
    app.until(lambda: "2 reviews halted" in page(), "the alert")
    assert all("rejected the key" in page(path) for path in ("/", "/repositories", "/reviews", "/jobs"))

    model.api_key = key
    app.until(lambda: "credit balance is too low" in page(), "the next problem")
    assert len(pull.checks) == 1

    model.credit = True
    app.until(lambda: pull.check.title == draft.check.title == "1 major finding", "the reviews to go on")
    assert (len(pull.checks), len(pull.threads), len(closed.checks)) == (2, 1, 1)
    assert "halted" not in page()


async def test_a_review_that_is_turned_away_though_the_probe_passes_waits_longer(
    github, repo, model, tmp_path, monkeypatch
):
    monkeypatch.setitem(QUICK, "KEENEYE_POLL_SECONDS", "600")
    model.always("find", http_error(403))
    async with open_worker(github, model, tmp_path / "data") as worker:
        repo.open_pull()
        async with worker.db.write() as tx:
            await queue.ensure_recurring(tx, MaintenanceTask(kind="probe"))
        for _ in range(3):
            await worker.attempt("review")
            await worker.attempt("probe")
    assert model.stages == ["find", "reply", "find"]


@pytest.mark.parametrize("turned_away", [False, True])
async def test_asking_again_while_the_key_is_bad_does_not_delay_the_review(
    github, repo, model, tmp_path, monkeypatch, turned_away
):
    monkeypatch.setitem(QUICK, "KEENEYE_POLL_SECONDS", "600")
    async with open_worker(github, model, tmp_path / "data") as worker:
        key, model.api_key = model.api_key, "another key"
        pull = repo.open_pull()
        async with worker.db.write() as tx:
            await queue.ensure_recurring(tx, MaintenanceTask(kind="probe"))
        await worker.attempt("review")
        if turned_away:
            model.api_key = key
            await worker.attempt("probe")
            model.api_key = "another key"
            await worker.attempt("review")
        for _ in range(2):
            pull.comment("/keeneye review")
            await worker.attempt("command")
            await worker.attempt("review")
        assert len(pull.checks) == 3 + turned_away

        model.api_key = key
        await worker.attempt("probe")
        await worker.attempt("review")
    assert pull.check.title == "1 major finding"


async def test_a_declined_file_points_to_override_and_not_to_a_rerun(bot, repo, model):
    repo.commit({CONFIG: "fail_on: critical"})
    model.refuses = {"SHELLCODE": "cyber"}
    pull = await bot.review(repo, CHANGE | {"scan.py": "SHELLCODE = 1\n"})

    assert (pull.check.conclusion, len(pull.threads)) == ("action_required", 1)
    assert "`scan.py`: the model declined it (safety category: cyber)" in pull.check.summary
    assert ("/keeneye override" in pull.check.summary, "re-run" in pull.check.summary) == (True, False)
    pull.comment("/keeneye override I read the scanner.")
    await bot.settle()
    assert pull.check.conclusion == "neutral"
