"""A round's check run, from opening it to its conclusion, which is that of its commit."""

import logging
import time
import uuid
from dataclasses import replace
from functools import partial

from bot.domain.tasks import RefreshCheck
from bot.github import checks
from bot.github.checks import Outcome
from bot.github.messages import check as check_messages
from bot.lifecycle.verdict import Skip
from bot.store import counters, jobs, pulls, rounds, standings, threads
from bot.store.counters import Counter
from bot.store.database import Tx, now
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
    return await desk.amend(round_, check_run_id=found or await _open(desk, round_))


async def skip(desk: Desk, round_: Round, why: Skip) -> Round:
    return await complete(desk, replace(round_, skipped=why))


async def complete(desk: Desk, round_: Round) -> Round:
    """Ends the round, and gives its check the conclusion."""
    round_ = await ensure_open(desk, round_)
    assert round_.check_run_id is not None
    outcome = await _outcome(desk, round_)
    await checks.complete_check(
        desk.api, round_.check_run_id, outcome, round_.report.policy.broken if round_.report else ()
    )
    shown = {"report": round_.report, "resume_at": round_.resume_at, "skipped": round_.skipped}
    verdict = round_.report.verdict.value if round_.report and not round_.skipped else "skipped"
    async with desk.work.write() as tx:
        round_ = await rounds.amend(tx, round_, finished_at=now(), **shown)
        await counters.add(tx, counters.one(Counter.REVIEWS, verdict))
        if round_.speaks:  # the check lists the findings, also those whose review could not be posted
            await threads.mark_shown(tx, desk.known.id, now())
        await tell_twins(tx, desk, round_.head)
    log.info("Completed the check on %s: %s.", round_.head[:7], outcome.title)
    return round_


async def refresh(desk: Desk, round_: Round) -> None:
    """Brings a completed check up to date. GitHub goes by a commit's newest, so one that is hidden is posted again."""
    assert round_.check_run_id is not None
    outcome, external_id = await _outcome(desk, round_), _external_id(desk, round_)
    async with desk.work.read() as tx:
        hidden_by = await rounds.abandoned_check(tx, desk.repository.id, round_.head)
    if not hidden_by or desk.known.closed_at:
        return await checks.complete_check(desk.api, round_.check_run_id, outcome)
    find = partial(checks.find_check, desk.api, round_.head, external_id, newer_than=hidden_by)
    if copy := await (look_twice(desk.work, find) if desk.work.job.attempt > 1 else find()):
        await checks.complete_check(desk.api, copy, outcome)
    await desk.amend(round_, check_run_id=copy or await _open(desk, round_, outcome))
    return None


async def tell_twins(tx: Tx, desk: Desk, head: str) -> None:
    """Has the other open pull requests with this head refresh their checks."""
    for number in (await rounds.current_on(tx, desk.repository.id, head)).keys() - {desk.number}:
        await jobs.add(tx, uuid.uuid4().hex, RefreshCheck(repository=desk.repository.ref, number=number, for_twin=True))


async def _open(desk: Desk, round_: Round, outcome: Outcome | None = None) -> int:
    origin = desk.work.settings.dashboard_origin
    page = origin and f"{origin}/reviews/{round_.id}"
    return await checks.open_check(desk.api, round_.head, _external_id(desk, round_), outcome, details_url=page)


async def _outcome(desk: Desk, round_: Round) -> Outcome:
    repository, comment_on = desk.repository, desk.repository.config.comment_on
    async with desk.work.read() as tx:
        standing = await standings.of_round(tx, repository.id, round_, comment_on)
        waiting, begun = await standings.twins(
            tx, repository.id, repository.ref.github_id, desk.number, round_.head, comment_on
        )
        paused_by = (await pulls.get(tx, round_.pull_id)).paused_by
    if waiting:
        await _look_again_soon(desk)
    return check_messages.outcome(standing, waiting + begun, paused_by, desk.links(round_.head))


async def _look_again_soon(desk: Desk) -> None:
    """A twin's job may end without a round, and then tells nobody."""
    pause = desk.work.settings.poll_seconds
    refreshing = RefreshCheck(repository=desk.repository.ref, number=desk.number, for_twin=True)
    async with desk.work.write() as tx:
        await jobs.add(tx, f"twin:{desk.known.id}:{time.time() // pause}", refreshing, pause)


def _external_id(desk: Desk, round_: Round) -> str:
    return f"{desk.number}:{round_.result_id}"
