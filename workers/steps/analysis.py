"""Running the pipeline for one round, and storing its Report before anything is published."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from bot.changes.change import Change
from bot.changes.diff import load_change
from bot.changes.history import Branch
from bot.changes.increment import Patch
from bot.domain.ci import CheckResult, CheckState
from bot.domain.events import analysis_event, finding_events
from bot.domain.report import Report
from bot.domain.tasks import ReviewPull
from bot.github.ci import ci_results
from bot.github.payloads import Pull
from bot.lifecycle.threads import Thread
from bot.review.learning import decisions_in
from bot.review.pipeline import review_and_track
from bot.review.reuse import patches_of, still_valid
from bot.review.subject import Earlier, Subject
from bot.store import counters, events, learning, marks, proposals, pulls, rounds, threads
from bot.store.database import now
from bot.store.rounds import Round
from workers.steps import resuming
from workers.steps.backtesting import backtest_of
from workers.steps.code import Code
from workers.steps.desk import Desk
from workers.steps.remarks import maintainers_replies
from workers.steps.replaying import open_replaying_meter, pin_inputs
from workers.steps.supersession import while_current
from workers.work import Defer

CI_LOOK_EVERY_SECONDS = 30


async def analyse(desk: Desk, task: ReviewPull, pull: Pull, code: Code, round_: Round) -> Round:
    work, settings = desk.work, desk.work.settings
    checks = await ci_results(desk.api, round_.head)
    _wait_for_ci(checks, round_, code.policy.config.ci.wait_seconds, settings.poll_seconds)
    async with work.read() as tx:
        baseline, known = await rounds.baseline(tx, desk.known.id), await threads.of_pull(tx, desk.known.id)
        learned = await learning.learned(tx, desk.repository.id)
    afresh = task.full and not (baseline and baseline.job_id == work.job.id)
    earlier = await asyncio.to_thread(_earlier, code, baseline, known, desk.known.findings_at, afresh)
    earlier = replace(earlier, replies=await maintainers_replies(desk, known))
    intent = await desk.api.intent(pull)
    subject = Subject(
        code.change, code.trusted, code.policy, pull.base.ref, intent, checks, earlier, learned, focus=task.focus
    )

    outsider = await _is_outsiders(desk, pull)
    subject, meter = await pin_inputs(desk, round_, subject), await open_replaying_meter(desk, round_, outsider)
    reviewed = await while_current(desk, pull, review_and_track(subject, meter))
    report = reviewed.report
    if not outsider:
        branch, last = Branch(code.fetched.git, code.fetched.trusted), baseline.report if baseline else None
        report = report.but(backtest=await backtest_of(desk, round_, subject, branch, last))

    patches = None if report.stalled else await asyncio.to_thread(_patches, code.change, report)
    await work.wait_for_database()
    async with work.write() as tx:
        new = await threads.record(tx, desk.known.id, round_.result_id, reviewed.tracked)
        await pulls.amend(tx, desk.known.id, findings_at=round_.head)
        if report.usage.calls:
            team, result_id = desk.api.name, round_.result_id
            analysed = analysis_event(
                team, result_id, report, new, settings.review_model, settings.provider, desk.number
            )
            await events.append(tx, desk.repository.id, [analysed, *finding_events(team, result_id, new)])
            await marks.carry_over(tx, desk.repository.id, desk.known.id, desk.number, new)
            await learning.add_decisions(tx, desk.repository.id, decisions_in([*new, *report.suppressed]))
        await proposals.note_committed(tx, desk.repository.id, code.policy.exemplars)
        resume_at = await resuming.after(tx, desk, report.interruption)
        round_ = await rounds.amend(
            tx, round_, report=report, patches=patches, resume_at=resume_at, account_problem=report.account_problem
        )
        await counters.add(tx, counters.timings(report.usage))
    return round_


async def _is_outsiders(desk: Desk, pull: Pull) -> bool:
    """Whether the pull request is paid for from the outsiders' share of the day.

    A coding agent is no collaborator, but it pushed its branch here. A person is asked about all the same, since
    anyone who can read a repository can open a pull request between two of its branches.
    """
    if desk.known.sponsored or (pull.author.is_bot and not pull.is_from_fork):
        return False
    return not await desk.work.services.can_write(desk.api, pull.author.login)


def _wait_for_ci(checks: Sequence[CheckResult], round_: Round, wait_seconds: int, poll_seconds: float) -> None:
    """No checks at all may mean that CI has not started yet."""
    left = wait_seconds - (now() - round_.created_at).total_seconds()
    if left > 0 and (not checks or any(check.state is CheckState.RUNNING for check in checks)):
        raise Defer(min(left, poll_seconds, CI_LOOK_EVERY_SECONDS))


def _earlier(
    code: Code, baseline: Round | None, known: Sequence[Thread], findings_at: str | None, afresh: bool
) -> Earlier:
    @cache
    def since(head: str | None) -> Change | None:
        git = code.fetched.git
        return load_change(git, head, code.fetched.head, only=ours) if head and git.has_commit(head) else None

    patches: Mapping[str, Patch] = (baseline and baseline.patches) or {}
    ours = {*patches, *code.change.by_path, *(thread.finding.file for thread in known)}
    ours |= {proof.file for thread in known if (proof := thread.finding.proof)}
    pushed = since(baseline.head if baseline else None)
    if baseline and baseline.report:
        patches = still_valid(patches, baseline.report.gates, code.policy.config.gates(code.change), pushed)
    return replace(
        Earlier.of(known, baseline.report if baseline else None),
        head=code.fetched.head,
        patches={} if afresh else patches,
        pushed=pushed,
        moved=since(findings_at),
    )


def _patches(change: Change, report: Report) -> Mapping[str, Patch]:
    return patches_of(change, [change.by_path[path] for path in report.coverage.reviewed])
