"""GitHub may refuse a token for some seconds after minting it."""

import math

import pytest

from bot.github.app import App, Installation, TokenScope
from bot.github.checks import ci_results
from bot.github.client import Client, connect
from bot.github.comments import CommentsApi
from bot.github.errors import RefusedError
from bot.github.organisation import granted_policy_repository
from bot.github.repository import RepositoryApi
from bot.settings import Settings
from tests.support.worker import open_worker

MINT = "POST .*/access_tokens"
LONG = 600  # so that a token stays young throughout a test


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait for a token to age, which takes no time."""
    asked = []

    class Clock:
        @staticmethod
        async def sleep(seconds):
            asked.append(seconds)

    monkeypatch.setattr("bot.github.client.asyncio", Clock)
    return asked


@pytest.fixture
async def worker(github, model, tmp_path, waits):
    async with open_worker(github, model, tmp_path, token_lag_seconds=LONG) as opened:
        yield opened


@pytest.fixture
async def api(github, repo, monkeypatch):
    for name, value in github.env.items():
        monkeypatch.setenv(name, value)
    app = App(Settings())
    async with connect(app.hosts) as connection:
        installation = Installation(app, TokenScope(repo.installation.id, repo.id))
        yield RepositoryApi(Client(connection, app.hosts, installation), repo.full_name)


@pytest.mark.parametrize("status", [401, 403, 404])
async def test_a_review_outlasts_the_lag_of_the_api_and_of_git(worker, github, repo, status):
    github.create_repo({"keeneye.yaml": "fail_on: major\n"}, name=".keeneye")
    for route in ("GET /repos/.*", "POST .*/reviews", "git"):
        github.tokens.lag(route, status, calls=3)
    pull = repo.open_pull()
    await worker.attempt("review")

    assert (pull.check.conclusion, len(pull.reviews)) == ("failure", 1)  # by the organisation's gate
    assert len(github.calls_to(MINT)) == 2


async def test_a_lasting_refusal_is_believed_after_tries_at_3_10_and_30_seconds(api, github, waits):
    github.fail("GET .*/pulls/1", 404, times=math.inf)
    with pytest.raises(RefusedError):
        await api.pull(1)

    assert (len(github.calls_to("GET .*/pulls/1")), len(github.calls_to(MINT))) == (4, 1)
    assert [wait <= age for wait, age in zip(waits, (3, 10, 30), strict=True)] == [True] * 3
    assert waits[0] < waits[1] < waits[2]


async def test_what_may_well_be_absent_is_not_waited_for(api, repo, waits):
    repo.installation.revoke("statuses")
    opened = repo.open_pull(body="Fixes #99")

    assert not await api.can_write("agent[bot]")
    assert (await api.intent(await api.pull(opened.number))).issues == ()
    assert await ci_results(api, opened.head_sha) == []
    assert await granted_policy_repository(api.client, repo.owner, ()) is None
    assert waits == []


@pytest.mark.parametrize("route", ["GET /repos/.*", "GET .*/permission"], ids=["everywhere", "on one route"])
async def test_a_maintainer_is_not_taken_for_a_stranger(api, github, waits, route):
    github.tokens.lag(route, 404, calls=3)
    assert await api.can_write("maria")


async def test_an_edit_is_not_given_up_as_if_its_comment_were_deleted(worker, github, repo):
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.threads[0].react("👎")
    github.tokens.lag("PATCH .*/pulls/comments/.*", 404, calls=3)
    for kind in ("poll", "refresh"):
        await worker.attempt(kind)

    assert "Dismissed" in pull.threads[0].body


async def test_threads_are_not_taken_for_missing(api, github, repo):
    pull = repo.open_pull()
    comment = pull.comment_on("billing/invoice.py", 10, "Why?")
    github.tokens.lag("Threads", 200)
    assert list(await CommentsApi(api, pull.number).thread_ids()) == [comment.node_id]


async def test_a_comment_is_not_taken_for_deleted(worker, github, repo):
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.threads[0].react("👎")
    github.tokens.lag("Reactions", 200)
    for kind in ("poll", "poll", "refresh"):
        await worker.attempt(kind)

    assert "Dismissed" in pull.threads[0].body
