"""Outlines by blob id, shared by every review in the process."""

import hashlib
import threading
from collections import OrderedDict

from bot.structure.indentation import scan
from bot.structure.languages import Language
from bot.structure.outline import Outline
from bot.structure.syntax import parse

LARGEST_PARSED = 1_000_000
"""A tree takes many times the memory of its source, so larger files are read line by line."""


class OutlineCache:
    """Holds about `capacity` bytes, and forgets the least recently used first."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._outlines: OrderedDict[tuple[Language, bytes], Outline] = OrderedDict()
        self._lock = threading.Lock()

    def outline(self, language: Language, content: bytes) -> Outline:
        key = language, _blob_id(content)
        with self._lock:
            if key in self._outlines:
                self._outlines.move_to_end(key)
                return self._outlines[key]
        outline = _outline(language, content)
        with self._lock:
            if key not in self._outlines:
                self._outlines[key] = outline
                self._room -= _size(outline)
            while self._room < 0:
                self._room += _size(self._outlines.popitem(last=False)[1])
        return outline


OUTLINES = OutlineCache(capacity=16_000_000)


def _outline(language: Language, content: bytes) -> Outline:
    parsed = parse(language.grammar, content) if language.grammar and len(content) <= LARGEST_PARSED else None
    return parsed or scan(content, language.comment_marks)


def _blob_id(content: bytes) -> bytes:
    """Git's SHA-256 id. Repositories share this cache, so one must not be able to forge the id of another's file."""
    return hashlib.sha256(b"blob %d\0%b" % (len(content), content)).digest()


def _size(outline: Outline) -> int:
    entries = len(outline.definitions) + len(outline.imports)
    return 700 + 250 * entries + 4 * (len(outline.comments) + len(outline.strings))
