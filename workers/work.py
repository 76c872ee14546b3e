"""What a running job is given."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self

from bot.domain.tasks import Repository
from bot.github.app import Installation, Scope
from bot.github.client import Client, connect
from bot.github.repository import RepositoryApi
from bot.settings import Settings
from bot.store import jobs
from bot.store.database import DATABASE_ERRORS, Tx, now
from workers.fence import fenced
from workers.services import Services
from workers.throttle import Throttle

LONGEST_WAIT_FOR_DATABASE_LEASES = 15


class Defer(Exception):
    """Gives the job back, to be run again from its start after so many seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds

    @classmethod
    def until(cls, moment: datetime) -> Self:
        return cls((moment - now()).total_seconds())


class LeaseLostError(Exception):
    """The job was cancelled, or now belongs to another worker."""


@dataclass
class Work:
    services: Services
    job: jobs.Job
    _held_until: float = 0
    """By the wall clock, as in the database: the other clock stands still while a machine is suspended."""

    @property
    def settings(self) -> Settings:
        return self.services.settings

    def read(self) -> AbstractAsyncContextManager[Tx]:
        return self.services.db.read()

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Tx]:
        """A transaction that happens only while this worker still holds the job."""
        async with self.services.db.write() as tx:
            until = time.time() + self.settings.lease_seconds
            if not await jobs.renew(tx, self.job, self.settings.lease_seconds):
                raise LeaseLostError
            yield tx
        self._held_until = until

    async def hold(self) -> None:
        async with self.write():
            pass

    async def let_writes_land(self) -> None:
        """GitHub may still carry out a write that it did not answer: for ten seconds, a sixth of the default lease."""
        await asyncio.sleep(self.settings.lease_seconds / 6)

    async def wait_for_database(self) -> None:
        """For a job that has paid for something which is not stored yet, and would lose that by failing."""
        for _ in range(LONGEST_WAIT_FOR_DATABASE_LEASES * 10):
            with suppress(*DATABASE_ERRORS):
                await self.hold()
                return
            await asyncio.sleep(self.settings.lease_seconds / 10)
        await self.hold()

    @asynccontextmanager
    async def github(self, scope: Scope) -> AsyncIterator[Client]:
        app, throttle = self.services.app, Throttle(self.services, scope.installation_id, self.write)
        await throttle.require_open()
        async with connect(app.hosts) as github:
            client = Client(
                github,
                app.hosts,
                Installation(app, scope),
                self.settings.secrets,
                before_write=throttle.wait_to_write,
                while_writing=partial(fenced, require_allowed=self._require_lease),
                on_rate_limit=throttle.block,
            )
            try:
                yield client
            finally:
                await throttle.note_remaining(client.remaining)

    @asynccontextmanager
    async def repository(self, ref: Repository) -> AsyncIterator[RepositoryApi]:
        async with self.github(Scope(ref.installation_id, ref.github_id)) as client:
            yield RepositoryApi(client, ref.name)

    def _require_lease(self) -> None:
        if time.time() >= self._held_until:
            raise LeaseLostError
