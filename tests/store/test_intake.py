"""Webhooks' jobs share commits, on both databases."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import OperationalError

from bot.domain.tasks import PollReactions
from bot.settings import Settings
from bot.store import queue, tables
from bot.store.database import DATABASE_ERRORS, open_database
from bot.web.webhook import JobBatcher


def job(key):
    return queue.NewJob(key, PollReactions(installation_id=1))


async def keys_in(db):
    async with db.read() as tx:
        return list(await tx.scalars(select(tables.jobs.c.key).order_by(tables.jobs.c.id)))


async def test_each_is_answered_only_after_its_own_commit_even_if_another_hangs_up(db):
    intake = JobBatcher(db)

    async def deliver(key):
        await intake.record(job(key))
        assert key in await keys_in(db)

    senders = []
    for number in range(40):  # spread out, so that some arrive in the middle of a commit
        senders.append(asyncio.create_task(deliver(f"{number // 2:02}")))
        await asyncio.sleep(0.001 * (number % 3))
        if number % 10 == 0:
            senders.pop().cancel()
    await asyncio.gather(*senders)

    assert await keys_in(db) == [f"{number:02}" for number in range(20)]


async def test_a_failed_commit_fails_all_that_shared_it_and_no_later_one(db):
    async def rename(old, new):
        async with db.write() as tx:
            await tx.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    intake = JobBatcher(db)
    await rename("jobs", "away")
    answers = await asyncio.gather(intake.record(job("a")), intake.record(job("b")), return_exceptions=True)
    await rename("away", "jobs")
    await intake.record(job("c"))

    assert [isinstance(answer, DATABASE_ERRORS) for answer in answers] == [True, True]
    assert await keys_in(db) == ["c"]


async def test_on_sqlite_a_webhook_waits_behind_two_other_writers_at_most(tmp_path):
    async with open_database(Settings(data_dir=tmp_path)) as db:

        async def write(key):
            async with db.write() as tx:
                await queue.add(tx, key, job(key).task)

        await asyncio.gather(*map(write, "abcdef"), JobBatcher(db).record(job("webhook")))
        assert "webhook" in (await keys_in(db))[:3]


async def test_on_sqlite_a_write_holds_the_lock_from_its_start_or_fails_as_an_outage(tmp_path):
    async with open_database(Settings(data_dir=tmp_path)) as db:
        with closing(sqlite3.connect(tmp_path / "keeneye.db", timeout=0)) as other:
            async with db.write() as tx:
                with pytest.raises(sqlite3.OperationalError, match="locked"):
                    other.execute("BEGIN IMMEDIATE")
                await tx.execute(text("PRAGMA busy_timeout = 0"))
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(OperationalError, match="locked"):
                await JobBatcher(db).record(job("refused"))

        await JobBatcher(db).record(job("later"))
        assert await keys_in(db) == ["later"]


async def test_on_sqlite_a_writer_that_is_cancelled_at_any_moment_leaves_no_lock(tmp_path):
    async with open_database(Settings(data_dir=tmp_path)) as db:

        async def write(key):
            async with db.write() as tx:
                await queue.add(tx, key, job(key).task)

        for turns in range(40):
            writer = asyncio.create_task(write(f"cancelled after {turns}"))
            for _ in range(turns):
                await asyncio.sleep(0.0001 * (turns % 2))
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)
            await JobBatcher(db).record(job(str(turns)))

        async with open_database(Settings(data_dir=tmp_path)) as elsewhere:
            assert {str(turns) for turns in range(40)} <= set(await keys_in(elsewhere))
