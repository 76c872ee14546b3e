"""Looking at a database without creating or migrating it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from enum import Enum, auto
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, NullPool
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.store.database import Tx
from bot.store.migrate import alembic_config
from bot.store.postgres import postgres_engine


class Schema(Enum):
    ABSENT = auto()
    OLDER = auto()
    CURRENT = auto()
    NEWER = auto()


class UnreachableError(Exception):
    """The message is the driver's."""


@asynccontextmanager
async def inspect(url: URL) -> AsyncIterator[tuple[Schema, Tx | None]]:
    """There is no connection to an SQLite file that does not exist."""
    async with AsyncExitStack() as stack:
        try:
            engine = await asyncio.to_thread(_without_creating, url)
            tx = await stack.enter_async_context(engine.connect()) if engine else None
            schema = await tx.run_sync(_schema) if tx else Schema.ABSENT
        except Exception as error:  # asyncpg's refusals share no base class with the rest
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise UnreachableError(str(cause).rstrip(".") or type(cause).__name__) from error
        yield schema, tx


def _without_creating(url: URL) -> AsyncEngine | None:
    if url.get_backend_name() != "sqlite":
        return postgres_engine(url, poolclass=NullPool)
    file = Path(url.database or "").absolute()
    # Opened read-only, SQLite would leave its two side files behind, perhaps owned by the wrong user.
    existing = url.set(database=file.as_uri(), query={"mode": "rw", "uri": "true"})
    return create_async_engine(existing, poolclass=NullPool, hide_parameters=True) if file.exists() else None


def _schema(connection: Connection) -> Schema:
    revision = MigrationContext.configure(connection).get_current_revision()
    newest, *older = (it.revision for it in ScriptDirectory.from_config(alembic_config(connection)).walk_revisions())
    if revision is None:
        return Schema.ABSENT
    return Schema.CURRENT if revision == newest else Schema.OLDER if revision in older else Schema.NEWER
