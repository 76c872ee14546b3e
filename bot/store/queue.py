"""The job queue, the workers that serve it, and the reviews that wait to be queued again.

The database is the truth: Redis only carries ids, and may lose them. Jobs in one lane run one at a time. A review that
a rejected key, an empty balance or the like has halted waits until the model answers again.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache

from pydantic import SecretStr, ValidationError
from sqlalchemy import (
    ColumnElement,
    Insert,
    ScalarSelect,
    Select,
    Text,
    bindparam,
    case,
    cast,
    delete,
    exists,
    func,
    literal,
    select,
    update,
)

from bot.domain.tasks import TASK, PullTask, RepositoryRef, RepositoryTask, ReviewPull, Task
from bot.settings import Settings
from bot.store import review_runs
from bot.store.database import Tx, dialect_insert, now
from bot.store.repositories import EVERYTHING, ViewerScope
from bot.store.tables import jobs, pulls, repos, rounds, workers

ABANDONED = "The worker that was running this stopped without finishing."
UNREADABLE = "This version of Keeneye cannot read the job. If a newer one recorded it, upgrade the workers and retry."
_RESUME_KEY = "resume:"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    RETRIED = "retried"
    CANCELLED = "cancelled"


_others = jobs.alias()
_LANE_IS_FREE = ~exists().where(_others.c.lane == jobs.c.lane, _others.c.state == JobState.RUNNING)
_QUEUED = jobs.c.state == JobState.QUEUED
_LIVE = jobs.c.state.in_([JobState.QUEUED, JobState.RUNNING])

# These run at every turn of the dispatcher or in every transaction, and cost more to build than to run.
_ATTEMPT = (jobs.c.id == bindparam("job_id")) & (jobs.c.attempt == bindparam("job_attempt"))
_CLAIM = update(jobs).where(_ATTEMPT, _QUEUED, _LANE_IS_FREE).returning(jobs)
_UPDATE_HELD = update(jobs).where(_ATTEMPT, jobs.c.state == JobState.RUNNING)
_NEXT_DUE = select(func.min(jobs.c.due_at)).where(_QUEUED, jobs.c.due_at > bindparam("after"))


@dataclass(frozen=True)
class JobRef:
    """One attempt at a job. It is all that Redis carries, and can be claimed only once."""

    id: int
    attempt: int


@dataclass(frozen=True)
class Job(JobRef):
    key: str
    task: Task
    failures: int
    error: str | None

    def retries(self, job_id: int) -> bool:
        """Whether Retry made this job from that failed one."""
        return self.key == _retry_key(job_id)


@dataclass(frozen=True)
class NewJob:
    key: str
    task: Task
    delay: float = 0


@dataclass(frozen=True)
class QueueHealth:
    waiting: int
    """Jobs that could start now. One that is due later, or is behind another of its lane, is not waiting."""
    longest_wait_seconds: float
    running: int
    failed: int
    workers: int


@dataclass(frozen=True)
class HaltedReview:
    round_id: int
    problem: str
    since: datetime
    failed_resumptions: int
    """How often in a row it was resumed after a passing probe, and halted again."""
    task: ReviewPull


async def add(tx: Tx, key: str, task: Task, delay: float = 0) -> bool:
    """Queues a task. Returns False, and does nothing, if a job with this key was ever added."""
    added = await tx.execute(_insert_if_new(tx).returning(jobs.c.id), _row(NewJob(key, task, delay)))
    return added.first() is not None


async def add_all(tx: Tx, new: Sequence[NewJob]) -> None:
    """Queues several tasks in one statement, except those whose key was ever added."""
    await tx.execute(_insert_if_new(tx), [_row(job) for job in new])


async def ensure_recurring(tx: Tx, task: Task) -> None:
    """Makes sure that a repeating task has its one job, and that the job has not ended."""
    await add(tx, task.lane, task)
    await tx.execute(update(jobs).where(jobs.c.key == task.lane, ~_LIVE).values(_reset()))


async def run_now(tx: Tx, task: Task) -> None:
    """Makes a repeating task's job due at once."""
    await tx.execute(update(jobs).where(jobs.c.key == task.lane, _QUEUED).values(due_at=now()))


async def due(tx: Tx, limit: int) -> list[JobRef]:
    """Returns the oldest job that may start in each free lane. An installation with fewer jobs running goes first."""
    return [JobRef(*row) for row in await tx.execute(_due_query(limit), {"now": now()})]


@cache
def _due_query(limit: int) -> Select[int, int]:
    is_due = jobs.c.due_at <= bindparam("now")
    first = select(func.min(jobs.c.id)).where(_QUEUED, is_due, _LANE_IS_FREE).group_by(jobs.c.lane)
    busy = (
        select(jobs.c.installation_id, func.count().label("running"))
        .where(jobs.c.state == JobState.RUNNING)
        .group_by(jobs.c.installation_id)
        .subquery()
    )
    place = func.row_number().over(partition_by=jobs.c.installation_id, order_by=jobs.c.due_at)
    return (
        select(jobs.c.id, jobs.c.attempt)
        .outerjoin(busy, busy.c.installation_id == jobs.c.installation_id)
        .where(jobs.c.id.in_(first))
        .order_by(place + func.coalesce(busy.c.running, 0), jobs.c.due_at)
        .limit(limit)
    )


async def next_due(tx: Tx, after: datetime) -> datetime | None:
    """Returns when the first job that is not due by `after` becomes due."""
    due_at: datetime | None = await tx.scalar(_NEXT_DUE, {"after": after})
    return due_at


async def claim(tx: Tx, ref: JobRef, lease: float) -> Job | None:
    """Takes a job for `lease` seconds. Returns None if it is gone, its lane is busy, or its task is unreadable.

    Raises IntegrityError if another transaction takes the lane at the same moment.
    """
    running = {"state": JobState.RUNNING, "attempt": ref.attempt + 1, "due_at": _after(lease)}
    row = (await tx.execute(_CLAIM, {"job_id": ref.id, "job_attempt": ref.attempt, **running})).first()
    if row is None:
        return None
    if task := _parse_task(row.task):
        return Job(row.id, row.attempt, row.key, task, row.failures, row.error)
    await tx.execute(update(jobs).where(jobs.c.id == row.id).values(_ended(UNREADABLE)))
    return None


async def renew(tx: Tx, job: Job, lease: float) -> bool:
    """Extends a job's lease. Returns False if the job was cancelled, or was given to another worker."""
    return await _update_held(tx, job, {"due_at": _after(lease)})


async def finish(tx: Tx, job: Job, error: str | None = None) -> None:
    """Ends a job that this worker still holds: as failed if there is an error, and otherwise as done."""
    await _update_held(tx, job, _ended(error))


async def requeue(tx: Tx, job: Job, delay: float, failures: int, error: str | None = None) -> None:
    """Hands back a job that this worker still holds, to be run again after `delay` seconds."""
    values = {"state": JobState.QUEUED, "due_at": _after(delay), "failures": failures, "error": error}
    await _update_held(tx, job, values)


async def requeue_abandoned(tx: Tx) -> None:
    """Queues again the jobs whose lease has run out.

    It skips any that a frozen worker has locked, since waiting for that one would hold up all others.
    """
    expired = select(jobs.c.id).where(jobs.c.state == JobState.RUNNING, jobs.c.due_at < now())
    await tx.execute(
        update(jobs)
        .where(jobs.c.id.in_(expired.with_for_update(skip_locked=True)))
        .values(state=JobState.QUEUED, failures=jobs.c.failures + 1, error=ABANDONED)
    )


async def cancel(tx: Tx, by: Job, github_ids: Sequence[int] | None) -> None:
    """Ends the jobs of an installation, or of some of its repositories. A running one stops at its next write."""
    scope = jobs.c.installation_id == by.task.installation_id
    if github_ids is not None:
        scope &= jobs.c.github_id.in_(github_ids)
    # A move starts afresh, or a repository that was just transferred here would never be purged.
    state = case((jobs.c.kind == "moved", JobState.QUEUED), else_=JobState.CANCELLED)
    await tx.execute(update(jobs).where(scope, _LIVE, jobs.c.lane != by.task.lane).values(state=state))


async def retry(tx: Tx, job_id: int) -> bool:
    """Queues a failed job again. Returns False if there is no such failure."""
    failed = update(jobs).where(jobs.c.id == job_id, jobs.c.state == JobState.FAILED).values(state=JobState.RETRIED)
    row = (await tx.execute(failed.returning(jobs))).first()
    if row is None:
        return False
    task = _parse_task(row.task)
    if task is None or row.error == UNREADABLE or row.key == task.lane:  # it never began, or repeats under one key
        await tx.execute(update(jobs).where(jobs.c.id == job_id).values(_reset()))
    else:
        await add(tx, _retry_key(row.id), task)
        await review_runs.reopen_for_job(tx, job_id)
    return True


async def dismiss(tx: Tx, job_id: int) -> bool:
    """Cancels a failed job. Returns False if there is no such failure."""
    failed = update(jobs).where(jobs.c.id == job_id, jobs.c.state == JobState.FAILED)
    return (await tx.execute(failed.values(state=JobState.CANCELLED))).rowcount == 1


async def newest_successor(tx: Tx, job: Job, within: float) -> int | None:
    """Returns the id of the newest later job of this kind and lane that is due within so many seconds."""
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


async def skip_superseded(tx: Tx, job: Job, successor: int) -> None:
    """Ends the jobs of this kind and lane that wait between the two, except those that someone asked for."""
    between = (jobs.c.lane == job.task.lane, jobs.c.kind == job.task.kind, jobs.c.id > job.id, jobs.c.id < successor)
    await tx.execute(update(jobs).where(*between, _QUEUED, ~jobs.c.task["asked"].as_boolean()).values(_ended(None)))


async def awaiting_review(tx: Tx, github_id: int, head: str) -> set[int]:
    """Returns the numbers of the pull requests that have a review waiting or running for this head."""
    live = _LIVE, jobs.c.github_id == github_id
    query = select(jobs.c.task["number"].as_integer()).where(*live, jobs.c.task["head"].as_string() == head)
    return set(await tx.scalars(query.where(jobs.c.kind == "review")))


async def is_pending(tx: Tx, pull: PullTask, kinds: Collection[str]) -> bool:
    """Whether a job of one of these kinds is waiting or running for the same pull request."""
    live = _LIVE, jobs.c.kind.in_(kinds)
    ours = jobs.c.github_id == pull.repository.github_id, jobs.c.task["number"].as_integer() == pull.number
    return bool(await tx.scalar(select(exists().where(*live, *ours))))


async def pushes(tx: Tx, task: ReviewPull) -> list[ReviewPull]:
    """Returns the pull request's stored tasks that name a pusher, including those that were skipped."""
    named = jobs.c.task["pusher"].as_string().is_not(None)
    stored = await tx.execute(select(jobs.c.task).where(jobs.c.lane == task.lane, named).order_by(jobs.c.id))
    return [ReviewPull.model_validate(each) for each in stored.scalars()]


async def heartbeat(tx: Tx, worker: str, seconds: float, keys: dict[str, str]) -> None:
    """Records that a worker is alive for so many seconds more, and the fingerprints of its keys."""
    alive = {"alive_until": _after(seconds), "fingerprints": keys}
    await tx.execute(
        dialect_insert(tx, workers).values(id=worker, **alive).on_conflict_do_update(index_elements=["id"], set_=alive)
    )


async def remove_worker(tx: Tx, worker: str) -> None:
    """Forgets a worker that is stopping, and any that have died."""
    await tx.execute(delete(workers).where((workers.c.id == worker) | (workers.c.alive_until < now())))


async def count_workers(tx: Tx) -> int:
    return await tx.scalar(select(func.count()).where(workers.c.alive_until > now())) or 0


def key_fingerprints(settings: Settings, of_private_key: str) -> dict[str, str]:
    """Returns, by setting, a digest that tells one key from another without giving it away."""
    found = {"private_key": of_private_key}
    for name in ("app_id", f"{settings.provider}_api_key", f"{settings.provider}_workspace_id"):
        if value := getattr(settings, name, None):
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            found[name] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return found


async def count_key_mismatches(tx: Tx, keys: dict[str, str]) -> Counter[str]:
    """Counts, by setting, the living workers whose key has another fingerprint than these."""
    alive = await tx.scalars(select(workers.c.fingerprints).where(workers.c.alive_until > now()))
    return Counter(name for theirs in alive if theirs for name in keys if theirs.get(name) != keys[name])


async def queue_health(tx: Tx) -> QueueHealth:
    moment = now()
    ready = _QUEUED, jobs.c.due_at <= moment, _LANE_IS_FREE
    waiting, since = (await tx.execute(select(func.count(), func.min(jobs.c.due_at)).where(*ready))).one()

    async def count(state: JobState) -> int:
        return await tx.scalar(select(func.count()).where(jobs.c.state == state)) or 0

    return QueueHealth(
        waiting=waiting,
        longest_wait_seconds=(moment - since).total_seconds() if since else 0,
        running=await count(JobState.RUNNING),
        failed=await count(JobState.FAILED),
        workers=await count_workers(tx),
    )


async def halted_reviews(tx: Tx, scope: ViewerScope = EVERYTHING) -> list[HaltedReview]:
    """Returns the halted reviews of open pull requests that have no job to resume them yet, newest first."""
    rows = await tx.execute(
        select(
            *rounds.c["id", "account_problem", "finished_at"],
            *repos.c["github_id", "name", "installation_id"],
            pulls.c.number,
            jobs.c.task,
            _failed_resumptions().label("failed_resumptions"),
        )
        .select_from(rounds.join(pulls).join(repos).outerjoin(jobs, jobs.c.id == rounds.c.job_id))
        .where(rounds.c.account_problem.is_not(None), rounds.c.finished_at.is_not(None), rounds.c.skipped.is_(None))
        .where(pulls.c.closed_at.is_(None), repos.c.active, scope.covers(repos.c.id))
        .where(_awaits_resumption())
    )
    halted = []
    for row in rows:
        repository = RepositoryRef(github_id=row.github_id, name=row.name, installation_id=row.installation_id)
        # What a maintainer asked for still holds, for as long as its job is kept.
        task = ReviewPull.model_validate((row.task or {}) | {"repository": repository, "number": row.number})
        halted.append(HaltedReview(row.id, row.account_problem, row.finished_at, row.failed_resumptions, task))
    return sorted(halted, key=lambda review: -review.round_id)  # in SQL, this could cost the use of the index


async def update_halted(tx: Tx, halted: Sequence[HaltedReview], problem: str) -> None:
    """Records what halts these reviews now, since mending one problem can bring out the next."""
    outdated = [review.round_id for review in halted if review.problem != problem]
    await tx.execute(update(rounds).where(rounds.c.id.in_(outdated)).values(account_problem=problem))


async def resume_halted(tx: Tx, halted: Sequence[HaltedReview]) -> None:
    """Queues a job for each of these reviews, oldest first."""
    await add_all(tx, [NewJob(f"{_RESUME_KEY}{review.round_id}", review.task) for review in reversed(halted)])


@cache  # an alias copies every column, and each overview and poll asks this
def _awaits_resumption() -> ColumnElement[bool]:
    """Whether a run is its pull request's latest, and has no job to resume it."""
    other, resuming = rounds.alias(), jobs.alias()
    has_later = exists().where(other.c.pull_id == rounds.c.pull_id, other.c.id > rounds.c.id)
    return ~has_later & ~exists().where(resuming.c.key == literal(_RESUME_KEY) + cast(rounds.c.id, Text))


@cache
def _failed_resumptions() -> ScalarSelect[int]:
    """Counts the halted runs of a run's head since the last one that anything but a probe began."""
    run, its_job, halted = rounds.alias(), jobs.alias(), rounds.alias()
    resumed = exists().where(its_job.c.id == run.c.job_id, its_job.c.key.startswith(_RESUME_KEY))
    begun_anew = exists().where(run.c.pull_id == halted.c.pull_id, run.c.id >= halted.c.id, ~resumed)
    same_head = halted.c.pull_id == rounds.c.pull_id, halted.c.head == rounds.c.head
    return select(func.count()).where(*same_head, halted.c.account_problem.is_not(None), ~begun_anew).scalar_subquery()


def _insert_if_new(tx: Tx) -> Insert:
    return dialect_insert(tx, jobs).on_conflict_do_nothing(index_elements=["key"])


def _row(job: NewJob) -> dict[str, object]:
    return {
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


def _retry_key(job_id: int) -> str:
    return f"retry:{job_id}"


def _parse_task(stored: object) -> Task | None:
    try:
        return TASK.validate_python(stored)
    except ValidationError:
        return None


def _ended(error: str | None) -> dict[str, object]:
    return {"state": JobState.FAILED if error else JobState.DONE, "error": error, "due_at": now()}


def _reset() -> dict[str, object]:
    return {"state": JobState.QUEUED, "due_at": now(), "failures": 0}


async def _update_held(tx: Tx, job: Job, values: Mapping[str, object]) -> bool:
    """Sets a job's columns if this attempt still holds it, and returns whether it does."""
    return (await tx.execute(_UPDATE_HELD, {"job_id": job.id, "job_attempt": job.attempt, **values})).rowcount == 1


def _after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)
