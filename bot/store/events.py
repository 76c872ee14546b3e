"""The event log."""

from collections.abc import AsyncIterator, Sequence

from sqlalchemy import select

from bot.domain.events import Event
from bot.store.database import Tx, insert
from bot.store.tables import events, repositories

PAGE = 1000


async def append(tx: Tx, repository_id: int, new: Sequence[Event]) -> None:
    """An event that is already there counts once."""
    rows = [event.model_dump(exclude={"team_id"}) | {"repository_id": repository_id} for event in new]
    await tx.execute(insert(tx, events).on_conflict_do_nothing(), rows)


async def read(tx: Tx, team: str | None = None) -> AsyncIterator[Event]:
    """Oldest first, each under its team's present name."""
    query = select(events, repositories.c.name.label("team_id")).join(repositories).order_by(events.c.id).limit(PAGE)
    if team:
        query = query.where(repositories.c.name == team)
    last = 0
    while rows := (await tx.execute(query.where(events.c.id > last))).all():
        for row in rows:
            yield Event.model_validate(row._asdict())
        last = rows[-1].id
