"""The job that finds the webhooks which GitHub could not deliver, and records them as the webhook would have.

It fetches their payloads rather than ask GitHub to deliver them again. That works while the public address or the
secret is still wrong, keeps their order, and lets an old event be checked against the present before it counts.
"""

import logging
from contextlib import aclosing
from datetime import datetime, timedelta

from pydantic import ValidationError

from bot.domain.tasks import (
    DELIVERY_KEY_PREFIX,
    MaintenanceTask,
    RepositoryRef,
    RepositoryTask,
    RunCommand,
    Task,
    log_context,
)
from bot.github.app import App
from bot.github.deliveries import DeliveryPage, body_of, pages
from bot.github.errors import RefusedError, UnavailableError
from bot.github.webhooks import JobRequest, may_need_work, parse_webhook
from bot.store import deliveries, queue
from bot.store.deliveries import DeliveryStatus, MissedDelivery
from workers.installations import current_repositories
from workers.job_context import Defer, JobContext

log = logging.getLogger(__name__)

POLLS_BETWEEN_SCANS = 3
MIN_PAUSE_SECONDS = 30
MAX_LOG_DELAY = timedelta(minutes=10)  # an attempt can take a while to appear in the log
BATCH_SIZE = 100
MAX_FAILURES = 20


async def replay_deliveries(job: JobContext, task: MaintenanceTask) -> None:
    for step in (_find_missed, _replay_missed):  # what an earlier look has found need not wait for a new one
        try:
            await step(job)
        except (RefusedError, UnavailableError) as error:
            no_log = isinstance(error, RefusedError) and error.status == 404  # as on an old Enterprise Server
            log.log(logging.DEBUG if no_log else logging.WARNING, "Missed deliveries must wait: %s", error)
    raise Defer(max(POLLS_BETWEEN_SCANS * job.settings.poll_seconds, MIN_PAUSE_SECONDS))


async def _find_missed(job: JobContext) -> None:
    async with job.read() as tx:
        since = await deliveries.unread_from(tx)
    missed, first_page = await _read_log(job.services.app, since)
    for start in range(0, len(missed), BATCH_SIZE):
        async with job.write() as tx:
            await deliveries.add_missed(tx, missed[start : start + BATCH_SIZE])
    async with job.write() as tx:
        await deliveries.mark_read(tx, first_page.read_at - MAX_LOG_DELAY)
        if newest := next((it for it in first_page.attempts if not it.came_before_setup), None):
            await deliveries.record_status(tx, DeliveryStatus(newest.delivered_at, newest.status_code))


async def _read_log(app: App, since: datetime | None) -> tuple[list[MissedDelivery], DeliveryPage]:
    missed: dict[str, MissedDelivery] = {}
    redelivered, first_page = set(), None
    async with aclosing(pages(app)) as log_pages:
        async for page in log_pages:
            first_page = first_page or page
            unread = [it for it in page.attempts if since is None or it.delivered_at >= since]
            redelivered |= {it.guid for it in unread if it.succeeded and it.redelivery}
            for it in unread:
                if not it.succeeded and may_need_work(it.event, it.action):
                    # The log runs backwards, so the earliest attempt stays.
                    missed[it.guid] = MissedDelivery(it.guid, it.id, it.event, it.delivered_at)
            if len(unread) < len(page.attempts):
                break
    assert first_page
    return [one for one in missed.values() if one.guid not in redelivered], first_page


async def _replay_missed(job: JobContext) -> None:
    while True:
        async with job.read() as tx:
            batch = await deliveries.unsettled(tx, BATCH_SIZE)
        if not batch:
            return
        refresher = _ReplayedTaskRefresher(job)
        for missed in batch:
            try:
                await _replay(job, missed, refresher)
            except (RefusedError, UnavailableError):
                await _count_failure(job, missed)
                raise


class _ReplayedTaskRefresher:
    """Brings a late event's task up to date, so that it undoes nothing done since.

    It asks GitHub once for each installation, so keep one only for a short while.
    """

    def __init__(self, job: JobContext) -> None:
        self._work = job
        self._installations: dict[int, dict[int, RepositoryRef] | None] = {}

    async def refresh(self, task: Task, happened_at: datetime) -> Task | None:
        """Returns the task as it applies now, or None if nothing is left to do."""
        if not isinstance(task, RepositoryTask):
            return task
        if task.installation_id not in self._installations:
            self._installations[task.installation_id] = await current_repositories(self._work, task.installation_id)
        repository = (self._installations[task.installation_id] or {}).get(task.repository.github_id)
        if repository is None:
            return None
        if isinstance(task, RunCommand):  # an override or a pause goes by when it was said
            task = task.model_copy(update={"received_at": happened_at})
        return task.model_copy(update={"repository": repository})


async def _replay(job: JobContext, missed: MissedDelivery, refresher: _ReplayedTaskRefresher) -> None:
    key, request, task = DELIVERY_KEY_PREFIX + missed.guid, await _job_request(job.services.app, missed), None
    if request and (not request.owner or job.settings.allows(request.owner)):
        task = await refresher.refresh(request.task, missed.delivered_at)
    async with job.write() as tx:
        if request and task:
            await queue.add(tx, key, task, job.settings.settle_seconds * request.debounce)
        await deliveries.settle(tx, missed.guid)
    if task:
        with log_context(key, task):
            log.info("Replayed a missed delivery: %s.", task.kind)
        job.services.wake()


async def _job_request(app: App, missed: MissedDelivery) -> JobRequest | None:
    try:
        return parse_webhook(missed.event, await body_of(app, missed.attempt_id))
    except ValidationError:
        log.warning("Delivery %s cannot be replayed: it is not the JSON that a GitHub App receives.", missed.guid)
    except RefusedError as error:
        if error.status != 404:
            raise
        log.warning("Delivery %s cannot be replayed: GitHub no longer has it.", missed.guid)
    return None


async def _count_failure(job: JobContext, missed: MissedDelivery) -> None:
    async with job.write() as tx:
        await deliveries.count_failure(tx, missed.guid)
        if missed.failures + 1 >= MAX_FAILURES:
            log.warning("Giving up on delivery %s. Redeliver it from the App's Advanced tab.", missed.guid)
            await deliveries.settle(tx, missed.guid)
