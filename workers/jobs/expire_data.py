"""The job that removes what may no longer be kept, every hour."""

import asyncio
import time
from datetime import timedelta

from bot.domain.tasks import Chore
from bot.store import purging, retention, sessions
from bot.store.database import now
from bot.store.sweeps import Sweep
from workers.work import Defer, Work

EVERY_SECONDS = 3600


async def run(work: Work, task: Chore) -> None:
    removed_before = now() - timedelta(days=work.settings.purge_after_days)
    cutoff = now() - timedelta(days=work.settings.retention_days)
    for sweep in (sessions.sweep(), *purging.sweeps(removed_before), *retention.sweeps(cutoff)):
        await _carry_out(work, sweep)
    raise Defer(EVERY_SECONDS)


async def _carry_out(work: Work, sweep: Sweep) -> None:
    while True:
        async with work.read() as tx:
            rows = (await tx.execute(sweep.find)).all()
        if not rows:
            return
        async with work.write() as tx:
            began = time.monotonic()
            await sweep.clear(tx, rows)
        # SQLite has no queue for other processes: they get the lock only if it is free when they look.
        await asyncio.sleep(time.monotonic() - began)
