"""Running one job: its lease, its retries, and what happens when it cannot succeed."""

import asyncio
import logging
from contextlib import suppress

from sqlalchemy.exc import IntegrityError, InterfaceError, OperationalError

from bot.changes.fetch import FetchDenied
from bot.changes.process import GitError
from bot.domain.errors import InputError, first_of
from bot.domain.log_context import logging_about
from bot.domain.redaction import redact
from bot.github.errors import GitHubError, RateLimitedError, RefusedError, UnavailableError
from bot.store import jobs
from bot.store.database import DATABASE_ERRORS
from workers.handlers import HANDLERS
from workers.services import Services
from workers.work import Defer, LeaseLostError, Work

log = logging.getLogger(__name__)

MOST_FAILURES = 5
# About a day: for a job that is trying to say that it gave up, and for the jobs that have nobody to tell.
MOST_SILENT_FAILURES = 100
LONGEST_BACKOFF_LEASES = 15
HOPELESS = (RefusedError, FetchDenied, InputError)
MAY_PASS = (UnavailableError, GitError, *DATABASE_ERRORS)
EXPLAINED = (GitHubError, GitError, InputError)
OUTAGES = (ConnectionError, InterfaceError, OperationalError)  # every running job meets one, and no traceback helps


async def run_job(services: Services, ticket: jobs.Ticket) -> None:
    """Does nothing if the job is no longer there to be claimed, so a ticket may be delivered any number of times."""
    try:
        async with services.db.write_singly() as tx:
            job = await jobs.claim(tx, ticket, services.settings.lease_seconds)
    except IntegrityError:
        return
    except DATABASE_ERRORS as error:
        log.warning("Job %d could not be claimed: %s", ticket.id, error)
        return
    if job:
        services.refresh()
        with logging_about(job.key, job.task, job.id):
            try:
                await _under_lease(Work(services, job))
            except DATABASE_ERRORS as error:
                log.warning("Job %d will run again once its lease ends: %s", job.id, error)
        services.wake()


async def _under_lease(work: Work) -> None:
    attempt, heartbeat = asyncio.create_task(_attempt(work)), asyncio.create_task(_keep_lease(work))
    try:
        await asyncio.wait([attempt, heartbeat], return_when=asyncio.FIRST_COMPLETED)
        if attempt.done():
            attempt.result()
    except asyncio.CancelledError:  # the process is stopping, and another can take over at once
        await _stop(attempt)
        async with work.services.db.write_singly() as tx:
            await jobs.put_back(tx, work.job, 0, work.job.failures)
        raise
    finally:
        await _stop(attempt, heartbeat)


async def _keep_lease(work: Work) -> None:
    with suppress(LeaseLostError):
        while True:
            await asyncio.sleep(work.settings.lease_seconds / 4)
            with suppress(*DATABASE_ERRORS):
                await work.hold()


async def _stop(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _attempt(work: Work) -> None:
    job, handler = work.job, HANDLERS[work.job.task.kind]
    most_failures = MOST_FAILURES if handler.give_up else MOST_SILENT_FAILURES
    try:
        if job.failures >= most_failures and job.error == jobs.ABANDONED:  # it may be what stops its workers
            return await _give_up(work, jobs.ABANDONED, may_pass=True)
        await handler.run(work, job.task)
    except Exception as error:  # noqa: BLE001 (the job's boundary)
        await _handle(work, first_of(error), most_failures)
    else:
        async with work.services.db.write_singly() as tx:
            await jobs.finish(tx, job)


async def _handle(work: Work, error: Exception, most_failures: int) -> None:
    job = work.job
    if isinstance(error, LeaseLostError):
        log.info("Job %d was taken from this worker.", job.id)
    elif isinstance(error, Defer | RateLimitedError):
        async with work.services.db.write_singly() as tx:
            await jobs.put_back(tx, job, error.seconds, 0 if isinstance(error, Defer) else job.failures)
        if isinstance(error, RateLimitedError):
            log.info("Job %d waits %.0f s for GitHub's rate limit.", job.id, error.seconds)
    else:
        explained, hopeless = isinstance(error, EXPLAINED), isinstance(error, HOPELESS)
        traced = None if explained or isinstance(error, OUTAGES) else error
        log.warning("Job %d (%s) failed: %s", job.id, job.task.lane, error, exc_info=traced)
        trouble = "could not use its storage" if isinstance(error, DATABASE_ERRORS) else "met an error of its own"
        reason = str(error) if explained else f"Keeneye {trouble}. Its log tells more under job {job.id}."
        reason = redact(reason, work.settings.secrets)
        if hopeless or job.failures + 1 >= most_failures:
            await work.let_writes_land()  # or this attempt's verdict, or the last one's, could overwrite the reason
            await _give_up(work, reason, may_pass=isinstance(error, MAY_PASS) and not hopeless)
        else:
            await _retry(work, reason)


async def _retry(work: Work, reason: str) -> None:
    lease, failures = work.settings.lease_seconds, work.job.failures
    delay = min(lease / 6 * 2**failures, lease * LONGEST_BACKOFF_LEASES)
    async with work.services.db.write_singly() as tx:
        await jobs.put_back(tx, work.job, delay, failures + 1, reason)


async def _give_up(work: Work, reason: str, may_pass: bool) -> None:
    handler = HANDLERS[work.job.task.kind]
    try:
        if say_so := (may_pass and handler.postpone) or handler.give_up:
            await say_so(work, work.job.task, reason)
    except (Defer, RateLimitedError) as wait:
        async with work.services.db.write_singly() as tx:
            await jobs.put_back(tx, work.job, wait.seconds, MOST_FAILURES - 1, reason)
        return
    except LeaseLostError:
        return
    except RefusedError as error:
        log.warning("Job %d could not report its failure: %s", work.job.id, error)
    except Exception:
        log.exception("Job %d could not report its failure.", work.job.id)
        if work.job.failures < MOST_SILENT_FAILURES:
            await _retry(work, reason)
            return
    async with work.services.db.write_singly() as tx:
        await jobs.finish(tx, work.job, reason)
