"""The job that asks the model once a poll while reviews are halted, and resumes them when it answers."""

import logging

from bot.domain.phrases import count
from bot.domain.tasks import Chore
from bot.llm.model import AccountError, ModelError, PassingFault
from bot.llm.probe import ping
from bot.store import halted
from bot.store.database import now
from bot.store.halted import HaltedReview
from workers.work import Defer, Work

log = logging.getLogger(__name__)

MAX_DOUBLINGS = 10


async def run(work: Work, task: Chore) -> None:
    async with work.read() as tx:
        reviews = await halted.reviews(tx)
    if not reviews:
        return
    if due := [review for review in reviews if _is_due(review, work.settings.poll_seconds)]:
        try:
            await ping(work.services.model)
        except AccountError as error:
            async with work.write() as tx:
                await halted.restate(tx, reviews, str(error))
        except (ModelError, PassingFault) as error:
            log.info("The halted reviews wait on: %s", error)
        else:
            async with work.write() as tx:
                await halted.resume(tx, due)
            log.info("The model answers again: resuming %s.", count(len(due), "review"))
    raise Defer(work.settings.poll_seconds)


def _is_due(review: HaltedReview, poll_seconds: float) -> bool:
    """Exponential backoff, since a gateway may answer the probe and turn the review away every time."""
    polls = (1 << min(review.tries - 1, MAX_DOUBLINGS)) - 1
    return (now() - review.since).total_seconds() >= polls * poll_seconds
