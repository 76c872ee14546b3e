"""The jobs that keep a check up to date without the model: after a decision, a re-run, a label or a merge group."""

from functools import partial

from bot.domain.tasks import AnswerMergeGroup, LabelChanged, RefreshCheck, RerunCheck, ReviewPull
from bot.github.checks import MERGE_GROUP, find_check, open_check
from bot.github.messages.check import MERGE_QUEUE
from bot.lifecycle.conclusion import SkipReason
from bot.lifecycle.posting import plan_publishing
from bot.store import pulls, queue, repositories, review_runs
from workers.job_context import JobContext, find_previous_write
from workers.pull import check_run, publish
from workers.pull.context import open_pull


async def refresh_check(job: JobContext, task: RefreshCheck) -> None:
    """Brings a pull request's comments and its completed check up to date with what people have decided."""
    async with open_pull(job, task.repository, task.number) as ctx:
        run = await ctx.latest_run()
        # An unfinished run reads the present state when it finishes.
        if not (run and run.finished_at):
            return
        await publish.recover_from_comments(ctx)
        if ctx.stored.author_id is None:
            author = (await ctx.pull()).author
            async with job.write() as tx:
                await pulls.amend(tx, ctx.stored.id, author_id=author.node_id)
        if not task.for_twin:
            # First, since a restored database learns of a decision only from its comment.
            planned = plan_publishing(await ctx.findings(), ctx.stored.gates(ctx.repository.config.comment_on))
            await publish.update_comments(ctx, planned, ctx.links(run.head))
            async with job.write() as tx:
                await check_run.refresh_same_head_pulls(tx, ctx, run.head)
        if run.is_current:
            await check_run.refresh(ctx, run)


async def rerun_check(job: JobContext, task: RerunCheck) -> None:
    """Queues a review for GitHub's Re-run button.

    For a fork the event names no pull request, so the commit finds it.
    """
    async with job.write() as tx:
        repository = await repositories.get_or_create(tx, task.repository)
        for number in task.numbers or await review_runs.pulls_with_head(tx, repository.id, task.head):
            review = ReviewPull(repository=task.repository, number=number, asked=True)
            await queue.add(tx, f"{job.record.key}:{number}", review)


async def follow_label(job: JobContext, task: LabelChanged) -> None:
    """Queues a review if a label bears on why the head was skipped. A reviewed head keeps its result.

    Most labels mean nothing to Keeneye, so it makes no call to GitHub.
    """
    async with job.write() as tx:
        repository = await repositories.get_or_create(tx, task.repository)
        pull_id = await pulls.find(tx, repository.id, task.number)
        last = await review_runs.latest(tx, pull_id) if pull_id else None
        if (
            last
            and last.skipped
            and _label_affects_skip(last.skipped, repository.config.skips_label(task.label), task.added)
        ):
            await queue.add(tx, f"{job.record.key}:review", ReviewPull(repository=task.repository, number=task.number))


def _label_affects_skip(skipped: SkipReason, listed: bool, added: bool) -> bool:
    """Whether the label can change why a head is skipped.

    Any label that goes may be the one that skipped it, since the list may have changed.
    """
    return listed and not skipped.cancels and skipped is not SkipReason.LABEL if added else skipped is SkipReason.LABEL


async def answer_merge_group(job: JobContext, task: AnswerMergeGroup) -> None:
    """Passes the check of a merge group, since each pull request in it had to pass its own to get there."""
    async with job.repository(task.repository) as api:
        find = partial(find_check, api, task.head, MERGE_GROUP)
        if not await (find_previous_write(job, find) if job.record.attempt > 1 else find()):
            await open_check(api, task.head, MERGE_GROUP, MERGE_QUEUE)
