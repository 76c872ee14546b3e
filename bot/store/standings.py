"""Where a pull request stands, read in one way for its check and for its page."""

from bot.domain.finding import Severity
from bot.domain.report import Report, Verdict
from bot.lifecycle.verdict import Standing, Twin
from bot.store import jobs, pulls, repositories, rounds, threads
from bot.store.database import Tx
from bot.store.rounds import Round


async def of_round(tx: Tx, repository_id: int, round_: Round, comment_on: Severity) -> Standing:
    """`comment_on` counts only for a round that has no report."""
    known = await pulls.get(tx, round_.pull_id)
    blank = Report(verdict=Verdict.INCOMPLETE).under(known.gates(comment_on))
    read_policy = round_.patches is not None or (
        round_.skipped and await repositories.knows_organisation(tx, repository_id)
    )
    return Standing(
        report=round_.report or blank,
        threads=await threads.of_pull(tx, known.id),
        base_branch=round_.base_branch,
        skipped=round_.skipped,
        override=await pulls.override_of(tx, known.id, round_.head),
        resume_at=None if known.closed_at else round_.resume_at,
        halted=bool(round_.account_problem) and not known.closed_at,
        policy_known=bool(read_policy) or await repositories.has_config(tx, repository_id),
    )


async def twins(
    tx: Tx, repository_id: int, github_id: int, number: int, head: str, comment_on: Severity
) -> tuple[list[Twin], list[Twin]]:
    """Returns the other open pull requests with this head: those that await a round on it, and those that have one."""
    current = await rounds.current_on(tx, repository_id, head)
    waiting = await jobs.awaiting_review(tx, github_id, head) - {*current, number}
    begun = [
        Twin(other, (await of_round(tx, repository_id, theirs, comment_on)).conclusion if theirs.finished_at else None)
        for other, theirs in current.items()
        if other != number
    ]
    return [Twin(other, None) for other in sorted(waiting)], begun
