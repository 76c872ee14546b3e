"""A review that is cut short goes on from the answers that it has, and stays within its cap."""

import asyncio
import signal
import time

import pytest
from redis import Redis

from bot.store.database import open_database
from tests.support.app import Backend, only_on
from tests.support.model import call, finding, report
from tests.support.sample import CALLER_FILE
from tests.support.stored import everything
from workers.runtime.arq_queue import QUEUE

CLUSTER = Backend("arq", "postgres")


@pytest.fixture
def app(stopped_app):
    stopped_app.env |= {"KEENEYE_LEASE_SECONDS": 3, "KEENEYE_POLL_SECONDS": 600}
    return stopped_app


def stored(app):
    async def read():
        async with open_database(app.storage) as db:
            return await everything(db)

    return asyncio.run(read())


def journal(tables):
    return [row for table, rows in tables.items() if table.startswith("journal") for row in rows]


def stages(model):
    return [request.stage for request in model.requests]


@only_on(Backend(), CLUSTER)
def test_only_the_call_in_flight_at_a_kill_is_made_again_though_ci_and_the_description_moved_on(app, repo, model):
    model.on("find", call("read_file", path=CALLER_FILE), report(finding(severity="critical")))
    in_flight = model.hold("second-look")
    app.start()
    pull = repo.open_pull()
    in_flight.wait_until_reached()
    app.kill()
    reserved = stored(app)["spending"][-1]["dollars"]
    with app.github.webhooks.held():
        pull.edit(body="Written since.")
        pull.add_check("tests", "failure")
    if not app.redis:  # once is enough, since it takes seconds
        app.forked = False  # a new interpreter, whose sets have another order

    assert app.start().wait_for_check(pull).title == "1 critical finding"
    assert stages(model) == ["find", "find", "sweep", "second-look", "second-look"]
    tables = stored(app)
    assert tables["rounds"][0]["dollars"] == pytest.approx(sum(row["dollars"] for row in tables["spending"]), abs=1e-6)
    assert tables["rounds"][0]["dollars"] > reserved > 0.3
    assert journal(tables) == []


def test_a_review_with_no_answer_yet_starts_from_the_present_description(app, repo, model):
    in_flight = model.hold("find")
    app.start()
    pull = repo.open_pull()
    in_flight.wait_until_reached()
    app.kill()
    with app.github.webhooks.held():
        pull.edit(body="Written since.")
    app.start().wait_for_check(pull)

    assert ["Written since." in request.text for request in model.asked("find")] == [False, True]


def test_what_was_spent_and_what_was_in_flight_count_towards_the_cap(app, repo, model):
    app.env["KEENEYE_MAX_DOLLARS_PER_REVIEW"] = 1
    model.on("find", report(finding()).costing(output_tokens=50_000))  # $0.50, and the sweep reserves over $0.32
    in_flight = model.hold("sweep")
    app.start()
    pull = repo.open_pull()
    in_flight.wait_until_reached()
    app.kill()

    assert "spending cap" in app.start().wait_for_check(pull).summary
    assert stages(model) == ["find", "sweep"]
    assert len(pull.threads) == 1


def test_a_push_discards_the_journal(app, repo, model):
    in_flight = model.hold("sweep")
    app.start()
    pull = repo.open_pull()
    in_flight.wait_until_reached()
    assert "ZeroDivisionError" in str(journal(stored(app)))
    pull.push({"README.md": "# Plans\n"})

    assert app.wait_for_check(pull).title == "1 major finding"
    assert journal(stored(app)) == []


@only_on(CLUSTER)
def test_a_frozen_worker_that_thaws_posts_nothing_makes_no_call_and_leaves_no_answer(app, repo, model):
    in_flight = model.hold("find")
    app.start()
    pull = repo.open_pull()
    in_flight.wait_until_reached()
    [frozen] = app.workers
    frozen.send(signal.SIGSTOP)
    in_flight.release()
    app.start_worker()
    assert app.wait_for_check(pull).title == "1 major finding"
    frozen.send(signal.SIGCONT)
    app.wait_until_quiet()

    assert (len(pull.checks), len(pull.reviews), len(pull.threads)) == (1, 1, 1)
    assert (pull.check.revision, len(app.events("analysis_completed"))) == (2, 1)
    assert stages(model) == ["find", "find", "sweep"]
    assert journal(stored(app)) == []


@only_on(CLUSTER)
def test_a_database_outage_costs_no_answer_and_no_worker(app, repo, github, model, postgres):
    app.env["KEENEYE_LEASE_SECONDS"] = 30
    finding_, sweeping = model.hold("find"), model.hold("sweep")
    app.start()
    pull = repo.open_pull()
    finding_.wait_until_reached()
    with Redis.from_url(app.redis.url) as redis:
        app.until(lambda: not redis.zcard(QUEUE), "the running job to leave the queue that workers poll")
    postgres.stop()
    try:
        finding_.release()
        assert github.webhooks.last("pull_request.opened").send() == 503
        app.start_worker()
        app.until(lambda: "will keep trying" in app.log, "the new worker to wait")
        time.sleep(1)  # nothing shows that the first has tried to store the answer
    finally:
        postgres.start()
    sweeping.wait_until_reached()
    app.until(lambda: app.log.count("The worker is ready") == 2, "the new worker to join")
    assert github.webhooks.last("pull_request.opened").send() == 202
    assert app.stop() == [0, 0, 0]

    assert app.start().wait_for_check(pull).title == "1 major finding"
    assert (len(pull.checks), len(pull.reviews), len(pull.threads)) == (1, 1, 1)
    assert stages(model) == ["find", "sweep", "sweep"]
