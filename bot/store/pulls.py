"""What Keeneye remembers of a pull request besides its reviews."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import select, update

from bot.domain.tasks import Repository
from bot.domain.thread import Overruling
from bot.store.database import Tx, insert, now
from bot.store.repositories import installed
from bot.store.tables import overrides, pulls, repositories, threads


@dataclass(frozen=True)
class KnownPull:
    id: int
    title: str
    paused_by: str | None
    sponsored: bool
    closed_at: datetime | None
    findings_at: str | None


async def remember(tx: Tx, repository_id: int, number: int) -> KnownPull:
    await tx.execute(insert(tx, pulls).values(repository_id=repository_id, number=number).on_conflict_do_nothing())
    columns = (pulls.c[field.name] for field in fields(KnownPull))
    rows = await tx.execute(select(*columns).where(pulls.c.repository_id == repository_id, pulls.c.number == number))
    return KnownPull(*rows.one())


async def amend(tx: Tx, pull_id: int, **changes: object) -> None:
    await tx.execute(update(pulls).where(pulls.c.id == pull_id).values(changes))


async def set_paused(tx: Tx, pull_id: int, by: str | None, said_at: datetime) -> bool:
    """False if a later `pause` or `resume` was heard first."""
    newest = pulls.c.pause_said_at.is_(None) | (pulls.c.pause_said_at <= said_at)
    change = update(pulls).where(pulls.c.id == pull_id, newest).values(paused_by=by, pause_said_at=said_at)
    return (await tx.execute(change)).rowcount == 1


async def open_in(tx: Tx, installation_id: int, github_ids: Sequence[int] | None) -> list[tuple[Repository, int]]:
    rows = await tx.execute(
        select(repositories.c.github_id, repositories.c.name, pulls.c.number)
        .select_from(pulls.join(repositories))
        .where(installed(installation_id, github_ids), repositories.c.active, pulls.c.closed_at.is_(None))
    )
    return [(Repository(github_id=row[0], name=row[1], installation_id=installation_id), row[2]) for row in rows]


async def set_closed(tx: Tx, pull_id: int, closed: bool) -> None:
    await amend(tx, pull_id, closed_at=now() if closed else None, expired=False)
    commented = threads.c.node_id.is_not(None)
    await tx.execute(update(threads).where(threads.c.pull_id == pull_id, commented).values(poll_at=now()))


async def override(tx: Tx, pull_id: int, head: str, by: Overruling) -> None:
    said = {"login": by.login, "reason": by.reason}
    await tx.execute(
        insert(tx, overrides)
        .values(pull_id=pull_id, head=head, **said)
        .on_conflict_do_update(index_elements=["pull_id", "head"], set_=said)
    )


async def override_of(tx: Tx, pull_id: int, head: str) -> Overruling | None:
    row = (await tx.execute(select(overrides).where(overrides.c.pull_id == pull_id, overrides.c.head == head))).first()
    return Overruling(row.login, "override", row.reason) if row else None
