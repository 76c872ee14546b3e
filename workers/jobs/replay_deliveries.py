"""The job that finds the webhooks which GitHub could not deliver, and records them as the webhook would have.

It fetches their payloads rather than ask GitHub to deliver them again. That works while the public address or the
secret is still wrong, keeps their order, and lets an old event be checked against the present before it counts.
"""

import logging
from contextlib import aclosing
from datetime import datetime, timedelta

from pydantic import ValidationError

from bot.domain.log_context import DELIVERY, logging_about
from bot.domain.tasks import Chore
from bot.github.app import App
from bot.github.deliveries import Page, body_of, pages
from bot.github.errors import RefusedError, UnavailableError
from bot.github.webhooks import Order, interpret, may_need_work
from bot.store import deliveries, jobs
from bot.store.deliveries import Missed, Outcome
from workers.steps.hindsight import Hindsight
from workers.work import Defer, Work

log = logging.getLogger(__name__)

POLLS_BETWEEN_LOOKS = 3
SHORTEST_PAUSE_SECONDS = 30
LISTED_WITHIN = timedelta(minutes=10)  # an attempt can take a while to appear in the log
BATCH = 100
MOST_FAILURES = 20


async def run(work: Work, task: Chore) -> None:
    for step in (_find_missed, _replay_missed):  # what an earlier look has found need not wait for a new one
        try:
            await step(work)
        except (RefusedError, UnavailableError) as error:
            no_log = isinstance(error, RefusedError) and error.status == 404  # as on an old Enterprise Server
            log.log(logging.DEBUG if no_log else logging.WARNING, "Missed deliveries must wait: %s", error)
    raise Defer(max(POLLS_BETWEEN_LOOKS * work.settings.poll_seconds, SHORTEST_PAUSE_SECONDS))


async def _find_missed(work: Work) -> None:
    async with work.read() as tx:
        since = await deliveries.unread_from(tx)
    missed, first_page = await _read_log(work.services.app, since)
    for start in range(0, len(missed), BATCH):
        async with work.write() as tx:
            await deliveries.note(tx, missed[start : start + BATCH])
    async with work.write() as tx:
        await deliveries.mark_read(tx, first_page.read_at - LISTED_WITHIN)
        if newest := next((it for it in first_page.attempts if not it.came_before_setup), None):
            await deliveries.note_outcome(tx, Outcome(newest.delivered_at, newest.status_code))


async def _read_log(app: App, since: datetime | None) -> tuple[list[Missed], Page]:
    missed: dict[str, Missed] = {}
    made_good, first_page = set(), None
    async with aclosing(pages(app)) as log_pages:
        async for page in log_pages:
            first_page = first_page or page
            unread = [it for it in page.attempts if since is None or it.delivered_at >= since]
            made_good |= {it.guid for it in unread if it.succeeded and it.redelivery}
            for it in unread:
                if not it.succeeded and may_need_work(it.event, it.action):
                    missed[it.guid] = Missed(it.guid, it.id, it.event, it.delivered_at)  # the earliest attempt stays
            if len(unread) < len(page.attempts):
                break
    assert first_page
    return [one for one in missed.values() if one.guid not in made_good], first_page


async def _replay_missed(work: Work) -> None:
    while True:
        async with work.read() as tx:
            batch = await deliveries.unsettled(tx, BATCH)
        if not batch:
            return
        hindsight = Hindsight(work)
        for missed in batch:
            try:
                await _replay(work, missed, hindsight)
            except (RefusedError, UnavailableError):
                await _count_failure(work, missed)
                raise


async def _replay(work: Work, missed: Missed, hindsight: Hindsight) -> None:
    key, order, task = DELIVERY + missed.guid, await _order(work.services.app, missed), None
    if order and (not order.owner or work.settings.allows(order.owner)):
        task = await hindsight.revise(order.task, missed.delivered_at)
    async with work.write() as tx:
        if order and task:
            await jobs.add(tx, key, task, work.settings.settle_seconds * order.settles)
        await deliveries.settle(tx, missed.guid)
    if task:
        with logging_about(key, task):
            log.info("Replayed a missed delivery: %s.", task.kind)
        work.services.wake()


async def _order(app: App, missed: Missed) -> Order | None:
    try:
        return interpret(missed.event, await body_of(app, missed.attempt_id))
    except ValidationError:
        log.warning("Delivery %s cannot be replayed: it is not the JSON that a GitHub App receives.", missed.guid)
    except RefusedError as error:
        if error.status != 404:
            raise
        log.warning("Delivery %s cannot be replayed: GitHub no longer has it.", missed.guid)
    return None


async def _count_failure(work: Work, missed: Missed) -> None:
    async with work.write() as tx:
        await deliveries.count_failure(tx, missed.guid)
        if missed.failures + 1 >= MOST_FAILURES:
            log.warning("Giving up on delivery %s. Redeliver it from the App's Advanced tab.", missed.guid)
            await deliveries.settle(tx, missed.guid)
