"""Runs one job: picks the handler for its kind, keeps its lease, and retries it or reports its failure."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy.exc import IntegrityError, InterfaceError, OperationalError

from bot.changes.fetch import FetchDeniedError
from bot.changes.git import GitError
from bot.domain.errors import InputError, unwrap_group
from bot.domain.redaction import redact
from bot.domain.tasks import log_context
from bot.github.errors import GitHubError, RateLimitedError, RefusedError, UnavailableError
from bot.store import queue
from bot.store.database import DATABASE_ERRORS
from workers.job_context import Defer, JobContext, LeaseLostError, Services
from workers.jobs import (
    access,
    checks,
    commands,
    deliveries,
    maintainer_comments,
    maintenance,
    reactions,
    replies,
    review,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Handler:
    run: Callable[[JobContext, Any], Awaitable[None]]
    give_up: Callable[[JobContext, Any, str], Awaitable[None]] | None = None
    """Tells whoever is waiting that the job has failed, and why."""
    postpone: Callable[[JobContext, Any, str], Awaitable[None]] | None = None
    """In place of `give_up` after faults that may pass. It may raise Defer, for one more attempt."""


HANDLERS: dict[str, _Handler] = {
    "review": _Handler(review.review_pull, review.give_up, review.postpone),
    "refresh": _Handler(checks.refresh_check),
    "label": _Handler(checks.follow_label),
    "command": _Handler(commands.run_command),
    "record": _Handler(maintainer_comments.record_comment),
    "listen": _Handler(replies.read_reply),
    "resolved": _Handler(replies.explain_resolving),
    "question": _Handler(replies.answer_question, replies.give_up_question),
    "rerun": _Handler(checks.rerun_check),
    "merge-group": _Handler(checks.answer_merge_group),
    "moved": _Handler(access.follow_move),
    "access": _Handler(access.track_access),
    "poll": _Handler(reactions.poll_reactions),
    "poll-pull": _Handler(reactions.poll_pull),
    "replay": _Handler(deliveries.replay_deliveries),
    "expire": _Handler(maintenance.expire_data),
    "probe": _Handler(maintenance.probe_model),
}

MAX_FAILURES = 5
# About a day: for a job that is trying to say that it gave up, and for the jobs that have nobody to tell.
MAX_SILENT_FAILURES = 100
MAX_BACKOFF_LEASES = 15
PERMANENT = (RefusedError, FetchDeniedError, InputError)
RETRYABLE = (UnavailableError, GitError, *DATABASE_ERRORS)
USER_FACING = (GitHubError, GitError, InputError)
OUTAGES = (ConnectionError, InterfaceError, OperationalError)  # every running job meets one, and no traceback helps


async def run_job(services: Services, ref: queue.JobRef) -> None:
    """Claims a job and makes one attempt at it.

    It does nothing if the job is no longer there to be claimed, so `ref` may be delivered any number of times.
    """
    lease_ends_at = time.time() + services.settings.lease_seconds
    try:
        async with services.db.write() as tx:
            record = await queue.claim(tx, ref, services.settings.lease_seconds)
    except IntegrityError:
        return
    except DATABASE_ERRORS as error:
        log.warning("Job %d could not be claimed: %s", ref.id, error)
        return
    if record:
        services.refresh()
        with log_context(record.key, record.task, record.id):
            try:
                await _under_lease(JobContext(services, record, lease_ends_at))
            except DATABASE_ERRORS as error:
                log.warning("Job %d will run again once its lease ends: %s", record.id, error)
        services.wake()


async def _under_lease(job: JobContext) -> None:
    attempt, heartbeat = asyncio.create_task(_attempt(job)), asyncio.create_task(_keep_lease(job))
    try:
        await asyncio.wait([attempt, heartbeat], return_when=asyncio.FIRST_COMPLETED)
        if attempt.done():
            attempt.result()
    except asyncio.CancelledError:  # the process is stopping, and another can take over at once
        await _cancel(attempt)
        async with job.services.db.write() as tx:
            await queue.requeue(tx, job.record, 0, job.record.failures)
        raise
    finally:
        await _cancel(attempt, heartbeat)


async def _keep_lease(job: JobContext) -> None:
    with suppress(LeaseLostError):
        while True:
            await asyncio.sleep(job.settings.lease_seconds / 4)
            with suppress(*DATABASE_ERRORS):
                await job.renew_lease()


async def _cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _attempt(job: JobContext) -> None:
    handler = HANDLERS[job.record.task.kind]
    max_failures = MAX_FAILURES if handler.give_up else MAX_SILENT_FAILURES
    try:
        if (
            job.record.failures >= max_failures and job.record.error == queue.ABANDONED
        ):  # it may be what stops its workers
            return await _give_up(job, queue.ABANDONED, retryable=True)
        await handler.run(job, job.record.task)
    except Exception as error:  # noqa: BLE001 (the job's boundary)
        await _handle_failure(job, unwrap_group(error), max_failures)
    else:
        async with job.services.db.write() as tx:
            await queue.finish(tx, job.record)


async def _handle_failure(job: JobContext, error: Exception, max_failures: int) -> None:
    if isinstance(error, LeaseLostError):
        log.info("Job %d was taken from this worker.", job.record.id)
    elif isinstance(error, Defer | RateLimitedError):
        async with job.services.db.write() as tx:
            await queue.requeue(tx, job.record, error.seconds, 0 if isinstance(error, Defer) else job.record.failures)
        if isinstance(error, RateLimitedError):
            log.info("Job %d waits %.0f s for GitHub's rate limit.", job.record.id, error.seconds)
    else:
        explained, permanent = isinstance(error, USER_FACING), isinstance(error, PERMANENT)
        traced = None if explained or isinstance(error, OUTAGES) else error
        log.warning("Job %d (%s) failed: %s", job.record.id, job.record.task.lane, error, exc_info=traced)
        trouble = "could not use its storage" if isinstance(error, DATABASE_ERRORS) else "met an error of its own"
        reason = str(error) if explained else f"Keeneye {trouble}. Its log tells more under job {job.record.id}."
        reason = redact(reason, job.settings.secrets)
        if permanent or job.record.failures + 1 >= max_failures:
            # Or this attempt's verdict, or the last one's, could overwrite the reason.
            await job.wait_for_pending_writes()
            await _give_up(job, reason, retryable=isinstance(error, RETRYABLE) and not permanent)
        else:
            await _retry(job, reason)


async def _retry(job: JobContext, reason: str) -> None:
    lease, failures = job.settings.lease_seconds, job.record.failures
    delay = min(lease / 6 * 2**failures, lease * MAX_BACKOFF_LEASES)
    async with job.services.db.write() as tx:
        await queue.requeue(tx, job.record, delay, failures + 1, reason)


async def _give_up(job: JobContext, reason: str, retryable: bool) -> None:
    handler = HANDLERS[job.record.task.kind]
    try:
        if report_failure := (retryable and handler.postpone) or handler.give_up:
            await report_failure(job, job.record.task, reason)
    except (Defer, RateLimitedError) as wait:
        async with job.services.db.write() as tx:
            await queue.requeue(tx, job.record, wait.seconds, MAX_FAILURES - 1, reason)
        return
    except LeaseLostError:
        return
    except RefusedError as error:
        log.warning("Job %d could not report its failure: %s", job.record.id, error)
    except Exception:
        log.exception("Job %d could not report its failure.", job.record.id)
        if job.record.failures < MAX_SILENT_FAILURES:
            await _retry(job, reason)
            return
    async with job.services.db.write() as tx:
        await queue.finish(tx, job.record, reason)
