"""Reads lock files, and works out without the model what a change to one does to a project's dependencies.

The large YAML formats are read by their lines, since a YAML parser needs seconds for each megabyte. An address in
an entry that such a reader misses still counts, towards the entry above it.
"""

import json
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import unquote

from bot.changes.change import Change, FileChange
from bot.changes.snapshot import split_lines
from bot.structure.languages import language_of, suffix_of
from bot.structure.outline import Excerpt
from bot.structure.paths import folder_of, is_test, name_of

MAX_PACKAGES_TRACED = 12
MAX_FILES_PER_PACKAGE = 4
MAX_USES_PER_FILE = 6
MAX_USE_CHARS = 20_000
MAX_LINE_CHARS = 300


_ADDRESS = re.compile(
    r"""\b(?:(?:[a-z]{2,10}\+)?[a-z]{3,5}://|git@|(?:github|gitlab|bitbucket):(?=\w))[^\s"'`,<>)}\]]+"""
    r"|\bfile:[\w./@-]{1,300}\.(?:tgz|tar\.gz|whl|zip)\b",  # an archive in the repository, which no review reads
    re.IGNORECASE,
)
_NOT_A_DOWNLOAD = re.compile(r"""\s*(#|"?(deprecated|description|homepage|funding)"?\s*[:=](?!.*tarball:))""")
_LONG_NOTICE = re.compile(r"^( ++)deprecated: [|>].*\n(?:\1 .*\n|\r?\n)*+", re.MULTILINE)
_CHECKSUM = re.compile(r"\b(?:sha\d+-|h1:)[\w+/]{20,}=*|\b[0-9a-f]{64,}\b")

_NPM_NAME = r"(?P<name>(?:@[\w.-]+/)?[\w.-]+)"
_PNPM_ENTRY = rf"^  '?/?{_NPM_NAME}[@/](?P<version>(?:\d|[a-z+]+:)[^\s('_]*?)(?:[('_]|:\s)"
_POD_ENTRY = r'^  (?:- "?)?(?P<name>[\w./+-]+)(?: \((?P<version>\d[^)\n]*)\)|:(?=\s+:))'
_JS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro"

_IMPORT = re.compile(
    r"""^\s*(?:pub |export |\} )?(?:import|from|use|using|extern crate)\b|\b(?:require|import) ?[("']"""
    r"""|^\s*(?:[\w.]+ )?"[^"]+"$"""  # within Go's import block
)
_ALIASES = {
    "registry.yarnpkg.com": "registry.npmjs.org",
    **dict.fromkeys(["github", "api.github.com", "codeload.github.com"], "github.com"),
    **dict.fromkeys(["github.com/rust-lang/crates.io-index", "index.crates.io"], "crates.io"),
}
"""Other names of one source."""
_DEFAULT_SOURCES = frozenset(
    {"registry.npmjs.org", "pypi.org/simple", "files.pythonhosted.org", "crates.io", "rubygems.org", "pub.dev"}
)
"""Where a package comes from when its lock file names no source at all."""
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")
_KEYWORDS = frozenset(["import", "require", "from", "use", "using", "as", "const", "let", "var", "type", "pub", "self"])


class PackageUpdate(StrEnum):
    """What became of a package, the most important first."""

    NEW_SOURCE = "from a new source"
    NEW_CHECKSUM = "same version, other checksum or none"
    MAJOR = "major version changed"
    REMOVED = "removed"
    ADDED = "added"
    MINOR = "minor or patch version changed"


@dataclass(frozen=True)
class PackageChange:
    update: PackageUpdate
    name: str
    """Empty for an address that belongs to no package."""
    old_versions: tuple[str, ...]
    new_versions: tuple[str, ...]
    old_sources: tuple[str, ...] = ()
    new_source: str = ""
    source_is_known: bool = False
    """Other packages came from `new_source` already."""

    @property
    def may_break_uses(self) -> bool:
        return self.update in (PackageUpdate.MAJOR, PackageUpdate.REMOVED)


@dataclass(frozen=True)
class _Package:
    name: str
    version: str = ""
    addresses: tuple[str, ...] = ()
    """Where it is fetched from, if the file says."""
    checksums: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _LockFormat:
    names: str
    """A pattern for the file's name."""
    read: Callable[[str], Iterable[_Package]]
    used_in: str = ""
    """The suffixes of the files that import its packages by name."""


def is_lock_file(path: str) -> bool:
    return _ANY_NAME.fullmatch(name_of(path)) is not None


def package_changes(change: Change, file: FileChange) -> list[PackageChange]:
    """Returns what a change does to the packages of one lock file, the most important first."""
    texts = change.base.text(file.old_path or "") or "", change.head.text(file.path) or ""
    before, after = (_packages_in(file.path, text) for text in texts)
    if before is None or after is None:  # a package manager may yet accept it, as npm does a merge conflict
        before, after = map(_loose_addresses, texts)
    old, new = _by_name(before), _by_name(after)
    everything = [package for packages in (old or new).values() for package in packages]
    known = (_sources(everything) if old else _usual_sources(everything)) or set(_DEFAULT_SOURCES)
    hosts = set(map(_host, known))
    changes = (
        each
        for name in sorted(old.keys() | new.keys())
        for each in _changes_to(name, old.get(name, []), new.get(name, []), known, hosts)
    )
    return sorted(changes, key=lambda each: list(PackageUpdate).index(each.update))


def uses_of(change: Change, path: str, packages: Sequence[PackageChange]) -> list[Excerpt]:
    """Returns the lines that import or use the packages that a lock file's change may have broken."""
    traced = {_import_name(path, each.name): each for each in packages if each.may_break_uses}
    suffixes, folder = _format_of(path).used_in.split(), f"{folder_of(path)}/".lstrip("/")
    mentions = change.head.files_mentioning(list(traced)) if traced and suffixes else {}

    def uses(word: str) -> list[Excerpt]:
        files = [file for file in mentions[word] if suffix_of(file) in suffixes and file.startswith(folder)]
        files.sort(key=lambda file: (is_test(file), file.count("/"), file))
        why = f"uses {traced[word].name} ({traced[word].update})"
        by_file = (list(_uses_in(file, change.head.text(file) or "", word, why)) for file in files[:20])
        return [use for found in islice(filter(None, by_file), MAX_FILES_PER_PACKAGE) for use in found]

    excerpts, room = [], MAX_USE_CHARS
    for found in islice(filter(None, map(uses, (word for word in traced if word in mentions))), MAX_PACKAGES_TRACED):
        if (size := sum(len(line) for use in found for line in use.lines)) <= room:
            excerpts += found
            room -= size
    return excerpts


def _changes_to(
    name: str, old: Sequence[_Package], new: Sequence[_Package], known: set[str], hosts: set[str]
) -> Iterator[PackageChange]:
    before, after = ({package.version for package in side} - {""} for side in (old, new))
    versions = tuple(sorted(before)), tuple(sorted(after))
    old_sources = _sources(old) if name else set()
    for source in sorted(_sources(new) - _sources(old)):
        # Where each package has a repository of its own, a new package is judged by its host alone.
        if old_sources or (source not in known if name and old else _host(source) not in hosts):
            yield PackageChange(
                PackageUpdate.NEW_SOURCE, name, *versions, tuple(sorted(old_sources)), source, source in known
            )
    if not name:
        return
    if not old or not new:
        yield PackageChange(PackageUpdate.ADDED if new else PackageUpdate.REMOVED, name, *versions)
    elif before != after:
        is_major = not set(map(_major, after)) <= set(map(_major, before))
        yield PackageChange(PackageUpdate.MAJOR if is_major else PackageUpdate.MINOR, name, *versions)
    were, are = _checksums(old), _checksums(new)
    if any(were[version] and were[version].isdisjoint(are[version]) for version in before & after):
        yield PackageChange(PackageUpdate.NEW_CHECKSUM, name, *versions)


def _by_name(packages: Iterable[_Package]) -> dict[str, list[_Package]]:
    by_name = defaultdict(list)
    for package in packages:
        by_name[package.name].append(package)
    return dict(by_name)


def _sources(packages: Iterable[_Package]) -> set[str]:
    return {_source_of(address, package.name) for package in packages for address in package.addresses}


def _usual_sources(packages: Sequence[_Package]) -> set[str]:
    """Returns the hosts that serve most of the packages. They stand in for the past that a new lock file lacks."""
    hosts = [set(map(_host, _sources([package]))) for package in packages if package.addresses]
    served = Counter(host for each in hosts for host in each)
    return {host for host, count in served.items() if 2 * count >= len(hosts)}


def _source_of(address: str, package: str) -> str:
    """Returns the registry or repository that an address belongs to, whatever version it names.

    An address in an npm registry that names another package than its own is a source of its own.
    """
    address = re.sub(r"^(?:git@)?([\w.-]+):(?!//)", r"ssh://\1/", re.split(r"[?#\\]", address)[0])
    transport, _, place = address.partition("://")
    host, _, path = place.partition("/")
    host, path, package = host.rpartition("@")[2].lower(), path.lower(), package.lower()
    if "/-/" in path:
        path = f"/{path.partition('/-/')[0]}".removesuffix(f"/{package}")
    elif repository := re.match(r"(?:repos/)?([^/]+/[^/]+)/(?:zipball|tarball|tar\.gz|archive|releases)/", path):
        path = repository[1]
    elif re.search(r"\.(whl|tar\.\w+|tgz|zip|egg|conda)$|@\d", path):
        path = ""
    elif package and (download := re.search(rf"(?:^|/){re.escape(package)}/v?\d", path)):  # as in GitHub Packages
        path = path[: download.start()]
    source = f"{_ALIASES.get(host, host)}/{path.strip('/')}".rstrip("/").removesuffix(".git")
    source = _ALIASES.get(source, source)
    return f"http://{source}" if transport.lower().endswith("http") else source


def _host(source: str) -> str:
    return re.split("(?<![:/])/", source)[0]


def _major(version: str) -> tuple[str, ...]:
    """Returns the part of a version that promises compatibility: below 1.0, that includes the second number."""
    numbers = re.match(r"v?(\d+)\.(\d+)", version)
    return () if not numbers else numbers.groups() if numbers[1] == "0" else (numbers[1],)


def _checksums(packages: Iterable[_Package]) -> dict[str, set[str]]:
    by_version = defaultdict[str, set[str]](set)
    for package in packages:
        by_version[package.version] |= package.checksums
    return by_version


def _import_name(path: str, package: str) -> str:
    return package.lower().replace("-", "_") if _format_of(path).used_in.startswith((".py", ".rs")) else package


def _uses_in(path: str, text: str, package: str, why: str) -> Iterator[Excerpt]:
    """Yields the lines that import the package, and those that name what they import."""
    marks = language_of(path).comment_marks
    lines = {
        number: line
        for number, line in enumerate(split_lines(text), 1)
        if len(line) <= MAX_LINE_CHARS and not line.lstrip().startswith(marks)
    }
    named = re.compile(rf"(?<![\w./-]){re.escape(package)}(?![\w-])")
    imports = {number for number, line in lines.items() if named.search(line) and _IMPORT.search(line)}
    bound = {name for number in imports for name in re.findall(r"[\w$]+", _QUOTED.sub("", lines[number]))}
    if imports and suffix_of(path) == ".go":
        bound.add(package.rpartition("/")[2])
    ways = [rf"{re.escape(package)}::", *(rf"{re.escape(name)}(?![\w$])" for name in sorted(bound - _KEYWORDS))]
    used = re.compile(rf"(?<![\w$.])(?:{'|'.join(ways)})")
    numbers = (number for number, line in lines.items() if number in imports or used.search(_QUOTED.sub("", line)))
    for number in islice(numbers, MAX_USES_PER_FILE):
        yield Excerpt(path, number, number, (lines[number],), why)


def _format_of(path: str) -> _LockFormat:
    return next(each for each in FORMATS if re.fullmatch(each.names, name_of(path)))


def _packages_in(path: str, text: str) -> list[_Package] | None:
    """Returns the packages of a lock file, or None if it does not have the shape that its tool writes."""
    try:
        return list(_format_of(path).read(text)) if text else []
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return None


def _loose_addresses(text: str) -> list[_Package]:
    """Returns every address in the text, each as a package without a name."""
    return [_Package("", addresses=(address,)) for address in _addresses(text)]


def _addresses(text: str) -> tuple[str, ...]:
    text = re.sub("%3A%2F%2F", "://", text, flags=re.IGNORECASE)  # as in Yarn's `__archiveUrl`
    lines = (line for line in text.replace("\\/", "/").split("\n") if "/" in line)
    found = (address for line in lines if not _NOT_A_DOWNLOAD.match(line) for address in _ADDRESS.findall(line))
    return tuple(dict.fromkeys(unquote(address.rstrip(":")) for address in found))


def _package(name: object, version: object, *downloads: object) -> _Package:
    """Builds a package from the parsed fields that say where it is fetched from and what it hashes to."""
    text = json.dumps(downloads, default=str, indent=0)
    return _Package(str(name), str(version or ""), _addresses(text), frozenset(_CHECKSUM.findall(text)))


def _line_reader(pattern: str) -> Callable[[str], Iterable[_Package]]:
    return partial(_entries, pattern)


def _entries(pattern: str, text: str) -> Iterator[_Package]:
    """Reads a format in which `pattern` opens each entry with its `name`, and most with its `version`."""
    text = _LONG_NOTICE.sub("", text)
    starts = list(re.finditer(pattern, text, re.MULTILINE))
    yield from _loose_addresses(text[: starts[0].start()] if starts else text)
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        entry = text[start.start() : following.start() if following else None]
        if entry.startswith(" ") and (section := re.search(r"\n(?=[A-Za-z]| {0,2}\},?\r?$)", entry, re.MULTILINE)):
            yield from _loose_addresses(entry[section.end() :])  # what follows the last entry of a list
            entry = entry[: section.end()]
        stated = re.search(r"""^[ \t]++"?version"?(?:\s*+[:=]| )\s*+"?([^\s",]+)""", entry, re.MULTILINE)
        version = start.groupdict().get("version") or (stated[1] if stated else "")
        yield _Package(start["name"], version, _addresses(entry), frozenset(_CHECKSUM.findall(entry)))


def _npm(text: str) -> Iterator[_Package]:
    lock = json.loads(text)
    for place, entry in lock.get("packages", {}).items():
        if "node_modules/" in place and not entry.get("link"):
            name = entry.get("name") or place.rpartition("node_modules/")[2]
            yield _package(name, entry.get("version"), entry.get("resolved"), entry.get("integrity"))
    yield from _npm_tree(lock)


def _npm_tree(parent: Mapping[str, Any]) -> Iterator[_Package]:
    """Reads the layout of version 1, which version 2 repeats for older tools."""
    for name, entry in parent.get("dependencies", {}).items():
        version = entry.get("version", "")
        if version.startswith("npm:"):
            name, _, version = version.removeprefix("npm:").rpartition("@")
        yield _package(name, version, version, entry.get("resolved"), entry.get("integrity"))
        yield from _npm_tree(entry)


def _toml(text: str) -> Iterator[_Package]:
    lock = tomllib.loads(text)
    fields = "source", "index", "git", "url", "vcs", "archive", "sdist", "wheels", "files", "checksum"
    for entry in lock.get("package", lock.get("packages", [])):
        yield _package(entry["name"], entry.get("version"), *map(entry.get, fields))


def _cargo(text: str) -> Iterator[_Package]:
    """Reads `Cargo.lock`, without the workspace's own crates, which have no source."""
    return (package for package in _toml(text) if package.addresses)


def _pipfile(text: str) -> Iterator[_Package]:
    lock = json.loads(text)
    indexes = {source.get("name"): source.get("url") for source in lock.pop("_meta", {}).get("sources", [])}
    for name, entry in (pair for group in lock.values() for pair in group.items()):
        index = indexes.get(entry.get("index"), next(iter(indexes.values()), None))
        address = entry.get("git") or entry.get("file") or index
        yield _package(name, entry.get("version", "").removeprefix("=="), address, entry.get("hashes"))


def _composer(text: str) -> Iterator[_Package]:
    lock = json.loads(text)
    for entry in (*lock.get("packages", []), *(lock.get("packages-dev") or [])):
        yield _package(entry["name"], entry.get("version"), entry.get("source"), entry.get("dist"))


def _nuget(text: str) -> Iterator[_Package]:
    for framework in json.loads(text)["dependencies"].values():
        for name, entry in framework.items():
            yield _Package(name, str(entry.get("resolved", "")), checksums=frozenset({str(entry.get("contentHash"))}))


def _swift(text: str) -> Iterator[_Package]:
    lock = json.loads(text)
    for pin in lock.get("object", lock)["pins"]:
        version = pin["state"].get("version") or pin["state"].get("revision")
        yield _package(pin.get("identity") or pin["package"], version, pin.get("location"), pin.get("repositoryURL"))


def _flake(text: str) -> Iterator[_Package]:
    for name, node in json.loads(text)["nodes"].items():
        if locked := node.get("locked"):
            forge = f"git://{locked.get('host', locked['type'])}/{locked.get('owner')}/{locked.get('repo')}"
            yield _package(name, locked.get("rev", "")[:12], forge if "owner" in locked else locked.get("url"))


def _bundler(text: str) -> Iterator[_Package]:
    for section in re.split(r"\n(?=\S)", text):
        remotes = _addresses(section)
        for name, version in re.findall(r"^ {4}(\S+) \((\S+)\)", section, re.MULTILINE):
            yield _Package(name, version, remotes)


def _go(text: str) -> Iterator[_Package]:
    """Reads `go.sum`. A later major version has its own path, such as `chi/v5`, but is the same package."""
    for name, version, checksum in re.findall(r"^(\S+?)(?:[./]v\d+)? (v[^\s/]+) (\S+)", text, re.MULTILINE):
        yield _Package(name, version, checksums=frozenset({checksum}))


FORMATS = (
    _LockFormat(r"package-lock\.json|npm-shrinkwrap\.json", _npm, _JS),
    _LockFormat(r"yarn\.lock", _line_reader(rf'^"?(?:\S+?@npm:(?=[@a-z][\w./-]*@))?{_NPM_NAME}@'), _JS),
    _LockFormat(r"pnpm-lock\.yaml", _line_reader(_PNPM_ENTRY), _JS),
    _LockFormat(r"bun\.lock", _line_reader(rf'^ +"[^"\n]+": \["{_NPM_NAME}@(?P<version>[^"\n]+)"'), _JS),
    _LockFormat(r"deno\.lock", _line_reader(rf'^ +"{_NPM_NAME}@(?P<version>\d[^"_\n]*)[^"\n]*": \{{'), _JS),
    _LockFormat(r"(poetry|uv|pdm)\.lock|pylock(\.\w+)?\.toml", _toml, ".py .pyi"),
    _LockFormat(r"Pipfile\.lock", _pipfile, ".py .pyi"),
    _LockFormat(r"Cargo\.lock", _cargo, ".rs"),
    _LockFormat(r"go(\.work)?\.sum", _go, ".go"),
    _LockFormat(r"Gemfile\.lock|gems\.locked|\S+\.gemfile\.lock", _bundler, ".rb"),
    _LockFormat(r"composer\.lock", _composer),
    _LockFormat(r"packages\.lock\.json", _nuget, ".cs .fs .vb"),
    _LockFormat(r"Package\.resolved", _swift, ".swift"),
    _LockFormat(r"Podfile\.lock", _line_reader(_POD_ENTRY), ".swift .m .h"),
    _LockFormat(r"pubspec\.lock", _line_reader(r"^  (?P<name>\w+):\s*$"), ".dart"),
    _LockFormat(r"mix\.lock", _line_reader(r'^ +"(?P<name>\w+)": \{(?::hex, :"?\w+"?, "(?P<version>[^"\n]+)")?')),
    _LockFormat(r"[\w-]*gradle\.lockfile", _line_reader(r"^(?P<name>[\w.-]+:[\w.-]+):(?P<version>[^=\s]+)=")),
    _LockFormat(r"\.terraform\.lock\.hcl", _line_reader(r'^provider "(?P<name>[^"\n]+)"')),
    _LockFormat(r"flake\.lock", _flake),
)

_ANY_NAME = re.compile("|".join(each.names for each in FORMATS))
