"""A worker that thaws after its lease has ended sends no more of a write that it had begun."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from bot.github.client import Client, connect
from bot.github.hosts import Hosts
from tests.support.server import Server, json_response
from tests.support.worker import open_worker
from workers.job_context import LeaseLostError

WRITES = {
    "rest": lambda client: client.write("POST", "/reviews", {"body": "Late."}),
    "graphql": lambda client: client.graphql("mutation Late { resolve }"),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("lease", [[False], [True, False]], ids=["before the headers", "before the body"])
async def test_a_write_that_had_not_left_when_the_worker_froze_never_leaves(write, lease):
    arrived, holds = [], iter([*lease, True, True])

    def require_lease():
        if not next(holds):
            raise LeaseLostError

    with Server() as server:
        server.answer = lambda request: arrived.append(request.json) or json_response(200, {})
        hosts = Hosts(server.url)
        async with connect(hosts, require_lease) as github:
            client = Client(github, hosts)
            with pytest.raises(LeaseLostError):
                await write(client)
            await client.write("POST", "/reviews", {"body": "In time."})
        await asyncio.sleep(0.1)

    assert arrived == [{"body": "In time."}]


async def test_a_worker_that_freezes_between_two_tries_posts_no_review(github, model, repo, tmp_path, monkeypatch):
    async def freeze(seconds):
        monkeypatch.setattr("workers.job_context.time", SimpleNamespace(time=lambda: time.time() + 3600))

    monkeypatch.setattr("bot.github.client.asyncio", SimpleNamespace(sleep=freeze))
    github.tokens.lag("POST .*/reviews", 404, calls=1)
    pull = repo.open_pull()
    async with open_worker(github, model, tmp_path, token_lag_seconds=600, lease_seconds=600) as worker:
        await worker.attempt("review")

    assert (len(github.calls_to("POST .*/reviews")), len(pull.reviews)) == (1, 0)
