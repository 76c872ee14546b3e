"""A round's check run, from opening it to its conclusion."""

import logging
import uuid
from functools import partial

from bot.domain.tasks import RefreshCheck
from bot.github import checks
from bot.github.checks import Outcome
from bot.github.messages import check as check_messages
from bot.github.messages.links import Links
from bot.github.standing import Skip, Standing
from bot.store import counters, jobs, pulls, repositories, rounds, threads
from bot.store.counters import Counter
from bot.store.database import now
from bot.store.rounds import Round
from workers.steps.desk import Desk
from workers.steps.looking import look_twice

log = logging.getLogger(__name__)


async def ensure_open(desk: Desk, round_: Round, may_exist: bool = True) -> Round:
    if round_.check_run_id:
        return round_
    external_id = _external_id(desk, round_)
    find = partial(checks.find_check, desk.api, round_.head, external_id)
    found = await look_twice(desk.work, find) if may_exist else None
    return await desk.amend(round_, check_run_id=found or await checks.open_check(desk.api, round_.head, external_id))


async def complete(desk: Desk, round_: Round) -> Round:
    """Gives the round's check the pull request's present state. It may have been completed before."""
    return await _conclude(desk, round_, await _outcome(desk, round_))


async def skip(desk: Desk, round_: Round, why: Skip) -> Round:
    return await _conclude(desk, round_, check_messages.skipped(why, desk.known.paused_by), why)


async def reassert(desk: Desk, round_: Round) -> None:
    """GitHub goes by a commit's newest check, whichever pull request it was made for. One that blocks must be that."""
    outcome = await _outcome(desk, round_)
    external_id = _external_id(desk, round_)
    find = partial(checks.find_check, desk.api, round_.head, external_id, newer_than=round_.check_run_id or 0)
    copy = await look_twice(desk.work, find) if desk.work.job.attempt > 1 else None
    if copy:
        await checks.complete_check(desk.api, copy, outcome)
    elif not outcome.passes:
        copy = await checks.open_check(desk.api, round_.head, external_id, outcome)
    if copy:
        await desk.amend(round_, check_run_id=copy)


async def uncover_gates(desk: Desk, head: str) -> None:
    """Otherwise a draft of the same commit would open another pull request's gate."""
    async with desk.work.read() as tx:
        numbers = await rounds.pulls_with_head(tx, desk.repository.id, head)
    for number in numbers if len(numbers) > 1 else ():
        refresh = RefreshCheck(repository=desk.repository.ref, number=number, hidden_on=head)
        async with desk.work.write() as tx:
            await jobs.add(tx, uuid.uuid4().hex, refresh)


async def _outcome(desk: Desk, round_: Round) -> Outcome:
    assert round_.report is not None
    async with desk.work.read() as tx:
        standing = Standing(
            report=round_.report,
            threads=await threads.of_pull(tx, desk.known.id),
            override=await pulls.override_of(tx, desk.known.id, round_.head),
            resume_at=round_.resume_at,
            policy_known=round_.patches is not None or await repositories.has_config(tx, desk.repository.id),
        )
    return check_messages.outcome(standing, Links(desk.api.url, round_.head))


async def _conclude(desk: Desk, round_: Round, outcome: Outcome, skipped: Skip | None = None) -> Round:
    round_ = await ensure_open(desk, round_)
    assert round_.check_run_id is not None
    problems = round_.report.policy.broken if round_.report and not round_.finished_at else ()
    await checks.complete_check(desk.api, round_.check_run_id, outcome, problems)
    await uncover_gates(desk, round_.head)
    if round_.finished_at:
        return round_
    shown = {"report": round_.report, "resume_at": round_.resume_at, "skipped": skipped}
    verdict = round_.report.verdict.value if round_.report and not skipped else "skipped"
    async with desk.work.write() as tx:
        round_ = await rounds.amend(tx, round_, finished_at=now(), **shown)
        await counters.add(tx, counters.one(Counter.REVIEWS, verdict))
    log.info("Completed the check on %s: %s.", round_.head[:7], outcome.title)
    return round_


def _external_id(desk: Desk, round_: Round) -> str:
    return f"{desk.number}:{round_.result_id}"
