"""What people say about a finding, and whether that dismisses it.

Commands and replies are sent, and reactions and resolved threads are polled, so they arrive in any order. Only the
times at which they were made count.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Literal, assert_never

from bot.domain.events import Vote
from bot.domain.gates import Gates
from bot.domain.value import Value
from bot.lifecycle.states import CodeChanged, FindingLifecycle, Found, Shown, Withdrawn, apply

DecisionVerb = Literal["wrong", "dismiss", "reopen"]
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_GITHUB_TICK = timedelta(seconds=1)


class Stance(StrEnum):
    """What a reply makes of a finding. Of two from the same second, the one that is listed later holds."""

    ASIDE = "aside"
    ASKS = "asks"
    DISAGREES = "disagrees"
    UNWANTED = "unwanted"
    DEFERS = "defers"
    AGREES = "agrees"


_VOTES = {Stance.DISAGREES: Vote.WRONG, Stance.UNWANTED: Vote.NOISE, Stance.AGREES: Vote.USEFUL}
EXCUSES = (Stance.DISAGREES, Stance.UNWANTED, Stance.DEFERS)


class Statement(Value):
    """A reply or a dismissal's reason, as the model read it. It may be a vote, and alone dismisses nothing."""

    stance: Stance
    text: str
    at: datetime

    @property
    def vote(self) -> Vote | None:
        return _VOTES.get(self.stance)


class ThreadResolver(Value):
    user_id: str
    login: str


class ThreadResolution(Value):
    """Whether a finding's thread is resolved.

    GitHub says by whom, but not when. So it counts as resolved right after it was last seen unresolved: however late
    that is noticed, it covers nothing that may have happened since.
    """

    by: ThreadResolver | None = None
    """Only ever a person with write access."""
    unresolved_at: datetime | None = None

    def is_ahead_of(self, known: "ThreadResolution") -> bool:
        """Whether it was observed later."""
        return (self._since, bool(self.by)) > (known._since, bool(known.by))

    def is_current(self, lifecycle: FindingLifecycle, votes: "Mapping[str, MaintainerVote]") -> bool:
        """Whether it was resolved since the finding last rose, came back or was reopened."""
        reopened = last_reopened(votes)
        is_later = not reopened or self._since >= reopened + _GITHUB_TICK
        return self.by is not None and is_later and lifecycle.is_unchanged_since(self._since)

    @property
    def _since(self) -> datetime:
        return self.unresolved_at or _LONG_AGO


class MaintainerVote(Value):
    """What one maintainer has said of one finding. Its times are by GitHub's clock."""

    login: str
    """As it was at first. Events name the voter by it, so a new one would make two people of them."""
    reaction: Vote | None = None
    reacted_at: datetime | None = None
    command: DecisionVerb | None = None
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
    statements: tuple[Statement, ...] = ()
    """Their latest of each stance, oldest first."""

    @property
    def vote(self) -> Vote | None:
        return self.vote_and_reason[0]

    @property
    def vote_and_reason(self) -> tuple[Vote | None, str]:
        """Their one vote and its reason: the latest of their thumb, their `wrong` and their words.

        Words say more than a thumb, so a later thumb replaces them only if it points the other way.
        """
        commanded = self.command == "wrong"
        given, at = (Vote.WRONG, self.decided_at) if commanded else (self.reaction, self.reacted_at)
        said = next((each for each in reversed(self.statements) if each.vote), None)
        if said and (said.vote is Vote.USEFUL or said.at > self._retracted_at):
            same_way = (given is Vote.USEFUL) == (said.vote is Vote.USEFUL)
            if not given or said.at > (at or _LONG_AGO) or (same_way and not commanded):
                return said.vote, said.text
            if not same_way and self.reason == said.text:
                return given, ""
        return given, self.reason if given else ""

    @property
    def excuse(self) -> Statement | None:
        """Their reason to leave the code as it is, unless they have since agreed, or said what could not be read."""
        views = [each for each in self.statements if each.stance not in (Stance.ASKS, Stance.ASIDE)]
        all_read = views and self.statements[-1].at >= (self.replied_at or _LONG_AGO)
        return views[-1] if all_read and views[-1].stance in EXCUSES else None

    @property
    def _retracted_at(self) -> datetime:
        """When they last reopened the finding or put it off. Either takes back what they had said against it."""
        deferred = next((each.at for each in self.statements if each.stance is Stance.DEFERS), None)
        return _later(self.reopened_at, deferred) or _LONG_AGO

    @property
    def objects(self) -> bool:
        return self.command in ("wrong", "dismiss") or self.reaction is Vote.NOISE

    def is_changed_by(self, reaction: Vote, at: datetime) -> bool:
        """A thumb that was taken away and given again between two polls is new too."""
        last = self.reacted_at or self.decided_at
        return reaction != self.reaction or bool(last and at > last)

    def has_stated(self, said: Statement) -> bool:
        """Whether that statement is known, or a later one of the same stance."""
        return any(each.stance is said.stance and each.at >= said.at for each in self.statements)

    def is_newer_than(self, moment: datetime | None) -> bool:
        return bool(moment and self.decided_at and self.decided_at > moment)


@dataclass(frozen=True)
class Reacted:
    """Someone gave a thumb or, with None, took theirs away."""

    reaction: Vote | None
    at: datetime | None


@dataclass(frozen=True)
class Commanded:
    verb: DecisionVerb
    reason: str
    at: datetime | None


@dataclass(frozen=True)
class Replied:
    text: str
    at: datetime | None


Decision = Reacted | Commanded | Replied | Statement


@dataclass(frozen=True)
class Dismissal:
    login: str
    how: Literal["wrong", "dismiss", "noise", "resolve"]
    reason: str = ""


def decide(vote: MaintainerVote, decision: Decision) -> MaintainerVote:
    """Returns the vote with one more decision taken in."""
    match decision:
        case Reacted(reaction, at):
            return _reacted(vote, reaction, at)
        case Commanded():
            return _commanded(vote, decision)
        case Replied(text, at):  # the first is the reason for their vote, whether that comes before or after
            is_late = at and vote.replied_at and at < vote.replied_at
            vote = vote.but(reason=vote.reason or text)
            return vote if is_late else vote.but(last_reply=text, replied_at=at)
        case Statement():
            ordered = sorted((*vote.statements, decision), key=_statement_order)
            latest = {each.stance: each for each in ordered}
            return vote.but(statements=tuple(sorted(latest.values(), key=_statement_order)))
        case _:
            assert_never(decision)


def dismissal_of(
    lifecycle: FindingLifecycle,
    votes: Mapping[str, MaintainerVote],
    resolution: ThreadResolution,
    author: str | None,
    gates: Gates,
) -> Dismissal | None:
    """Returns the dismissal that stands, if any. `votes` are by user id, and `author` is the pull request's.

    The author has to say in words why a serious finding should not count.
    """
    dismissals = [
        dismissal
        for user, vote in sorted(votes.items())
        for dismissal, at in _objections(vote)
        if (len(lifecycle.ratings) == 1 or lifecycle.was_shown(at))
        and all(at > taken_back for taken_back in _retractions(user, votes))
        and (user != author or not lifecycle.finding.is_serious(gates) or (dismissal.how != "noise" and vote.explained))
    ]
    if (by := resolution.by) and resolution.is_current(lifecycle, votes):
        excuse = _standing_excuse(lifecycle, by.user_id, votes)
        if excuse or by.user_id != author or not lifecycle.finding.is_serious(gates):
            dismissals.append(Dismissal(by.login, "resolve", excuse))
    return max(dismissals, key=lambda dismissal: bool(dismissal.reason), default=None)


def reinstated(lifecycle: FindingLifecycle, votes: Mapping[str, MaintainerVote]) -> FindingLifecycle:
    """Returns the finding, open again and due for a recheck if someone has said `reopen` since it was withdrawn."""
    was, reopened = lifecycle.settled, last_reopened(votes)
    if isinstance(was, Withdrawn) and reopened and reopened >= was.at:
        for event in (Found(lifecycle.finding.but(proof=None), was.basis), Shown(reopened), CodeChanged()):
            lifecycle = apply(lifecycle, event)
    return lifecycle


def last_reopened(votes: Mapping[str, MaintainerVote]) -> datetime | None:
    return max(filter(None, (each.reopened_at for each in votes.values())), default=None)


def _standing_excuse(lifecycle: FindingLifecycle, user: str, votes: Mapping[str, MaintainerVote]) -> str:
    """Returns the user's reason to leave the finding, if it is about its present state and nobody has overruled it."""
    said = votes[user].excuse if user in votes else None
    if said and lifecycle.is_unchanged_since(said.at) and all(said.at > at for at in _retractions(user, votes)):
        return said.text
    return ""


def _statement_order(said: Statement) -> tuple[datetime, int, str]:
    return said.at, list(Stance).index(said.stance), said.text


def _objections(vote: MaintainerVote) -> list[tuple[Dismissal, datetime]]:
    found = []
    if vote.command and vote.command != "reopen":
        found.append((Dismissal(vote.login, vote.command, vote.reason), vote.decided_at or _LONG_AGO))
    if vote.reaction is Vote.NOISE:
        found.append((Dismissal(vote.login, "noise", vote.reason), vote.reacted_at or _LONG_AGO))
    return found


def _retractions(user: str, votes: Mapping[str, MaintainerVote]) -> list[datetime]:
    """Returns when anyone said `reopen`, or someone else gave a 👍. A user's own 👍 has cleared their command."""
    reopened = [each.reopened_at for each in votes.values()]
    liked = [each.liked_at for other, each in votes.items() if other != user]
    return [at for at in (*reopened, *liked) if at]


def _commanded(vote: MaintainerVote, command: Commanded) -> MaintainerVote:
    if command.verb == "reopen":
        vote = vote.but(reopened_at=_later(vote.reopened_at, command.at))
    if vote.is_newer_than(command.at):
        return vote
    reason = command.reason or ("" if "reopen" in (command.verb, vote.command) else vote.reason)
    return vote.but(command=command.verb, explained=bool(command.reason), reason=reason, decided_at=command.at)


def _later(first: datetime | None, second: datetime | None) -> datetime | None:
    return max(filter(None, (first, second)), default=None)


def _reacted(before: MaintainerVote, reaction: Vote | None, at: datetime | None) -> MaintainerVote:
    """Takes in a change of thumb. A new 👍 takes back their own `wrong` or `dismiss`."""
    dismissed = before.command in ("wrong", "dismiss")
    retracts = reaction is Vote.USEFUL and not before.is_newer_than(at)
    after = before.but(reaction=reaction, reacted_at=at, decided_at=at if retracts else before.decided_at)
    if reaction is Vote.USEFUL:
        after = after.but(liked_at=_later(before.liked_at, at))
    outdated = retracts if dismissed else before.reaction is not None
    if outdated:  # a reason belongs to the vote that it was given for
        replied_since = at and before.replied_at and before.replied_at >= at
        after = after.but(
            command=None if dismissed else before.command, reason=before.last_reply if replied_since else ""
        )
    return after
