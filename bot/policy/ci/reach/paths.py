"""The reach of tools that are given paths, and the pieces that the others share."""

from collections.abc import Callable, Iterable, Sequence

from bot.policy.ci.call import Call
from bot.policy.ci.data import UNKNOWN, listed
from bot.policy.ci.patterns import gitignored, glob_matches
from bot.policy.ci.repository import folder_of, inside, parents, relative, resolve

Files = set[str]
Reach = Callable[[Call, Files], Files]
"""Narrows the changed files in a tool's languages. The call's words are the tool's name and its arguments."""

_EXCLUDING = ("--exclude", "--extend-exclude", "--ignore-pattern", "--ignore-paths", "--skip", "--skip-dirs", "-x")
_VALUED = (
    *_EXCLUDING,
    *("-c", "--config", "--config-file", "--rcfile", "--settings-path", "--ignore-path", "--ignore", "--rulesdir"),
    *("--cache-dir", "--cache-location", "-o", "--output", "--output-file", "--ext", "-p", "--project", "-m"),
    *("--package", "--module", "-run", "-skip", "-coverpkg", "--source-path", "-P", "-d", "-cp", "--python-version"),
)


def given(call: Call, files: Files) -> Files:
    """For a tool that checks the paths it is given, and nothing without them."""
    return unless_ignored(call, within(call.cwd, paths_given(call), files), listed(call.values(*_EXCLUDING)))


def given_or_here(call: Call, files: Files) -> Files:
    return given(call if paths_given(call) else call.running(*call.words, "."), files)


def here(call: Call, files: Files) -> Files:
    """For a test runner or a scanner, whose arguments do not name the code that it exercises."""
    return within(call.cwd, ["."], files)


def ignoring(name: str, reach: Reach = given) -> Reach:
    """For a tool with an ignore file of its own."""
    return lambda call, files: unless_ignored(call, reach(call, files), ignore_file(call, name))


def paths_given(call: Call) -> list[str]:
    def is_path(before: str, word: str) -> bool:
        if word.startswith("-") or before in _VALUED:
            return False
        may_be_value = before.startswith("-") and "=" not in before
        return not may_be_value or any(m in word for m in (UNKNOWN, "*", "...")) or call.repo.exists(call.path(word))

    return [word for before, word in zip(call.words, call.words[1:], strict=False) if is_path(before, word)]


def within(folder: str, places: Iterable[str], files: Files) -> Files:
    """The files at or below `places`, which are paths or globs from `folder`."""
    paths = {resolve(folder, place) for place in places}
    globs = [path for path in paths - files if "*" in path or "{" in path]
    return {
        file
        for file in files
        if any(place in paths or any(glob_matches(glob, place) for glob in globs) for place in (file, *parents(file)))
    }


def unless_ignored(call: Call, files: Files, patterns: Sequence[str]) -> Files:
    """Without what gitignore patterns, read from the working directory, name."""
    if any(UNKNOWN in pattern for pattern in patterns):
        return set()
    local = {relative(call.cwd, file): file for file in files if inside(call.cwd, file)}
    usable = (call.repo.spend(pattern.removeprefix("./")) for pattern in patterns)
    return files - {local[path] for path in gitignored(usable, local)}


def ignore_file(call: Call, name: str) -> list[str]:
    return call.repo.text(call.path(call.value("--ignore-path", default=name))).split("\n")


def owner(call: Call, file: str, manifest: str) -> str:
    """The closest folder above `file` with such a manifest, which this change may have added."""
    for folder in parents(file):
        if call.repo.has(path := resolve(folder, manifest)) or call.repo.edited(path):
            return folder_of(path)
    return UNKNOWN
