"""Words as people type them: recognising one, guessing at a misspelt one, and showing it back."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_LONGEST_SHOWN = 60


def fold(word: str) -> str:
    """`fail_on`, `Fail-On` and `failOn` are one word."""
    word = unicodedata.normalize("NFKC", word)
    return re.sub(r"[\s_\-\u2010-\u2015\u2018\u2019\u201c\u201d\u200b]", "", word).casefold()


def exact(word: str, known: Iterable[str]) -> str | None:
    folded = fold(word)
    return next((name for name in known if fold(name) == folded), None)


def likely(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` probably misspells, shortens or extends."""
    names = {fold(name): name for name in known}
    folded = fold(word)[:_LONGEST_SHOWN]
    close = difflib.get_close_matches(folded, names, n=1, cutoff=0.74)
    if not close and len(folded) >= 4:
        close = [name for name in names if name.startswith(folded) or (len(name) > 1 and folded.startswith(name))]
    return names[close[0]] if close else None


def shown(value: object) -> str:
    """A user's value inside a message: one short line that cannot leave its code span or drive a terminal."""
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, dict):
        return "a `key: value` pair"
    text = " ".join(str(value).split()).replace("`", "'")
    if len(text) > _LONGEST_SHOWN:
        text = text[:_LONGEST_SHOWN] + "…"
    return "`" + "".join(char if char.isprintable() else "?" for char in text) + "`" if text else "an empty value"


def listed(words: Iterable[str], joiner: str = "or") -> str:
    *rest, last = (f"`{word}`" for word in words)
    return f"{', '.join(rest)} {joiner} {last}" if rest else last
