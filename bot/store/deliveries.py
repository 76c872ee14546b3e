"""Tracks the webhooks that did not arrive, whether they arrive now, and how far GitHub's log of them has been read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import delete, select, update

from bot.store.database import Tx, dialect_insert
from bot.store.tables import delivery_log, missed_deliveries, webhook_health

_missed = missed_deliveries.c


@dataclass(frozen=True)
class MissedDelivery:
    guid: str
    attempt_id: int
    event: str
    delivered_at: datetime
    failures: int = 0


@dataclass(frozen=True)
class DeliveryStatus:
    at: datetime
    status_code: int = 200
    """0 if nothing answered."""


async def record_status(tx: Tx, outcome: DeliveryStatus) -> None:
    """Records how a delivery went, unless a newer one is on record. GitHub's log tells of deliveries late."""
    new = dialect_insert(tx, webhook_health).values(arrived=200 <= outcome.status_code < 300, **asdict(outcome))
    newer = webhook_health.c.at < new.excluded.at
    await tx.execute(new.on_conflict_do_update(index_elements=["arrived"], set_=asdict(outcome), where=newer))


async def current_failure(tx: Tx) -> DeliveryStatus | None:
    """Returns the newest webhook's status if it failed."""
    c = webhook_health.c
    newest = (await tx.execute(select(webhook_health).order_by(c.at.desc(), c.arrived.desc()))).first()
    return DeliveryStatus(newest.at, newest.status_code) if newest and not newest.arrived else None


async def unread_from(tx: Tx) -> datetime | None:
    """Returns the time from which GitHub's log has yet to be read."""
    moment: datetime | None = await tx.scalar(select(delivery_log.c.unread_from))
    return moment


async def add_missed(tx: Tx, missed: Sequence[MissedDelivery]) -> None:
    """Records deliveries that did not arrive. One that is already known stays as it is."""
    await tx.execute(dialect_insert(tx, missed_deliveries).on_conflict_do_nothing(), [asdict(one) for one in missed])


async def mark_read(tx: Tx, until: datetime) -> None:
    """Records how far the log has been read, and forgets the settled deliveries that no later reading will meet."""
    mark = {"unread_from": until}
    await tx.execute(
        dialect_insert(tx, delivery_log).values(id=1, **mark).on_conflict_do_update(index_elements=["id"], set_=mark)
    )
    await tx.execute(delete(missed_deliveries).where(_missed.settled, _missed.delivered_at < until))


async def unsettled(tx: Tx, limit: int) -> list[MissedDelivery]:
    """Returns the deliveries to replay, oldest first, except that one which has failed holds up no other."""
    rows = await tx.execute(
        select(_missed.guid, _missed.attempt_id, _missed.event, _missed.delivered_at, _missed.failures)
        .where(~_missed.settled)
        .order_by(_missed.failures, _missed.delivered_at, _missed.attempt_id)
        .limit(limit)
    )
    return [MissedDelivery(*row) for row in rows]


async def settle(tx: Tx, guid: str) -> None:
    await tx.execute(update(missed_deliveries).where(_missed.guid == guid).values(settled=True))


async def count_failure(tx: Tx, guid: str) -> None:
    await tx.execute(update(missed_deliveries).where(_missed.guid == guid).values(failures=_missed.failures + 1))
