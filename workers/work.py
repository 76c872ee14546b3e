"""What a running job is given."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.domain.tasks import Repository
from bot.github.app import App, Installation, Scope
from bot.github.client import Client, connect
from bot.github.errors import RateLimitedError
from bot.github.repository import RepositoryApi
from bot.llm.model import Model
from bot.settings import Settings
from bot.store import jobs, pacing
from bot.store.database import Database, Tx

LONGEST_WAIT_TO_WRITE_SECONDS = 60
PERMISSIONS_REMEMBERED_POLLS = 10


class Defer(Exception):
    """Gives the job back, to be run again from its start after so many seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds


class LeaseLostError(Exception):
    """The job was cancelled, or now belongs to another worker."""


@dataclass
class Services:
    """What all jobs of one process share."""

    settings: Settings
    db: Database
    app: App
    model: Model
    wake: Callable[[], None]
    """Tells the dispatcher that a job was added."""
    fetching: defaultdict[int, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _writers: dict[tuple[str, str], tuple[bool, float]] = field(default_factory=dict)

    async def can_write(self, api: RepositoryApi, login: str) -> bool:
        """Remembered for a while, since an outsider's reaction turns up in every poll."""
        moment, key = time.monotonic(), (api.name, login)
        self._writers = {known: entry for known, entry in self._writers.items() if entry[1] > moment}
        if entry := self._writers.get(key):
            return entry[0]
        answer = await api.can_write(login)
        self._writers[key] = answer, moment + PERMISSIONS_REMEMBERED_POLLS * self.settings.poll_seconds
        return answer


@dataclass(frozen=True)
class Work:
    services: Services
    job: jobs.Job

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Tx]:
        """A transaction that happens only while this worker still holds the job."""
        async with self.services.db.write() as tx:
            if not await jobs.renew(tx, self.job, self.settings.lease_seconds):
                raise LeaseLostError
            yield tx

    async def hold(self) -> None:
        async with self.write():
            pass

    @asynccontextmanager
    async def github(self, scope: Scope) -> AsyncIterator[Client]:
        app = self.services.app

        async def before_write(creates_content: bool) -> None:
            await self._wait_to_write(scope.installation_id, pacing.CONTENT if creates_content else pacing.WRITES)

        async with connect(app.hosts) as github:
            yield Client(github, app.hosts, Installation(app, scope), before_write, self.settings.secrets)

    @asynccontextmanager
    async def repository(self, ref: Repository) -> AsyncIterator[RepositoryApi]:
        async with self.github(Scope(ref.installation_id, ref.github_id)) as client:
            yield RepositoryApi(client, ref.name)

    async def _wait_to_write(self, installation_id: int, buckets: tuple[pacing.Bucket, ...]) -> None:
        patience = LONGEST_WAIT_TO_WRITE_SECONDS
        async with self.write() as tx:
            wait = await pacing.take(tx, installation_id, buckets, patience) if self.settings.pace_writes else 0
        if wait > patience:
            raise RateLimitedError(wait - patience / 2)
        if wait:
            await asyncio.sleep(wait)
            await self.hold()
