"""Which changed files one call of a tool reaches. Settings are read loosely, and any doubt leaves a file out."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from bot.changes.snapshot import Kind
from bot.ci.commands import Command
from bot.ci.repository import MAX_FILE_BYTES, Repository
from bot.ci.tools import PYTHON_SETTINGS, Tool
from bot.domain.gitignore import matches

_EXCLUDE_KEYS = r"(?:extend[-_])?[Ee]xclude(?:-dirs|-files)?|omit|ignores?|ignorePatterns|globalIgnores|paths|skip-\w+"
_NOT_BUILT = re.compile(
    r"(?:^|/)(?:\.|_.*\.go$|(?:testdata|fixtures|vendor|node_modules)/)"
    r"|_(?:windows|darwin|\w*bsd|solaris|illumos|plan9|aix|android|ios|js|wasm|386|arm|arm64|s390x)(?:_test)?\.go$"
)


def reached(tool: Tool, arguments: str, command: Command, files: Iterable[str], repo: Repository) -> Iterator[str]:
    own = [path for path in files if re.search(f"(?:{tool.files})$", path) and not _NOT_BUILT.search(path)]
    if not own or any(_configures(tool, path) for path in repo.edited):
        return
    given = _given_paths(tool, arguments, command.folder, repo)
    by_folder: dict[str, dict[str, str] | None] = {}
    for path in repo.in_time(own):
        folder = posixpath.dirname(path)
        if folder not in by_folder:
            by_folder[folder] = _settings(tool, path, repo)
        if (settings := by_folder[folder]) is None:
            continue
        said = "\n".join((arguments, command.env, *settings.values()))
        if not re.search(tool.requires, said) or re.search(tool.unless, said):
            continue
        if _selected(tool, path, given, command.folder, settings) and _in_module(tool, path, arguments, command, repo):
            yield path


def _configures(tool: Tool, path: str) -> bool:
    return any(fnmatchcase(posixpath.basename(path), name) for name in tool.settings)


def _given_paths(tool: Tool, arguments: str, folder: str, repo: Repository) -> list[str]:
    """The paths on the command line, as gitignore patterns from `folder`."""
    if tool.manifest == "Cargo.toml":
        return []
    if tool.name == "pytest":
        return re.findall(r"--cov[= ]([\w./][\w./-]*)", arguments)
    words = [word.strip("'\"") for word in arguments.partition(" #")[0].split() if not word.startswith("-")]
    if tool.name.startswith("go"):  # a Go package is one folder, unless it ends in `...`
        packages = [word for word in words if word.startswith(".") or "/" in word]
        packages = packages or ["..." if tool.name == "golangci-lint run" else "."]
        return [word.removesuffix("...") or "." if word.endswith("...") else f"{word}/*.go" for word in packages]
    names = {".", *repo.listing(folder)}
    return [word for word in words if word in names or "/" in word or "*" in word]  # the rest are options' values


def _settings(tool: Tool, path: str, repo: Repository) -> dict[str, str] | None:
    """The text of the tool's settings in the folders above `path`, or None if one cannot be read."""
    found = {}
    for folder in PurePosixPath(path).parents:
        for name in sorted(name for name in repo.listing(str(folder)) if _configures(tool, name)):
            entry = repo.paths.get(file := str(folder / name))
            if entry is None or entry.kind is not Kind.FILE or entry.size > MAX_FILE_BYTES:
                return None
            sections = re.split(r"(?m)^(?=\[)", re.sub(r"(?m)(?:^| )(?:#|//).*", "", repo.text(file)))
            if name in PYTHON_SETTINGS:
                titles = "pytest|coverage" if tool.name == "pytest" else tool.name.split()[0]
                sections = [section for section in sections if re.match(rf"\[+(?:tool[.:])?(?:{titles})", section)]
            found[file] = "".join(sections)
    return found


def _selected(tool: Tool, path: str, given: list[str], folder: str, settings: dict[str, str]) -> bool:
    """Whether the command and every include list name `path`, and no exclusion might."""
    named = bool(given)
    for file, text in settings.items():
        excluded = text.split() if file.endswith("ignore") else _listed(_EXCLUDE_KEYS, text) or []
        included = _listed(tool.include_keys, text) if tool.include_keys else None
        if any(_might_match(pattern, path) for pattern in excluded):
            return False
        if included is not None and not _within(included, posixpath.dirname(file), path):
            return False
        named |= included is not None
    return (named or not tool.needs_paths) and _within(given or ["."], folder, path)


def _in_module(tool: Tool, path: str, arguments: str, command: Command, repo: Repository) -> bool:
    """Whether `path` is in the Go module or the Cargo packages that the command builds."""
    if not tool.manifest:
        return True
    root, own = (_module(tool, file, repo) for file in (f"{command.folder}/{tool.manifest}", path))
    if root is None or own is None or tool.manifest == "go.mod":
        return own is not None and own == root
    manifest = repo.text(str(root / tool.manifest))
    is_virtual = "[package]" not in manifest and "default-members" not in manifest
    members = _listed("members", manifest) if is_virtual or re.search(" --(?:workspace|all) ", arguments) else None
    built = own == root or any(("/" / own).match(f"/{root / member}") for member in members or ())
    # Outside `src`, a file may be a fixture that no target compiles.
    return built and PurePosixPath(path).is_relative_to(own / "src")


def _module(tool: Tool, path: str, repo: Repository) -> PurePosixPath | None:
    manifests = (folder / tool.manifest for folder in PurePosixPath(path).parents)
    return next((file.parent for file in manifests if str(file) in repo.paths or str(file) in repo.edited), None)


def _listed(keys: str, text: str) -> list[str] | None:
    """The values under `keys` in TOML, INI, JSON, YAML or JavaScript, or None if no such key is there."""
    key = rf"""(?<![\w-])(?:{keys})["']? *[:=(] *"""
    bracketed = r"""\[((?:"[^"\n]*+"|'[^'\n]*+'|[^\]])*+)"""
    indented = r"(.*(?:\n[ \t]++(?![\w-]+:\s).*)*)"
    found = re.findall(rf"{key}(?:{bracketed}|{indented})", text)
    return re.findall(r"""[^\s,"']+""", " ".join(map("".join, found))) if found else None


def _within(patterns: list[str], folder: str, path: str) -> bool:
    whole = [posixpath.normpath(posixpath.join("/", folder, pattern)) for pattern in patterns]
    try:
        return "/" in whole or matches(whole, path)
    except ValueError:
        return False


def _might_match(pattern: str, path: str) -> bool:
    """Whether a glob or a regular expression could match: `path` has all the words of one of its alternatives."""
    in_path = _words(path)
    plain = re.sub(r"\\\w|\[[^\[\]]*\]|\(\?\w+\)", " ", pattern)
    alternatives = filter(None, map(_words, plain.split("|")))
    return pattern.strip("*/") == "" or any(
        all(any(own == word or (len(word) > 2 and word in own) for own in in_path) for word in words)
        for words in alternatives
    )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)
