"""Databases that are already migrated, copied from one that is migrated once. That saves each test half a second."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.settings import Settings
from bot.store.database import open_database


def migrate(url):
    async def open_and_close(folder):
        async with open_database(Settings(database_url=url, data_dir=folder)):
            pass

    with TemporaryDirectory() as folder, ThreadPoolExecutor() as elsewhere:  # the caller may have a running loop
        elsewhere.submit(asyncio.run, open_and_close(folder)).result()


def migrated_sqlite(path):
    """Returns the URL of a migrated database at `path`. One that is there already is kept."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(_sqlite_template())
    return f"sqlite:///{path}"


@cache
def _sqlite_template():
    with TemporaryDirectory() as folder:
        migrate(f"sqlite:///{folder}/template.db")
        return Path(folder, "template.db").read_bytes()
