"""Removes old code and text, and purges the repositories that the App was uninstalled from.

Expiry keeps every number that was counted or learned. A purge keeps nothing.
"""

import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Table, bindparam, case, delete, exists, select, update

from bot.domain.events import PAYLOADS, EventType
from bot.learning.votes import Case
from bot.store import event_log, proposals, repositories, review_runs
from bot.store.database import Tx, now
from bot.store.queue import JobState
from bot.store.sweeps import PULLS_PER_BATCH, Rows, Sweep, blanking, deleting
from bot.store.tables import (
    cases,
    comment_backlog,
    events,
    jobs,
    keys,
    lesson_backlog,
    lessons,
    names,
    organisations,
    overrides,
    profiles,
    pulls,
    rate_limits,
    recent_cases,
    refusals,
    replies,
    repos,
    rounds,
    silenced,
    spending,
    threads,
    write_buckets,
)

# A job's key is what makes a redelivery count once. GitHub redelivers for 3 days, and Enterprise Server for 7.
ENDED_JOBS_KEPT = timedelta(days=8)
FAILED_JOBS_KEPT = timedelta(days=30)
SPENDING_KEPT = timedelta(days=400)
_EVENTS_PER_BATCH = 50  # each has a case to rewrite
_TEXT = {"message", "explanation", "code_snippet", "reason", "silenced_by_lessons"}
_ENDED = jobs.c.state.in_([JobState.DONE, JobState.FAILED, JobState.RETRIED, JobState.CANCELLED])


def expiry_sweeps(cutoff: datetime) -> Iterator[Sweep]:
    """Of all that is from before `cutoff`."""
    yield _closed_pulls(cutoff)
    yield _outdated_rounds(cutoff)
    for table in review_runs.JOURNAL_TABLES:  # of rounds that nobody took up again
        yield deleting(table, exists().where(rounds.c.id == table.c.round_id, rounds.c.created_at < cutoff))
    yield _events(cutoff)
    worded = (silenced.c.title != "") | (silenced.c.file != "")
    yield blanking(silenced, worded & (silenced.c.silenced_at < cutoff), title="", file="")
    yield from proposals.expiry(cutoff)
    yield deleting(jobs, _ENDED & (jobs.c.state != JobState.FAILED) & (jobs.c.due_at < now() - ENDED_JOBS_KEPT))
    yield deleting(jobs, (jobs.c.state == JobState.FAILED) & (jobs.c.due_at < now() - FAILED_JOBS_KEPT))
    yield from _emptied_jobs(jobs.c.due_at < cutoff)
    yield deleting(spending, spending.c.created_at < now() - SPENDING_KEPT)


def _emptied_jobs(condition: ColumnElement[bool]) -> Iterator[Sweep]:
    """Leaves those that have ended little but their keys. A repeating one goes, or it would revive without a task."""
    condition &= _ENDED
    yield deleting(jobs, condition & (jobs.c.key == jobs.c.lane))
    state = case((jobs.c.state == JobState.DONE, JobState.DONE.value), else_=JobState.CANCELLED.value)
    rest = condition & (jobs.c.lane != "") & (jobs.c.key != jobs.c.lane)
    yield blanking(jobs, rest, task={}, lane="", github_id=None, error=None, state=state)


def _closed_pulls(cutoff: datetime) -> Sweep:
    # A command can still be given on one that has expired.
    spoken_to = exists().where(overrides.c.pull_id == pulls.c.id) | exists().where(
        replies.c.pull_id == pulls.c.id, ~replies.c.posted
    )
    due = (pulls.c.closed_at < cutoff) & (~pulls.c.expired | spoken_to)

    async def clear(tx: Tx, rows: Rows) -> None:
        still_closed = update(pulls).where(pulls.c.id.in_(row.id for row in rows), due)
        ids = (await tx.scalars(still_closed.values(expired=True, title="").returning(pulls.c.id))).all()
        for table in (threads, overrides, replies):
            await tx.execute(delete(table).where(table.c.pull_id.in_(ids)))
        # No branch has an empty name, so a reopened pull request has no round that counts, and is reviewed afresh.
        blank = {"report": None, "patches": None, "base_branch": "", "resume_at": None, "account_problem": None}
        await tx.execute(update(rounds).where(rounds.c.pull_id.in_(ids)).values(blank))

    return Sweep(select(pulls.c.id).where(due).limit(PULLS_PER_BATCH), clear)


def _outdated_rounds(cutoff: datetime) -> Sweep:
    """A pull request needs only the round that the next will build on, and those after it."""
    later = rounds.alias()
    outdated = exists().where(
        later.c.pull_id == rounds.c.pull_id, later.c.id > rounds.c.id, later.c.patches.is_not(None)
    )
    due = (rounds.c.created_at < cutoff) & (rounds.c.base_branch != "") & outdated
    return blanking(rounds, due, report=None, patches=None, base_branch="")


def _events(cutoff: datetime) -> Sweep:
    async def clear(tx: Tx, rows: Rows) -> None:
        team = attrgetter("repository_id")
        for repository_id, group in groupby(sorted(rows, key=team), key=team):
            await repositories.lock(tx, repository_id)
            await _expire_cases(tx, repository_id, [row.payload for row in group], cutoff)
        # Each keeps its id, so neither it nor its original can be imported a second time.
        blank = [{"id": row.id, "payload": _without_text(EventType(row.type), row.payload)} for row in rows]
        await _update_each(tx, events, [row | {"expired": True} for row in blank])

    due = events.c.expired.is_(False) & (events.c.timestamp < cutoff)
    return Sweep(select(events).where(due).limit(_EVENTS_PER_BATCH), clear)


def _without_text(kind: EventType, payload: dict[str, Any]) -> dict[str, Any]:
    """An uploader's extra fields may hold anything, so they go too."""
    kept = (PAYLOADS[kind].model_fields.keys() - _TEXT) | {"url", "pull", "lesson"}
    required = {"message": ""} if kind is EventType.FINDING_CREATED else {}
    return {name: value for name, value in payload.items() if name in kept} | required


async def _expire_cases(tx: Tx, repository_id: int, payloads: list[dict[str, Any]], cutoff: datetime) -> None:
    c, files = cases.c, [payload.get("file") for payload in payloads]
    keys = {(payload["result_id"], payload.get("finding_index", -1)) for payload in payloads}
    results, indexes = map(set, zip(*keys, strict=True))
    query = select(cases).where(
        c.repository_id == repository_id, c.result_id.in_(results), c.finding_index.in_(indexes)
    )
    documents, listed = [], []
    for row in await tx.execute(query):
        blank = _case_without_text(event_log.case_of(row.document, team=""), files, cutoff)
        key = {"repository_id": repository_id, "result_id": row.result_id, "finding_index": row.finding_index}
        if (document := event_log.case_row(repository_id, blank, row.arrivals)["document"]) != row.document:
            documents.append(key | {"document": document})
            listed.append(key | {"rule_id": row.rule_id, "has_message": bool(blank.message)})
    await _update_each(tx, cases, documents)
    await _update_each(tx, recent_cases, listed)


async def _update_each(tx: Tx, table: Table, rows: list[dict[str, Any]]) -> None:
    """In one statement. Each has its primary key and its new values."""
    if rows:
        query = update(table).where(*(column == bindparam(f"of_{column.name}") for column in table.primary_key))
        names = {column.name: f"of_{column.name}" for column in table.primary_key}
        await tx.execute(query, [{names.get(name, name): value for name, value in row.items()} for row in rows])


def _case_without_text(old: Case, files: list[Any], cutoff: datetime) -> Case:
    votes = tuple(vote.model_copy(update={"reason": ""}) if vote.at < cutoff else vote for vote in old.votes)
    changes: dict[str, Any] = {"votes": votes}
    if old.found_at and old.found_at < cutoff:
        changes |= {"message": "", "explanation": "", "code_snippet": ""}
    if old.file in files:
        changes["file"] = ""
    return old.model_copy(update=changes)


def purge_sweeps(removed_before: datetime) -> Iterator[Sweep]:
    """It can stop anywhere, and goes on from there the next time."""
    r = repos.c
    due = (r.removed_at <= removed_before) & r.github_id.is_not(None)
    yield from _emptied_jobs(jobs.c.github_id.in_(select(r.github_id).where(due)))
    staying = select(r.installation_id).where(r.installation_id.is_not(None), r.removed_at.is_(None) | ~due)
    ended = select(r.installation_id).where(due, r.installation_id.not_in(staying))
    yield from _emptied_jobs(jobs.c.installation_id.in_(ended))
    for table in (write_buckets, rate_limits, refusals, organisations):
        yield deleting(table, table.c.installation_id.in_(ended))
    yield deleting(organisations, organisations.c.github_id.in_(select(r.github_id).where(due)))

    async def detach(tx: Tx, rows: Rows) -> None:
        """In one step, so that a reinstall finds either all of its past or none."""
        nameless = {"name": f"purged-{uuid.uuid4().hex}", "github_id": None, "installation_id": None}
        if gone := await tx.scalar(update(repos).where(r.id == rows[0].id, due).values(nameless).returning(r.id)):
            for table in (names, keys, profiles, lessons, lesson_backlog, comment_backlog):
                await tx.execute(delete(table).where(table.c.repository_id == gone))

    yield Sweep(select(r.id).where(due).limit(1), detach)
    is_detached = r.removed_at.is_not(None) & r.github_id.is_(None)
    detached = select(r.id).where(is_detached)
    yield deleting(pulls, pulls.c.repository_id.in_(detached), PULLS_PER_BATCH)
    for table in (events, recent_cases, cases, silenced, spending):
        yield deleting(table, table.c.repository_id.in_(detached))
    yield deleting(repos, is_detached, batch=1)


async def known_github_ids(tx: Tx) -> set[int]:
    return set(await tx.scalars(select(repos.c.github_id).where(repos.c.github_id.is_not(None))))
