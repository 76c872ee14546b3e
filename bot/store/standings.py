"""Reads where a pull request stands, in one way for its check and for its page."""

from bot.domain.finding import Severity
from bot.domain.report import Report, Verdict
from bot.lifecycle.conclusion import PullStatus, SameHeadPull
from bot.store import findings, pulls, queue, repositories, review_runs
from bot.store.database import Tx
from bot.store.review_runs import ReviewRun


async def of_run(tx: Tx, repository_id: int, run: ReviewRun, comment_on: Severity) -> PullStatus:
    """Returns the pull request's status as of a review run. `comment_on` counts only if the run has no report."""
    known = await pulls.get(tx, run.pull_id)
    blank = Report(verdict=Verdict.INCOMPLETE).under(known.gates(comment_on))
    read_policy = run.patches is not None or (run.skipped and await repositories.knows_organisation(tx, repository_id))
    return PullStatus(
        report=run.report or blank,
        findings=await findings.of_pull(tx, known.id),
        base_branch=run.base_branch,
        skipped=run.skipped,
        override=await pulls.override_of(tx, known.id, run.head),
        resume_at=None if known.closed_at else run.resume_at,
        halted=bool(run.account_problem) and not known.closed_at,
        policy_known=bool(read_policy) or await repositories.has_config(tx, repository_id),
    )


async def same_head_pulls(
    tx: Tx, repository_id: int, github_id: int, number: int, head: str, comment_on: Severity
) -> tuple[list[SameHeadPull], list[SameHeadPull]]:
    """Returns the other open pull requests with this head: those that await a run on it, and those that have one."""
    current = await review_runs.current_on(tx, repository_id, head)
    waiting = await queue.awaiting_review(tx, github_id, head) - {*current, number}
    begun = [
        SameHeadPull(
            other, (await of_run(tx, repository_id, theirs, comment_on)).conclusion if theirs.finished_at else None
        )
        for other, theirs in current.items()
        if other != number
    ]
    return [SameHeadPull(other, None) for other in sorted(waiting)], begun
