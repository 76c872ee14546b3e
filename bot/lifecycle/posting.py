"""Where each finding appears, and what GitHub has to be told for it to show that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.domain.finding import Finding
from bot.domain.gates import Gates
from bot.domain.report import Report
from bot.lifecycle.tracking import FindingStatus, TrackedFinding


@dataclass(frozen=True)
class Posting:
    """Findings by where they appear, each group with the most severe first."""

    in_full: tuple[Finding, ...]
    folded: tuple[Finding, ...]


@dataclass(frozen=True)
class PublishPlan:
    """The difference between the findings and what GitHub shows of them."""

    post: tuple[TrackedFinding, ...]
    """Those for a new review. Without any, there is none."""
    mention: tuple[Finding, ...]
    """The folded findings that are newer than the last review, for the next to list."""
    announce: tuple[TrackedFinding, ...]
    """Those that have become more severe than their comment says, which is worth a reply."""
    edit: tuple[TrackedFinding, ...]
    """Those whose comment is out of date. An edit notifies nobody."""
    note: tuple[TrackedFinding, ...]
    """Those in a review's body that were dismissed or reopened. With no comment of their own, they get a note."""
    resolve: tuple[TrackedFinding, ...]
    """Those that were just fixed."""
    unresolve: tuple[TrackedFinding, ...]
    """Those that a resolved thread would hide, though nobody has seen them as they are now."""


def plan_publishing(findings: Sequence[TrackedFinding], gates: Gates) -> PublishPlan:
    """Returns what to post, edit and resolve for GitHub to show the findings as they are.

    A folded finding never counts as posted, so it is posted as soon as its severity or the policy uncovers it.
    """
    unposted = [tracked for tracked in findings if tracked.status is FindingStatus.OPEN and not tracked.url]
    post = tuple(tracked for tracked in unposted if not is_folded(tracked.finding, gates))
    posted_runs = {tracked.result_id for tracked in findings if tracked.url}
    last_listed = max((tracked.key for tracked in findings if tracked.result_id in posted_runs), default=0)
    outdated = tuple(tracked for tracked in findings if tracked.comment_id and tracked.shown != tracked.heading)
    return PublishPlan(
        post=post,
        mention=tuple(tracked.finding for tracked in unposted if tracked not in post and tracked.key > last_listed),
        announce=tuple(tracked for tracked in outdated if tracked.status is FindingStatus.OPEN and _has_risen(tracked)),
        edit=outdated,
        note=tuple(tracked for tracked in findings if tracked.url and not tracked.comment_id and _was_decided(tracked)),
        resolve=tuple(
            it for it in outdated if it.fixed_in and not (it.shown and it.shown.status is FindingStatus.FIXED)
        ),
        unresolve=tuple(filter(_is_wrongly_resolved, outdated)),
    )


def split_folded(findings: Iterable[Finding], gates: Gates) -> Posting:
    ranked = sorted(findings, key=lambda finding: finding.priority)
    return Posting(
        in_full=tuple(finding for finding in ranked if not is_folded(finding, gates)),
        folded=tuple(finding for finding in ranked if is_folded(finding, gates)),
    )


def posting_of(report: Report) -> Posting:
    return split_folded(report.findings, report.gates)


def is_folded(finding: Finding, gates: Gates) -> bool:
    """Whether a finding gets only a line in a list. One that reaches the gate never does, since it must be answered.

    A lesser one in code that was reviewed before is folded too, so that reviews come to an end.
    """
    late = finding.in_reviewed_code and not finding.is_serious(gates)
    return not finding.reaches_gate(gates) and (late or not finding.severity.at_least(gates.comment_on(finding.file)))


def _has_risen(tracked: TrackedFinding) -> bool:
    return tracked.shown is not None and not tracked.shown.severity.at_least(tracked.finding.severity)


def _is_wrongly_resolved(tracked: TrackedFinding) -> bool:
    if tracked.resolution.by:
        return tracked.has_stale_resolution
    return not tracked.fixed_in and (tracked.shown is None or tracked.shown.status is FindingStatus.FIXED)


def _was_decided(tracked: TrackedFinding) -> bool:
    shown_dismissed = tracked.shown is not None and tracked.shown.status is FindingStatus.DISMISSED
    return tracked.status is (FindingStatus.OPEN if shown_dismissed else FindingStatus.DISMISSED)
