"""Committing the jobs that webhooks ask for. Those that arrive during one commit share the next."""

import asyncio
from collections.abc import Sequence

from bot.store import jobs
from bot.store.database import Database

PATIENCE_SECONDS = 9  # GitHub waits for ten, and a dead connection must not hold up the next commit for longer


class Intake:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._turn = asyncio.Lock()
        self._waiting: list[jobs.New] = []
        self._next_commit: asyncio.Task[None] | None = None

    async def record(self, job: jobs.New) -> None:
        """Returns once the job is committed, and otherwise raises what the database did."""
        if self._next_commit is None:
            self._waiting = []
            self._next_commit = asyncio.create_task(self._commit(self._waiting))
        self._waiting.append(job)
        await asyncio.shield(self._next_commit)

    async def _commit(self, batch: Sequence[jobs.New]) -> None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS), self._turn, self._db.write_singly(urgent=True) as tx:
                self._close(batch)  # as late as can be, so that whatever came during the wait is in it
                await jobs.add_all(tx, batch)
        finally:
            self._close(batch)

    def _close(self, batch: Sequence[jobs.New]) -> None:
        if batch is self._waiting:
            self._next_commit = None
