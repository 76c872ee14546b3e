"""The event log."""

from collections.abc import AsyncIterator, Sequence

from sqlalchemy import select

from bot.domain.events import Event, numbered
from bot.store import derived, lesson_backlog, lessons
from bot.store.database import Tx
from bot.store.repositories import find_team, lock
from bot.store.tables import events, repositories

PAGE = 1000


async def append(tx: Tx, repository_id: int, arrived: Sequence[Event]) -> int:
    """Returns how many were new, since an event counts once. Cases and profiles follow in the same transaction."""
    if not arrived:
        return 0
    team = await lock(tx, repository_id)
    added = 0
    for start in range(0, len(arrived), PAGE):
        new = await _unseen(tx, repository_id, arrived[start : start + PAGE])
        if not new:
            continue
        new = [event.model_copy(update={"team_id": team}) for event in new]
        results = {event.payload["result_id"] for event in new if event.unnumbered}
        new = list(numbered(new, await derived.arrivals(tx, repository_id, team, results)))
        rows = [event.model_dump(exclude={"team_id"}) | {"repository_id": repository_id} for event in new]
        await tx.execute(events.insert(), rows)
        await lesson_backlog.add_votes(tx, repository_id, await derived.absorb(tx, repository_id, new))
        await lessons.record_silenced(tx, repository_id, new)
        added += len(new)
    return added


async def read(tx: Tx, team: str | None = None) -> AsyncIterator[Event]:
    """Oldest first, each under its team's present name."""
    repository_id = await find_team(tx, team) if team else None
    if team and repository_id is None:
        return
    async for page in pages(tx, repository_id):
        for event in page:
            yield event


async def pages(tx: Tx, repository_id: int | None) -> AsyncIterator[list[Event]]:
    query = select(events, repositories.c.name.label("team_id")).join(repositories).order_by(events.c.id).limit(PAGE)
    if repository_id is not None:
        query = query.where(events.c.repository_id == repository_id)
    last = 0
    while rows := (await tx.execute(query.where(events.c.id > last))).all():
        yield [Event.model_validate(row._asdict()) for row in rows]
        last = rows[-1].id


async def _unseen(tx: Tx, repository_id: int, arrived: Sequence[Event]) -> list[Event]:
    first: dict[str, Event] = {}
    for event in arrived:
        first.setdefault(event.event_id, event)
    query = select(events.c.event_id).where(events.c.repository_id == repository_id, events.c.event_id.in_(first))
    seen = set(await tx.scalars(query))
    return [event for event in first.values() if event.event_id not in seen]
