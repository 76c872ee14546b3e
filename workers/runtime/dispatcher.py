"""Hands due jobs from the database to whatever runs them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from bot.domain.tasks import MaintenanceTask
from bot.store import queue
from bot.store.database import DATABASE_ERRORS, Database, now

log = logging.getLogger(__name__)

MAX_JOBS_PER_SWEEP = 200
MAX_SLEEP_SECONDS = 5
MIN_SLEEP_SECONDS = 0.05  # or a stream of webhooks would keep the process looking for jobs


class Dispatcher:
    def __init__(self, db: Database, lease_seconds: float) -> None:
        self._db = db
        self._sweep_seconds = min(lease_seconds / 4, MAX_SLEEP_SECONDS)
        self._grace_seconds = lease_seconds / 2
        self._sweep_at = 0.0
        self._had_outage = True
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def run(self, deliver: Callable[[Sequence[queue.JobRef]], Awaitable[None]]) -> None:
        """Passes due jobs to `deliver`, until it is cancelled.

        Each is offered again until it is claimed, so nothing is lost with a queue or a worker.
        """
        while True:
            self._woken.clear()
            try:
                pause = await self._sweep(deliver)
            except DATABASE_ERRORS as error:
                log.warning("The database is not answering: %s", error)
                # No lease could be renewed either, so their holders get a chance before the next sweep.
                self._had_outage, self._sweep_at = True, time.monotonic() + self._sweep_seconds + self._grace_seconds
                pause = self._sweep_seconds
            raise_if_cancelled()
            await asyncio.sleep(MIN_SLEEP_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause - MIN_SLEEP_SECONDS):
                    await self._woken.wait()

    async def _sweep(self, deliver: Callable[[Sequence[queue.JobRef]], Awaitable[None]]) -> float:
        if self._had_outage:  # deliveries may have been missed meanwhile
            async with self._db.write() as tx:
                await queue.run_now(tx, MaintenanceTask(kind="replay"))
            self._had_outage = False
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + self._sweep_seconds
            async with self._db.write() as tx:
                await queue.requeue_abandoned(tx)
        began = now()
        async with self._db.read() as tx:
            refs, upcoming = await queue.due(tx, MAX_JOBS_PER_SWEEP), await queue.next_due(tx, began)
        if refs:
            await deliver(refs)
        return min(self._sweep_seconds, (upcoming - now()).total_seconds() if upcoming else self._sweep_seconds)


def raise_if_cancelled() -> None:
    """Raises a cancellation that a database driver has swallowed. Each endless loop calls it once a turn."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
