"""A repository's lessons, and the findings that they have silenced."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from sqlalchemy import delete, func, select

from bot.domain.event_payloads import storable
from bot.domain.events import Event
from bot.learning.lessons import Lesson
from bot.learning.summaries import MAX_SILENCED_SHOWN, Silenced, SilencedFinding
from bot.store import repositories, tables
from bot.store.database import Tx, insert, now
from bot.store.tables import lessons, silenced

# The words of the evidence stay in the cases alone, where they expire. `reweigh` puts them back.
_BLANK = {"title": "", "file": "", "reason": ""}


async def stored(tx: Tx, repository_id: int) -> list[Lesson]:
    """Returns them with evidence that is bare and may be out of date, for `reweigh`."""
    query = select(lessons.c.document).where(lessons.c.repository_id == repository_id).order_by(lessons.c.lesson_id)
    return [Lesson.model_validate(document) for document in await tx.scalars(query)]


async def replace(tx: Tx, repository_id: int, new: Iterable[Lesson]) -> None:
    """Makes these the repository's only lessons. The caller holds `repositories.lock`."""
    await tx.execute(delete(lessons).where(lessons.c.repository_id == repository_id))
    if rows := [{"repository_id": repository_id, "lesson_id": it.id, "document": _document(it)} for it in new]:
        await tx.execute(lessons.insert(), rows)


async def mark_written(tx: Tx, repository_id: int) -> None:
    """Notes that the model has decided on the repository's lessons, even if it wrote none."""
    ours = tables.repositories.c.id == repository_id
    await tx.execute(tables.repositories.update().where(ours).values(lessons_written_at=now()))


async def were_written(tx: Tx, repository_id: int) -> bool:
    c = tables.repositories.c
    return await tx.scalar(select(c.lessons_written_at).where(c.id == repository_id)) is not None


async def change(tx: Tx, repository_id: int, lesson_id: str, how: Callable[[Lesson], Lesson]) -> bool:
    """Makes a person's change to one lesson. False if the repository has no such lesson."""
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
        await tx.execute(insert(tx, silenced).on_conflict_do_nothing(), rows)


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


def _document(lesson: Lesson) -> dict[str, object]:
    document = lesson.model_dump(mode="json")
    return document | {side: [each | _BLANK for each in document[side]] for side in ("supporting", "opposing")}
