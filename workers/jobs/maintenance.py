"""The recurring maintenance jobs: removing expired data, and probing the model until halted reviews can resume."""

import asyncio
import logging
import time
from datetime import timedelta

from bot.domain.phrases import count
from bot.domain.tasks import MaintenanceTask
from bot.llm.claude import ping
from bot.llm.model import AccountError, ModelError, TransientError
from bot.store import queue, retention
from bot.store.database import now
from bot.store.queue import HaltedReview
from bot.store.retention import Sweep
from workers.job_context import Defer, JobContext

log = logging.getLogger(__name__)

EXPIRE_EVERY_SECONDS = 3600

MAX_DOUBLINGS = 10


async def expire_data(job: JobContext, task: MaintenanceTask) -> None:
    """Removes expired sessions and data, once an hour."""
    removed_before = now() - timedelta(days=job.settings.purge_after_days)
    cutoff = now() - timedelta(days=job.settings.retention_days)
    for sweep in (retention.session_sweep(), *retention.purge_sweeps(removed_before), *retention.expiry_sweeps(cutoff)):
        await _run_sweep(job, sweep)
    raise Defer(EXPIRE_EVERY_SECONDS)


async def _run_sweep(job: JobContext, sweep: Sweep) -> None:
    while True:
        async with job.read() as tx:
            rows = (await tx.execute(sweep.find)).all()
        if not rows:
            return
        async with job.write() as tx:
            began = time.monotonic()
            await sweep.clear(tx, rows)
        # SQLite has no queue for other processes: they get the lock only if it is free when they look.
        await asyncio.sleep(time.monotonic() - began)


async def probe_model(job: JobContext, task: MaintenanceTask) -> None:
    """Pings the model once a poll while reviews are halted, and resumes them when it answers."""
    async with job.read() as tx:
        reviews = await queue.halted_reviews(tx)
    if not reviews:
        return
    if due := [review for review in reviews if _is_due(review, job.settings.poll_seconds)]:
        try:
            await ping(job.services.model)
        except AccountError as error:
            async with job.write() as tx:
                await queue.update_halted(tx, reviews, str(error))
        except (ModelError, TransientError) as error:
            log.info("The halted reviews wait on: %s", error)
        else:
            async with job.write() as tx:
                await queue.resume_halted(tx, due)
            log.info("The model answers again: resuming %s.", count(len(due), "review"))
    raise Defer(job.settings.poll_seconds)


def _is_due(review: HaltedReview, poll_seconds: float) -> bool:
    """Whether its exponential backoff is over. A gateway may answer the probe and turn the review away every time."""
    polls = (1 << min(review.failed_resumptions, MAX_DOUBLINGS)) - 1
    return (now() - review.since).total_seconds() >= polls * poll_seconds
