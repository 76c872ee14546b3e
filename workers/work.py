"""What a running job is given."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from bot.domain.tasks import Repository
from bot.github.app import Installation, Scope
from bot.github.client import Client, Limits, connect
from bot.github.errors import RateLimitedError
from bot.github.repository import RepositoryApi
from bot.settings import Settings
from bot.store import jobs, pacing, rate_limits
from bot.store.database import DATABASE_ERRORS, Tx
from workers.fence import fenced
from workers.services import Services

LONGEST_WAIT_TO_WRITE_SECONDS = 60
LONGEST_WAIT_FOR_DATABASE_LEASES = 15


class Defer(Exception):
    """Gives the job back, to be run again from its start after so many seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds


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
        app = self.services.app

        async def before_write(creates_content: bool) -> None:
            await self._wait_to_write(scope.installation_id, pacing.CONTENT if creates_content else pacing.WRITES)

        async with self.services.db.read() as tx:
            if wait := await rate_limits.blocked_for(tx, scope.installation_id):
                raise RateLimitedError(wait)
        async with connect(app.hosts) as github:
            credentials, fence = Installation(app, scope), partial(fenced, require_allowed=self._require_lease)
            client = Client(github, app.hosts, credentials, before_write, self.settings.secrets, while_writing=fence)
            try:
                yield client
            finally:
                await self._share(scope.installation_id, client.limits)

    @asynccontextmanager
    async def repository(self, ref: Repository) -> AsyncIterator[RepositoryApi]:
        async with self.github(Scope(ref.installation_id, ref.github_id)) as client:
            yield RepositoryApi(client, ref.name)

    def _require_lease(self) -> None:
        if time.time() >= self._held_until:
            raise LeaseLostError

    async def _share(self, installation_id: int, limits: Limits) -> None:
        if limits.remaining or limits.refused_for:
            with suppress(*DATABASE_ERRORS):
                async with self.services.db.write() as tx:
                    await rate_limits.note_remaining(tx, installation_id, limits.remaining)
                    if limits.refused_for:
                        await rate_limits.block(tx, installation_id, limits.refused_for)

    async def _wait_to_write(self, installation_id: int, buckets: tuple[pacing.Bucket, ...]) -> None:
        patience = LONGEST_WAIT_TO_WRITE_SECONDS
        async with self.write() as tx:
            wait = await rate_limits.blocked_for(tx, installation_id)
            if self.settings.pace_writes and wait <= patience:
                wait = max(wait, await pacing.take(tx, installation_id, buckets, patience))
        if wait > patience:
            raise RateLimitedError(wait - patience / 2)
        if wait:
            await asyncio.sleep(wait)
            await self.hold()
