"""The review job: opens the check, reviews the head, posts the findings and completes the check.

Each step starts from what is stored, so the job can run any number of times.
"""

from dataclasses import replace

from bot.changes.mirror import HeadMovedError
from bot.domain.report import Report, Verdict
from bot.domain.tasks import RefreshCheck, ReviewPull
from bot.github.errors import RefusedError, UnavailableError
from bot.github.payloads import Pull
from bot.lifecycle.conclusion import SkipReason
from bot.policy.config import Config
from bot.review.stages.verdict import with_verdict
from bot.store import findings, pulls, queue, review_runs
from bot.store.database import Tx, now
from bot.store.review_runs import ReviewRun
from workers.job_context import Defer, JobContext
from workers.pull import check_run, publish, run_review
from workers.pull.context import PullContext, SupersededError, open_pull
from workers.pull.fetch import fetch_code

UNKNOWN_PUSHER = "someone unknown"  # no login has a space


async def review_pull(job: JobContext, task: ReviewPull) -> None:
    """Reviews a pull request's head, unless it has its check already or a newer push is queued."""
    if not task.asked and await _skip_if_newer_push(job):
        return
    async with open_pull(job, task.repository, task.number) as ctx:
        pull = await ctx.pull()
        await publish.recover_from_comments(ctx)
        await _record_state(ctx, pull)
        if run := await _start_or_resume_run(ctx, task, pull):
            try:
                run = await _review_and_publish(ctx, task, pull, run)
            except (HeadMovedError, SupersededError) as change:
                why = change.why if isinstance(change, SupersededError) else SkipReason.SUPERSEDED
                await check_run.skip(ctx, run, why)
                raise Defer(job.settings.settle_seconds) from None
        else:
            run = await ctx.latest_run()
    if pull.is_open and run and run.resume_at:  # the job that promised it may have been cancelled since
        raise Defer.until(run.resume_at)


async def give_up(job: JobContext, task: ReviewPull, reason: str) -> None:
    """Ends the check as incomplete, with the reason."""
    await _end_incomplete(job, task, reason, for_good=True)


async def postpone(job: JobContext, task: ReviewPull, reason: str) -> None:
    """Like `give_up`, but the check says when the review will go on, and Defer is raised until then."""
    run = await _end_incomplete(job, task, reason, for_good=False)
    if run and run.resume_at:
        raise Defer.until(run.resume_at)


async def _skip_if_newer_push(job: JobContext) -> bool:
    """Skips this job, and those in between, if a newer push is queued. Returns whether it did."""
    async with job.read() as tx:
        successor = await queue.newest_successor(tx, job.record, job.settings.settle_seconds)
    if successor:
        async with job.services.db.write() as tx:
            await queue.skip_superseded(tx, job.record, successor)
    return successor is not None


async def _record_state(ctx: PullContext, pull: Pull) -> None:
    """Stores the pull request's title and author, and whether it has been closed, merged or reopened."""
    if not pull.is_open:
        await publish.reconcile_sent_reviews(ctx)  # no later review will look for them, and they still get votes
    elif (pull.title, pull.author.node_id) != (ctx.stored.title, ctx.stored.author_id):
        async with ctx.write() as tx:
            await pulls.amend(tx, ctx.stored.id, title=pull.title, author_id=pull.author.node_id)
    was_open = ctx.stored.closed_at is None
    if pull.merged or pull.is_open != was_open:
        last = await ctx.latest_run()
        async with ctx.write() as tx:
            await pulls.set_closed(tx, ctx.stored.id, not pull.is_open)
            if pull.merged:
                await findings.record_merge(tx, ctx.stored.id)
            if last:
                await check_run.refresh_same_head_pulls(tx, ctx, last.head)
            # Pull requests with the same head have gone on without it, or its check promises to go on.
            if last and (pull.is_open or last.resume_at or last.account_problem):
                await queue.add(
                    tx,
                    f"{ctx.job.record.key}:state",
                    RefreshCheck(repository=ctx.repository.ref, number=ctx.number),
                )


async def _end_incomplete(job: JobContext, task: ReviewPull, reason: str, for_good: bool) -> ReviewRun | None:
    async with open_pull(job, task.repository, task.number) as ctx:
        if not (run := await _run_to_fail(ctx, task)):
            return await ctx.latest_run()
        async with job.read() as tx:
            resume_at = None if for_good else await run_review.resume_time_after_outage(tx, ctx)
        report = run.report or Report(verdict=Verdict.INCOMPLETE).under(ctx.repository.config.gates())
        failures = tuple(dict.fromkeys([*report.failures, reason]))
        # Stored only once it is shown: until then, another attempt may yet finish the review.
        failed = replace(run, report=with_verdict(report.but(failures=failures)), resume_at=resume_at)
        return await check_run.complete(ctx, failed)


async def _run_to_fail(ctx: PullContext, task: ReviewPull) -> ReviewRun | None:
    """Returns the run whose check reports the failure: this job's own, or else the present head's.

    If GitHub will not say which head that is, it is any unfinished run.
    """
    last = await ctx.latest_run()
    unfinished = last if last and not last.finished_at else None
    if unfinished and unfinished.job_id == ctx.job.record.id:
        return unfinished  # a newer head has a job of its own, which may well succeed
    try:
        pull = await ctx.pull()
    except (RefusedError, UnavailableError):
        if unfinished:
            return unfinished
        raise
    return await _start_or_resume_run(ctx, task, pull)


async def _start_or_resume_run(ctx: PullContext, task: ReviewPull, pull: Pull) -> ReviewRun | None:
    """Returns the run to work on, or None if the head needs none.

    An unfinished run is taken up again, or closed if it is out of date.
    """
    last, job_id, resumed = await ctx.latest_run(), ctx.job.record.id, None
    if last:
        ours = last.job_id == job_id
        asked_anew = task.asked and not (ours or ctx.job.record.retries(last.job_id))
        current = (last.head, last.base_branch) == (pull.head.sha, pull.base.ref) and not asked_anew
        if not last.finished_at:
            if current and pull.is_open:
                return last if ours else await ctx.amend(last, job_id=job_id)
            await check_run.skip(ctx, last, SkipReason.SUPERSEDED if pull.is_open else SkipReason.CLOSED)
        elif current and not last.skipped:
            is_due = last.resume_at and last.resume_at <= now()
            if not (is_due or (last.account_problem and not ours)):
                return None
            resumed = last
    if not pull.is_open:
        return None
    async with ctx.write() as tx:
        begun = await review_runs.begin(tx, ctx.stored.id, job_id, pull.head.sha, pull.base.ref)
        if resumed:
            await review_runs.mark_resumed(tx, resumed, begun)
        if last and last.head != begun.head:
            await check_run.refresh_same_head_pulls(tx, ctx, last.head)
    return await check_run.ensure_open(ctx, begun, may_exist=False)


async def _review_and_publish(ctx: PullContext, task: ReviewPull, pull: Pull, run: ReviewRun) -> ReviewRun:
    run = await check_run.ensure_open(ctx, run)
    code = await fetch_code(ctx, pull)
    if run.report is None:
        if (gates := code.policy.config.gates(code.change)) != ctx.stored.gates(gates.default_comment_on):
            async with ctx.write() as tx:
                await pulls.save_gates(tx, ctx.stored.id, gates)
        if not task.asked and (why := await _reason_to_skip(ctx, task, pull, code.policy.config)):
            await publish.reconcile_sent_reviews(ctx)
            return await check_run.skip(ctx, run, why)
        run = await run_review.review_head(ctx, task, pull, code, run)
    assert run.report is not None
    links = ctx.links(run.head, code.fetched.merge_base)
    await publish.publish(ctx, pull, run.report, code.change, links, code.policy.config.max_comments)
    return await check_run.complete(ctx, run)


async def _reason_to_skip(ctx: PullContext, task: ReviewPull, pull: Pull, config: Config) -> SkipReason | None:
    if config.skips_author(pull.author.login) and all(map(config.skips_author, await _pushers(ctx, task, pull))):
        return SkipReason.AUTHOR
    if config.skips_base_branch(pull.base.ref):
        return SkipReason.BASE_BRANCH
    if ctx.stored.paused_by:
        return SkipReason.PAUSED
    if any(config.skips_label(label.name) for label in pull.labels or ()):
        return SkipReason.LABEL
    return SkipReason.DRAFT if pull.draft and not config.drafts else None


async def _pushers(ctx: PullContext, task: ReviewPull, pull: Pull) -> set[str]:
    """Returns everyone who has pushed to the branch. Only the events say so, since a commit can name any author."""
    async with ctx.write() as tx:
        pushes = await queue.pushes(tx, task)
        pushers = {*(ctx.stored.pushers or ()), *(push.pusher for push in pushes if push.pusher)}
        if not await _pushes_lead_to(tx, ctx, pushes, pull.head.sha):
            pushers.add(UNKNOWN_PUSHER)  # an event can be late, and a push to a closed pull request has none
        await pulls.amend(tx, ctx.stored.id, pushers=sorted(pushers))
    return pushers


async def _pushes_lead_to(tx: Tx, ctx: PullContext, pushes: list[ReviewPull], head: str | None) -> bool:
    """Whether the pushes lead to `head` without a gap, from the opening or from a head that was skipped."""
    replaced = {push.head: push.before for push in pushes}
    while head and not await review_runs.was_skipped(tx, ctx.stored.id, head, SkipReason.AUTHOR):
        if head not in replaced:
            return False
        head = replaced.pop(head)
    return True
