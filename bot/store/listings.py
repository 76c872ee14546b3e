"""The dashboard's lists, a page at a time and within the viewer's scope. No list reads a report."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import mode
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, case, func, select

from bot.domain.report import PolicyStatus, Verdict
from bot.store.database import Tx
from bot.store.jobs import JobState
from bot.store.scope import Scope
from bot.store.spending import today
from bot.store.tables import jobs, profiles, pulls, repositories, rounds, spending

Rows = Sequence[Row[*tuple[Any, ...]]]


class Result(StrEnum):
    """What a round came to, in one word."""

    FINDINGS = "findings"
    CLEAN = "clean"
    BLOCKED = "blocked"
    INCOMPLETE = "incomplete"
    SKIPPED = "skipped"
    UNFINISHED = "unfinished"


_RESULT = case(
    (rounds.c.skipped.is_not(None), Result.SKIPPED.value),
    (rounds.c.verdict.is_(None), Result.UNFINISHED.value),
    (rounds.c.verdict == Verdict.FAIL, Result.BLOCKED.value),
    (rounds.c.verdict == Verdict.INCOMPLETE, Result.INCOMPLETE.value),
    (rounds.c.findings > 0, Result.FINDINGS.value),
    else_=Result.CLEAN.value,
)
_REVIEWS = select(
    *rounds.c["id", "head", "findings", "dollars", "skipped", "created_at"],
    *pulls.c["number", "title", "repository_id"],
    _RESULT.label("result"),
    repositories.c.name.label("repository"),
).select_from(rounds.join(pulls).join(repositories))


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
) -> Rows:
    """Newest first."""
    query = _REVIEWS.where(scope.covers(repositories.c.id), *_named(named))
    for column, wanted in ((pulls.c.repository_id, repository_id), (pulls.c.number, number), (_RESULT, result)):
        if wanted is not None:
            query = query.where(column == wanted)
    return (await tx.execute(query.order_by(rounds.c.id.desc()).limit(limit).offset(offset))).all()


async def review(tx: Tx, scope: Scope, round_id: int) -> Row[Any] | None:
    expired = (rounds.c.base_branch == "").label("expired")  # as retention leaves it
    more = *rounds.c["pull_id", "result_id", "base_branch", "report", "resume_at"], expired
    query = _REVIEWS.add_columns(*more).where(scope.covers(repositories.c.id), rounds.c.id == round_id)
    return (await tx.execute(query)).first()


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


async def repositories_by_name(tx: Tx, scope: Scope, limit: int, offset: int, named: str) -> Rows:
    chosen = _ids(scope).where(*_named(named)).order_by(func.lower(repositories.c.name))
    query = _summaries().where(repositories.c.id.in_(chosen.limit(limit).offset(offset)))
    return (await tx.execute(query.order_by(func.lower(repositories.c.name)))).all()


async def repositories_by_use(tx: Tx, scope: Scope, limit: int) -> Rows:
    """The last to be reviewed come first, and then the last to be installed."""
    order = _of_rounds(func.max(rounds.c.id)).desc().nulls_last(), repositories.c.id.desc()
    chosen = list(await tx.scalars(_ids(scope).order_by(*order).limit(limit)))
    return (await tx.execute(_summaries().where(repositories.c.id.in_(chosen)).order_by(*order))).all()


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


def _summaries() -> Select[Any]:
    def total(amount: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[Any]:
        return select(func.coalesce(func.sum(amount), 0)).where(*where).scalar_subquery()

    p, profiled = profiles.c, profiles.c.repository_id == repositories.c.id
    todays = spending.c.created_at >= today()
    return select(
        *repositories.c["id", "name", "github_id", "active", "removed_at"],
        _of_rounds(func.max(rounds.c.created_at)).label("reviewed_at"),
        total(p.useful, profiled).label("useful"),
        total(p.useful + p.noise + p.wrong, profiled).label("rated"),
        total(spending.c.dollars, spending.c.repository_id == repositories.c.id, todays).label("spent_today"),
    )


def _of_rounds(figure: ColumnElement[Any]) -> ColumnElement[Any]:
    return (
        select(figure)
        .select_from(rounds.join(pulls))
        .where(pulls.c.repository_id == repositories.c.id)
        .scalar_subquery()
    )


def _named(part: str) -> list[ColumnElement[bool]]:
    return [repositories.c.name.icontains(part, autoescape=True)] if part else []
