"""Finds the definitions that changed code uses, and hashes them, to tell later whether they have changed.

An address is a path, for a whole file, or `path//Owner.name` for a definition. No path in git has two slashes in a row.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain

from bot.changes.change import FileChange
from bot.changes.content import is_binary
from bot.changes.snapshot import Snapshot, decode, read_each, within_budget
from bot.structure.languages import UNKNOWN, language_of
from bot.structure.names import NameResolver, imported_names, is_distinctive, is_ubiquitous, modules_in
from bot.structure.outline import Definition, Excerpt
from bot.structure.paths import is_source, is_test
from bot.structure.source import NameReference, SourceFile
from bot.structure.symbols import definition_excerpt, definition_odds

MAX_NAMES = 2_000
MAX_FILES_READ_PER_NAME = 20
MAX_DEFINITIONS_PER_NAME = 5
MAX_BYTES_READ = 30_000_000
MAX_BYTES_PARSED = 2_000_000

_SEPARATOR = "//"
_NEAR = 0.8
_ALIAS = re.compile(r"\b(\w+) as (\w+)")
_ASSIGNED = re.compile(r"\b(\w++)(?:, \w++)? :?= ")


def names_used(head: Snapshot, files: Sequence[FileChange]) -> dict[str, set[str]]:
    """Returns the names that each file's edited statements use. A word in prose, data or settings is no name."""
    edited = {file.path: file for file in files if file.hunks and is_source(file.path)}
    return {
        path: _names_in_edits(SourceFile(path, content or b""), edited[path])
        for path, content in read_each(head, edited)
    }


def definitions_named(snapshot: Snapshot, names_by_path: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
    """Returns, for each path, the addresses of the definitions that those names may mean in its code.

    A name that the file does not use means its nearest definitions. A likely file that is past the limit on parsing is
    given whole.
    """
    lookups = list(_lookups(snapshot, names_by_path))
    names = sorted(
        {it.name for it in lookups if not it.is_file_local}, key=lambda name: (not is_distinctive(name), name)
    )
    mentions = snapshot.files_mentioning(names[:MAX_NAMES]) if names else {}
    likely = _defining_files(snapshot, lookups, mentions)
    parsed = [path for path in likely if path in names_by_path]
    parsed += within_budget(snapshot, (path for path in likely if path not in names_by_path), MAX_BYTES_PARSED)
    for path, content in read_each(snapshot, parsed):
        source = SourceFile(path, content or b"")
        for lookup in likely.pop(path):
            lookup.found += ((path, definition) for definition in source.by_name.get(lookup.name, ()))

    addresses: dict[str, set[str]] = {path: set() for path in names_by_path}
    for lookup in lookups:
        addresses[lookup.resolver.path].update(lookup.addresses())
    for path, unanswered in likely.items():
        for lookup in unanswered:
            addresses[lookup.resolver.path].add(path)
    return addresses


def digests(snapshot: Snapshot, addresses: Iterable[str]) -> dict[str, str]:
    """Hashes the text at each address, giving "" if nothing is there. A definition may move within its file."""
    found = dict.fromkeys(addresses, "")
    for address in found:
        if not title_of(address) and (entry := snapshot.entries.get(address)):
            found[address] = entry.blob_id[:12]
    for address, source, definitions in _definitions_at(snapshot, found):
        texts = sorted("\n".join(source.lines[it.start - 1 : it.end]) for it in definitions)
        found[address] = hashlib.sha256("\0".join(texts).encode()).hexdigest()[:12] if texts else ""
    return found


def excerpts_at(snapshot: Snapshot, addresses: Iterable[str]) -> list[Excerpt]:
    """Returns the definitions at those addresses. Whole files are left out."""
    places = _definitions_at(snapshot, addresses)
    return [definition_excerpt(source, it) for _, source, definitions in places for it in definitions]


def path_of(address: str) -> str:
    return address.partition(_SEPARATOR)[0]


def title_of(address: str) -> str:
    """Returns the definition's name, after that of its owner. Empty for a whole file."""
    return address.partition(_SEPARATOR)[2]


def _names_in_edits(source: SourceFile, file: FileChange) -> set[str]:
    references = [it for line in _edited_statements(source, file) for it in source.references_on(line)]
    names = {it.name for it in references} - _variables(source, references)
    aliases = (found for line in source.import_lines for found in _ALIAS.findall(source.code_line(line)))
    return names | {name for name, alias in aliases if alias in names}


def _variables(source: SourceFile, references: Sequence[NameReference]) -> set[str]:
    """Returns the plain words that are very short or that the file assigns to. They would only slow a search."""
    assigning = {line[: line.rindex("= ") + 2] for line in source.code.split("\n") if "= " in line}
    assigned = set(_ASSIGNED.findall("\n".join(assigning)))
    plain = {it.name for it in references if it.name.islower() and (len(it.name) <= 3 or it.name in assigned)}
    reached = {it.name for it in references if it.called or it.qualifier is not None}
    return plain - reached - source.by_name.keys() - {name for name, _ in imported_names(source)}


def _edited_statements(source: SourceFile, file: FileChange) -> set[int]:
    """Returns the lines at head of each edited statement. A call's name may be well above the edited argument."""
    lines = {line.new for line in file.added if line.new}
    for line, is_cut in _edit_starts(file):
        start, end = source.statement_at(line)
        if not is_cut or start < line:
            lines.update(range(start, end + 1))
    return lines


def _edit_starts(file: FileChange) -> Iterator[tuple[int, bool]]:
    """Yields the line at which each run of added lines begins, and with True each that follows removed lines."""
    for hunk in file.hunks:
        for above, line in zip((None, *hunk.lines), hunk.lines, strict=False):
            if line.new and line.added and not (above and above.added):
                yield line.new, False
            elif line.new and above and above.removed:
                yield line.new, True


def _definitions_at(snapshot: Snapshot, addresses: Iterable[str]) -> Iterator[tuple[str, SourceFile, list[Definition]]]:
    """Yields the definitions at each address: several, where overloads share it."""
    by_path = defaultdict(list)
    for address in filter(title_of, addresses):
        by_path[path_of(address)].append(address)
    for path, content in read_each(snapshot, by_path):
        source = SourceFile(path, content or b"")
        by_title = defaultdict(list)
        for definition in source.outline.definitions:
            by_title[definition.title].append(definition)
        yield from ((address, source, by_title[title_of(address)]) for address in by_path[path])


@dataclass(eq=False)
class _NameLookup:
    """One name, as one file uses it."""

    name: str
    resolver: NameResolver
    references: Sequence[NameReference]
    found: list[tuple[str, Definition]] = field(default_factory=list)

    @cached_property
    def is_file_local(self) -> bool:
        """Whether only the file itself can define it."""
        resolver, own = self.resolver, self.resolver.defined.get(self.name, ())
        if not self.references:
            return is_ubiquitous(self.name)
        return all(
            any(resolver.likelihood(use, resolver.path, it, files_with_name=1) == 1 for it in own)
            for use in self.references
        )

    def may_be_in(self, path: str) -> bool:
        language = self.resolver.language
        if language is not UNKNOWN and language_of(path).family != language.family:
            return False
        if is_test(path) and not is_test(self.resolver.path):
            return False
        return not self.references or any(self.resolver.may_reach(it, path) for it in self.references)

    def addresses(self) -> Iterator[str]:
        for meant in map(self._meant_by, self.references) if self.references else [self._nearest()]:
            yield from (f"{path}{_SEPARATOR}{it.title}" for path, it in meant[:MAX_DEFINITIONS_PER_NAME])

    def _meant_by(self, reference: NameReference) -> list[tuple[str, Definition]]:
        """Returns the certain meanings, or else the possible. An object of unknown type may have any near member."""
        files_with_name = len({path for path, _ in self.found})
        likelihoods = {it: self.resolver.likelihood(reference, *it, files_with_name) for it in self.found}
        linked = sorted(filter(likelihoods.__getitem__, likelihoods), key=lambda it: -likelihoods[it])
        if linked or reference.qualifier is None:
            return [it for it in linked if likelihoods[it] == 1] or linked
        return [(path, it) for path, it in self._nearest() if it.owner and self.resolver.may_reach(reference, path)]

    def _nearest(self) -> list[tuple[str, Definition]]:
        ranked = sorted(self.found, key=lambda it: -self.resolver.nearness(it[0]))
        return [it for it in ranked if self.resolver.nearness(it[0]) >= _NEAR] or ranked


def _lookups(snapshot: Snapshot, names_by_path: Mapping[str, Iterable[str]]) -> Iterator[_NameLookup]:
    modules = modules_in(snapshot.entries)
    sources = (SourceFile(path, content or b"") for path, content in read_each(snapshot, names_by_path))
    absent = (SourceFile(path, b"") for path in names_by_path if path not in snapshot.entries)
    for source in chain(sources, absent):
        resolver = NameResolver(source)
        for name in sorted(set(names_by_path[source.path])):
            uses = source.references(name) if is_source(source.path) else ()
            references = list(dict.fromkeys(it._replace(line=0) for it in uses))
            ours = [it for it in references if resolver.may_be_in_repository(it, modules)]
            if ours or not references:
                yield _NameLookup(name, resolver, ours)


def _defining_files(
    snapshot: Snapshot, lookups: Sequence[_NameLookup], mentions: Mapping[str, set[str]]
) -> dict[str, list[_NameLookup]]:
    """Returns the files that seem to define each name, by their paths and then their text, the likeliest first."""
    sources = cache(lambda name: sorted(filter(is_source, mentions.get(name, ()))))
    shortlists = {it: {} if it.is_file_local else _shortlist(it, sources(it.name)) for it in lookups}
    asked = _by_file(shortlists)
    odds: dict[tuple[str, str], int] = {}
    for path, content in read_each(snapshot, within_budget(snapshot, asked, MAX_BYTES_READ)):
        if content and not is_binary(content):
            text = decode(content)
            odds |= {(path, name): definition_odds(text, name) for name in {it.name for it in asked[path]}}

    def likeliest(lookup: _NameLookup) -> list[str]:
        chances = {path: odds.get((path, lookup.name), 0) * nearness for path, nearness in shortlists[lookup].items()}
        others = sorted(filter(chances.__getitem__, chances), key=lambda path: -chances[path])
        own = [lookup.resolver.path] if lookup.name in lookup.resolver.defined else []
        return own + others[:MAX_DEFINITIONS_PER_NAME]

    return _by_file({lookup: likeliest(lookup) for lookup in lookups})


def _shortlist(lookup: _NameLookup, paths: Iterable[str]) -> dict[str, float]:
    possible = (path for path in paths if path != lookup.resolver.path and lookup.may_be_in(path))
    return lookup.resolver.nearest(possible, MAX_FILES_READ_PER_NAME)


def _by_file(ranked: Mapping[_NameLookup, Iterable[str]]) -> dict[str, list[_NameLookup]]:
    """Groups the lookups by file, with every lookup's first choice before any second choice."""
    choices = [(rank, path, lookup) for lookup, paths in ranked.items() for rank, path in enumerate(paths)]
    files: dict[str, list[_NameLookup]] = {}
    for _, path, lookup in sorted(choices, key=lambda choice: choice[0]):
        files.setdefault(path, []).append(lookup)
    return files
