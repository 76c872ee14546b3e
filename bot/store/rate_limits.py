"""Keeps all workers together within GitHub's rate limits.

One worker's refusal holds all of them back, and token buckets pace their writes.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import bindparam, select, update

from bot.store.database import Tx, dialect_insert, now
from bot.store.tables import rate_limits, refusals, write_buckets


@dataclass(frozen=True)
class TokenBucket:
    name: str
    burst: int
    seconds_each: float


# A full burst and a window's refill add up to GitHub's limit for that window.
WRITES = (TokenBucket("writes", 60, 60 / 120),)  # 900 points a minute, at 5 each
CONTENT = (*WRITES, TokenBucket("content-minute", 30, 60 / 50), TokenBucket("content-hour", 100, 3600 / 400))
MAX_AGE = timedelta(hours=1)  # by then the limit has been reset

_BLOCKED_UNTIL = select(refusals.c.until).where(refusals.c.installation_id == bindparam("installation"))


async def reserve_write(tx: Tx, installation_id: int, buckets: tuple[TokenBucket, ...], max_wait: float) -> float:
    """Returns the seconds to wait before a write, and books its turn if that is at most `max_wait`."""
    moment, full_at = time.time(), {}
    for bucket in buckets:
        stored = await tx.scalar(
            dialect_insert(tx, write_buckets)
            .values(installation_id=installation_id, name=bucket.name, full_at=moment)
            .on_conflict_do_update(index_elements=["installation_id", "name"], set_={"name": bucket.name})  # to lock it
            .returning(write_buckets.c.full_at)
        )
        full_at[bucket] = max(stored or 0, moment) + bucket.seconds_each
    wait = max(0.0, *(at - moment - bucket.burst * bucket.seconds_each for bucket, at in full_at.items()))
    if wait <= max_wait:
        for bucket, at in full_at.items():
            ours = (write_buckets.c.installation_id == installation_id) & (write_buckets.c.name == bucket.name)
            await tx.execute(update(write_buckets).where(ours).values(full_at=at))
    return wait


async def block(tx: Tx, installation_id: int, seconds: float) -> None:
    """Holds back an installation's requests for so many seconds, unless they are held for longer already."""
    until = {"until": now() + timedelta(seconds=seconds)}
    row = dialect_insert(tx, refusals).values(installation_id=installation_id, **until)
    later = refusals.c.until < row.excluded.until
    await tx.execute(row.on_conflict_do_update(index_elements=["installation_id"], set_=until, where=later))


async def blocked_for(tx: Tx, installation_id: int) -> float:
    """Returns the seconds for which an installation's requests are still held back."""
    until = await tx.scalar(_BLOCKED_UNTIL, {"installation": installation_id})
    return max(0.0, (until - now()).total_seconds()) if until else 0


async def record_remaining(tx: Tx, installation_id: int, remaining: Mapping[str, int]) -> None:
    for resource, left in sorted(remaining.items()):
        seen = {"remaining": left, "seen_at": now()}
        row = dialect_insert(tx, rate_limits).values(installation_id=installation_id, resource=resource, **seen)
        await tx.execute(row.on_conflict_do_update(index_elements=["installation_id", "resource"], set_=seen))


async def remaining(tx: Tx) -> dict[tuple[int, str], int]:
    """Returns how many requests GitHub last said were left, by installation and resource."""
    rows = await tx.execute(select(rate_limits).where(rate_limits.c.seen_at > now() - MAX_AGE))
    return {(row.installation_id, row.resource): row.remaining for row in rows}
