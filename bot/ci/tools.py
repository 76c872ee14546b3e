"""The tools to which a finding may be left, and which changed files one call of a tool reaches.

A new tool is one row in `TOOLS`. Their settings are read loosely, and any doubt leaves a file out.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from bot.changes.snapshot import EntryKind
from bot.ci.checks import ShellCommand
from bot.ci.workflows import MAX_FILE_BYTES, CiFiles
from bot.domain.ci import Concern
from bot.domain.gitignore import matches

LINE_SUPPRESSION = re.compile(
    r"(?:type|pyright): *ignore|no_type_check|noqa|pragma: *no|@ts-(?:ignore|expect-error)|eslint-disable|nolint"
    r"|\[(?:allow|expect)\(|rubocop: *(?:disable|todo)",
    re.IGNORECASE,
)
FILE_SUPPRESSION = re.compile(
    r"^(?:# *(?:mypy:|pyright:|ruff: *noqa|flake8: *noqa|type: *ignore)|// *(?:@ts-nocheck|go:build|Code generated)"
    r"|/\* *eslint-disable\s|#!\[(?:cfg\(|allow\((?:warnings|clippy::all)))",
    re.MULTILINE,
)


_WRAPPER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm) run(?: --(?:frozen|locked|no-sync|all-extras|dev))* |uvx |python3? -m |bundle exec "
    r"|(?:npx|pnpm exec|pnpm|yarn|bunx) )*"
)
# With one of these a tool cannot fail, runs only some of its rules, or reads settings that Keeneye does not.
_NARROWING_OPTION = re.compile(
    r" -(?:[chpV]|-(?:help|version|init|diff|fix|write|exit-zero|issues-exit-code|select|only|enable-only|disable"
    r"|(?:extend-)?(?:exclude|ignore(?!-missing))|omit|include|(?:cov-)?config|rcfile|project|package|manifest-path|noCheck|new))\b"
)

_EXCLUDE_KEYS = r"(?:extend[-_])?[Ee]xclude(?:-dirs|-files)?|omit|ignores?|ignorePatterns|globalIgnores|paths|skip-\w+"
_NOT_BUILT = re.compile(
    r"(?:^|/)(?:\.|_.*\.go$|(?:testdata|fixtures|vendor|node_modules)/)"
    r"|_(?:windows|darwin|\w*bsd|solaris|illumos|plan9|aix|android|ios|js|wasm|386|arm|arm64|s390x)(?:_test)?\.go$"
)


@dataclass(frozen=True)
class CiTool:
    name: str
    """The words that start it."""
    concerns: tuple[Concern, ...]
    files: str
    """A regular expression that the paths of its files end with."""
    settings: tuple[str, ...] = ()
    """Globs for the names of the files that configure it."""
    include_keys: str = ""
    """The settings that list the only paths that it reads."""
    needs_paths: bool = False
    """Whether it reads nothing unless its command or `include_keys` say what."""
    requires: str = ""
    """A regular expression that its command, variables or settings must match."""
    unless: str = "(?!)"
    """One that they must not."""
    manifest: str = ""
    """The file that marks a module, at whose edge it stops."""


_LINT, _TYPES, _COVERAGE = (Concern.LINT,), (Concern.TYPES,), (Concern.COVERAGE,)

_PYTHON, _TYPESCRIPT = r"\.pyi?", r"(?<!\.d)\.[cm]?tsx?"

_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
"""The files that Python's tools share, with a section each."""


_ESLINT = CiTool(
    "eslint", _LINT, r"\.[cm]?jsx?", ("eslint.config.*", ".eslintrc*", ".eslintignore"), unless=r"--ext(?!.*\.js)"
)

_GO = CiTool("go vet", _LINT + _TYPES, r"\.go", manifest="go.mod")

_CARGO = CiTool(
    "cargo", _TYPES, r"\.rs", ("Cargo.toml",), unless=r" --(?:lib|bin|test|doc|bench|example)", manifest="Cargo.toml"
)

_COVERAGE_REPORT = CiTool(
    "coverage report",
    _COVERAGE,
    r"\.py",
    (".coveragerc", *_PYTHON_SETTINGS),
    include_keys="source|source_pkgs|include",
    needs_paths=True,
    requires=r"fail[-_]under[ =]+[1-9]",
)


TOOLS = (
    CiTool(
        "ruff check",
        _LINT,
        _PYTHON,
        ("ruff.toml", ".ruff.toml", "pyproject.toml"),
        include_keys="include",
        unless=r"""(?<!-)select *= *\[(?![^\]]{0,5000}["'](?:F|ALL)["'])""",
    ),
    CiTool("flake8", _LINT, _PYTHON, (".flake8", *_PYTHON_SETTINGS), unless=r"(?<!-)select *=(?!.{0,200}\bF\b)"),
    CiTool(
        "mypy",
        _TYPES,
        _PYTHON,
        ("mypy.ini", ".mypy.ini", *_PYTHON_SETTINGS),
        include_keys="files|packages",
        needs_paths=True,
        unless=r"ignore_errors *= *[Tt1]",
    ),
    CiTool(
        "pyright",
        _TYPES,
        _PYTHON,
        ("pyrightconfig.json", "pyproject.toml"),
        include_keys="include",
        unless=r"typeCheckingMode\W{1,9}off|--verifytypes",
    ),
    _COVERAGE_REPORT,
    replace(_COVERAGE_REPORT, name="pytest", requires=rf"(?s)\A(?=.*--cov\b).*{_COVERAGE_REPORT.requires}"),
    _ESLINT,
    replace(_ESLINT, files=_TYPESCRIPT, requires="typescript|tseslint", unless=r"--ext(?!.*\.ts)"),
    CiTool("tsc", _TYPES, _TYPESCRIPT, ("tsconfig.json",), include_keys="include|files", requires="compilerOptions"),
    _GO,
    replace(_GO, name="go test", concerns=_TYPES),
    replace(_GO, name="go build", concerns=_TYPES, files=r"(?<!_test)\.go"),
    replace(_GO, name="golangci-lint run", settings=(".golangci.*",), unless=r"tests[:=] *false|issues-exit-code: *0"),
    *(replace(_CARGO, name=f"cargo {verb}") for verb in ("check", "build", "test")),
    replace(
        _CARGO,
        name="cargo clippy",
        concerns=_LINT + _TYPES,
        settings=("Cargo.toml", "clippy.toml", ".clippy.toml"),
        requires=r"(?:-D|--deny)[ =]?warnings|WARNINGS=deny",
    ),
    CiTool("rubocop", _LINT, r"\.rb", (".rubocop*.yml",), unless=r"DisabledByDefault: *true"),
)


def tools_in(command: str) -> list[tuple[CiTool, str]]:
    """Returns the tools that a command starts, each with its arguments."""
    bare = _WRAPPER.sub("", command, count=1) + " "
    started = ((tool, bare.removeprefix(tool.name)) for tool in TOOLS if bare.startswith(f"{tool.name} "))
    return [(tool, arguments) for tool, arguments in started if not _NARROWING_OPTION.search(arguments)]


def reached_files(
    tool: CiTool, arguments: str, command: ShellCommand, paths: Iterable[str], files: CiFiles
) -> Iterator[str]:
    """Yields those of `paths` that this call of the tool surely checks. None, if the change edits its settings."""
    own = [path for path in paths if re.search(f"(?:{tool.files})$", path) and not _NOT_BUILT.search(path)]
    if not own or any(_configures(tool, path) for path in files.edited):
        return
    given = _given_paths(tool, arguments, command.folder, files)
    by_folder: dict[str, dict[str, str] | None] = {}
    for path in files.until_deadline(own):
        folder = posixpath.dirname(path)
        if folder not in by_folder:
            by_folder[folder] = _tool_settings(tool, path, files)
        if (settings := by_folder[folder]) is None:
            continue
        configuration = "\n".join((arguments, command.env, *settings.values()))
        if not re.search(tool.requires, configuration) or re.search(tool.unless, configuration):
            continue
        if _is_selected(tool, path, given, command.folder, settings) and _is_in_module(
            tool, path, arguments, command, files
        ):
            yield path


def _configures(tool: CiTool, path: str) -> bool:
    return any(fnmatchcase(posixpath.basename(path), name) for name in tool.settings)


def _given_paths(tool: CiTool, arguments: str, folder: str, files: CiFiles) -> list[str]:
    """Returns the paths on the command line, as gitignore patterns from `folder`."""
    if tool.manifest == "Cargo.toml":
        return []
    if tool.name == "pytest":
        return re.findall(r"--cov[= ]([\w./][\w./-]*)", arguments)
    words = [word.strip("'\"") for word in arguments.partition(" #")[0].split() if not word.startswith("-")]
    if tool.name.startswith("go"):  # a Go package is one folder, unless it ends in `...`
        packages = [word for word in words if word.startswith(".") or "/" in word]
        packages = packages or ["..." if tool.name == "golangci-lint run" else "."]
        return [word.removesuffix("...") or "." if word.endswith("...") else f"{word}/*.go" for word in packages]
    names = {".", *files.listing(folder)}
    return [word for word in words if word in names or "/" in word or "*" in word]  # the rest are options' values


def _tool_settings(tool: CiTool, path: str, files: CiFiles) -> dict[str, str] | None:
    """Returns the text of the tool's settings in the folders above `path`, or None if one cannot be read."""
    found = {}
    for folder in PurePosixPath(path).parents:
        for name in sorted(name for name in files.listing(str(folder)) if _configures(tool, name)):
            entry = files.paths.get(file := str(folder / name))
            if entry is None or entry.kind is not EntryKind.FILE or entry.size > MAX_FILE_BYTES:
                return None
            sections = re.split(r"(?m)^(?=\[)", re.sub(r"(?m)(?:^| )(?:#|//).*", "", files.text(file)))
            if name in _PYTHON_SETTINGS:
                titles = "pytest|coverage" if tool.name == "pytest" else tool.name.split()[0]
                sections = [section for section in sections if re.match(rf"\[+(?:tool[.:])?(?:{titles})", section)]
            found[file] = "".join(sections)
    return found


def _is_selected(tool: CiTool, path: str, given: list[str], folder: str, settings: dict[str, str]) -> bool:
    """Whether the command and every include list name `path`, and no exclusion might."""
    named = bool(given)
    for file, text in settings.items():
        excluded = text.split() if file.endswith("ignore") else _setting_values(_EXCLUDE_KEYS, text) or []
        included = _setting_values(tool.include_keys, text) if tool.include_keys else None
        if any(_might_match(pattern, path) for pattern in excluded):
            return False
        if included is not None and not _is_within(included, posixpath.dirname(file), path):
            return False
        named |= included is not None
    return (named or not tool.needs_paths) and _is_within(given or ["."], folder, path)


def _is_in_module(tool: CiTool, path: str, arguments: str, command: ShellCommand, files: CiFiles) -> bool:
    """Whether `path` is in the Go module or the Cargo packages that the command builds."""
    if not tool.manifest:
        return True
    root, own = (_module_root(tool, file, files) for file in (f"{command.folder}/{tool.manifest}", path))
    if root is None or own is None or tool.manifest == "go.mod":
        return own is not None and own == root
    manifest = files.text(str(root / tool.manifest))
    is_virtual = "[package]" not in manifest and "default-members" not in manifest
    members = (
        _setting_values("members", manifest) if is_virtual or re.search(" --(?:workspace|all) ", arguments) else None
    )
    built = own == root or any(("/" / own).match(f"/{root / member}") for member in members or ())
    # Outside `src`, a file may be a fixture that no target compiles.
    return built and PurePosixPath(path).is_relative_to(own / "src")


def _module_root(tool: CiTool, path: str, files: CiFiles) -> PurePosixPath | None:
    manifests = (folder / tool.manifest for folder in PurePosixPath(path).parents)
    return next((file.parent for file in manifests if str(file) in files.paths or str(file) in files.edited), None)


def _setting_values(keys: str, text: str) -> list[str] | None:
    """Returns the values under `keys` in TOML, INI, JSON, YAML or JavaScript, or None if no such key is there."""
    key = rf"""(?<![\w-])(?:{keys})["']? *[:=(] *"""
    bracketed = r"""\[((?:"[^"\n]*+"|'[^'\n]*+'|[^\]])*+)"""
    indented = r"(.*(?:\n[ \t]++(?![\w-]+:\s).*)*)"
    found = re.findall(rf"{key}(?:{bracketed}|{indented})", text)
    return re.findall(r"""[^\s,"']+""", " ".join(map("".join, found))) if found else None


def _is_within(patterns: list[str], folder: str, path: str) -> bool:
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
