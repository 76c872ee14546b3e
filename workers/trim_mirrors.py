"""Holding this process's mirrors to their budget. It is not a job, since each worker may have a disk of its own."""

import asyncio
import logging
import time
from datetime import timedelta
from pathlib import Path

from bot.changes.mirror_budget import mirrors_in, trim
from bot.store import purging
from bot.store.database import DATABASE_ERRORS
from workers.cancellation import raise_if_cancelled
from workers.services import Services

log = logging.getLogger(__name__)

POLLS_BETWEEN_TRIMS = 5
REST_PER_WORK = 50  # measuring many mirrors must not keep a core busy
LONGEST_REST_SECONDS = 1800
LONGEST_UNUSED_DAYS = 30


async def keep_trimming(services: Services) -> None:
    """Runs in every process that runs jobs, until it is cancelled."""
    settings = services.settings
    keep = timedelta(days=min(settings.retention_days, LONGEST_UNUSED_DAYS)).total_seconds()
    while True:
        began = time.monotonic()
        try:
            unwanted = await _of_unknown_repositories(services)
            await asyncio.to_thread(trim, settings.mirrors, settings.mirror_budget_gb * 1e9, keep, unwanted)
        except OSError as error:
            log.warning("The mirrors could not be trimmed: %s", error)
        raise_if_cancelled()
        rest = min((time.monotonic() - began) * REST_PER_WORK, LONGEST_REST_SECONDS)
        await asyncio.sleep(max(settings.poll_seconds * POLLS_BETWEEN_TRIMS, rest))


async def _of_unknown_repositories(services: Services) -> set[Path]:
    # Listed first: a repository is recorded before it gets a mirror, so a new one is not taken for a purged one.
    present = await asyncio.to_thread(mirrors_in, services.settings.mirrors)
    if not present:
        return set()
    try:
        async with services.db.read() as tx:
            known = await purging.known_github_ids(tx)
    except DATABASE_ERRORS:  # the cause may be a full disk, so the budget must hold without it
        return set()
    return {path for path in present if int(path.stem) not in known}
