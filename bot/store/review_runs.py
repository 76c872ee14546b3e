"""Review runs: each reviews one head of a pull request, and has one check run. Their table is `rounds`.

A run's journal holds its model calls and their inputs until it has a report, so that a retry can replay them.
"""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, delete, exists, func, insert, select, update

from bot.changes.increment import ReviewedPatch
from bot.domain.ci import CheckResult
from bot.domain.finding import Finding
from bot.domain.intent import Intent
from bot.domain.report import Report, StageUsage
from bot.domain.value import Value
from bot.lifecycle.conclusion import SkipReason
from bot.lifecycle.posting import posting_of
from bot.llm.budget import ModelCall
from bot.llm.model import Reply
from bot.store.database import Tx, dialect_insert, now
from bot.store.tables import journal_calls, journal_inputs, pulls, rounds, spending

JOURNAL_TABLES = (journal_calls, journal_inputs)


@dataclass(frozen=True)
class ReviewRun:
    id: int
    pull_id: int
    result_id: str
    job_id: int
    head: str
    base_branch: str
    created_at: datetime
    check_run_id: int | None = None
    report: Report | None = None
    patches: Mapping[str, ReviewedPatch] | None = None
    """The files that have been read, in this run or before. None if the next run cannot build on this one."""
    skipped: SkipReason | None = None
    """Why it was not reviewed, if that was on purpose."""
    resume_at: datetime | None = None
    account_problem: str | None = None
    """What halted it. It goes on once the model answers again."""
    finished_at: datetime | None = None
    """When its check was completed."""

    @property
    def is_current(self) -> bool:
        """Whether its check says where its pull request stands. A cancelled or expired one does not."""
        return not self.skipped.cancels if self.skipped else bool(self.report or not self.finished_at)


class Suppression(NamedTuple):
    finding: Finding
    round_id: int
    head: str


class CallPurpose(StrEnum):
    """What a model call was made for. Each purpose has a cap of its own."""

    REVIEW = "review"
    BACKTEST = "backtest"


class JournalInputs(Value):
    """What the prompt takes from GitHub, where it can change without a push."""

    intent: Intent
    checks: tuple[CheckResult, ...] | None


async def begin(tx: Tx, pull_id: int, job_id: int, head: str, base_branch: str) -> ReviewRun:
    values = {"result_id": uuid.uuid4().hex, "job_id": job_id, "head": head, "base_branch": base_branch}
    rows = await tx.execute(insert(rounds).values(pull_id=pull_id, created_at=now(), **values).returning(rounds))
    return _from_row(rows.one())


async def amend(tx: Tx, run: ReviewRun, **changes: Any) -> ReviewRun:
    """Stores changes to a run's fields and returns the changed run. A report or an end discards its journal."""
    stored = dict(changes)
    if report := changes.get("report"):
        stored["report"] = report.model_dump(mode="json")
        in_full = posting_of(report).in_full
        stored |= {"verdict": report.verdict, "findings": len(in_full), "dollars": report.usage.dollars}
    if changes.get("patches"):
        stored["patches"] = {path: patch.model_dump(mode="json") for path, patch in changes["patches"].items()}
    await tx.execute(update(rounds).where(rounds.c.id == run.id).values(stored))
    if report or changes.get("finished_at"):
        await _discard_journal(tx, run.id)
    return replace(run, **changes)


async def mark_resumed(tx: Tx, earlier: ReviewRun, later: ReviewRun) -> None:
    """Makes `later` a further try at the same review. It takes over what the tries before it cost."""
    tries = (rounds.c.id == earlier.id) | (rounds.c.resumed_in == earlier.id)
    await tx.execute(update(rounds).where(rounds.c.pull_id == earlier.pull_id, tries).values(resumed_in=later.id))
    await tx.execute(update(spending).where(spending.c.round_id == earlier.id).values(round_id=later.id))


async def reopen_for_job(tx: Tx, job_id: int) -> None:
    """Makes the review that a failed job ended due to resume at once, as after an outage."""
    ended = rounds.c.job_id == job_id, rounds.c.finished_at.is_not(None), rounds.c.skipped.is_(None)
    await tx.execute(update(rounds).where(*ended).values(resume_at=now()))


async def latest(tx: Tx, pull_id: int) -> ReviewRun | None:
    return await _newest(tx, rounds.c.pull_id == pull_id)


async def baseline(tx: Tx, pull_id: int) -> ReviewRun | None:
    """Returns the run that the next one builds on."""
    return await _newest(tx, (rounds.c.pull_id == pull_id) & rounds.c.patches.is_not(None))


async def suppressions(tx: Tx, pull_id: int) -> list[Suppression]:
    """Returns what any run of the pull request suppressed, the latest run's first."""
    # Whole reports, since PostgreSQL refuses to look inside a document that has a NUL anywhere.
    query = select(rounds.c.report, rounds.c.id, rounds.c.head).where(rounds.c.pull_id == pull_id)
    return [
        Suppression(Finding.model_validate(each), row.id, row.head)
        for row in await tx.execute(query.order_by(rounds.c.id.desc()))
        for each in (row.report or {}).get("suppressed", ())
    ]


async def count_for_job(tx: Tx, pull_id: int, job_id: int) -> int:
    return await tx.scalar(select(func.count()).where(rounds.c.pull_id == pull_id, rounds.c.job_id == job_id)) or 0


async def as_of(tx: Tx, pull_id: int, head: str, moment: datetime) -> ReviewRun | None:
    """Returns the newest run on this head that had begun by then."""
    return await _newest(tx, (rounds.c.pull_id == pull_id) & (rounds.c.head == head) & (rounds.c.created_at <= moment))


async def report_on(tx: Tx, pull_id: int, head: str) -> Report | None:
    """Returns the newest report on this head."""
    found = await _newest(tx, (rounds.c.pull_id == pull_id) & (rounds.c.head == head) & rounds.c.report.is_not(None))
    return found.report if found else None


async def was_skipped(tx: Tx, pull_id: int, head: str, why: SkipReason) -> bool:
    ours = (rounds.c.pull_id == pull_id) & (rounds.c.head == head)
    return await _newest(tx, ours & (rounds.c.skipped == why)) is not None


async def current_on(tx: Tx, repository_id: int, head: str) -> dict[int, ReviewRun]:
    """Returns the current run of each open pull request whose head this is, by the pull request's number."""
    later = rounds.alias()
    is_latest = ~exists().where(later.c.pull_id == rounds.c.pull_id, later.c.id > rounds.c.id)
    open_here = pulls.c.repository_id == repository_id, pulls.c.closed_at.is_(None)
    rows = await tx.execute(
        select(rounds, pulls.c.number).join(pulls).where(*open_here, rounds.c.head == head, is_latest)
    )
    return {row.number: run for row in rows if (run := _from_row(row)).is_current}


async def abandoned_check(tx: Tx, repository_id: int, head: str) -> int | None:
    """Returns the commit's newest check run if nobody updates it, because its pull request closed or moved on."""
    on_commit = pulls.c.repository_id == repository_id, rounds.c.head == head
    newest: int | None = await tx.scalar(select(func.max(rounds.c.check_run_id)).join(pulls).where(*on_commit))
    current = await current_on(tx, repository_id, head)
    return None if any(each.check_run_id == newest for each in current.values()) else newest


async def pulls_with_head(tx: Tx, repository_id: int, head: str) -> list[int]:
    """Returns the numbers of the pull requests that had a run on this commit."""
    query = select(pulls.c.number).join(rounds).where(pulls.c.repository_id == repository_id, rounds.c.head == head)
    return list(await tx.scalars(query.distinct()))


async def pin_inputs(tx: Tx, round_id: int, inputs: JournalInputs) -> JournalInputs:
    """Returns the inputs that the journal's replies rest on. While it has no reply, it stores and returns these."""
    answered = exists().where(journal_calls.c.round_id == round_id, journal_calls.c.reply.is_not(None))
    if pinned := await tx.scalar(
        select(journal_inputs.c.inputs).where(journal_inputs.c.round_id == round_id, answered)
    ):
        return JournalInputs.model_validate(pinned)
    values = {"inputs": inputs.model_dump(mode="json")}
    new = dialect_insert(tx, journal_inputs).values(round_id=round_id, **values)
    await tx.execute(new.on_conflict_do_update(index_elements=["round_id"], set_=values))
    return inputs


async def journaled_calls(tx: Tx, round_id: int, purpose: CallPurpose) -> list[ModelCall]:
    """Returns a run's model calls, in the order in which they began."""
    c = journal_calls.c
    rows = await tx.execute(
        select(journal_calls).where(c.round_id == round_id, c.purpose == purpose).order_by(c.reservation)
    )
    return [
        ModelCall(
            row.digest, StageUsage.model_validate(row.usage), Reply(**json.loads(row.reply)) if row.reply else None
        )
        for row in rows
    ]


async def begin_call(tx: Tx, round_id: int, purpose: CallPurpose, reservation: int, call: ModelCall) -> None:
    values = {"digest": call.digest, "usage": call.usage.model_dump(mode="json")}
    await tx.execute(
        dialect_insert(tx, journal_calls).values(reservation=reservation, round_id=round_id, purpose=purpose, **values)
    )


async def end_call(tx: Tx, reservation: int, call: ModelCall | None) -> None:
    """Replaces what was reserved with what was used, if anything.

    It adds no row, so a worker that has lost its job cannot bring back a journal that was discarded.
    """
    ours = journal_calls.c.reservation == reservation
    if call:
        values = {"usage": call.usage.model_dump(mode="json"), "reply": call.reply and json.dumps(vars(call.reply))}
        await tx.execute(update(journal_calls).where(ours).values(values))
    else:
        await tx.execute(delete(journal_calls).where(ours))


async def _discard_journal(tx: Tx, round_id: int) -> None:
    for table in JOURNAL_TABLES:
        await tx.execute(delete(table).where(table.c.round_id == round_id))


async def _newest(tx: Tx, condition: ColumnElement[bool]) -> ReviewRun | None:
    row = (await tx.execute(select(rounds).where(condition).order_by(rounds.c.id.desc()).limit(1))).first()
    return _from_row(row) if row else None


def _from_row(row: Row[Any]) -> ReviewRun:
    values = {field.name: getattr(row, field.name) for field in fields(ReviewRun)}
    if row.skipped:
        values["skipped"] = SkipReason(row.skipped)
    if row.report:
        values["report"] = Report.model_validate(row.report)
    if row.patches:
        values["patches"] = {path: ReviewedPatch.model_validate(patch) for path, patch in row.patches.items()}
    return ReviewRun(**values)
