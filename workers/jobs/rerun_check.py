"""The job behind GitHub's Re-run button. For a fork the event names no pull request, so the commit must lead to it."""

from bot.domain.tasks import RerunCheck, ReviewPull
from bot.store import jobs, repositories, rounds
from workers.work import Work


async def run(work: Work, task: RerunCheck) -> None:
    async with work.write() as tx:
        repository = await repositories.remember(tx, task.repository)
        for number in task.numbers or await rounds.pulls_with_head(tx, repository.id, task.head):
            review = ReviewPull(repository=task.repository, number=number, asked=True)
            await jobs.add(tx, f"{work.job.key}:{number}", review)
