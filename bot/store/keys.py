"""Keys to the calibration service. Each opens one team, and only its hash is kept."""

import hashlib
import hmac
import re
import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, select

from bot.store.database import Tx, now
from bot.store.tables import keys, repositories

_KEY = re.compile(r"keeneye_(?P<id>[0-9a-f]{12})_[0-9a-f]{64}")


class Listed(NamedTuple):
    id: str
    team: str
    created_at: datetime
    label: str


async def create(tx: Tx, repository_id: int, label: str = "") -> tuple[str, str]:
    """The key's id, which is no secret, and the key."""
    key_id = secrets.token_hex(6)
    key = f"keeneye_{key_id}_{secrets.token_hex(32)}"
    row = {"id": key_id, "repository_id": repository_id, "digest": _digest(key), "label": label, "created_at": now()}
    await tx.execute(keys.insert(), row)
    return key_id, key


async def team_of(tx: Tx, key: str) -> int | None:
    if not (parts := _KEY.fullmatch(key)):
        return None
    row = (await tx.execute(select(keys).where(keys.c.id == parts["id"]))).first()
    return row.repository_id if row and hmac.compare_digest(row.digest, _digest(key)) else None


async def listed(tx: Tx, repository_id: int | None = None) -> list[Listed]:
    """Oldest first."""
    query = select(keys.c.id, repositories.c.name, keys.c.created_at, keys.c.label).join_from(keys, repositories)
    if repository_id is not None:
        query = query.where(keys.c.repository_id == repository_id)
    return [Listed(*row) for row in await tx.execute(query.order_by(keys.c.created_at))]


async def revoke(tx: Tx, key_or_id: str) -> bool:
    """Whether there was such a key."""
    key_id = parts["id"] if (parts := _KEY.fullmatch(key_or_id)) else key_or_id
    return bool((await tx.execute(delete(keys).where(keys.c.id == key_id))).rowcount)


def _digest(key: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()
