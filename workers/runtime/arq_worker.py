"""The runner for `keeneye worker`: arq takes ids from Redis."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from arq.connections import ArqRedis
from arq.worker import Worker, func

from bot.store.queue import JobRef
from workers.job_context import Services
from workers.runtime.arq_queue import FUNCTION, QUEUE, REDIS_ERRORS, feed_queue, serialize
from workers.runtime.dispatcher import Dispatcher
from workers.runtime.pool import open_pool

log = logging.getLogger(__name__)

MAX_JOB_SECONDS = 6 * 3600
RECONNECT_SECONDS = 1


class _Worker(Worker):
    async def start_jobs(self, job_ids: list[bytes]) -> None:
        """Skips the ids that this worker is running. arq trusts a lock in Redis for that, which Redis may lose."""
        await super().start_jobs([name for name in job_ids if name.decode() not in self.tasks])


async def run_arq_worker(services: Services, dispatcher: Dispatcher, redis: ArqRedis) -> None:
    """Runs jobs from Redis, and reconnects after an outage, until it is cancelled."""
    async with open_pool(services) as pool, asyncio.TaskGroup() as group:

        async def run(ctx: dict[Any, Any], job_id: int, attempt: int) -> None:
            # The job belongs to the pool rather than to arq, so that it outlives the loss of Redis.
            job = pool.start(JobRef(job_id, attempt))
            with suppress(asyncio.CancelledError):  # arq would log it as the job's failure
                # arq leaves a running job in the queue, where every poll of every worker examines it. A killed
                # worker's would stay for hours, and enough of them would hide the jobs behind.
                with suppress(*REDIS_ERRORS):
                    await redis.zrem(QUEUE, ctx["job_id"])
                await asyncio.wait([job])

        group.create_task(feed_queue(redis, dispatcher, services.settings))
        while True:
            worker = _Worker(
                [func(run, name=FUNCTION, max_tries=1)],
                redis_pool=redis,
                queue_name=QUEUE,
                handle_signals=False,
                max_jobs=services.settings.max_jobs,
                job_timeout=MAX_JOB_SECONDS,
                keep_result=0,
                poll_delay=0.05,
                health_check_interval=services.settings.lease_seconds,
                retry_jobs=False,
                job_serializer=serialize,
                job_deserializer=json.loads,
            )
            await _until_redis_is_lost(worker)
            await asyncio.sleep(RECONNECT_SECONDS)


async def _until_redis_is_lost(worker: Worker) -> None:
    main = asyncio.create_task(worker.main())
    try:
        await asyncio.shield(main)
    except REDIS_ERRORS as error:
        log.warning("Redis is not answering; the worker will reconnect: %s", error)
    finally:
        # On Python 3.11, redis-py loses a cancellation that arrives just as it finishes sending.
        while running := [task for task in (main, *worker.tasks.values()) if not task.done()]:
            for task in (main, *worker.job_tasks.values()):
                task.cancel()
            await asyncio.wait(running, timeout=0.1)
        await asyncio.gather(main, *worker.tasks.values(), return_exceptions=True)
