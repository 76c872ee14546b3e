"""The webhooks that did not arrive, and how far GitHub's log of them has been read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import delete, select, update

from bot.store.database import Tx, insert
from bot.store.tables import delivery_log, missed_deliveries

_missed = missed_deliveries.c


@dataclass(frozen=True)
class Missed:
    guid: str
    attempt_id: int
    event: str
    delivered_at: datetime
    failures: int = 0


async def unread_from(tx: Tx) -> datetime | None:
    moment: datetime | None = await tx.scalar(select(delivery_log.c.unread_from))
    return moment


async def note(tx: Tx, missed: Sequence[Missed]) -> None:
    """One that is already known stays as it is."""
    await tx.execute(insert(tx, missed_deliveries).on_conflict_do_nothing(), [asdict(one) for one in missed])


async def mark_read(tx: Tx, until: datetime) -> None:
    """Also forgets the settled deliveries that no later reading will meet."""
    mark = {"unread_from": until}
    await tx.execute(
        insert(tx, delivery_log).values(id=1, **mark).on_conflict_do_update(index_elements=["id"], set_=mark)
    )
    await tx.execute(delete(missed_deliveries).where(_missed.settled, _missed.delivered_at < until))


async def unsettled(tx: Tx, limit: int) -> list[Missed]:
    """The oldest first, except that one which has failed holds up no other."""
    rows = await tx.execute(
        select(_missed.guid, _missed.attempt_id, _missed.event, _missed.delivered_at, _missed.failures)
        .where(~_missed.settled)
        .order_by(_missed.failures, _missed.delivered_at, _missed.attempt_id)
        .limit(limit)
    )
    return [Missed(*row) for row in rows]


async def settle(tx: Tx, guid: str) -> None:
    await tx.execute(update(missed_deliveries).where(_missed.guid == guid).values(settled=True))


async def count_failure(tx: Tx, guid: str) -> None:
    await tx.execute(update(missed_deliveries).where(_missed.guid == guid).values(failures=_missed.failures + 1))
