"""Read the packages out of a lock file, in any of the common formats.

The large YAML formats are read by their lines, since a YAML parser needs seconds for each megabyte. An address in
an entry that such a reader misses still counts, towards the entry above it.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

from bot.structure.paths import name_of

_ADDRESS = re.compile(
    r"""\b(?:(?:[a-z]{2,10}\+)?[a-z]{3,5}://|git@|(?:github|gitlab|bitbucket):(?=\w))[^\s"'`,<>)}\]]+"""
    r"|\bfile:[\w./@-]{1,300}\.(?:tgz|tar\.gz|whl|zip)\b",  # an archive in the repository, which no review reads
    re.IGNORECASE,
)
_NOT_A_DOWNLOAD = re.compile(r"""\s*(#|"?(deprecated|description|homepage|funding)"?\s*[:=](?!.*tarball:))""")
_LONG_NOTICE = re.compile(r"^( ++)deprecated: [|>].*\n(?:\1 .*\n|\r?\n)*+", re.MULTILINE)
_CHECKSUM = re.compile(r"\b(?:sha\d+-|h1:)[\w+/]{20,}=*|\b[0-9a-f]{64,}\b")


@dataclass(frozen=True)
class Package:
    name: str
    version: str = ""
    addresses: tuple[str, ...] = ()
    """Where it is fetched from, if the file says."""
    checksums: frozenset[str] = frozenset()


@dataclass(frozen=True)
class LockFormat:
    names: str
    """A pattern for the file's name."""
    read: Callable[[str], Iterable[Package]]
    used_in: str = ""
    """The suffixes of the files that import its packages by name."""


def is_lock_file(path: str) -> bool:
    return _ANY_NAME.fullmatch(name_of(path)) is not None


def format_of(path: str) -> LockFormat:
    return next(each for each in FORMATS if re.fullmatch(each.names, name_of(path)))


def packages_in(path: str, text: str) -> list[Package] | None:
    """The packages of a lock file, or None if it does not have the shape that its tool writes."""
    try:
        return list(format_of(path).read(text)) if text else []
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return None


def loose_addresses(text: str) -> list[Package]:
    """Every address in the text, each as a package without a name."""
    return [Package("", addresses=(address,)) for address in _addresses(text)]


def _entries(pattern: str, text: str) -> Iterator[Package]:
    """For a format in which `pattern` opens each entry with its `name`, and most with its `version`."""
    text = _LONG_NOTICE.sub("", text)
    starts = list(re.finditer(pattern, text, re.MULTILINE))
    yield from loose_addresses(text[: starts[0].start()] if starts else text)
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        entry = text[start.start() : following.start() if following else None]
        if entry.startswith(" ") and (section := re.search(r"\n(?=[A-Za-z]| {0,2}\},?\r?$)", entry, re.MULTILINE)):
            yield from loose_addresses(entry[section.end() :])  # what follows the last entry of a list
            entry = entry[: section.end()]
        stated = re.search(r"""^[ \t]++"?version"?(?:\s*+[:=]| )\s*+"?([^\s",]+)""", entry, re.MULTILINE)
        version = start.groupdict().get("version") or (stated[1] if stated else "")
        yield Package(start["name"], version, _addresses(entry), frozenset(_CHECKSUM.findall(entry)))


def _addresses(text: str) -> tuple[str, ...]:
    text = re.sub("%3A%2F%2F", "://", text, flags=re.IGNORECASE)  # as in Yarn's `__archiveUrl`
    lines = (line for line in text.replace("\\/", "/").split("\n") if "/" in line)
    found = (address for line in lines if not _NOT_A_DOWNLOAD.match(line) for address in _ADDRESS.findall(line))
    return tuple(dict.fromkeys(unquote(address.rstrip(":")) for address in found))


def _package(name: object, version: object, *downloads: object) -> Package:
    """From the parsed fields that say where it is fetched from and what it hashes to."""
    text = json.dumps(downloads, default=str, indent=0)
    return Package(str(name), str(version or ""), _addresses(text), frozenset(_CHECKSUM.findall(text)))


def _npm(text: str) -> Iterator[Package]:
    lock = json.loads(text)
    for place, entry in lock.get("packages", {}).items():
        if "node_modules/" in place and not entry.get("link"):
            name = entry.get("name") or place.rpartition("node_modules/")[2]
            yield _package(name, entry.get("version"), entry.get("resolved"), entry.get("integrity"))
    yield from _npm_tree(lock)


def _npm_tree(parent: Mapping[str, Any]) -> Iterator[Package]:
    """The layout of version 1, which version 2 repeats for older tools."""
    for name, entry in parent.get("dependencies", {}).items():
        version = entry.get("version", "")
        if version.startswith("npm:"):
            name, _, version = version.removeprefix("npm:").rpartition("@")
        yield _package(name, version, version, entry.get("resolved"), entry.get("integrity"))
        yield from _npm_tree(entry)


def _toml(text: str) -> Iterator[Package]:
    lock = tomllib.loads(text)
    fields = "source", "index", "git", "url", "vcs", "archive", "sdist", "wheels", "files", "checksum"
    for entry in lock.get("package", lock.get("packages", [])):
        yield _package(entry["name"], entry.get("version"), *map(entry.get, fields))


def _cargo(text: str) -> Iterator[Package]:
    """Leaves out the workspace's own crates, which have no source."""
    return (package for package in _toml(text) if package.addresses)


def _pipfile(text: str) -> Iterator[Package]:
    lock = json.loads(text)
    indexes = {source.get("name"): source.get("url") for source in lock.pop("_meta", {}).get("sources", [])}
    for name, entry in (pair for group in lock.values() for pair in group.items()):
        index = indexes.get(entry.get("index"), next(iter(indexes.values()), None))
        address = entry.get("git") or entry.get("file") or index
        yield _package(name, entry.get("version", "").removeprefix("=="), address, entry.get("hashes"))


def _composer(text: str) -> Iterator[Package]:
    lock = json.loads(text)
    for entry in (*lock.get("packages", []), *(lock.get("packages-dev") or [])):
        yield _package(entry["name"], entry.get("version"), entry.get("source"), entry.get("dist"))


def _nuget(text: str) -> Iterator[Package]:
    for framework in json.loads(text)["dependencies"].values():
        for name, entry in framework.items():
            yield Package(name, str(entry.get("resolved", "")), checksums=frozenset({str(entry.get("contentHash"))}))


def _swift(text: str) -> Iterator[Package]:
    lock = json.loads(text)
    for pin in lock.get("object", lock)["pins"]:
        version = pin["state"].get("version") or pin["state"].get("revision")
        yield _package(pin.get("identity") or pin["package"], version, pin.get("location"), pin.get("repositoryURL"))


def _flake(text: str) -> Iterator[Package]:
    for name, node in json.loads(text)["nodes"].items():
        if locked := node.get("locked"):
            forge = f"git://{locked.get('host', locked['type'])}/{locked.get('owner')}/{locked.get('repo')}"
            yield _package(name, locked.get("rev", "")[:12], forge if "owner" in locked else locked.get("url"))


def _bundler(text: str) -> Iterator[Package]:
    for section in re.split(r"\n(?=\S)", text):
        remotes = _addresses(section)
        for name, version in re.findall(r"^ {4}(\S+) \((\S+)\)", section, re.MULTILINE):
            yield Package(name, version, remotes)


def _go(text: str) -> Iterator[Package]:
    """A later major version has a path of its own, such as `chi/v5`, and is still the same package."""
    for name, version, checksum in re.findall(r"^(\S+?)(?:[./]v\d+)? (v[^\s/]+) (\S+)", text, re.MULTILINE):
        yield Package(name, version, checksums=frozenset({checksum}))


def _lines(pattern: str) -> Callable[[str], Iterable[Package]]:
    return partial(_entries, pattern)


_NPM_NAME = r"(?P<name>(?:@[\w.-]+/)?[\w.-]+)"
_PNPM_ENTRY = rf"^  '?/?{_NPM_NAME}[@/](?P<version>(?:\d|[a-z+]+:)[^\s('_]*?)(?:[('_]|:\s)"
_POD_ENTRY = r'^  (?:- "?)?(?P<name>[\w./+-]+)(?: \((?P<version>\d[^)\n]*)\)|:(?=\s+:))'
_JS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro"

FORMATS = (
    LockFormat(r"package-lock\.json|npm-shrinkwrap\.json", _npm, _JS),
    LockFormat(r"yarn\.lock", _lines(rf'^"?(?:\S+?@npm:(?=[@a-z][\w./-]*@))?{_NPM_NAME}@'), _JS),
    LockFormat(r"pnpm-lock\.yaml", _lines(_PNPM_ENTRY), _JS),
    LockFormat(r"bun\.lock", _lines(rf'^ +"[^"\n]+": \["{_NPM_NAME}@(?P<version>[^"\n]+)"'), _JS),
    LockFormat(r"deno\.lock", _lines(rf'^ +"{_NPM_NAME}@(?P<version>\d[^"_\n]*)[^"\n]*": \{{'), _JS),
    LockFormat(r"(poetry|uv|pdm)\.lock|pylock(\.\w+)?\.toml", _toml, ".py .pyi"),
    LockFormat(r"Pipfile\.lock", _pipfile, ".py .pyi"),
    LockFormat(r"Cargo\.lock", _cargo, ".rs"),
    LockFormat(r"go(\.work)?\.sum", _go, ".go"),
    LockFormat(r"Gemfile\.lock|gems\.locked|\S+\.gemfile\.lock", _bundler, ".rb"),
    LockFormat(r"composer\.lock", _composer),
    LockFormat(r"packages\.lock\.json", _nuget, ".cs .fs .vb"),
    LockFormat(r"Package\.resolved", _swift, ".swift"),
    LockFormat(r"Podfile\.lock", _lines(_POD_ENTRY), ".swift .m .h"),
    LockFormat(r"pubspec\.lock", _lines(r"^  (?P<name>\w+):\s*$"), ".dart"),
    LockFormat(r"mix\.lock", _lines(r'^ +"(?P<name>\w+)": \{(?::hex, :"?\w+"?, "(?P<version>[^"\n]+)")?')),
    LockFormat(r"[\w-]*gradle\.lockfile", _lines(r"^(?P<name>[\w.-]+:[\w.-]+):(?P<version>[^=\s]+)=")),
    LockFormat(r"\.terraform\.lock\.hcl", _lines(r'^provider "(?P<name>[^"\n]+)"')),
    LockFormat(r"flake\.lock", _flake),
)
_ANY_NAME = re.compile("|".join(each.names for each in FORMATS))
