"""Making GitHub show the stored findings. Every step first looks at what an earlier attempt got done."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.changes.change import Change
from bot.domain.report import Report
from bot.domain.tasks import PollPull, PollReactions
from bot.github.client import Json
from bot.github.errors import RefusedError
from bot.github.messages.brief import brief
from bot.github.messages.finding import comment, decision_note, raised
from bot.github.messages.links import Links
from bot.github.messages.review import first_review_of
from bot.github.payloads import Pull
from bot.github.reviews import Reviews
from bot.lifecycle.findings import Shown, apply
from bot.lifecycle.posting import Plan, plan
from bot.lifecycle.threads import Status, Thread
from bot.store import jobs, threads
from bot.store.database import now
from workers.steps.desk import Desk
from workers.steps.looking import look_twice
from workers.steps.replying import reply
from workers.steps.supersession import ensure_current


async def publish(desk: Desk, pull: Pull, report: Report, change: Change, links: Links, max_comments: int) -> None:
    """Posts every open finding that is neither folded nor on the pull request yet, and updates the others' comments.

    `report` says what is folded, as it does for the check, so that the two agree if the policy changes meanwhile.
    """
    began, known = now(), await threads_as_posted(desk)
    # A comment's record has to say when it was shown, or a dismissal would not count after a restore.
    as_shown = [replace(thread, tracked=apply(thread.tracked, Shown(began))) for thread in known]
    planned = plan(as_shown, report.gates)
    waiting, mention, opening = planned.post, planned.mention, brief(report, links)
    while waiting:
        await ensure_current(desk, pull)
        part = first_review_of(waiting, report.gates, links)
        post_id = await _mark_sent(desk, part, known)
        reviews = Reviews(desk.api, desk.number)
        posted = await reviews.post(post_id, opening, part, mention, change, links, max_comments)
        await _record(desk, reviews, posted, part)
        waiting, mention, opening, max_comments = waiting[len(part) :], (), "", max(0, max_comments - len(part))
        known = await desk.threads()
    await update_comments(desk, planned, links)
    async with desk.work.write() as tx:
        await threads.mark_shown(tx, desk.known.id, began)


async def threads_as_posted(desk: Desk) -> list[Thread]:
    """With the places of any review that GitHub has created although its answer has not reached us."""
    reviews, known = Reviews(desk.api, desk.number), await desk.threads()
    for post_id in {thread.post_id for thread in known if thread.post_id and not thread.url}:
        login = await desk.work.services.app.login()
        if review := await look_twice(desk.work, partial(reviews.find, post_id, login)):
            await _record(desk, reviews, review, [thread for thread in known if thread.post_id == post_id])
            known = await desk.threads()
    return known


async def update_comments(desk: Desk, planned: Plan, links: Links) -> None:
    for thread in planned.announce:
        with suppress(RefusedError):  # its thread was deleted; the check tells of it all the same
            key = f"raised-{thread.finding.id}-{thread.finding.severity}"
            await reply(desk, key, thread.comment_id, raised(thread.finding, links))
    for thread in planned.note:
        with suppress(RefusedError):
            decided = max(filter(None, (opinion.decided_at for opinion in thread.opinions.values())), default=None)
            key = f"decided-{thread.finding.id}-{thread.status}-{decided.timestamp() if decided else 0:.0f}"
            await reply(desk, key, None, decision_note(thread, links))
            await _mark_current(desk, thread)
    if not planned.edit:
        return
    async with desk.work.write() as tx:  # an edit may be made but not answered, and the next push may undo its cause
        await threads.mark_heading(tx, [thread.key for thread in planned.edit], None)
    wanted = {thread.node_id or "": thread in planned.resolve for thread in (*planned.resolve, *planned.unresolve)}
    if wanted and (await desk.installation.permissions()).get("contents") == "write":
        await desk.comments.set_resolved(wanted)
    for thread in planned.edit:
        if await desk.comments.edit(thread.comment_id or 0, comment(thread, links)):
            await _mark_current(desk, thread)
    if any(thread.status is Status.OPEN for thread in planned.edit):
        async with desk.work.write() as tx:  # resolving it counts again once its thread has been seen unresolved
            await jobs.add(tx, uuid.uuid4().hex, PollPull(repository=desk.repository.ref, number=desk.number), delay=1)


async def _mark_current(desk: Desk, thread: Thread) -> None:
    async with desk.work.write() as tx:
        await threads.mark_heading(tx, [thread.key], thread.heading)


async def _mark_sent(desk: Desk, part: Sequence[Thread], known: Sequence[Thread]) -> str:
    """Returns the review's marker. A second try keeps the first's, so that the first is recognised if it is late."""
    unanswered = [thread for thread in known if thread.post_id and not thread.url]
    post_id = next((thread.post_id for thread in unanswered if thread.post_id), uuid.uuid4().hex)
    async with desk.work.write() as tx:
        await threads.mark_sent(tx, unanswered, None)  # or those left out would pass for posted with the others
        await threads.mark_sent(tx, part, post_id)
    return post_id


async def _record(desk: Desk, reviews: Reviews, review: Json, sent: Sequence[Thread]) -> None:
    places = await reviews.places(review, [thread.finding for thread in sent])
    async with desk.work.write() as tx:
        await threads.mark_posted(tx, {thread.key: places[thread.finding.id] for thread in sent})
        await jobs.keep_going(tx, PollReactions(installation_id=desk.repository.ref.installation_id))
