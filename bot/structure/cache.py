"""Outlines by blob id, shared by every review in the process."""

import hashlib

from bot.changes.sized_cache import SizedCache
from bot.structure.indentation import scan
from bot.structure.languages import Grammar, Language
from bot.structure.outline import Outline
from bot.structure.pieces import join, split
from bot.structure.syntax import deadline_for, parse

LARGEST_PARSED = 1_000_000
"""A tree takes many times the memory of its source, so larger files are read line by line."""

_Key = tuple[Language | Grammar, bytes]
"""A whole file is kept under its language, and a piece of one under its grammar."""


class OutlineCache:
    """Holds about `capacity` bytes, and forgets the least recently used first."""

    def __init__(self, capacity: int) -> None:
        self._outlines = SizedCache[_Key, Outline](capacity, _size)

    def outline(self, language: Language, content: bytes) -> Outline:
        key = language, _blob_id(content)
        if outline := self._outlines.get(key):
            return outline
        outline = self._parse(language.grammar, content) or scan(content, language.comment_marks)
        self._outlines.put(key, outline)
        return outline

    def _parse(self, grammar: Grammar | None, content: bytes) -> Outline | None:
        if not grammar or len(content) > LARGEST_PARSED:
            return None
        outline = self._parse_in_pieces(grammar, content) if grammar.divisible else None
        return outline or parse(grammar, content, deadline_for(grammar, content))

    def _parse_in_pieces(self, grammar: Grammar, content: bytes) -> Outline | None:
        """None unless there are several, and each is sound code by itself."""
        pieces = list(split(content))
        if len(pieces) == 1:
            return None
        outlines, deadline = [], deadline_for(grammar, content)
        for piece in pieces:
            key = grammar, _blob_id(piece)
            if not (outline := self._outlines.get(key) or parse(grammar, piece, deadline, flawless=True)):
                return None
            self._outlines.put(key, outline)
            outlines.append(outline)
        return join(zip(pieces, outlines, strict=True))


def _blob_id(content: bytes) -> bytes:
    """Git's SHA-256 id. Repositories share this cache, so one must not be able to forge the id of another's file."""
    return hashlib.sha256(b"blob %d\0%b" % (len(content), content)).digest()


def _size(outline: Outline) -> int:
    entries = len(outline.definitions) + len(outline.imports)
    return 700 + 250 * entries + 4 * (len(outline.comments) + len(outline.strings))


OUTLINES = OutlineCache(capacity=16_000_000)
