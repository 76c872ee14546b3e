"""The verdict stage: taking the new findings in among the earlier ones, and reporting what is left."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.changes.process import GitError
from bot.domain.finding import Finding
from bot.domain.report import Coverage, Report, Usage, Verdict
from bot.domain.structure import SkippedFile
from bot.lifecycle.findings import Basis, Fixed, TrackedFinding, apply, event_of, track
from bot.llm.model import AccountError, ModelError, RefusalError
from bot.review.basis import bases_of
from bot.review.brief import whole_brief
from bot.review.detected import split_dismissed
from bot.review.find import Findings
from bot.review.preprocess import Prepared
from bot.review.recheck import Rechecked
from bot.review.reviewer import Reviewer
from bot.review.subject import Subject


@dataclass(frozen=True)
class Review:
    report: Report
    tracked: Sequence[TrackedFinding] = ()
    """Every finding of the pull request, open or not, for the next review."""


def take_in(
    earlier: Sequence[TrackedFinding], claimed: Sequence[Finding], checked: Sequence[Finding], subject: Subject
) -> list[TrackedFinding]:
    """Applies what the checking stages made of each new finding: `checked` is `claimed`, in order, after them."""
    known = {each.finding.id: each for each in earlier}
    events = [event for pair in zip(claimed, checked, strict=True) if (event := event_of(*pair, subject.gates))]
    watched = {name: each.settled.basis or () for name, each in known.items()}
    bases: dict[str, Basis] = {}
    with suppress(GitError):  # what was found must not be lost for want of its digests
        bases = bases_of([event.finding for event in events], subject.change.head, watched)
    for event in events:
        name = event.finding.id
        grounded = replace(event, basis=bases.get(name))
        known[name] = apply(known[name], grounded) if name in known else track(grounded)
    return list(known.values())


def conclude(
    reviewer: Reviewer, found: Findings, rechecked: Rechecked, suppressed: Iterable[Finding], usage: Usage
) -> Report:
    subject, prepared, earlier = reviewer.subject, reviewer.prepared, reviewer.subject.earlier
    declined = {path: error for path, error in found.unread.items() if isinstance(error, RefusalError)}
    errors = [error for path, error in found.unread.items() if path not in declined] + list(declined.values())[:1]
    tracked = rechecked.findings
    failures = list(dict.fromkeys(map(str, errors)))
    standing = [each for each in tracked if not earlier.is_dismissed(each)]
    in_doubt = any(each.is_in_doubt(subject.gates, earlier.is_dismissed(each)) for each in tracked)
    if in_doubt and rechecked.error and not failures:
        errors.append(rechecked.error)
        failures.append(f"A finding that may be back could not be checked again. {rechecked.error}")
    fixed_before = {each.finding.id for each in earlier.tracked if isinstance(each.settled, Fixed)}
    unread = [SkippedFile(file=path, reason=_why_unread(error), unread=True) for path, error in found.unread.items()]
    brief = whole_brief(found.briefs, earlier.brief, prepared.reviewed, subject.intent)
    report = _blank(subject, prepared).but(
        **dict(brief),
        focus=subject.focus,
        failures=(*subject.policy.failures, *failures),
        interruption=next((error.interruption for error in errors if error.interruption), None),
        declined=tuple(declined),
        account_problem=next((str(error) for error in errors if isinstance(error, AccountError)), None),
        stalled=found.stalled,
        findings=_in_order(each.finding for each in standing if each.is_open),
        fixed=_in_order(
            each.finding for each in tracked if isinstance(each.settled, Fixed) and each.finding.id not in fixed_before
        ),
        suppressed=_in_order(suppressed),
        coverage=Coverage(
            reviewed=tuple(file.path for file in prepared.reviewed if file.path not in found.unread),
            skipped=(*unread, *prepared.skipped),
        ),
        verification=tuple(reviewer.verification),
        usage=usage,
    )
    return judged(report)


def preprocessed_only(subject: Subject, prepared: Prepared, seconds: float) -> Report:
    usage = Usage(seconds=round(seconds, 2))
    standing, dismissed = split_dismissed(prepared.detected, subject)
    return judged(_blank(subject, prepared).but(model_used=False, findings=standing, suppressed=dismissed, usage=usage))


def judged(report: Report) -> Report:
    """The report with the verdict that its findings call for."""
    if any(finding.gates(report.gates) for finding in report.findings):
        return report.but(verdict=Verdict.FAIL)
    return report.but(verdict=Verdict.PASS if report.complete else Verdict.INCOMPLETE)


def _blank(subject: Subject, prepared: Prepared) -> Report:
    return Report(
        verdict=Verdict.INCOMPLETE,
        failures=subject.policy.failures,
        structural=prepared.structural,
        coverage=prepared.coverage,
        ci=prepared.ci,
        policy=prepared.policy.but(exemplars=tuple(each.id for each in subject.policy.exemplars if not each.builtin)),
        knowledge=prepared.knowledge,
    ).under(subject.gates)


def _why_unread(error: ModelError) -> str:
    return f"the model declined it ({error.label})" if isinstance(error, RefusalError) else "the review did not finish"


def _in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.priority))
