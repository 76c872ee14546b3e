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
class Handler:
    run: Callable[[JobContext, Any], Awaitable[None]]
    give_up: Callable[[JobContext, Any, str], Awaitable[None]] | None = None
    """Tells whoever is waiting that the job has failed, and why."""
    postpone: Callable[[JobContext, Any, str], Awaitable[None]] | None = None
    """In place of `give_up` after faults that may pass. It may raise Defer, for one more attempt."""


HANDLERS: dict[str, Handler] = {
    "review": Handler(review.review_pull, review.give_up, review.postpone),
    "refresh": Handler(checks.refresh_check),
    "label": Handler(checks.follow_label),
    "command": Handler(commands.run_command),
    "record": Handler(maintainer_comments.record_comment),
    "listen": Handler(replies.read_reply),
    "resolved": Handler(replies.explain_resolving),
    "question": Handler(replies.answer_question, replies.give_up_question),
    "rerun": Handler(checks.rerun_check),
    "merge-group": Handler(checks.answer_merge_group),
    "moved": Handler(access.follow_move),
    "access": Handler(access.track_access),
    "poll": Handler(reactions.poll_reactions),
    "poll-pull": Handler(reactions.poll_pull),
    "replay": Handler(deliveries.replay_deliveries),
    "expire": Handler(maintenance.expire_data),
    "probe": Handler(maintenance.probe_model),
}

MAX_FAILURES = 5
# About a day: for a job that is trying to say that it gave up, and for the jobs that have nobody to tell.
MAX_SILENT_FAILURES = 100
MAX_BACKOFF_LEASES = 15
PERMANENT = (RefusedError, FetchDeniedError, InputError)
RETRYABLE = (UnavailableError, GitError, *DATABASE_ERRORS)
USER_FACING = (GitHubError, GitError, InputError)
OUTAGES = (ConnectionError, InterfaceError, OperationalError)  # every running job meets one, and no traceback helps


async def run_job(services: Services, ticket: queue.JobRef) -> None:
    """Does nothing if the job is no longer there to be claimed, so a ticket may be delivered any number of times."""
    lease_ends_at = time.time() + services.settings.lease_seconds
    try:
        async with services.db.write() as tx:
            job = await queue.claim(tx, ticket, services.settings.lease_seconds)
    except IntegrityError:
        return
    except DATABASE_ERRORS as error:
        log.warning("Job %d could not be claimed: %s", ticket.id, error)
        return
    if job:
        services.refresh()
        with log_context(job.key, job.task, job.id):
            try:
                await _under_lease(JobContext(services, job, lease_ends_at))
            except DATABASE_ERRORS as error:
                log.warning("Job %d will run again once its lease ends: %s", job.id, error)
        services.wake()


async def _under_lease(work: JobContext) -> None:
    attempt, heartbeat = asyncio.create_task(_attempt(work)), asyncio.create_task(_keep_lease(work))
    try:
        await asyncio.wait([attempt, heartbeat], return_when=asyncio.FIRST_COMPLETED)
        if attempt.done():
            attempt.result()
    except asyncio.CancelledError:  # the process is stopping, and another can take over at once
        await _cancel(attempt)
        async with work.services.db.write() as tx:
            await queue.requeue(tx, work.job, 0, work.job.failures)
        raise
    finally:
        await _cancel(attempt, heartbeat)


async def _keep_lease(work: JobContext) -> None:
    with suppress(LeaseLostError):
        while True:
            await asyncio.sleep(work.settings.lease_seconds / 4)
            with suppress(*DATABASE_ERRORS):
                await work.hold()


async def _cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _attempt(work: JobContext) -> None:
    job, handler = work.job, HANDLERS[work.job.task.kind]
    max_failures = MAX_FAILURES if handler.give_up else MAX_SILENT_FAILURES
    try:
        if job.failures >= max_failures and job.error == queue.ABANDONED:  # it may be what stops its workers
            return await _give_up(work, queue.ABANDONED, retryable=True)
        await handler.run(work, job.task)
    except Exception as error:  # noqa: BLE001 (the job's boundary)
        await _handle_failure(work, unwrap_group(error), max_failures)
    else:
        async with work.services.db.write() as tx:
            await queue.finish(tx, job)


async def _handle_failure(work: JobContext, error: Exception, max_failures: int) -> None:
    job = work.job
    if isinstance(error, LeaseLostError):
        log.info("Job %d was taken from this worker.", job.id)
    elif isinstance(error, Defer | RateLimitedError):
        async with work.services.db.write() as tx:
            await queue.requeue(tx, job, error.seconds, 0 if isinstance(error, Defer) else job.failures)
        if isinstance(error, RateLimitedError):
            log.info("Job %d waits %.0f s for GitHub's rate limit.", job.id, error.seconds)
    else:
        explained, permanent = isinstance(error, USER_FACING), isinstance(error, PERMANENT)
        traced = None if explained or isinstance(error, OUTAGES) else error
        log.warning("Job %d (%s) failed: %s", job.id, job.task.lane, error, exc_info=traced)
        trouble = "could not use its storage" if isinstance(error, DATABASE_ERRORS) else "met an error of its own"
        reason = str(error) if explained else f"Keeneye {trouble}. Its log tells more under job {job.id}."
        reason = redact(reason, work.settings.secrets)
        if permanent or job.failures + 1 >= max_failures:
            await (
                work.wait_for_pending_writes()
            )  # or this attempt's verdict, or the last one's, could overwrite the reason
            await _give_up(work, reason, retryable=isinstance(error, RETRYABLE) and not permanent)
        else:
            await _retry(work, reason)


async def _retry(work: JobContext, reason: str) -> None:
    lease, failures = work.settings.lease_seconds, work.job.failures
    delay = min(lease / 6 * 2**failures, lease * MAX_BACKOFF_LEASES)
    async with work.services.db.write() as tx:
        await queue.requeue(tx, work.job, delay, failures + 1, reason)


async def _give_up(work: JobContext, reason: str, retryable: bool) -> None:
    handler = HANDLERS[work.job.task.kind]
    try:
        if report_failure := (retryable and handler.postpone) or handler.give_up:
            await report_failure(work, work.job.task, reason)
    except (Defer, RateLimitedError) as wait:
        async with work.services.db.write() as tx:
            await queue.requeue(tx, work.job, wait.seconds, MAX_FAILURES - 1, reason)
        return
    except LeaseLostError:
        return
    except RefusedError as error:
        log.warning("Job %d could not report its failure: %s", work.job.id, error)
    except Exception:
        log.exception("Job %d could not report its failure.", work.job.id)
        if work.job.failures < MAX_SILENT_FAILURES:
            await _retry(work, reason)
            return
    async with work.services.db.write() as tx:
        await queue.finish(tx, work.job, reason)
