"""The buckets that pace writes, on both databases."""

import asyncio

from bot.store import rate_limits

HOURLY = (rate_limits.TokenBucket("hourly", burst=3, seconds_each=3600),)


async def hours_to_wait(db, installation=1, max_wait=1e9):
    async with db.write() as tx:
        return round(await rate_limits.reserve_write(tx, installation, HOURLY, max_wait) / 3600)


async def test_after_a_burst_each_writer_gets_its_own_turn(db):
    assert sorted(await asyncio.gather(*(hours_to_wait(db) for _ in range(6)))) == [0, 0, 0, 1, 2, 3]
    assert await hours_to_wait(db, installation=2) == 0


async def test_a_turn_too_far_off_is_not_booked(db):
    assert [await hours_to_wait(db, max_wait=60) for _ in range(6)] == [0, 0, 0, 1, 1, 1]
