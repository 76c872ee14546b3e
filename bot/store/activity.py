"""What happened on each day, in UTC, for one repository or all that someone may see."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from sqlalchemy import Column, ColumnElement, Date, func, select, true

from bot.domain.events import Outcome
from bot.domain.report import Verdict
from bot.store.database import Tx
from bot.store.scope import Scope
from bot.store.tables import cases, pulls, rounds, spending


@dataclass
class Activity:
    """Ratings and outcomes count on the day on which their finding was made."""

    clean: int = 0
    with_findings: int = 0
    incomplete: int = 0
    dollars: float = 0
    most_dollars: float = 0
    """Of one repository on one day, which is what the cap limits."""
    useful: int = 0
    rated: int = 0
    fixed: int = 0
    merged: int = 0

    @classmethod
    def over(cls, days: Iterable["Activity"]) -> "Activity":
        days = list(days)
        total = cls(*map(sum, zip(*map(astuple, days), strict=True)))
        total.most_dollars = max((day.most_dollars for day in days), default=0)
        return total

    @property
    def reviews(self) -> int:
        return self.clean + self.with_findings + self.incomplete


async def by_day(tx: Tx, scope: Scope, first: date, repository_id: int | None = None) -> defaultdict[date, Activity]:
    since, days = datetime.combine(first, time(), UTC), defaultdict[date, Activity](Activity)

    def ours(column: Column[Any]) -> ColumnElement[bool]:
        return scope.covers(column) & (true() if repository_id is None else column == repository_id)

    day, r = _day(rounds.c.created_at), rounds.c
    complete = r.verdict != Verdict.INCOMPLETE
    reviews = select(day, *_counts(complete & (r.findings == 0), complete & (r.findings > 0), ~complete)).join(pulls)
    reviews = reviews.where(r.created_at >= since, r.skipped.is_(None), ours(pulls.c.repository_id))
    for on, *counts in await tx.execute(reviews.group_by(day)):
        days[on].clean, days[on].with_findings, days[on].incomplete = counts

    day, s = _day(spending.c.created_at), spending.c
    spent = select(day, func.sum(s.dollars).label("dollars")).where(s.created_at >= since, ours(s.repository_id))
    each = spent.group_by(day, s.repository_id).subquery().c
    for on, *sums in await tx.execute(select(each.day, func.sum(each.dollars), func.max(each.dollars)).group_by("day")):
        days[on].dollars, days[on].most_dollars = sums

    day, c = _day(cases.c.found_at), cases.c
    fixed = c.outcome == Outcome.MERGED_AFTER_FIX
    rated = select(
        day, *_counts(c.useful, c.useful.is_not(None), fixed, fixed | (c.outcome == Outcome.MERGED_UNCHANGED))
    )
    for on, *counts in await tx.execute(rated.where(c.found_at >= since, ours(c.repository_id)).group_by(day)):
        days[on].useful, days[on].rated, days[on].fixed, days[on].merged = counts
    return days


def _day(moment: Column[Any]) -> ColumnElement[date]:
    return func.date(moment, type_=Date).label("day")


def _counts(*conditions: ColumnElement[bool]) -> list[ColumnElement[int]]:
    return [func.count().filter(condition) for condition in conditions]
