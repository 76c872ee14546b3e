"""One transaction on this machine's database, for a command."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from bot.domain.errors import InputError
from bot.domain.redaction import redact
from bot.settings import Settings
from bot.store.database import DATABASE_ERRORS, Tx, open_database

_Result = TypeVar("_Result")


def transact(settings: Settings, work: Callable[[Tx], Awaitable[_Result]], *, writes: bool = False) -> _Result:
    async def run() -> _Result:
        async with open_database(settings) as db, db.write() if writes else db.read() as tx:
            return await work(tx)

    with explaining_database_errors(settings):
        return asyncio.run(run())


@contextmanager
def explaining_database_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        cause = redact(str(error.orig if isinstance(error, DBAPIError) else error), settings.secrets)
        raise InputError(f"The database failed: {cause}. Check it, and try again.") from error
