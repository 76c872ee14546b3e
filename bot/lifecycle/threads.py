"""A finding on a pull request: what the code says of it, what people say, and where it is posted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from bot.domain.finding import Finding, Severity
from bot.domain.value import Value
from bot.lifecycle.decisions import Dismissal, Opinion, Resolution, last_reopened
from bot.lifecycle.findings import Fixed, Refuted, TrackedFinding, Withdrawn


class Status(StrEnum):
    """What a reader is told."""

    OPEN = "open"
    FIXED = "fixed"
    DISMISSED = "dismissed"
    REFUTED = "refuted"
    WITHDRAWN = "withdrawn"


class Heading(Value):
    """What the top of a finding's comment says. The comment is edited when this changes."""

    status: Status
    severity: Severity
    detail: str = ""
    reopened_at: datetime | None = None
    """Not shown. A `reopen` has to reach the comment's record even if it changes nothing yet."""


@dataclass(frozen=True)
class Posted:
    """Where a finding ended up on GitHub."""

    url: str
    comment_id: int | None = None
    node_id: str | None = None


@dataclass(frozen=True)
class Thread:
    key: int
    tracked: TrackedFinding
    result_id: str
    """The round that first had it open."""
    opinions: Mapping[str, Opinion] = field(default_factory=dict)
    dismissal: Dismissal | None = None
    post_id: str | None = None
    """The marker of the review that it was sent in. Until `url` is known, that review may not have arrived."""
    url: str | None = None
    comment_id: int | None = None
    """None for a finding in a review's body."""
    node_id: str | None = None
    shown: Heading | None = None
    """What its comment says now. None from before an edit until GitHub has confirmed it."""
    resolution: Resolution = field(default_factory=Resolution)
    finding_index: int = 0
    """With `result_id`, how events name it."""

    @property
    def finding(self) -> Finding:
        return self.tracked.finding

    @property
    def fixed_in(self) -> str | None:
        return self.tracked.settled.commit if isinstance(self.tracked.settled, Fixed) else None

    @property
    def status(self) -> Status:
        if isinstance(self.tracked.settled, Refuted):
            return Status.REFUTED
        if isinstance(self.tracked.settled, Withdrawn):
            return Status.WITHDRAWN
        return Status.FIXED if self.fixed_in else Status.DISMISSED if self.dismissal else Status.OPEN

    @property
    def heading(self) -> Heading:
        """What its comment should say."""
        dismissed = self.dismissal and f"{self.dismissal.login} {self.dismissal.how} {self.dismissal.reason}"
        return Heading(
            status=self.status,
            severity=self.finding.severity,
            detail=self.fixed_in or dismissed or "",
            reopened_at=last_reopened(self.opinions),
        )

    @property
    def has_outlived_resolving(self) -> bool:
        """Whether it is open in a thread that was resolved before it rose, came back or was reopened."""
        resolved = self.resolution.by is not None
        return self.status is Status.OPEN and resolved and not self.resolution.is_current(self.tracked, self.opinions)
