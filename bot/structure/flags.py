"""Flag the changed source files that are over a structural limit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bot.changes.change import Change, FileChange
from bot.changes.snapshot import Kind
from bot.domain.structure import StructuralFinding, StructuralRule, StructureLimits
from bot.structure.metrics import Metrics
from bot.structure.paths import is_source
from bot.structure.reading import read_versions


@dataclass(frozen=True)
class _Limit:
    rule: StructuralRule
    measure: Callable[[Metrics], int]
    flagged_from: int
    describe: Callable[[Metrics], str]


def structural_findings(
    change: Change, files: Sequence[FileChange], limits: StructureLimits
) -> list[StructuralFinding]:
    edited = [file for file in files if file.kind is Kind.FILE and file.hunks and is_source(file.path)]
    rules = _limits(limits)
    return [
        _finding(file, limit, now, before)
        for file, now, before in _measured(change, edited)
        for limit in rules
        if limit.measure(now) >= limit.flagged_from
    ]


def _limits(limits: StructureLimits) -> list[_Limit]:
    return [
        _Limit(
            StructuralRule.HIGH_COMPLEXITY,
            lambda it: it.complexity,
            limits.complexity,
            lambda it: f"Complexity is {it.complexity} of 10 (flagged from {limits.complexity}){_knot(it)}.",
        ),
        _Limit(
            StructuralRule.LARGE_FILE,
            lambda it: it.lines,
            limits.lines + 1,
            lambda it: f"{it.lines} lines (flagged above {limits.lines}).",
        ),
        _Limit(
            StructuralRule.HIGH_COUPLING,
            lambda it: it.imports,
            limits.imports,
            lambda it: f"{it.imports} imports (flagged from {limits.imports}).",
        ),
    ]


def _measured(change: Change, files: Sequence[FileChange]) -> Iterator[tuple[FileChange, Metrics, Metrics | None]]:
    for file, now, before in read_versions(change, files):
        if now is not None:
            yield file, Metrics(file.path, now), None if before is None else Metrics(file.path, before)


def _finding(file: FileChange, limit: _Limit, now: Metrics, before: Metrics | None) -> StructuralFinding:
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


def _knot(metrics: Metrics) -> str:
    tangle = metrics.tangle
    if not tangle.weight:
        return ""
    place = f"function is {tangle.function}," if tangle.function else "code is"
    return f"; the most tangled {place} at line {tangle.line}"
