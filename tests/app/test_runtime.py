"""The arq runner, in the test's own process."""

import asyncio

from arq.constants import in_progress_key_prefix, job_key_prefix

from bot.store.queue import JobRef
from tests.support.worker import open_worker
from workers.runtime.arq_queue import enqueue_jobs, open_redis
from workers.runtime.arq_worker import run_arq_worker
from workers.runtime.dispatcher import Dispatcher

NO_SUCH_JOB = JobRef(999, 0)


async def test_a_running_job_that_is_offered_again_after_redis_was_emptied_logs_no_error(
    repo, github, model, redis, tmp_path, caplog
):
    async def until_finished(ref):
        async with asyncio.timeout(30):
            while await queue.exists(f"{job_key_prefix}{ref.id}:{ref.attempt}:{period}"):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    slow = model.hold("find")
    pull = repo.open_pull()
    async with open_worker(github, model, tmp_path, lease_seconds=3600) as worker, open_redis(redis.url) as queue:
        [review] = await worker.waiting("review")
        runner = asyncio.create_task(run_arq_worker(worker.services, Dispatcher(worker.db, 3600), queue))
        try:
            await asyncio.to_thread(slow.wait_until_reached)
            [lock] = await queue.keys(f"{in_progress_key_prefix}{review.id}:*")
            period = int(lock.split(b":")[-1])
            redis.flush()
            await enqueue_jobs(queue, [review, NO_SUCH_JOB], period)  # as a dispatcher that looked before the claim
            await until_finished(NO_SUCH_JOB)
            slow.release()
            await until_finished(review)
        finally:
            runner.cancel()
            await asyncio.wait([runner])

    assert len(pull.reviews) == 1
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
