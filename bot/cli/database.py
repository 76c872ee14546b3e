"""Uses this machine's database for a command: one transaction, an export, a backup, a restore or a move.

The last three return what to tell the operator.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import typer
from pydantic import SecretStr
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from bot.atomic import write_atomically
from bot.domain.errors import InputError
from bot.domain.redaction import redact
from bot.settings import Settings
from bot.store import backup, event_log, pulls, queue, repositories
from bot.store.database import (
    DATABASE_ERRORS,
    Tx,
    database_url,
    is_known_revision,
    now,
    open_database,
    open_for_schema_change,
    open_snapshot,
    revision_of,
)

_Result = TypeVar("_Result")


def transact(settings: Settings, work: Callable[[Tx], Awaitable[_Result]], *, writes: bool = False) -> _Result:
    """Opens the database, runs `work` in one transaction, and closes it again."""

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


async def export_events(settings: Settings, team: str | None) -> None:
    async with open_database(settings) as db, db.read() as tx:
        if team is not None and await repositories.find_team(tx, team) is None:
            raise InputError(f"This database has no team {team!r}. Check --team and KEENEYE_DATA_DIR.")
        async for event in event_log.read(tx, team):
            typer.echo(event.model_dump_json(ensure_ascii=True))


async def back_up(settings: Settings, path: Path) -> str:
    _require_new(path)
    files = _stored_secrets(settings)
    async with _source(settings) as (tx, revision, pages):
        header = backup.BackupHeader(revision=revision, release=version("keeneye"), created_at=now(), files=files)
        rows = await tx.run_sync(lambda _: backup.save(path, header, pages))
    secrets = f"It holds {' and '.join(files)}, so keep it secret. " if files else ""
    return f"Saved {rows:,} rows to {path}. {secrets}Settings from environment variables are not in it."


async def restore(settings: Settings, path: Path) -> str:
    header = backup.verified_header(path)
    if not is_known_revision(header.revision):
        raise InputError(f"{path} was made by a newer Keeneye ({header.release}). Upgrade this one, and try again.")
    credentials, present = settings.credentials_file, _stored_secrets(settings)
    if credentials.name in present and header.files.get(credentials.name) not in (None, present[credentials.name]):
        raise InputError(
            f"{credentials} differs from the one in the backup. Nothing was changed. "
            "Move it away, or set KEENEYE_DATA_DIR to a new folder."
        )
    async with open_for_schema_change(settings) as tx:
        try:
            rows = await tx.run_sync(backup.load, header.revision, backup.read_pages(path))
        except (KeyError, ValueError, TypeError):
            raise backup.damaged_error(path) from None
        await pulls.mark_restored(tx)
        for file in _secret_files(settings):
            if file.name in header.files:
                write_atomically(file, header.files[file.name])
    into = _shown(database_url(settings))
    return f"Restored {rows:,} rows from {header.created_at:%Y-%m-%d %H:%M} UTC to {into}. You can start Keeneye."


async def move(settings: Settings, to: str) -> str:
    target = settings.model_copy(update={"database_url": SecretStr(to)})
    if database_url(target, "--to") == database_url(settings):
        raise InputError("--to names the database that is in use. Leave KEENEYE_DATABASE_URL as it was until the move.")
    async with _source(settings) as (old, revision, pages):
        if await queue.count_workers(old):
            raise InputError(
                "Keeneye is running, and what it records from now on would be left behind. Stop the server and its "
                f"workers first. One that was killed counts as running for {settings.lease_seconds:g} seconds."
            )
        async with open_for_schema_change(target, "--to") as new:
            rows = await new.run_sync(backup.load, revision, pages)
    return (
        f"Copied {rows:,} rows to {_shown(database_url(target))}. Set KEENEYE_DATABASE_URL to that address, keep the "
        "data folder, and start Keeneye. The old database is unchanged."
    )


@asynccontextmanager
async def _source(settings: Settings) -> AsyncIterator[tuple[Tx, str, Iterator[backup.RowPage]]]:
    """Gives a snapshot to copy from, its revision, and its pages for use inside `run_sync`.

    It migrates nothing, since an older release may be running on the database.
    """
    url = database_url(settings)
    if not _is_missing_file(url):
        async with open_snapshot(settings) as tx:
            if revision := await tx.run_sync(revision_of):
                pages = await tx.run_sync(backup.dump, revision)
                try:
                    yield tx, revision, pages
                finally:
                    await tx.run_sync(lambda _: pages.close())
                return
    raise InputError(
        f"There is no Keeneye database at {_shown(url)}. "
        "Set KEENEYE_DATA_DIR and KEENEYE_DATABASE_URL as the server has them."
    )


def _require_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already. Name a new file.")


def _is_missing_file(url: URL) -> bool:
    return url.get_backend_name() == "sqlite" and not Path(url.database or "").exists()


def _secret_files(settings: Settings) -> list[Path]:
    return [settings.credentials_file, settings.admin_token_file]


def _stored_secrets(settings: Settings) -> dict[str, str]:
    try:
        return {file.name: file.read_text(encoding="utf-8") for file in _secret_files(settings) if file.exists()}
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Run this as its owner.") from None


def _shown(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return str(url.set(drivername="postgresql", query={}))
