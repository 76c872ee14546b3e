"""Keeping one installation's jobs, on every worker, within GitHub's limits."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass

from bot.github.errors import RateLimitedError
from bot.store import pacing, rate_limits
from bot.store.database import DATABASE_ERRORS, Tx
from workers.services import Services

PATIENCE_SECONDS = 60
"""A job that would wait longer to write makes room for another."""


@dataclass(frozen=True)
class Throttle:
    services: Services
    installation_id: int
    write: Callable[[], AbstractAsyncContextManager[Tx]]
    """The job's own transaction, which proves that it still holds its lease."""

    async def require_open(self) -> None:
        async with self.services.db.read() as tx:
            if wait := await rate_limits.blocked_for(tx, self.installation_id):
                raise RateLimitedError(wait)

    async def wait_to_write(self, creates_content: bool) -> None:
        buckets = pacing.CONTENT if creates_content else pacing.WRITES
        async with self.write() as tx:
            wait = await rate_limits.blocked_for(tx, self.installation_id)
            if self.services.settings.pace_writes and wait <= PATIENCE_SECONDS:
                wait = max(wait, await pacing.take(tx, self.installation_id, buckets, PATIENCE_SECONDS))
        while wait:
            if wait > PATIENCE_SECONDS:
                raise RateLimitedError(wait - PATIENCE_SECONDS / 2)
            await asyncio.sleep(wait)
            async with self.write() as tx:  # another job may have been refused meanwhile
                wait = await rate_limits.blocked_for(tx, self.installation_id)

    async def block(self, seconds: float) -> None:
        with suppress(*DATABASE_ERRORS):
            async with self.services.db.write() as tx:
                await rate_limits.block(tx, self.installation_id, seconds)

    async def note_remaining(self, remaining: Mapping[str, int]) -> None:
        if remaining:
            with suppress(*DATABASE_ERRORS):
                async with self.services.db.write() as tx:
                    await rate_limits.note_remaining(tx, self.installation_id, remaining)
