"""Where a pull request stands, and the one conclusion that its head commit gets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from bot.domain.finding import REPEAT, Finding
from bot.domain.report import Report
from bot.lifecycle.posting import Posting, split_folded
from bot.lifecycle.tracking import FindingStatus, TrackedFinding


class Conclusion(StrEnum):
    """Of a check run, from worst to best."""

    FAILURE = "failure"
    ACTION_REQUIRED = "action_required"
    CANCELLED = "cancelled"
    NEUTRAL = "neutral"
    SUCCESS = "success"
    SKIPPED = "skipped"

    @property
    def passes(self) -> bool:
        """Whether GitHub lets it through a required check."""
        return self in (Conclusion.NEUTRAL, Conclusion.SUCCESS, Conclusion.SKIPPED)


class SkipReason(StrEnum):
    """Why a head was not reviewed."""

    DRAFT = "draft"
    AUTHOR = "author"
    BASE_BRANCH = "base-branch"
    LABEL = "label"
    PAUSED = "paused"
    SUPERSEDED = "superseded"
    CLOSED = "closed"

    @property
    def cancels(self) -> bool:
        """Whether the run no longer speaks for its pull request."""
        return self in (SkipReason.SUPERSEDED, SkipReason.CLOSED)


@dataclass(frozen=True)
class GateOverride:
    """A maintainer's opening of the gate, for one head against one base branch."""

    login: str
    reason: str
    at: datetime
    base_branch: str


@dataclass(frozen=True)
class PullStatus:
    report: Report
    """Of the head's latest run, and blank if that was skipped. Read `findings` for the findings as they stand now."""
    findings: Sequence[TrackedFinding]
    base_branch: str
    skipped: SkipReason | None = None
    override: GateOverride | None = None
    resume_at: datetime | None = None
    halted: bool = False
    """The review goes on once the model answers again."""
    policy_known: bool = True
    """False if no policy was ever read, so that there may be a gate."""

    @property
    def has_gate(self) -> bool:
        return self.report.gates.on_change or not (self.policy_known and self.report.policy.settings_read)

    @property
    def overridden(self) -> bool:
        """Whether an override covers the code that was not read. It covers a finding only if that had been shown."""
        return self.override is not None and self.override.base_branch == self.base_branch

    @property
    def open(self) -> list[Finding]:
        return [tracked.finding for tracked in self.findings if tracked.status is FindingStatus.OPEN]

    @cached_property
    def posting(self) -> Posting:
        return split_folded(self.open, self.report.gates)

    @property
    def gating(self) -> list[Finding]:
        return [
            tracked.finding
            for tracked in self.findings
            if tracked.status is FindingStatus.OPEN
            and tracked.finding.reaches_gate(self.report.gates)
            and not (self.override and (since := tracked.lifecycle.open_since) and since <= self.override.at)
        ]

    @property
    def in_doubt(self) -> list[Finding]:
        """The findings that were closed or lowered for code that has changed, and could not be checked again."""
        return [it.finding for it in self.findings if it.lifecycle.is_in_doubt(self.report.gates, bool(it.dismissal))]

    @property
    def seriously_suppressed(self) -> set[str]:
        """The ids of the serious findings that a stage kept from being posted, other than repeats."""
        refuted = [tracked.finding for tracked in self.findings if tracked.status is FindingStatus.REFUTED]
        unheard = [finding for finding in self.report.suppressed if REPEAT not in finding.tags]
        return {finding.id for finding in (*refuted, *unheard) if finding.is_serious(self.report.gates)}

    @property
    def complete(self) -> bool:
        return self.report.complete and not self.in_doubt

    @property
    def nothing_reviewable(self) -> bool:
        return self.complete and not self.report.coverage.reviewed and not self.open

    @property
    def conclusion(self) -> Conclusion:
        gated = self.has_gate and not self.overridden
        if self.skipped and self.skipped.cancels:
            return Conclusion.CANCELLED  # it must not pass, should its commit become the head again
        if self.gating:
            return Conclusion.FAILURE
        if not self.complete:
            return Conclusion.ACTION_REQUIRED if gated else Conclusion.NEUTRAL
        # These skips can be triggered without editing the policy, so they must not pass a gate.
        if gated and self.skipped in (SkipReason.DRAFT, SkipReason.PAUSED, SkipReason.LABEL):
            return Conclusion.ACTION_REQUIRED
        if self.report.policy.broken:
            return Conclusion.FAILURE if gated else Conclusion.NEUTRAL
        if self.posting.in_full and not self.has_gate:
            return Conclusion.NEUTRAL
        return Conclusion.SKIPPED if self.skipped or self.nothing_reviewable else Conclusion.SUCCESS


@dataclass(frozen=True)
class SameHeadPull:
    """Another open pull request with the same head."""

    number: int
    conclusion: Conclusion | None
    """Its own. None while its review is waiting or in progress."""


def conclude_commit(status: PullStatus, same_head: Iterable[SameHeadPull]) -> tuple[Conclusion, SameHeadPull | None]:
    """Returns the worst conclusion of the commit's pull requests, and the other one that it comes from, if it does.

    GitHub shows a commit's newest check on all of its pull requests, so each one's check has to carry this.
    """
    pending = Conclusion.ACTION_REQUIRED if status.has_gate else Conclusion.SKIPPED
    candidates = [(status.conclusion, None), *((other.conclusion or pending, other) for other in same_head)]
    return min(candidates, key=lambda candidate: list(Conclusion).index(candidate[0]))
