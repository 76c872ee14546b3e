"""A repository's lessons, the findings that they have silenced, and the backlog of votes for their next rewrite.

Proposed house rules have a backlog of the same kind.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, Select, Table, delete, func, select, update

from bot.domain.events import Event, storable
from bot.learning.lesson_writing import is_rewrite_due
from bot.learning.lessons import MAX_SILENCED_SHOWN, Lesson, Silenced, SilencedFinding
from bot.store import repositories
from bot.store.database import Tx, dialect_insert, now
from bot.store.tables import comment_backlog, lesson_backlog, lessons, maintainer_comments, profiles, repos, silenced

# In polls, which are a minute long by default.
QUIET_POLLS = 5
MAX_DEBOUNCE_POLLS = 60
FIRST_RETRY_POLLS = 15
MAX_WAIT_POLLS = 24 * 60

# The words of the evidence stay in the cases alone, where they expire. `reweigh` puts them back.
_BLANK = {"title": "", "file": "", "reason": ""}


@dataclass(frozen=True)
class Backlog:
    """A kind of backlog. Each has its own pause and retries, so that neither holds the other up."""

    table: Table
    known: Select[int]
    """How many votes the repository of a row of `table` has in all."""


LESSON_BACKLOG = Backlog(
    lesson_backlog,
    select(func.coalesce(func.sum(profiles.c.useful + profiles.c.noise + profiles.c.wrong), 0)).where(
        profiles.c.repository_id == lesson_backlog.c.repository_id
    ),
)
RULE_BACKLOG = Backlog(
    comment_backlog, select(func.count()).where(maintainer_comments.c.repository_id == comment_backlog.c.repository_id)
)


@dataclass(frozen=True)
class RewriteClaim:
    """One attempt at a repository's lessons. Nobody makes another before `retry_at`."""

    repository_id: int
    votes: int
    retry_at: datetime
    backlog: Backlog


async def stored(tx: Tx, repository_id: int) -> list[Lesson]:
    """Returns a repository's lessons for `reweigh`, since their evidence is bare and may be out of date."""
    query = select(lessons.c.document).where(lessons.c.repository_id == repository_id).order_by(lessons.c.lesson_id)
    return [Lesson.model_validate(document) for document in await tx.scalars(query)]


async def replace(tx: Tx, repository_id: int, new: Iterable[Lesson]) -> None:
    """Makes these the repository's only lessons. The caller holds `repositories.lock`."""
    await tx.execute(delete(lessons).where(lessons.c.repository_id == repository_id))
    if rows := [{"repository_id": repository_id, "lesson_id": it.id, "document": _document(it)} for it in new]:
        await tx.execute(lessons.insert(), rows)


async def mark_written(tx: Tx, repository_id: int) -> None:
    """Notes that the model has decided on the repository's lessons, even if it wrote none."""
    ours = repos.c.id == repository_id
    await tx.execute(repos.update().where(ours).values(lessons_written_at=now()))


async def were_written(tx: Tx, repository_id: int) -> bool:
    c = repos.c
    return await tx.scalar(select(c.lessons_written_at).where(c.id == repository_id)) is not None


async def change(tx: Tx, repository_id: int, lesson_id: str, how: Callable[[Lesson], Lesson]) -> bool:
    """Makes a person's change to one lesson. Returns False if the repository has no such lesson."""
    await repositories.lock(tx, repository_id)
    this = lessons.c.repository_id == repository_id, lessons.c.lesson_id == storable(lesson_id)
    if document := await tx.scalar(select(lessons.c.document).where(*this)):
        await tx.execute(lessons.update().where(*this).values(document=_document(how(Lesson.model_validate(document)))))
    return bool(document)


async def record_silenced(tx: Tx, repository_id: int, events: Iterable[Event]) -> None:
    """Notes what these events' reviews silenced. A finding counts once for each pull request or branch."""
    rows = [
        {
            "repository_id": repository_id,
            "lesson_id": each["lesson"],
            "origin": f"#{each['pull']}" if "pull" in each else event.payload["result_id"],
            "finding_id": each["finding_id"],
            "title": each["title"],
            "file": each["file"],
            "pull": each.get("pull"),
            "silenced_at": event.timestamp,
        }
        for event in events
        for each in event.silenced
    ]
    if rows:
        await tx.execute(dialect_insert(tx, silenced).on_conflict_do_nothing(), rows)


async def silenced_by(tx: Tx, repository_id: int) -> dict[str, Silenced]:
    """Returns what each lesson has silenced, by the lesson's id."""
    c = silenced.c
    place = func.row_number().over(partition_by=c.lesson_id, order_by=(c.silenced_at.desc(), c.origin, c.finding_id))
    total = func.count().over(partition_by=c.lesson_id)
    ranked = select(silenced, place.label("place"), total.label("total")).where(c.repository_id == repository_id).cte()
    newest, totals = defaultdict(list), {}
    for row in await tx.execute(select(ranked).where(ranked.c.place <= MAX_SILENCED_SHOWN).order_by(ranked.c.place)):
        newest[row.lesson_id].append(SilencedFinding.model_validate(row, from_attributes=True))
        totals[row.lesson_id] = row.total
    return {name: Silenced(total=totals[name], newest=tuple(found)) for name, found in newest.items()}


async def add_to_backlog(tx: Tx, repository_id: int, votes: int, backlog: Backlog = LESSON_BACKLOG) -> None:
    if votes:
        table = backlog.table
        first = {"repository_id": repository_id, "votes": votes, "first_vote_at": now(), "last_vote_at": now()}
        more = {"votes": table.c.votes + votes, "last_vote_at": now()}
        await tx.execute(
            dialect_insert(tx, table).values(first).on_conflict_do_update(index_elements=["repository_id"], set_=more)
        )


async def backlog_of(tx: Tx, repository_id: int) -> Row[Any] | None:
    return (await tx.execute(select(lesson_backlog).where(lesson_backlog.c.repository_id == repository_id))).first()


async def due_for_rewrite(tx: Tx, poll_seconds: float, backlog: Backlog = LESSON_BACKLOG) -> list[int]:
    """Returns the repositories whose batch of votes is complete and worth a rewrite, the longest waiting first."""
    b, r = backlog.table.c, repos.c
    quiet = b.last_vote_at <= _in_polls(-QUIET_POLLS, poll_seconds)
    overdue = b.first_vote_at <= _in_polls(-MAX_DEBOUNCE_POLLS, poll_seconds)
    query = _untried(backlog).join(repos).where(quiet | overdue, r.active).order_by(b.first_vote_at)
    due = [row.repository_id for row in await tx.execute(query) if _is_worth_writing(row, poll_seconds)]
    return [each for each in due if (await repositories.config_of(tx, each)).learning]


async def claim_rewrite(
    tx: Tx, repository_id: int, poll_seconds: float, backlog: Backlog = LESSON_BACKLOG
) -> RewriteClaim | None:
    """Claims the next attempt at a rewrite, if one is due.

    The next attempt is put off before this one is paid for, so not even a crash leads to a loop of requests.
    """
    table = backlog.table
    ours = table.c.repository_id == repository_id
    row = (await tx.execute(_untried(backlog).where(ours).with_for_update(of=table))).first()
    if row is None or not _is_worth_writing(row, poll_seconds):
        return None
    retry_at = _in_polls(min(FIRST_RETRY_POLLS * 4**row.attempts, MAX_WAIT_POLLS), poll_seconds)
    await tx.execute(update(table).where(ours).values(attempts=row.attempts + 1, retry_at=retry_at))
    return RewriteClaim(repository_id, row.votes, retry_at, backlog)


async def finish_rewrite(tx: Tx, claim: RewriteClaim) -> bool:
    """Clears the votes that the attempt has read from the backlog. Returns False if a later one has taken over."""
    table = claim.backlog.table
    b = table.c
    ours = b.repository_id == claim.repository_id
    rest = {"votes": b.votes - claim.votes, "first_vote_at": b.last_vote_at, "attempts": 0, "retry_at": None}
    held = await tx.execute(update(table).where(ours, b.retry_at == claim.retry_at).values(rest))
    await tx.execute(delete(table).where(ours, b.votes == 0))
    return held.rowcount == 1


def _document(lesson: Lesson) -> dict[str, object]:
    document = lesson.model_dump(mode="json")
    return document | {side: [each | _BLANK for each in document[side]] for side in ("supporting", "opposing")}


def _untried(backlog: Backlog) -> Select[Any]:
    table, rated = backlog.table, backlog.known.scalar_subquery()
    return select(table, rated.label("rated")).where(table.c.retry_at.is_(None) | (table.c.retry_at <= now()))


def _is_worth_writing(row: Row[Any], poll_seconds: float) -> bool:
    return is_rewrite_due(row.votes, int(row.rated)) or row.first_vote_at <= _in_polls(-MAX_WAIT_POLLS, poll_seconds)


def _in_polls(polls: int, poll_seconds: float) -> datetime:
    return now() + timedelta(seconds=polls * poll_seconds)
