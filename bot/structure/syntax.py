"""Outlines a file from its syntax tree."""

import re
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from itertools import count

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.structure.languages import Grammar
from bot.structure.outline import CognitiveComplexity, Definition, DefinitionKind, DefinitionScope, Import, Outline

# Generous, because a full garbage collection may fall to the parsing thread, and has taken up to 0.6 s.
_BASE_SECONDS = 2
# Ordinary code takes a tenth of this. Recovering from errors in what only looks like code can take far longer.
_SECONDS_PER_BYTE = 4e-6
# The parser reports about once in 100 bytes. Ambiguous code can take 18 kB of memory between two reports.
_MAX_PROGRESS_REPORTS = 8_000
_READ_BYTES = 16_384
_MAX_NESTING = 20
_KINDS = {
    "function": DefinitionKind.FUNCTION,
    "method": DefinitionKind.FUNCTION,
    "type": DefinitionKind.TYPE,
    "scope": DefinitionKind.TYPE,
    "constant": DefinitionKind.CONSTANT,
    "field": DefinitionKind.FIELD,
}
_QUALIFIED_NAME = re.compile(r"(?:\w+(?:<[^<>()]*>)?::)*(?:operator\W+?(?=\()|[~#$]?[\w$]+)")
_BEFORE_THE_NAME = re.compile(r"^(?:[\s*&(]|'\w+|(?:mut|dyn|const)\b)+")

_Captures = dict[str, list[Node]]


def parse(grammar: Grammar, content: bytes, deadline: float, *, strict: bool = False) -> Outline | None:
    """Returns the outline, or None if it takes too much time or memory or, when `strict`, has a syntax error."""
    matches = _matches(grammar, content, deadline, strict)
    if matches is None:
        return None
    nodes: defaultdict[str, list[Node]] = defaultdict(list)
    for match in matches:
        for capture, captured in match.items():
            nodes[capture] += captured
    above = _lines_above(nodes["comment"] + nodes["preamble"], content)
    defined = list(_definitions([match for match in matches if "name" in match], above, content))
    return Outline(
        definitions=tuple(definition for definition, _ in defined),
        imports=tuple(_import(match, content) for match in matches if "import" in match),
        cognitive_complexity=_highest_complexity(defined, nodes["branch"], nodes["step"], content),
        comments=_offsets(nodes["comment"]),
        strings=_offsets(nodes["text"]),
    )


def deadline_for(grammar: Grammar, content: bytes) -> float:
    """Returns the `time.thread_time()` by which `content` must be parsed. Loading the grammar does not count."""
    _load(grammar)
    return time.thread_time() + _BASE_SECONDS + len(content) * _SECONDS_PER_BYTE


@cache
def _load(grammar: Grammar) -> tuple[Language, Query]:
    language = Language(getattr(import_module(grammar.module), grammar.loader)())
    return language, Query(language, grammar.query)


def _matches(grammar: Grammar, content: bytes, deadline: float, strict: bool) -> list[_Captures] | None:
    language, query = _load(grammar)
    reports = count()
    soonest = time.monotonic() + deadline - time.thread_time()  # the wall clock is far cheaper to read

    # Being called back also lets other threads run during a long parse.
    def overdue(*_: object) -> bool:
        return time.monotonic() > soonest and time.thread_time() > deadline

    def over_limit(*_: object) -> bool:
        return next(reports) > _MAX_PROGRESS_REPORTS or overdue()

    try:
        tree = Parser(language).parse(
            lambda offset, _: content[offset : offset + _READ_BYTES], progress_callback=over_limit
        )
    except ValueError:  # how the parser reports that it was stopped
        return None
    if strict and tree.root_node.has_error:
        return None
    matches = QueryCursor(query).matches(tree.root_node, progress_callback=overdue)
    return None if overdue() else [match for _, match in matches]


def _lines_above(nodes: Iterable[Node], content: bytes) -> dict[int, int]:
    """Maps each line that follows a comment or a decorator to the line where that begins."""
    above = {}
    for node in nodes:
        before = content[node.start_byte - min(node.start_point.column, 200) : node.start_byte].strip()
        if before in (b"", b"template"):
            above[_last_line(node) + 1] = _first_line(node)
    return above


def _definitions(matches: list[_Captures], above: dict[int, int], content: bytes) -> Iterator[tuple[Definition, Node]]:
    found = [(match[capture][0], capture, match) for match in matches for capture in match if capture in _KINDS]
    # A constant that holds a function matches twice. The function comes first, and stays.
    found.sort(key=lambda item: (item[0].start_byte, -item[0].end_byte, _KINDS[item[1]] is not DefinitionKind.FUNCTION))
    seen: set[int] = set()
    enclosing: list[tuple[Definition, Node]] = []
    for node, capture, match in found:
        name_node = match["name"][0]
        while enclosing and enclosing[-1][1].end_byte <= node.start_byte:
            enclosing.pop()
        parent = enclosing[-1][0] if enclosing else None
        qualifier, name = _name(name_node, content)
        owner = _name(match["owner"][0], content)[1] if "owner" in match else qualifier
        if parent and parent.kind is DefinitionKind.TYPE:
            owner = owner or parent.name
        scope = _scope(parent, member=bool(owner) or capture in ("method", "field"), kind=_KINDS[capture])
        is_variable = scope is DefinitionScope.LOCAL and capture in ("constant", "field")
        if not name or is_variable or name_node.start_byte in seen or len(enclosing) > _MAX_NESTING:
            continue
        seen.add(name_node.start_byte)
        start = _first_line(node)
        while start in above:
            start = above[start]
        definition = Definition(name, _KINDS[capture], scope, owner, start, _first_line(name_node), _last_line(node))
        enclosing.append((definition, node))
        if capture != "scope":
            yield definition, node


def _scope(parent: Definition | None, member: bool, kind: DefinitionKind) -> DefinitionScope:
    if parent and (parent.kind is DefinitionKind.FUNCTION or parent.scope is DefinitionScope.LOCAL):
        return DefinitionScope.LOCAL
    return DefinitionScope.MEMBER if member and kind is not DefinitionKind.TYPE else DefinitionScope.MODULE


def _name(node: Node, content: bytes) -> tuple[str, str]:
    """Returns the qualifier and the name in a declarator or a type, such as `*Cache<T>::find(int key)`."""
    text = _text(node, content)
    if text.isidentifier():
        return "", text
    if node.type == "string":  # the title of a test
        return "", text[:80]
    found = _QUALIFIED_NAME.match(_BEFORE_THE_NAME.sub("", text))
    *qualifiers, name = (found[0] if found else "").split("::")
    return qualifiers[-1].partition("<")[0] if qualifiers else "", name.removeprefix("#")


def _import(match: _Captures, content: bytes) -> Import:
    statement = match["import"][0]
    module = " ".join(_text(match["module"][0], content).split()).strip("\"'`<>()")
    return Import(module, _first_line(statement), _last_line(statement))


def _highest_complexity(
    defined: list[tuple[Definition, Node]], branches: list[Node], steps: list[Node], content: bytes
) -> CognitiveComplexity:
    events: list[tuple[Node, Definition | bool]] = [
        (node, it) for it, node in defined if it.kind is DefinitionKind.FUNCTION
    ]
    events += [(node, not _is_else_if(node, content)) for node in branches] + [(node, False) for node in steps]
    events.sort(key=lambda event: (event[0].start_byte, -event[0].end_byte))
    scores: Counter[tuple[int, str]] = Counter()
    enclosing: list[tuple[int, tuple[int, str], int]] = []  # where it ends, whose it is, the depth inside it
    for node, event in events:
        while enclosing and enclosing[-1][0] <= node.start_byte:
            enclosing.pop()
        if isinstance(event, Definition):
            enclosing.append((node.end_byte, (event.line, event.title), 0))
            continue
        _, function, depth = enclosing[-1] if enclosing else (0, (_first_line(node), ""), 0)
        scores[function] += 1 + depth if event else 1
        if event:
            enclosing.append((node.end_byte, function, depth + 1))
    return max(
        (CognitiveComplexity(score, *function) for function, score in scores.items()), default=CognitiveComplexity()
    )


def _is_else_if(node: Node, content: bytes) -> bool:
    """Whether it is the `if` of an `else if`. Most grammars nest those, but a reader sees one flat chain."""
    return content.endswith(b"else ", 0, node.start_byte) and content.startswith(b"if", node.start_byte)


def _offsets(nodes: Iterable[Node]) -> "array[int]":
    return array("I", (offset for span in sorted(node.byte_range for node in nodes) for offset in span))


def _text(node: Node, content: bytes) -> str:
    return content[node.start_byte : min(node.end_byte, node.start_byte + 300)].decode(errors="replace")


def _first_line(node: Node) -> int:
    return node.start_point.row + 1


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column or row == node.start_point.row else row
