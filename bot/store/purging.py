"""Deleting everything of the repositories that the App was uninstalled from."""

import uuid
from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import delete, select, update

from bot.store.database import Tx
from bot.store.retention import emptied_jobs
from bot.store.sweeps import PULLS_A_BATCH, Rows, Sweep, deleting
from bot.store.tables import (
    cases,
    comment_backlog,
    events,
    jobs,
    keys,
    lesson_backlog,
    lessons,
    names,
    organisations,
    profiles,
    pulls,
    rate_limits,
    recent_cases,
    refusals,
    repositories,
    silenced,
    spending,
    write_buckets,
)


def sweeps(removed_before: datetime) -> Iterator[Sweep]:
    """It can stop anywhere, and goes on from there the next time."""
    r = repositories.c
    due = (r.removed_at <= removed_before) & r.github_id.is_not(None)
    yield from emptied_jobs(jobs.c.github_id.in_(select(r.github_id).where(due)))
    staying = select(r.installation_id).where(r.installation_id.is_not(None), r.removed_at.is_(None) | ~due)
    ended = select(r.installation_id).where(due, r.installation_id.not_in(staying))
    yield from emptied_jobs(jobs.c.installation_id.in_(ended))
    for table in (write_buckets, rate_limits, refusals, organisations):
        yield deleting(table, table.c.installation_id.in_(ended))
    yield deleting(organisations, organisations.c.github_id.in_(select(r.github_id).where(due)))

    async def detach(tx: Tx, rows: Rows) -> None:
        """In one step, so that a reinstall finds either all of its past or none."""
        nameless = {"name": f"purged-{uuid.uuid4().hex}", "github_id": None, "installation_id": None}
        if gone := await tx.scalar(
            update(repositories).where(r.id == rows[0].id, due).values(nameless).returning(r.id)
        ):
            for table in (names, keys, profiles, lessons, lesson_backlog, comment_backlog):
                await tx.execute(delete(table).where(table.c.repository_id == gone))

    yield Sweep(select(r.id).where(due).limit(1), detach)
    is_detached = r.removed_at.is_not(None) & r.github_id.is_(None)
    detached = select(r.id).where(is_detached)
    yield deleting(pulls, pulls.c.repository_id.in_(detached), PULLS_A_BATCH)
    for table in (events, recent_cases, cases, silenced, spending):
        yield deleting(table, table.c.repository_id.in_(detached))
    yield deleting(repositories, is_detached, batch=1)


async def known_github_ids(tx: Tx) -> set[int]:
    return set(await tx.scalars(select(repositories.c.github_id).where(repositories.c.github_id.is_not(None))))
