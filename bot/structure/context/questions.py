"""What an edit makes a reviewer ask, and how one file answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from bot.structure.context.leads import Batch, Lead
from bot.structure.context.viewpoint import Viewpoint, folders_of, is_distinctive, module_of, words_of
from bot.structure.excerpt import Excerpt
from bot.structure.outline import Definition, Scope, Sort
from bot.structure.paths import folder_of, is_test
from bot.structure.source import Reference, Source, occurrences
from bot.structure.symbols import definition_odds

_SHORT_FUNCTION = 40
_WINDOW = 7


@dataclass(eq=False)
class Question(ABC):
    name: str
    weight: float
    """The score of a certain answer."""
    batch: Batch
    view: Viewpoint
    """Of the changed file."""

    most_files: ClassVar[int]
    most_leads: ClassVar[int]
    fading: ClassVar[float]
    """What each further answer is worth, beside the one before it."""

    @property
    def stays_home(self) -> bool:
        """Whether only the changed file can answer."""
        return False

    def may_ask(self, path: str) -> bool:
        return path == self.view.path or not is_test(path)

    @abstractmethod
    def odds(self, path: str, text: str) -> float:
        """From 0 to 1, without parsing: is the answer in this file?"""

    @abstractmethod
    def leads(self, source: Source, there: Viewpoint, spread: int) -> Iterator[Lead]:
        """The answers in `source`. `spread` files hold the name."""


@dataclass(eq=False)
class WhatIsIt(Question):
    reference: Reference

    most_files, most_leads, fading = 3, 2, 0.5

    @property
    def stays_home(self) -> bool:
        own = self.view.defined.get(self.name, ())
        return any(self.view.link(self.reference, self.view.path, it, spread=1) == 1 for it in own)

    def may_ask(self, path: str) -> bool:
        if is_test(path) and not is_test(self.view.path):
            return False
        in_reach = self.view.shares_scope(path) or self.reference.qualifier is not None
        return in_reach or not self.view.language.imports_folders

    def odds(self, path: str, text: str) -> float:
        named = self.reference.qualifier == module_of(path)
        return definition_odds(text, self.name) ** 2 / 4 * (1 if named else self.view.nearness(path))

    def leads(self, source: Source, there: Viewpoint, spread: int) -> Iterator[Lead]:
        for definition in source.by_name.get(self.name, ())[:20]:
            if link := self.view.link(self.reference, source.path, definition, spread):
                shown = self.batch.shows(source.path, definition.line, definition.end)
                score = self.weight * link * (0.6 if definition.sort is Sort.FIELD else 1)
                # One that the hunks show is still the answer, and outranks its namesakes.
                yield Lead(score, ()) if shown else _definition_lead(score, source, definition, "defines")


@dataclass(eq=False)
class WhoUsesIt(Question):
    definition: Definition
    home: str
    """Where it is defined, or was."""

    most_files, most_leads, fading = 5, 6, 0.8
    verb: ClassVar[str] = ""

    @property
    def stays_home(self) -> bool:
        return self.definition.scope is Scope.LOCAL

    def odds(self, path: str, text: str) -> float:
        if path == self.view.path:
            return 1.0
        owner = self.definition.owner
        knows_owner = not owner or any(occurrences(text, owner))
        knows_home = self.view.shares_scope(path) or module_of(self.home) in text.replace("-", "_")
        return 0.2 + 0.35 * knows_owner + 0.35 * knows_home + 0.1 * (folder_of(path) == folder_of(self.home))

    def leads(self, source: Source, there: Viewpoint, spread: int) -> Iterator[Lead]:
        gone = self.name not in self.view.defined
        seen: set[Definition | int] = set()
        for reference in islice(source.references(self.name), 40):
            line = reference.line
            place = source.function_at(line) or line // _WINDOW
            if place in seen or self.batch.shows(source.path, line, line) or (line in source.import_lines and not gone):
                continue
            if link := self._link(reference, source, there, spread):
                seen.add(place)
                verb = self.verb or ("calls" if reference.called else "uses")
                score = self.weight * link * (1 if reference.called or gone else 0.8) * 0.9 ** (len(seen) - 1)
                yield Lead(score, _around(source, line, f"{verb} {self.definition.title}"))

    def _link(self, reference: Reference, source: Source, there: Viewpoint, spread: int) -> float:
        if reference.line in source.import_lines:
            reference = reference._replace(qualifier=None)
        link = there.link(reference, self.home, self.definition, spread)
        caller = source.function_at(reference.line)
        if caller and caller.owner != self.definition.owner and reference.qualifier in ("self", "this"):
            overridden = any(it.owner == caller.owner for it in source.by_name.get(self.name, ()))
            return 0.0 if overridden else link
        return link


@dataclass(eq=False)
class WhatTestsIt(WhoUsesIt):
    most_files, most_leads, fading = 2, 2, 0.5
    verb = "tests"

    def may_ask(self, path: str) -> bool:
        return is_test(path)


@dataclass(eq=False)
class WhereAreItsTwins(Question):
    definition: Definition

    most_files, most_leads, fading = 3, 3, 0.7

    def odds(self, path: str, text: str) -> float:
        return definition_odds(text, self.name) ** 2 / 4 * self.view.nearness(path)

    def leads(self, source: Source, there: Viewpoint, spread: int) -> Iterator[Lead]:
        mine = self.definition
        for twin in source.by_name.get(self.name, ())[:20]:
            alike = twin.sort is Sort.FUNCTION and twin.scope is mine.scope and twin != mine
            unseen = alike and not self.batch.shows(source.path, twin.line, twin.end)
            if unseen and (likeness := self._likeness(twin, there, spread)):
                yield _definition_lead(self.weight * likeness, source, twin, "another implementation:")

    def _likeness(self, twin: Definition, there: Viewpoint, spread: int) -> float:
        mine = self.definition.owner
        named_alike = bool(mine and twin.owner) and (mine in twin.owner or twin.owner in mine)
        acquainted = there.mentions(mine) or self.view.mentions(twin.owner)
        near = self.view.nearness(there.path) >= 0.6
        if is_distinctive(self.name):
            return 1.0 if named_alike or acquainted else 0.8 if near else 0.6 if spread <= 20 else 0.0
        return 0.8 if near and named_alike else 0.6 if near and spread <= 12 else 0.0


@dataclass(eq=False)
class WhoImportsIt(Question):
    """Asked of a file that was moved or deleted."""

    old_path: str

    most_files, most_leads, fading = 8, 8, 0.9

    def may_ask(self, path: str) -> bool:
        return True

    def odds(self, path: str, text: str) -> float:
        uses = (before for _, before, _ in occurrences(text, self.name))
        return float(any(word in before for before in uses for word in ("import", "from", "require", "use", "include")))

    def leads(self, source: Source, there: Viewpoint, spread: int) -> Iterator[Lead]:
        for it in source.outline.imports:
            if self._names_old_path(it.module, source.path) and not self.batch.shows(source.path, it.start, it.end):
                yield Lead(self.weight, (source.excerpt(it.start, it.end, f"may still import {self.old_path}"),))

    def _names_old_path(self, module: str, importer: str) -> bool:
        words, wanted = words_of(module), module_of(self.old_path)
        if wanted not in words:
            return False
        above = [folder for folder in folders_of(self.old_path) if folder != wanted]
        before = words[: words.index(wanted)]
        if not before or before[-1] in ("crate", "super"):
            return folders_of(importer)[: len(above)] == above
        return before[-1] in above[-1:]


def _definition_lead(score: float, source: Source, definition: Definition, verb: str) -> Lead:
    start = max(definition.start, definition.line - 12)
    head = source.excerpt(start, min(definition.end, definition.line + 12), f"{verb} {definition.title} (its start)")
    if definition.end - definition.line > 1.5 * _SHORT_FUNCTION:
        return Lead(score * 0.9, (head,))
    return Lead(score, (source.excerpt(start, definition.end, f"{verb} {definition.title}"),), (head,))


def _around(source: Source, line: int, why: str) -> tuple[Excerpt, ...]:
    function = source.function_at(line)
    if not function:
        return (source.excerpt(max(1, line - 3), line + 3, why),)
    if function.length <= _SHORT_FUNCTION:
        return (source.excerpt(function.start, function.end, why),)
    start, end = max(function.start, line - _WINDOW), min(function.end, line + _WINDOW)
    return (source.excerpt(start, end, f"{why}, inside {function.title}"),)
