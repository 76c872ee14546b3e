"""What people say about a finding, and whether that dismisses it.

Commands are sent and reactions are polled, so they arrive in any order. Only the times at which they were made count.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, assert_never

from bot.domain.events import Vote
from bot.domain.gates import Gates
from bot.domain.value import Value
from bot.lifecycle.findings import TrackedFinding

Verb = Literal["wrong", "dismiss", "reopen"]
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Opinion(Value):
    """One maintainer's, of one finding. Its times are by GitHub's clock."""

    login: str
    """As it was at first. Events name the voter by it, so a new one would make two people of them."""
    reaction: Vote | None = None
    reacted_at: datetime | None = None
    command: Verb | None = None
    explained: bool = False
    """Whether the command itself came with a reason. A mere reply may say anything, even that the finding is right."""
    reason: str = ""
    decided_at: datetime | None = None
    """Of their newest command or 👍."""
    reopened_at: datetime | None = None
    liked_at: datetime | None = None
    """These two only move forward, so that a dismissal that was taken back stays so."""
    last_reply: str = ""
    replied_at: datetime | None = None
    """With `last_reply`, kept in case it explains a change of vote that has not been polled yet."""

    @property
    def vote(self) -> Vote | None:
        return Vote.WRONG if self.command == "wrong" else self.reaction

    @property
    def objects(self) -> bool:
        return self.command in ("wrong", "dismiss") or self.reaction is Vote.NOISE

    def is_changed_by(self, reaction: Vote, at: datetime) -> bool:
        """A thumb that was taken away and given again between two polls is new too."""
        last = self.reacted_at or self.decided_at
        return reaction != self.reaction or bool(last and at > last)

    def is_newer_than(self, moment: datetime | None) -> bool:
        return bool(moment and self.decided_at and self.decided_at > moment)


@dataclass(frozen=True)
class Reacted:
    """With None, they took their thumb away."""

    reaction: Vote | None
    at: datetime | None


@dataclass(frozen=True)
class Commanded:
    verb: Verb
    reason: str
    at: datetime | None


@dataclass(frozen=True)
class Replied:
    text: str
    at: datetime | None


Decision = Reacted | Commanded | Replied


@dataclass(frozen=True)
class Dismissal:
    login: str
    how: Literal["wrong", "dismiss", "noise"]
    reason: str = ""


def decide(opinion: Opinion, decision: Decision) -> Opinion:
    match decision:
        case Reacted(reaction, at):
            return _reacted(opinion, reaction, at)
        case Commanded():
            return _commanded(opinion, decision)
        case Replied(text, at):  # the first is the reason for their vote, whether that comes before or after
            return opinion.but(reason=opinion.reason or text, last_reply=text, replied_at=at)
        case _:
            assert_never(decision)


def dismissal_of(
    tracked: TrackedFinding, opinions: Mapping[str, Opinion], author: str | None, gates: Gates
) -> Dismissal | None:
    """The dismissal that stands, if any. `opinions` are by user id, and `author` is the pull request's.

    The author has to say in words why a serious finding should not count.
    """
    standing = [
        dismissal
        for user, opinion in sorted(opinions.items())
        for dismissal, at in _objections(opinion)
        if (len(tracked.ratings) == 1 or tracked.was_shown(at))
        and all(at > taken_back for taken_back in _retractions(user, opinions))
        and (
            user != author or not tracked.finding.is_serious(gates) or (dismissal.how != "noise" and opinion.explained)
        )
    ]
    return max(standing, key=lambda dismissal: bool(dismissal.reason), default=None)


def _objections(opinion: Opinion) -> list[tuple[Dismissal, datetime]]:
    found = []
    if opinion.command and opinion.command != "reopen":
        found.append((Dismissal(opinion.login, opinion.command, opinion.reason), opinion.decided_at or _LONG_AGO))
    if opinion.reaction is Vote.NOISE:
        found.append((Dismissal(opinion.login, "noise", opinion.reason), opinion.reacted_at or _LONG_AGO))
    return found


def _retractions(user: str, opinions: Mapping[str, Opinion]) -> list[datetime]:
    """When anyone said `reopen`, or someone else gave a 👍. A user's own 👍 has already cleared their command."""
    reopened = [each.reopened_at for each in opinions.values()]
    liked = [each.liked_at for other, each in opinions.items() if other != user]
    return [at for at in (*reopened, *liked) if at]


def _commanded(opinion: Opinion, command: Commanded) -> Opinion:
    if command.verb == "reopen":
        opinion = opinion.but(reopened_at=_later(opinion.reopened_at, command.at))
    if opinion.is_newer_than(command.at):
        return opinion
    reason = command.reason or ("" if "reopen" in (command.verb, opinion.command) else opinion.reason)
    return opinion.but(command=command.verb, explained=bool(command.reason), reason=reason, decided_at=command.at)


def _later(first: datetime | None, second: datetime | None) -> datetime | None:
    return max(filter(None, (first, second)), default=None)


def _reacted(before: Opinion, reaction: Vote | None, at: datetime | None) -> Opinion:
    """A new 👍 takes back their own `wrong` or `dismiss`."""
    dismissed = before.command in ("wrong", "dismiss")
    relents = reaction is Vote.USEFUL and not before.is_newer_than(at)
    after = before.but(reaction=reaction, reacted_at=at, decided_at=at if relents else before.decided_at)
    if reaction is Vote.USEFUL:
        after = after.but(liked_at=_later(before.liked_at, at))
    outdated = relents if dismissed else before.reaction is not None
    if outdated:  # a reason belongs to the vote that it was given for
        replied_since = at and before.replied_at and before.replied_at >= at
        after = after.but(
            command=None if dismissed else before.command, reason=before.last_reply if replied_since else ""
        )
    return after
