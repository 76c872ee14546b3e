"""Whatever fails on the way, a webhook ends in one review and one completed check."""

import math

import pytest

from bot.store.queue import JobRef
from tests.support.app import Backend, only_on
from tests.support.model import USUAL, http_error
from tests.support.sample import CONFIG
from workers.runtime.arq_queue import QUEUE, enqueue_jobs, open_redis

POST_REVIEW, OPEN_CHECK, COMPLETE_CHECK = "POST .*/reviews", "POST .*/check-runs", "PATCH .*/check-runs/.*"
on_each_runner_and_database = only_on(Backend(), Backend("arq", "postgres"))


@pytest.fixture
def app(stopped_app):
    """Not yet started. It does not poll, so that waiting for a retry or a lease costs nothing."""
    stopped_app.env["KEENEYE_POLL_SECONDS"] = 600
    return stopped_app


def assert_one_review(pull):
    assert pull.check.title == "1 major finding"
    assert (len(pull.checks), len(pull.reviews), len(pull.threads)) == (1, 1, 1)


def assert_reviewed_once(app, pull):
    assert app.wait_for_check(pull).title == "1 major finding"
    assert_one_review(pull)


@on_each_runner_and_database
def test_writes_that_happen_but_are_not_answered_are_not_repeated(stopped_app, repo, github, model):
    app = stopped_app.start()
    github.drop_answer(OPEN_CHECK)
    github.drop_answer(POST_REVIEW, status=502)
    pull = repo.open_pull()

    assert_reviewed_once(app, pull)
    assert model.stages == ["find"]
    pull.threads[0].react("👍")
    github.wait_for_poll()
    assert len(app.wait_for_events("feedback_received")) == len(app.events("finding_created")) == 1


def test_a_vote_in_a_thread_counts_though_its_review_was_never_acknowledged(stopped_app, repo, github):
    stopped_app.env["KEENEYE_LEASE_SECONDS"] = 600  # the review's next attempt is far off
    app = stopped_app.start()
    github.drop_answer(POST_REVIEW, status=502)
    pull = repo.open_pull()
    app.until(lambda: pull.threads, "the review")[0].reply("/keeneye wrong It cannot be zero.")

    assert [vote["verdict"] for vote in app.wait_for_events("feedback_received")] == ["wrong"]


@pytest.mark.parametrize("route", [POST_REVIEW, COMPLETE_CHECK, "GET .*/comments", "POST .*/access_tokens", "git"])
async def test_a_call_that_fails_once_is_made_again_without_paying_the_model_twice(bot, repo, github, model, route):
    github.fail(route, 502)

    assert_one_review(await bot.review(repo))
    assert model.stages == ["find"]


def test_a_rate_limit_is_waited_out(app, repo, github):
    app.start()
    github.fail(POST_REVIEW, 403, headers={"retry-after": "2"})

    assert_reviewed_once(app, repo.open_pull())
    refused, following = github.api_calls[github.api_calls.index(github.calls_to(POST_REVIEW)[0]) :][:2]
    assert following.arrived - refused.arrived >= 2


@only_on(Backend("arq", "postgres"))
def test_one_jobs_rate_limit_holds_back_that_installations_other_jobs_and_no_others(app, repo, github):
    app.start()
    elsewhere = github.create_repo(owner="others")
    github.fail(f"GET /repos/{repo.full_name}/pulls/1", 403, headers={"retry-after": "4"})
    first = repo.open_pull()
    app.until(lambda: "rate limit" in app.log, "the refusal")
    second, unrelated = repo.open_pull(), elsewhere.open_pull()

    for pull in (unrelated, first, second):
        assert_reviewed_once(app, pull)
    refused, *later = github.calls_to(f".* /repos/{repo.full_name}/.*")
    assert min(call.arrived for call in later) - refused.arrived >= 4


async def test_a_model_that_is_rate_limited_and_then_overloaded_is_waited_for(bot, repo, model):
    model.on("find", http_error(429, headers={"retry-after": "1"}), http_error(529))

    assert_one_review(await bot.review(repo))
    assert model.stages == ["find"] * 3


def test_a_model_that_never_answers_ends_the_check_with_the_reason_and_is_asked_again(stopped_app, repo, model):
    stopped_app.env["KEENEYE_MODEL_TIMEOUT_SECONDS"] = 3
    model.hold("find")
    pull = stopped_app.start().review(repo)
    stopped_app.until(lambda: pull.check.title == "1 major finding", "the review to go on")

    stopped = pull.checks[0]
    assert (stopped.conclusion, stopped.title) == ("neutral", "Review incomplete")
    assert "within 3 seconds" in stopped.summary
    assert len(pull.reviews) == 1


async def test_a_token_that_expires_in_the_middle_is_replaced(bot, repo, github, model):
    def answer_late(request):
        github.tokens.expire()
        return USUAL

    model.on("find", answer_late)

    assert_one_review(await bot.review(repo))


@on_each_runner_and_database
def test_a_killed_workers_job_is_finished_by_the_next(app, repo, github, model):
    app.env["KEENEYE_LEASE_SECONDS"] = 2
    app.start()
    posting = github.hang(POST_REVIEW, performed=True)
    pull = repo.open_pull()
    posting.wait_until_reached()
    app.kill()
    app.start()
    github.webhooks.last("pull_request.opened").send()

    assert_reviewed_once(app, pull)
    assert model.stages == ["find"]
    assert len(app.events("finding_created")) == 1


@on_each_runner_and_database
def test_sigterm_hands_a_job_back_without_waiting_for_its_lease(app, repo, model):
    app.env["KEENEYE_LEASE_SECONDS"] = 600
    app.start()
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    assert set(app.stop()) == {0}
    app.start()

    assert_reviewed_once(app, pull)
    assert "Traceback" not in app.log


def test_a_review_that_github_is_still_creating_after_a_restart_is_not_posted_again(app, repo, github):
    app.env["KEENEYE_LEASE_SECONDS"] = 12
    app.start()
    posting = github.hang(POST_REVIEW)
    pull = repo.open_pull()
    posting.wait_until_reached()
    app.restart()
    app.until(lambda: any(call.status for call in github.calls_to("GET .*/reviews")), "a look for the review")
    posting.release()

    assert_reviewed_once(app, pull)


@only_on(Backend("arq", "sqlite"))
def test_jobs_outlive_a_redis_outage(app, repo, model):
    app.start()
    slow = model.hold("find")
    running = repo.open_pull()
    slow.wait_until_reached()
    app.redis.stop()
    waiting = repo.open_pull()
    assert app.github.webhooks.last("pull_request.opened").status == 202
    app.until(lambda: "the worker will reconnect" in app.log, "the worker to notice")
    slow.release()
    assert_reviewed_once(app, running)

    app.redis.start()
    assert_reviewed_once(app, waiting)


@only_on(Backend("in-process", "postgres"))
def test_a_delivery_that_cannot_be_recorded_is_a_503_and_its_redelivery_works(app, repo, github, postgres):
    app.start()
    postgres.stop()
    try:
        pull = repo.open_pull()
    finally:
        postgres.start()
    delivery = github.webhooks.last("pull_request.opened")
    delivery.send()

    assert delivery.statuses == [503, 202]
    assert_reviewed_once(app, pull)


async def test_a_backlog_stays_in_redis_once_however_long_it_waits(redis):
    async with open_redis(redis.url) as queue:
        for period in (1, 1, 2, 3):
            await enqueue_jobs(queue, [JobRef(8, 0), JobRef(7, 2)], period)

        assert await queue.zrange(QUEUE, 0, -1) == [b"8:0:3", b"7:2:3"]


def test_long_outages_end_in_a_reason_or_in_recovery(stopped_app, repo, github):
    stopped_app.env |= {"KEENEYE_LEASE_SECONDS": 1.2, "KEENEYE_POLL_SECONDS": 1}
    app = stopped_app.start()
    repo.commit({CONFIG: "fail_on: major"})

    # GitHub returns only after the review has tried, and failed, to say that it gave up.
    posting, giving_up = github.fail(POST_REVIEW, 502, times=math.inf), github.fail(COMPLETE_CHECK, 502)
    pull = repo.open_pull()
    app.until(lambda: giving_up.happened, "the review to give up")
    posting.end()
    assert_reviewed_once(app, pull)

    # Nobody could be told that a check is out of date, so that is tried for longer.
    github.fail(COMPLETE_CHECK, 502, times=5)
    pull.threads[0].react("👎")
    assert app.wait_for_check(pull).conclusion == "success"

    # The check says why it has stopped, and the review goes on by itself.
    fetching = github.fail("git", 502, times=math.inf)
    pull = repo.open_pull()
    stopped = app.until(lambda: [check for check in pull.checks if check.conclusion], "the review to stop")[0]
    assert (stopped.conclusion, stopped.title) == ("action_required", "Review incomplete")
    assert "I will go on by myself" in stopped.summary
    fetching.end()
    app.wait_for_check(pull, "failure")
    assert len(pull.reviews) == 1
