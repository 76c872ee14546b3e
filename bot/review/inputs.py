"""What a review is given, what the preprocessor adds to that, and what the review returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

from bot.changes.change import Change, FileChange
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.increment import ReviewedPatch
from bot.changes.snapshot import Snapshot
from bot.domain.ci import CheckResult, CiBoundary
from bot.domain.finding import DISMISSED, Finding, Severity, Stage
from bot.domain.gates import Gates
from bot.domain.intent import Intent
from bot.domain.report import Brief, Coverage, KnowledgeStatus, PolicyStatus, Report, SkippedFile, StructuralFinding
from bot.learning.learned import Learned
from bot.lifecycle.states import FindingLifecycle, Withdrawn
from bot.lifecycle.tracking import TrackedFinding
from bot.policy.exemplars import Exemplar
from bot.policy.knowledge import KnowledgeEntry
from bot.policy.load import Policy
from bot.review.incremental import RereadReasons
from bot.structure.dependencies import PackageChange


@dataclass(frozen=True)
class Remark:
    """A comment in a thread or in the conversation."""

    login: str
    text: str
    ours: bool = False


@dataclass(frozen=True)
class LocalDismissal:
    """A finding of an earlier review in a terminal, as it was when someone dismissed it there."""

    finding: Finding
    reason: str

    def applied_to(self, repeat: Finding) -> Finding:
        return repeat.tagged(DISMISSED).suppress(Stage.THRESHOLD, self.reason)


@dataclass(frozen=True)
class PriorFindings:
    """What earlier reviews of the same pull request left behind."""

    tracked: Sequence[FindingLifecycle] = ()
    dismissals: Mapping[str, Severity] = field(default_factory=dict)
    """By id, the severity at which a finding is dismissed."""
    head: str = ""
    """The commit under review, which a fix is credited to."""
    patches: Mapping[str, ReviewedPatch] = field(default_factory=dict)
    """What need not be read again. Without any, the whole change is reviewed."""
    pushed: Change | None = None
    """From the last reviewed head to this one, if that head can still be read."""
    moved: Change | None = None
    """The same from the head in which the findings' lines count, which is a later one after a stalled review."""
    replies: Mapping[str, Sequence[Remark]] = field(default_factory=dict)
    """By id, what maintainers have lately said in a finding's thread."""
    brief: Brief = field(default_factory=Brief)

    @classmethod
    def of(cls, threads: Sequence[TrackedFinding], last: Report | None) -> Self:
        """Builds it from the findings and the brief alone, with nothing counted as read."""
        return cls(
            tracked=[thread.lifecycle for thread in threads],
            dismissals={thread.finding.id: thread.finding.severity for thread in threads if thread.dismissal},
            brief=last.brief if last else Brief(),
        )

    def with_pushes(
        self, git: Git, change: Change, head: str, reviewed_at: str | None, findings_at: str | None
    ) -> Self:
        """Returns it for the review of `head`, with what was pushed to its files since each of the earlier heads."""
        findings = [each.finding for each in self.tracked]
        paths = {*self.patches, *change.by_path, *(finding.file for finding in findings)}
        paths |= {finding.proof.file for finding in findings if finding.proof}

        @cache
        def since(old: str | None) -> Change | None:
            return load_change(git, old, head, only=paths) if old and git.has_commit(old) else None

        return replace(self, head=head, pushed=since(reviewed_at), moved=since(findings_at))

    @property
    def open(self) -> list[Finding]:
        return [each.finding for each in self.tracked if each.is_open and not self.is_dismissed(each)]

    @property
    def dismissed(self) -> list[Finding]:
        return [each.finding for each in self.tracked if each.is_open and self.is_dismissed(each)]

    @property
    def withdrawn(self) -> list[Finding]:
        return [each.finding for each in self.tracked if isinstance(each.settled, Withdrawn)]

    @property
    def any_shown(self) -> bool:
        """Whether the model is told of any. It is not told of those that were fixed."""
        return bool(self.open or self.dismissed or self.withdrawn)

    def is_dismissed(self, tracked: FindingLifecycle) -> bool:
        """Whether it is dismissed at its present severity. A dismissal ends when the severity rises."""
        return self.dismissals.get(tracked.finding.id) is tracked.finding.severity


@dataclass(frozen=True)
class ReviewInput:
    change: Change
    trusted: Snapshot
    """Where `policy` came from, and where the CI's configuration is read."""
    policy: Policy
    base_branch: str
    intent: Intent = field(default_factory=Intent)
    checks: Sequence[CheckResult] | None = None
    """What CI reported for the head; None where that cannot be seen."""
    prior: PriorFindings = field(default_factory=PriorFindings)
    learned: Learned = field(default_factory=Learned)
    left_out: Sequence[SkippedFile] = ()
    """The files of a working tree that `change` does not hold."""
    local_dismissals: Sequence[LocalDismissal] = ()
    focus: str | None = None
    """What a maintainer asked the review to look at. Only the finder sees it, so it can close or lower nothing."""
    backtest_rules: Sequence[Exemplar] = ()
    """In a back-test, the house rules whose breaches are all that is looked for."""

    @cached_property
    def gates(self) -> Gates:
        return self.policy.config.gates(self.change)

    @cached_property
    def learned_in_force(self) -> Learned:
        return self.learned if self.policy.config.learning else Learned()


@dataclass(frozen=True)
class Preprocessed:
    reviewed: tuple[FileChange, ...]
    fresh: tuple[FileChange, ...]
    """What the finder is shown: all of `reviewed` at first, and later only what has changed since."""
    reasons: RereadReasons
    """Why `fresh` holds code that was reviewed before."""
    skipped: tuple[SkippedFile, ...]
    packages: Mapping[str, Sequence[PackageChange]]
    """For each lock file among `reviewed`, the summary that is shown in place of its diff."""
    structural: tuple[StructuralFinding, ...]
    detected: tuple[Finding, ...]
    """The findings that need no model."""
    ci: CiBoundary
    policy: PolicyStatus
    knowledge: KnowledgeStatus
    pitfalls: tuple[KnowledgeEntry, ...]

    @property
    def coverage(self) -> Coverage:
        """The coverage that the review will have if it finishes."""
        return Coverage(reviewed=tuple(file.path for file in self.reviewed), skipped=self.skipped)


@dataclass(frozen=True)
class ReviewOutcome:
    report: Report
    tracked: Sequence[FindingLifecycle] = ()
    """Every finding of the pull request, open or not, for the next review."""
