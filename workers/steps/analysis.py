"""Running the pipeline for one round, and storing its Report before anything is published."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.calibration.embeddings import shared_embedder
from bot.changes.diff import load_change
from bot.changes.increment import Patch, patch_of
from bot.domain.ci import CheckResult, CheckState
from bot.domain.events import analysis_event, finding_events
from bot.domain.finding import Finding
from bot.domain.report import Report
from bot.domain.tasks import ReviewPull
from bot.domain.thread import State, Thread
from bot.github.ci import ci_results
from bot.github.payloads import Pull
from bot.review.learning import decisions_in
from bot.review.pipeline import review
from bot.review.subject import Earlier, Subject
from bot.store import counters, events, learning, rounds, threads
from bot.store.database import now
from bot.store.rounds import Round
from workers.steps import resuming
from workers.steps.allowance import open_meter
from workers.steps.backtesting import backtest_of
from workers.steps.code import Code
from workers.steps.desk import Desk
from workers.steps.supersession import while_current
from workers.work import Defer

CI_LOOK_EVERY_SECONDS = 30


async def analyse(desk: Desk, task: ReviewPull, pull: Pull, code: Code, round_: Round) -> Round:
    work, settings = desk.work, desk.work.settings
    checks = await ci_results(desk.api, round_.head)
    _wait_for_ci(checks, round_, code.policy.config.ci.wait_seconds, settings.poll_seconds)
    async with work.read() as tx:
        baseline, known = await rounds.baseline(tx, desk.known.id), await threads.of_pull(tx, desk.known.id)
        lessons = await learning.lessons(tx, desk.repository.id)
    lessons = replace(lessons, embedder=shared_embedder(settings.embedding_model))
    afresh = task.full and not (baseline and baseline.job_id == work.job.id)
    earlier = await asyncio.to_thread(_earlier, code, baseline, known, afresh)
    subject = Subject(
        code.change, code.trusted, code.policy, pull.base.ref, await desk.api.intent(pull), checks, earlier, lessons
    )

    outsider = not (desk.known.sponsored or await work.services.can_write(desk.api, pull.author.login))
    report = await while_current(desk, pull, review(subject, open_meter(desk, outsider)))
    if not outsider:
        report = report.but(backtest=await backtest_of(desk, subject, baseline.report if baseline else None))

    patches = await asyncio.to_thread(_patches, code, report, earlier)
    if patches is None:  # the next round follows them from the same head again
        report = report.but(closed=())
    await work.wait_for_database()
    async with work.write() as tx:
        new = await threads.record(tx, desk.known.id, round_.result_id, round_.head, report)
        if report.usage.calls:
            team, result_id = desk.api.name, round_.result_id
            analysed = analysis_event(team, result_id, report, new, settings.review_model, settings.provider)
            await events.append(tx, desk.repository.id, [analysed, *finding_events(team, result_id, new)])
            await learning.add_decisions(tx, desk.repository.id, decisions_in([*new, *report.suppressed]))
        resume_at = await resuming.after(tx, desk, report.interruption)
        round_ = await rounds.amend(tx, round_, report=report, patches=patches, resume_at=resume_at)
        await counters.add(tx, counters.timings(report.usage))
    return round_


def _wait_for_ci(checks: Sequence[CheckResult], round_: Round, wait_seconds: int, poll_seconds: float) -> None:
    """No checks at all may mean that CI has not started yet."""
    left = wait_seconds - (now() - round_.created_at).total_seconds()
    if left > 0 and (not checks or any(check.state is CheckState.RUNNING for check in checks)):
        raise Defer(min(left, poll_seconds, CI_LOOK_EVERY_SECONDS))


def _earlier(code: Code, baseline: Round | None, known: Sequence[Thread], afresh: bool) -> Earlier:
    def having(state: State) -> tuple[Finding, ...]:
        return tuple(thread.finding for thread in known if thread.state is state)

    git, pushed = code.fetched.git, None
    patches = (baseline and baseline.patches) or {}
    if baseline and git.has_commit(baseline.head):
        ours = {*patches, *code.change.by_path, *(thread.finding.file for thread in known)}
        pushed = load_change(git, baseline.head, code.fetched.head, only=ours)
    return Earlier(
        open=having(State.OPEN),
        dismissed=having(State.DISMISSED),
        fixed=having(State.FIXED),
        patches={} if afresh else patches,
        were_read=frozenset(patches),
        pushed=pushed,
    )


def _patches(code: Code, report: Report, earlier: Earlier) -> Mapping[str, Patch] | None:
    """None if a failure kept the round from reading anything, so that the one before it stays the baseline."""
    patches = {path: patch_of(code.change.by_path[path], code.change.base) for path in report.coverage.reviewed}
    progressed = any(earlier.patches.get(path) != patch for path, patch in patches.items())
    return patches if progressed or report.fixed or not report.failures else None
