"""What each maintainer thinks of a finding. Every change of a vote becomes one event."""

from collections.abc import Collection

from sqlalchemy import select

from bot.domain.events import EventType, Outcome, Vote
from bot.lifecycle.decisions import Decision, Opinion, decide
from bot.store import counters, thread_events
from bot.store.counters import Counter
from bot.store.database import Tx, insert, now
from bot.store.tables import opinions, threads


async def on_threads(tx: Tx, keys: Collection[int]) -> dict[int, dict[str, Opinion]]:
    """By thread, then by the user's id."""
    found: dict[int, dict[str, Opinion]] = {key: {} for key in keys}
    for row in await tx.execute(select(opinions).where(opinions.c.thread_id.in_(keys))):
        found[row.thread_id][row.user_id] = Opinion.model_validate(row, from_attributes=True)
    return found


async def record(tx: Tx, thread: int, user_id: str, login: str, decision: Decision) -> None:
    await tx.execute(select(threads.c.id).where(threads.c.id == thread).with_for_update())
    before = (await on_threads(tx, [thread]))[thread].get(user_id, Opinion(login=login))
    after = decide(before, decision)
    values = dict(after) | {"statements": [each.model_dump(mode="json") for each in after.statements]}
    revision = await tx.scalar(
        insert(tx, opinions)
        .values(thread_id=thread, user_id=user_id, revision=1, **values)
        .on_conflict_do_update(
            index_elements=["thread_id", "user_id"], set_=values | {"revision": opinions.c.revision + 1}
        )
        .returning(opinions.c.revision)
    )
    [row] = await thread_events.described(tx, threads.c.id == thread)
    name = f"{user_id}:{revision}"
    if after.objects and not before.objects:
        await thread_events.observe(tx, row, f"{name}:dismissed", Outcome.DISMISSED, now())
    if after.ballot != before.ballot:
        verdict, reason = after.vote or Vote.WITHDRAWN, after.ballot[1]
        await thread_events.append(
            tx, row, name, EventType.FEEDBACK_RECEIVED, verdict=verdict.value, actor=after.login, reason=reason
        )
        if after.vote != before.vote:
            await counters.add(tx, counters.one(Counter.VOTES, verdict.value))
