"""The queue on Redis. It carries job ids and nothing else, so an outage only delays them."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from arq.connections import ArqRedis
from redis.asyncio import BlockingConnectionPool
from redis.exceptions import RedisError

from bot.settings import Settings
from bot.store.queue import JobRef
from workers.runtime.dispatcher import Dispatcher

log = logging.getLogger(__name__)

QUEUE = "keeneye:jobs"
FUNCTION = "run_job"
REDIS_ERRORS = (RedisError, OSError)
TIMEOUT_SECONDS = 5
RETRY_SECONDS = 1
QUEUE_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
ENTRY_EXPIRY = timedelta(hours=1)


def serialize(job: dict[str, Any]) -> bytes:
    """Encodes a job as JSON. arq's default is pickle, which would let whoever can write to Redis run code here."""
    return json.dumps(job, default=str).encode()


@asynccontextmanager
async def open_redis(url: str) -> AsyncIterator[ArqRedis]:
    """Connects on first use. redis-py reads the URL, since arq's own reader mishandles passwords and TLS."""
    options: dict[str, Any] = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    if url.startswith("rediss:") and "ssl_cert_reqs=none" not in url:
        options["ssl_check_hostname"] = True
    pool = BlockingConnectionPool.from_url(url, **options)
    try:
        yield ArqRedis(pool, job_serializer=serialize, job_deserializer=json.loads, default_queue_name=QUEUE)
    finally:
        await pool.disconnect()


async def feed_queue(redis: ArqRedis, dispatcher: Dispatcher, settings: Settings) -> None:
    """Puts due jobs on the queue, until it is cancelled."""

    async def enqueue(refs: Sequence[JobRef]) -> None:
        try:
            await enqueue_jobs(redis, refs, int(time.time() // settings.lease_seconds))
        except REDIS_ERRORS as error:
            log.warning("Redis is not answering, so jobs wait in the database: %s", error)
            await asyncio.sleep(RETRY_SECONDS)

    await dispatcher.run(enqueue)


async def enqueue_jobs(redis: ArqRedis, refs: Sequence[JobRef], period: int) -> None:
    """Keeps each job in the queue once. A killed worker leaves its id locked, so ids change with each period."""
    waiting = {name.decode() for name in await redis.zrange(QUEUE, 0, -1)}
    current = tuple(f":{near}" for near in (period, period + 1))  # another process's clock may be ahead
    if outdated := [name for name in waiting if not name.endswith(current)]:
        await redis.zrem(QUEUE, *outdated)
    for place, ref in enumerate(refs):
        name = f"{ref.id}:{ref.attempt}:{period}"
        if name not in waiting:
            # arq goes by the time to start, so one long past keeps the dispatcher's fair order.
            turn = QUEUE_EPOCH + timedelta(seconds=place)
            await redis.enqueue_job(
                FUNCTION, ref.id, ref.attempt, _job_id=name, _defer_until=turn, _expires=ENTRY_EXPIRY
            )
