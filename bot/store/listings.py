"""The dashboard's lists, a page at a time and within the viewer's scope. No list reads a report."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import mode
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, case, func, select, true

from bot.domain.period import Period
from bot.domain.report import PolicyStatus, Verdict
from bot.store.activity import during
from bot.store.database import Tx
from bot.store.jobs import JobState
from bot.store.scope import Scope
from bot.store.spending import TERMINAL, today
from bot.store.tables import cases, jobs, names, pulls, repositories, rounds, spending

Rows = Sequence[Row[*tuple[Any, ...]]]


class Result(StrEnum):
    """What a round came to, in one word."""

    FINDINGS = "findings"
    CLEAN = "clean"
    BLOCKED = "blocked"
    INCOMPLETE = "incomplete"
    SKIPPED = "skipped"
    UNFINISHED = "unfinished"
    FAILED = "failed"


_GIVEN_UP = rounds.c.finished_at.is_(None) & jobs.c.state.in_([JobState.FAILED, JobState.CANCELLED])
_RESULT = case(
    (rounds.c.skipped.is_not(None), Result.SKIPPED.value),
    (_GIVEN_UP, Result.FAILED.value),
    (rounds.c.verdict.is_(None), Result.UNFINISHED.value),
    (rounds.c.verdict == Verdict.FAIL, Result.BLOCKED.value),
    (rounds.c.verdict == Verdict.INCOMPLETE, Result.INCOMPLETE.value),
    (rounds.c.findings > 0, Result.FINDINGS.value),
    else_=Result.CLEAN.value,
)
_SPENT = select(func.sum(spending.c.dollars)).where(spending.c.round_id == rounds.c.id).scalar_subquery()
_REVIEWS = select(
    *rounds.c["id", "pull_id", "head", "findings", "skipped", "created_at"],
    *pulls.c["number", "title", "repository_id"],
    func.coalesce(_SPENT, rounds.c.dollars, 0.0).label("dollars"),  # spending expires, and a report's cost does not
    _RESULT.label("result"),
    repositories.c.name.label("repository"),
).select_from(rounds.join(pulls).join(repositories).outerjoin(jobs, jobs.c.id == rounds.c.job_id))


async def reviews(
    tx: Tx,
    scope: Scope,
    limit: int,
    offset: int = 0,
    *,
    repository_id: int | None = None,
    named: str = "",
    number: int | None = None,
    result: Result | None = None,
    period: Period | None = None,
) -> Rows:
    """Newest first. A review that was resumed is one row."""
    query = _REVIEWS.where(scope.covers(repositories.c.id), rounds.c.resumed_in.is_(None), *_named(named))
    query = query.where(during(period, rounds.c.created_at) if period else true())
    for column, wanted in ((pulls.c.repository_id, repository_id), (pulls.c.number, number), (_RESULT, result)):
        if wanted is not None:
            query = query.where(column == wanted)
    return (await tx.execute(query.order_by(rounds.c.id.desc()).limit(limit).offset(offset))).all()


async def review(tx: Tx, scope: Scope, round_id: int) -> Row[Any] | None:
    later = rounds.alias()
    query = _REVIEWS.add_columns(
        *rounds.c["result_id", "base_branch", "report", "resume_at", "resumed_in", "account_problem", "finished_at"],
        pulls.c.closed_at,
        (rounds.c.base_branch == "").label("expired"),  # as retention leaves it
        select(func.max(later.c.id)).where(later.c.pull_id == rounds.c.pull_id).scalar_subquery().label("newest_id"),
        jobs.c.state.in_([JobState.QUEUED, JobState.RUNNING, JobState.RETRIED]).label("under_way"),
        jobs.c.error.label("cause"),
    )
    return (await tx.execute(query.where(scope.covers(repositories.c.id), rounds.c.id == round_id))).first()


async def pull(tx: Tx, scope: Scope, pull_id: int) -> Row[*tuple[Any, ...]] | None:
    ours = spending.c.repository_id == pulls.c.repository_id, spending.c.pull_id == pulls.c.id
    query = select(
        *pulls.c["id", "number", "title", "repository_id", "closed_at", "paused_by"],
        repositories.c.github_id,
        repositories.c.name.label("repository"),
        _total(spending.c.dollars, *ours, spending.c.round_id.is_(None)).label("reply_dollars"),
    ).select_from(pulls.join(repositories))
    return (await tx.execute(query.where(scope.covers(repositories.c.id), pulls.c.id == pull_id))).first()


async def pull_named(tx: Tx, scope: Scope, name: str, number: int) -> int | None:
    """Returns its id. The repository's name is whole, in any case, and may be a former one."""
    query = select(pulls.c.id).join(names, names.c.repository_id == pulls.c.repository_id)
    wanted = names.c.name == name.lower(), pulls.c.number == number
    return (await tx.execute(query.where(scope.covers(pulls.c.repository_id), *wanted))).scalar_one_or_none()


async def review_failure(tx: Tx, scope: Scope, pull_id: int) -> str | None:
    """Returns why the pull request's newest review job failed, if it did so before it had a round to say it in."""
    query = select(jobs.c.id, jobs.c.error).select_from(pulls.join(repositories))
    query = query.join(jobs, jobs.c.github_id == repositories.c.github_id).where(
        scope.covers(repositories.c.id),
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


async def repository(tx: Tx, scope: Scope, repository_id: int) -> Row[Any] | None:
    query = select(repositories).where(scope.covers(repositories.c.id), repositories.c.id == repository_id)
    return (await tx.execute(query)).first()


async def policy_status(tx: Tx, scope: Scope, repository_id: int) -> PolicyStatus:
    """As the latest review that read the policy found it."""
    read = scope.covers(pulls.c.repository_id), pulls.c.repository_id == repository_id, rounds.c.patches.is_not(None)
    latest = select(rounds.c.id).join(pulls).where(*read).order_by(rounds.c.id.desc()).limit(1)
    report = await tx.scalar(select(rounds.c.report).where(rounds.c.id == await tx.scalar(latest)))
    return PolicyStatus.model_validate((report or {}).get("policy", {}))


async def usual_base_branch(tx: Tx, scope: Scope, repository_id: int) -> str | None:
    """Returns the branch that most recent reviews were against, which stands in for the default branch."""
    ours = scope.covers(pulls.c.repository_id), pulls.c.repository_id == repository_id, rounds.c.base_branch != ""
    recent = select(rounds.c.base_branch).join(pulls).where(*ours).order_by(rounds.c.id.desc()).limit(100)
    branches = (await tx.scalars(recent)).all()
    return mode(branches) if branches else None


async def count_repositories(tx: Tx, scope: Scope) -> int:
    return await tx.scalar(select(func.count()).select_from(_ids(scope).subquery())) or 0


async def repositories_by_name(tx: Tx, scope: Scope, period: Period, limit: int, offset: int, named: str) -> Rows:
    chosen = _ids(scope).where(*_named(named)).order_by(func.lower(repositories.c.name))
    query = _summaries(period).where(repositories.c.id.in_(chosen.limit(limit).offset(offset)))
    return (await tx.execute(query.order_by(func.lower(repositories.c.name)))).all()


async def repositories_by_use(tx: Tx, scope: Scope, period: Period, limit: int) -> Rows:
    """The last to be reviewed come first, and then the last to be installed."""
    order = _of_rounds(func.max(rounds.c.id)).desc().nulls_last(), repositories.c.id.desc()
    chosen = list(await tx.scalars(_ids(scope).order_by(*order).limit(limit)))
    return (await tx.execute(_summaries(period).where(repositories.c.id.in_(chosen)).order_by(*order))).all()


async def troubled_jobs(tx: Tx, scope: Scope, limit: int, offset: int) -> Rows:
    """Those that have failed for good, newest first, and then those that will be tried again by themselves."""
    failed, again = jobs.c.state == JobState.FAILED, (jobs.c.state == JobState.QUEUED) & (jobs.c.failures > 0)
    query = select(
        *jobs.c["id", "kind", "task", "error", "due_at"],
        failed.label("failed"),
        repositories.c.id.label("repository_id"),
        repositories.c.name.label("repository"),
    ).outerjoin(repositories, repositories.c.github_id == jobs.c.github_id)
    query = query.where(scope.covers(repositories.c.id), failed | again).order_by(
        failed.desc(), jobs.c.due_at.desc(), jobs.c.id
    )
    return (await tx.execute(query.limit(limit).offset(offset))).all()


def _ids(scope: Scope) -> Select[int]:
    return select(repositories.c.id).where(scope.covers(repositories.c.id))


def _summaries(period: Period) -> Select[Any]:
    def findings(condition: ColumnElement[bool]) -> ColumnElement[int]:
        ours = cases.c.repository_id == repositories.c.id, during(period, cases.c.found_at)
        return select(func.count()).where(*ours, condition).scalar_subquery()

    s, paid = spending.c, spending.c.repository_id == repositories.c.id
    return select(
        *repositories.c["id", "name", "github_id", "active", "removed_at"],
        _of_rounds(func.max(rounds.c.created_at)).label("reviewed_at"),
        findings(cases.c.useful).label("useful"),
        findings(cases.c.useful.is_not(None)).label("rated"),
        _total(s.dollars, paid, during(period, s.created_at)).label("dollars"),
        _total(s.dollars, paid, s.created_at >= today(), s.pull_id != TERMINAL).label("spent_today"),
    )


def _total(amount: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(func.coalesce(func.sum(amount), 0)).where(*where).scalar_subquery()


def _of_rounds(figure: ColumnElement[Any]) -> ColumnElement[Any]:
    return (
        select(figure)
        .select_from(rounds.join(pulls))
        .where(pulls.c.repository_id == repositories.c.id)
        .scalar_subquery()
    )


def _named(part: str) -> list[ColumnElement[bool]]:
    return [repositories.c.name.icontains(part, autoescape=True)] if part else []
