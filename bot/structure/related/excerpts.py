"""Decides how much to show of a definition or a use, and spends a batch's budget on the best of those candidates."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.changes.change import FileChange
from bot.structure.names import CONSTRUCTORS
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Excerpt, line_ranges
from bot.structure.paths import is_test
from bot.structure.source import SourceFile

MIN_SCORE = 1.8

_CHARS_PER_TOKEN = 4
_LINE_NUMBER_CHARS = 6  # characters that the prompt adds to each line
_HEADING_CHARS = 30  # and to each excerpt
_RESERVE = 0.3
"""The share of the budget that long functions leave free until their callers have had a turn."""
_FULLER = 0.55
"""What the rest of a function is worth, beside the lines that led to it."""
_SERIES_DECAY = 0.8

_SHORT_FUNCTION_LINES = 40
_MAX_DEFINITION_LINES = 60
_MAX_LINES_WITH_ROOM = 150
_HEAD_LINES = 12
_WINDOW_LINES = 7


@dataclass(frozen=True, slots=True)
class ExcerptCandidate:
    """Code that may be worth showing."""

    score: float
    """10 for a changed function, down to about 2 for what barely earns its tokens."""
    excerpts: tuple[Excerpt, ...]
    shorter: tuple[Excerpt, ...] = ()
    """What to show instead if `excerpts` do not fit."""
    fuller: tuple[Excerpt, ...] = ()
    """What to show as well if there is room to spare."""
    series: str | None = None
    """Candidates of one series are much alike, so each further one tells less."""


@dataclass(eq=False)
class RelatedBatch:
    """A batch's files and budget, with the candidates found for it so far."""

    files: Sequence[FileChange]
    budget_tokens: int
    candidates: list[ExcerptCandidate] = field(default_factory=list)

    def shows(self, path: str, start: int, end: int) -> bool:
        """Whether the batch's hunks hold all of those lines."""
        shown = self.shown.get(path, ())
        return all(line in shown for line in range(start, end + 1))

    @cached_property
    def shown(self) -> dict[str, set[int]]:
        lines: dict[str, set[int]] = {}
        for file in self.files:
            lines.setdefault(file.path, set()).update(line.new for line in file.lines if line.new)
        return lines


def definition_candidate(score: float, source: SourceFile, definition: Definition) -> ExcerptCandidate:
    """Offers a definition whole, or the head of a long one."""
    why = f"defines {definition.title}"
    whole, head = (_whole(source, definition, why),), (_head(source, definition, f"{why}, in part"),)
    length = definition.end - definition.line
    if length > _MAX_DEFINITION_LINES:
        fuller = whole if definition.kind is DefinitionKind.FUNCTION and length <= _MAX_LINES_WITH_ROOM else ()
        return ExcerptCandidate(score * 0.9, head, fuller=fuller)
    is_one_line = length <= _HEAD_LINES and not any(
        source.code_line(line).strip(" \t\r\"'") for line in range(definition.line + 1, definition.end + 1)
    )
    return ExcerptCandidate(
        score, whole, head if length > _HEAD_LINES else (), series="one line" if is_one_line else None
    )


def type_candidate(score: float, source: SourceFile, definition: Definition, named: Set[str]) -> ExcerptCandidate:
    """Offers a type, or the head of a long one, with its constructor and the members that are `named`."""
    candidate = definition_candidate(score, source, definition)
    wanted = {*named, *CONSTRUCTORS, definition.name}
    members = [it for name in sorted(wanted) for it in source.by_name.get(name, ()) if it.owner == definition.name]
    parts = tuple(_member(source, it, f"defines {it.title}") for it in members[:_HEAD_LINES])
    if not parts:
        return candidate
    head = _head(source, definition, f"defines {definition.title}, in part")
    return ExcerptCandidate(
        score, candidate.excerpts + parts, (head, *(it for it in parts if len(it.lines) <= _HEAD_LINES))
    )


def use_candidate(score: float, source: SourceFile, line: int, why: str) -> ExcerptCandidate:
    """Offers a short function whole. Of a longer one, the statements around `line`, and the rest if there is room."""
    function = source.function_at(line)
    if not function or (function.scope is DefinitionScope.LOCAL and function.length < 5):
        start, end = _window(source, line, _WINDOW_LINES if function else 3)
        return ExcerptCandidate(score, (source.excerpt(start, end, why),))
    if function.length <= _SHORT_FUNCTION_LINES:
        return ExcerptCandidate(score, (source.excerpt(function.start, function.end, why),))
    why = f"{why}, inside {function.title}"
    start, end = _window(source, line, _WINDOW_LINES)
    window = source.excerpt(max(function.start, start), min(function.end, end), why)
    if function.length > _MAX_LINES_WITH_ROOM or is_test(source.path):
        return ExcerptCandidate(score, (window,))
    return ExcerptCandidate(score, (window,), fuller=(source.excerpt(function.start, function.end, why),))


def place_of(source: SourceFile, line: int) -> Definition | int:
    """Returns the function or the stretch of lines that holds a use. Uses in one place are shown as one."""
    return source.function_at(line) or line // _WINDOW_LINES


def select(batch: RelatedBatch) -> list[Excerpt]:
    """Returns the best candidates' excerpts that fit the batch's budget, with those that touch joined."""
    budget = _ExcerptBudget(batch)
    reserve = budget.room * _RESERVE
    ranked = _ranked(batch.candidates)
    chosen: dict[int, Sequence[Excerpt]] = {}
    for rank, candidate in enumerate(ranked):
        chosen[rank] = budget.take(candidate.excerpts, leaving=reserve if candidate.shorter else 0) or budget.take(
            candidate.shorter
        )
    for rank, candidate in enumerate(ranked):
        if _was_shortened(candidate, chosen[rank]):
            chosen[rank] = budget.take(candidate.excerpts) or chosen[rank]
    return list(_merged([excerpt for excerpts in chosen.values() for excerpt in excerpts]))


def _window(source: SourceFile, line: int, margin: int) -> tuple[int, int]:
    spans = [source.statement_at(it) for it in (max(1, line - margin), line, line + margin)]
    return min(start for start, _ in spans), max(end for _, end in spans)


def _member(source: SourceFile, definition: Definition, why: str) -> Excerpt:
    is_long = definition.end - definition.line > _MAX_DEFINITION_LINES
    return _head(source, definition, f"{why}, in part") if is_long else _whole(source, definition, why)


def _whole(source: SourceFile, definition: Definition, why: str) -> Excerpt:
    return source.excerpt(max(definition.start, definition.line - _HEAD_LINES), definition.end, why)


def _head(source: SourceFile, definition: Definition, why: str) -> Excerpt:
    end = min(definition.end, definition.line + _HEAD_LINES)
    return source.excerpt(max(definition.start, definition.line - _HEAD_LINES), end, why)


def _ranked(candidates: Sequence[ExcerptCandidate]) -> list[ExcerptCandidate]:
    def order(candidate: ExcerptCandidate) -> tuple[float, int]:
        return -candidate.score, sum(len(it.lines) for it in candidate.excerpts)

    weighed = []
    earlier: Counter[str | None] = Counter()
    for candidate in sorted(dict.fromkeys(candidates), key=order):
        score = candidate.score * (_SERIES_DECAY ** earlier[candidate.series] if candidate.series else 1)
        earlier[candidate.series] += 1
        weighed += [replace(candidate, score=score), ExcerptCandidate(score * _FULLER, candidate.fuller)]
    return sorted(
        (candidate for candidate in weighed if candidate.excerpts and candidate.score >= MIN_SCORE), key=order
    )


def _was_shortened(candidate: ExcerptCandidate, chosen: Sequence[Excerpt]) -> bool:
    return bool(candidate.shorter) and tuple(chosen) != candidate.excerpts


class _ExcerptBudget:
    def __init__(self, batch: RelatedBatch) -> None:
        self.room = batch.budget_tokens * _CHARS_PER_TOKEN
        self._batch = batch
        self._taken: defaultdict[str, set[int]] = defaultdict(set)

    def take(self, excerpts: Sequence[Excerpt], leaving: float = 0) -> Sequence[Excerpt]:
        """Pays for and returns the excerpts that add something, if together they fit. No line is paid for twice."""
        useful = [it for it in excerpts if self._adds_something(it)]
        cost = sum(_HEADING_CHARS + len(it.path) + len(it.why) for it in useful)
        cost += sum(_LINE_NUMBER_CHARS + len(text) for it in useful for _, text in self._untaken(it))
        if cost > self.room - leaving:
            return ()
        self.room -= cost
        for excerpt in useful:
            self._taken[excerpt.path].update(range(excerpt.start, excerpt.end + 1))
        return useful

    def _untaken(self, excerpt: Excerpt) -> Iterator[tuple[int, str]]:
        taken = self._taken[excerpt.path]
        return (line for line in enumerate(excerpt.lines, excerpt.start) if line[0] not in taken)

    def _adds_something(self, excerpt: Excerpt) -> bool:
        shown = self._batch.shown.get(excerpt.path, ())
        return any(number not in shown and text.strip(" \t)]},;") for number, text in self._untaken(excerpt))


def _merged(ranked: Sequence[Excerpt]) -> Iterator[Excerpt]:
    """Joins the excerpts that overlap or touch, in the place of the best of them."""
    lines: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for excerpt in ranked:
        lines[excerpt.path].update(enumerate(excerpt.lines, excerpt.start))
    run_at = {
        (path, line): (path, start, end)
        for path in lines
        for start, end in line_ranges(set(lines[path]))
        for line in range(start, end + 1)
    }
    whys: defaultdict[tuple[str, int, int], list[str]] = defaultdict(list)
    for excerpt in ranked:
        whys[run_at[excerpt.path, excerpt.start]].append(excerpt.why)
    for (path, start, end), reasons in whys.items():
        text = tuple(lines[path][line] for line in range(start, end + 1))
        yield Excerpt(path, start, end, text, "; ".join(list(dict.fromkeys(reasons))[:3]))
