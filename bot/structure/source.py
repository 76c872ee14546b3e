"""One file's text together with its outline."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from bot.changes.snapshot import decode, split_lines
from bot.structure.cache import OUTLINES
from bot.structure.excerpt import Excerpt
from bot.structure.languages import language_of
from bot.structure.outline import Definition, Outline, Sort

NAME = re.compile(r"[^\W\d]\w*")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_QUALIFIER = re.compile(r"(\w*)(?:\.|::|->)$")


class Reference(NamedTuple):
    name: str
    line: int
    qualifier: str | None = None
    """The `a` of `a.name`, `a::name` or `a->name`: empty if that is no plain word, and None for a bare name."""
    static: bool = False
    """The qualifier is a type or a module, as in `a::name`."""
    called: bool = False
    inside: str = ""
    """The type whose code it is in."""


class Source:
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
        return found if found and found.sort is Sort.FUNCTION else None

    def references(self, name: str) -> Iterator[Reference]:
        """Where the code uses `name`, other than to define it."""
        defining = {definition.line for definition in self.by_name.get(name, ())}
        for line, before, after in occurrences(self.code, name):
            if line not in defining:
                yield self._reference(name, line, before, after)

    def references_on(self, line: int) -> Iterator[Reference]:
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

    def _reference(self, name: str, line: int, before: str, after: str) -> Reference:
        qualified = before.endswith((".", "::", "->")) and not before.endswith("..")
        found = _QUALIFIER.search(before[-60:]) if qualified else None
        around = self.innermost(line)
        return Reference(
            name,
            line,
            qualifier=found[1] if found else None,
            static=before.endswith("::"),
            called=after.startswith(("(", "!(", "::<")),
            inside="" if not around else around.name if around.sort is Sort.TYPE else around.owner,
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
