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
from bot.store.jobs import Ticket
from workers.dispatcher import Dispatcher

log = logging.getLogger(__name__)

QUEUE = "keeneye:jobs"
FUNCTION = "run_job"
REDIS_ERRORS = (RedisError, OSError)
TIMEOUT_SECONDS = 5
RESEND_SECONDS = 1
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
FORGOTTEN_AFTER = timedelta(days=1)


def serialize(job: dict[str, Any]) -> bytes:
    """arq's default is pickle, which would let whoever can write to Redis run code here."""
    return json.dumps(job, default=str).encode()


@asynccontextmanager
async def open_redis(url: str) -> AsyncIterator[ArqRedis]:
    """Connects on first use. redis-py reads the URL, since arq's own reader mishandles passwords and TLS."""
    options: dict[str, Any] = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    if url.startswith("rediss:"):
        options["ssl_check_hostname"] = True
    pool = BlockingConnectionPool.from_url(url, **options)
    try:
        yield ArqRedis(pool, job_serializer=serialize, job_deserializer=json.loads, default_queue_name=QUEUE)
    finally:
        await pool.disconnect()


async def feed_queue(redis: ArqRedis, dispatcher: Dispatcher, settings: Settings) -> None:
    """Runs until it is cancelled."""
    sent: dict[Ticket, float] = {}
    lease = settings.lease_seconds

    async def enqueue(tickets: Sequence[Ticket]) -> None:
        nonlocal sent
        sent = {ticket: at for ticket, at in sent.items() if at > time.monotonic() - RESEND_SECONDS}
        try:
            for place, ticket in enumerate(tickets):
                if ticket in sent:
                    continue
                # A killed worker leaves its id locked in Redis, so the id changes with each lease.
                name = f"{ticket.id}:{ticket.attempt}:{int(time.time() // lease)}"
                # arq goes by the time to start, so one long past keeps the dispatcher's fair order.
                turn = LONG_AGO + timedelta(seconds=place)
                await redis.enqueue_job(
                    FUNCTION, ticket.id, ticket.attempt, _job_id=name, _defer_until=turn, _expires=FORGOTTEN_AFTER
                )
                sent[ticket] = time.monotonic()
        except REDIS_ERRORS as error:
            log.warning("Redis is not answering, so jobs wait in the database: %s", error)
            await asyncio.sleep(RESEND_SECONDS)

    await dispatcher.run(enqueue)
