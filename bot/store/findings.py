"""A pull request's findings from run to run, maintainers' votes on them, and when to poll their comments.

Every change of a vote, and every outcome, is also appended to the event log. The tables are `threads` and `opinions`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, insert, select, update

from bot.domain.events import Event, EventType, Outcome, Vote
from bot.domain.finding import Finding
from bot.domain.tasks import RepositoryRef
from bot.lifecycle.decisions import Decision, MaintainerVote, ThreadResolution, decide, dismissal_of, reinstated
from bot.lifecycle.states import FindingLifecycle, Fixed, Shown, apply
from bot.lifecycle.tracking import CommentHeading, FindingStatus, PostedLocation, TrackedFinding
from bot.store import counters, event_log
from bot.store.counters import CounterName
from bot.store.database import Tx, dialect_insert, now
from bot.store.pulls import gates_in
from bot.store.tables import opinions, pulls, repos, threads

POLLED_AFTER_CLOSING = timedelta(days=14)
# A comment is read once a poll in its first hour, and one poll less often with each further hour, up to these.
_MAX_POLLS_WHILE_OPEN, _MAX_POLLS_ONCE_CLOSED = 5, 120


@dataclass(frozen=True)
class PolledComment:
    row_id: int
    node_id: str
    repository: RepositoryRef
    number: int
    created_at: datetime
    closed_at: datetime | None
    thread_node_id: str | None
    resolution: ThreadResolution


_WITH_PULLS = select(threads, *pulls.c["author_id", "fail_on", "folders"]).join(pulls).order_by(threads.c.id)
_VOTES = select(opinions).where(opinions.c.thread_id.in_(bindparam("row_ids", expanding=True)))


async def of_pull(tx: Tx, pull_id: int) -> list[TrackedFinding]:
    """Returns a pull request's findings, the most important first."""
    return sorted(await _matching(tx, threads.c.pull_id == pull_id), key=lambda each: each.finding.priority)


async def get(tx: Tx, row_id: int) -> TrackedFinding | None:
    return next(iter(await _matching(tx, threads.c.id == row_id)), None)


async def statuses(tx: Tx, pull_ids: Collection[int]) -> dict[int, Counter[FindingStatus]]:
    """Counts each pull request's reported findings by where they stand now."""
    counts = {pull_id: Counter[FindingStatus]() for pull_id in pull_ids}
    owners = await tx.execute(select(threads.c.id, threads.c.pull_id).where(threads.c.pull_id.in_(pull_ids)))
    pull_of = {row.id: row.pull_id for row in owners}
    for finding in await _matching(tx, threads.c.id.in_(pull_of)):
        counts[pull_of[finding.key]][finding.status] += bool(finding.lifecycle.ratings)
    return counts


async def record(tx: Tx, pull_id: int, result_id: str, findings: Iterable[FindingLifecycle]) -> list[Finding]:
    """Stores each finding's state. Returns those that are open for the first time, in the order of their indexes."""
    await tx.execute(select(pulls.c.id).where(pulls.c.id == pull_id).with_for_update())
    known = {each.finding.id: each for each in await of_pull(tx, pull_id)}
    opened: list[Finding] = []
    for tracked in sorted(findings, key=lambda each: each.finding.priority):
        before = known.get(tracked.finding.id)
        values = _columns(tracked)
        if not (before and before.lifecycle.ratings):  # events know nothing of a finding until it has been open
            values |= {"result_id": result_id, "finding_index": len(opened), "created_at": now()}
            opened += [tracked.finding] * bool(tracked.ratings)
        if not (before and before.fixed_in and isinstance(tracked.settled, Fixed)):
            values["fixed_at"] = now() if isinstance(tracked.settled, Fixed) else None
        if before and before.url and not before.comment_id and before.finding.severity is not tracked.finding.severity:
            values |= {"url": None, "post_id": None}  # it has no thread to be told in, so it is posted again
        if before is None:
            await tx.execute(insert(threads), {"pull_id": pull_id, "finding_id": tracked.finding.id, **values})
        elif tracked != before.lifecycle:
            await _set(tx, [before.key], **values)
    return opened


async def record_merge(tx: Tx, pull_id: int) -> None:
    """Logs each posted finding's outcome. A dismissed one had its own then, unless it was dismissed by resolving."""
    posted = {finding.key: finding for finding in await of_pull(tx, pull_id) if finding.url}
    for row in await _rows_for_events(tx, threads.c.id.in_(posted)):
        finding = posted[row.id]
        if finding.status is FindingStatus.FIXED:
            await _append_outcome(tx, row, "merged", Outcome.MERGED_AFTER_FIX, row.fixed_at)
        elif finding.lifecycle.is_open and (not finding.dismissal or finding.dismissal.how == "resolve"):
            await _append_outcome(tx, row, "merged", Outcome.MERGED_UNCHANGED, None)


async def mark_sent(tx: Tx, sent: Collection[TrackedFinding], post_id: str | None) -> None:
    """Records which post is about to carry these findings, so that a retry can look for it."""
    for finding in sent:
        await _set(tx, [finding.key], post_id=post_id, shown=finding.heading.model_dump(mode="json"))


async def mark_posted(tx: Tx, posted: Mapping[int, PostedLocation]) -> None:
    for row_id, place in posted.items():
        poll_at = now() if place.node_id else None
        await _set(tx, [row_id], url=place.url, comment_id=place.comment_id, node_id=place.node_id, poll_at=poll_at)


async def mark_heading(tx: Tx, row_ids: Collection[int], heading: CommentHeading | None) -> None:
    await _set(tx, row_ids, shown=heading and heading.model_dump(mode="json"))


async def mark_resolution(tx: Tx, row_ids: Collection[int], resolution: ThreadResolution) -> None:
    resolver = resolution.by and resolution.by.model_dump(mode="json")
    await _set(tx, row_ids, resolver=resolver, unresolved_at=resolution.unresolved_at)


async def mark_thread_node(tx: Tx, row_id: int, node_id: str) -> None:
    await _set(tx, [row_id], thread_node_id=node_id)


async def mark_shown(tx: Tx, pull_id: int, at: datetime) -> None:
    """Notes that the pull request shows every finding at its present severity."""
    for finding in await of_pull(tx, pull_id):
        if (shown := apply(finding.lifecycle, Shown(at))) != finding.lifecycle:
            await _set(tx, [finding.key], **_columns(shown))


async def votes_on(tx: Tx, row_ids: Collection[int]) -> dict[int, dict[str, MaintainerVote]]:
    """Returns maintainers' votes, by the finding's row and then by the user's id."""
    found: dict[int, dict[str, MaintainerVote]] = {row_id: {} for row_id in row_ids}
    for row in await tx.execute(_VOTES, {"row_ids": list(row_ids)}):
        found[row.thread_id][row.user_id] = MaintainerVote.model_validate(row, from_attributes=True)
    return found


async def record_decision(tx: Tx, row_id: int, user_id: str, login: str, decision: Decision) -> None:
    """Applies a maintainer's decision to their vote on a finding, and logs what changed."""
    await tx.execute(select(threads.c.id).where(threads.c.id == row_id).with_for_update())
    before = (await votes_on(tx, [row_id]))[row_id].get(user_id, MaintainerVote(login=login))
    after = decide(before, decision)
    values = dict(after) | {"statements": [each.model_dump(mode="json") for each in after.statements]}
    revision = await tx.scalar(
        dialect_insert(tx, opinions)
        .values(thread_id=row_id, user_id=user_id, revision=1, **values)
        .on_conflict_do_update(
            index_elements=["thread_id", "user_id"], set_=values | {"revision": opinions.c.revision + 1}
        )
        .returning(opinions.c.revision)
    )
    [row] = await _rows_for_events(tx, threads.c.id == row_id)
    name = f"{user_id}:{revision}"
    if after.objects and not before.objects:
        await _append_outcome(tx, row, f"{name}:dismissed", Outcome.DISMISSED, now())
    if after.vote_and_reason != before.vote_and_reason:
        verdict, reason = after.vote or Vote.WITHDRAWN, after.vote_and_reason[1]
        await _append_event(
            tx, row, name, EventType.FEEDBACK_RECEIVED, verdict=verdict.value, actor=after.login, reason=reason
        )
        if after.vote != before.vote:
            await counters.add(tx, counters.increment(CounterName.VOTES, verdict.value))


async def due_for_polling(tx: Tx, installation_id: int, until: datetime, limit: int) -> list[PolledComment]:
    """Returns the comments that are due to be read by `until`, the longest due first."""
    return await _polled_comments(tx, installation_id, threads.c.poll_at <= until, limit)


async def polled_comments_of(tx: Tx, repository: RepositoryRef, number: int) -> list[PolledComment]:
    """Returns a pull request's comments that are still polled, whether they are due or not."""
    ours = (repos.c.github_id == repository.github_id) & (pulls.c.number == number)
    return await _polled_comments(tx, repository.installation_id, ours & threads.c.poll_at.is_not(None), None)


async def reschedule_polls(
    tx: Tx, polled: Sequence[PolledComment], deleted: Collection[str], poll_seconds: float
) -> None:
    """Sets when each comment is next read. One that was deleted is never read again."""
    moment = now()
    groups: defaultdict[datetime | None, list[int]] = defaultdict(list)
    for comment in polled:
        groups[None if comment.node_id in deleted else _next_poll(comment, moment, poll_seconds)].append(comment.row_id)
    for poll_at, row_ids in groups.items():
        await tx.execute(update(threads).where(threads.c.id.in_(row_ids)).values(poll_at=poll_at))


async def _matching(tx: Tx, condition: ColumnElement[bool]) -> list[TrackedFinding]:
    rows = (await tx.execute(_WITH_PULLS.where(condition))).all()
    votes = await votes_on(tx, [row.id for row in rows]) if rows else {}

    def from_row(row: Row[Any]) -> TrackedFinding:
        tracked = reinstated(FindingLifecycle.model_validate({"finding": row.finding, **row.lifecycle}), votes[row.id])
        resolution = ThreadResolution(by=row.resolver, unresolved_at=row.unresolved_at)
        return TrackedFinding(
            key=row.id,
            lifecycle=tracked,
            result_id=row.result_id,
            votes=votes[row.id],
            dismissal=dismissal_of(tracked, votes[row.id], resolution, row.author_id, gates_in(row)),
            post_id=row.post_id,
            url=row.url,
            comment_id=row.comment_id,
            node_id=row.node_id,
            shown=row.shown and CommentHeading.model_validate(row.shown),
            resolution=resolution,
            finding_index=row.finding_index,
        )

    return list(map(from_row, rows))


def _columns(tracked: FindingLifecycle) -> dict[str, Any]:
    lifecycle = tracked.model_dump(mode="json")
    return {"finding": lifecycle.pop("finding"), "lifecycle": lifecycle}


async def _set(tx: Tx, row_ids: Collection[int], **values: Any) -> None:
    await tx.execute(update(threads).where(threads.c.id.in_(row_ids)).values(values))


async def _rows_for_events(tx: Tx, condition: ColumnElement[bool]) -> list[Row[Any]]:
    """Returns findings' rows, joined with what an event about them needs."""
    query = select(threads, pulls.c.repository_id, pulls.c.number, repos.c.name).select_from(
        threads.join(pulls).join(repos)
    )
    return list(await tx.execute(query.where(condition)))


async def _append_event(tx: Tx, row: Row[Any], name: str, kind: EventType, **payload: Any) -> None:
    """Appends an event about a finding. `name` tells it from the finding's other events."""
    about = {"result_id": row.result_id, "finding_index": row.finding_index, "rule_id": row.finding["category"]}
    place = {"url": row.url, "pull": row.number, "file": row.finding["file"]}
    given = {key: value for key, value in (payload | place).items() if value not in (None, "")}
    event_id = f"{row.result_id}:{row.finding_index}:{name}"
    await event_log.append(
        tx, row.repository_id, [Event(event_id=event_id, type=kind, team_id=row.name, payload=about | given)]
    )


async def _append_outcome(tx: Tx, row: Row[Any], name: str, outcome: Outcome, resolved_at: datetime | None) -> None:
    """Appends an event that says what became of a finding."""
    took = resolved_at and max(0, int((resolved_at - row.created_at).total_seconds() * 1000))
    await _append_event(tx, row, name, EventType.OUTCOME_OBSERVED, outcome_type=outcome.value, time_to_resolve_ms=took)


async def _polled_comments(
    tx: Tx, installation_id: int, condition: ColumnElement[bool], limit: int | None
) -> list[PolledComment]:
    rows = await tx.execute(
        select(*threads.c["id", "node_id", "created_at", "thread_node_id", "resolver", "unresolved_at"])
        .add_columns(pulls.c.number, pulls.c.closed_at, repos.c.github_id, repos.c.name)
        .select_from(threads.join(pulls).join(repos))
        .where(repos.c.installation_id == installation_id, repos.c.active, condition)
        .order_by(threads.c.poll_at)
        .limit(limit)
    )
    return [
        PolledComment(
            row.id,
            row.node_id,
            RepositoryRef(github_id=row.github_id, name=row.name, installation_id=installation_id),
            row.number,
            row.created_at,
            row.closed_at,
            row.thread_node_id,
            ThreadResolution(by=row.resolver, unresolved_at=row.unresolved_at),
        )
        for row in rows
    ]


def _next_poll(comment: PolledComment, moment: datetime, poll_seconds: float) -> datetime | None:
    if comment.closed_at and moment - comment.closed_at > POLLED_AFTER_CLOSING:
        return None
    hours = (moment - (comment.closed_at or comment.created_at)) // timedelta(hours=1)
    max_polls = _MAX_POLLS_ONCE_CLOSED if comment.closed_at else _MAX_POLLS_WHILE_OPEN
    return moment + timedelta(seconds=poll_seconds * min(1 + hours, max_polls))
