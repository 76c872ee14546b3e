"""What the jobs of one process share."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.domain.errors import InputError
from bot.github.app import App
from bot.github.repository import RepositoryApi
from bot.llm.claude import Claude
from bot.settings import Settings
from bot.store.database import Database

log = logging.getLogger(__name__)

PERMISSIONS_REMEMBERED_POLLS = 10
THREADS = 16  # they mostly wait for git, so the default of a few per core would hold reviews up


@dataclass
class Services:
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
        """Remembered for a while, since an outsider's reaction turns up in every poll."""
        moment, key = time.monotonic(), (api.name, login)
        self._writers = {known: entry for known, entry in self._writers.items() if entry[1] > moment}
        if entry := self._writers.get(key):
            return entry[0]
        answer = await api.can_write(login)
        self._writers[key] = answer, moment + PERMISSIONS_REMEMBERED_POLLS * self.settings.poll_seconds
        return answer


@asynccontextmanager
async def open_services(
    latest_settings: Callable[[], Settings], db: Database, wake: Callable[[], None]
) -> AsyncIterator[Services]:
    settings = latest_settings()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    async with Claude(settings) as model:
        yield Services(settings, db, App(settings), model, wake, latest_settings)
