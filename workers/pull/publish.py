"""Posts the stored findings to GitHub, and reads them back from those comments after a restore.

Every step first looks at what an earlier attempt got done.
"""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.changes.change import Change
from bot.domain.events import finding_events
from bot.domain.report import Report
from bot.domain.tasks import PollPull, PollReactions, ReviewPull
from bot.github.client import Json
from bot.github.errors import RefusedError
from bot.github.messages.finding import comment, decision_note, severity_raised
from bot.github.messages.formatting import Links
from bot.github.messages.review import first_review_of, review_brief
from bot.github.payloads import Pull
from bot.github.reviews import ReviewsApi
from bot.lifecycle.posting import PublishPlan, plan_publishing
from bot.lifecycle.states import Shown, apply
from bot.lifecycle.tracking import FindingRecord, FindingStatus, PostedLocation, TrackedFinding
from bot.store import event_log, findings, pulls, queue, review_runs
from bot.store.database import Tx, now
from workers.job_context import find_previous_write
from workers.pull.context import PullContext, ensure_current
from workers.pull.conversation import reply


async def publish(
    ctx: PullContext, pull: Pull, report: Report, change: Change, links: Links, max_comments: int
) -> None:
    """Posts every open finding that is neither folded nor on the pull request yet, and updates the others' comments.

    `report` says what is folded, as it does for the check, so that the two agree if the policy changes meanwhile.
    """
    began, known = now(), await reconcile_sent_reviews(ctx)
    # A comment's record has to say when it was shown, or a dismissal would not count after a restore.
    as_shown = [replace(tracked, lifecycle=apply(tracked.lifecycle, Shown(began))) for tracked in known]
    planned = plan_publishing(as_shown, report.gates)
    waiting, mention, opening = planned.post, planned.mention, review_brief(report, links)
    while waiting:
        await ensure_current(ctx, pull)
        part = first_review_of(waiting, report.gates, links)
        post_id = await _mark_sent(ctx, part, known)
        reviews = ReviewsApi(ctx.api, ctx.number)
        posted = await reviews.post(post_id, opening, part, mention, change, links, max_comments)
        await _record_posted(ctx, reviews, posted, part)
        waiting, mention, opening, max_comments = waiting[len(part) :], (), "", max(0, max_comments - len(part))
        known = await ctx.findings()
    await update_comments(ctx, planned, links)
    async with ctx.write() as tx:
        await findings.mark_shown(tx, ctx.stored.id, began)


async def reconcile_sent_reviews(ctx: PullContext) -> list[TrackedFinding]:
    """Records any review that GitHub created although its answer did not reach us, and returns the findings."""
    reviews, known = ReviewsApi(ctx.api, ctx.number), await ctx.findings()
    for post_id in {tracked.post_id for tracked in known if tracked.post_id and not tracked.url}:
        login = await ctx.services.app.login()
        if review := await find_previous_write(ctx.job, partial(reviews.find, post_id, login)):
            await _record_posted(ctx, reviews, review, [tracked for tracked in known if tracked.post_id == post_id])
            known = await ctx.findings()
    return known


async def update_comments(ctx: PullContext, planned: PublishPlan, links: Links) -> None:
    """Brings posted findings up to date: announces rises, notes decisions, resolves threads and edits comments."""
    for tracked in planned.announce:
        with suppress(RefusedError):  # its thread was deleted; the check tells of it all the same
            key = f"raised-{tracked.finding.id}-{tracked.finding.severity}"
            await reply(ctx, key, tracked.comment_id, severity_raised(tracked.finding, links))
    for tracked in planned.note:
        with suppress(RefusedError):
            decided = max(filter(None, (vote.decided_at for vote in tracked.votes.values())), default=None)
            key = f"decided-{tracked.finding.id}-{tracked.status}-{decided.timestamp() if decided else 0:.0f}"
            await reply(ctx, key, None, decision_note(tracked, links))
            await _mark_current(ctx, tracked)
    if not planned.edit:
        return
    async with ctx.write() as tx:  # an edit may be made but not answered, and the next push may undo its cause
        await findings.mark_heading(tx, [tracked.key for tracked in planned.edit], None)
    wanted = {tracked.node_id or "": tracked in planned.resolve for tracked in (*planned.resolve, *planned.unresolve)}
    if wanted and (await ctx.installation.permissions()).get("contents") == "write":
        await ctx.comments.set_resolved(wanted)
    for tracked in planned.edit:
        if await ctx.comments.edit(tracked.comment_id or 0, comment(tracked, links)):
            await _mark_current(ctx, tracked)
    if any(tracked.status is FindingStatus.OPEN for tracked in planned.edit):
        async with ctx.write() as tx:  # resolving it counts again once its thread has been seen unresolved
            await queue.add(tx, uuid.uuid4().hex, PollPull(repository=ctx.repository.ref, number=ctx.number), delay=1)


async def _mark_current(ctx: PullContext, tracked: TrackedFinding) -> None:
    async with ctx.write() as tx:
        await findings.mark_heading(tx, [tracked.key], tracked.heading)


async def _mark_sent(ctx: PullContext, part: Sequence[TrackedFinding], known: Sequence[TrackedFinding]) -> str:
    """Marks findings as on their way, and returns their review's marker.

    A second try keeps the first's, so that the first is recognised if it is late.
    """
    unanswered = [tracked for tracked in known if tracked.post_id and not tracked.url]
    post_id = next((tracked.post_id for tracked in unanswered if tracked.post_id), uuid.uuid4().hex)
    async with ctx.write() as tx:
        await findings.mark_sent(tx, unanswered, None)  # or those left out would pass for posted with the others
        await findings.mark_sent(tx, part, post_id)
    return post_id


async def _record_posted(ctx: PullContext, reviews: ReviewsApi, review: Json, sent: Sequence[TrackedFinding]) -> None:
    places = await reviews.places(review, [tracked.finding for tracked in sent])
    async with ctx.write() as tx:
        await findings.mark_posted(tx, {tracked.key: places[tracked.finding.id] for tracked in sent})
        await queue.ensure_recurring(tx, PollReactions(installation_id=ctx.repository.ref.installation_id))


async def recover_from_comments(ctx: PullContext) -> None:
    """Takes in the findings and decisions that the pull request shows and the database lacks. Once is enough."""
    if ctx.stored.recovered:
        return
    posted = await ReviewsApi(ctx.api, ctx.number).records(await ctx.services.app.login())
    async with ctx.write() as tx:
        if await pulls.mark_recovered(tx, ctx.stored.id) and posted:
            await _restore_records(tx, ctx, posted)
            await queue.ensure_recurring(tx, PollReactions(installation_id=ctx.repository.ref.installation_id))


async def _restore_records(tx: Tx, ctx: PullContext, posted: dict[str, tuple[FindingRecord, PostedLocation]]) -> None:
    known = {tracked.finding.id: tracked.lifecycle for tracked in await findings.of_pull(tx, ctx.stored.id)}
    newer = [record.tracked for name, (record, _) in posted.items() if record.is_ahead_of(known.get(name))]
    result_id = uuid.uuid4().hex
    opened = await findings.record(tx, ctx.stored.id, result_id, newer)
    await event_log.append(tx, ctx.repository.id, list(finding_events(ctx.api.name, result_id, opened)))
    if newer and (last := await review_runs.latest(tx, ctx.stored.id)) and last.finished_at:
        await review_runs.amend(tx, last, resume_at=now())  # they may be from another commit, so it is reviewed again
    await queue.add(tx, f"recovered:{result_id}", ReviewPull(repository=ctx.repository.ref, number=ctx.number))
    for tracked in await findings.of_pull(tx, ctx.stored.id):
        if tracked.finding.id in posted:
            record, place = posted[tracked.finding.id]
            await findings.mark_posted(tx, {tracked.key: place})
            await findings.mark_heading(tx, [tracked.key], record.heading)
            if record.resolution.is_ahead_of(tracked.resolution):
                await findings.mark_resolution(tx, [tracked.key], record.resolution)
            for user_id, login, decision in record.decisions_missing_from(tracked.votes):
                await findings.record_decision(tx, tracked.key, user_id, login, decision)
