"""What the code says about a finding: its states, and the events that move it between them.

Every settled state keeps a basis, the digests of the code that it rests on. When one of them changes, the finding is
due for a recheck, and only a ruling settles it again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Annotated, Literal, assert_never

from pydantic import Field

from bot.domain.finding import LEFT_TO_CI, Category, Finding, Severity
from bot.domain.gates import Gates
from bot.domain.value import Value

Basis = Mapping[str, str]
"""A digest for each file or definition."""
_FIXED_ELSEWHERE = (Category.TESTING, Category.COVERAGE, Category.DOCUMENTATION, Category.REQUIREMENTS)


class _Settled(Value):
    basis: Basis | None
    """None if its digests were never taken. The next review takes them from the commit that was last reviewed."""
    provisional: bool = False
    """It rests on a failed CI check as well, which the next head may silence."""


class Open(_Settled):
    kind: Literal["open"] = "open"


class Lowered(_Settled):
    """Open, but a checked quote keeps it below the severity that was claimed."""

    kind: Literal["lowered"] = "lowered"


class Refuted(_Settled):
    """A checked quote showed it to be wrong before anyone saw it."""

    kind: Literal["refuted"] = "refuted"


class Fixed(_Settled):
    kind: Literal["fixed"] = "fixed"
    commit: str


class Withdrawn(_Settled):
    """Keeneye conceded in its thread that it was wrong."""

    kind: Literal["withdrawn"] = "withdrawn"
    at: datetime
    """Of the reply that it gave way to."""
    proven: bool
    """Whether a checked quote showed it, which a serious finding needs."""


Settled = Open | Lowered | Refuted | Fixed | Withdrawn


class Due(Value):
    """The code has changed since it was settled."""

    kind: Literal["due"] = "due"
    was: Annotated[Settled, Field(discriminator="kind")]


State = Settled | Due


class ShownSeverity(Value):
    severity: Severity
    shown_at: datetime | None = None


class FindingLifecycle(Value):
    finding: Finding
    state: Annotated[State, Field(discriminator="kind")]
    claimed: Severity
    """The highest severity that only code has kept it from. It outlasts a fix, which may be taken back."""
    ratings: tuple[ShownSeverity, ...] = ()
    """Each severity that it has had while open, rising, since a person's decision covers only what they saw."""
    open_since: datetime | None = None
    """From when the pull request has shown it as open at its present severity, without a break."""

    @property
    def settled(self) -> Settled:
        """Its state, or the last one before it fell due."""
        return self.state.was if isinstance(self.state, Due) else self.state

    @property
    def is_open(self) -> bool:
        return isinstance(self.settled, Open | Lowered)

    @property
    def can_be_withdrawn(self) -> bool:
        """Whether it is open, and a model may rule on it. What code has detected, only code closes."""
        return self.is_open and not self.finding.is_detected

    @property
    def claim(self) -> Finding:
        """The finding at the severity that it would have if nothing excused it."""
        return self.finding.but(severity=self.claimed)

    def is_withdrawn_on_trust(self, gates: Gates) -> bool:
        """Whether it was withdrawn without a quote, and still needs none."""
        return isinstance(was := self.settled, Withdrawn) and not (was.proven or self.claim.is_serious(gates))

    def is_in_doubt(self, gates: Gates, dismissed: bool) -> bool:
        """Whether it is serious, and held back by a ruling on code that has changed since.

        A dismissal settles the doubt, unless the finding may have become worse than what was dismissed.
        """
        held_back = isinstance(self.state, Due) and not isinstance(self.settled, Open)
        return held_back and self.claim.is_serious(gates) and not (dismissed and self.claimed is self.finding.severity)

    def is_contradicted_by(self, repeat: Finding) -> bool:
        """Whether a repeat says more than is known: it is more severe, or a review's ruling has closed this one."""
        discussed = self.is_open or isinstance(self.state, Withdrawn)
        return not (discussed and self.finding.severity.at_least(repeat.severity))

    def repeated_as(self, repeat: Finding) -> Finding:
        """Returns the repeat under this finding's id, and at the severity that it would be opened with."""
        severity = _worse(repeat.severity, self.ratings[-1].severity) if self.ratings else repeat.severity
        return repeat.but(id=self.finding.id, severity=severity, in_reviewed_code=False)

    def is_unchanged_since(self, moment: datetime) -> bool:
        """Whether it is shown as open, and has neither risen nor come back after that moment."""
        return self.open_since is not None and (
            self.open_since == self.ratings[0].shown_at or self.open_since <= moment
        )

    def was_shown(self, moment: datetime) -> bool:
        """Whether the pull request showed it at its present severity by then."""
        return bool(self.ratings and (shown_at := self.ratings[-1].shown_at) and shown_at <= moment)


@dataclass(frozen=True)
class Found:
    """The finder reported it and the checks let it stand, or a recheck confirmed it."""

    finding: Finding
    basis: Basis | None


@dataclass(frozen=True)
class FoundLowered:
    """A checked quote lowered it from `claimed`."""

    finding: Finding
    basis: Basis | None
    claimed: Severity


@dataclass(frozen=True)
class Rejected:
    """A checked quote rejected what the finder has just reported, or a failed CI check reports it already."""

    finding: Finding
    basis: Basis | None
    by_ci: bool = False


@dataclass(frozen=True)
class Cleared:
    """A recheck ruled that it cannot happen in `commit`."""

    finding: Finding
    basis: Basis | None
    commit: str


@dataclass(frozen=True)
class Conceded:
    """Keeneye gave way to a reply that was written `at`. `finding` has the checked quote, if there is one."""

    finding: Finding
    basis: Basis | None
    at: datetime


@dataclass(frozen=True)
class CodeChanged:
    pass


@dataclass(frozen=True)
class Shown:
    at: datetime


LifecycleEvent = Found | FoundLowered | Rejected | Cleared | Conceded | CodeChanged | Shown


class PushKind(Enum):
    """What has changed since the last review, as it concerns one finding."""

    NOTHING = auto()
    INHERITED = auto()  # only from the base branch
    UNRELATED = auto()
    RELATED = auto()


def event_of(claim: Finding, checked: Finding, gates: Gates) -> Found | FoundLowered | Rejected | None:
    """Returns what the checking stages made of a new finding, without its basis. None if there is nothing to watch."""
    by_ci = LEFT_TO_CI in checked.tags and checked.is_serious(gates)
    if checked.stage and (checked.proof or by_ci):
        rejected = checked.but(stage=None, reason=None, tags=()).noted(checked.stage, f"Rejected. {checked.reason}")
        return Rejected(rejected, None, by_ci)
    if checked.suppressed:
        return None
    return FoundLowered(checked, None, claim.severity) if checked.proof else Found(checked, None)


def concede(lifecycle: FindingLifecycle, event: Conceded, gates: Gates) -> FindingLifecycle:
    """Withdraws an open finding. One that is serious, or was claimed to be, stays as it is without a checked quote."""
    excused = event.finding.proof is not None or not lifecycle.claim.is_serious(gates)
    return apply(lifecycle, event) if lifecycle.can_be_withdrawn and excused else lifecycle


def track(event: Found | FoundLowered | Rejected) -> FindingLifecycle:
    """Returns the first state of a new finding."""
    unborn = FindingLifecycle(finding=event.finding, state=Refuted(basis=event.basis), claimed=event.finding.severity)
    return apply(unborn, event)


def apply(lifecycle: FindingLifecycle, event: LifecycleEvent) -> FindingLifecycle:
    """Returns the lifecycle after an event."""
    was = lifecycle.settled
    match event:
        case Found(finding, basis):
            return _opened(lifecycle, finding, basis, finding.severity)
        case FoundLowered(finding, basis, claimed):
            return _opened(lifecycle, finding, basis, claimed)
        case Rejected():
            return _rejected(lifecycle, event)
        case Cleared(finding, basis, commit):
            closed = was if isinstance(was, Refuted | Fixed | Withdrawn) else Fixed(basis=basis, commit=commit)
            return lifecycle.but(finding=finding, state=closed.but(basis=basis, provisional=False), open_since=None)
        case Conceded(finding, basis, at):
            withdrawn = Withdrawn(basis=basis, at=at, proven=finding.proof is not None)
            return lifecycle.but(finding=finding, state=withdrawn, open_since=None)
        case CodeChanged():
            return lifecycle.but(state=Due(was=was))
        case Shown(at):
            ratings = tuple(each.but(shown_at=each.shown_at or at) for each in lifecycle.ratings)
            return lifecycle.but(
                ratings=ratings, open_since=(lifecycle.open_since or at) if lifecycle.is_open else None
            )
        case _:
            assert_never(event)


def is_due(lifecycle: FindingLifecycle, present: Basis, push: PushKind, gates: Gates) -> bool:
    """Whether it needs a recheck. `present` has the head's digest for each address of its basis."""
    was, finding = lifecycle.settled, lifecycle.finding
    if isinstance(lifecycle.state, Due) or was.basis is None:
        return True
    if isinstance(was, Withdrawn) and not (was.proven or lifecycle.is_withdrawn_on_trust(gates)):
        return True  # the gate has come down to it
    if any(present[address] != digest for address, digest in was.basis.items()):
        return True
    # A fix can be anywhere, and a closed gate must not outlast it.
    gating = lifecycle.is_open and finding.reaches_gate(gates)
    match push:
        case PushKind.NOTHING:
            return was.provisional
        case PushKind.INHERITED:
            return was.provisional or gating
        case PushKind.UNRELATED:
            return was.provisional or gating or (lifecycle.is_open and finding.category in _FIXED_ELSEWHERE)
        case PushKind.RELATED:
            return True


def _opened(lifecycle: FindingLifecycle, finding: Finding, basis: Basis | None, claimed: Severity) -> FindingLifecycle:
    """Opens the finding, at no less than a severity that it has had while open.

    A lower one would open a gate without a fix.
    """
    if lifecycle.ratings and lifecycle.ratings[-1].severity.at_least(finding.severity):
        finding = finding.but(severity=lifecycle.ratings[-1].severity)
    else:
        lifecycle = lifecycle.but(
            ratings=(*lifecycle.ratings, ShownSeverity(severity=finding.severity)), open_since=None
        )
    claimed = _worse(lifecycle.claimed, claimed)
    state = Open(basis=basis) if finding.severity.at_least(claimed) else Lowered(basis=basis)
    return lifecycle.but(finding=finding, state=state, claimed=claimed)


def _rejected(lifecycle: FindingLifecycle, event: Rejected) -> FindingLifecycle:
    """Takes in a rejected claim, which leaves an earlier finding as open or as closed as it was.

    Whatever rejected the claim is watched with it.
    """
    was, claimed = lifecycle.settled, _worse(lifecycle.claimed, event.finding.severity)
    if isinstance(was, Open) and claimed is not lifecycle.finding.severity:
        was = Lowered(basis=was.basis)
    state = was.but(basis=event.basis, provisional=event.by_ci)
    finding = event.finding if isinstance(was, Refuted) else lifecycle.finding.but(proof=event.finding.proof)
    return lifecycle.but(
        finding=finding, state=Due(was=state) if isinstance(lifecycle.state, Due) else state, claimed=claimed
    )


def _worse(first: Severity, second: Severity) -> Severity:
    return first if first.at_least(second) else second
