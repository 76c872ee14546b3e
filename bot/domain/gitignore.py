"""Matches paths against gitignore patterns, with pathspec and RE2.

RE2 never backtracks. With Python's own engine, `*a*a*a*a*a*a*b` and one well-chosen file name would hold the whole
process for hours.
"""

import re
import warnings
from collections.abc import Sequence
from functools import lru_cache

import re2
from pathspec import GitIgnoreSpec

from bot.domain.text import well_formed

MAX_PATTERN_CHARACTERS = 1_000

_NO_FOLDER = "!*/"
"""As a last line, it takes back every match of a folder."""


def matches(patterns: Sequence[str], path: str) -> bool:
    """Applies the last pattern that names the file, or else the last that names a folder above it.

    Each pattern is compiled alone. RE2 refuses a long list, and in a short one the order of its results would decide
    between a file and its folder.
    """
    covering = [pattern for pattern in _last_first(tuple(patterns)) if pattern.covers(path)]
    deciding = [pattern for pattern in covering if pattern.names(path)] or covering
    return bool(deciding) and not deciding[0].negated


class Pattern:
    """One line of a gitignore file."""

    def __init__(self, line: str) -> None:
        self._with_folders = GitIgnoreSpec.from_lines([line], backend="re2")
        self._without_folders = GitIgnoreSpec.from_lines([line, _NO_FOLDER], backend="re2")
        self.negated = line.startswith("!")
        self.is_blank = all(pattern.include is None for pattern in self._with_folders.patterns)

    def names(self, path: str) -> bool:
        """Whether it matches the path itself."""
        return self._without_folders.check_file(_matchable(path)).index == 0

    def covers(self, path: str) -> bool:
        """Whether it matches the path, or a folder above it."""
        return self._with_folders.check_file(_matchable(path)).index == 0


@lru_cache(maxsize=1024)
def compile_pattern(line: str) -> Pattern | None:
    """Compiles a line, or returns None for a blank or a comment. Raises ValueError for what is not a pattern."""
    if len(line) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"A pattern has more than {MAX_PATTERN_CHARACTERS:,} characters")
    # Pathspec also hands each pattern to Python's engine, which warns about a sound one such as `[[]id]`.
    warnings.filterwarnings("ignore", "Possible (nested )?set ", FutureWarning)
    try:
        pattern = Pattern(line)
    except (re.error, re2.error, UnicodeError) as error:
        raise ValueError(f"Invalid git pattern: {line!r}") from error
    return None if pattern.is_blank else pattern


@lru_cache(maxsize=256)
def _last_first(patterns: tuple[str, ...]) -> list[Pattern]:
    return list(filter(None, map(compile_pattern, reversed(patterns))))


@lru_cache(maxsize=64)
def _matchable(path: str) -> str:
    """Replaces line feeds, which pathspec's `**` does not match, and what UTF-8 cannot hold."""
    return well_formed(path).replace("\n", "\0")
