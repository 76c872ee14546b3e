"""Path patterns from the repository. All are matched by pydantic's regex engine, which never backtracks."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from bot.changes.gitignore import compile_pattern
from bot.policy.ci.repository import parents

MAX_PATTERN = 10_000
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_GLOB_PART = re.compile(r"\*\*/|\*\*|\[[\w-]+\]|\{[^{}]*\}|.", re.DOTALL)


def matches(regex: str, text: str, *, unreadable: bool = False) -> bool:
    """Whether `regex` occurs in `text`. One that is invalid or needs backtracking gives `unreadable`."""
    search = _compiled(regex)
    return search(text) if search else unreadable


@lru_cache(maxsize=256)
def glob_regex(glob: str) -> str:
    """Unanchored, for a glob with `*`, `**`, `?`, `[a-z]` and `{a,b}`."""
    return "".join(_glob_part(part) for part in _GLOB_PART.findall(glob))


def glob_matches(glob: str, text: str) -> bool:
    return matches(f"^{glob_regex(glob)}$", text)


def globbed(globs: Iterable[str], texts: Collection[str]) -> set[str]:
    """For a list in which `!` takes back an earlier match, as in a workflow's filters."""
    found: set[str] = set()
    for glob in globs:
        hits = {text for text in texts if glob_matches(glob.removeprefix("!"), text)}
        found = found - hits if glob.startswith("!") else found | hits
    return found


def gitignored(patterns: Iterable[str], paths: Collection[str]) -> set[str]:
    """As git reads an ignore file: `!` takes back a file only by its own name, and never from an ignored folder."""
    folders = {folder for path in paths for folder in parents(path) if folder}
    found: set[str] = set()
    for line in patterns:
        for_folders = line.rstrip().endswith("/")
        with suppress(ValueError):
            if pattern := compile_pattern(line.rstrip()[:-1] if for_folders else line):
                hits = set(filter(pattern.names, folders if for_folders else (*folders, *paths)))
                found = found - hits if pattern.negated else found | hits
    return {path for path in paths if not found.isdisjoint((path, *parents(path)))}


def selected(patterns: Iterable[str], paths: Collection[str]) -> set[str]:
    """For gitignore patterns that choose files: the last one that matches a file, or a folder above it, decides."""
    found: set[str] = set()
    for line in patterns:
        with suppress(ValueError):
            if pattern := compile_pattern(line):
                hits = set(filter(pattern.covers, paths))
                found = found - hits if pattern.negated else found | hits
    return found


def _glob_part(part: str) -> str:
    if len(part) > 1 and part[0] == "{":
        return "(?:" + "|".join(map(glob_regex, part[1:-1].split(","))) + ")"
    return part if len(part) > 1 and part[0] == "[" else _WILDCARDS.get(part, re.escape(part))


@lru_cache(maxsize=256)
def _compiled(regex: str) -> Callable[[str], bool] | None:
    if len(regex) > MAX_PATTERN:
        return None
    try:
        return SchemaValidator(core_schema.str_schema(pattern=regex, regex_engine="rust-regex")).isinstance_python
    except (SchemaError, UnicodeError):
        return None
