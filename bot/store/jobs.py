"""The job inbox. The database is the truth: a queue only carries ids, and may lose them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import ValidationError
from sqlalchemy import ColumnElement, case, exists, func, select, update

from bot.domain.tasks import TASK, PullTask, RepositoryTask, ReviewPull, Task
from bot.store import rounds
from bot.store.database import Tx, insert, now
from bot.store.tables import jobs

ABANDONED = "The worker that was running this stopped without finishing."
UNREADABLE = "This version of Keeneye cannot read the job. If a newer one recorded it, upgrade the workers and retry."


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    RETRIED = "retried"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Ticket:
    id: int
    attempt: int


@dataclass(frozen=True)
class Job(Ticket):
    key: str
    task: Task
    failures: int
    error: str | None

    def retries(self, job_id: int) -> bool:
        """Whether Retry made this job from that failed one."""
        return self.key == _retry_key(job_id)


@dataclass(frozen=True)
class New:
    key: str
    task: Task
    delay: float = 0


_others = jobs.alias()
LANE_IS_FREE = ~exists().where(_others.c.lane == jobs.c.lane, _others.c.state == JobState.RUNNING)
_QUEUED = jobs.c.state == JobState.QUEUED


async def add(tx: Tx, key: str, task: Task, delay: float = 0) -> bool:
    """False, and nothing done, if a job with this key was ever added."""
    return await add_all(tx, [New(key, task, delay)]) == 1


async def add_all(tx: Tx, new: Sequence[New]) -> int:
    """In one statement. Returns how many were new."""
    rows = [
        {
            "key": job.key,
            "kind": job.task.kind,
            "lane": job.task.lane,
            "installation_id": job.task.installation_id,
            "github_id": job.task.repository.github_id if isinstance(job.task, RepositoryTask) else None,
            "task": job.task.model_dump(mode="json"),
            "state": JobState.QUEUED,
            "created_at": now(),
            "due_at": _after(job.delay),
        }
        for job in new
    ]
    adding = insert(tx, jobs).on_conflict_do_nothing(index_elements=["key"]).returning(jobs.c.id)
    return len((await tx.execute(adding, rows)).all())


async def keep_going(tx: Tx, task: Task) -> None:
    """For a task that repeats: makes sure that its one job exists and has not ended."""
    await add(tx, task.lane, task)
    ended = jobs.c.state.not_in([JobState.QUEUED, JobState.RUNNING])
    await tx.execute(update(jobs).where(jobs.c.key == task.lane, ended).values(_afresh()))


async def hasten(tx: Tx, task: Task) -> None:
    """Ends the pause of a task that repeats."""
    await tx.execute(update(jobs).where(jobs.c.key == task.lane, _QUEUED).values(due_at=now()))


async def due(tx: Tx, limit: int) -> list[Ticket]:
    """The oldest job that may start in each free lane. An installation with fewer jobs running goes first."""
    first = select(func.min(jobs.c.id)).where(_QUEUED, jobs.c.due_at <= now(), LANE_IS_FREE).group_by(jobs.c.lane)
    busy = (
        select(jobs.c.installation_id, func.count().label("running"))
        .where(jobs.c.state == JobState.RUNNING)
        .group_by(jobs.c.installation_id)
        .subquery()
    )
    place = func.row_number().over(partition_by=jobs.c.installation_id, order_by=jobs.c.due_at)
    rows = await tx.execute(
        select(jobs.c.id, jobs.c.attempt)
        .outerjoin(busy, busy.c.installation_id == jobs.c.installation_id)
        .where(jobs.c.id.in_(first))
        .order_by(place + func.coalesce(busy.c.running, 0), jobs.c.due_at)
        .limit(limit)
    )
    return [Ticket(*row) for row in rows]


async def next_due(tx: Tx, after: datetime) -> datetime | None:
    due_at: datetime | None = await tx.scalar(select(func.min(jobs.c.due_at)).where(_QUEUED, jobs.c.due_at > after))
    return due_at


async def claim(tx: Tx, ticket: Ticket, lease: float) -> Job | None:
    """Raises IntegrityError if another transaction takes the lane at the same moment."""
    rows = await tx.execute(
        update(jobs)
        .where(jobs.c.id == ticket.id, jobs.c.attempt == ticket.attempt, _QUEUED, LANE_IS_FREE)
        .values(state=JobState.RUNNING, attempt=ticket.attempt + 1, due_at=_after(lease))
        .returning(jobs)
    )
    row = rows.first()
    if row is None:
        return None
    if task := _readable(row.task):
        return Job(row.id, row.attempt, row.key, task, row.failures, row.error)
    await tx.execute(update(jobs).where(jobs.c.id == row.id).values(_ended(UNREADABLE)))
    return None


async def renew(tx: Tx, job: Job, lease: float) -> bool:
    """False if the job was cancelled, or was given to another worker."""
    return (await tx.execute(update(jobs).where(_held(job)).values(due_at=_after(lease)))).rowcount == 1


async def finish(tx: Tx, job: Job, error: str | None = None) -> None:
    await tx.execute(update(jobs).where(_held(job)).values(_ended(error)))


async def retry(tx: Tx, job_id: int) -> bool:
    """Has a failed job done again. False if there is no such failure."""
    failed = update(jobs).where(jobs.c.id == job_id, jobs.c.state == JobState.FAILED).values(state=JobState.RETRIED)
    row = (await tx.execute(failed.returning(jobs))).first()
    if row is None:
        return False
    task = _readable(row.task)
    if task is None or row.error == UNREADABLE or row.key == task.lane:  # it never began, or repeats under one key
        await tx.execute(update(jobs).where(jobs.c.id == job_id).values(_afresh()))
    else:
        await add(tx, _retry_key(row.id), task)
        await rounds.reopen_for_job(tx, job_id)
    return True


def _retry_key(job_id: int) -> str:
    return f"retry:{job_id}"


async def dismiss(tx: Tx, job_id: int) -> bool:
    """Gives a failed job up. False if there is no such failure."""
    failed = update(jobs).where(jobs.c.id == job_id, jobs.c.state == JobState.FAILED)
    return (await tx.execute(failed.values(state=JobState.CANCELLED))).rowcount == 1


async def put_back(tx: Tx, job: Job, delay: float, failures: int, error: str | None = None) -> None:
    values = {"state": JobState.QUEUED, "due_at": _after(delay), "failures": failures, "error": error}
    await tx.execute(update(jobs).where(_held(job)).values(values))


async def cancel(tx: Tx, by: Job, github_ids: Sequence[int] | None) -> None:
    """Ends the jobs of an installation, or of some of its repositories. A running one stops at its next write."""
    scope = jobs.c.installation_id == by.task.installation_id
    if github_ids is not None:
        scope &= jobs.c.github_id.in_(github_ids)
    live = jobs.c.state.in_([JobState.QUEUED, JobState.RUNNING])
    # A move starts afresh, or a repository that was just transferred here would never be purged.
    state = case((jobs.c.kind == "moved", JobState.QUEUED), else_=JobState.CANCELLED)
    await tx.execute(update(jobs).where(scope, live, jobs.c.lane != by.task.lane).values(state=state))


async def requeue_abandoned(tx: Tx) -> None:
    """Passes over a job that a frozen worker has locked, since waiting for it would hold up all others."""
    expired = select(jobs.c.id).where(jobs.c.state == JobState.RUNNING, jobs.c.due_at < now())
    await tx.execute(
        update(jobs)
        .where(jobs.c.id.in_(expired.with_for_update(skip_locked=True)))
        .values(state=JobState.QUEUED, failures=jobs.c.failures + 1, error=ABANDONED)
    )


async def newest_successor(tx: Tx, job: Job, within: float) -> int | None:
    """The id of the newest job of this kind and lane that came later and is due within so many seconds."""
    newest: int | None = await tx.scalar(
        select(func.max(jobs.c.id)).where(
            jobs.c.lane == job.task.lane,
            jobs.c.kind == job.task.kind,
            jobs.c.id > job.id,
            jobs.c.due_at <= _after(within),
            _QUEUED,
        )
    )
    return newest


async def awaiting_review(tx: Tx, github_id: int, head: str) -> set[int]:
    """The numbers of the pull requests that have a review waiting or running for this head."""
    live = jobs.c.state.in_([JobState.QUEUED, JobState.RUNNING]), jobs.c.github_id == github_id
    query = select(jobs.c.task["number"].as_integer()).where(*live, jobs.c.task["head"].as_string() == head)
    return set(await tx.scalars(query.where(jobs.c.kind == "review")))


async def is_pending(tx: Tx, pull: PullTask, kinds: Collection[str]) -> bool:
    """Whether a job of one of these kinds is waiting or running for the same pull request."""
    live = jobs.c.state.in_([JobState.QUEUED, JobState.RUNNING]), jobs.c.kind.in_(kinds)
    ours = jobs.c.github_id == pull.repository.github_id, jobs.c.task["number"].as_integer() == pull.number
    return bool(await tx.scalar(select(exists().where(*live, *ours))))


async def pushes(tx: Tx, task: ReviewPull) -> list[ReviewPull]:
    """The pull request's tasks that name a pusher, as far as their jobs are kept, those passed over included."""
    named = jobs.c.task["pusher"].as_string().is_not(None)
    stored = await tx.execute(select(jobs.c.task).where(jobs.c.lane == task.lane, named).order_by(jobs.c.id))
    return [ReviewPull.model_validate(each) for each in stored.scalars()]


async def pass_over(tx: Tx, job: Job, successor: int) -> None:
    """Ends the jobs of this kind and lane that wait between the two, except those that someone asked for."""
    between = (jobs.c.lane == job.task.lane, jobs.c.kind == job.task.kind, jobs.c.id > job.id, jobs.c.id < successor)
    await tx.execute(update(jobs).where(*between, _QUEUED, ~jobs.c.task["asked"].as_boolean()).values(_ended(None)))


def _readable(stored: object) -> Task | None:
    try:
        return TASK.validate_python(stored)
    except ValidationError:
        return None


def _ended(error: str | None) -> dict[str, object]:
    return {"state": JobState.FAILED if error else JobState.DONE, "error": error, "due_at": now()}


def _afresh() -> dict[str, object]:
    return {"state": JobState.QUEUED, "due_at": now(), "failures": 0}


def _held(job: Job) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt) & (jobs.c.state == JobState.RUNNING)


def _after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)
