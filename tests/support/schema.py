"""Databases that are already migrated, copied from one that is migrated once. That saves each test half a second."""

import asyncio
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import event

from bot.settings import Settings
from bot.store.database import Database, database_url, open_database

_idle_engines = defaultdict(list)


def run_in_own_loop(coroutine):
    """Runs it in another thread, since the caller may have a running loop."""
    with ThreadPoolExecutor() as elsewhere:
        return elsewhere.submit(asyncio.run, coroutine).result()


def migrate(url):
    async def open_and_close(folder):
        async with open_database(Settings(database_url=url, data_dir=folder)):
            pass

    with TemporaryDirectory() as folder:
        run_in_own_loop(open_and_close(folder))


def migrated_sqlite(path):
    """Returns the URL of a migrated database at `path`. One that is there already is kept."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(_sqlite_template())
    return f"sqlite:///{path}"


@asynccontextmanager
async def open_migrated(settings):
    """Like `open_database`, but with an engine of earlier tests, since a new one would compile every statement anew."""
    url = database_url(settings)

    def connect_to_this_database(dialect, record, arguments, options):
        if dialect.name == "sqlite":
            arguments[0] = url.database
        else:
            options["database"] = url.database

    idle = _idle_engines[url.set(database="")]
    engine = idle.pop() if idle else await _new_engine(settings)
    event.listen(engine.sync_engine, "do_connect", connect_to_this_database)
    try:
        yield Database(engine)
    finally:
        await engine.dispose()
        event.remove(engine.sync_engine, "do_connect", connect_to_this_database)
        idle.append(engine)


async def _new_engine(settings):
    async with open_database(settings) as db, db.read() as tx:
        return tx.engine


@cache
def _sqlite_template():
    with TemporaryDirectory() as folder:
        migrate(f"sqlite:///{folder}/template.db")
        return Path(folder, "template.db").read_bytes()
