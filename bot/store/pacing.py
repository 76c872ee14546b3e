"""Token buckets that keep all workers together under GitHub's limits on writing."""

import time
from dataclasses import dataclass

from sqlalchemy import update

from bot.store.database import Tx, insert
from bot.store.tables import write_buckets


@dataclass(frozen=True)
class Bucket:
    name: str
    burst: int
    seconds_each: float


# A full burst and a window's refill add up to GitHub's limit for that window.
WRITES = (Bucket("writes", 60, 60 / 120),)  # 900 points a minute, at 5 each
CONTENT = (*WRITES, Bucket("content-minute", 30, 60 / 50), Bucket("content-hour", 100, 3600 / 400))


async def take(tx: Tx, installation_id: int, buckets: tuple[Bucket, ...], patience: float) -> float:
    """The seconds to wait before writing. The turn is booked only if that is within `patience`."""
    moment, full_at = time.time(), {}
    for bucket in buckets:
        stored = await tx.scalar(
            insert(tx, write_buckets)
            .values(installation_id=installation_id, name=bucket.name, full_at=moment)
            .on_conflict_do_update(index_elements=["installation_id", "name"], set_={"name": bucket.name})  # to lock it
            .returning(write_buckets.c.full_at)
        )
        full_at[bucket] = max(stored or 0, moment) + bucket.seconds_each
    wait = max(0.0, *(at - moment - bucket.burst * bucket.seconds_each for bucket, at in full_at.items()))
    if wait <= patience:
        for bucket, at in full_at.items():
            ours = (write_buckets.c.installation_id == installation_id) & (write_buckets.c.name == bucket.name)
            await tx.execute(update(write_buckets).where(ours).values(full_at=at))
    return wait
