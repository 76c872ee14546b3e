"""The findings of a pull request, from round to round."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, insert, select, update

from bot.domain.events import Outcome
from bot.domain.finding import Finding
from bot.lifecycle.decisions import Resolution, dismissal_of, reinstated
from bot.lifecycle.findings import Fixed, Shown, TrackedFinding, apply
from bot.lifecycle.threads import Heading, Posted, Status, Thread
from bot.store import opinions, thread_events
from bot.store.database import Tx, now
from bot.store.pulls import gates_in
from bot.store.tables import pulls, threads


async def of_pull(tx: Tx, pull_id: int) -> list[Thread]:
    """What matters most comes first."""
    return sorted(await _matching(tx, threads.c.pull_id == pull_id), key=lambda thread: thread.finding.priority)


async def statuses(tx: Tx, pull_ids: Collection[int]) -> dict[int, Counter[Status]]:
    """Counts each pull request's reported findings by where they stand now."""
    counts = {pull_id: Counter[Status]() for pull_id in pull_ids}
    owners = await tx.execute(select(threads.c.id, threads.c.pull_id).where(threads.c.pull_id.in_(pull_ids)))
    pull_of = {row.id: row.pull_id for row in owners}
    for thread in await _matching(tx, threads.c.id.in_(pull_of)):
        counts[pull_of[thread.key]][thread.status] += bool(thread.tracked.ratings)
    return counts


async def get(tx: Tx, key: int) -> Thread | None:
    return next(iter(await _matching(tx, threads.c.id == key)), None)


async def record(tx: Tx, pull_id: int, result_id: str, findings: Iterable[TrackedFinding]) -> list[Finding]:
    """Stores each finding's state. Returns those that are open for the first time, in the order of their indexes."""
    await tx.execute(select(pulls.c.id).where(pulls.c.id == pull_id).with_for_update())
    known = {thread.finding.id: thread for thread in await of_pull(tx, pull_id)}
    opened: list[Finding] = []
    for tracked in sorted(findings, key=lambda each: each.finding.priority):
        before = known.get(tracked.finding.id)
        values = _columns(tracked)
        if not (before and before.tracked.ratings):  # events know nothing of a finding until it has been open
            values |= {"result_id": result_id, "finding_index": len(opened), "created_at": now()}
            opened += [tracked.finding] * bool(tracked.ratings)
        if not (before and before.fixed_in and isinstance(tracked.settled, Fixed)):
            values["fixed_at"] = now() if isinstance(tracked.settled, Fixed) else None
        if before and before.url and not before.comment_id and before.finding.severity is not tracked.finding.severity:
            values |= {"url": None, "post_id": None}  # it has no thread to be told in, so it is posted again
        if before is None:
            await tx.execute(insert(threads), {"pull_id": pull_id, "finding_id": tracked.finding.id, **values})
        elif tracked != before.tracked:
            await _set(tx, [before.key], **values)
    return opened


async def record_merge(tx: Tx, pull_id: int) -> None:
    """Gives each finding that was posted its outcome. One that was dismissed had its own then, unless by resolving."""
    posted = {thread.key: thread for thread in await of_pull(tx, pull_id) if thread.url}
    for row in await thread_events.described(tx, threads.c.id.in_(posted)):
        thread = posted[row.id]
        if thread.status is Status.FIXED:
            await thread_events.observe(tx, row, "merged", Outcome.MERGED_AFTER_FIX, row.fixed_at)
        elif thread.tracked.is_open and (not thread.dismissal or thread.dismissal.how == "resolve"):
            await thread_events.observe(tx, row, "merged", Outcome.MERGED_UNCHANGED, None)


async def mark_sent(tx: Tx, sent: Collection[Thread], post_id: str | None) -> None:
    for thread in sent:
        await _set(tx, [thread.key], post_id=post_id, shown=thread.heading.model_dump(mode="json"))


async def mark_posted(tx: Tx, posted: Mapping[int, Posted]) -> None:
    for key, place in posted.items():
        poll_at = now() if place.node_id else None
        await _set(tx, [key], url=place.url, comment_id=place.comment_id, node_id=place.node_id, poll_at=poll_at)


async def mark_heading(tx: Tx, keys: Collection[int], heading: Heading | None) -> None:
    await _set(tx, keys, shown=heading and heading.model_dump(mode="json"))


async def mark_resolution(tx: Tx, keys: Collection[int], resolution: Resolution) -> None:
    resolver = resolution.by and resolution.by.model_dump(mode="json")
    await _set(tx, keys, resolver=resolver, unresolved_at=resolution.unresolved_at)


async def mark_thread_node(tx: Tx, key: int, node_id: str) -> None:
    await _set(tx, [key], thread_node_id=node_id)


async def mark_shown(tx: Tx, pull_id: int, at: datetime) -> None:
    """Notes that the pull request shows every finding at its present severity."""
    for thread in await of_pull(tx, pull_id):
        if (shown := apply(thread.tracked, Shown(at))) != thread.tracked:
            await _set(tx, [thread.key], **_columns(shown))


async def _matching(tx: Tx, condition: ColumnElement[bool]) -> list[Thread]:
    query = (
        select(threads, *pulls.c["author_id", "fail_on", "folders"]).join(pulls).where(condition).order_by(threads.c.id)
    )
    rows = (await tx.execute(query)).all()
    said = await opinions.on_threads(tx, [row.id for row in rows]) if rows else {}

    def thread(row: Row[Any]) -> Thread:
        tracked = reinstated(TrackedFinding.model_validate({"finding": row.finding, **row.lifecycle}), said[row.id])
        resolution = Resolution(by=row.resolver, unresolved_at=row.unresolved_at)
        return Thread(
            key=row.id,
            tracked=tracked,
            result_id=row.result_id,
            opinions=said[row.id],
            dismissal=dismissal_of(tracked, said[row.id], resolution, row.author_id, gates_in(row)),
            post_id=row.post_id,
            url=row.url,
            comment_id=row.comment_id,
            node_id=row.node_id,
            shown=row.shown and Heading.model_validate(row.shown),
            resolution=resolution,
            finding_index=row.finding_index,
        )

    return list(map(thread, rows))


def _columns(tracked: TrackedFinding) -> dict[str, Any]:
    lifecycle = tracked.model_dump(mode="json")
    return {"finding": lifecycle.pop("finding"), "lifecycle": lifecycle}


async def _set(tx: Tx, keys: Collection[int], **values: Any) -> None:
    await tx.execute(update(threads).where(threads.c.id.in_(keys)).values(values))
