"""Removing much, a little at a time. Rows are looked for without a lock, so that no search holds a writer up."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Delete, Executable, Row, Table, Update, delete, select, update

from bot.store.database import Tx

BATCH_SIZE = 200
PULLS_PER_BATCH = 20  # each has rounds and threads of its own
Rows = Sequence[Row[Any]]


@dataclass(frozen=True)
class Sweep:
    find: Executable
    """The next batch."""
    clear: Callable[[Tx, Rows], Awaitable[None]]
    """Afterwards `find` no longer finds these. They may have changed since it did."""


def deleting(table: Table, condition: ColumnElement[bool], batch: int = BATCH_SIZE) -> Sweep:
    return _sweep(delete(table), table, condition, batch)


def blanking(table: Table, condition: ColumnElement[bool], **values: Any) -> Sweep:
    return _sweep(update(table).values(values), table, condition, BATCH_SIZE)


def _sweep(statement: Delete | Update, table: Table, condition: ColumnElement[bool], batch: int) -> Sweep:
    async def clear(tx: Tx, rows: Rows) -> None:
        # A list for each column, since SQLite would scan for a list of tuples.
        keys = zip(table.primary_key, zip(*rows, strict=True), strict=True)
        await tx.execute(statement.where(condition, *(column.in_(set(values)) for column, values in keys)))

    return Sweep(select(*table.primary_key).where(condition).limit(batch), clear)
