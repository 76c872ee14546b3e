"""The ground stage: a finding counts only where its quote really stands.

It keeps its suggested replacement only if that can be applied there with one click.
"""

import asyncio
from collections.abc import Sequence

from bot.changes.content import FileView, is_notebook
from bot.changes.snapshot import decode, split_lines
from bot.domain.finding import Finding, Severity, Stage
from bot.domain.redaction import REDACTED
from bot.domain.text import UTF_8, UTF_8_BOM, squash
from bot.policy.exemplars import Exemplar, exemplar_named
from bot.review.identity import new_id
from bot.review.quotes import QuoteLocation, Quotes, placed_at
from bot.review.session import ReviewSession


async def ground(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    """Moves each finding to its quote and gives it an id, or suppresses it if the quote is not in its file.

    They come back weightiest first, which decides which of two reports of one problem is kept.
    """
    return await asyncio.to_thread(_grounded, findings, session)


def _grounded(findings: Sequence[Finding], session: ReviewSession) -> list[Finding]:
    quotes, exemplars = session.quotes, session.inputs.policy.exemplars
    taken = {each.finding.id for each in session.known}
    rated = [
        (_with_justified_severity(finding, place.file if place else finding.file, exemplars), place)
        for finding, place in zip(findings, map(quotes.locate, findings), strict=True)
    ]
    grounded = []
    for finding, place in sorted(rated, key=lambda pair: _weight(pair[0])):
        if place:
            finding = _grounded_at(finding, place, quotes)
        else:
            finding = finding.suppress(Stage.GROUND, "The code that it quotes is not in that file.")
        taken.add(name := new_id(finding, place.code if place else finding.quote, taken))
        grounded.append(finding.but(id=name))
    return grounded


def _grounded_at(finding: Finding, place: QuoteLocation, quotes: Quotes) -> Finding:
    first, last = finding.line, max(finding.line, finding.last_line)
    placed = placed_at(finding, place).but(quote=place.code)
    if finding.suggestion and first <= place.first and place.last <= last and _replaces_whole_lines(finding, place):
        view = None if is_notebook(place.file) else quotes.change.head.view(place.file)  # code would break its JSON
        if view and (suggestion := applicable_suggestion(finding.suggestion, view, first, last)):
            return placed.but(line=first, end_line=last if last > first else None, suggestion=suggestion)
    if place.first != finding.line:
        return placed.noted(Stage.GROUND, f"Moved from line {finding.line} to where its quote stands.")
    return placed


def _replaces_whole_lines(finding: Finding, place: QuoteLocation) -> bool:
    """Whether the suggestion accounts for the whole of its lines.

    A suggestion that was written for the quoted part of a line would delete the rest of it.
    """
    before, _, after = squash(place.code).partition(squash(finding.quote))
    suggestion = squash(finding.suggestion or "")
    return not place.removed and (place.whole_lines or (before in suggestion and after in suggestion))


def _weight(finding: Finding) -> tuple[object, ...]:
    return finding.severity.rank, finding.exemplar is None, *finding.priority


def _with_justified_severity(finding: Finding, path: str, exemplars: Sequence[Exemplar]) -> Finding:
    """Gives the finding the severity that it can justify.

    Above minor, a severity needs a failure scenario or a house rule that states it.
    """
    rule = exemplar_named(
        finding.exemplar, (each for each in exemplars if each.is_house_rule and each.applies_to(path))
    )
    finding = finding.but(exemplar=rule.id if rule else None)
    serious, shown = finding.severity.at_least(Severity.MAJOR), bool(finding.evidence.failure_scenario)
    stated = rule.stated_severity(finding.severity) if rule else None
    if stated and not (serious and shown and finding.severity.at_least(stated)):
        note = f"Changed from {finding.severity} to what its house rule states."
        return finding if stated is finding.severity else finding.but(severity=stated).noted(Stage.GROUND, note)
    if serious and not shown:
        note = f"Lowered from {finding.severity}, since it has no failure scenario."
        return finding.but(severity=Severity.MINOR).noted(Stage.GROUND, note)
    return finding


def applicable_suggestion(suggestion: str, view: FileView, first: int, last: int) -> str | None:
    """Returns the replacement for lines `first` to `last`, indented like them, or None if it could do harm."""
    text = decode(view.content)
    lines = split_lines(text)
    # GitHub writes a suggestion as UTF-8, and one for the first line would take the byte order mark away.
    in_utf_8 = (view.encoding == UTF_8 or (view.encoding == UTF_8_BOM and first > 1)) and "\ufffd" not in text
    if not in_utf_8 or not suggestion.strip() or REDACTED in suggestion or last > len(lines):
        return None
    present = lines[first - 1 : last]
    replacement = _indented(split_lines(suggestion.rstrip()), present)
    if replacement is None or replacement == [line.rstrip() for line in present] or replacement == present:
        return None
    return "\n".join(replacement)


def _indented(replacement: list[str], present: list[str]) -> list[str] | None:
    wanted = next((_indent(line) for line in present if line.strip()), "")
    given, *others = [_indent(line) for line in replacement if line.strip()]
    if wanted and given != wanted:
        if not others and (not given or given[0] != wanted[0]):
            return [wanted + line.lstrip() if line.strip() else "" for line in replacement]
        if not given:
            if all(indent.startswith(wanted) for indent in others):
                return None  # only the first line may have lost its indentation, or all of them
            replacement = [wanted + line if line.strip() else "" for line in replacement]
    if wanted and any(set(_indent(line)) - set("".join(map(_indent, present))) for line in replacement if line.strip()):
        return None  # it would mix tabs and spaces
    return replacement


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
