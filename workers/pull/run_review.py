"""Runs the pipeline on one head and stores its Report, with the time to resume if it was interrupted.

Nothing is published until the Report is stored. Exemplars that the pull request changes are back-tested, and
never applied.
"""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.changes.history import Branch
from bot.domain.ci import CheckResult, CheckState
from bot.domain.events import analysis_event, finding_events
from bot.domain.report import Backtest, Interruption, Report
from bot.domain.tasks import ReviewPull
from bot.github.checks import ci_results
from bot.github.payloads import Pull
from bot.lifecycle.tracking import TrackedFinding
from bot.policy.load import load_policy
from bot.policy.locations import PolicyKind, policy_kind_of
from bot.review.backtest import CAP_DOLLARS, backtest
from bot.review.incremental import patches_of, still_valid
from bot.review.inputs import PriorFindings, ReviewInput
from bot.review.pipeline import review_and_track
from bot.review.stages.learning import decisions_in
from bot.store import counters, event_log, findings, learning, marks, proposals, pulls, review_runs, spending
from bot.store.database import Tx, now
from bot.store.review_runs import CallPurpose, ReviewRun
from workers.job_context import Defer
from workers.pull.context import PullContext, while_current
from workers.pull.conversation import maintainers_replies
from workers.pull.daily_budget import open_journaled_meter, pin_inputs
from workers.pull.fetch import FetchedCode

# After an outage a review goes on after 1, 2, 4… polls: for about ten hours in all.
MAX_RESUMPTIONS = 9

CI_POLL_SECONDS = 30


async def review_head(ctx: PullContext, task: ReviewPull, pull: Pull, code: FetchedCode, run: ReviewRun) -> ReviewRun:
    """Reviews the head, and stores the Report with its findings and events in one transaction."""
    settings = ctx.settings
    checks = await ci_results(ctx.api, run.head)
    _wait_for_ci(checks, run, code.policy.config.ci.wait_seconds, settings.poll_seconds)
    async with ctx.read() as tx:
        baseline, known = await review_runs.baseline(tx, ctx.stored.id), await findings.of_pull(tx, ctx.stored.id)
        learned = await learning.learned(tx, ctx.repository.id)
    afresh = task.full and not (baseline and baseline.job_id == ctx.job.record.id)
    prior = await asyncio.to_thread(_prior_findings, code, baseline, known, ctx.stored.findings_at, afresh)
    prior = replace(prior, replies=await maintainers_replies(ctx, known))
    intent = await ctx.api.intent(pull)
    inputs = ReviewInput(
        code.change, code.trusted, code.policy, pull.base.ref, intent, checks, prior, learned, focus=task.focus
    )

    outsider = await _is_from_outsider(ctx, pull)
    inputs, meter = await pin_inputs(ctx, run, inputs), await open_journaled_meter(ctx, run, outsider)
    reviewed = await while_current(ctx, pull, review_and_track(inputs, meter))
    report = reviewed.report
    if not outsider:
        branch, last = Branch(code.fetched.git, code.fetched.trusted), baseline.report if baseline else None
        report = report.but(backtest=await _backtest_exemplars(ctx, run, inputs, branch, last))

    patches = None if report.stalled else await asyncio.to_thread(patches_of, code.change, report.coverage.reviewed)
    await ctx.job.wait_for_database()
    async with ctx.write() as tx:
        new = await findings.record(tx, ctx.stored.id, run.result_id, reviewed.tracked)
        await pulls.amend(tx, ctx.stored.id, findings_at=run.head)
        if report.usage.calls:
            team, result_id = ctx.api.name, run.result_id
            analysed = analysis_event(
                team, result_id, report, new, settings.review_model, settings.provider, ctx.number
            )
            await event_log.append(tx, ctx.repository.id, [analysed, *finding_events(team, result_id, new)])
            await marks.carry_over(tx, ctx.repository.id, ctx.stored.id, ctx.number, new)
            await learning.add_decisions(tx, ctx.repository.id, decisions_in([*new, *report.suppressed]))
        await proposals.record_committed(tx, ctx.repository.id, code.policy.exemplars)
        resume_at = await _resume_time(tx, ctx, report.interruption)
        run = await review_runs.amend(
            tx, run, report=report, patches=patches, resume_at=resume_at, account_problem=report.account_problem
        )
        await counters.add(tx, counters.timings(report.usage))
    return run


async def resume_time_after_outage(tx: Tx, ctx: PullContext) -> datetime | None:
    """Returns when to try again, by exponential backoff with jitter, or None after the last try."""
    resumptions = await review_runs.count_for_job(tx, ctx.stored.id, ctx.job.record.id) - 1
    wait = ctx.settings.poll_seconds * 2**resumptions * random.uniform(1, 1.25)
    return now() + timedelta(seconds=wait) if resumptions < MAX_RESUMPTIONS else None


async def _resume_time(tx: Tx, ctx: PullContext, interruption: Interruption | None) -> datetime | None:
    """Returns when an interrupted review goes on, or None if it does not."""
    if interruption is Interruption.DAILY_CAP:
        return spending.tomorrow()
    return await resume_time_after_outage(tx, ctx) if interruption is Interruption.OUTAGE else None


async def _is_from_outsider(ctx: PullContext, pull: Pull) -> bool:
    """Whether the pull request is paid for from the outsiders' share of the day.

    A coding agent is no collaborator, but it pushed its branch here. A person is asked about all the same, since
    anyone who can read a repository can open a pull request between two of its branches.
    """
    if ctx.stored.sponsored or (pull.author.is_bot and not pull.is_from_fork):
        return False
    return not await ctx.services.can_write(ctx.api, pull.author.login)


def _wait_for_ci(checks: Sequence[CheckResult], run: ReviewRun, wait_seconds: int, poll_seconds: float) -> None:
    """Defers the job while CI is running, for up to `wait_seconds`. No checks at all may mean that it has not begun."""
    left = wait_seconds - (now() - run.created_at).total_seconds()
    if left > 0 and (not checks or any(check.state is CheckState.RUNNING for check in checks)):
        raise Defer(min(left, poll_seconds, CI_POLL_SECONDS))


def _prior_findings(
    code: FetchedCode,
    baseline: ReviewRun | None,
    known: Sequence[TrackedFinding],
    findings_at: str | None,
    afresh: bool,
) -> PriorFindings:
    last, patches = (baseline.report, baseline.patches or {}) if baseline else (None, {})
    prior = replace(PriorFindings.of(known, last), patches=patches)
    reviewed_at = baseline.head if baseline else None
    prior = prior.with_pushes(code.fetched.git, code.change, code.fetched.head, reviewed_at, findings_at)
    if last:
        patches = still_valid(patches, last.gates, code.policy.config.gates(code.change), prior.pushed)
    return replace(prior, patches={} if afresh else patches)


async def _backtest_exemplars(
    ctx: PullContext, run: ReviewRun, inputs: ReviewInput, branch: Branch, last_report: Report | None
) -> Backtest | None:
    change, pushed = inputs.change, inputs.prior.pushed
    paths = {path for path in change.touched if policy_kind_of(path) is PolicyKind.EXEMPLARS}
    if not paths:
        return None
    last = last_report.backtest if last_report else None
    if last and last.finished and pushed and paths.isdisjoint(pushed.by_path):
        return last
    old, new = await asyncio.to_thread(lambda: [load_policy(side, ()).exemplars for side in (change.base, change.head)])
    if set(old) == set(new):
        return None
    meter = await open_journaled_meter(ctx, run, outsider=False, purpose=CallPurpose.BACKTEST, cap=CAP_DOLLARS)
    return await backtest(old, replace(inputs.policy, exemplars=new), inputs.learned.rated, branch, meter)
