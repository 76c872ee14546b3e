"""Events about a finding that is on a pull request."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, select

from bot.domain.events import Event, EventType, Outcome
from bot.store import events
from bot.store.database import Tx
from bot.store.tables import pulls, repositories, threads


async def described(tx: Tx, condition: ColumnElement[bool]) -> list[Row[Any]]:
    """Threads, with what an event about them needs."""
    query = select(threads, pulls.c.repository_id, pulls.c.number, repositories.c.name).select_from(
        threads.join(pulls).join(repositories)
    )
    return list(await tx.execute(query.where(condition)))


async def append(tx: Tx, thread: Row[Any], name: str, kind: EventType, **payload: Any) -> None:
    """Appends an event about a thread's finding. `name` tells it from the finding's other events."""
    about = {
        "result_id": thread.result_id,
        "finding_index": thread.finding_index,
        "rule_id": thread.finding["category"],
    }
    place = {"url": thread.url, "pull": thread.number, "file": thread.finding["file"]}
    given = {key: value for key, value in (payload | place).items() if value not in (None, "")}
    event_id = f"{thread.result_id}:{thread.finding_index}:{name}"
    await events.append(
        tx, thread.repository_id, [Event(event_id=event_id, type=kind, team_id=thread.name, payload=about | given)]
    )


async def observe(tx: Tx, thread: Row[Any], name: str, outcome: Outcome, resolved_at: datetime | None) -> None:
    """Appends an event that says what became of a thread's finding."""
    took = resolved_at and max(0, int((resolved_at - thread.created_at).total_seconds() * 1000))
    await append(tx, thread, name, EventType.OUTCOME_OBSERVED, outcome_type=outcome.value, time_to_resolve_ms=took)
