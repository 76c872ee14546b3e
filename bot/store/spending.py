"""What each repository has spent on the model today, across all workers."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import ColumnElement, func, insert, select, update

from bot.store.database import Tx, now
from bot.store.tables import repositories, spending


@dataclass(frozen=True)
class Total:
    spent: float
    reserved: float
    """By calls that are still running, most of which will cost far less."""


def tomorrow() -> datetime:
    return _today() + timedelta(days=1)


async def totals(tx: Tx, repository_id: int, longest_call: float) -> tuple[Total, Total]:
    """Everyone's, and the outsiders' part of it. Nobody else can reserve until the transaction ends."""
    await tx.execute(
        select(repositories.c.id).where(repositories.c.id == repository_id).with_for_update(key_share=True)
    )
    # What a dead worker reserved may have been spent.
    running = ~spending.c.settled & (spending.c.created_at > now() - timedelta(seconds=longest_call))

    def dollars(condition: ColumnElement[bool]) -> ColumnElement[float]:
        return func.coalesce(func.sum(spending.c.dollars).filter(condition), 0.0)

    outsider = spending.c.outsider
    rows = await tx.execute(
        select(dollars(~running), dollars(running), dollars(outsider & ~running), dollars(outsider & running)).where(
            spending.c.repository_id == repository_id, spending.c.created_at >= _today()
        )
    )
    sums = rows.one()
    return Total(sums[0], sums[1]), Total(sums[2], sums[3])


async def reserve(tx: Tx, repository_id: int, dollars: float, outsider: bool) -> int:
    values = {"repository_id": repository_id, "dollars": dollars, "outsider": outsider, "settled": False}
    rows = await tx.execute(insert(spending).values(created_at=now(), **values).returning(spending.c.id))
    return int(rows.scalar_one())


async def settle(tx: Tx, reservation: int, dollars: float) -> None:
    await tx.execute(update(spending).where(spending.c.id == reservation).values(dollars=dollars, settled=True))


def _today() -> datetime:
    return datetime.combine(now().date(), time(), UTC)
