"""The queries that an edit raises, such as for definitions and callers, and how one file answers each."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from operator import eq
from typing import ClassVar

from bot.structure.names import SELF, NameResolver, folders_of, is_distinctive, is_ubiquitous, module_of, words_of
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope
from bot.structure.paths import folder_of, is_test
from bot.structure.related.candidates import ExcerptCandidate, RelatedBatch
from bot.structure.related.excerpts import definition_candidate, place_of, type_candidate, use_candidate
from bot.structure.source import NameReference, SourceFile, occurrences
from bot.structure.symbols import definition_odds

_IMPORTING = re.compile(r"import|from|require|use |include")


@dataclass(eq=False)
class CodeQuery(ABC):
    name: str
    weight: float
    """The score of a certain answer."""
    batch: RelatedBatch
    resolver: NameResolver
    """Of the changed file."""

    max_files: ClassVar[int]
    max_candidates: ClassVar[int]
    fading: ClassVar[float]
    """What each further answer is worth, beside the one before it."""

    @property
    def is_file_local(self) -> bool:
        """Whether only the changed file can answer."""
        return False

    def may_ask(self, path: str) -> bool:
        return path == self.resolver.path or (not is_test(path) and self.resolver.can_see(self.name, path))

    @abstractmethod
    def odds(self, path: str, text: str) -> float:
        """From 0 to 1, without parsing: is the answer in this file?"""

    @abstractmethod
    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        """The answers in `source`. `spread` files hold the name."""

    def best(self, leads: list[ExcerptCandidate]) -> list[ExcerptCandidate]:
        ranked = sorted(leads, key=lambda lead: -lead.score)[: self.max_candidates]
        return [replace(lead, score=lead.score * self.fading**rank) for rank, lead in enumerate(ranked)]


@dataclass(eq=False)
class DefinitionQuery(CodeQuery):
    reference: NameReference
    receiver: str | None
    """The type of the object that it is a member of, where the code says so."""
    members: frozenset[str]
    """If it is a type, those of its members that the changed lines name."""

    max_files, max_candidates, fading = 3, 2, 0.5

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

    def may_ask(self, path: str) -> bool:
        if is_test(path) and not is_test(self.resolver.path):
            return False
        return self.resolver.may_reach(self.reference, path)

    def odds(self, path: str, text: str) -> float:
        named = self.reference.qualifier == module_of(path)
        return definition_odds(text, self.name) ** 2 / 4 * (1 if named else self.resolver.nearness(path))

    def leads(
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
                yield definition_candidate(score, source, definition, "defines")

    def _is_scaffolding(self, definition: Definition) -> bool:
        """Whether a test's definition is a constant, a local, or perhaps the member of a double.

        Doubles share their members' names with the real thing, so it takes the receiver's type to tell.
        """
        if definition.kind is DefinitionKind.CONSTANT or definition.scope is DefinitionScope.LOCAL:
            return True
        is_certain = self.reference.qualifier in (None, definition.owner, *SELF) or self.receiver == definition.owner
        return definition.scope is DefinitionScope.MEMBER and not is_certain

    def best(self, leads: list[ExcerptCandidate]) -> list[ExcerptCandidate]:
        """A name has one meaning, so a second answer has to be nearly as likely, and more than a variant."""
        if not leads:
            return []
        first = max(leads, key=lambda lead: lead.score)
        close = (it for it in leads if it is not first and it.score >= 0.89 * first.score)
        return super().best([first, *(it for it in close if not _are_variants(first, it))])


@dataclass(eq=False)
class UsageQuery(CodeQuery):
    definition: Definition
    defining_path: str
    """Where it is defined, or was."""

    max_files, max_candidates, fading = 5, 6, 0.8

    @property
    def gone(self) -> bool:
        return self.name not in self.resolver.defined

    @property
    def is_file_local(self) -> bool:
        return self.definition.scope is DefinitionScope.LOCAL

    def odds(self, path: str, text: str) -> float:
        if path == self.resolver.path:
            return 1.0
        owner = self.definition.owner
        knows_owner = not owner or any(occurrences(text, owner))
        knows_home = self.resolver.shares_scope(path) or module_of(self.defining_path) in text.replace("-", "_")
        return 0.2 + 0.35 * knows_owner + 0.35 * knows_home + 0.1 * (folder_of(path) == folder_of(self.defining_path))

    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        seen: set[Definition | int] = set()
        for reference in islice(source.references(self.name), 40):
            line = reference.line
            place = place_of(source, line)
            if place in seen or self.batch.shows(source.path, line, line):
                continue
            if likelihood := self._link(reference, source, their_resolver, files_with_name):
                seen.add(place)
                verb = "call" if reference.called else "use"
                verb = "test" if is_test(source.path) else verb
                why = (
                    f"{verb}s"
                    if likelihood > 0.85 or self.definition.scope is DefinitionScope.MODULE
                    else f"may {verb}"
                )
                score = (
                    self.weight * likelihood * (1 if reference.called or self.gone else 0.8) * 0.9 ** (len(seen) - 1)
                )
                yield use_candidate(score, source, line, f"{why} {self.definition.title}")

    def _link(
        self, reference: NameReference, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> float:
        if reference.line in source.import_lines:
            return self.gone * their_resolver.likelihood(
                NameReference(self.name, reference.line), self.defining_path, self.definition, files_with_name
            )
        if reference.inside == self.name and not reference.called:  # a type's own methods name it all the time
            return 0.0
        if reference.qualifier is None and not their_resolver.is_notable(reference):
            return 0.0
        return their_resolver.likelihood(reference, self.defining_path, self.definition, files_with_name)


@dataclass(eq=False)
class UsageInTestsQuery(UsageQuery):
    max_files, max_candidates, fading = 2, 2, 0.5

    def may_ask(self, path: str) -> bool:
        return is_test(path) and self.resolver.can_see(self.name, path)


@dataclass(eq=False)
class SiblingQuery(CodeQuery):
    definition: Definition

    max_files, max_candidates, fading = 3, 3, 0.7

    def odds(self, path: str, text: str) -> float:
        return definition_odds(text, self.name) ** 2 / 4 * self.resolver.nearness(path)

    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        mine = self.definition
        for twin in source.by_name.get(self.name, ())[:20]:
            alike = twin.kind is DefinitionKind.FUNCTION and twin.scope is mine.scope and twin != mine
            unseen = alike and not self.batch.shows(source.path, twin.line, twin.end)
            if unseen and (likeness := self._likeness(twin, their_resolver, files_with_name)):
                yield definition_candidate(self.weight * likeness, source, twin, "sibling implementation")

    def _likeness(self, twin: Definition, their_resolver: NameResolver, files_with_name: int) -> float:
        mine = self.definition.owner
        named_alike = bool(mine and twin.owner) and (mine in twin.owner or twin.owner in mine)
        acquainted = their_resolver.mentions(mine) or self.resolver.mentions(twin.owner)
        near = self.resolver.nearness(their_resolver.path) >= 0.6
        if is_distinctive(self.name):
            return 1.0 if named_alike or acquainted else 0.8 if near else 0.6 if files_with_name <= 20 else 0.0
        return 0.8 if near and named_alike else 0.6 if near and files_with_name <= 12 else 0.0


@dataclass(eq=False)
class ImporterQuery(CodeQuery):
    """Asked of a file that was moved or deleted."""

    old_path: str
    new_path: str | None

    max_files, max_candidates, fading = 8, 8, 0.9

    def may_ask(self, path: str) -> bool:
        return True

    def odds(self, path: str, text: str) -> float:
        uses = (before for _, before, _ in occurrences(text, self.name))
        return float(any(_IMPORTING.search(before) for before in uses))

    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        for it in source.outline.imports:
            fit = _fit(it.module, source.path, self.old_path)
            still_right = self.new_path and _fit(it.module, source.path, self.new_path) >= fit
            if fit and not still_right and not self.batch.shows(source.path, it.start, it.end):
                yield ExcerptCandidate(
                    self.weight, (source.excerpt(it.start, it.end, f"may still import {self.old_path}"),)
                )


def _are_variants(one: ExcerptCandidate, other: ExcerptCandidate) -> bool:
    """Whether two files of one folder define the same thing, as they do for different platforms or build tags."""
    return any(
        (a.why, folder_of(a.path)) == (b.why, folder_of(b.path)) and a.path != b.path
        for a, b in zip(one.excerpts[:1], other.excerpts[:1], strict=False)
    )


def _fit(module: str, importer: str, path: str) -> int:
    """How many of the last parts of `path` an import spells out."""
    words, wanted = words_of(module), module_of(path)
    if wanted not in words:
        return 0
    above = [folder for folder in folders_of(path) if folder != wanted]
    before = [word for word in words[: words.index(wanted)] if word not in ("crate", "super", "self")]
    if not before:
        return int(folders_of(importer)[: len(above)] == above)
    shared = sum(takewhile(bool, map(eq, reversed(before), reversed(above))))
    return shared and shared + 1
