"""The thresholds and votes that were undone on the dashboard. No event records that, so a rebuild leaves them alone."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Select, delete, select

from bot.learning.learned import Exempt
from bot.store.database import Tx, insert, now
from bot.store.tables import exemptions


class Kind(StrEnum):
    RULE = "rule"
    CASE = "case"


class Undoing(NamedTuple):
    kind: Kind
    at: datetime
    subjects: list[str]


async def of_team(tx: Tx, repository_id: int) -> Exempt:
    undone = await undoings(tx, repository_id)
    rules, cases = (frozenset(name for each in undone if each.kind is kind for name in each.subjects) for kind in Kind)
    return Exempt(rules=rules, cases=cases)


async def undoings(tx: Tx, repository_id: int) -> list[Undoing]:
    """What was undone together stays together. Newest first."""
    c = exemptions.c
    query = select(exemptions).where(c.repository_id == repository_id).order_by(c.created_at.desc(), c.subject)
    groups: dict[tuple[Kind, datetime], list[str]] = {}
    for row in await tx.execute(query):
        groups.setdefault((Kind(row.kind), row.created_at), []).append(row.subject)
    return [Undoing(kind, at, names) for (kind, at), names in groups.items()]


async def undo(tx: Tx, repository_id: int, kind: Kind, names: Collection[str]) -> None:
    shared = {"repository_id": repository_id, "kind": kind, "created_at": now()}
    await tx.execute(insert(tx, exemptions).on_conflict_do_nothing(), [shared | {"subject": name} for name in names])


async def redo(tx: Tx, repository_id: int, kind: Kind, names: Collection[str]) -> None:
    c = exemptions.c
    await tx.execute(delete(exemptions).where(c.repository_id == repository_id, c.kind == kind, c.subject.in_(names)))


def subjects(repository_id: int, kind: Kind) -> Select[Any]:
    return select(exemptions.c.subject).where(exemptions.c.repository_id == repository_id, exemptions.c.kind == kind)
