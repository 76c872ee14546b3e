"""Gitignore patterns. Pathspec translates them, and pydantic's regex engine, which never backtracks, matches them.

With Python's own engine, `*a*a*a*a*a*a*b` and one well-chosen file name would hold the whole process for hours.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern
from pydantic_core import SchemaError, SchemaValidator, core_schema

MAX_PATTERN_CHARACTERS = 1_000

_FOLDER_MARK = "(?P<ps_d>/)"
_NEVER = r"[^\x00-\x{10FFFF}]"
_CLASS_OR_ESCAPE = re.compile(r"\\.|\[(\^?+)(\]?(?:\\.|[^\]\\])*+)\]", re.DOTALL)


@dataclass(frozen=True)
class Pattern:
    negated: bool
    names: Callable[[str], bool]
    """Whether it matches the path itself."""
    covers: Callable[[str], bool]
    """Whether it matches the path, or a folder above it."""


def matches(patterns: Sequence[str], path: str) -> bool:
    """The last pattern that names the file decides, or else the last that names a folder above it."""
    covering = [pattern for pattern in _last_first(tuple(patterns)) if pattern.covers(path)]
    deciding = [pattern for pattern in covering if pattern.names(path)] or covering
    return bool(deciding) and not deciding[0].negated


@lru_cache(maxsize=1024)
def compile_pattern(line: str) -> Pattern | None:
    """None for a blank line or a comment. Raises ValueError for what is not a pattern."""
    if len(line) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"A pattern has more than {MAX_PATTERN_CHARACTERS:,} characters")
    regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
    if regex is None:
        return None
    regex = _CLASS_OR_ESCAPE.sub(_portable, regex)
    try:
        return Pattern(not ignores, _searcher(regex.replace(_FOLDER_MARK, _NEVER)), _searcher(regex))
    except (SchemaError, UnicodeError) as error:
        raise ValueError(f"Invalid git pattern: {line!r}") from error


@lru_cache(maxsize=256)
def _last_first(patterns: tuple[str, ...]) -> list[Pattern]:
    return list(filter(None, map(compile_pattern, reversed(patterns))))


def _portable(found: re.Match[str]) -> str:
    """To this engine, `[`, `&&`, `~~` and `--` within brackets are operators."""
    if found[2] is None:
        return found[0]
    members = re.sub(r"\\.|([\[\]&~]|^-|(?<=.-)-)", lambda sign: f"\\{sign[1]}" if sign[1] else sign[0], found[2])
    return f"[{found[1]}{members}]"


def _searcher(regex: str) -> Callable[[str], bool]:
    return SchemaValidator(core_schema.str_schema(pattern=f"(?s){regex}", regex_engine="rust-regex")).isinstance_python
