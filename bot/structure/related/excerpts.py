"""How much to show of a definition, and of the code around a use."""

from collections.abc import Set

from bot.structure.names import CONSTRUCTORS
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Excerpt
from bot.structure.paths import is_test
from bot.structure.related.candidates import ExcerptCandidate
from bot.structure.source import SourceFile

_SHORT_FUNCTION = 40
_MAX_DEFINITION_LINES = 60
_MAX_LINES_WITH_ROOM = 150
_HEAD = 12
_WINDOW = 7


def definition_candidate(score: float, source: SourceFile, definition: Definition, verb: str) -> ExcerptCandidate:
    why = f"{verb} {definition.title}"
    whole, head = (_whole(source, definition, why),), (_head(source, definition, f"{why}, in part"),)
    length = definition.end - definition.line
    if length > _MAX_DEFINITION_LINES:
        fuller = whole if definition.kind is DefinitionKind.FUNCTION and length <= _MAX_LINES_WITH_ROOM else ()
        return ExcerptCandidate(score * 0.9, head, fuller=fuller)
    is_one_line = length <= _HEAD and not any(
        source.code_line(line).strip(" \t\r\"'") for line in range(definition.line + 1, definition.end + 1)
    )
    return ExcerptCandidate(score, whole, head if length > _HEAD else (), series="one line" if is_one_line else None)


def type_candidate(score: float, source: SourceFile, definition: Definition, named: Set[str]) -> ExcerptCandidate:
    """The type, or the head of a long one, with its constructor and the members that are `named`."""
    lead = definition_candidate(score, source, definition, "defines")
    wanted = {*named, *CONSTRUCTORS, definition.name}
    members = [it for name in sorted(wanted) for it in source.by_name.get(name, ()) if it.owner == definition.name]
    parts = tuple(_member(source, it, f"defines {it.title}") for it in members[:_HEAD])
    if not parts:
        return lead
    head = _head(source, definition, f"defines {definition.title}, in part")
    return ExcerptCandidate(score, lead.excerpts + parts, (head, *(it for it in parts if len(it.lines) <= _HEAD)))


def use_candidate(score: float, source: SourceFile, line: int, why: str) -> ExcerptCandidate:
    """A short function whole. Of a longer one the statements around `line`, and the rest if there is room."""
    function = source.function_at(line)
    if not function or (function.scope is DefinitionScope.LOCAL and function.length < 5):
        start, end = _window(source, line, _WINDOW if function else 3)
        return ExcerptCandidate(score, (source.excerpt(start, end, why),))
    if function.length <= _SHORT_FUNCTION:
        return ExcerptCandidate(score, (source.excerpt(function.start, function.end, why),))
    why = f"{why}, inside {function.title}"
    start, end = _window(source, line, _WINDOW)
    window = source.excerpt(max(function.start, start), min(function.end, end), why)
    if function.length > _MAX_LINES_WITH_ROOM or is_test(source.path):
        return ExcerptCandidate(score, (window,))
    return ExcerptCandidate(score, (window,), fuller=(source.excerpt(function.start, function.end, why),))


def place_of(source: SourceFile, line: int) -> Definition | int:
    """Uses in one place are shown as one."""
    return source.function_at(line) or line // _WINDOW


def _window(source: SourceFile, line: int, margin: int) -> tuple[int, int]:
    spans = [source.statement_at(it) for it in (max(1, line - margin), line, line + margin)]
    return min(start for start, _ in spans), max(end for _, end in spans)


def _member(source: SourceFile, definition: Definition, why: str) -> Excerpt:
    is_long = definition.end - definition.line > _MAX_DEFINITION_LINES
    return _head(source, definition, f"{why}, in part") if is_long else _whole(source, definition, why)


def _whole(source: SourceFile, definition: Definition, why: str) -> Excerpt:
    return source.excerpt(max(definition.start, definition.line - _HEAD), definition.end, why)


def _head(source: SourceFile, definition: Definition, why: str) -> Excerpt:
    end = min(definition.end, definition.line + _HEAD)
    return source.excerpt(max(definition.start, definition.line - _HEAD), end, why)
