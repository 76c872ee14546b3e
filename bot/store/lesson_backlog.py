"""The votes that each repository's lessons and proposed rules have yet to take in, and whose turn it is to write."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, Select, Table, delete, func, select, update

from bot.learning.writing import is_due
from bot.store.database import Tx, insert, now
from bot.store.repositories import config_of
from bot.store.tables import comment_backlog, lesson_backlog, maintainer_comments, profiles, repositories

# In polls, which are a minute long by default.
QUIET_POLLS = 5
MAX_DEBOUNCE_POLLS = 60
FIRST_RETRY_POLLS = 15
MAX_WAIT_POLLS = 24 * 60


@dataclass(frozen=True)
class Topic:
    """A kind of backlog. Each has its own pause and retries, so that neither holds the other up."""

    table: Table
    known: Select[int]
    """How many votes the repository of a row of `table` has in all."""


LESSONS = Topic(
    lesson_backlog,
    select(func.coalesce(func.sum(profiles.c.useful + profiles.c.noise + profiles.c.wrong), 0)).where(
        profiles.c.repository_id == lesson_backlog.c.repository_id
    ),
)
RULES = Topic(
    comment_backlog, select(func.count()).where(maintainer_comments.c.repository_id == comment_backlog.c.repository_id)
)


@dataclass(frozen=True)
class Claim:
    """One attempt at a repository's lessons. Nobody makes another before `retry_at`."""

    repository_id: int
    votes: int
    retry_at: datetime
    topic: Topic


async def add_votes(tx: Tx, repository_id: int, votes: int, topic: Topic = LESSONS) -> None:
    if votes:
        backlog = topic.table
        first = {"repository_id": repository_id, "votes": votes, "first_vote_at": now(), "last_vote_at": now()}
        more = {"votes": backlog.c.votes + votes, "last_vote_at": now()}
        await tx.execute(
            insert(tx, backlog).values(first).on_conflict_do_update(index_elements=["repository_id"], set_=more)
        )


async def of_repository(tx: Tx, repository_id: int) -> Row[Any] | None:
    return (await tx.execute(select(lesson_backlog).where(lesson_backlog.c.repository_id == repository_id))).first()


async def ready(tx: Tx, poll_seconds: float, topic: Topic = LESSONS) -> list[int]:
    """Returns the repositories whose batch of votes is complete and worth a rewrite, the longest waiting first."""
    b, r = topic.table.c, repositories.c
    quiet = b.last_vote_at <= _in_polls(-QUIET_POLLS, poll_seconds)
    overdue = b.first_vote_at <= _in_polls(-MAX_DEBOUNCE_POLLS, poll_seconds)
    query = _untried(topic).join(repositories).where(quiet | overdue, r.active).order_by(b.first_vote_at)
    due = [row.repository_id for row in await tx.execute(query) if _is_worth_writing(row, poll_seconds)]
    return [each for each in due if (await config_of(tx, each)).learning]


async def claim(tx: Tx, repository_id: int, poll_seconds: float, topic: Topic = LESSONS) -> Claim | None:
    """Takes the turn to write, if a rewrite is due.

    The next attempt is put off before this one is paid for, so not even a crash leads to a loop of requests.
    """
    backlog = topic.table
    ours = backlog.c.repository_id == repository_id
    row = (await tx.execute(_untried(topic).where(ours).with_for_update(of=backlog))).first()
    if row is None or not _is_worth_writing(row, poll_seconds):
        return None
    retry_at = _in_polls(min(FIRST_RETRY_POLLS * 4**row.attempts, MAX_WAIT_POLLS), poll_seconds)
    await tx.execute(update(backlog).where(ours).values(attempts=row.attempts + 1, retry_at=retry_at))
    return Claim(repository_id, row.votes, retry_at, topic)


async def finish(tx: Tx, claim: Claim) -> bool:
    """Leaves only the votes that came during the attempt. False if a later attempt has taken over."""
    backlog = claim.topic.table
    b = backlog.c
    ours = b.repository_id == claim.repository_id
    rest = {"votes": b.votes - claim.votes, "first_vote_at": b.last_vote_at, "attempts": 0, "retry_at": None}
    held = await tx.execute(update(backlog).where(ours, b.retry_at == claim.retry_at).values(rest))
    await tx.execute(delete(backlog).where(ours, b.votes == 0))
    return held.rowcount == 1


def _untried(topic: Topic) -> Select[Any]:
    backlog, rated = topic.table, topic.known.scalar_subquery()
    return select(backlog, rated.label("rated")).where(backlog.c.retry_at.is_(None) | (backlog.c.retry_at <= now()))


def _is_worth_writing(row: Row[Any], poll_seconds: float) -> bool:
    return is_due(row.votes, int(row.rated)) or row.first_vote_at <= _in_polls(-MAX_WAIT_POLLS, poll_seconds)


def _in_polls(polls: int, poll_seconds: float) -> datetime:
    return now() + timedelta(seconds=polls * poll_seconds)
