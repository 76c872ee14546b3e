"""The reviews that a rejected key, an empty balance or the like has halted, until the model answers again."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Text, cast, exists, func, literal, select, update

from bot.domain.tasks import Repository, ReviewPull
from bot.store import jobs, tables
from bot.store.database import Tx
from bot.store.scope import EVERYTHING, Scope
from bot.store.tables import pulls, repositories, rounds

_JOB_KEY = "resume:"


@dataclass(frozen=True)
class HaltedReview:
    round_id: int
    problem: str
    since: datetime
    tries: int
    """How often a review of this head has been halted."""
    task: ReviewPull


async def reviews(tx: Tx, scope: Scope = EVERYTHING) -> list[HaltedReview]:
    """Newest first: the latest round of each open pull request, unless it has been given a job to go on."""
    other, resuming = rounds.alias(), tables.jobs.alias()
    same_pull = other.c.pull_id == rounds.c.pull_id
    tries = select(func.count()).where(same_pull, other.c.head == rounds.c.head, other.c.account_problem.is_not(None))
    rows = await tx.execute(
        select(
            *rounds.c["id", "account_problem", "finished_at"],
            *repositories.c["github_id", "name", "installation_id"],
            pulls.c.number,
            tables.jobs.c.task,
            tries.scalar_subquery().label("tries"),
        )
        .select_from(rounds.join(pulls).join(repositories).outerjoin(tables.jobs, tables.jobs.c.id == rounds.c.job_id))
        .where(rounds.c.account_problem.is_not(None), rounds.c.finished_at.is_not(None), rounds.c.skipped.is_(None))
        .where(pulls.c.closed_at.is_(None), repositories.c.active, scope.covers(repositories.c.id))
        .where(~exists().where(same_pull, other.c.id > rounds.c.id))
        .where(~exists().where(resuming.c.key == literal(_JOB_KEY) + cast(rounds.c.id, Text)))
    )
    halted = []
    for row in rows:
        repository = Repository(github_id=row.github_id, name=row.name, installation_id=row.installation_id)
        # What a maintainer asked for still holds, for as long as its job is kept.
        task = ReviewPull.model_validate((row.task or {}) | {"repository": repository, "number": row.number})
        halted.append(HaltedReview(row.id, row.account_problem, row.finished_at, row.tries, task))
    return sorted(halted, key=lambda review: -review.round_id)  # in SQL, this could cost the use of the index


async def restate(tx: Tx, halted: Sequence[HaltedReview], problem: str) -> None:
    """Records what is in their way now, since mending one problem can bring out the next."""
    outdated = [review.round_id for review in halted if review.problem != problem]
    await tx.execute(update(rounds).where(rounds.c.id.in_(outdated)).values(account_problem=problem))


async def resume(tx: Tx, halted: Sequence[HaltedReview]) -> None:
    await jobs.add_all(tx, [jobs.New(f"{_JOB_KEY}{review.round_id}", review.task) for review in reversed(halted)])
