"""The copy of a finding's state that its comment carries, and what a restored database takes from it."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from bot.domain.events import Vote
from bot.domain.value import Value
from bot.lifecycle.decisions import Commanded, Decision, Opinion, Reacted, Resolution
from bot.lifecycle.findings import TrackedFinding, Withdrawn
from bot.lifecycle.threads import Heading, Thread


class Record(Value):
    """As it was when the comment was last written."""

    tracked: TrackedFinding
    opinions: Mapping[str, Opinion]
    heading: Heading
    resolution: Resolution = Resolution()

    def is_ahead_of(self, known: TrackedFinding | None) -> bool:
        """Whether it is new, has risen, has reopened or was withdrawn. Anything else a recheck finds in the code."""
        if known is None or len(self.tracked.ratings) > len(known.ratings):
            return True
        if isinstance(was := self.tracked.settled, Withdrawn):
            is_known = isinstance(known.settled, Withdrawn) and known.settled.at >= was.at
            return len(self.tracked.ratings) == len(known.ratings) and not is_known
        return self.tracked.is_open and not known.is_open

    def decisions_missing_from(self, known: Mapping[str, Opinion]) -> Iterator[tuple[str, str, Decision]]:
        """Each with its user's id and login."""
        for user, said in self.opinions.items():
            ours = known.get(user, Opinion(login=said.login))
            missing: list[Decision] = []
            if _is_later(said.reopened_at, ours.reopened_at):
                missing.append(Commanded("reopen", "", said.reopened_at))
            if _is_later(said.liked_at, ours.liked_at) and said.liked_at != said.reacted_at:
                missing.append(Reacted(Vote.USEFUL, said.liked_at))  # if it is gone, the next poll will say so
            if _is_later(said.reacted_at, ours.reacted_at):
                missing.append(Reacted(said.reaction, said.reacted_at))
            if said.command and (ours.command, ours.decided_at) != (said.command, said.decided_at):
                missing.append(Commanded(said.command, said.reason if said.explained else "", said.decided_at))
            missing += [each for each in said.statements if not ours.has_stated(each)]
            yield from ((user, said.login, decision) for decision in missing)


def record_of(thread: Thread) -> Record:
    voiced = {
        user: each
        for user, each in thread.opinions.items()
        if each.decided_at or each.vote or each.command or each.statements
    }
    return Record(tracked=thread.tracked, opinions=voiced, heading=thread.heading, resolution=thread.resolution)


def _is_later(theirs: datetime | None, ours: datetime | None) -> bool:
    return theirs is not None and (ours is None or theirs > ours)
