"""Measures a file's size, coupling and complexity, and flags the changed files that are over a limit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.changes.change import Change, FileChange, read_versions
from bot.changes.snapshot import EntryKind
from bot.domain.report import StructuralFinding, StructuralRule, StructureLimits
from bot.structure.outline import CognitiveComplexity
from bot.structure.paths import is_source
from bot.structure.source import SourceFile


class FileMetrics:
    """A file's measurements. Each is taken when asked for, so counting lines costs no parse."""

    def __init__(self, path: str, content: bytes) -> None:
        self._source = SourceFile(path, content)

    @cached_property
    def lines(self) -> int:
        content = self._source.content
        return content.count(b"\n") + (content[-1:] not in (b"", b"\n"))

    @property
    def imports(self) -> int:
        return len({it.module for it in self._source.outline.imports})

    @property
    def cognitive_complexity(self) -> CognitiveComplexity:
        return self._source.outline.cognitive_complexity

    @property
    def complexity(self) -> int:
        """A score from 1 to 10. Length and imports together reach only 6, so a flat file is never complex."""
        points = min(3, self.lines / 300) + min(2, self.imports / 15) + min(6, self.cognitive_complexity.score / 12)
        return min(10, 1 + int(points))


@dataclass(frozen=True)
class _MetricLimit:
    rule: StructuralRule
    measure: Callable[[FileMetrics], int]
    flagged_from: int
    describe: Callable[[FileMetrics], str]


def structural_findings(
    change: Change, files: Sequence[FileChange], limits: StructureLimits
) -> list[StructuralFinding]:
    """Returns a finding for each limit that an edited source file is over, saying whether the change crossed it."""
    edited = [file for file in files if file.kind is EntryKind.FILE and file.hunks and is_source(file.path)]
    rules = _limits(limits)
    return [
        _finding(file, limit, now, before)
        for file, now, before in _measured(change, edited)
        for limit in rules
        if limit.measure(now) >= limit.flagged_from
    ]


def _limits(limits: StructureLimits) -> list[_MetricLimit]:
    return [
        _MetricLimit(
            StructuralRule.HIGH_COMPLEXITY,
            lambda it: it.complexity,
            limits.complexity,
            lambda it: (
                f"Complexity is {it.complexity} of 10 (flagged from {limits.complexity}){_most_complex_place(it)}."
            ),
        ),
        _MetricLimit(
            StructuralRule.LARGE_FILE,
            lambda it: it.lines,
            limits.lines + 1,
            lambda it: f"{it.lines} lines (flagged above {limits.lines}).",
        ),
        _MetricLimit(
            StructuralRule.HIGH_COUPLING,
            lambda it: it.imports,
            limits.imports,
            lambda it: f"{it.imports} imports (flagged from {limits.imports}).",
        ),
    ]


def _measured(
    change: Change, files: Sequence[FileChange]
) -> Iterator[tuple[FileChange, FileMetrics, FileMetrics | None]]:
    for file, now, before in read_versions(change, files):
        if now is not None:
            yield file, FileMetrics(file.path, now), None if before is None else FileMetrics(file.path, before)


def _finding(file: FileChange, limit: _MetricLimit, now: FileMetrics, before: FileMetrics | None) -> StructuralFinding:
    was = None if before is None else limit.measure(before)
    introduced = was is None or was < limit.flagged_from
    if was is None:
        history = "This change adds the file."
    elif introduced:
        history = f"This change crossed the limit, from {was}."
    else:
        history = f"The file was already over the limit, at {was}."
    message = f"{limit.describe(now)} {history}"
    return StructuralFinding(rule=limit.rule, file=file.path, message=message, introduced=introduced)


def _most_complex_place(metrics: FileMetrics) -> str:
    highest = metrics.cognitive_complexity
    if not highest.score:
        return ""
    place = f"function is {highest.function}," if highest.function else "code is"
    return f"; the most tangled {place} at line {highest.line}"
