"""Removing old code and text. Every number that was counted or learned from them stays."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, case, delete, exists, select, update

from bot.calibration.cases import Case
from bot.domain.events import PAYLOADS, EventType
from bot.store import derived
from bot.store.database import Tx, now
from bot.store.jobs import JobState
from bot.store.sweeps import PULLS_A_BATCH, Rows, Sweep, blanking, deleting
from bot.store.tables import cases, events, jobs, overrides, pulls, recent_cases, replies, rounds, spending, threads

# A job's key is what makes a redelivery count once. GitHub redelivers for 3 days, and Enterprise Server for 7.
ENDED_JOBS_KEPT = timedelta(days=8)
FAILED_JOBS_KEPT = timedelta(days=30)
SPENDING_KEPT = timedelta(days=400)
_EVENTS_A_BATCH = 25  # each takes several statements
_TEXT = {"message", "explanation", "code_snippet", "reason"}
_ENDED = jobs.c.state.in_([JobState.DONE, JobState.FAILED, JobState.RETRIED, JobState.CANCELLED])


def sweeps(cutoff: datetime) -> Iterator[Sweep]:
    """Of all that is from before `cutoff`."""
    yield _closed_pulls(cutoff)
    yield _outdated_rounds(cutoff)
    yield _events(cutoff)
    yield deleting(jobs, _ENDED & (jobs.c.state != JobState.FAILED) & (jobs.c.due_at < now() - ENDED_JOBS_KEPT))
    yield deleting(jobs, (jobs.c.state == JobState.FAILED) & (jobs.c.due_at < now() - FAILED_JOBS_KEPT))
    yield from emptied_jobs(jobs.c.due_at < cutoff)
    yield deleting(spending, spending.c.created_at < now() - SPENDING_KEPT)


def emptied_jobs(condition: ColumnElement[bool]) -> Iterator[Sweep]:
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
        blank = {"report": None, "patches": None, "base_branch": "", "resume_at": None}
        await tx.execute(update(rounds).where(rounds.c.pull_id.in_(ids)).values(blank))

    return Sweep(select(pulls.c.id).where(due).limit(PULLS_A_BATCH), clear)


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
            await derived.lock(tx, repository_id)
            for row in group:
                # It keeps its id, so neither it nor its original can be imported a second time.
                blank = {"payload": _without_text(EventType(row.type), row.payload), "expired": True}
                await tx.execute(update(events).where(events.c.id == row.id).values(blank))
                if row.type != EventType.ANALYSIS_COMPLETED and blank["payload"] != row.payload:
                    await _expire_case(tx, repository_id, row.payload, cutoff)

    due = events.c.expired.is_(False) & (events.c.timestamp < cutoff)
    return Sweep(select(events).where(due).limit(_EVENTS_A_BATCH), clear)


def _without_text(kind: EventType, payload: dict[str, Any]) -> dict[str, Any]:
    """An uploader's extra fields may hold anything, so they go too."""
    kept = (PAYLOADS[kind].model_fields.keys() - _TEXT) | {"url"}
    required = {"message": ""} if kind is EventType.FINDING_CREATED else {}
    return {name: value for name, value in payload.items() if name in kept} | required


async def _expire_case(tx: Tx, repository_id: int, payload: dict[str, Any], cutoff: datetime) -> None:
    key = {"repository_id": repository_id} | {name: payload[name] for name in ("result_id", "finding_index")}
    document = await tx.scalar(select(cases.c.document).filter_by(**key))
    if document is None:
        return
    blank = _case_without_text(derived.case_of(document, team=""), payload, cutoff)
    document = derived.case_row(repository_id, blank, claims=0)["document"]
    await tx.execute(update(cases).filter_by(**key).values(document=document))
    listed = update(recent_cases).filter_by(rule_id=blank.rule_id, **key)
    await tx.execute(listed.values(has_message=bool(blank.message)))


def _case_without_text(old: Case, payload: dict[str, Any], cutoff: datetime) -> Case:
    votes = tuple(vote.model_copy(update={"reason": ""}) if vote.at < cutoff else vote for vote in old.votes)
    changes: dict[str, Any] = {"votes": votes}
    if old.found_at and old.found_at < cutoff:
        changes |= {"message": "", "explanation": "", "code_snippet": ""}
    if old.file == payload.get("file"):
        changes["file"] = ""
    return old.model_copy(update=changes)
