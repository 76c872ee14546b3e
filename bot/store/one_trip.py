"""Running an SQLite statement in one trip to its connection's thread.

aiosqlite makes four, to open a cursor, execute, fetch and close, and more to end a transaction that never began.
The trips cost more than the statement, and the only write lock is held through them, with webhooks waiting behind it.
"""

import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from typing import Any, Self

from sqlalchemy import event
from sqlalchemy.ext.asyncio import AsyncEngine


def run_statements_in_one_trip(engine: AsyncEngine) -> None:
    """Its results can then no longer be streamed."""

    @event.listens_for(engine.sync_engine, "connect")
    def shorten(connection: Any, _: object) -> None:
        driver = connection.driver_connection
        driver.cursor = lambda: _Cursor(driver)
        driver.commit = partial(_end_transaction, driver, driver.commit)
        driver.rollback = partial(_end_transaction, driver, driver.rollback)


async def _end_transaction(driver: Any, end: Callable[[], Awaitable[None]]) -> None:
    if driver.in_transaction:
        await end()


class _Cursor:
    """As much of aiosqlite's cursor as SQLAlchemy uses. No statement stays open, so a cancelled one leaves no lock."""

    arraysize = 1
    description: Any = None
    rowcount = -1
    lastrowid: int | None = None

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._rows: list[Any] = []

    async def __aenter__(self) -> Self:
        return self

    async def execute(self, sql: str, parameters: Any = ()) -> None:
        await self._run(lambda cursor: cursor.execute(sql, parameters))

    async def executemany(self, sql: str, parameters: Any) -> None:
        await self._run(lambda cursor: cursor.executemany(sql, parameters))

    async def fetchall(self) -> list[Any]:
        return self._rows

    async def close(self) -> None:
        self._rows = []

    async def _run(self, statement: Callable[[sqlite3.Cursor], sqlite3.Cursor]) -> None:
        def run(connection: sqlite3.Connection) -> None:
            with closing(connection.cursor()) as cursor:
                self._rows = statement(cursor).fetchall()
                self.description, self.rowcount, self.lastrowid = cursor.description, cursor.rowcount, cursor.lastrowid

        await self._driver._execute(run, self._driver._conn)
