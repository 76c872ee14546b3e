"""Copies a whole database, of any schema revision, to a backup file or to another database, and back.

The file is gzip of JSON lines: a `BackupHeader` and then pages of rows. Later releases must go on reading version 1.
"""

import gzip
import json
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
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

from bot.atomic import open_atomically
from bot.domain.errors import InputError
from bot.store.database import VERSION_TABLE, migrate
from bot.store.tables import metadata, sessions

FORMAT, VERSION = "keeneye-backup", 1
ROWS_PER_PAGE = 200
_NEVER_COPIED = {sessions.name}  # they hold people's tokens, and a restore would undo signing out
_MAX_HEADER_BYTES = 1 << 20
_END = b'"end"\n'


class BackupHeader(BaseModel, frozen=True):
    format: str = FORMAT
    version: int = VERSION
    revision: str
    """Of the schema."""
    release: str
    created_at: datetime
    files: dict[str, str] = Field(repr=False)
    """The secrets in the data folder, by file name."""


class RowPage(BaseModel, frozen=True):
    """Some rows of one table.

    Times are ISO text in UTC. A document is its JSON text, so that JSON's null and SQL's stay apart.
    """

    table: str
    columns: list[str]
    rows: list[list[Any]]
    last_id: int = 0
    """The highest id that was ever given out, which a deleted row may have had. On a table's last page."""


def dump(connection: Connection, revision: str) -> Generator[RowPage, None, None]:
    """Yields every table's rows, a table after those that it refers to. Close it before the connection."""
    for each in _tables(connection, revision):
        names = each.c.keys()
        query = select(*(cast(c, Text) if isinstance(c.type, JSON) else c for c in each.c))
        with connection.execute(query.execution_options(yield_per=ROWS_PER_PAGE)) as result:
            for rows in result.partitions():
                plain = [[v.isoformat() if isinstance(v, datetime) else v for v in row] for row in rows]
                yield RowPage(table=each.name, columns=names, rows=plain)
        yield RowPage(table=each.name, columns=names, rows=[], last_id=_last_id(connection, each))


def load(connection: Connection, revision: str, pages: Iterable[RowPage]) -> int:
    """Fills an empty database at that revision, and then migrates it. Returns the number of rows."""
    _drop_empty_schema(connection)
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


def save(path: Path, header: BackupHeader, pages: Iterable[RowPage]) -> int:
    """Writes a backup file that only its owner can read, whole or not at all. Returns the number of rows."""
    count = 0
    with (
        _explained(path, "written", "Name a file in a folder that you can write to and that has room."),
        open_atomically(path) as file,
        gzip.GzipFile("", "wb", 6, file) as packed,
    ):
        packed.write(f"{header.model_dump_json()}\n".encode())
        for page in pages:
            packed.write(f"{json.dumps(vars(page))}\n".encode())
            count += len(page.rows)
        packed.write(_END)
    return count


def verified_header(path: Path) -> BackupHeader:
    """Returns a backup's header after reading the whole file, since only its end proves it sound."""
    with _reading(path) as packed:
        fields = json.loads(packed.readline(_MAX_HEADER_BYTES))
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise ValueError
        if fields.get("version") != VERSION:
            raise InputError(f"{path} was made by a newer Keeneye, in a format that this one cannot read. Upgrade it.")
        header = BackupHeader.model_validate(fields)
    for _ in read_pages(path):
        pass
    return header


def read_pages(path: Path) -> Iterator[RowPage]:
    with _reading(path) as packed:
        packed.readline()
        while (line := packed.readline()) != _END:
            yield RowPage.model_validate(json.loads(line))
        if packed.read(1):  # reaching the end is also what checks the sum
            raise ValueError


def damaged_error(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a Keeneye backup. Nothing was changed. Use another copy of it.")


def _drop_empty_schema(connection: Connection) -> None:
    """Drops the empty tables that any command leaves behind. Raises InputError if one has rows."""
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
    found = MetaData()
    found.reflect(connection, only=_table_names(revision))
    return found.sorted_tables


@cache
def _table_names(revision: str) -> tuple[str, ...]:
    """Lists the tables that the migrations make, since the database may hold others' too."""
    engine = create_engine("sqlite://")
    with engine.begin() as scratch:
        migrate(scratch, revision)
        ours = [name for name in inspect(scratch).get_table_names() if name not in {VERSION_TABLE, *_NEVER_COPIED}]
    engine.dispose()
    return tuple(ours)


def _insert(connection: Connection, into: Table, page: RowPage) -> None:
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


@contextmanager
def _reading(path: Path) -> Iterator[gzip.GzipFile]:
    with _explained(path, "read", "Name the file that `backup` wrote, and check that this user may read it."):
        try:
            with gzip.GzipFile(path) as packed:
                yield packed
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
            raise damaged_error(path) from None


@contextmanager
def _explained(path: Path, verb: str, fix: str) -> Iterator[None]:
    try:
        yield
    except ConnectionError:  # the database's
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be {verb}: {error.strerror}. {fix}") from None
