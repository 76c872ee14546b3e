"""The pool of jobs that one process is running, and that process's upkeep: its heartbeat and its mirrors.

Trimming the mirrors is not a job, since each worker may have a disk of its own.
"""

import asyncio
import logging
import os
import socket
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path

from bot.changes.mirror import mirrors_in, trim_to_budget
from bot.domain.tasks import MaintenanceTask
from bot.store import queue, retention
from bot.store.database import DATABASE_ERRORS
from bot.store.queue import JobRef
from workers.job_context import Services
from workers.runtime.dispatcher import raise_if_cancelled
from workers.runtime.runner import run_job

log = logging.getLogger(__name__)

POLLS_BETWEEN_TRIMS = 5
TRIM_PAUSE_FACTOR = 50  # measuring many mirrors must not keep a core busy
MAX_TRIM_PAUSE_SECONDS = 1800
MAX_UNUSED_DAYS = 30

REFRESH_SECONDS = 1


class JobPool:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._slots = asyncio.Semaphore(services.settings.max_jobs)
        self._running: dict[JobRef, asyncio.Task[None]] = {}
        self._stopping = False

    @property
    def is_full(self) -> bool:
        return len(self._running) >= self._services.settings.max_jobs

    def start(self, ref: JobRef) -> asyncio.Task[None]:
        if ref not in self._running:
            self._running[ref] = asyncio.create_task(self._run(ref))
        return self._running[ref]

    async def stop(self) -> None:
        """Gives the jobs a while to finish, and hands back those that do not."""
        self._stopping = True
        if self._running:
            timeout = self._services.settings.shutdown_seconds
            log.info("Stopping once %d job(s) have finished, or in %g s.", len(self._running), timeout)
            await asyncio.wait(self._running.values(), timeout=timeout)
        if unfinished := list(self._running.values()):
            log.info("Handing back %d unfinished job(s).", len(unfinished))
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _run(self, ref: JobRef) -> None:
        try:
            async with self._slots:
                if not self._stopping:
                    await run_job(self._services, ref)
        finally:
            del self._running[ref]


@asynccontextmanager
async def open_pool(services: Services) -> AsyncIterator[JobPool]:
    pool, name = JobPool(services), f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex[:8]}"
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_heartbeat(services, name))
            group.create_task(_trim_mirrors_forever(services))
            yield pool
    finally:
        await pool.stop()
        with suppress(*DATABASE_ERRORS):
            async with services.db.write() as tx:
                await queue.remove_worker(tx, name)


async def _heartbeat(services: Services, name: str) -> None:
    """Reports this worker as alive, keeps the maintenance jobs scheduled, and takes up changed keys."""
    lease = services.settings.lease_seconds
    while True:
        announced = services.settings
        with suppress(*DATABASE_ERRORS):
            async with services.db.write() as tx:
                await queue.heartbeat(tx, name, lease, queue.key_fingerprints(announced, services.app.fingerprint))
                for task in (MaintenanceTask(kind="replay"), MaintenanceTask(kind="expire")):
                    await queue.ensure_recurring(tx, task)
                if await queue.halted_reviews(tx):
                    await queue.ensure_recurring(tx, MaintenanceTask(kind="probe"))
            services.wake()
        raise_if_cancelled()
        with suppress(TimeoutError):
            async with asyncio.timeout(lease / 3):
                while services.settings is announced:
                    await asyncio.sleep(REFRESH_SECONDS)
                    services.refresh()


async def _trim_mirrors_forever(services: Services) -> None:
    """Keeps this process's mirrors within their disk budget, until it is cancelled."""
    settings = services.settings
    keep = timedelta(days=min(settings.retention_days, MAX_UNUSED_DAYS)).total_seconds()
    while True:
        began = time.monotonic()
        try:
            unwanted = await _orphaned_mirrors(services)
            await asyncio.to_thread(trim_to_budget, settings.mirrors, settings.mirror_budget_gb * 1e9, keep, unwanted)
        except OSError as error:
            log.warning("The mirrors could not be trimmed: %s", error)
        raise_if_cancelled()
        pause = min((time.monotonic() - began) * TRIM_PAUSE_FACTOR, MAX_TRIM_PAUSE_SECONDS)
        await asyncio.sleep(max(settings.poll_seconds * POLLS_BETWEEN_TRIMS, pause))


async def _orphaned_mirrors(services: Services) -> set[Path]:
    # Listed first: a repository is recorded before it gets a mirror, so a new one is not taken for a purged one.
    present = await asyncio.to_thread(mirrors_in, services.settings.mirrors)
    if not present:
        return set()
    try:
        async with services.db.read() as tx:
            known = await retention.known_github_ids(tx)
    except DATABASE_ERRORS:  # the cause may be a full disk, so the budget must hold without it
        return set()
    return {path for path in present if int(path.stem) not in known}
