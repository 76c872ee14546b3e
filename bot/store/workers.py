"""Which processes are running jobs, and with which keys."""

import hashlib
from collections import Counter
from datetime import timedelta

from pydantic import SecretStr
from sqlalchemy import delete, func, select

from bot.settings import Settings
from bot.store.database import Tx, insert, now
from bot.store.tables import workers


def fingerprints(settings: Settings, of_private_key: str) -> dict[str, str]:
    """By setting, what tells one key from another without giving it away."""
    found = {"private_key": of_private_key}
    for name in ("app_id", f"{settings.provider}_api_key", f"{settings.provider}_workspace_id"):
        if value := getattr(settings, name, None):
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            found[name] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return found


async def announce(tx: Tx, worker: str, seconds: float, keys: dict[str, str]) -> None:
    alive = {"alive_until": now() + timedelta(seconds=seconds), "fingerprints": keys}
    await tx.execute(
        insert(tx, workers).values(id=worker, **alive).on_conflict_do_update(index_elements=["id"], set_=alive)
    )


async def leave(tx: Tx, worker: str) -> None:
    """Also forgets those that died."""
    await tx.execute(delete(workers).where((workers.c.id == worker) | (workers.c.alive_until < now())))


async def count_alive(tx: Tx) -> int:
    return await tx.scalar(select(func.count()).where(workers.c.alive_until > now())) or 0


async def count_differing(tx: Tx, keys: dict[str, str]) -> Counter[str]:
    """By setting, how many living workers use another key than these fingerprints are of."""
    alive = await tx.scalars(select(workers.c.fingerprints).where(workers.c.alive_until > now()))
    return Counter(name for theirs in alive if theirs for name in keys if theirs.get(name) != keys[name])
