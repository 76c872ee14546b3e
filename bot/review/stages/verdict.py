"""The verdict stage: tracks the new findings among the earlier ones, and builds the Report with its brief."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, zip_longest
from typing import TypeVar

from bot.changes.change import FileChange
from bot.changes.git import GitError
from bot.domain.finding import Finding
from bot.domain.intent import Intent
from bot.domain.report import Brief, Coverage, KeyFile, Report, SkippedFile, Usage, Verdict
from bot.lifecycle.states import Basis, FindingLifecycle, Fixed, apply, event_of, track
from bot.llm.model import AccountError, ModelError, RefusalError
from bot.review.detected import split_dismissed
from bot.review.incremental import bases_of
from bot.review.inputs import Preprocessed, ReviewInput
from bot.review.session import ReviewSession
from bot.review.stages.find import FindResult
from bot.review.stages.recheck import RecheckResult

MAX_SUMMARY_CHARS = 800
MAX_DEPARTURES = 3
MAX_KEY_FILES = 3
# A change below either is read whole, in any order.
MIN_FILES_TO_GUIDE = 3
MIN_LINES_TO_GUIDE = 40

T = TypeVar("T")


def track_new_findings(
    earlier: Sequence[FindingLifecycle], claimed: Sequence[Finding], checked: Sequence[Finding], inputs: ReviewInput
) -> list[FindingLifecycle]:
    """Applies what the checking stages made of each new finding: `checked` is `claimed`, in order, after them."""
    known = {each.finding.id: each for each in earlier}
    events = [event for pair in zip(claimed, checked, strict=True) if (event := event_of(*pair, inputs.gates))]
    watched = {name: each.settled.basis or () for name, each in known.items()}
    bases: dict[str, Basis] = {}
    with suppress(GitError):  # what was found must not be lost for want of its digests
        bases = bases_of([event.finding for event in events], inputs.change.head, watched)
    for event in events:
        name = event.finding.id
        grounded = replace(event, basis=bases.get(name))
        known[name] = apply(known[name], grounded) if name in known else track(grounded)
    return list(known.values())


def build_report(
    session: ReviewSession, found: FindResult, rechecked: RecheckResult, suppressed: Iterable[Finding], usage: Usage
) -> Report:
    """Builds the Report of a review that asked the model. `rechecked` holds every finding that is tracked now."""
    inputs, preprocessed, prior = session.inputs, session.preprocessed, session.inputs.prior
    declined = {path: error for path, error in found.unread.items() if isinstance(error, RefusalError)}
    errors = [error for path, error in found.unread.items() if path not in declined] + list(declined.values())[:1]
    tracked = rechecked.findings
    failures = list(dict.fromkeys(map(str, errors)))
    standing = [each for each in tracked if not prior.is_dismissed(each)]
    in_doubt = any(each.is_in_doubt(inputs.gates, prior.is_dismissed(each)) for each in tracked)
    if in_doubt and rechecked.error and not failures:
        errors.append(rechecked.error)
        failures.append(f"A finding that may be back could not be checked again. {rechecked.error}")
    fixed_before = {each.finding.id for each in prior.tracked if isinstance(each.settled, Fixed)}
    unread = [SkippedFile(file=path, reason=_why_unread(error), unread=True) for path, error in found.unread.items()]
    brief = _merge_briefs(found.briefs, prior.brief, preprocessed.reviewed, inputs.intent)
    report = _base_report(inputs, preprocessed).but(
        **dict(brief),
        focus=inputs.focus,
        failures=(*inputs.policy.failures, *failures),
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
            reviewed=tuple(file.path for file in preprocessed.reviewed if file.path not in found.unread),
            skipped=(*unread, *preprocessed.skipped),
        ),
        verification=tuple(session.verification),
        usage=usage,
    )
    return with_verdict(report)


def preprocessed_only(inputs: ReviewInput, preprocessed: Preprocessed, seconds: float) -> Report:
    """Builds the Report of a review that asked no model."""
    usage = Usage(seconds=round(seconds, 2))
    standing, dismissed = split_dismissed(preprocessed.detected, inputs)
    return with_verdict(
        _base_report(inputs, preprocessed).but(model_used=False, findings=standing, suppressed=dismissed, usage=usage)
    )


def with_verdict(report: Report) -> Report:
    """Returns the report with the verdict that its findings call for."""
    if any(finding.reaches_gate(report.gates) for finding in report.findings):
        return report.but(verdict=Verdict.FAIL)
    return report.but(verdict=Verdict.PASS if report.complete else Verdict.INCOMPLETE)


def _base_report(inputs: ReviewInput, preprocessed: Preprocessed) -> Report:
    own_exemplars = tuple(each.id for each in inputs.policy.exemplars if not each.builtin)
    return Report(
        verdict=Verdict.INCOMPLETE,
        failures=inputs.policy.failures,
        structural=preprocessed.structural,
        coverage=preprocessed.coverage,
        ci=preprocessed.ci,
        policy=preprocessed.policy.but(exemplars=own_exemplars),
        knowledge=preprocessed.knowledge,
    ).under(inputs.gates)


def _why_unread(error: ModelError) -> str:
    return f"the model declined it ({error.label})" if isinstance(error, RefusalError) else "the review did not finish"


def _in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.priority))


def _merge_briefs(parts: Sequence[Brief], previous: Brief, files: Sequence[FileChange], intent: Intent) -> Brief:
    """Joins the batches' briefs: the first speaks for the whole change, and the others add what only they saw.

    The previous review's stands in for a first that is missing, as when there was nothing new to read.
    """
    if not files:
        return Brief()
    first, *others = parts or [previous]
    briefs = [first if first.summary or not previous.summary else previous, *others]
    is_described = bool(intent.title or intent.description or intent.issues)
    departures = dict.fromkeys(_interleaved(brief.departures for brief in briefs)) if is_described else ()
    return Brief(
        summary=_joined_summaries(brief.summary for brief in briefs),
        departures=tuple(departures)[:MAX_DEPARTURES],
        read_first=_key_files(_interleaved(brief.read_first for brief in briefs), files),
    )


def _joined_summaries(summaries: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, summaries)))
    fitting = sum(length <= MAX_SUMMARY_CHARS for length in accumulate(map(len, distinct)))
    return " ".join(distinct[: max(1, fitting)])


def _key_files(named: Iterable[KeyFile], files: Sequence[FileChange]) -> tuple[KeyFile, ...]:
    """Keeps those that are files of the change, and never all of its files."""
    lines = sum(len(file.added) + len(file.removed) for file in files)
    if len(files) < MIN_FILES_TO_GUIDE or lines < MIN_LINES_TO_GUIDE:
        return ()
    paths = {file.path for file in files}
    kept: dict[str, KeyFile] = {}
    for each in named:
        if each.file in paths:
            kept.setdefault(each.file, each)
    return tuple(kept.values())[: min(MAX_KEY_FILES, len(files) - 1)]


def _interleaved(lists: Iterable[Sequence[T]]) -> list[T]:
    """Takes the first of each list, then the second of each, so that no batch crowds out the others."""
    return [item for row in zip_longest(*lists) for item in row if item is not None]
