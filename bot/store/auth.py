"""API keys and dashboard sessions, each stored under a digest of its secret.

A key opens one team. Only a session's cookie decrypts its contents.
"""

import hashlib
import hmac
import re
import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, insert, select, update

from bot.store.database import Tx, now
from bot.store.tables import keys, repos, sessions

_KEY = re.compile(r"keeneye_(?P<id>[0-9a-f]{12})_[0-9a-f]{64}")


class ApiKey(NamedTuple):
    id: str
    team: str
    created_at: datetime
    label: str


async def create_key(tx: Tx, repository_id: int, label: str = "") -> tuple[str, str]:
    """Makes a key for a team. Returns its id, which is no secret, and the key."""
    key_id = secrets.token_hex(6)
    key = f"keeneye_{key_id}_{secrets.token_hex(32)}"
    row = {"id": key_id, "repository_id": repository_id, "digest": _digest(key), "label": label, "created_at": now()}
    await tx.execute(keys.insert(), row)
    return key_id, key


async def team_of_key(tx: Tx, key: str) -> int | None:
    if not (parts := _KEY.fullmatch(key)):
        return None
    row = (await tx.execute(select(keys).where(keys.c.id == parts["id"]))).first()
    return row.repository_id if row and hmac.compare_digest(row.digest, _digest(key)) else None


async def list_keys(tx: Tx, repository_id: int | None = None) -> list[ApiKey]:
    """Returns one team's keys or all, oldest first."""
    query = select(keys.c.id, repos.c.name, keys.c.created_at, keys.c.label).join_from(keys, repos)
    if repository_id is not None:
        query = query.where(keys.c.repository_id == repository_id)
    return [ApiKey(*row) for row in await tx.execute(query.order_by(keys.c.created_at))]


async def revoke_key(tx: Tx, key_or_id: str) -> bool:
    """Deletes a key. Returns whether there was one."""
    key_id = parts["id"] if (parts := _KEY.fullmatch(key_or_id)) else key_or_id
    return bool((await tx.execute(delete(keys).where(keys.c.id == key_id))).rowcount)


async def add_session(tx: Tx, digest: str, contents: str, user_id: int | None, expires_at: datetime) -> None:
    await tx.execute(insert(sessions).values(digest=digest, contents=contents, user_id=user_id, expires_at=expires_at))


async def read_session(tx: Tx, digest: str) -> str | None:
    c = sessions.c
    contents: str | None = await tx.scalar(select(c.contents).where(c.digest == digest, c.expires_at > now()))
    return contents


async def update_session(tx: Tx, digest: str, contents: str) -> None:
    await tx.execute(update(sessions).where(sessions.c.digest == digest).values(contents=contents))


async def lock_session(tx: Tx, digest: str, contents: str, lease: timedelta) -> bool:
    """Takes the right to replace these contents. Returns False if another request has it, or has replaced them."""
    c = sessions.c
    free = c.locked_until.is_(None) | (c.locked_until < now())
    unchanged = update(sessions).where(c.digest == digest, c.contents == contents, free)
    return bool((await tx.execute(unchanged.values(locked_until=now() + lease))).rowcount)


async def unlock_session(tx: Tx, digest: str) -> None:
    await tx.execute(update(sessions).where(sessions.c.digest == digest).values(locked_until=None))


async def end_session(tx: Tx, digest: str) -> None:
    await tx.execute(delete(sessions).where(sessions.c.digest == digest))


async def end_sessions_of(tx: Tx, user_id: int) -> None:
    await tx.execute(delete(sessions).where(sessions.c.user_id == user_id))


def _digest(key: str) -> str:
    """Returns a key's SHA-256. A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()
