"""Bringing a database's schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from bot.domain.errors import InputError

FOLDER = Path(__file__).with_name("migrations")
VERSION_TABLE = "alembic_version"
_LOCK = 0x4B45454E  # any number will do, as long as every process uses it


def migrate(connection: Connection, to: str = "head") -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    revision_of(connection)
    command.upgrade(alembic_config(connection), to)


def revision_of(connection: Connection) -> str | None:
    """None if it has no tables yet. Raises InputError if this release does not know its schema."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and not is_known_revision(revision):
        raise InputError(
            f"The database was written by a newer Keeneye (schema revision {revision}). Upgrade this one, or restore "
            "a backup from before the upgrade."
        )
    return revision


def is_known_revision(revision: str) -> bool:
    return any(script.revision == revision for script in ScriptDirectory(str(FOLDER)).walk_revisions())


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config
