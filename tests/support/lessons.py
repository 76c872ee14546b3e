"""The job that writes lessons, run at once in the test's own process."""

from datetime import timedelta

from sqlalchemy import select, update

from bot.store import learning
from bot.store.tables import comment_backlog, lesson_backlog
from workers.runtime.lesson_writer import write_ready_lessons


async def write_lessons(settings, db, after_polls=5):
    """Runs it as if so many polls had passed. Five are enough for a batch of votes to be complete."""
    passed = timedelta(seconds=after_polls * settings.poll_seconds)
    async with db.write() as tx:
        for backlog in (lesson_backlog, comment_backlog):
            for row in (await tx.execute(select(backlog))).all():
                times = {name: at - passed for name, at in row._asdict().items() if name.endswith("_at") and at}
                await tx.execute(update(backlog).where(backlog.c.repository_id == row.repository_id).values(times))
    await write_ready_lessons(settings, db)


async def lessons_of(db, repository_id=1):
    async with db.read() as tx:
        return (await learning.lesson_list(tx, repository_id)).lessons


def silencing(lesson_id, title, number=1, team="acme/shop", timestamp="2025-03-03T10:00Z"):
    """The event of a review in which a lesson silenced one finding."""
    finding = {"lesson": lesson_id, "finding_id": "f1", "title": title, "file": "shop/cart.py", "pull": number}
    review = {"result_id": f"review-{number}-{timestamp}", "rule_ids": [], "file_types": [], "finding_count": 0}
    payload = review | {"provider": "anthropic", "model": "any", "silenced_by_lessons": [finding]}
    return {"type": "analysis_completed", "team_id": team, "timestamp": timestamp, "payload": payload}
