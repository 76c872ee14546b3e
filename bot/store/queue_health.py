"""How the job inbox is doing, for the dashboard, the metrics and the doctor."""

from dataclasses import dataclass

from sqlalchemy import func, select

from bot.store import workers
from bot.store.database import Tx, now
from bot.store.jobs import LANE_IS_FREE, JobState
from bot.store.tables import jobs


@dataclass(frozen=True)
class QueueHealth:
    waiting: int
    """Jobs that could start now. One that is due later, or is behind another of its lane, is not waiting."""
    longest_wait_seconds: float
    running: int
    failed: int
    workers: int


async def queue_health(tx: Tx) -> QueueHealth:
    moment = now()
    ready = jobs.c.state == JobState.QUEUED, jobs.c.due_at <= moment, LANE_IS_FREE
    waiting, since = (await tx.execute(select(func.count(), func.min(jobs.c.due_at)).where(*ready))).one()

    async def count(state: JobState) -> int:
        return await tx.scalar(select(func.count()).where(jobs.c.state == state)) or 0

    return QueueHealth(
        waiting=waiting,
        longest_wait_seconds=(moment - since).total_seconds() if since else 0,
        running=await count(JobState.RUNNING),
        failed=await count(JobState.FAILED),
        workers=await workers.count_alive(tx),
    )
