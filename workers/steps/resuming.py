"""When a review that was interrupted goes on by itself. None means that it does not."""

import random
from datetime import datetime, timedelta

from bot.domain.report import Interruption
from bot.store import rounds, spending
from bot.store.database import Tx, now
from workers.steps.desk import Desk

# After an outage a review goes on after 1, 2, 4… polls: for about ten hours in all.
MOST_RESUMPTIONS = 9


async def after(tx: Tx, desk: Desk, interruption: Interruption | None) -> datetime | None:
    if interruption is Interruption.DAILY_CAP:
        return spending.tomorrow()
    return await after_outage(tx, desk) if interruption is Interruption.OUTAGE else None


async def after_outage(tx: Tx, desk: Desk) -> datetime | None:
    """It varies, or the reviews that one outage brought down together would meet again."""
    resumptions = await rounds.count_for_job(tx, desk.known.id, desk.work.job.id) - 1
    wait = desk.work.settings.poll_seconds * 2**resumptions * random.uniform(1, 1.25)
    return now() + timedelta(seconds=wait) if resumptions < MOST_RESUMPTIONS else None
