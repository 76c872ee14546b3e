"""Removes old code and text, and purges the repositories that the App was uninstalled from.

Expiry keeps every number that was counted or learned. A purge keeps nothing. Both come as sweeps, which
remove a batch at a time and look for it without a lock, so that no search holds a writer up.
"""

import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Delete,
    Executable,
    Row,
    Table,
    Update,
    bindparam,
    case,
    delete,
    exists,
    select,
    update,
)

from bot.domain.events import PAYLOADS, EventType
from bot.learning.proposals import RuleState
from bot.learning.votes import Case
from bot.store import event_log, repositories, review_runs
from bot.store.database import Tx, now
from bot.store.queue import JobState
from bot.store.tables import (
    cases,
    comment_backlog,
    events,
    house_rules,
    jobs,
    keys,
    lesson_backlog,
    lessons,
    maintainer_comments,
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
    sessions,
    silenced,
    spending,
    threads,
    write_buckets,
)

# A job's key is what makes a redelivery count once. GitHub redelivers for 3 days, and Enterprise Server for 7.
ENDED_JOBS_KEPT = timedelta(days=8)
FAILED_JOBS_KEPT = timedelta(days=30)
SPENDING_KEPT = timedelta(days=400)
_BATCH_SIZE = 200
_PULLS_PER_BATCH = 20  # each has runs and findings of its own
_EVENTS_PER_BATCH = 50  # each has a case to rewrite
_TEXT = {"message", "explanation", "code_snippet", "reason", "silenced_by_lessons"}
_ENDED = jobs.c.state.in_([JobState.DONE, JobState.FAILED, JobState.RETRIED, JobState.CANCELLED])
_Rows = Sequence[Row[Any]]


@dataclass(frozen=True)
class Sweep:
    find: Executable
    """Selects the next batch."""
    clear: Callable[[Tx, _Rows], Awaitable[None]]
    """Removes a batch, so that `find` no longer finds it. Its rows may have changed since they were found."""


def expiry_sweeps(cutoff: datetime) -> Iterator[Sweep]:
    """Yields the sweeps that remove code and text from before `cutoff`, and old jobs and spending."""
    yield _closed_pulls(cutoff)
    yield _outdated_runs(cutoff)
    for table in review_runs.JOURNAL_TABLES:  # of runs that nobody took up again
        yield _deleting(table, exists().where(rounds.c.id == table.c.round_id, rounds.c.created_at < cutoff))
    yield _old_events(cutoff)
    worded = (silenced.c.title != "") | (silenced.c.file != "")
    yield _blanking(silenced, worded & (silenced.c.silenced_at < cutoff), title="", file="")
    yield _deleting(maintainer_comments, maintainer_comments.c.written_at < cutoff)
    # A declined rule stays, or it would be proposed again. The next review records a committed one afresh.
    yield _deleting(house_rules, (house_rules.c.updated_at < cutoff) & (house_rules.c.state != RuleState.DECLINED))
    yield _deleting(jobs, _ENDED & (jobs.c.state != JobState.FAILED) & (jobs.c.due_at < now() - ENDED_JOBS_KEPT))
    yield _deleting(jobs, (jobs.c.state == JobState.FAILED) & (jobs.c.due_at < now() - FAILED_JOBS_KEPT))
    yield from _emptied_jobs(jobs.c.due_at < cutoff)
    yield _deleting(spending, spending.c.created_at < now() - SPENDING_KEPT)


def purge_sweeps(removed_before: datetime) -> Iterator[Sweep]:
    """Yields the sweeps that purge uninstalled repositories. They can stop anywhere, and go on the next time."""
    r = repos.c
    due = (r.removed_at <= removed_before) & r.github_id.is_not(None)
    yield from _emptied_jobs(jobs.c.github_id.in_(select(r.github_id).where(due)))
    staying = select(r.installation_id).where(r.installation_id.is_not(None), r.removed_at.is_(None) | ~due)
    ended = select(r.installation_id).where(due, r.installation_id.not_in(staying))
    yield from _emptied_jobs(jobs.c.installation_id.in_(ended))
    for table in (write_buckets, rate_limits, refusals, organisations):
        yield _deleting(table, table.c.installation_id.in_(ended))
    yield _deleting(organisations, organisations.c.github_id.in_(select(r.github_id).where(due)))

    async def detach(tx: Tx, rows: _Rows) -> None:
        """Cuts a repository loose in one step, so that a reinstall finds either all of its past or none."""
        nameless = {"name": f"purged-{uuid.uuid4().hex}", "github_id": None, "installation_id": None}
        if gone := await tx.scalar(update(repos).where(r.id == rows[0].id, due).values(nameless).returning(r.id)):
            for table in (names, keys, profiles, lessons, lesson_backlog, comment_backlog):
                await tx.execute(delete(table).where(table.c.repository_id == gone))

    yield Sweep(select(r.id).where(due).limit(1), detach)
    is_detached = r.removed_at.is_not(None) & r.github_id.is_(None)
    detached = select(r.id).where(is_detached)
    yield _deleting(pulls, pulls.c.repository_id.in_(detached), _PULLS_PER_BATCH)
    for table in (events, recent_cases, cases, silenced, spending):
        yield _deleting(table, table.c.repository_id.in_(detached))
    yield _deleting(repos, is_detached, batch=1)


def session_sweep() -> Sweep:
    return _deleting(sessions, sessions.c.expires_at <= now())


async def known_github_ids(tx: Tx) -> set[int]:
    return set(await tx.scalars(select(repos.c.github_id).where(repos.c.github_id.is_not(None))))


def _emptied_jobs(condition: ColumnElement[bool]) -> Iterator[Sweep]:
    """Strips ended jobs down to their keys. A repeating one is deleted, or it would revive without a task."""
    condition &= _ENDED
    yield _deleting(jobs, condition & (jobs.c.key == jobs.c.lane))
    state = case((jobs.c.state == JobState.DONE, JobState.DONE.value), else_=JobState.CANCELLED.value)
    rest = condition & (jobs.c.lane != "") & (jobs.c.key != jobs.c.lane)
    yield _blanking(jobs, rest, task={}, lane="", github_id=None, error=None, state=state)


def _closed_pulls(cutoff: datetime) -> Sweep:
    # A command can still be given on one that has expired.
    has_later_text = exists().where(overrides.c.pull_id == pulls.c.id) | exists().where(
        replies.c.pull_id == pulls.c.id, ~replies.c.posted
    )
    due = (pulls.c.closed_at < cutoff) & (~pulls.c.expired | has_later_text)

    async def clear(tx: Tx, rows: _Rows) -> None:
        still_closed = update(pulls).where(pulls.c.id.in_(row.id for row in rows), due)
        ids = (await tx.scalars(still_closed.values(expired=True, title="").returning(pulls.c.id))).all()
        for table in (threads, overrides, replies):
            await tx.execute(delete(table).where(table.c.pull_id.in_(ids)))
        # No branch has an empty name, so a reopened pull request has no run that counts, and is reviewed afresh.
        blank = {"report": None, "patches": None, "base_branch": "", "resume_at": None, "account_problem": None}
        await tx.execute(update(rounds).where(rounds.c.pull_id.in_(ids)).values(blank))

    return Sweep(select(pulls.c.id).where(due).limit(_PULLS_PER_BATCH), clear)


def _outdated_runs(cutoff: datetime) -> Sweep:
    """Blanks old review runs. A pull request needs only the one that the next builds on, and those after it."""
    later = rounds.alias()
    outdated = exists().where(
        later.c.pull_id == rounds.c.pull_id, later.c.id > rounds.c.id, later.c.patches.is_not(None)
    )
    due = (rounds.c.created_at < cutoff) & (rounds.c.base_branch != "") & outdated
    return _blanking(rounds, due, report=None, patches=None, base_branch="")


def _old_events(cutoff: datetime) -> Sweep:
    async def clear(tx: Tx, rows: _Rows) -> None:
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
    """Returns a payload without its text, and without an uploader's extra fields, which may hold anything."""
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


def _case_without_text(old: Case, files: list[Any], cutoff: datetime) -> Case:
    votes = tuple(vote.model_copy(update={"reason": ""}) if vote.at < cutoff else vote for vote in old.votes)
    changes: dict[str, Any] = {"votes": votes}
    if old.found_at and old.found_at < cutoff:
        changes |= {"message": "", "explanation": "", "code_snippet": ""}
    if old.file in files:
        changes["file"] = ""
    return old.model_copy(update=changes)


async def _update_each(tx: Tx, table: Table, rows: list[dict[str, Any]]) -> None:
    """Updates rows in one statement. Each has its primary key and its new values."""
    if rows:
        query = update(table).where(*(column == bindparam(f"of_{column.name}") for column in table.primary_key))
        names = {column.name: f"of_{column.name}" for column in table.primary_key}
        await tx.execute(query, [{names.get(name, name): value for name, value in row.items()} for row in rows])


def _deleting(table: Table, condition: ColumnElement[bool], batch: int = _BATCH_SIZE) -> Sweep:
    return _sweep(delete(table), table, condition, batch)


def _blanking(table: Table, condition: ColumnElement[bool], **values: Any) -> Sweep:
    return _sweep(update(table).values(values), table, condition, _BATCH_SIZE)


def _sweep(statement: Delete | Update, table: Table, condition: ColumnElement[bool], batch: int) -> Sweep:
    async def clear(tx: Tx, rows: _Rows) -> None:
        # A list for each column, since SQLite would scan for a list of tuples.
        keys = zip(table.primary_key, zip(*rows, strict=True), strict=True)
        await tx.execute(statement.where(condition, *(column.in_(set(values)) for column, values in keys)))

    return Sweep(select(*table.primary_key).where(condition).limit(batch), clear)
