"""Outlines a file from its keywords and indentation, where there is no syntax tree to go by."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.structure.outline import CognitiveComplexity, Definition, DefinitionKind, DefinitionScope, Import, Outline

_MODIFIERS = r"(?:[@\w]+(?:\([\w ]*\))? +){0,5}?"
_DEFINITIONS = (
    (DefinitionKind.FUNCTION, _MODIFIERS + r"(?:defp?|defn|fn|fun|func|function|sub|proc|rpc) +"
     r"(?:\(.*?\) *|<.*?> *)?([\w.:-]+)"),
    (DefinitionKind.TYPE, _MODIFIERS + r"(?:class|struct|enum|interface|trait|object|protocol|type|message|contract)"
     r" +(\w+) *(?:$|[({:<=\[]|struct|interface|extends|implements|with|is )"),
    (DefinitionKind.TYPE, r"(?:defmodule|module) +([\w.]+)"),
    (DefinitionKind.FUNCTION, r"(?i:create +(?:or +replace +)?(?:function|procedure)) +([\w.]+)"),
    (DefinitionKind.TYPE, r"(?i:create +(?:or +replace +)?(?:table|view|type) +(?:if +not +exists +)?)([\w.]+)"),
    (DefinitionKind.FUNCTION, r"([\w.]+) *(?:<-|=) *function\b"),
    (DefinitionKind.FUNCTION, r"(?:[\w<>?*\[\]]+ +){0,4}(?!(?:if|for|while|switch|catch|when)\b)"
     r"(\w+)\([^(){};]*\) *(?:async *)?\{"),
    (DefinitionKind.CONSTANT, _MODIFIERS + r"(?:(?:const|val|let|var) +(?!val )(\w+) *[:=]|([A-Z][A-Z0-9_]+) *=)"),
)  # fmt: skip
_IMPORT = re.compile(r"(?:from +(\S+) +import\b|(?:import|use|using|require|source|open|# *include|#import) +(.+))")
_BRANCH = re.compile(r"(?:if|unless|for|foreach|while|until|switch|when|match|case|catch|except|guard)\b")
_STEP = re.compile(r"&&|\|\||\b(?:and|or|elif|elsif|elseif|else if)\b")
_CLOSER = re.compile(r"[)\]}]|end\b")
_MAX_LINE_BYTES = 400


class _CodeLine(NamedTuple):
    number: int
    indent: int
    text: str


def outline_by_indentation(content: bytes, comment_marks: Sequence[str]) -> Outline:
    comments = array("I")
    code = list(_code_lines(content, tuple(mark.encode() for mark in comment_marks), comments))
    definitions = tuple(_definitions(code, _block_ends(code)))
    found = ((line.number, _IMPORT.match(line.text)) for line in code)
    imports = tuple(Import((it[1] or it[2]).strip("\"'<>; "), number, number) for number, it in found if it)
    return Outline(definitions, imports, _highest_complexity(code, definitions), comments, strings=())


def _code_lines(content: bytes, marks: tuple[bytes, ...], comments: "array[int]") -> Iterator[_CodeLine]:
    """Yields the lines that hold code, and adds the offsets of the rest to `comments`."""
    offset, in_block = 0, False
    for number, line in enumerate(content.split(b"\n"), 1):
        text = line.lstrip()
        indent = len(line) - len(text)
        length = 0
        if in_block or (text.startswith(b"/*") and b"/*" in marks):
            close = text.find(b"*/")
            in_block, length = close < 0, len(text) if close < 0 else close + 2
        elif text.startswith(marks):
            length = len(text)
        if length:
            comments.extend((offset + indent, offset + indent + length))
        if rest := text[length : length + _MAX_LINE_BYTES].strip():
            yield _CodeLine(number, indent, rest.decode(errors="replace"))
        offset += len(line) + 1


def _block_ends(code: Sequence[_CodeLine]) -> dict[int, int]:
    """Maps each line to the last of the block that it opens: what is indented below it, and its closing bracket."""
    ends: dict[int, int] = {}
    opened: list[_CodeLine] = []
    previous = 0
    for line in code:
        continues = line.text == "{" or _CLOSER.match(line.text) is not None
        while opened and (opened[-1].indent > line.indent or (opened[-1].indent == line.indent and not continues)):
            ends[opened.pop().number] = previous
        if not continues:
            opened.append(line)
        previous = line.number
    return ends | {line.number: previous for line in opened}


def _definitions(code: Sequence[_CodeLine], ends: dict[int, int]) -> Iterator[Definition]:
    patterns = [(kind, re.compile(pattern)) for kind, pattern in _DEFINITIONS]
    enclosing: list[Definition] = []
    for number, _, text in code:
        kind, found = next(((kind, it) for kind, pattern in patterns if (it := pattern.match(text))), (None, None))
        if not kind or not found or number not in ends:
            continue
        while enclosing and enclosing[-1].end < number:
            enclosing.pop()
        parent = enclosing[-1] if enclosing else None
        scope = DefinitionScope.MODULE
        if parent:
            scope = DefinitionScope.MEMBER if parent.kind is DefinitionKind.TYPE else DefinitionScope.LOCAL
        name = re.split(r"[.:]", (found[1] or found[2]).rstrip(".:"))[-1]
        if name and not (scope is DefinitionScope.LOCAL and kind is DefinitionKind.CONSTANT):
            owner = parent.name if parent and scope is DefinitionScope.MEMBER else ""
            enclosing.append(Definition(name, kind, scope, owner, number, number, ends[number]))
            yield enclosing[-1]


def _highest_complexity(code: Sequence[_CodeLine], definitions: Sequence[Definition]) -> CognitiveComplexity:
    functions = {it.line: it for it in definitions if it.kind is DefinitionKind.FUNCTION}
    scores: Counter[tuple[int, str]] = Counter()
    enclosing: list[tuple[int, tuple[int, str], int]] = []  # its indent, whose it is, the depth inside it
    for number, indent, text in code:
        flat = text == "{" or text.startswith((")", "el", "} el"))
        while enclosing and enclosing[-1][0] >= indent + flat:
            enclosing.pop()
        if number in functions:
            enclosing.append((indent, (number, functions[number].title), 0))
        _, function, depth = enclosing[-1] if enclosing else (0, (number, ""), 0)
        if steps := len(_STEP.findall(text)):
            scores[function] += steps
        if _BRANCH.match(text):
            scores[function] += 1 + depth
            enclosing.append((indent, function, depth + 1))
    return max(
        (CognitiveComplexity(score, *function) for function, score in scores.items()), default=CognitiveComplexity()
    )
