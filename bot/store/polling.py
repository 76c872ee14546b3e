"""Which comments are due to have their reactions read, and whether their threads are resolved."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select, update

from bot.domain.tasks import Repository
from bot.lifecycle.decisions import Resolution
from bot.store.database import Tx, now
from bot.store.tables import pulls, repositories, threads

POLLED_AFTER_CLOSING = timedelta(days=14)
# A comment is read once a poll in its first hour, and one poll less often with each further hour, up to these.
SLOWEST_WHILE_OPEN, SLOWEST_ONCE_CLOSED = 5, 120


@dataclass(frozen=True)
class Watched:
    thread: int
    node_id: str
    repository: Repository
    number: int
    created_at: datetime
    closed_at: datetime | None
    thread_node_id: str | None
    resolution: Resolution


async def due(tx: Tx, installation_id: int, until: datetime, limit: int) -> list[Watched]:
    return await _watched(tx, installation_id, threads.c.poll_at <= until, limit)


async def of_pull(tx: Tx, repository: Repository, number: int) -> list[Watched]:
    """Whether they are due or not."""
    ours = (repositories.c.github_id == repository.github_id) & (pulls.c.number == number)
    return await _watched(tx, repository.installation_id, ours & threads.c.poll_at.is_not(None), None)


async def _watched(tx: Tx, installation_id: int, condition: ColumnElement[bool], limit: int | None) -> list[Watched]:
    rows = await tx.execute(
        select(*threads.c["id", "node_id", "created_at", "thread_node_id", "resolver", "unresolved_at"])
        .add_columns(pulls.c.number, pulls.c.closed_at, repositories.c.github_id, repositories.c.name)
        .select_from(threads.join(pulls).join(repositories))
        .where(repositories.c.installation_id == installation_id, repositories.c.active, condition)
        .order_by(threads.c.poll_at)
        .limit(limit)
    )
    return [
        Watched(
            row.id,
            row.node_id,
            Repository(github_id=row.github_id, name=row.name, installation_id=installation_id),
            row.number,
            row.created_at,
            row.closed_at,
            row.thread_node_id,
            Resolution(by=row.resolver, unresolved_at=row.unresolved_at),
        )
        for row in rows
    ]


async def reschedule(tx: Tx, polled: Sequence[Watched], deleted: Collection[str], poll_seconds: float) -> None:
    moment = now()
    groups: defaultdict[datetime | None, list[int]] = defaultdict(list)
    for watched in polled:
        groups[None if watched.node_id in deleted else _next(watched, moment, poll_seconds)].append(watched.thread)
    for poll_at, keys in groups.items():
        await tx.execute(update(threads).where(threads.c.id.in_(keys)).values(poll_at=poll_at))


def _next(watched: Watched, moment: datetime, poll_seconds: float) -> datetime | None:
    if watched.closed_at and moment - watched.closed_at > POLLED_AFTER_CLOSING:
        return None
    hours = (moment - (watched.closed_at or watched.created_at)) // timedelta(hours=1)
    slowest = SLOWEST_ONCE_CLOSED if watched.closed_at else SLOWEST_WHILE_OPEN
    return moment + timedelta(seconds=poll_seconds * min(1 + hours, slowest))
