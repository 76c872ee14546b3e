"""Starting and stopping what the jobs of one process share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from bot.github.app import App
from bot.llm.claude import Claude
from bot.settings import Settings
from bot.store.database import Database
from workers.work import Services

THREADS = 16  # they mostly wait for git, so the default of a few per core would hold reviews up


@asynccontextmanager
async def open_services(settings: Settings, db: Database, wake: Callable[[], None]) -> AsyncIterator[Services]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    model = Claude(settings)
    try:
        yield Services(settings, db, App(settings), model, wake)
    finally:
        await model.close()
