"""What each maintainer thinks of a finding. Every change of a vote becomes one event."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from sqlalchemy import select

from bot.domain.events import EventType, Vote
from bot.store import counters, outcomes, thread_events
from bot.store.counters import Counter
from bot.store.database import Tx, insert
from bot.store.tables import opinions, threads


@dataclass(frozen=True)
class Opinion:
    login: str
    """As it was at first. Events name the voter by it, so a new one would make two people of them."""
    reaction: Vote | None = None
    command: str | None = None
    """`wrong` or `dismiss`"""
    reason: str = ""
    decided_at: datetime | None = None
    """Of the newest command or 👍, by GitHub's clock. One is polled and the other sent, so they come in any order."""
    last_reply: str = ""
    replied_at: datetime | None = None
    """With `last_reply`, kept in case it explains a change of vote that has not been polled yet."""

    def is_changed_by(self, reaction: Vote, at: datetime) -> bool:
        """A 👍 that was taken away and given again between two polls is new too."""
        renewed = reaction is Vote.USEFUL and self.command and self.decided_at and at > self.decided_at
        return reaction != self.reaction or bool(renewed)

    def is_newer_than(self, moment: datetime | None) -> bool:
        return bool(moment and self.decided_at and self.decided_at > moment)

    @property
    def vote(self) -> Vote | None:
        return Vote.WRONG if self.command == "wrong" else self.reaction

    @property
    def dismisses(self) -> bool:
        return bool(self.command) or self.reaction is Vote.NOISE


async def on_threads(tx: Tx, keys: Collection[int]) -> dict[int, dict[str, Opinion]]:
    """By thread, then by the user's id."""
    found: dict[int, dict[str, Opinion]] = {key: {} for key in keys}
    for row in await tx.execute(select(opinions).where(opinions.c.thread_id.in_(keys))):
        reaction = Vote(row.reaction) if row.reaction else None
        found[row.thread_id][row.user_id] = Opinion(
            row.login, reaction, row.command, row.reason, row.decided_at, row.last_reply, row.replied_at
        )
    return found


async def react(tx: Tx, thread: int, user_id: str, login: str, reaction: Vote | None, at: datetime | None) -> bool:
    """Returns whether this changes if the person dismisses the finding. A new 👍 takes back their command."""
    before = await _locked(tx, thread, user_id, login)
    relents = reaction is Vote.USEFUL and not before.is_newer_than(at)
    after = replace(before, reaction=reaction, decided_at=at if relents else before.decided_at)
    outdated = relents if before.command else before.reaction is not None
    if outdated:  # a reason belongs to the vote that it was given for
        replied_since = at and before.replied_at and before.replied_at >= at
        after = replace(after, command=None, reason=before.last_reply if replied_since else "")
    return await _change(tx, thread, user_id, before, after)


async def command(tx: Tx, thread: int, user_id: str, login: str, verb: str, reason: str, at: datetime | None) -> None:
    before = await _locked(tx, thread, user_id, login)
    if not before.is_newer_than(at):
        after = replace(before, command=verb, reason=reason or before.reason, decided_at=at)
        await _change(tx, thread, user_id, before, after)


async def explain(tx: Tx, thread: int, user_id: str, login: str, reply: str, at: datetime | None) -> None:
    """Someone's first reply in a thread is the reason for their vote, whether that comes before or after."""
    before = await _locked(tx, thread, user_id, login)
    after = replace(before, reason=before.reason or reply, last_reply=reply, replied_at=at)
    await _change(tx, thread, user_id, before, after)


async def _locked(tx: Tx, thread: int, user_id: str, login: str) -> Opinion:
    await tx.execute(select(threads.c.id).where(threads.c.id == thread).with_for_update())
    return (await on_threads(tx, [thread]))[thread].get(user_id, Opinion(login))


async def _change(tx: Tx, thread: int, user_id: str, before: Opinion, after: Opinion) -> bool:
    revision = await tx.scalar(
        insert(tx, opinions)
        .values(thread_id=thread, user_id=user_id, revision=1, **asdict(after))
        .on_conflict_do_update(
            index_elements=["thread_id", "user_id"], set_=asdict(after) | {"revision": opinions.c.revision + 1}
        )
        .returning(opinions.c.revision)
    )
    [row] = await thread_events.described(tx, threads.c.id == thread)
    name = f"{user_id}:{revision}"
    if after.dismisses and not before.dismisses:
        await outcomes.record_dismissal(tx, row, name)
    if after.vote != before.vote or (after.vote and after.reason != before.reason):
        verdict, reason = after.vote or Vote.WITHDRAWN, after.reason if after.vote else ""
        await thread_events.append(
            tx, row, name, EventType.FEEDBACK_RECEIVED, verdict=verdict.value, actor=after.login, reason=reason
        )
        if after.vote != before.vote:
            await counters.add(tx, counters.one(Counter.VOTES, verdict.value))
    return after.dismisses != before.dismisses
