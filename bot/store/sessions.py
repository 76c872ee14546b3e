"""The dashboard's sessions. A row is found by its cookie's digest, and only that cookie decrypts its contents."""

from datetime import datetime, timedelta

from sqlalchemy import delete, insert, select, update

from bot.store.database import Tx, now
from bot.store.sweeps import Sweep, deleting
from bot.store.tables import sessions


async def add(tx: Tx, digest: str, contents: str, user_id: int | None, expires_at: datetime) -> None:
    await tx.execute(insert(sessions).values(digest=digest, contents=contents, user_id=user_id, expires_at=expires_at))


async def contents_of(tx: Tx, digest: str) -> str | None:
    c = sessions.c
    contents: str | None = await tx.scalar(select(c.contents).where(c.digest == digest, c.expires_at > now()))
    return contents


async def replace(tx: Tx, digest: str, contents: str) -> None:
    await tx.execute(update(sessions).where(sessions.c.digest == digest).values(contents=contents))


async def lock(tx: Tx, digest: str, contents: str, lease: timedelta) -> bool:
    """Takes the right to replace these contents. False if another request has it, or has replaced them."""
    c = sessions.c
    free = c.locked_until.is_(None) | (c.locked_until < now())
    unchanged = update(sessions).where(c.digest == digest, c.contents == contents, free)
    return bool((await tx.execute(unchanged.values(locked_until=now() + lease))).rowcount)


async def unlock(tx: Tx, digest: str) -> None:
    await tx.execute(update(sessions).where(sessions.c.digest == digest).values(locked_until=None))


async def end(tx: Tx, digest: str) -> None:
    await tx.execute(delete(sessions).where(sessions.c.digest == digest))


async def end_all_of(tx: Tx, user_id: int) -> None:
    await tx.execute(delete(sessions).where(sessions.c.user_id == user_id))


def sweep() -> Sweep:
    return deleting(sessions, sessions.c.expires_at <= now())
