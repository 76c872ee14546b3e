"""What Keeneye has said in reply, so that it says nothing twice."""

from dataclasses import dataclass

from sqlalchemy import func, select, update

from bot.store.database import Tx, insert
from bot.store.tables import replies


@dataclass(frozen=True)
class Reply:
    body: str
    posted: bool


async def get(tx: Tx, pull_id: int, key: str) -> Reply | None:
    ours = (replies.c.pull_id == pull_id) & (replies.c.key == key)
    row = (await tx.execute(select(replies.c.body, replies.c.posted).where(ours))).first()
    return Reply(*row) if row else None


async def add(tx: Tx, pull_id: int, key: str, body: str, answers_thread: int | None) -> None:
    values = {"pull_id": pull_id, "key": key, "body": body, "answers_thread": answers_thread, "posted": False}
    await tx.execute(insert(tx, replies).on_conflict_do_nothing(), values)


async def mark_posted(tx: Tx, pull_id: int, key: str) -> None:
    """Its text was needed only to post it."""
    ours = (replies.c.pull_id == pull_id) & (replies.c.key == key)
    await tx.execute(update(replies).where(ours).values(posted=True, body=""))


async def count_answers(tx: Tx, pull_id: int, thread: int) -> int:
    return (
        await tx.scalar(select(func.count()).where(replies.c.pull_id == pull_id, replies.c.answers_thread == thread))
        or 0
    )
