"""What GitHub last said of each installation's rate limit, so that one worker's refusal holds all of them back."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import select

from bot.store.database import Tx, insert, now
from bot.store.tables import rate_limits, refusals

FORGOTTEN_AFTER = timedelta(hours=1)  # by then the limit has been reset


async def note_remaining(tx: Tx, installation_id: int, remaining: Mapping[str, int]) -> None:
    for resource, left in sorted(remaining.items()):
        seen = {"remaining": left, "seen_at": now()}
        row = insert(tx, rate_limits).values(installation_id=installation_id, resource=resource, **seen)
        await tx.execute(row.on_conflict_do_update(index_elements=["installation_id", "resource"], set_=seen))


async def remaining(tx: Tx) -> dict[tuple[int, str], int]:
    """By installation and resource."""
    rows = await tx.execute(select(rate_limits).where(rate_limits.c.seen_at > now() - FORGOTTEN_AFTER))
    return {(row.installation_id, row.resource): row.remaining for row in rows}


async def block(tx: Tx, installation_id: int, seconds: float) -> None:
    until = {"until": now() + timedelta(seconds=seconds)}
    row = insert(tx, refusals).values(installation_id=installation_id, **until)
    later = refusals.c.until < row.excluded.until
    await tx.execute(row.on_conflict_do_update(index_elements=["installation_id"], set_=until, where=later))


async def blocked_for(tx: Tx, installation_id: int) -> float:
    """In seconds."""
    until = await tx.scalar(select(refusals.c.until).where(refusals.c.installation_id == installation_id))
    return max(0.0, (until - now()).total_seconds()) if until else 0
