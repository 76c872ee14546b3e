"""Which processes are running jobs."""

from datetime import timedelta

from sqlalchemy import delete, func, select

from bot.store.database import Tx, insert, now
from bot.store.tables import workers


async def announce(tx: Tx, worker: str, seconds: float) -> None:
    alive = {"alive_until": now() + timedelta(seconds=seconds)}
    await tx.execute(
        insert(tx, workers).values(id=worker, **alive).on_conflict_do_update(index_elements=["id"], set_=alive)
    )


async def leave(tx: Tx, worker: str) -> None:
    """Also forgets those that died."""
    await tx.execute(delete(workers).where((workers.c.id == worker) | (workers.c.alive_until < now())))


async def count_alive(tx: Tx) -> int:
    return await tx.scalar(select(func.count()).where(workers.c.alive_until > now())) or 0
