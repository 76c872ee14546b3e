"""Prints a review for a person: the findings, what else there is to know, and last the verdict. Also a dry run."""

from collections.abc import Container, Iterator, Sequence
from typing import TypeVar

from rich.console import Console

from bot.cli.console import Printer
from bot.domain.ci import CheckState
from bot.domain.finding import DISMISSED, Finding, Severity, Side
from bot.domain.phrases import count, tally
from bot.domain.report import (
    Coverage,
    KnowledgeStatus,
    PolicyProblem,
    PolicyStatus,
    Report,
    SkippedFile,
    Usage,
    Verdict,
)
from bot.lifecycle.posting import posting_of
from bot.review.preview import ASSUMED_ANSWER_TOKENS, Preview

_Item = TypeVar("_Item")

_SEVERITY_STYLES = {
    Severity.CRITICAL: "bold red reverse",
    Severity.MAJOR: "bold red",
    Severity.MINOR: "bold yellow",
    Severity.SUGGESTION: "bold blue",
}
_PATH = "cyan"
_WARNING = "bold yellow"
_MAX_LISTED = 20
_MAX_SKIPPED = 5
_MAX_LINKS = 3
_MAX_FOLDED = 100


def print_report(report: Report, console: Console, ratable: Container[str] = ()) -> None:
    """Prints a review. `ratable` holds the ids that `keeneye feedback` knows."""
    out, posting = Printer(console), posting_of(report)
    for finding in posting.in_full:
        _finding(out, finding, ratable)
    _folded(out, posting.folded, ratable)
    _brief(out, report)
    _structure(out, report)
    _suppressed(out, "Dismissed", _dismissed(report), ratable)
    _suppressed(out, "Suppressed", [each for each in report.suppressed if DISMISSED not in each.tags], ratable)
    _skipped(out, report.coverage)
    _ci(out, report)
    _unfinished_checks(out, report)
    _policy(out, report.policy)
    _knowledge(out, report.knowledge)
    _failures(out, report.failures)
    _how_to_rate(out, report, ratable)
    _verdict(out, report)


def print_preview(preview: Preview, model: str, cap: float, console: Console) -> None:
    out = Printer(console)
    batches = {f"Batch {n} of {len(preview.batches)}": text for n, text in enumerate(preview.batches, 1)}
    tasks = {f"Task of finder {n}": text for n, text in enumerate(preview.tasks, 1)}
    sent = {"System prompt": preview.system, "The change": preview.change} | batches | tasks if batches else {}
    for title, text in sent.items():
        out.heading(f"=== {title} ===")
        out.gap()
        out.verbatim(text)
    _skipped(out, preview.coverage)
    _policy(out, preview.policy)
    _failures(out, preview.failures)
    out.gap()
    out.prose(_estimate(preview, model, cap), label=("DRY RUN", "bold"), indent=0)


def verdict_word(report: Report) -> tuple[str, str]:
    """Returns the verdict as it is printed, and its style."""
    if report.verdict is Verdict.FAIL:
        return "FAIL" if report.complete else "FAIL, INCOMPLETE", "bold red"
    if report.verdict is Verdict.INCOMPLETE or not report.complete:
        return "INCOMPLETE", _WARNING
    if not (report.findings or (report.model_used and report.coverage.reviewed)):
        return "NOT REVIEWED", "bold"
    return "PASS", "bold" if posting_of(report).in_full else "bold green"


def outcome(report: Report) -> Iterator[str]:
    """Yields the sentences that follow the verdict."""
    coverage = report.coverage
    files = count(len(coverage.reviewed), "file")
    if report.findings:
        yield f"{_headcount(report)} in {files} reviewed."
        yield from _gates(report)
    elif report.complete and not coverage.reviewed:
        yield f"There was nothing to review: {'every file was skipped' if coverage.skipped else 'the change is empty'}."
    elif not report.model_used:
        yield f"Only the preprocessor ran, on {files}: no model read the code."
    elif report.complete:
        yield f"No {'open ' if _dismissed(report) else ''}findings in {files} reviewed."
    if dismissed := _dismissed(report):
        yield f"You dismissed {count(len(dismissed), 'finding')} on this branch."
    if coverage.unread:
        yield f"{count(len(coverage.unread), 'file')} went unread and may hold problems."
    elif report.model_used and not report.complete:
        yield "The review did not finish, so problems may have been missed."


def _finding(out: Printer, finding: Finding, ratable: Container[str]) -> None:
    facts = [finding.category, f"confidence {finding.confidence:.2f}", *finding.tags]
    out.gap()
    severity = finding.severity.upper(), _SEVERITY_STYLES[finding.severity]
    out.prose(" ".join(finding.title.split()), label=severity, style="bold", indent=0)
    out.line("  ", (_place(finding), _PATH), (f"  {', '.join(facts)}{_id(finding, ratable)}", "dim"))
    out.gap()
    removed = finding.side is Side.BASE
    out.code(finding.quote, "    - " if removed else "    > ", "red" if removed else "")
    out.gap()
    out.prose(finding.message)
    out.gap()
    for label, text in (("When", finding.evidence.failure_scenario), ("Path", finding.evidence.code_path_traced)):
        if text.strip():
            out.prose(text, label=(label, "bold"))
    if finding.exemplar:
        out.prose(f"`{finding.exemplar}`, one of this repository's exemplars", label=("Rule", "bold"))
    if finding.suggestion:
        lines = (
            f"lines {finding.line}-{finding.last_line}" if finding.last_line > finding.line else f"line {finding.line}"
        )
        out.prose(f"Replace {lines} with:", label=("Fix ", "bold"))
        out.code(finding.suggestion, "        + ", "green")


def _folded(out: Printer, findings: Sequence[Finding], ratable: Container[str]) -> None:
    if not findings:
        return
    out.heading(f"Folded ({tally(findings)})")
    for finding in _capped(out, findings, _MAX_FOLDED):
        name = f"  id {finding.id}" if finding.id in ratable else ""
        out.line("  ", (_place(finding), _PATH), f"  {' '.join(finding.title.split())}", (name, "dim"))
    out.line((f"  A review with --comment-on {findings[-1].severity} prints such findings in full.", "dim"))


def _place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}{' (removed line)' if finding.side is Side.BASE else ''}"


def _id(finding: Finding, ratable: Container[str]) -> str:
    return f", id {finding.id}" if finding.id in ratable else ""


def _brief(out: Printer, report: Report) -> None:
    if report.summary.strip():
        out.heading("Summary" if report.complete else "Summary of the part that was read")
        out.prose(report.summary)
    if report.departures:
        out.heading("Differs from its description")
    for departure in report.departures:
        out.prose(departure, label=("-", "dim"))
    if report.read_first:
        out.heading("Read first")
    for each in report.read_first:
        out.line("  ", (each.file, _PATH))
        out.prose(each.reason, indent=4)


def _structure(out: Printer, report: Report) -> None:
    if report.structural:
        out.heading("Structural analysis")
    for flag in _capped(out, sorted(report.structural, key=lambda flag: not flag.introduced)):
        out.line("  ", (flag.file, _PATH), (f"  {flag.rule}", "dim"))
        out.prose(flag.message, indent=4)


def _dismissed(report: Report) -> list[Finding]:
    return [finding for finding in report.suppressed if DISMISSED in finding.tags]


def _suppressed(out: Printer, title: str, findings: Sequence[Finding], ratable: Container[str]) -> None:
    if findings:
        out.heading(f"{title} ({len(findings)})")
    for finding in _capped(out, findings):
        facts = f"  {finding.severity}, {finding.category}{_id(finding, ratable)}"
        out.line("  ", (_place(finding), _PATH), (facts, "dim"))
        out.prose(" ".join(finding.title.split()), indent=4)
        stage = "" if DISMISSED in finding.tags else f"{finding.stage}: "
        out.prose(f"{stage}{finding.reason}", indent=4, style="dim")
        for url in [precedent.url for precedent in finding.precedents if precedent.url][:_MAX_LINKS]:
            out.line("      ", (url, "dim"))


def _skipped(out: Printer, coverage: Coverage) -> None:
    _files(out, "Not read", _WARNING, coverage.unread, _MAX_LISTED)
    _files(out, "Skipped on purpose", "bold", [f for f in coverage.skipped if not f.unread], _MAX_SKIPPED)


def _files(out: Printer, title: str, style: str, files: Sequence[SkippedFile], limit: int) -> None:
    if files:
        out.heading(f"{title} ({len(files)})", style)
    by_reason: dict[str, list[str]] = {}
    for file in files:
        by_reason.setdefault(file.reason, []).append(file.file)
    for reason, paths in _capped(out, list(by_reason.items())):
        out.prose(f"{reason.rstrip('.')}:")
        for path in _capped(out, paths, limit, "    "):
            out.line("    ", (path, _PATH))


def _ci(out: Printer, report: Report) -> None:
    if not (report.model_used and report.coverage.reviewed):
        return
    out.heading("CI boundary")
    if not report.ci.covers:
        out.prose("No CI checks are known to cover this change, so nothing was left to them.")
    for cover in _capped(out, report.ci.covers):
        state = "" if cover.state is CheckState.EXPECTED else f", {cover.state}"
        check = "" if cover.check in ("", cover.tool) else f" in {cover.check}"
        out.prose(f"{cover.concern}: {cover.tool}{check} ({count(len(cover.files), 'file')}{state})")
    if report.ci.failures:
        out.prose(f"Failing: {', '.join(check.name for check in report.ci.failures)}", style="red")


def _unfinished_checks(out: Printer, report: Report) -> None:
    unfinished = [check for check in report.verification if check.problem or check.unchecked]
    if unfinished:
        out.heading("Checking that did not finish", _WARNING)
    for check in unfinished:
        out.prose(f"{check.stage} left {count(check.unchecked, 'finding')} unchecked. {check.problem or ''}")


def _policy(out: Printer, policy: PolicyStatus) -> None:
    _problems(out, "Problems in the policy that this review followed", policy.problems)
    _problems(out, "Problems that this change brings into the policy", policy.broken)
    if policy.changed:
        out.heading("Policy that takes effect after the merge")
    for path in _capped(out, policy.changed):
        out.line("  ", (path, _PATH))
    _problems(out, "Policy that has no effect", policy.warnings)
    _problems(out, "Guidance that was left out", policy.unused_guidance, style="bold")
    if organisation := policy.organisation:
        out.heading(f"Settings, with the organisation's from {organisation.name}")
        for setting in policy.settings:
            value = "(private)" if setting.value is None else setting.value
            out.prose(f"{setting.name}: {value} ({setting.source})", indent=2)
        if organisation.withheld:
            out.prose("Its text was left out of this public review. `share_with_public: true` allows it.", indent=2)


def _problems(out: Printer, title: str, problems: Sequence[PolicyProblem], style: str = _WARNING) -> None:
    if problems:
        out.heading(title, style)
    for problem in _capped(out, problems):
        out.line("  ", (f"{problem.file}:{problem.line}", _PATH))
        out.prose(f"{problem.cause} {problem.fix}", indent=4)


def _knowledge(out: Printer, knowledge: KnowledgeStatus) -> None:
    sentences = {
        "retrieved": f"Used {', '.join(entry.id for entry in knowledge.entries)}.",
        "empty": "No entry matched this change.",
        "failed": "It could not be retrieved, so the review ran without it.",
    }
    if knowledge.status in sentences:
        out.heading("Knowledge")
        out.prose(sentences[knowledge.status])


def _failures(out: Printer, failures: Sequence[str]) -> None:
    if failures:
        out.heading("Why the review is incomplete", _WARNING)
    for failure in _capped(out, failures):
        out.prose(failure)


def _how_to_rate(out: Printer, report: Report, ratable: Container[str]) -> None:
    listed = *sorted(report.findings, key=lambda finding: finding.priority), *report.suppressed
    if example := next((finding.id for finding in listed if finding.id in ratable), None):
        out.heading("Rate a finding by its id, and later reviews learn from it")
        out.line("  ", (f'keeneye feedback {example} useful|noise|wrong [--reason "why"]', "cyan"))


def _verdict(out: Printer, report: Report) -> None:
    out.gap()
    out.prose(" ".join(outcome(report)), label=verdict_word(report), indent=0)
    if report.usage.calls:
        out.line((_cost(report.usage), "dim"))
    if report.usage.reused:
        answers = count(report.usage.reused, "answer")
        out.line((f"$0.00 for {answers} reused from an earlier review. `keeneye review --fresh` asks again.", "dim"))


def _gates(report: Report) -> Iterator[str]:
    """Yields a sentence for each gate that applies to the findings' files."""
    files: dict[Severity | None, list[str]] = {}
    for path in dict.fromkeys(finding.file for finding in report.findings):
        files.setdefault(report.gates.fail_on(path), []).append(path)
    for level, (first, *others) in files.items():
        where = f" for {first}" + f" and {count(len(others), 'other file')}" * bool(others)
        where *= bool(report.folders.overrides)
        yield f"The gate fails at {level} or above{where}." if level else f"No gate is set{where}."


def _headcount(report: Report) -> str:
    posting = posting_of(report)
    if not posting.in_full:
        return f"Only {count(len(posting.folded), 'folded finding')}"
    in_full = f"{count(len(posting.in_full), 'finding')} ({tally(posting.in_full)})"
    return f"{in_full} and {len(posting.folded):,} folded" if posting.folded else in_full


def _cost(usage: Usage) -> str:
    tokens = usage.tokens
    dollars = "Under $0.01" if 0 < usage.dollars < 0.01 else f"${usage.dollars:.2f}"
    cached = f" ({tokens.cache_read / tokens.prompt:.0%} cached)" if tokens.cache_read else ""
    return (
        f"{dollars} for {count(usage.calls, 'model call')} in {usage.seconds:.0f} s: "
        f"{tokens.prompt:,} tokens in{cached}, {tokens.output:,} out."
    )


def _estimate(preview: Preview, model: str, cap: float) -> str:
    if not preview.batches:
        return "There is nothing to review, so nothing would be sent."
    requests = count(preview.requests, "request")
    stop = "it would stop, incomplete, at" if preview.dollars > cap else "it can never pass"
    return (
        f"Nothing was sent. {count(len(preview.coverage.reviewed), 'file')} would go to {model} in {requests} of about "
        f"{preview.tokens.prompt:,} tokens in all. With {ASSUMED_ANSWER_TOKENS:,} tokens an answer, that is about "
        f"${preview.dollars:.2f}. Tool calls and checking add to it, and {stop} the cap of ${cap:.2f}."
    )


def _capped(out: Printer, items: Sequence[_Item], limit: int = _MAX_LISTED, indent: str = "  ") -> Iterator[_Item]:
    """Yields the first items, and once they are printed, prints a count of the rest."""
    yield from items[:limit]
    if len(items) > limit:
        out.line((f"{indent}and {len(items) - limit:,} more (--format json lists all)", "dim"))
