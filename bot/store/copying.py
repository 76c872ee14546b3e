"""A whole database as a stream of plain values, and back. It goes by the schema that it finds, of any revision."""

from collections.abc import Generator, Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    MetaData,
    Table,
    Text,
    cast,
    column,
    create_engine,
    func,
    inspect,
    literal,
    select,
    table,
    text,
)

from bot.domain.errors import InputError
from bot.store.migrate import VERSION_TABLE, migrate
from bot.store.tables import metadata, sessions

ROWS_A_PAGE = 200
_NEVER_COPIED = {sessions.name}  # they hold people's tokens, and a restore would undo signing out


class Page(BaseModel, frozen=True):
    """Times are ISO text in UTC. A document is its JSON text, so that JSON's null and SQL's stay apart."""

    table: str
    columns: list[str]
    rows: list[list[Any]]
    last_id: int = 0
    """The highest id that was ever given out, which a deleted row may have had. On a table's last page."""


def read(connection: Connection, revision: str) -> Generator[Page, None, None]:
    """A table comes after those that it refers to. Close it before the connection."""
    for each in _tables(connection, revision):
        names = each.c.keys()
        query = select(*(cast(c, Text) if isinstance(c.type, JSON) else c for c in each.c))
        with connection.execute(query.execution_options(yield_per=ROWS_A_PAGE)) as result:
            for rows in result.partitions():
                plain = [[v.isoformat() if isinstance(v, datetime) else v for v in row] for row in rows]
                yield Page(table=each.name, columns=names, rows=plain)
        yield Page(table=each.name, columns=names, rows=[], last_id=_last_id(connection, each))


def write(connection: Connection, revision: str, pages: Iterable[Page]) -> int:
    """Fills an empty database at that revision, and then migrates it. Returns the number of rows."""
    _start_afresh(connection)
    migrate(connection, revision)
    tables, count = {each.name: each for each in _tables(connection, revision)}, 0
    for page in pages:
        if page.rows:
            _insert(connection, tables[page.table], page)
            count += len(page.rows)
        if page.last_id:
            _set_last_id(connection, tables[page.table], page.last_id)
    migrate(connection)
    return count


def _start_afresh(connection: Connection) -> None:
    """Any command leaves empty tables behind, so those do not count."""
    migrate(connection)
    copied = [t for t in metadata.sorted_tables if t.name not in _NEVER_COPIED]
    if filled := [t.name for t in copied if connection.scalar(select(literal(1)).select_from(t).limit(1))]:
        raise InputError(
            f"The target database is not empty: it has rows in {', '.join(filled)}. Nothing was changed. "
            "Use a new database or a new data folder, and start Keeneye on it only afterwards."
        )
    metadata.drop_all(connection)
    connection.execute(text(f"DROP TABLE {VERSION_TABLE}"))


def _tables(connection: Connection, revision: str) -> list[Table]:
    # The database may hold others' tables too. Ours are those that the migrations make.
    engine = create_engine("sqlite://")
    with engine.begin() as scratch:
        migrate(scratch, revision)
        ours = [name for name in inspect(scratch).get_table_names() if name not in {VERSION_TABLE, *_NEVER_COPIED}]
    engine.dispose()
    found = MetaData()
    found.reflect(connection, only=ours)
    return found.sorted_tables


def _insert(connection: Connection, into: Table, page: Page) -> None:
    types = {name: into.c[name].type for name in page.columns}
    # Without a type, a document's text is not encoded a second time.
    columns = (column(name, None if isinstance(kind, JSON) else kind) for name, kind in types.items())
    rows = [dict(zip(page.columns, row, strict=True)) for row in page.rows]
    for name in (name for name, kind in types.items() if isinstance(kind, DateTime)):
        for row in rows:
            row[name] = row[name] and datetime.fromisoformat(row[name])
    connection.execute(table(into.name, *columns).insert(), rows)


def _last_id(connection: Connection, of: Table) -> int:
    if "id" not in of.c or of.autoincrement_column is not of.c.id:
        return 0
    if connection.dialect.name == "sqlite":
        given = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": of.name})
    else:
        query = "SELECT pg_sequence_last_value(CAST(pg_get_serial_sequence(:name, 'id') AS regclass))"
        given = connection.scalar(text(query), {"name": of.name})
    return max(given or 0, connection.scalar(select(func.max(of.c.id))) or 0)


def _set_last_id(connection: Connection, of: Table, last_id: int) -> None:
    values = {"name": of.name, "last": last_id}
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        connection.execute(text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :last)"), values)
    else:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
