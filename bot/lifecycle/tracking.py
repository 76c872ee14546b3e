"""A finding on a pull request: what the code says of it, what people say, and where it is posted.

Its comment carries a record of that state, from which a restored database catches up.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from bot.domain.events import Vote
from bot.domain.finding import Finding, Severity
from bot.domain.value import Value
from bot.lifecycle.decisions import (
    Commanded,
    Decision,
    Dismissal,
    MaintainerVote,
    Reacted,
    ThreadResolution,
    last_reopened,
)
from bot.lifecycle.states import FindingLifecycle, Fixed, Refuted, Withdrawn


class FindingStatus(StrEnum):
    """What a reader is told."""

    OPEN = "open"
    FIXED = "fixed"
    DISMISSED = "dismissed"
    REFUTED = "refuted"
    WITHDRAWN = "withdrawn"


class CommentHeading(Value):
    """What the top of a finding's comment says. The comment is edited when this changes."""

    status: FindingStatus
    severity: Severity
    detail: str = ""
    reopened_at: datetime | None = None
    """Not shown. A `reopen` has to reach the comment's record even if it changes nothing yet."""


@dataclass(frozen=True)
class PostedLocation:
    """Where a finding ended up on GitHub."""

    url: str
    comment_id: int | None = None
    node_id: str | None = None


@dataclass(frozen=True)
class TrackedFinding:
    key: int
    lifecycle: FindingLifecycle
    result_id: str
    """The run that first had it open."""
    votes: Mapping[str, MaintainerVote] = field(default_factory=dict)
    dismissal: Dismissal | None = None
    post_id: str | None = None
    """The marker of the review that it was sent in. Until `url` is known, that review may not have arrived."""
    url: str | None = None
    comment_id: int | None = None
    """None for a finding in a review's body."""
    node_id: str | None = None
    shown: CommentHeading | None = None
    """What its comment says now. None from before an edit until GitHub has confirmed it."""
    resolution: ThreadResolution = field(default_factory=ThreadResolution)
    finding_index: int = 0
    """With `result_id`, how events name it."""

    @property
    def finding(self) -> Finding:
        return self.lifecycle.finding

    @property
    def fixed_in(self) -> str | None:
        return self.lifecycle.settled.commit if isinstance(self.lifecycle.settled, Fixed) else None

    @property
    def status(self) -> FindingStatus:
        if isinstance(self.lifecycle.settled, Refuted):
            return FindingStatus.REFUTED
        if isinstance(self.lifecycle.settled, Withdrawn):
            return FindingStatus.WITHDRAWN
        return (
            FindingStatus.FIXED if self.fixed_in else FindingStatus.DISMISSED if self.dismissal else FindingStatus.OPEN
        )

    @property
    def heading(self) -> CommentHeading:
        """What its comment should say."""
        dismissed = self.dismissal and f"{self.dismissal.login} {self.dismissal.how} {self.dismissal.reason}"
        return CommentHeading(
            status=self.status,
            severity=self.finding.severity,
            detail=self.fixed_in or dismissed or "",
            reopened_at=last_reopened(self.votes),
        )

    @property
    def has_stale_resolution(self) -> bool:
        """Whether it is open in a thread that was resolved before it rose, came back or was reopened."""
        resolved = self.resolution.by is not None
        return (
            self.status is FindingStatus.OPEN
            and resolved
            and not self.resolution.is_current(self.lifecycle, self.votes)
        )


class FindingRecord(Value):
    """A finding's state when its comment was last written. The field names are stored in comments on GitHub."""

    tracked: FindingLifecycle
    opinions: Mapping[str, MaintainerVote]
    heading: CommentHeading
    resolution: ThreadResolution = ThreadResolution()

    def is_ahead_of(self, known: FindingLifecycle | None) -> bool:
        """Whether it is new, has risen, has reopened or was withdrawn. Anything else a recheck finds in the code."""
        if known is None or len(self.tracked.ratings) > len(known.ratings):
            return True
        if isinstance(was := self.tracked.settled, Withdrawn):
            is_known = isinstance(known.settled, Withdrawn) and known.settled.at >= was.at
            return len(self.tracked.ratings) == len(known.ratings) and not is_known
        return self.tracked.is_open and not known.is_open

    def decisions_missing_from(self, known: Mapping[str, MaintainerVote]) -> Iterator[tuple[str, str, Decision]]:
        """Yields each decision that `known` lacks, after its user's id and login."""
        for user, said in self.opinions.items():
            ours = known.get(user, MaintainerVote(login=said.login))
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


def record_of(tracked: TrackedFinding) -> FindingRecord:
    voiced = {
        user: each
        for user, each in tracked.votes.items()
        if each.decided_at or each.vote or each.command or each.statements
    }
    return FindingRecord(
        tracked=tracked.lifecycle, opinions=voiced, heading=tracked.heading, resolution=tracked.resolution
    )


def _is_later(theirs: datetime | None, ours: datetime | None) -> bool:
    return theirs is not None and (ours is None or theirs > ours)
