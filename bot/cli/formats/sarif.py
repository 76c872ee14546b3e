"""Writes a Report as a SARIF 2.1.0 log, shaped for GitHub code scanning."""

import hashlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from bot.changes.change import Change, FileChange
from bot.changes.content import is_notebook
from bot.domain.finding import Category, Finding, Severity, Side
from bot.domain.report import Report, StructuralFinding, StructuralRule

_Json = dict[str, Any]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.CRITICAL: "error", Severity.MAJOR: "error", Severity.MINOR: "warning", Severity.SUGGESTION: "note"}
# One score from each of GitHub's bands: critical, high, medium and low.
_SECURITY_SCORES = {Severity.CRITICAL: "9.5", Severity.MAJOR: "8.0", Severity.MINOR: "5.0", Severity.SUGGESTION: "2.0"}
_RULES: dict[Category | StructuralRule, tuple[str, str]] = {
    Category.LOGIC_ERROR: ("Logic error", "The code does the wrong thing for some input or state."),
    Category.ERROR_HANDLING: ("Error handling", "A failure is swallowed, misreported or left unhandled."),
    Category.SECURITY: ("Security flaw", "Untrusted input or a missing check lets someone do what they should not."),
    Category.CONCURRENCY: ("Concurrency fault", "The result depends on timing: a race, a deadlock or a lost update."),
    Category.RESOURCE: ("Resource fault", "Memory, a handle or a connection is leaked, exhausted or used too late."),
    Category.CONTRACT: ("Broken contract", "The change breaks what a caller, a client or stored data relies on."),
    Category.DEPLOYMENT: ("Deployment fault", "The change breaks or endangers a build, package, migration or release."),
    Category.PERFORMANCE: ("Performance problem", "The code does far more work than it needs to at a realistic size."),
    Category.DESIGN: ("Design problem", "The structure of the change invites mistakes."),
    Category.MAINTAINABILITY: (
        "Maintainability",
        "Code is duplicated, dead, or breaks the conventions around it.",
    ),
    Category.TESTING: ("Testing problem", "A test is wrong, cannot fail, or misses the behaviour that changed."),
    Category.DOCUMENTATION: ("Documentation", "A document, comment or message is wrong, or leaves out what changed."),
    Category.ACCESSIBILITY: ("Accessibility", "Some people cannot see, reach or understand part of the interface."),
    Category.REQUIREMENTS: ("Unmet requirement", "The change does not do what it says that it is for."),
    Category.LINT: ("Lint problem", "A fault that a linter finds, where no linter is known to run."),
    Category.TYPES: ("Type error", "A fault that a type checker finds, where none is known to run."),
    Category.COVERAGE: ("Coverage gap", "Changed code that no test runs, where coverage is not known to be measured."),
    StructuralRule.HIGH_COMPLEXITY: ("High complexity", "The file's complexity score has reached the limit."),
    StructuralRule.LARGE_FILE: ("Large file", "The file has more lines than the limit."),
    StructuralRule.HIGH_COUPLING: ("High coupling", "The file's imports have reached the limit."),
}


def to_sarif(report: Report, change: Change, version: str) -> dict[str, Any]:
    # A notebook's hunks count the lines of its cells, and its findings those of the file.
    files = {file.path: file for file in change.files if not is_notebook(file.path)}
    run = {
        "tool": {"driver": {"name": "Keeneye", "version": version, "rules": [_rule(rule, report) for rule in _RULES]}},
        "invocations": [
            {"executionSuccessful": report.complete, "toolExecutionNotifications": list(_notifications(report))}
        ],
        "results": [
            *(_finding_result(finding, files.get(finding.file)) for finding in report.findings),
            *(_structural_result(flag, files.get(flag.file)) for flag in report.structural),
        ],
        "properties": {
            "verdict": report.verdict.value,
            "modelUsed": report.model_used,
            "summary": report.summary,
            # GitHub ignores `suppressions` and opens an alert for every result, so these cannot be results.
            "suppressed": [_suppressed(finding) for finding in report.suppressed],
            "usage": report.usage.model_dump(mode="json"),
        },
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Category | StructuralRule, report: Report) -> _Json:
    title, description = _RULES[rule]
    structural = isinstance(rule, StructuralRule)
    properties: _Json = {"tags": ["maintainability" if structural else rule.value]}
    if rule is Category.SECURITY:
        # GitHub reads this score from the rule alone, so the worst finding speaks for all of them.
        severities = [finding.severity for finding in report.findings if finding.category is rule]
        worst = min(severities, key=lambda severity: severity.rank, default=Severity.MAJOR)
        properties["security-severity"] = _SECURITY_SCORES[worst]
    return {
        "id": rule.value,
        "name": title.title().replace(" ", ""),
        "shortDescription": {"text": title},
        "fullDescription": {"text": description},
        "help": {"text": description},
        "defaultConfiguration": {"level": "note" if structural else "warning"},
        "properties": properties,
    }


def _finding_result(finding: Finding, file: FileChange | None) -> _Json:
    own, region = _lines(finding.line, finding.last_line), _anchor(finding, file)
    text = _explanation(finding, moved=region["startLine"] != finding.line)
    result = _result(finding.category, _LEVELS[finding.severity], text, finding.file, region)
    if finding.side is Side.HEAD and region != own:
        result["relatedLocations"] = [_location(finding.file, own)]
    result["properties"] = {
        "severity": finding.severity.value,
        "confidence": finding.confidence,
        "quote": finding.quote,
        "tags": sorted(set(finding.tags)),
    }
    if finding.id:
        result["partialFingerprints"] = _fingerprints(finding.id)
    if finding.suggestion and finding.side is Side.HEAD:
        # A region of whole lines stops short of its last line ending, so the replacement does too.
        replacement = {"deletedRegion": own, "insertedContent": {"text": finding.suggestion.removesuffix("\n")}}
        change = {"artifactLocation": _artifact(finding.file), "replacements": [replacement]}
        result["fixes"] = [{"description": _message(finding.title), "artifactChanges": [change]}]
    return result


def _anchor(finding: Finding, file: FileChange | None) -> _Json:
    """Returns the finding's first run of added lines, or else the nearest added line.

    A pull request shows alerts nowhere else.
    """
    if finding.side is Side.HEAD:
        first, last = finding.line, finding.last_line
    else:
        first = last = _place_of_removed(finding.line, file) if file else 1
    added = {line.new for line in file.added if line.new} if file else set()
    if not added:
        return _lines(first, last)
    start = end = min(added, key=lambda number: (max(first - number, number - last, 0), number))
    while first <= end < last and end + 1 in added:
        end += 1
    return _lines(start, end)


def _place_of_removed(old: int, file: FileChange) -> int:
    """Returns the line that follows a removed one, or the last line if the removal ends the file."""
    last_shown = max((line.new for line in file.lines if line.new), default=1)
    return min(file.shifted(old), last_shown)


def _explanation(finding: Finding, moved: bool) -> str:
    evidence = finding.evidence
    paragraphs = (
        finding.title,
        finding.side is Side.BASE and f"The change removed line {finding.line}: {finding.quote.strip()}",
        finding.side is Side.HEAD and moved and f"This is about line {finding.line}: {finding.quote.strip()}",
        finding.message,
        evidence.failure_scenario and f"When: {evidence.failure_scenario}",
        evidence.code_path_traced and f"Path: {evidence.code_path_traced}",
    )
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _structural_result(flag: StructuralFinding, file: FileChange | None) -> _Json:
    """Returns a flag's result. It goes on an added line only if the change itself crossed the limit."""
    added = file.added if file and flag.introduced else ()
    line = next((each.new for each in added if each.new), 1)
    identity = hashlib.sha256(f"{flag.rule}:{_artifact(flag.file)['uri']}".encode()).hexdigest()[:16]
    return _result(flag.rule, "note", flag.message, flag.file, _lines(line, line)) | {
        "partialFingerprints": _fingerprints(identity),
        "properties": {"introduced": flag.introduced},
    }


def _result(rule: Category | StructuralRule, level: str, text: str, file: str, region: _Json) -> _Json:
    return {
        "ruleId": rule.value,
        "ruleIndex": list(_RULES).index(rule),
        "level": level,
        "message": _message(text),
        "locations": [_location(file, region)],
    }


def _suppressed(finding: Finding) -> _Json:
    fields = {"id", "severity", "confidence", "category", "file", "line", "side", "title", "stage", "reason"}
    return finding.model_dump(mode="json", include=fields)


def _notifications(report: Report) -> Iterator[_Json]:
    for failure in report.failures:
        yield _notification("error", failure)
    for file in report.coverage.unread:
        yield _notification("error", f"{file.file} was not read: {file.reason}", _location(file.file))
    if not report.model_used:
        yield _notification("warning", "Only the preprocessor ran: no model read the code.")
    for check in report.verification:
        if check.problem or check.unchecked:
            yield _notification("warning", f"The {check.stage} stage did not finish. {check.problem or ''}".strip())
    for problem in (*report.policy.problems, *report.policy.broken, *report.policy.warnings):
        line = max(problem.line, 1)
        yield _notification("warning", str(problem), _location(problem.file, _lines(line, line)))


def _notification(level: str, text: str, *locations: _Json) -> _Json:
    return {"level": level, "message": _message(text), "locations": list(locations)}


def _message(text: str) -> _Json:
    """Escapes a message. Even in plain text, SARIF reads `{0}` as a placeholder and `[a](b)` as a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _fingerprints(identity: str) -> _Json:
    """Returns our id alone. The upload action works out `primaryLocationLineHash`, and warns of any other value."""
    return {"keeneyeId/v1": identity}


def _location(file: str, region: _Json | None = None) -> _Json:
    return {"physicalLocation": {"artifactLocation": _artifact(file)} | ({"region": region} if region else {})}


def _artifact(file: str) -> _Json:
    return {"uri": quote(file, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}


def _lines(first: int, last: int) -> _Json:
    return {"startLine": first, "endLine": last}
