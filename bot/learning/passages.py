"""A change as short runs of code. Each is matched by itself, so words from far apart never add up to a match."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from bot.changes.change import FileChange, Hunk
from bot.domain.words import words
from bot.structure.languages import language_of

_LINES = 16
_STEP = _LINES // 2  # passages overlap, so lines that are close together always share one
_LONGEST_LINE = 500
_NAME = re.compile(r"\w+")
_LEXEME = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Passage:
    code: str
    """Changed lines and their context, as `spaced` writes them."""
    changed: str
    """The changed lines alone."""
    terms: frozenset[str]
    changed_terms: frozenset[str]


def passages(file: FileChange) -> Iterator[Passage]:
    """Of the code as it is after the change, without its comment lines."""
    for hunk in file.hunks:
        yield from _passages(hunk, language_of(file.path).comment_marks)


def terms(text: str) -> list[str]:
    """Each name whole, and its parts too: `readFile` gives `readfile`, `read` and `file`."""
    return [term for name in _NAME.findall(text) for term in _terms_of_name(name)]


def spaced(code: str) -> str:
    """In lower case with a space around each name and mark, so that a substring matches whole names in any layout."""
    return f" {' '.join(_LEXEME.findall(code.lower()))} "


def _passages(hunk: Hunk, comment_marks: tuple[str, ...]) -> Iterator[Passage]:
    lines = [(text.strip()[:_LONGEST_LINE], changed) for text, changed in _new_side(hunk)]
    lines = [(text, changed) for text, changed in lines if text and not _is_comment(text, comment_marks)]
    for start in range(0, max(1, len(lines) - _STEP), _STEP):
        run = lines[start : start + _LINES]
        if changed := "\n".join(text for text, changed in run if changed):
            code = "\n".join(text for text, _ in run)
            yield Passage(spaced(code), spaced(changed), frozenset(terms(code)), frozenset(terms(changed)))


def _new_side(hunk: Hunk) -> Iterator[tuple[str, bool]]:
    """Each line that remains, and whether it counts as changed: it is new, or stands next to a removal."""
    yield hunk.section, False
    for number, line in enumerate(hunk.lines):
        if not line.removed:
            beside_removal = any(each.removed for each in hunk.lines[max(0, number - 1) : number + 2])
            yield line.text, line.added or beside_removal


def _is_comment(line: str, marks: tuple[str, ...]) -> bool:
    return line.startswith(marks) or ("/*" in marks and line.startswith("* "))


@lru_cache(maxsize=4096)
def _terms_of_name(name: str) -> tuple[str, ...]:
    parts = words(name)
    return tuple(parts) if name.isalpha() and name[1:].islower() else tuple(dict.fromkeys([name.lower(), *parts]))
