"""The job inbox, on both databases."""

import asyncio
from contextlib import suppress

from sqlalchemy import select, update
from sqlalchemy.exc import DBAPIError, IntegrityError

from bot.domain.tasks import PollReactions, RefreshCheck, RepositoryRef, ReviewPull
from bot.settings import Settings
from bot.store import queue, tables
from bot.store.database import open_database


def review_of(number):
    return ReviewPull(
        repository=RepositoryRef(github_id=2**40, name="acme/billing", installation_id=2**41), number=number
    )


async def test_one_job_of_a_pull_request_runs_at_a_time_oldest_first(db):
    async with db.write() as tx:
        for key, number in [("a", 1), ("a", 1), ("b", 1), ("c", 2)]:
            await queue.add(tx, key, review_of(number))
        await queue.add(tx, "later", review_of(3), delay=60)
        running = [await queue.claim(tx, ticket, 60) for ticket in await queue.due(tx, 10)]
        assert [job.key for job in running] == ["a", "c"]
        assert await queue.due(tx, 10) == []

        await queue.finish(tx, running[0])
        assert [(await queue.claim(tx, ticket, 60)).key for ticket in await queue.due(tx, 10)] == ["b"]


async def test_of_many_workers_that_claim_in_one_lane_one_wins(db):
    async def claim(job_id):
        with suppress(IntegrityError):
            async with db.write() as tx:
                return await queue.claim(tx, queue.JobRef(job_id, 0), 60)

    async with db.write() as tx:
        for key in "abcd":
            await queue.add(tx, key, review_of(1))

    assert sum(map(bool, await asyncio.gather(*map(claim, [1, 2, 3, 4] * 2)))) == 1


async def test_a_worker_whose_lease_ended_has_no_say_over_the_job(db):
    async with db.write() as tx:
        await queue.add(tx, "a", review_of(1))
        [ticket] = await queue.due(tx, 10)
        late = await queue.claim(tx, ticket, lease=-1)
        await queue.requeue_abandoned(tx)
        assert await queue.claim(tx, ticket, 60) is None
        successor = await queue.claim(tx, *await queue.due(tx, 10), 60)

        await queue.finish(tx, late)
        assert (await queue.renew(tx, late, 60), await queue.renew(tx, successor, 60)) == (False, True)
        assert (successor.failures, successor.error) == (1, queue.ABANDONED)


async def test_a_worker_frozen_in_a_transaction_holds_up_no_sweep_and_loses_its_locks(postgres_url, tmp_path):
    settings = Settings(database_url=postgres_url, data_dir=tmp_path, lease_seconds=1)
    async with open_database(settings, for_service=True) as db:
        async with db.write() as tx:
            for number in (1, 2):
                await queue.add(tx, str(number), review_of(number))
            locked, other = [await queue.claim(tx, ticket, lease=-1) for ticket in await queue.due(tx, 10)]

        with suppress(DBAPIError):
            async with db.write() as frozen:
                await queue.renew(frozen, locked, 60)
                async with db.write() as tx:
                    await queue.requeue_abandoned(tx)
                    swept = [ticket.id for ticket in await queue.due(tx, 10)]
                async with asyncio.timeout(30), db.write() as tx:
                    await queue.requeue(tx, locked, 0, 0)

        assert swept == [other.id]
        async with db.read() as tx:
            assert len(await queue.due(tx, 10)) == 2


async def test_a_repeating_job_that_failed_can_be_revived(db):
    poll = PollReactions(installation_id=7)
    async with db.write() as tx:
        await queue.ensure_recurring(tx, poll)
        job = await queue.claim(tx, *await queue.due(tx, 10), 60)
        await queue.ensure_recurring(tx, poll)
        assert await queue.due(tx, 10) == []

        await queue.finish(tx, job, "text that PostgreSQL refuses: \0 \ud83d")
        await queue.ensure_recurring(tx, poll)
        assert [ticket.id for ticket in await queue.due(tx, 10)] == [job.id]


async def test_a_busy_installation_does_not_starve_a_quiet_one(db):
    async with db.write() as tx:
        for number in range(1, 31):
            await queue.add(tx, f"busy {number}", review_of(number))
        for ticket in await queue.due(tx, 2):
            await queue.claim(tx, ticket, 60)
        quiet = RepositoryRef(github_id=7, name="others/shop", installation_id=8)
        for number in range(1, 5):
            await queue.add(tx, f"quiet {number}", ReviewPull(repository=quiet, number=number))

        order = [(await queue.claim(tx, ticket, 60)).key for ticket in await queue.due(tx, 6)]
    assert order == ["quiet 1", "quiet 2", "busy 3", "quiet 3", "busy 4", "quiet 4"]


async def test_a_job_that_cannot_be_read_fails_with_a_reason_and_frees_its_lane(db):
    async with db.write() as tx:
        for key in "ab":
            await queue.add(tx, key, review_of(1))
        await tx.execute(update(tables.jobs).where(tables.jobs.c.key == "a").values(task={"kind": "of-the-future"}))
        [unreadable] = await queue.due(tx, 10)
        assert await queue.claim(tx, unreadable, 60) is None
        assert await tx.scalar(select(tables.jobs.c.error).where(tables.jobs.c.state == "failed")) == queue.UNREADABLE

        [following] = await queue.due(tx, 10)
        await queue.finish(tx, await queue.claim(tx, following, 60))
        assert await queue.retry(tx, unreadable.id)
        assert [ticket.id for ticket in await queue.due(tx, 10)] == [unreadable.id]


async def test_a_burst_of_pushes_is_passed_over_together_but_for_what_was_asked_for(db):
    push, asked = review_of(1), review_of(1).model_copy(update={"asked": True})
    refresh = RefreshCheck(repository=push.repository, number=1)
    tasks = {"first": push, "a": push, "asked": asked, "refresh": refresh, "other": review_of(2), "b": push}
    async with db.write() as tx:
        await queue.add_all(tx, [*(queue.NewJob(*pair) for pair in tasks.items()), queue.NewJob("newest", push)])
        await queue.add(tx, "still settling", push, delay=60)
        first = await queue.claim(tx, (await queue.due(tx, 1))[0], 60)

        await queue.skip_superseded(tx, first, await queue.newest_successor(tx, first, within=10))

        done = select(tables.jobs.c.key).where(tables.jobs.c.state == queue.JobState.DONE)
        assert (first.key, sorted(await tx.scalars(done))) == ("first", ["a", "b"])
