"""Making GitHub show what the database holds. Every step first looks at what an earlier attempt got done."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from bot.changes.change import Change
from bot.domain.tasks import PollReactions, RefreshCheck
from bot.domain.thread import State, Thread
from bot.github import checks
from bot.github.checks import Outcome
from bot.github.client import Json
from bot.github.comments import Comments
from bot.github.errors import RefusedError
from bot.github.messages import check as check_messages
from bot.github.messages.finding import comment, fixed_comment, raised
from bot.github.messages.links import Links
from bot.github.payloads import Pull
from bot.github.reviews import Reviews
from bot.github.standing import Skip, Standing
from bot.review.repeats import RAISED
from bot.store import counters, jobs, pulls, repositories, rounds, threads
from bot.store.counters import Counter
from bot.store.database import now
from bot.store.rounds import Round
from workers.steps.desk import Desk
from workers.steps.looking import look_twice
from workers.steps.replying import reply
from workers.steps.supersession import ensure_current

log = logging.getLogger(__name__)


async def open_check(desk: Desk, round_: Round, may_exist: bool = True) -> Round:
    if round_.check_run_id:
        return round_
    external_id = _external_id(desk, round_)
    find = partial(checks.find_check, desk.api, round_.head, external_id)
    found = await look_twice(desk.work, find) if may_exist else None
    return await desk.amend(round_, check_run_id=found or await checks.open_check(desk.api, round_.head, external_id))


async def post_findings(desk: Desk, pull: Pull, change: Change, links: Links, max_comments: int) -> None:
    """Posts every open finding that is not on the pull request yet, whichever round made it."""
    reviews, known = Reviews(desk.api, desk.number), await threads_as_posted(desk)
    if left_out := [t.key for t in known if t.post_id and not t.url and t.state is not State.OPEN]:
        async with desk.work.write() as tx:  # or they would pass for posted once the others' review is found
            await threads.mark_sent(tx, left_out, None)
    if waiting := [thread for thread in known if thread.state is State.OPEN and not thread.url]:
        await ensure_current(desk, pull)
        # Kept for a second try, so that the first is still recognised if it arrives late.
        post_id = next((thread.post_id for thread in waiting if thread.post_id), uuid.uuid4().hex)
        async with desk.work.write() as tx:
            await threads.mark_sent(tx, [thread.key for thread in waiting], post_id)
        review = await reviews.post(post_id, [thread.finding for thread in waiting], change, links, max_comments)
        await _record(desk, reviews, review, waiting)


async def threads_as_posted(desk: Desk) -> list[Thread]:
    """With the places of any review that GitHub has created although its answer has not reached us."""
    reviews, known = Reviews(desk.api, desk.number), await desk.threads()
    for post_id in {thread.post_id for thread in known if thread.post_id and not thread.url}:
        login = await desk.work.services.app.login()
        if review := await look_twice(desk.work, partial(reviews.find, post_id, login)):
            await _record(desk, reviews, review, [thread for thread in known if thread.post_id == post_id])
            known = await desk.threads()
    return known


async def update_comments(desk: Desk, links: Links) -> None:
    """A fix, or its undoing, is an edit, which notifies nobody. A finding that has become graver is worth a reply."""
    commented = [thread for thread in await desk.threads() if thread.comment_id]
    flipped = [thread for thread in commented if thread.shown_fixed != bool(thread.fixed_in)]
    comments = Comments(desk.api, desk.number)
    if flipped and (await desk.installation.permissions()).get("contents") == "write":
        await comments.set_resolved({thread.node_id or "": bool(thread.fixed_in) for thread in flipped})
    for thread in commented:
        finding, commit = thread.finding, thread.fixed_in
        if thread in flipped:
            body = fixed_comment(finding, links, commit) if commit else comment(finding, links)
            await comments.edit(thread.comment_id or 0, body)
        elif RAISED in finding.tags:
            with suppress(RefusedError):  # its thread was deleted; the check tells of it all the same
                await reply(desk, f"raised-{finding.id}-{links.head[:7]}", thread.comment_id, raised(finding, links))
        else:
            continue
        shown = finding.untagged(RAISED)
        async with desk.work.write() as tx:
            await threads.mark_shown(tx, thread.key, shown, bool(commit))


async def complete(desk: Desk, round_: Round) -> Round:
    """Gives the round's check the pull request's present state. It may have been completed before."""
    return await _conclude(desk, round_, await _outcome(desk, round_))


async def reassert(desk: Desk, round_: Round) -> None:
    """GitHub goes by a commit's newest check, whichever pull request it was made for. One that blocks must be that."""
    outcome = await _outcome(desk, round_)
    if not outcome.passes:
        check_run_id = await checks.open_check(desk.api, round_.head, _external_id(desk, round_), outcome)
        await desk.amend(round_, check_run_id=check_run_id)


async def uncover_gates(desk: Desk, head: str) -> None:
    """Otherwise a draft of the same commit would open another pull request's gate."""
    async with desk.work.services.db.read() as tx:
        numbers = await rounds.pulls_with_head(tx, desk.repository.id, head)
    for number in numbers if len(numbers) > 1 else ():
        refresh = RefreshCheck(repository=desk.repository.ref, number=number, hidden_on=head)
        async with desk.work.write() as tx:
            await jobs.add(tx, uuid.uuid4().hex, refresh)


async def _outcome(desk: Desk, round_: Round) -> Outcome:
    assert round_.report is not None
    async with desk.work.services.db.read() as tx:
        standing = Standing(
            report=round_.report,
            threads=await threads.of_pull(tx, desk.known.id),
            override=await pulls.override_of(tx, desk.known.id, round_.head),
            resume_at=round_.resume_at,
            policy_known=round_.patches is not None or await repositories.has_config(tx, desk.repository.id),
        )
    return check_messages.outcome(standing, Links(desk.api.url, round_.head))


async def skip(desk: Desk, round_: Round, why: Skip) -> Round:
    return await _conclude(desk, round_, check_messages.skipped(why, desk.known.paused_by), why)


async def _conclude(desk: Desk, round_: Round, outcome: Outcome, skipped: Skip | None = None) -> Round:
    round_ = await open_check(desk, round_)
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


async def _record(desk: Desk, reviews: Reviews, review: Json, sent: Sequence[Thread]) -> None:
    places = await reviews.places(review, [thread.finding for thread in sent])
    async with desk.work.write() as tx:
        await threads.mark_posted(tx, {thread.key: places[thread.finding.id] for thread in sent})
        await jobs.keep_going(tx, PollReactions(installation_id=desk.repository.ref.installation_id))
