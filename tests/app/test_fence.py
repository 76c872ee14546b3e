"""A worker that thaws after its lease has ended sends nothing, however far its write had got."""

import asyncio
import itertools
import time
from functools import partial

from bot.github.client import Client, connect
from bot.github.hosts import Hosts
from tests.support.server import Server, json_response
from workers.fence import fenced
from workers.job_context import LeaseLostError


async def test_a_write_that_had_not_left_when_the_worker_froze_never_leaves():
    arrived, at_freezing = [], {}

    async def write(hosts, frozen_at):
        steps = itertools.count()

        def require_lease():
            if next(steps) == frozen_at:
                time.sleep(0.05)
                at_freezing[frozen_at] = str(frozen_at) in arrived
                raise LeaseLostError

        async with connect(hosts) as github:
            client = Client(github, hosts, while_writing=partial(fenced, require_allowed=require_lease))
            try:
                return await client.write("POST", "/reviews", {"body": str(frozen_at)})
            except LeaseLostError:
                return None

    with Server() as server:
        server.answer = lambda request: arrived.append(request.json["body"]) or json_response(200, {"id": 1})
        for step in itertools.count():
            if await write(Hosts(server.url), step):
                break
        await asyncio.sleep(0.1)

    stopped = [frozen_at for frozen_at in range(step) if str(frozen_at) not in arrived]
    assert len(stopped) > 3  # before connecting, before the headers, and between them and the body
    assert not any(at_freezing[frozen_at] for frozen_at in stopped)
    assert stopped == list(range(len(stopped)))
