"""What a change to a lock file does to a project's dependencies, worked out without the model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from bot.changes.change import Change, FileChange
from bot.changes.snapshot import split_lines
from bot.structure.excerpt import Excerpt
from bot.structure.languages import language_of, suffix_of
from bot.structure.lock_files import Package, format_of, loose_addresses, packages_in
from bot.structure.paths import folder_of, is_test

MAX_PACKAGES_TRACED = 12
MAX_FILES_PER_PACKAGE = 4
MAX_USES_PER_FILE = 6
MAX_USE_CHARS = 20_000
MAX_LINE_CHARS = 300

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


class Update(StrEnum):
    """What became of a package, the weightiest first."""

    NEW_SOURCE = "from a new source"
    NEW_CHECKSUM = "same version, other checksum or none"
    MAJOR = "major version changed"
    REMOVED = "removed"
    ADDED = "added"
    MINOR = "minor or patch version changed"


@dataclass(frozen=True)
class PackageChange:
    update: Update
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
        return self.update in (Update.MAJOR, Update.REMOVED)


def package_changes(change: Change, file: FileChange) -> list[PackageChange]:
    """What a change does to the packages of one lock file, the weightiest first."""
    texts = change.base.text(file.old_path or "") or "", change.head.text(file.path) or ""
    before, after = (packages_in(file.path, text) for text in texts)
    if before is None or after is None:  # a package manager may yet accept it, as npm does a merge conflict
        before, after = map(loose_addresses, texts)
    old, new = _by_name(before), _by_name(after)
    everything = [package for packages in (old or new).values() for package in packages]
    known = (_sources(everything) if old else _usual_sources(everything)) or set(_DEFAULT_SOURCES)
    hosts = set(map(_host, known))
    changes = (
        each
        for name in sorted(old.keys() | new.keys())
        for each in _changes_to(name, old.get(name, []), new.get(name, []), known, hosts)
    )
    return sorted(changes, key=lambda each: list(Update).index(each.update))


def uses_of(change: Change, path: str, packages: Sequence[PackageChange]) -> list[Excerpt]:
    """The lines that import, or use what they import from, the packages that a lock file's change may have broken."""
    traced = {_import_name(path, each.name): each for each in packages if each.may_break_uses}
    suffixes, folder = format_of(path).used_in.split(), f"{folder_of(path)}/".lstrip("/")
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


def source_of(address: str, package: str) -> str:
    """The registry or repository that an address belongs to, whatever version it names.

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


def _by_name(packages: Iterable[Package]) -> dict[str, list[Package]]:
    by_name = defaultdict(list)
    for package in packages:
        by_name[package.name].append(package)
    return dict(by_name)


def _sources(packages: Iterable[Package]) -> set[str]:
    return {source_of(address, package.name) for package in packages for address in package.addresses}


def _usual_sources(packages: Sequence[Package]) -> set[str]:
    """A new lock file has no past to go by, so the hosts that serve most of its packages stand in."""
    hosts = [set(map(_host, _sources([package]))) for package in packages if package.addresses]
    served = Counter(host for each in hosts for host in each)
    return {host for host, count in served.items() if 2 * count >= len(hosts)}


def _host(source: str) -> str:
    return re.split("(?<![:/])/", source)[0]


def _changes_to(
    name: str, old: Sequence[Package], new: Sequence[Package], known: set[str], hosts: set[str]
) -> Iterator[PackageChange]:
    before, after = ({package.version for package in side} - {""} for side in (old, new))
    versions = tuple(sorted(before)), tuple(sorted(after))
    old_sources = _sources(old) if name else set()
    for source in sorted(_sources(new) - _sources(old)):
        # Where each package has a repository of its own, a new package is judged by its host alone.
        if old_sources or (source not in known if name and old else _host(source) not in hosts):
            yield PackageChange(Update.NEW_SOURCE, name, *versions, tuple(sorted(old_sources)), source, source in known)
    if not name:
        return
    if not old or not new:
        yield PackageChange(Update.ADDED if new else Update.REMOVED, name, *versions)
    elif before != after:
        is_major = not set(map(_major, after)) <= set(map(_major, before))
        yield PackageChange(Update.MAJOR if is_major else Update.MINOR, name, *versions)
    were, are = _checksums(old), _checksums(new)
    if any(were[version] and were[version].isdisjoint(are[version]) for version in before & after):
        yield PackageChange(Update.NEW_CHECKSUM, name, *versions)


def _major(version: str) -> tuple[str, ...]:
    """The part of a version that promises compatibility: below 1.0, that includes the second number."""
    numbers = re.match(r"v?(\d+)\.(\d+)", version)
    return () if not numbers else numbers.groups() if numbers[1] == "0" else (numbers[1],)


def _checksums(packages: Iterable[Package]) -> dict[str, set[str]]:
    by_version = defaultdict[str, set[str]](set)
    for package in packages:
        by_version[package.version] |= package.checksums
    return by_version


def _import_name(path: str, package: str) -> str:
    return package.lower().replace("-", "_") if format_of(path).used_in.startswith((".py", ".rs")) else package


def _uses_in(path: str, text: str, package: str, why: str) -> Iterator[Excerpt]:
    """The lines that import the package, and those that name what they import."""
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
