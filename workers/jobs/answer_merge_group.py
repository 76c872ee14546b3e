"""The job that lets a merge queue's group through. Each of its pull requests had to pass the check to get there."""

from functools import partial

from bot.domain.tasks import AnswerMergeGroup
from bot.github.checks import MERGE_GROUP, find_check, open_check
from bot.github.messages.check import MERGE_QUEUE
from workers.steps.looking import look_twice
from workers.work import Work


async def run(work: Work, task: AnswerMergeGroup) -> None:
    async with work.repository(task.repository) as api:
        find = partial(find_check, api, task.head, MERGE_GROUP)
        if not await (look_twice(work, find) if work.job.attempt > 1 else find()):
            await open_check(api, task.head, MERGE_GROUP, MERGE_QUEUE)
