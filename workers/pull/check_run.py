"""Opens, completes and refreshes a review's check run, whose conclusion is that of its commit."""

import logging
import time
import uuid
from dataclasses import replace
from functools import partial

from bot.domain.tasks import RefreshCheck
from bot.github import checks
from bot.github.checks import CheckOutcome
from bot.github.messages import check
from bot.lifecycle.conclusion import SkipReason
from bot.store import counters, findings, pulls, queue, review_runs, standings
from bot.store.counters import CounterName
from bot.store.database import Tx, now
from bot.store.review_runs import ReviewRun
from workers.job_context import find_previous_write
from workers.pull.context import PullContext

log = logging.getLogger(__name__)


async def ensure_open(ctx: PullContext, run: ReviewRun, may_exist: bool = True) -> ReviewRun:
    """Returns the run with its check, which is opened unless an earlier attempt did so."""
    if run.check_run_id:
        return run
    external_id = _external_id(ctx, run)
    find = partial(checks.find_check, ctx.api, run.head, external_id)
    found = await find_previous_write(ctx.job, find) if may_exist else None
    return await ctx.amend(run, check_run_id=found or await _open(ctx, run))


async def skip(ctx: PullContext, run: ReviewRun, why: SkipReason) -> ReviewRun:
    return await complete(ctx, replace(run, skipped=why))


async def complete(ctx: PullContext, run: ReviewRun) -> ReviewRun:
    """Ends the run, and gives its check the conclusion."""
    run = await ensure_open(ctx, run)
    assert run.check_run_id is not None
    outcome = await _outcome(ctx, run)
    await checks.complete_check(ctx.api, run.check_run_id, outcome, run.report.policy.broken if run.report else ())
    shown = {"report": run.report, "resume_at": run.resume_at, "skipped": run.skipped}
    verdict = run.report.verdict.value if run.report and not run.skipped else "skipped"
    async with ctx.write() as tx:
        run = await review_runs.amend(tx, run, finished_at=now(), **shown)
        await counters.add(tx, counters.increment(CounterName.REVIEWS, verdict))
        if run.is_current:  # the check lists the findings, also those whose review could not be posted
            await findings.mark_shown(tx, ctx.stored.id, now())
        await refresh_same_head_pulls(tx, ctx, run.head)
    log.info("Completed the check on %s: %s.", run.head[:7], outcome.title)
    return run


async def refresh(ctx: PullContext, run: ReviewRun) -> None:
    """Brings a completed check up to date. GitHub goes by a commit's newest, so one that is hidden is posted again."""
    assert run.check_run_id is not None
    outcome, external_id = await _outcome(ctx, run), _external_id(ctx, run)
    async with ctx.read() as tx:
        hidden_by = await review_runs.abandoned_check(tx, ctx.repository.id, run.head)
    if not hidden_by or ctx.stored.closed_at:
        return await checks.complete_check(ctx.api, run.check_run_id, outcome)
    find = partial(checks.find_check, ctx.api, run.head, external_id, newer_than=hidden_by)
    if copy := await (find_previous_write(ctx.job, find) if ctx.job.record.attempt > 1 else find()):
        await checks.complete_check(ctx.api, copy, outcome)
    await ctx.amend(run, check_run_id=copy or await _open(ctx, run, outcome))
    return None


async def refresh_same_head_pulls(tx: Tx, ctx: PullContext, head: str) -> None:
    """Has the other open pull requests with this head refresh their checks."""
    for number in (await review_runs.current_on(tx, ctx.repository.id, head)).keys() - {ctx.number}:
        await queue.add(tx, uuid.uuid4().hex, RefreshCheck(repository=ctx.repository.ref, number=number, for_twin=True))


async def _open(ctx: PullContext, run: ReviewRun, outcome: CheckOutcome | None = None) -> int:
    origin = ctx.settings.dashboard_origin
    page = origin and f"{origin}/reviews/{run.id}"
    return await checks.open_check(ctx.api, run.head, _external_id(ctx, run), outcome, details_url=page)


async def _outcome(ctx: PullContext, run: ReviewRun) -> CheckOutcome:
    repository, comment_on = ctx.repository, ctx.repository.config.comment_on
    async with ctx.read() as tx:
        status = await standings.of_run(tx, repository.id, run, comment_on)
        waiting, begun = await standings.same_head_pulls(
            tx, repository.id, repository.ref.github_id, ctx.number, run.head, comment_on
        )
        paused_by = (await pulls.get(tx, run.pull_id)).paused_by
    if waiting:
        await _schedule_refresh(ctx)
    return check.outcome(status, waiting + begun, paused_by, ctx.links(run.head))


async def _schedule_refresh(ctx: PullContext) -> None:
    """Queues a refresh for the next poll, while another pull request with this head awaits its review.

    That one's job may end without a run, and then tells nobody.
    """
    pause = ctx.settings.poll_seconds
    refreshing = RefreshCheck(repository=ctx.repository.ref, number=ctx.number, for_twin=True)
    async with ctx.write() as tx:
        await queue.add(tx, f"twin:{ctx.stored.id}:{time.time() // pause}", refreshing, pause)


def _external_id(ctx: PullContext, run: ReviewRun) -> str:
    return f"{ctx.number}:{run.result_id}"
