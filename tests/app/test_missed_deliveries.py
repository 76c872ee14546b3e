"""What GitHub could not deliver is found in its log and replayed."""

import logging
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from bot.domain.tasks import MaintenanceTask
from bot.github.client import READ_RETRY_SECONDS
from bot.store import queue
from tests.support.app import Backend, only_on
from tests.support.sample import CONFIG
from tests.support.server import Server
from tests.support.worker import open_worker

LOG, PAYLOAD = "GET /app/hook/deliveries", r"GET /app/hook/deliveries/\d+"
TRIES = 1 + len(READ_RETRY_SECONDS)


@pytest.fixture
def github_server():
    """Out of the sight of the shared apps, which would replay the same deliveries."""
    with Server() as server:
        yield server


@pytest.fixture(autouse=True)
def listed(github):
    github.webhooks.listed = True


@pytest.fixture
def app(stopped_app):
    """Not yet started. It looks in the log at its start, and then not for half an hour."""
    stopped_app.env["KEENEYE_POLL_SECONDS"] = 600
    return stopped_app


@pytest.fixture
async def look(github, model, tmp_path):
    """Has a worker that no webhook reaches look in the log once, and review what it found."""

    async def once():
        github.webhooks.deliveries.clear()
        await worker.attempt("replay")
        await worker.attempt("review")

    async with open_worker(github, model, tmp_path, allowed_owners="acme") as worker:
        async with worker.db.write() as tx:
            await queue.ensure_recurring(tx, MaintenanceTask(kind="replay"))
        yield once


@contextmanager
def outage(github):
    port, github.webhooks.port = github.webhooks.port, None
    yield
    github.webhooks.port = port


def query(app, statement):
    with closing(sqlite3.connect(f"{app.env['KEENEYE_DATA_DIR']}/keeneye.db", timeout=20)) as db, db:
        return db.execute(statement).fetchall()


def wait_for_pause(app):
    resting = "SELECT 1 FROM jobs WHERE kind = 'replay' AND state = 'queued' AND attempt > 0 AND due_at > datetime()"
    app.until(lambda: query(app, resting), "the replay to end")


def look_again(app):
    """Cuts the pause between two looks short."""
    wait_for_pause(app)
    query(app, "UPDATE jobs SET due_at = '2000-01-01 00:00:00.000000' WHERE kind = 'replay'")
    wait_for_pause(app)


def wait_for_jobs(app):
    busy = "SELECT 1 FROM jobs WHERE state IN ('queued', 'running') AND kind NOT IN ('poll', 'replay', 'expire')"
    app.until(lambda: not query(app, busy), "the jobs to end")


@only_on(Backend("arq", "postgres"))
def test_a_long_outage_and_a_restart_half_way_lose_nothing_and_repeat_nothing(app, repo, github, model):
    first = repo.open_pull()
    for _ in range(2500):
        github.webhooks.send("check_run", {"action": "completed"})
    second = repo.open_pull()
    github.webhooks.last("pull_request").send()  # someone tried again by hand, in vain
    opened = [f"{LOG}/{attempt.id}" for attempt in github.webhooks.attempts if "pull" in attempt.delivery.name]
    stuck = github.hang(opened[1])
    app.start()
    stuck.wait_until_reached()
    app.wait_for_check(first)
    app.restart().wait_for_check(second)

    assert [call.line for call in github.calls_to(PAYLOAD)] == [opened[0], opened[1], opened[1]]
    assert (len(first.reviews), len(second.reviews), model.stages) == (1, 1, ["find", "find"])


def test_what_a_restart_missed_is_replayed_at_once(app, repo):
    app.start()
    wait_for_pause(app)
    app.stop()
    pull = repo.open_pull()

    assert app.start().wait_for_check(pull).title == "1 major finding"


async def test_one_error_from_github_does_not_cost_a_whole_look(look, repo, github):
    pull = repo.open_pull()
    github.fail(LOG, 502)
    github.fail(PAYLOAD, 502)
    await look()

    assert pull.check.title == "1 major finding"


async def test_what_has_been_found_is_replayed_also_while_the_log_cannot_be_read(look, repo, github):
    pull = repo.open_pull()
    github.fail(PAYLOAD, 502, times=TRIES)
    await look()
    assert not pull.checks
    github.fail(LOG, 502, times=TRIES)
    await look()

    assert pull.check.title == "1 major finding"


async def test_each_delivery_is_tried_once_and_one_that_fails_holds_up_no_other(look, repo, github, caplog):
    for _ in range(250):
        github.webhooks.send("check_run", {"action": "completed"})
        github.webhooks.attempts[-1].at -= timedelta(hours=1)
    made_good, awkward, forgotten, pull = (repo.open_pull(draft=True) for _ in range(4))
    attempts = github.webhooks.attempts[-4:]
    attempts[0].delivery.send()
    github.webhooks.attempts[-1].status = 202
    github.fail(f"{LOG}/{attempts[1].id}", 502, times=2 * TRIES)
    github.fail(f"{LOG}/{attempts[2].id}", 404)
    github.webhooks.send("pull_request", {"action": "opened"})
    pull.edit(title="Needs no work")
    stranger = github.create_repo(owner="strangers").open_pull()
    await look()
    await look()
    assert pull.check.conclusion
    assert not awkward.checks
    await look()
    assert awkward.check.conclusion

    before = len(github.calls_to(f"{LOG}.*"))
    await look()
    assert [call.line for call in github.calls_to(f"{LOG}.*")[before:]] == [LOG]
    assert made_good.checks == forgotten.checks == stranger.checks == []

    github.fail(LOG, 404)
    caplog.set_level(logging.INFO, "workers")
    caplog.clear()
    await look()
    assert "deliver" not in caplog.text


def test_an_old_event_undoes_nothing_that_happened_since(app, repo, github):
    app.start()
    repo.commit({CONFIG: "fail_on: major"})
    pull = app.review(repo)
    returned, left, uninstalled = github.create_repo(), github.create_repo(), github.create_repo(owner="former")
    installation = repo.installation
    for other in (returned, left, uninstalled):
        app.review(other, draft=True)
    with outage(github):
        pull.comment("/keeneye override looks fine")
        pull.comment("/keeneye pause")
        repo.rename()
        installation.suspend()
        installation.remove(returned)
        uninstalled.pulls[0].push({})
        uninstalled.installation.grant(contents="read")
    installation.unsuspend()
    returned.installation = installation
    repo.rename()
    pull.push({})
    pull.comment("/keeneye resume")
    uninstalled.installation.uninstall()
    wait_for_jobs(app)
    with outage(github):
        installation.remove(left)  # this one is still true
    look_again(app)
    wait_for_jobs(app)

    assert set(query(app, "SELECT name, active, removed_at IS NOT NULL FROM repositories")) == {
        (repo.full_name, True, False),
        (returned.full_name, True, False),
        (left.full_name, False, True),
        (uninstalled.full_name, False, True),
    }
    assert query(app, "SELECT count(*) FROM jobs WHERE kind = 'command' AND state = 'done'") == [(3,)]
    assert "not started on the newest commit" in pull.next_reply().body
    assert pull.check.conclusion == "failure"
    assert query(app, "SELECT id FROM pulls WHERE paused_by IS NOT NULL") == []
