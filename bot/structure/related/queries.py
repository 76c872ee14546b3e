"""Finds definitions, callers and importers across the repository.

One search serves every query. Files are narrowed by their paths and then their text, so few are read and fewer parsed.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, takewhile
from operator import eq
from typing import ClassVar

from bot.changes.change import Change
from bot.changes.content import is_binary
from bot.changes.snapshot import Snapshot, decode, read_each, within_budget
from bot.structure.generated import OriginDetector
from bot.structure.languages import language_of
from bot.structure.names import (
    SELF,
    NameResolver,
    folders_of,
    is_distinctive,
    is_ubiquitous,
    module_of,
    modules_in,
    words_of,
)
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope
from bot.structure.paths import folder_of, is_test
from bot.structure.related.excerpts import (
    MIN_SCORE,
    ExcerptCandidate,
    RelatedBatch,
    definition_candidate,
    place_of,
    type_candidate,
    use_candidate,
)
from bot.structure.source import NameReference, SourceFile, occurrences
from bot.structure.symbols import definition_odds

_MAX_QUERIES_PER_BATCH = 300
_BASE_WORDS = 200
_WORDS_PER_BATCH = 50
_MAX_WORDS = 1_000
_MAX_FILES_READ_PER_QUERY = 30
_TOO_COMMON = 300
_MAX_BYTES_READ = 12_000_000
_BASE_BYTES_PARSED = 1_000_000
_BYTES_PARSED_PER_BATCH = 250_000

_IMPORTING = re.compile(r"import|from|require|use |include")


@dataclass(eq=False)
class CodeQuery(ABC):
    """Something to look for in the repository on behalf of a changed file, by one name."""

    name: str
    weight: float
    """The score of a certain answer."""
    batch: RelatedBatch
    resolver: NameResolver
    """Of the changed file."""

    max_files: ClassVar[int]
    max_candidates: ClassVar[int]
    decay: ClassVar[float]
    """What each further answer is worth, beside the one before it."""

    @property
    def is_file_local(self) -> bool:
        """Whether only the changed file can answer."""
        return False

    def may_search(self, path: str) -> bool:
        return path == self.resolver.path or (not is_test(path) and self.resolver.can_see(self.name, path))

    @abstractmethod
    def odds(self, path: str, text: str) -> float:
        """Guesses, from 0 to 1 and without parsing, whether this file holds an answer."""

    @abstractmethod
    def candidates(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        """Yields the answers in `source`."""

    def best(self, candidates: list[ExcerptCandidate]) -> list[ExcerptCandidate]:
        """Returns the best few of all files' answers, each further one worth less."""
        ranked = sorted(candidates, key=lambda candidate: -candidate.score)[: self.max_candidates]
        return [replace(candidate, score=candidate.score * self.decay**rank) for rank, candidate in enumerate(ranked)]


_QueriesByFile = Mapping[str, Mapping[CodeQuery, float]]
"""For each file, the queries to run on it and what each answer may be worth."""


def run_queries(change: Change, queries: Sequence[CodeQuery]) -> dict[CodeQuery, list[ExcerptCandidate]]:
    """Returns the best answers to each query that is worth running."""
    head, origins = change.head, OriginDetector(change.base)
    queries = _worth_running(head, queries)
    batches = len({query.batch for query in queries})
    words = list(dict.fromkeys(query.name for query in queries if not query.is_file_local))
    words = words[: min(_MAX_WORDS, _BASE_WORDS + _WORDS_PER_BATCH * (batches - 1))]
    mentions = head.files_mentioning(words) if words else {}
    likely = _narrow_by_text(head, origins, _narrow_by_path(queries, mentions, origins))
    candidates: defaultdict[CodeQuery, list[ExcerptCandidate]] = defaultdict(list)
    for source in _files_to_parse(change, likely, _BASE_BYTES_PARSED + _BYTES_PARSED_PER_BATCH * (batches - 1)):
        their_resolver = NameResolver(source)
        for query in likely[source.path]:
            files_with_name = len(mentions.get(query.name, ())) or _TOO_COMMON
            candidates[query] += query.candidates(source, their_resolver, files_with_name)
    return {query: query.best(candidates[query]) for query in queries}


def _worth_running(head: Snapshot, queries: Sequence[CodeQuery]) -> list[CodeQuery]:
    """Drops the queries about libraries, the lightest and those past a batch's limit, and sorts the rest by weight."""
    modules = modules_in(head.entries if queries else ())
    kept = []
    asked: Counter[RelatedBatch] = Counter()
    for it in sorted(queries, key=lambda it: -it.weight * (1 if is_distinctive(it.name) else 0.8)):
        foreign = isinstance(it, DefinitionQuery) and not it.resolver.may_be_in_repository(it.reference, modules)
        if not foreign and it.weight >= MIN_SCORE and asked[it.batch] < _MAX_QUERIES_PER_BATCH:
            asked[it.batch] += 1
            kept.append(it)
    return kept


def _narrow_by_path(
    queries: Sequence[CodeQuery], mentions: Mapping[str, set[str]], origins: OriginDetector
) -> _QueriesByFile:
    """Keeps, for each query, the nearest of the files that hold its name."""

    @cache
    def usable(word: str, family: str) -> list[str]:
        return [path for path in sorted(mentions.get(word, ())) if is_usable(path, family)]

    @cache
    def is_usable(path: str, family: str) -> bool:
        return language_of(path).family == family and not origins.by_path(path)

    asked: defaultdict[str, dict[CodeQuery, float]] = defaultdict(dict)
    for query in queries:
        resolver = query.resolver
        paths = [] if query.is_file_local else usable(query.name, resolver.language.family)
        if len(paths) > _TOO_COMMON:
            paths = paths[:_TOO_COMMON] if is_distinctive(query.name) and query.weight >= 8 else []
        searchable = filter(query.may_search, (resolver.path, *paths))
        for path, nearness in resolver.nearest(searchable, _MAX_FILES_READ_PER_QUERY).items():
            asked[path][query] = query.weight * nearness
    return asked


def _narrow_by_text(head: Snapshot, origins: OriginDetector, asked: _QueriesByFile) -> _QueriesByFile:
    """Keeps, for each query, the few files whose text most seems to hold an answer."""
    odds: defaultdict[CodeQuery, dict[str, float]] = defaultdict(dict)
    paths = sorted((path for path in asked if path in head.entries), key=lambda path: -max(asked[path].values()))
    own = {query.resolver.path for queries in asked.values() for query in queries}
    others = within_budget(head, (path for path in paths if path not in own), _MAX_BYTES_READ)
    for path, content in read_each(head, [*filter(own.__contains__, paths), *others]):
        if content and not is_binary(content) and (path in own or not origins.by_content(path, content)):
            text = decode(content)
            for query in asked[path]:
                if chance := query.odds(path, text):
                    odds[query][path] = chance
    likely: defaultdict[str, dict[CodeQuery, float]] = defaultdict(dict)
    for query, chances in odds.items():
        ranked = sorted(chances, key=lambda path: (-chances[path], head.entries[path].size))
        for rank, path in enumerate(ranked[: query.max_files]):
            likely[path][query] = query.weight * chances[path] * query.decay**rank
    return likely


def _files_to_parse(change: Change, likely: _QueriesByFile, max_bytes: int) -> Iterator[SourceFile]:
    """Yields the changed files, which are parsed already, and then the others that are worth most for their size."""
    head = change.head

    def worth(path: str) -> float:
        return float(sum(it**2 for it in likely[path].values()) / (head.entries[path].size + 20_000) ** 0.5)

    changed = [path for path in likely if path in change.by_path]
    others = sorted((path for path in likely if path not in change.by_path), key=worth, reverse=True)
    for path, content in read_each(head, [*changed, *within_budget(head, others, max_bytes)]):
        yield SourceFile(path, content or b"")


@dataclass(eq=False)
class DefinitionQuery(CodeQuery):
    """Looks for the definition of a name that the changed lines use."""

    reference: NameReference
    receiver: str | None
    """The type of the object that it is a member of, where the code says so."""
    members: frozenset[str]
    """If it is a type, those of its members that the changed lines name."""

    max_files, max_candidates, decay = 3, 2, 0.5

    @property
    def is_file_local(self) -> bool:
        own = self.resolver.defined.get(self.name, ())
        if own and is_ubiquitous(self.name):
            return True
        if self.receiver:
            return any(it.owner == self.receiver for it in own)
        return any(
            self.resolver.likelihood(self.reference, self.resolver.path, it, files_with_name=1) == 1 for it in own
        )

    def may_search(self, path: str) -> bool:
        if is_test(path) and not is_test(self.resolver.path):
            return False
        return self.resolver.may_reach(self.reference, path)

    def odds(self, path: str, text: str) -> float:
        named = self.reference.qualifier == module_of(path)
        return definition_odds(text, self.name) ** 2 / 4 * (1 if named else self.resolver.nearness(path))

    def candidates(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        for definition in source.by_name.get(self.name, ())[:20]:
            likelihood = self.resolver.likelihood(self.reference, source.path, definition, files_with_name)
            if self.receiver == definition.owner and self.resolver.nearness(source.path) >= 0.8:
                likelihood = 1.0
            if not likelihood or (is_test(source.path) and self._is_scaffolding(definition)):
                continue
            score = self.weight * likelihood * (0.6 if definition.kind is DefinitionKind.FIELD else 1)
            if definition.kind is DefinitionKind.TYPE and (self.members or self.reference.called):
                yield type_candidate(score, source, definition, self.members)
            elif self.batch.shows(source.path, definition.line, definition.end):
                yield ExcerptCandidate(score, ())  # it is still the answer, and outranks its namesakes
            else:
                yield definition_candidate(score, source, definition)

    def _is_scaffolding(self, definition: Definition) -> bool:
        """Whether a test's definition is a constant, a local, or perhaps the member of a double.

        Doubles share their members' names with the real thing, so it takes the receiver's type to tell.
        """
        if definition.kind is DefinitionKind.CONSTANT or definition.scope is DefinitionScope.LOCAL:
            return True
        is_certain = self.reference.qualifier in (None, definition.owner, *SELF) or self.receiver == definition.owner
        return definition.scope is DefinitionScope.MEMBER and not is_certain

    def best(self, candidates: list[ExcerptCandidate]) -> list[ExcerptCandidate]:
        """Returns the best answer. A second has to be nearly as likely, and more than a variant of the first."""
        if not candidates:
            return []
        first = max(candidates, key=lambda candidate: candidate.score)
        close = (it for it in candidates if it is not first and it.score >= 0.89 * first.score)
        return super().best([first, *(it for it in close if not _are_variants(first, it))])


@dataclass(eq=False)
class UsageQuery(CodeQuery):
    """Looks for the callers and other users of a definition that was changed or removed."""

    definition: Definition
    defining_path: str
    """Where it is defined, or was."""

    max_files, max_candidates, decay = 5, 6, 0.8

    @property
    def _is_gone(self) -> bool:
        return self.name not in self.resolver.defined

    @property
    def is_file_local(self) -> bool:
        return self.definition.scope is DefinitionScope.LOCAL

    def odds(self, path: str, text: str) -> float:
        if path == self.resolver.path:
            return 1.0
        owner = self.definition.owner
        knows_owner = not owner or any(occurrences(text, owner))
        knows_module = self.resolver.shares_scope(path) or module_of(self.defining_path) in text.replace("-", "_")
        return 0.2 + 0.35 * knows_owner + 0.35 * knows_module + 0.1 * (folder_of(path) == folder_of(self.defining_path))

    def candidates(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        seen: set[Definition | int] = set()
        for reference in islice(source.references(self.name), 40):
            line = reference.line
            place = place_of(source, line)
            if place in seen or self.batch.shows(source.path, line, line):
                continue
            if likelihood := self._likelihood(reference, source, their_resolver, files_with_name):
                seen.add(place)
                verb = "call" if reference.called else "use"
                is_sure = likelihood > 0.85 or self.definition.scope is DefinitionScope.MODULE
                why = f"{verb}s" if is_sure else f"may {verb}"
                share = (1 if reference.called or self._is_gone else 0.8) * 0.9 ** (len(seen) - 1)
                yield use_candidate(self.weight * likelihood * share, source, line, f"{why} {self.definition.title}")

    def _likelihood(
        self, reference: NameReference, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> float:
        if reference.line in source.import_lines:
            bare = NameReference(self.name, reference.line)
            return self._is_gone * their_resolver.likelihood(bare, self.defining_path, self.definition, files_with_name)
        if reference.inside == self.name and not reference.called:  # a type's own methods name it all the time
            return 0.0
        if reference.qualifier is None and not their_resolver.is_notable(reference):
            return 0.0
        return their_resolver.likelihood(reference, self.defining_path, self.definition, files_with_name)


@dataclass(eq=False)
class ImporterQuery(CodeQuery):
    """Looks for the imports of a file that was moved or deleted."""

    old_path: str
    new_path: str | None

    max_files, max_candidates, decay = 8, 8, 0.9

    def may_search(self, path: str) -> bool:
        return True

    def odds(self, path: str, text: str) -> float:
        uses = (before for _, before, _ in occurrences(text, self.name))
        return float(any(_IMPORTING.search(before) for before in uses))

    def candidates(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        for it in source.outline.imports:
            matching = _matching_parts(it.module, source.path, self.old_path)
            still_right = self.new_path and _matching_parts(it.module, source.path, self.new_path) >= matching
            if matching and not still_right and not self.batch.shows(source.path, it.start, it.end):
                excerpt = source.excerpt(it.start, it.end, f"may still import {self.old_path}")
                yield ExcerptCandidate(self.weight, (excerpt,))


def _are_variants(one: ExcerptCandidate, other: ExcerptCandidate) -> bool:
    """Whether two files of one folder define the same thing, as they do for different platforms or build tags."""
    return any(
        (a.why, folder_of(a.path)) == (b.why, folder_of(b.path)) and a.path != b.path
        for a, b in zip(one.excerpts[:1], other.excerpts[:1], strict=False)
    )


def _matching_parts(module: str, importer: str, path: str) -> int:
    """Counts the last parts of `path` that an import spells out."""
    words, wanted = words_of(module), module_of(path)
    if wanted not in words:
        return 0
    above = [folder for folder in folders_of(path) if folder != wanted]
    before = [word for word in words[: words.index(wanted)] if word not in ("crate", "super", "self")]
    if not before:
        return int(folders_of(importer)[: len(above)] == above)
    shared = sum(takewhile(bool, map(eq, reversed(before), reversed(above))))
    return shared and shared + 1
