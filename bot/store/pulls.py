"""What Keeneye remembers of a pull request besides its reviews."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select, update

from bot.domain.thread import Overruling
from bot.store.database import Tx, insert, now
from bot.store.tables import overrides, pulls, threads


@dataclass(frozen=True)
class KnownPull:
    id: int
    paused_by: str | None
    sponsored: bool
    closed_at: datetime | None


async def remember(tx: Tx, repository_id: int, number: int) -> KnownPull:
    await tx.execute(insert(tx, pulls).values(repository_id=repository_id, number=number).on_conflict_do_nothing())
    rows = await tx.execute(
        select(pulls.c.id, pulls.c.paused_by, pulls.c.sponsored, pulls.c.closed_at).where(
            pulls.c.repository_id == repository_id, pulls.c.number == number
        )
    )
    return KnownPull(*rows.one())


async def set_closed(tx: Tx, pull_id: int, closed: bool) -> None:
    await tx.execute(update(pulls).where(pulls.c.id == pull_id).values(closed_at=now() if closed else None))
    commented = threads.c.node_id.is_not(None)
    await tx.execute(update(threads).where(threads.c.pull_id == pull_id, commented).values(poll_at=now()))


async def override_of(tx: Tx, pull_id: int, head: str) -> Overruling | None:
    row = (await tx.execute(select(overrides).where(overrides.c.pull_id == pull_id, overrides.c.head == head))).first()
    return Overruling(row.login, "override", row.reason) if row else None
