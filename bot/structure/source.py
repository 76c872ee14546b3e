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
from functools import cached_property, lru_cache
from typing import NamedTuple

from cachetools import LRUCache

from bot.changes.snapshot import decode, split_lines
from bot.structure.indentation import outline_by_indentation
from bot.structure.languages import Grammar, Language, language_of
from bot.structure.outline import CognitiveComplexity, Definition, DefinitionKind, Excerpt, Import, Outline
from bot.structure.paths import FileRole, role_of
from bot.structure.syntax import deadline_for, parse

NAME = re.compile(r"[^\W\d]\w*")

_MAX_PARSED_BYTES = 1_000_000
"""A tree takes many times the memory of its source, so larger files are read line by line."""
_MIN_CHUNK_BYTES = 3_000
_MAX_STATEMENT_LINES = 30

# A likely end of a top-level declaration. If it is not one, the chunk before it does not parse.
_DECLARATION_END = re.compile(rb"\n\}\)?;?\n(?=\n)")
# A brace opens a value, and not a block, after an operator or hard against a type's name.
_OPENS_A_VALUE = re.compile(r"(?:[=(,:\[]\s*|\breturn\s+|[\w\]}])\{$")
_QUALIFIER = re.compile(r"(?<!\w)(\w*+)(?:\.|::|->)$")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))

_OutlineKey = tuple[Language | Grammar, bytes]
"""A whole file is kept under its language, and a chunk of one under its grammar."""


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
    """A file's text and outline. It is parsed on first use, and only the outline outlives it, in the cache."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.language = language_of(path)

    @cached_property
    def outline(self) -> Outline:
        return _OUTLINES.outline(self.language, self.content)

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
        """Returns the innermost definition that holds a line."""
        return self._innermost.get(line)

    def function_at(self, line: int) -> Definition | None:
        found = self.innermost(line)
        return found if found and found.kind is DefinitionKind.FUNCTION else None

    def references(self, name: str) -> Iterator[NameReference]:
        """Yields the places where the code uses `name`, other than to define it."""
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
        """Returns a line without its comments and strings, cut to 400 characters. Past the end it is empty."""
        return self._code_lines[line - 1][:400] if line <= len(self._code_lines) else ""

    def statement_at(self, line: int) -> tuple[int, int]:
        """Returns the first and last line of a statement, judged by its brackets. It ends where its block opens."""
        start, depth = line, 0
        for above in range(line - 1, max(0, line - _MAX_STATEMENT_LINES), -1):
            depth += self._bracket_balance(above)
            if depth >= 0 and self._opens_a_block(above):
                break
            if depth > 0 or (start == above + 1 and self.code_line(start).lstrip().startswith((".", "&&", "||"))):
                start, depth = above, min(depth, 0)
        depth = 0
        for end in range(start, line + _MAX_STATEMENT_LINES):
            depth += self._bracket_balance(end)
            if end >= line and (depth <= 0 or self._opens_a_block(end)):
                return start, end
        return start, line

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
            inside="" if not around else around.name if around.kind is DefinitionKind.TYPE else around.owner,
        )

    def _opens_a_block(self, line: int) -> bool:
        text, following = self.code_line(line).strip(), self.code_line(line + 1).strip()
        return text.endswith("{") and not _OPENS_A_VALUE.search(text) and not following.endswith(",")

    def _bracket_balance(self, line: int) -> int:
        text = self.code_line(line)
        return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))

    @cached_property
    def _code_lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def _innermost(self) -> dict[int, Definition]:
        return {line: it for it in self.outline.definitions for line in range(it.start, it.end + 1)}


def comment_lines(path: str, content: bytes) -> set[int]:
    """Returns the numbers, from 1, of the lines that hold a comment or a docstring and nothing else."""
    return set() if role_of(path) is FileRole.PROSE else SourceFile(path, content).comment_lines()


def occurrences(text: str, word: str) -> Iterator[tuple[int, str, str]]:
    """Yields the line number of each whole `word`, and up to 120 characters of that line on either side."""
    if not word or (first := text.find(word)) < 0:
        return
    line, counted = 1, 0
    for found in _whole_word(word).finditer(text, first):
        start, end = found.span()
        line += text.count("\n", counted, start)
        counted = start
        yield line, text[max(0, start - 120) : start].rpartition("\n")[2], text[end : end + 120].partition("\n")[0]


@lru_cache(maxsize=2048)
def _whole_word(word: str) -> re.Pattern[str]:
    """Compiles a pattern for the word alone. It opens with the word, since `re` finds a literal far more quickly."""
    return re.compile(rf"{re.escape(word)}(?!\w)(?<!\w{re.escape(word)})")


def _blanked(content: bytes, *offsets: Sequence[int]) -> bytes:
    result = bytearray(content)
    for spans in offsets:
        for start, end in zip(spans[::2], spans[1::2], strict=True):
            result[start:end] = content[start:end].translate(_BLANKS)
    return bytes(result)


class OutlineCache:
    """Outlines files, and keeps about `capacity` bytes of the most recently used outlines. Threads may share it."""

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
        if not grammar or len(content) > _MAX_PARSED_BYTES:
            return None
        outline = self._parse_in_chunks(grammar, content) if grammar.divisible else None
        return outline or parse(grammar, content, deadline_for(grammar, content))

    def _parse_in_chunks(self, grammar: Grammar, content: bytes) -> Outline | None:
        """Joins the outlines of a file's chunks. Returns None unless there are several, and each parses by itself."""
        chunks = list(_split_chunks(content))
        if len(chunks) == 1:
            return None
        outlines, deadline = [], deadline_for(grammar, content)
        for chunk in chunks:
            key = grammar, _blob_id(chunk)
            if not (outline := self._get(key) or parse(grammar, chunk, deadline, strict=True)):
                return None
            self._put(key, outline)
            outlines.append(outline)
        return _join_outlines(zip(chunks, outlines, strict=True))

    def _get(self, key: _OutlineKey) -> Outline | None:
        with self._lock:
            return self._outlines.get(key)

    def _put(self, key: _OutlineKey, outline: Outline) -> None:
        with self._lock, suppress(ValueError):  # larger than the whole cache
            self._outlines[key] = outline


def _split_chunks(content: bytes) -> Iterator[bytes]:
    start = 0
    while found := _DECLARATION_END.search(content, start + _MIN_CHUNK_BYTES):
        yield content[start : found.end()]
        start = found.end()
    yield content[start:]


def _join_outlines(chunks: Iterable[tuple[bytes, Outline]]) -> Outline:
    definitions: list[Definition] = []
    imports: list[Import] = []
    highest, comments, strings = CognitiveComplexity(), array("I"), array("I")
    lines = offset = 0
    for content, outline in chunks:
        definitions += (
            Definition(it.name, it.kind, it.scope, it.owner, it.start + lines, it.line + lines, it.end + lines)
            for it in outline.definitions
        )
        imports += (Import(it.module, it.start + lines, it.end + lines) for it in outline.imports)
        if (complexity := outline.cognitive_complexity).score:
            highest = max(highest, replace(complexity, line=complexity.line + lines))
        comments.extend(it + offset for it in outline.comments)
        strings.extend(it + offset for it in outline.strings)
        lines, offset = lines + content.count(b"\n"), offset + len(content)
    return Outline(tuple(definitions), tuple(imports), highest, comments, strings)


def _blob_id(content: bytes) -> bytes:
    """Returns git's SHA-256 id. Repositories share the cache, so one must not be able to forge another's key."""
    return hashlib.sha256(b"blob %d\0%b" % (len(content), content)).digest()


def _outline_size(outline: Outline) -> int:
    """Estimates the bytes of memory that an outline takes."""
    entries = len(outline.definitions) + len(outline.imports)
    return 700 + 250 * entries + 4 * (len(outline.comments) + len(outline.strings))


_OUTLINES = OutlineCache(capacity=16_000_000)
