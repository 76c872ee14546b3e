"""The preprocess stage: all that is known about a change before any model is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.changes.change import FileChange
from bot.changes.increment import Increment
from bot.ci.boundary import derive_boundary
from bot.domain.ci import Boundary
from bot.domain.finding import Finding
from bot.domain.report import Coverage, Knowledge, PolicyStatus, SettingSource
from bot.domain.structure import SkippedFile, StructuralFinding
from bot.learning.knowledge import retrieve
from bot.policy.knowledge import KnowledgeEntry
from bot.policy.load import policy_status
from bot.review.credentials import credential_findings
from bot.review.detected import source_findings
from bot.review.reuse import Reasons, to_read
from bot.review.subject import Subject
from bot.structure.classify import left_on_disk, sort_files
from bot.structure.credentials import added_credentials
from bot.structure.dependencies import PackageChange
from bot.structure.flags import structural_findings


@dataclass(frozen=True)
class Prepared:
    reviewed: tuple[FileChange, ...]
    fresh: tuple[FileChange, ...]
    """What the finder is shown: all of `reviewed` at first, and later only what has changed since."""
    reasons: Reasons
    """Why `fresh` holds code that was reviewed before."""
    skipped: tuple[SkippedFile, ...]
    packages: Mapping[str, Sequence[PackageChange]]
    """For each lock file among `reviewed`, the summary that is shown in place of its diff."""
    structural: tuple[StructuralFinding, ...]
    detected: tuple[Finding, ...]
    """The findings that need no model."""
    ci: Boundary
    policy: PolicyStatus
    knowledge: Knowledge
    pitfalls: tuple[KnowledgeEntry, ...]

    @property
    def coverage(self) -> Coverage:
        """If the review finishes."""
        return Coverage(reviewed=tuple(file.path for file in self.reviewed), skipped=self.skipped)


def preprocess(subject: Subject) -> Prepared:
    change, config, earlier = subject.change, subject.policy.config, subject.earlier
    # A repository that may not set `ignore` may not do the same in `.gitattributes`.
    may_ignore = subject.policy.sources.get("ignore") is not SettingSource.ENFORCED
    files = sort_files(change, config.ignore, subject.trusted, marks_count=may_ignore)
    fresh, reasons = to_read(files.reviewed, Increment(change, earlier.patches, earlier.pushed))
    knowledge, pitfalls = retrieve(subject.policy.knowledge, fresh) if config.knowledge else (Knowledge(), ())
    paths = [file.path for file in files.reviewed]
    return Prepared(
        reviewed=files.reviewed,
        fresh=fresh,
        reasons=reasons,
        skipped=(*files.skipped, *left_on_disk(subject.left_out, config.ignore)),
        packages=files.packages,
        structural=tuple(structural_findings(change, files.reviewed, config.structure)),
        detected=(
            *credential_findings(added_credentials(change, config.ignore), subject),
            *source_findings(change, files),
        ),
        ci=derive_boundary(subject.trusted, change, paths, subject.checks, subject.base_branch, config.ci.covers),
        policy=policy_status(subject.policy, change),
        knowledge=knowledge,
        pitfalls=pitfalls,
    )
