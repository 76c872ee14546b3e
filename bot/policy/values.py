"""Validates the values in policy files: words, choices, lists and gitignore patterns.

The obvious ways of writing a value are accepted. Any other gets an error that guesses at what was meant.
"""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator

from bot.domain.gitignore import MAX_PATTERN_CHARACTERS, compile_pattern

_MAX_SHOWN_CHARS = 60

T = TypeVar("T")

EVERY_PATH = ("**",)

# Git accepts each of these, and then matches nothing.
_PATTERN_MISTAKES = (
    (r"[\w.]\\[\w*.]", "has a backslash between folders", "Write `/`, on Windows too."),
    (r"\{[^{},]*,[^{}]*\}", "has braces, which gitignore patterns do not expand", "Write one pattern for each."),
    (r"^[\u2018\u201c]", "is in curly quotes", "Use straight quotes."),
)


class BadValueError(ValueError):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause = cause
        self.fix = fix


def fold(word: str) -> str:
    """Drops a word's case and separators, so that `fail_on`, `Fail-On` and `failOn` are one word."""
    word = unicodedata.normalize("NFKC", word)
    return re.sub(r"[\s_\-\u2010-\u2015\u2018\u2019\u201c\u201d\u200b]", "", word).casefold()


def exact_match(word: str, known: Iterable[str]) -> str | None:
    folded = fold(word)
    return next((name for name in known if fold(name) == folded), None)


def close_match(word: str, known: Iterable[str]) -> str | None:
    """Returns the known word that `word` probably misspells, shortens or extends."""
    names = {fold(name): name for name in known}
    folded = fold(word)[:_MAX_SHOWN_CHARS]
    close = difflib.get_close_matches(folded, names, n=1, cutoff=0.74)
    if not close and len(folded) >= 4:
        close = [name for name in names if name.startswith(folded) or (len(name) > 1 and folded.startswith(name))]
    return names[close[0]] if close else None


def show_value(value: object) -> str:
    """Formats a user's value for a message, as one short line that cannot leave its code span or drive a terminal."""
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, dict):
        return "a `key: value` pair"
    text = " ".join(str(value).split()).replace("`", "'")
    if len(text) > _MAX_SHOWN_CHARS:
        text = text[:_MAX_SHOWN_CHARS] + "…"
    return "`" + "".join(char if char.isprintable() else "?" for char in text) + "`" if text else "an empty value"


def list_words(words: Iterable[str], joiner: str = "or") -> str:
    *rest, last = (f"`{word}`" for word in words)
    return f"{', '.join(rest)} {joiner} {last}" if rest else last


def choose(value: object, choices: Mapping[str, T], synonyms: Mapping[str, T] | None = None) -> T:
    """Returns the choice that `value` names, or raises BadValueError. Synonyms are accepted, but not offered."""
    known = {**choices, **(synonyms or {})}
    word = value if isinstance(value, str) else ""
    if name := exact_match(word, known):
        return known[name]
    guess = close_match(word, known)
    fix = f"Did you mean `{guess}`?" if guess else f"Use {list_words(choices)}."
    raise BadValueError(f"{show_value(value)} is not one of the choices.", fix)


def by_name(enum: type[StrEnum]) -> dict[str, StrEnum]:
    return {member.value: member for member in enum}


def one_of(enum: type[StrEnum]) -> BeforeValidator:
    return BeforeValidator(lambda value: choose(value, by_name(enum)))


def means_no(value: object) -> bool:
    return value is False or (isinstance(value, str) and fold(value) in {"false", "no", "off", "none", "never"})


def means_yes(value: object) -> bool:
    return value is True or (isinstance(value, str) and fold(value) in {"true", "yes", "on", "all"})


def as_list(value: object) -> object:
    """Turns a string into a list of its lines or its comma-separated parts, and `none` into an empty list."""
    if value is None or means_no(value):
        return []
    if isinstance(value, str):
        # Commas within braces are left for the pattern check, which explains that gitignore has no such syntax.
        return [part.strip() for part in re.split("\n" if "{" in value else "[,\n]", value) if part.strip()]
    return value


def _checked_pattern(pattern: str) -> str:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise BadValueError(f"{show_value(pattern)} has over {MAX_PATTERN_CHARACTERS:,} characters.", "Shorten it.")
    for mistake, cause, fix in _PATTERN_MISTAKES:
        if re.search(mistake, pattern):
            raise BadValueError(f"{show_value(pattern)} {cause}.", fix)
    pattern = re.sub(r"^(!?)\./", r"\1/", pattern.strip())  # `./docs` plainly means the root's `docs`
    try:
        compile_pattern(pattern)
    except ValueError as error:
        cause = f"{show_value(pattern)} is not a gitignore pattern."
        raise BadValueError(cause, 'Write one such as `docs/` or `"*.lock"`.') from error
    return pattern


ONE_OR_MANY = BeforeValidator(as_list, json_schema_input_type=list[str] | str)


Patterns = Annotated[tuple[Annotated[str, AfterValidator(_checked_pattern)], ...], ONE_OR_MANY]
