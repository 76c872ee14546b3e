"""A Worker whose jobs run to the end, and whose database can be backed up, lost and restored."""

import asyncio
import itertools
import time
from contextlib import AsyncExitStack

from bot.cli.database import back_up, restore
from bot.settings import Settings
from tests.support.worker import open_worker

KINDS = ("label", "command", "listen", "review", "question", "poll-pull", "refresh", "resolved", "record")
MAX_PASSES = 10


class Deployment:
    def __init__(self, github, model, folder):
        self._github, self._model = github, model
        self._paths = (folder / str(number) for number in itertools.count())
        self._stack = AsyncExitStack()

    async def settle(self):
        """Takes the webhooks so far, polls, and runs jobs until none is left."""
        await self.worker.receive()
        self._github.webhooks.deliveries.clear()  # or a restored database would hear them again
        queued = await self.worker.queued()
        for _ in range(MAX_PASSES):
            for kind in (*KINDS, "poll"):
                if queued[kind]:
                    await self.worker.attempt(kind)
                    queued = await self.worker.queued()
            if not (left := [kind for kind in KINDS if queued[kind]]):
                return
        raise AssertionError(f"jobs that never end: {left}")

    async def review(self, repo, *files, **details):
        pull = repo.open_pull(*files, **details)
        await self.settle()
        return pull

    def withhold(self):
        """Returns the webhooks that have not been taken yet, for a later `deliver`."""
        waiting = self._github.webhooks.deliveries
        withheld, waiting[:] = waiting[:], []
        return withheld

    async def deliver(self, deliveries):
        self._github.webhooks.deliveries.extend(deliveries)
        await self.settle()

    async def back_up(self):
        await back_up(Settings(data_dir=self._data), file := next(self._paths))
        return file

    async def start_from(self, backup):
        """Starts in a new data folder; with None, an empty one."""
        await self.stop()
        self._data = next(self._paths)
        if backup:
            await restore(Settings(data_dir=self._data), backup)
        self.worker = await self._stack.enter_async_context(open_worker(self._github, self._model, self._data))

    async def stop(self):
        await self._stack.aclose()


def open_twin(pull, **details):
    """Another pull request with the same head, which its `opened` event names."""
    repo = pull.repo
    twin = repo.open_pull(**details)
    repo.github.webhooks.deliveries.pop()
    repo.git.raw("update-ref", twin.ref, pull.head_sha)
    twin.move_head(pull.head_sha)
    twin.announce("opened")
    return twin


async def next_second():
    """GitHub's times are whole seconds, so only this puts one act after another."""
    await asyncio.sleep(1.01 - time.time() % 1)
