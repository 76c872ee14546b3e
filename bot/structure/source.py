"""A source file's text together with its outline.

Outlines are cached by blob id for every review in the process. A long file is outlined in chunks, so that its two
versions in a change are parsed twice only where they differ.
"""

import hashlib
import re
import threading
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from cachetools import LRUCache

from bot.changes.snapshot import decode, split_lines
from bot.structure.indentation import outline_by_indentation
from bot.structure.languages import Grammar, Language, language_of
from bot.structure.outline import CognitiveComplexity, Definition, DefinitionKind, Excerpt, Import, Outline
from bot.structure.paths import FileRole, role_of
from bot.structure.syntax import deadline_for, parse

_MIN_CHUNK_BYTES = 3_000
# A likely end of a top-level declaration. If it is not one, the piece before it does not parse.
_DECLARATION_END = re.compile(rb"\n\}\)?;?\n(?=\n)")


def _split_chunks(content: bytes) -> Iterator[bytes]:
    start = 0
    while found := _DECLARATION_END.search(content, start + _MIN_CHUNK_BYTES):
        yield content[start : found.end()]
        start = found.end()
    yield content[start:]


def _join_outlines(pieces: Iterable[tuple[bytes, Outline]]) -> Outline:
    definitions: list[Definition] = []
    imports: list[Import] = []
    cognitive_complexity, comments, strings = CognitiveComplexity(), array("I"), array("I")
    lines = offset = 0
    for content, outline in pieces:
        definitions += (
            Definition(it.name, it.sort, it.scope, it.owner, it.start + lines, it.line + lines, it.end + lines)
            for it in outline.definitions
        )
        imports += (Import(it.module, it.start + lines, it.end + lines) for it in outline.imports)
        if outline.cognitive_complexity.weight:
            cognitive_complexity = max(
                cognitive_complexity,
                replace(outline.cognitive_complexity, line=outline.cognitive_complexity.line + lines),
            )
        comments.extend(it + offset for it in outline.comments)
        strings.extend(it + offset for it in outline.strings)
        lines, offset = lines + content.count(b"\n"), offset + len(content)
    return Outline(tuple(definitions), tuple(imports), cognitive_complexity, comments, strings)


MAX_PARSED_BYTES = 1_000_000
"""A tree takes many times the memory of its source, so larger files are read line by line."""

_OutlineKey = tuple[Language | Grammar, bytes]
"""A whole file is kept under its language, and a piece of one under its grammar."""


class OutlineCache:
    """Holds about `capacity` bytes, and forgets the least recently used first."""

    def __init__(self, capacity: int) -> None:
        self._outlines = LRUCache[_OutlineKey, Outline](capacity, _outline_size)
        self._lock = threading.Lock()

    def outline(self, language: Language, content: bytes) -> Outline:
        key = language, _blob_id(content)
        if outline := self._get(key):
            return outline
        outline = self._parse(language.grammar, content) or outline_by_indentation(content, language.comment_marks)
        self._put(key, outline)
        return outline

    def _parse(self, grammar: Grammar | None, content: bytes) -> Outline | None:
        if not grammar or len(content) > MAX_PARSED_BYTES:
            return None
        outline = self._parse_in_pieces(grammar, content) if grammar.divisible else None
        return outline or parse(grammar, content, deadline_for(grammar, content))

    def _parse_in_pieces(self, grammar: Grammar, content: bytes) -> Outline | None:
        """None unless there are several, and each is sound code by itself."""
        pieces = list(_split_chunks(content))
        if len(pieces) == 1:
            return None
        outlines, deadline = [], deadline_for(grammar, content)
        for piece in pieces:
            key = grammar, _blob_id(piece)
            if not (outline := self._get(key) or parse(grammar, piece, deadline, flawless=True)):
                return None
            self._put(key, outline)
            outlines.append(outline)
        return _join_outlines(zip(pieces, outlines, strict=True))

    def _get(self, key: _OutlineKey) -> Outline | None:
        with self._lock:
            return self._outlines.get(key)

    def _put(self, key: _OutlineKey, outline: Outline) -> None:
        with self._lock, suppress(ValueError):  # larger than the whole cache
            self._outlines[key] = outline


def _blob_id(content: bytes) -> bytes:
    """Git's SHA-256 id. Repositories share this cache, so one must not be able to forge the id of another's file."""
    return hashlib.sha256(b"blob %d\0%b" % (len(content), content)).digest()


def _outline_size(outline: Outline) -> int:
    entries = len(outline.definitions) + len(outline.imports)
    return 700 + 250 * entries + 4 * (len(outline.comments) + len(outline.strings))


OUTLINES = OutlineCache(capacity=16_000_000)

NAME = re.compile(r"[^\W\d]\w*")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_QUALIFIER = re.compile(r"(\w*)(?:\.|::|->)$")


class NameReference(NamedTuple):
    name: str
    line: int
    qualifier: str | None = None
    """The `a` of `a.name`, `a::name` or `a->name`: empty if that is no plain word, and None for a bare name."""
    static: bool = False
    """The qualifier is a type or a module, as in `a::name`."""
    called: bool = False
    inside: str = ""
    """The type whose code it is in."""


class SourceFile:
    """Parsed on first use. Only the outline outlives it, in the cache."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.language = language_of(path)

    @cached_property
    def outline(self) -> Outline:
        return OUTLINES.outline(self.language, self.content)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(decode(self.content))

    @cached_property
    def code(self) -> str:
        """The text with comments and strings blanked out."""
        return decode(_blanked(self.content, self.outline.comments, self.outline.strings))

    @cached_property
    def by_name(self) -> dict[str, list[Definition]]:
        named: dict[str, list[Definition]] = {}
        for definition in self.outline.definitions:
            named.setdefault(definition.name, []).append(definition)
        return named

    @cached_property
    def import_lines(self) -> set[int]:
        return {line for it in self.outline.imports for line in range(it.start, it.end + 1)}

    def innermost(self, line: int) -> Definition | None:
        return self._innermost.get(line)

    def function_at(self, line: int) -> Definition | None:
        found = self.innermost(line)
        return found if found and found.sort is DefinitionKind.FUNCTION else None

    def references(self, name: str) -> Iterator[NameReference]:
        """Where the code uses `name`, other than to define it."""
        defining = {definition.line for definition in self.by_name.get(name, ())}
        for line, before, after in occurrences(self.code, name):
            if line not in defining:
                yield self._reference(name, line, before, after)

    def references_on(self, line: int) -> Iterator[NameReference]:
        text = self.code_line(line)
        for found in NAME.finditer(text):
            if all(definition.line != line for definition in self.by_name.get(found[0], ())):
                yield self._reference(found[0], line, text[: found.start()], text[found.end() :])

    def comment_lines(self) -> set[int]:
        pairs = zip(self.content.split(b"\n"), _blanked(self.content, self.outline.comments).split(b"\n"), strict=True)
        return {number for number, (line, left) in enumerate(pairs, 1) if line.strip() and not left.strip()}

    def code_line(self, line: int) -> str:
        return self._code_lines[line - 1][:400] if line <= len(self._code_lines) else ""

    def excerpt(self, start: int, end: int, why: str) -> Excerpt:
        lines = tuple(self.lines[start - 1 : end])
        return Excerpt(self.path, start, start + len(lines) - 1, lines, why)

    def _reference(self, name: str, line: int, before: str, after: str) -> NameReference:
        qualified = before.endswith((".", "::", "->")) and not before.endswith("..")
        found = _QUALIFIER.search(before[-60:]) if qualified else None
        around = self.innermost(line)
        return NameReference(
            name,
            line,
            qualifier=found[1] if found else None,
            static=before.endswith("::"),
            called=after.startswith(("(", "!(", "::<")),
            inside="" if not around else around.name if around.sort is DefinitionKind.TYPE else around.owner,
        )

    @cached_property
    def _code_lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def _innermost(self) -> dict[int, Definition]:
        return {line: it for it in self.outline.definitions for line in range(it.start, it.end + 1)}


def occurrences(text: str, word: str) -> Iterator[tuple[int, str, str]]:
    """The line number of each whole `word`, and up to 120 characters of that line on either side."""
    if not word:
        return
    line, counted = 1, 0
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        if not _is_word_part(text[start - 1 : start]) and not _is_word_part(text[end : end + 1]):
            line += text.count("\n", counted, start)
            counted = start
            yield line, text[max(0, start - 120) : start].rpartition("\n")[2], text[end : end + 120].partition("\n")[0]
        start = text.find(word, end)


def _blanked(content: bytes, *offsets: Sequence[int]) -> bytes:
    result = bytearray(content)
    for spans in offsets:
        for start, end in zip(spans[::2], spans[1::2], strict=True):
            result[start:end] = content[start:end].translate(_BLANKS)
    return bytes(result)


def _is_word_part(character: str) -> bool:
    return character.isalnum() or character == "_"


def comment_lines(path: str, content: bytes) -> set[int]:
    """The numbers, from 1, of the lines that hold a comment or a docstring and nothing else."""
    return set() if role_of(path) is FileRole.PROSE else SourceFile(path, content).comment_lines()
