"""The jobs that one process is running, whichever queue brought them."""

import asyncio
import logging
import os
import socket
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from bot.domain.tasks import Chore
from bot.store import halted, jobs, workers
from bot.store.database import DATABASE_ERRORS
from bot.store.jobs import Ticket
from workers.cancellation import raise_if_cancelled
from workers.runner import run_job
from workers.services import Services
from workers.trim_mirrors import keep_trimming

log = logging.getLogger(__name__)

REFRESH_SECONDS = 1


class Crew:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._slots = asyncio.Semaphore(services.settings.max_jobs)
        self._running: dict[Ticket, asyncio.Task[None]] = {}
        self._stopping = False

    @property
    def is_full(self) -> bool:
        return len(self._running) >= self._services.settings.max_jobs

    def start(self, ticket: Ticket) -> asyncio.Task[None]:
        if ticket not in self._running:
            self._running[ticket] = asyncio.create_task(self._run(ticket))
        return self._running[ticket]

    async def stop(self) -> None:
        """Gives the jobs a while to finish, and hands back those that do not."""
        self._stopping = True
        if self._running:
            patience = self._services.settings.shutdown_seconds
            log.info("Stopping once %d job(s) have finished, or in %g s.", len(self._running), patience)
            await asyncio.wait(self._running.values(), timeout=patience)
        if unfinished := list(self._running.values()):
            log.info("Handing back %d unfinished job(s).", len(unfinished))
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _run(self, ticket: Ticket) -> None:
        try:
            async with self._slots:
                if not self._stopping:
                    await run_job(self._services, ticket)
        finally:
            del self._running[ticket]


@asynccontextmanager
async def open_crew(services: Services) -> AsyncIterator[Crew]:
    crew, name = Crew(services), f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex[:8]}"
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_stay_on_duty(services, name))
            group.create_task(keep_trimming(services))
            yield crew
    finally:
        await crew.stop()
        with suppress(*DATABASE_ERRORS):
            async with services.db.write() as tx:
                await workers.leave(tx, name)


async def _stay_on_duty(services: Services, name: str) -> None:
    lease = services.settings.lease_seconds
    while True:
        announced = services.settings
        with suppress(*DATABASE_ERRORS):
            async with services.db.write() as tx:
                await workers.announce(tx, name, lease, workers.fingerprints(announced, services.app.fingerprint))
                for chore in (Chore(kind="replay"), Chore(kind="expire")):
                    await jobs.keep_going(tx, chore)
                if await halted.reviews(tx):
                    await jobs.keep_going(tx, Chore(kind="probe"))
            services.wake()
        raise_if_cancelled()
        with suppress(TimeoutError):
            async with asyncio.timeout(lease / 3):
                while services.settings is announced:
                    await asyncio.sleep(REFRESH_SECONDS)
                    services.refresh()
