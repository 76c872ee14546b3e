"""Read-only queries for the dashboard and `keeneye stats`: figures for a period, and lists.

A list comes a page at a time, within the viewer's scope, and reads no review's report.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import date
from enum import StrEnum
from statistics import mode
from typing import Any

from sqlalchemy import Column, ColumnElement, Date, Row, Select, Text, case, cast, func, select, true

from bot.domain.events import Outcome
from bot.domain.report import PolicyStatus, Verdict
from bot.domain.stats import Period, Spend, calendar_months
from bot.learning.stats import Cost, Stats, stats_of
from bot.learning.votes import Case
from bot.store import learning, proposals, repositories
from bot.store.database import Tx, now
from bot.store.queue import JobState
from bot.store.repositories import EVERYTHING, ViewerScope
from bot.store.spending import NO_PULL, TERMINAL, today
from bot.store.tables import cases, jobs, names, pulls, repos, rounds, spending

Rows = Sequence[Row[*tuple[Any, ...]]]


class ReviewResult(StrEnum):
    """What a review run came to, in one word."""

    FINDINGS = "findings"
    CLEAN = "clean"
    BLOCKED = "blocked"
    INCOMPLETE = "incomplete"
    SKIPPED = "skipped"
    UNFINISHED = "unfinished"
    FAILED = "failed"


_GIVEN_UP = rounds.c.finished_at.is_(None) & jobs.c.state.in_([JobState.FAILED, JobState.CANCELLED])
_RESULT = case(
    (rounds.c.skipped.is_not(None), ReviewResult.SKIPPED.value),
    (_GIVEN_UP, ReviewResult.FAILED.value),
    (rounds.c.verdict.is_(None), ReviewResult.UNFINISHED.value),
    (rounds.c.verdict == Verdict.FAIL, ReviewResult.BLOCKED.value),
    (rounds.c.verdict == Verdict.INCOMPLETE, ReviewResult.INCOMPLETE.value),
    (rounds.c.findings > 0, ReviewResult.FINDINGS.value),
    else_=ReviewResult.CLEAN.value,
)
_SPENT = select(func.sum(spending.c.dollars)).where(spending.c.round_id == rounds.c.id).scalar_subquery()
_REVIEWS = select(
    *rounds.c["id", "pull_id", "head", "findings", "skipped", "created_at"],
    *pulls.c["number", "title", "repository_id"],
    func.coalesce(_SPENT, rounds.c.dollars, 0.0).label("dollars"),  # spending expires, and a report's cost does not
    _RESULT.label("result"),
    repos.c.name.label("repository"),
).select_from(rounds.join(pulls).join(repos).outerjoin(jobs, jobs.c.id == rounds.c.job_id))


@dataclass
class Activity:
    """The figures of a day or a period. Ratings and outcomes count on the day on which their finding was made."""

    clean: int = 0
    with_findings: int = 0
    incomplete: int = 0
    dollars: float = 0
    max_dollars: float = 0
    """Of one repository on one day, which is what the cap limits."""
    useful: int = 0
    rated: int = 0
    fixed: int = 0
    merged: int = 0

    @classmethod
    def over(cls, days: Iterable["Activity"]) -> "Activity":
        days = list(days)
        total = cls(*map(sum, zip(*map(astuple, days), strict=True)))
        total.max_dollars = max((day.max_dollars for day in days), default=0)
        return total

    @property
    def reviews(self) -> int:
        return self.clean + self.with_findings + self.incomplete


async def activity_by_day(
    tx: Tx, scope: ViewerScope, period: Period, repository_id: int | None = None
) -> defaultdict[date, Activity]:
    days = defaultdict[date, Activity](Activity)

    day, r = _day(rounds.c.created_at), rounds.c
    complete = r.verdict != Verdict.INCOMPLETE
    reviews = select(day, *_counts(complete & (r.findings == 0), complete & (r.findings > 0), ~complete)).join(pulls)
    reviews = reviews.where(_during(period, r.created_at), _ours(scope, pulls.c.repository_id, repository_id))
    for on, *counts in await tx.execute(reviews.where(r.skipped.is_(None), r.resumed_in.is_(None)).group_by(day)):
        days[on].clean, days[on].with_findings, days[on].incomplete = counts

    day, s = _day(spending.c.created_at), spending.c
    capped = func.coalesce(func.sum(s.dollars).filter(s.pull_id != TERMINAL), 0.0)
    spent = select(day, func.sum(s.dollars).label("dollars"), capped.label("capped"))
    spent = spent.where(_during(period, s.created_at), _ours(scope, s.repository_id, repository_id))
    each = spent.group_by(day, s.repository_id).subquery().c
    for on, *sums in await tx.execute(select(each.day, func.sum(each.dollars), func.max(each.capped)).group_by("day")):
        days[on].dollars, days[on].max_dollars = sums

    day, c = _day(cases.c.found_at), cases.c
    fixed = c.outcome == Outcome.MERGED_AFTER_FIX
    rated = select(
        day, *_counts(c.useful, c.useful.is_not(None), fixed, fixed | (c.outcome == Outcome.MERGED_UNCHANGED))
    )
    for on, *counts in await tx.execute(rated.where(_found(scope, period, repository_id)).group_by(day)):
        days[on].useful, days[on].rated, days[on].fixed, days[on].merged = counts
    return days


async def spend(tx: Tx, scope: ViewerScope, period: Period, repository_id: int | None = None) -> Spend:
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
    sums = await tx.execute(query.where(_during(period, s.created_at), _ours(scope, s.repository_id, repository_id)))
    return Spend(**{name: round(dollars or 0, 6) for name, dollars in zip(parts, sums.one(), strict=True)})


async def findings_by_rule(tx: Tx, scope: ViewerScope, period: Period, repository_id: int) -> Rows:
    """Returns each rule with its `findings`, and how many of those were `rated` and `useful`. The busiest is first."""
    c, (useful, rated) = cases.c, _counts(cases.c.useful, cases.c.useful.is_not(None))
    query = select(c.rule_id, func.count().label("findings"), useful.label("useful"), rated.label("rated"))
    query = query.where(_found(scope, period, repository_id)).group_by(c.rule_id)
    return (await tx.execute(query.order_by(func.count().desc(), c.rule_id))).all()


async def rated_cases(tx: Tx, scope: ViewerScope, period: Period, repository_id: int) -> list[Case]:
    """Returns the newest rated cases that were found in the period."""
    query = select(cast(cases.c.document, Text)).where(
        _found(scope, period, repository_id), cases.c.useful.is_not(None)
    )
    documents = await tx.scalars(query.order_by(cases.c.found_at.desc()).limit(learning.MAX_CASES))
    return await learning.parse_cases(documents.all(), team="")


async def reviews(
    tx: Tx,
    scope: ViewerScope,
    limit: int,
    offset: int = 0,
    *,
    repository_id: int | None = None,
    named: str = "",
    number: int | None = None,
    result: ReviewResult | None = None,
    period: Period | None = None,
) -> Rows:
    """Returns a page of reviews, newest first. A review that was resumed is one row."""
    query = _REVIEWS.where(scope.covers(repos.c.id), rounds.c.resumed_in.is_(None), *_named(named))
    query = query.where(_during(period, rounds.c.created_at) if period else true())
    for column, wanted in ((pulls.c.repository_id, repository_id), (pulls.c.number, number), (_RESULT, result)):
        if wanted is not None:
            query = query.where(column == wanted)
    return (await tx.execute(query.order_by(rounds.c.id.desc()).limit(limit).offset(offset))).all()


async def review(tx: Tx, scope: ViewerScope, round_id: int) -> Row[Any] | None:
    later = rounds.alias()
    query = _REVIEWS.add_columns(
        *rounds.c["result_id", "base_branch", "report", "resume_at", "resumed_in", "account_problem", "finished_at"],
        pulls.c.closed_at,
        (rounds.c.base_branch == "").label("expired"),  # as retention leaves it
        select(func.max(later.c.id)).where(later.c.pull_id == rounds.c.pull_id).scalar_subquery().label("newest_id"),
        jobs.c.state.in_([JobState.QUEUED, JobState.RUNNING, JobState.RETRIED]).label("under_way"),
        jobs.c.error.label("cause"),
    )
    return (await tx.execute(query.where(scope.covers(repos.c.id), rounds.c.id == round_id))).first()


async def pull(tx: Tx, scope: ViewerScope, pull_id: int) -> Row[*tuple[Any, ...]] | None:
    ours = spending.c.repository_id == pulls.c.repository_id, spending.c.pull_id == pulls.c.id
    query = select(
        *pulls.c["id", "number", "title", "repository_id", "closed_at", "paused_by"],
        repos.c.github_id,
        repos.c.name.label("repository"),
        _total(spending.c.dollars, *ours, spending.c.round_id.is_(None)).label("reply_dollars"),
    ).select_from(pulls.join(repos))
    return (await tx.execute(query.where(scope.covers(repos.c.id), pulls.c.id == pull_id))).first()


async def pull_named(tx: Tx, scope: ViewerScope, name: str, number: int) -> int | None:
    """Returns a pull request's id. The repository's name is whole, in any case, and may be a former one."""
    query = select(pulls.c.id).join(names, names.c.repository_id == pulls.c.repository_id)
    wanted = names.c.name == name.lower(), pulls.c.number == number
    return (await tx.execute(query.where(scope.covers(pulls.c.repository_id), *wanted))).scalar_one_or_none()


async def review_failure(tx: Tx, scope: ViewerScope, pull_id: int) -> str | None:
    """Returns why the pull request's newest review job failed, if it did so before it had a run to say it in."""
    query = select(jobs.c.id, jobs.c.error).select_from(pulls.join(repos))
    query = query.join(jobs, jobs.c.github_id == repos.c.github_id).where(
        scope.covers(repos.c.id),
        pulls.c.id == pull_id,
        jobs.c.kind == "review",
        jobs.c.task["number"].as_integer() == pulls.c.number,
    )
    job = (await tx.execute(query.order_by(jobs.c.id.desc()).limit(1))).first()
    if job is None or await tx.scalar(
        select(func.count()).where(rounds.c.pull_id == pull_id, rounds.c.job_id == job.id)
    ):
        return None
    cause: str | None = job.error
    return cause


async def repository(tx: Tx, scope: ViewerScope, repository_id: int) -> Row[Any] | None:
    query = select(repos).where(scope.covers(repos.c.id), repos.c.id == repository_id)
    return (await tx.execute(query)).first()


async def policy_status(tx: Tx, scope: ViewerScope, repository_id: int) -> PolicyStatus:
    """Returns the policy's status as the latest review that read it found it."""
    read = scope.covers(pulls.c.repository_id), pulls.c.repository_id == repository_id, rounds.c.patches.is_not(None)
    latest = select(rounds.c.id).join(pulls).where(*read).order_by(rounds.c.id.desc()).limit(1)
    report = await tx.scalar(select(rounds.c.report).where(rounds.c.id == await tx.scalar(latest)))
    return PolicyStatus.model_validate((report or {}).get("policy", {}))


async def usual_base_branch(tx: Tx, scope: ViewerScope, repository_id: int) -> str | None:
    """Returns the branch that most recent reviews were against, which stands in for the default branch."""
    ours = scope.covers(pulls.c.repository_id), pulls.c.repository_id == repository_id, rounds.c.base_branch != ""
    recent = select(rounds.c.base_branch).join(pulls).where(*ours).order_by(rounds.c.id.desc()).limit(100)
    branches = (await tx.scalars(recent)).all()
    return mode(branches) if branches else None


async def count_repositories(tx: Tx, scope: ViewerScope) -> int:
    return await tx.scalar(select(func.count()).select_from(_ids(scope).subquery())) or 0


async def repositories_by_name(tx: Tx, scope: ViewerScope, period: Period, limit: int, offset: int, named: str) -> Rows:
    chosen = _ids(scope).where(*_named(named)).order_by(func.lower(repos.c.name))
    query = _summaries(period).where(repos.c.id.in_(chosen.limit(limit).offset(offset)))
    return (await tx.execute(query.order_by(func.lower(repos.c.name)))).all()


async def repositories_by_use(tx: Tx, scope: ViewerScope, period: Period, limit: int) -> Rows:
    """Returns the repositories that were reviewed last, and then those that were installed last."""
    order = _of_runs(func.max(rounds.c.id)).desc().nulls_last(), repos.c.id.desc()
    chosen = list(await tx.scalars(_ids(scope).order_by(*order).limit(limit)))
    return (await tx.execute(_summaries(period).where(repos.c.id.in_(chosen)).order_by(*order))).all()


async def failing_jobs(tx: Tx, scope: ViewerScope, limit: int, offset: int) -> Rows:
    """Returns the jobs that have failed for good, newest first, and then those that will be tried again."""
    failed, again = jobs.c.state == JobState.FAILED, (jobs.c.state == JobState.QUEUED) & (jobs.c.failures > 0)
    query = select(
        *jobs.c["id", "kind", "task", "error", "due_at"],
        failed.label("failed"),
        repos.c.id.label("repository_id"),
        repos.c.name.label("repository"),
    ).outerjoin(repos, repos.c.github_id == jobs.c.github_id)
    query = query.where(scope.covers(repos.c.id), failed | again).order_by(
        failed.desc(), jobs.c.due_at.desc(), jobs.c.id
    )
    return (await tx.execute(query.limit(limit).offset(offset))).all()


async def team_stats(tx: Tx, team: str, max_findings: int | None = None) -> Stats:
    """Returns a team's statistics.

    With `max_findings` they rest on so many of the newest findings, though the profiles count all.
    """
    if (known := await repositories.find_team(tx, team)) is None:
        return stats_of(team)
    c = cases.c
    query = select(cast(c.document, Text)).where(c.repository_id == known, c.found_at.is_not(None))
    newest = query.order_by(c.found_at.desc(), c.result_id, c.finding_index).limit(max_findings)
    found = await learning.parse_cases((await tx.scalars(newest)).all(), team)
    profiles = await learning.rule_profiles(tx, known)
    lessons = (await learning.lesson_list(tx, known)).lessons
    stats = await asyncio.to_thread(stats_of, team, found, profiles, lessons)
    stats = stats.model_copy(
        update={"proposed_rules": await proposals.of_team(tx, known), "cost": await _cost(tx, known)}
    )
    return stats.without_committed((await policy_status(tx, EVERYTHING, known)).exemplars)


async def _cost(tx: Tx, repository_id: int) -> Cost | None:
    months = reversed(calendar_months(now().date()))
    spent = {month.key: await spend(tx, EVERYTHING, month, repository_id) for month in months}
    by_month = {month: each for month, each in spent.items() if each.dollars}
    return Cost(total=Spend.total(by_month.values()), by_month=by_month) if by_month else None


def _summaries(period: Period) -> Select[Any]:
    def findings(condition: ColumnElement[bool]) -> ColumnElement[int]:
        ours = cases.c.repository_id == repos.c.id, _during(period, cases.c.found_at)
        return select(func.count()).where(*ours, condition).scalar_subquery()

    s, paid = spending.c, spending.c.repository_id == repos.c.id
    return select(
        *repos.c["id", "name", "github_id", "active", "removed_at"],
        _of_runs(func.max(rounds.c.created_at)).label("reviewed_at"),
        findings(cases.c.useful).label("useful"),
        findings(cases.c.useful.is_not(None)).label("rated"),
        _total(s.dollars, paid, _during(period, s.created_at)).label("dollars"),
        _total(s.dollars, paid, s.created_at >= today(), s.pull_id != TERMINAL).label("spent_today"),
    )


def _ids(scope: ViewerScope) -> Select[int]:
    return select(repos.c.id).where(scope.covers(repos.c.id))


def _of_runs(figure: ColumnElement[Any]) -> ColumnElement[Any]:
    return select(figure).select_from(rounds.join(pulls)).where(pulls.c.repository_id == repos.c.id).scalar_subquery()


def _total(amount: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(func.coalesce(func.sum(amount), 0)).where(*where).scalar_subquery()


def _named(part: str) -> list[ColumnElement[bool]]:
    return [repos.c.name.icontains(part, autoescape=True)] if part else []


def _found(scope: ViewerScope, period: Period, repository_id: int | None) -> ColumnElement[bool]:
    return _during(period, cases.c.found_at) & _ours(scope, cases.c.repository_id, repository_id)


def _ours(scope: ViewerScope, column: Column[Any], repository_id: int | None) -> ColumnElement[bool]:
    return scope.covers(column) & (true() if repository_id is None else column == repository_id)


def _during(period: Period, moment: Column[Any]) -> ColumnElement[bool]:
    return (moment >= period.start) & (moment < period.end)


def _day(moment: Column[Any]) -> ColumnElement[date]:
    return func.date(moment, type_=Date).label("day")


def _counts(*conditions: ColumnElement[bool]) -> list[ColumnElement[int]]:
    return [func.count().filter(condition) for condition in conditions]
