"""What a running job is given: the process's services, the database and GitHub.

A job writes only while it holds its lease, and one installation's jobs, on every worker, share GitHub's limits.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, TypeVar

from bot.domain.errors import InputError
from bot.domain.tasks import RepositoryRef
from bot.github.app import App, Installation, TokenScope
from bot.github.client import Client, connect
from bot.github.errors import RateLimitedError, RequestStoppedError
from bot.github.repository import RepositoryApi
from bot.llm.claude import Claude
from bot.settings import Settings
from bot.store import queue, rate_limits
from bot.store.database import DATABASE_ERRORS, Database, Tx, now

log = logging.getLogger(__name__)

PERMISSION_CACHE_POLLS = 10
EXECUTOR_THREADS = 16  # they mostly wait for git, so the default of a few per core would hold reviews up

MAX_WRITE_WAIT_SECONDS = 60
"""A job that would wait longer to write makes room for another."""

MAX_DATABASE_WAIT_LEASES = 15

T = TypeVar("T")


@dataclass
class Services:
    """What all the jobs of one process share."""

    settings: Settings
    db: Database
    app: App
    model: Claude
    wake: Callable[[], None]
    """Tells the dispatcher that a job was added."""
    latest_settings: Callable[[], Settings]
    fetching: defaultdict[int, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _writers: dict[tuple[str, str], tuple[bool, float]] = field(default_factory=dict)

    def refresh(self) -> None:
        """Takes up changed keys. A review under way uses the model's from its next request."""
        if (settings := self.latest_settings()) is self.settings:
            return
        self.settings = settings
        self.model.reconfigure(settings)
        try:
            self.app = App(settings)
        except InputError as error:
            log.warning("The App's key stays as it was. %s", error)

    async def can_write(self, api: RepositoryApi, login: str) -> bool:
        """Whether someone has write access. It is cached, since an outsider's reaction turns up in every poll."""
        moment, key = time.monotonic(), (api.name, login)
        self._writers = {known: entry for known, entry in self._writers.items() if entry[1] > moment}
        if entry := self._writers.get(key):
            return entry[0]
        answer = await api.can_write(login)
        self._writers[key] = answer, moment + PERMISSION_CACHE_POLLS * self.settings.poll_seconds
        return answer


@asynccontextmanager
async def open_services(
    latest_settings: Callable[[], Settings], db: Database, wake: Callable[[], None]
) -> AsyncIterator[Services]:
    settings = latest_settings()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(EXECUTOR_THREADS))
    async with Claude(settings) as model:
        yield Services(settings, db, App(settings), model, wake, latest_settings)


@dataclass
class JobContext:
    """One attempt at a job, with its access to the database and to GitHub."""

    services: Services
    record: queue.Job
    lease_ends_at: float
    """By the wall clock, as in the database: the monotonic one stands still while a machine is suspended."""

    @property
    def settings(self) -> Settings:
        return self.services.settings

    def read(self) -> AbstractAsyncContextManager[Tx]:
        return self.services.db.read()

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Tx]:
        """Opens a transaction that renews the lease. Raises LeaseLostError if this worker no longer holds the job."""
        async with self.services.db.write() as tx:
            until = time.time() + self.settings.lease_seconds
            if not await queue.renew(tx, self.record, self.settings.lease_seconds):
                raise LeaseLostError
            yield tx
        self.lease_ends_at = until

    async def renew_lease(self) -> None:
        async with self.write():
            pass

    async def wait_for_pending_writes(self) -> None:
        """Waits while GitHub may yet carry out an unanswered write: ten seconds, a sixth of the default lease."""
        await asyncio.sleep(self.settings.lease_seconds / 6)

    async def wait_for_database(self) -> None:
        """Waits until the database answers, for a job that has paid for something which is not stored yet."""
        for _ in range(MAX_DATABASE_WAIT_LEASES * 10):
            with suppress(*DATABASE_ERRORS):
                await self.renew_lease()
                return
            await asyncio.sleep(self.settings.lease_seconds / 10)
        await self.renew_lease()

    @asynccontextmanager
    async def github(self, scope: TokenScope) -> AsyncIterator[Client]:
        """Opens a client that keeps to the installation's rate limits, and writes only under the lease."""
        app, throttle = self.services.app, GitHubThrottle(self.services, scope.installation_id, self.write)
        await throttle.require_open()
        async with connect(app.hosts, before_send=self._require_lease) as github:
            client = Client(
                github,
                app.hosts,
                Installation(app, scope),
                self.settings.secrets,
                before_write=throttle.wait_to_write,
                on_rate_limit=throttle.block,
            )
            try:
                yield client
            finally:
                await throttle.note_remaining(client.remaining)

    @asynccontextmanager
    async def repository(self, ref: RepositoryRef) -> AsyncIterator[RepositoryApi]:
        async with self.github(TokenScope(ref.installation_id, ref.github_id)) as client:
            yield RepositoryApi(client, ref.name)

    def _require_lease(self) -> None:
        """Stops a request once the lease has ended, as when a frozen worker thaws in the middle of a write.

        A timeout would not do: after a thaw, what was ready to run goes before any timer.
        """
        if time.time() >= self.lease_ends_at:
            raise LeaseLostError


class Defer(Exception):
    """Gives the job back, to be run again from its start after so many seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds

    @classmethod
    def until(cls, moment: datetime) -> Self:
        return cls((moment - now()).total_seconds())


class LeaseLostError(RequestStoppedError):
    """The job was cancelled, or now belongs to another worker."""


async def find_previous_write(job: JobContext, find: Callable[[], Awaitable[T]]) -> T:
    """Searches twice for what an earlier attempt wrote, since a write that timed out may still land."""
    if found := await find():
        return found
    await job.wait_for_pending_writes()
    return await find()


@dataclass(frozen=True)
class GitHubThrottle:
    """Keeps one installation's jobs within GitHub's rate limits, across workers, by way of the database."""

    services: Services
    installation_id: int
    write: Callable[[], AbstractAsyncContextManager[Tx]]
    """The job's own transaction, which proves that it still holds its lease."""

    async def require_open(self) -> None:
        async with self.services.db.read() as tx:
            if wait := await rate_limits.blocked_for(tx, self.installation_id):
                raise RateLimitedError(wait)

    async def wait_to_write(self, creates_content: bool) -> None:
        buckets = rate_limits.CONTENT if creates_content else rate_limits.WRITES
        async with self.write() as tx:
            wait = await rate_limits.blocked_for(tx, self.installation_id)
            if self.services.settings.pace_writes and wait <= MAX_WRITE_WAIT_SECONDS:
                wait = max(
                    wait, await rate_limits.reserve_write(tx, self.installation_id, buckets, MAX_WRITE_WAIT_SECONDS)
                )
        while wait:
            if wait > MAX_WRITE_WAIT_SECONDS:
                raise RateLimitedError(wait - MAX_WRITE_WAIT_SECONDS / 2)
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
                    await rate_limits.record_remaining(tx, self.installation_id, remaining)
