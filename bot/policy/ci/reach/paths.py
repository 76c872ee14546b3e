"""The reach of tools that are given paths, and the pieces that the others share."""

import re
from collections.abc import Callable, Iterable, Sequence

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, listed
from bot.policy.ci.patterns import gitignored, glob_regex, matches
from bot.policy.ci.repository import folder_of, inside, parents, relative, resolve

Files = set[str]
Reach = Callable[[Call, Files], Files]
"""Narrows the changed files in a tool's languages. The call's words are the tool's name and its arguments."""

_EXCLUDING = ("--exclude", "--extend-exclude", "--ignore-pattern", "--ignore-paths", "--skip", "--skip-dirs", "-x")
_VALUED = (
    *_EXCLUDING,
    *("-c", "--config", "--config-file", "--rcfile", "--settings-path", "--ignore-path", "--ignore", "--rulesdir"),
    *("--cache-dir", "--cache-location", "-o", "--output", "--output-file", "--ext", "-p", "--project", "-m"),
    *("--package", "--module", "-run", "-skip", "-coverpkg", "--source-path", "-P", "-cp", "--python-version"),
)


def given(call: Call, files: Files) -> Files:
    """For a tool that checks the paths it is given, and nothing without them."""
    return unless_ignored(call, within(call, paths_given(call), files), listed(call.values(*_EXCLUDING)))


def given_or_here(call: Call, files: Files) -> Files:
    return given(call if paths_given(call) else call.running(*call.words, "."), files)


def here(call: Call, files: Files) -> Files:
    """For a test runner or a scanner, whose arguments do not name the code that it exercises."""
    return within(call, ["."], files)


def ignoring(name: str, reach: Reach = given) -> Reach:
    """For a tool with an ignore file of its own."""
    return lambda call, files: unless_ignored(call, reach(call, files), ignore_file(call, name))


def paths_given(call: Call) -> list[str]:
    def is_path(before: str, word: str) -> bool:
        if word.startswith("-") or before in _VALUED:
            return False
        may_be_value = before.startswith("-") and "=" not in before
        return not may_be_value or any(m in word for m in (UNKNOWN, "*", "/")) or call.repo.exists(call.path(word))

    return [word for before, word in zip(call.words, call.words[1:], strict=False) if is_path(before, word)]


def within(call: Call, places: Iterable[str], files: Files) -> Files:
    """The files at or below `places`, which are paths or globs from the working directory."""
    paths = {call.path(place) for place in places}
    folders = tuple(f"{path}/".lstrip("/") for path in paths - files)
    found = {file for file in files if file in paths or file.startswith(folders)}
    for glob in paths - files:
        start, *wild = re.split(r"[*{]", glob, maxsplit=1)
        if wild and (near := [file for file in files if file.startswith(start)]):
            regex = f"^{glob_regex(call.repo.spend(glob))}(/|$)"
            found |= {file for file in near if matches(regex, file)}
    return found


def unless_matched(call: Call, files: Files, regexes: Iterable[str]) -> Files:
    for regex in filter(None, map(call.repo.spend, regexes)):
        files = {file for file in files if not matches(regex, relative(call.cwd, file), unreadable=True)}
    return files


def unless_ignored(call: Call, files: Files, patterns: Sequence[str]) -> Files:
    """Without what gitignore patterns, read from the working directory, name."""
    if any(UNKNOWN in pattern for pattern in patterns):
        return set()
    local = {relative(call.cwd, file): file for file in files if inside(call.cwd, file)}
    usable = (call.repo.spend(pattern.removeprefix("./")) for pattern in patterns)
    return files - {local[path] for path in gitignored(usable, local)}


def ignore_file(call: Call, name: str) -> list[str]:
    return call.repo.text(call.path(call.value("--ignore-path", default=name))).split("\n")


def owners(call: Call, files: Files, manifest: str) -> dict[str, str]:
    """For each file, the closest folder above it with such a manifest, which this change may have added."""

    def closest(folder: str) -> str:
        paths = (resolve(place, manifest) for place in (folder, *parents(folder)))
        return next((folder_of(path) for path in paths if call.repo.has(path) or call.repo.edited(path)), UNKNOWN)

    by_folder = {folder: closest(folder) for folder in set(map(folder_of, files))}
    return {file: by_folder[folder_of(file)] for file in files}
