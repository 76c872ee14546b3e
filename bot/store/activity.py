"""What happened in a period, for one repository or all that someone may see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import date
from typing import Any

from sqlalchemy import Column, ColumnElement, Date, Row, Text, cast, func, select, true

from bot.domain.events import Outcome
from bot.domain.period import Period
from bot.domain.report import Verdict
from bot.domain.spend import Spend
from bot.learning.cases import Case
from bot.store import learning
from bot.store.database import Tx
from bot.store.scope import Scope
from bot.store.spending import NO_PULL, TERMINAL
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


async def by_day(tx: Tx, scope: Scope, period: Period, repository_id: int | None = None) -> defaultdict[date, Activity]:
    days = defaultdict[date, Activity](Activity)

    day, r = _day(rounds.c.created_at), rounds.c
    complete = r.verdict != Verdict.INCOMPLETE
    reviews = select(day, *_counts(complete & (r.findings == 0), complete & (r.findings > 0), ~complete)).join(pulls)
    reviews = reviews.where(during(period, r.created_at), _ours(scope, pulls.c.repository_id, repository_id))
    for on, *counts in await tx.execute(reviews.where(r.skipped.is_(None), r.resumed_in.is_(None)).group_by(day)):
        days[on].clean, days[on].with_findings, days[on].incomplete = counts

    day, s = _day(spending.c.created_at), spending.c
    capped = func.coalesce(func.sum(s.dollars).filter(s.pull_id != TERMINAL), 0.0)
    spent = select(day, func.sum(s.dollars).label("dollars"), capped.label("capped"))
    spent = spent.where(during(period, s.created_at), _ours(scope, s.repository_id, repository_id))
    each = spent.group_by(day, s.repository_id).subquery().c
    for on, *sums in await tx.execute(select(each.day, func.sum(each.dollars), func.max(each.capped)).group_by("day")):
        days[on].dollars, days[on].most_dollars = sums

    day, c = _day(cases.c.found_at), cases.c
    fixed = c.outcome == Outcome.MERGED_AFTER_FIX
    rated = select(
        day, *_counts(c.useful, c.useful.is_not(None), fixed, fixed | (c.outcome == Outcome.MERGED_UNCHANGED))
    )
    for on, *counts in await tx.execute(rated.where(_found(scope, period, repository_id)).group_by(day)):
        days[on].useful, days[on].rated, days[on].fixed, days[on].merged = counts
    return days


async def spend(tx: Tx, scope: Scope, period: Period, repository_id: int | None = None) -> Spend:
    s = spending.c
    parts = {
        "dollars": true(),
        "reviews": s.round_id.is_not(None) & rounds.c.skipped.is_(None),
        "superseded": rounds.c.skipped.is_not(None),
        "replies": s.round_id.is_(None) & s.pull_id.not_in([NO_PULL, TERMINAL]),
        "lessons": s.pull_id == NO_PULL,
        "terminal": s.pull_id == TERMINAL,
    }
    query = select(*(func.sum(s.dollars).filter(part) for part in parts.values()))
    query = query.select_from(spending.outerjoin(rounds, rounds.c.id == s.round_id))
    sums = await tx.execute(query.where(during(period, s.created_at), _ours(scope, s.repository_id, repository_id)))
    return Spend(**{name: round(dollars or 0, 6) for name, dollars in zip(parts, sums.one(), strict=True)})


async def by_rule(tx: Tx, scope: Scope, period: Period, repository_id: int) -> Sequence[Row[*tuple[Any, ...]]]:
    """Returns each rule with its `findings`, and how many of those were `rated` and `useful`. The busiest is first."""
    c, (useful, rated) = cases.c, _counts(cases.c.useful, cases.c.useful.is_not(None))
    query = select(c.rule_id, func.count().label("findings"), useful.label("useful"), rated.label("rated"))
    query = query.where(_found(scope, period, repository_id)).group_by(c.rule_id)
    return (await tx.execute(query.order_by(func.count().desc(), c.rule_id))).all()


async def rated_cases(tx: Tx, scope: Scope, period: Period, repository_id: int) -> list[Case]:
    """Returns the newest of those that were found in the period."""
    query = select(cast(cases.c.document, Text)).where(
        _found(scope, period, repository_id), cases.c.useful.is_not(None)
    )
    documents = await tx.scalars(query.order_by(cases.c.found_at.desc()).limit(learning.MAX_CASES))
    return await learning.parse_cases(documents.all(), team="")


def during(period: Period, moment: Column[Any]) -> ColumnElement[bool]:
    return (moment >= period.start) & (moment < period.end)


def _found(scope: Scope, period: Period, repository_id: int | None) -> ColumnElement[bool]:
    return during(period, cases.c.found_at) & _ours(scope, cases.c.repository_id, repository_id)


def _ours(scope: Scope, column: Column[Any], repository_id: int | None) -> ColumnElement[bool]:
    return scope.covers(column) & (true() if repository_id is None else column == repository_id)


def _day(moment: Column[Any]) -> ColumnElement[date]:
    return func.date(moment, type_=Date).label("day")


def _counts(*conditions: ColumnElement[bool]) -> list[ColumnElement[int]]:
    return [func.count().filter(condition) for condition in conditions]
