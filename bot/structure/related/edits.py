"""Reads one file's edit: the code around its hunks, the references that it leaves dangling, and the queries to run."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice, pairwise

from bot.changes.change import Change, FileChange, read_versions
from bot.changes.snapshot import EntryKind
from bot.structure.names import CONSTRUCTORS, NameResolver, VariableTypes, imported_names, is_distinctive, module_of
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Excerpt, Import, line_ranges
from bot.structure.paths import is_source, is_test
from bot.structure.related.excerpts import ExcerptCandidate, RelatedBatch, place_of, use_candidate
from bot.structure.related.queries import (
    CodeQuery,
    DefinitionQuery,
    ImporterQuery,
    UsageQuery,
)
from bot.structure.source import NameReference, SourceFile

_MAX_WHOLE_LINES = {DefinitionKind.FUNCTION: 250, DefinitionKind.TYPE: 60, DefinitionKind.CONSTANT: 60}
_MAX_WHOLE_TEST_LINES = 80
_MARGIN_LINES = 25
_MAX_QUERIES = 60
_OPENS_TESTS = re.compile(r"mod \w+ \{")

_NameAndQualifier = tuple[str, str | None]

_MAX_DANGLING_NAMES = 40
_MAX_PLACES_PER_NAME = 8


def read_edits(change: Change, batches: Sequence[RelatedBatch]) -> Iterator["FileEdit"]:
    files = [(batch, file) for batch in batches for file in batch.files if is_source(file.path)]
    for (batch, file), (_, head, base) in zip(files, read_versions(change, [file for _, file in files]), strict=True):
        old_path = file.old_path or file.path
        yield FileEdit(batch, file, SourceFile(file.path, head or b""), SourceFile(old_path, base or b""))


class FileEdit:
    """One changed source file, with both of its versions."""

    def __init__(self, batch: RelatedBatch, file: FileChange, head: SourceFile, base: SourceFile) -> None:
        self.batch = batch
        self._file = file
        self._head = head
        self._base = base
        self._in_test = is_test(file.path)

    def surroundings(self) -> Iterator[ExcerptCandidate]:
        """Yields the changed definitions that the hunks do not show whole, and the dangling references."""
        unseen = [
            it for it in self._touched if it.kind is not DefinitionKind.FIELD and not self._shows(it.line, it.end)
        ]
        candidates = [candidate for definition in unseen for candidate in self._surrounding(definition)]
        # The tests in one file look alike, so each further one tells less.
        yield from (
            replace(it, score=it.score / 2 * 0.8**n) if self._in_test else it for n, it in enumerate(candidates)
        )
        if self._removed:
            yield from _dangling_references(self.batch, self._base, self._head, self._removed)

    def queries(self) -> list[CodeQuery]:
        """Returns the queries that the edit raises, the weightiest first."""
        queries = list(self._importer_queries())
        if self._file.hunks:
            queries += self._definition_queries()
        if self._file.hunks and not self._in_test:
            queries += [*self._changed_definition_queries(), *self._removed_definition_queries()]
        return sorted(queries, key=lambda query: -query.weight)[:_MAX_QUERIES]

    def _surrounding(self, definition: Definition) -> Iterator[ExcerptCandidate]:
        is_function = definition.kind is DefinitionKind.FUNCTION
        if not is_function and definition not in self._edited:
            return
        score = 7 if not is_function else 10 if definition in self._edited or definition.length <= 100 else 4
        what = f"changed {definition.kind} {definition.title}"
        parts = tuple(self._parts(definition, f"part of {what}", _MARGIN_LINES if is_function else 8))
        longest = _MAX_WHOLE_LINES[definition.kind]
        if definition.length > (min(longest, _MAX_WHOLE_TEST_LINES) if self._in_test else longest):
            yield ExcerptCandidate(score, parts, parts[:1])
        else:
            yield ExcerptCandidate(
                score, (self._head.excerpt(definition.start, definition.end, f"the whole of {what}"),), parts
            )

    def _parts(self, definition: Definition, why: str, margin: int) -> Iterator[Excerpt]:
        """Yields a definition's head, and the lines on either side of its hunks."""
        wanted = set(range(max(definition.start, definition.line - 10), definition.line + 10))
        for start, end in line_ranges(set(self._changed_in(definition))):
            wanted.update(range(start - margin, end + margin + 1))
        lines = {line for line in wanted if definition.start <= line <= definition.end and not self._shows(line, line)}
        return (self._head.excerpt(start, end, why) for start, end in line_ranges(lines, gap=12))

    def _definition_queries(self) -> Iterator[CodeQuery]:
        uses = _UsedNames(self.batch, self._resolver)
        uses.read(self._head, {line for line in self._added if line < self._inline_tests_start}, weight=6.5)
        if not self._in_test:
            uses.read(self._base, self._removed, weight=5)
        return uses.queries()

    def _changed_definition_queries(self) -> Iterator[CodeQuery]:
        for definition in self._touched:
            is_edited = definition.kind is DefinitionKind.FUNCTION or definition in self._edited
            if not is_edited or not self._changes_code(definition):
                continue
            is_new = self._is_new(definition)
            if (is_new and not is_distinctive(definition.name)) or definition.line > self._inline_tests_start:
                continue
            weight = 3.0 if is_new else 8 if self._changes_signature(definition) else 6
            if definition.kind is DefinitionKind.TYPE:
                weight /= 2
            yield from self._usage_queries(definition, weight, self._file.path)

    def _removed_definition_queries(self) -> Iterator[CodeQuery]:
        for definition in self._base.outline.definitions if self._removed else ():
            if definition.line in self._removed and not _defines(self._head, definition):
                weight = 6 if definition.kind is DefinitionKind.FIELD else 9
                yield from self._usage_queries(definition, weight, self._base.path)

    def _usage_queries(self, definition: Definition, weight: float, defining_path: str) -> Iterator[CodeQuery]:
        if definition.name in CONSTRUCTORS or definition.name == definition.owner:
            definition = Definition(definition.owner, DefinitionKind.TYPE, DefinitionScope.MODULE, "", 0, 0, 0)
        if _is_used_by_name(definition):
            yield UsageQuery(definition.name, weight, self.batch, self._resolver, definition, defining_path)

    def _importer_queries(self) -> Iterator[CodeQuery]:
        old_path = self._file.old_path
        moved = old_path != self._file.path or self._file.kind is not EntryKind.FILE
        if old_path and moved and not self._base.language.folder_scope:
            name = module_of(old_path)
            name = name if name in old_path else name.replace("_", "-")
            new_path = self._file.path if self._file.kind is EntryKind.FILE else None
            yield ImporterQuery(name, 9, self.batch, self._resolver, old_path, new_path)

    def _changes_code(self, definition: Definition) -> bool:
        """Whether more of it changed than comments and blank lines."""
        lines = self._changed_in(definition)
        if any(line in self._added and line not in self._comments and self._text(line) for line in lines):
            return True
        return any(self._cuts.get(line, set()) - self._old_comments for line in lines)

    def _changes_signature(self, definition: Definition) -> bool:
        depth = 0
        for line in range(definition.line, min(definition.end, definition.line + 30) + 1):
            depth += self._head.code_line(line).count("(") - self._head.code_line(line).count(")")
            if line in self._added or (depth > 0 and line in self._cuts):
                return True
            if depth <= 0:
                break
        return False

    def _is_new(self, definition: Definition) -> bool:
        return definition.line in self._added and not (self._file.removed and _defines(self._base, definition))

    def _shows(self, start: int, end: int) -> bool:
        return self.batch.shows(self._file.path, start, end)

    def _text(self, line: int) -> str:
        return "".join(self._head.lines[line - 1 : line]).strip()

    def _changed_in(self, definition: Definition) -> list[int]:
        lines = self._changed
        return lines[bisect_left(lines, definition.start) : bisect_left(lines, definition.end + 1)]

    @cached_property
    def _resolver(self) -> NameResolver:
        return NameResolver(self._head if self._file.hunks else SourceFile(self._file.path, b""))

    @cached_property
    def _inline_tests_start(self) -> int:
        """The line at which the file's own tests begin, as they do in Rust, or else one past its end."""
        lines = self._head.lines
        pairs = enumerate(pairwise(lines), 1)
        return next((n for n, (mark, it) in pairs if mark == "#[cfg(test)]" and _OPENS_TESTS.match(it)), len(lines) + 1)

    @cached_property
    def _comments(self) -> set[int]:
        return self._head.comment_lines()

    @cached_property
    def _old_comments(self) -> set[int]:
        return self._base.comment_lines() if self._removed else set()

    @cached_property
    def _touched(self) -> list[Definition]:
        return [it for it in self._head.outline.definitions if self._changed_in(it)] if self._changed else []

    @cached_property
    def _edited(self) -> set[Definition]:
        """The definitions that were changed themselves, and not only in a function that they hold."""
        edited = {
            definition for line in self._changed if self._text(line) if (definition := self._head.innermost(line))
        }
        owners = {it.owner for it in edited if it.kind is DefinitionKind.FIELD}
        return edited | {it for it in self._touched if it.kind is DefinitionKind.TYPE and it.name in owners}

    @cached_property
    def _changed(self) -> list[int]:
        return sorted(self._added | self._cuts.keys())

    @cached_property
    def _added(self) -> set[int]:
        return {line.new for line in self._file.added if line.new}

    @cached_property
    def _removed(self) -> set[int]:
        return {line.old for line in self._file.removed if line.old}

    @cached_property
    def _cuts(self) -> dict[int, set[int]]:
        """The lines removed from inside definitions, by the line at head that they followed."""
        cuts: dict[int, set[int]] = {}
        for hunk in self._file.hunks:
            above = 0
            for removed, group in groupby(hunk.lines, key=lambda line: line.removed):
                lines = list(group)
                text = next((line.text for line in lines if line.text.strip()), "")
                if not removed:
                    above = next((line.new or 0 for line in reversed(lines) if line.text.strip()), above)
                elif text and (inside := self._head.innermost(above)) and self._was_inside(inside, above, text):
                    cuts.setdefault(above, set()).update(line.old or 0 for line in lines if line.text.strip())
        return cuts

    def _was_inside(self, definition: Definition, above: int, removed: str) -> bool:
        # Where no bracket closes a block, its last lines can go too.
        return above < definition.end or _indent(removed) > _indent(self._head.lines[definition.line - 1])


def _defines(source: SourceFile, definition: Definition) -> bool:
    return any(it.owner == definition.owner for it in source.by_name.get(definition.name, ()))


def _is_used_by_name(definition: Definition) -> bool:
    """Whether other code would reach it by its name."""
    name = definition.name
    return name.isidentifier() and len(name) > 2 and name not in ("main", "init", *CONSTRUCTORS) and name[-2:] != "__"


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


class _UsedNames:
    """Collects the names that changed lines use, and makes a query for the definition of each."""

    def __init__(self, batch: RelatedBatch, resolver: NameResolver) -> None:
        self._batch = batch
        self._resolver = resolver
        self._in_test = is_test(resolver.path)
        self._names: dict[_NameAndQualifier, tuple[float, NameReference, str | None]] = {}
        self._members: defaultdict[_NameAndQualifier, set[str]] = defaultdict(set)

    def read(self, source: SourceFile, lines: Set[int], weight: float) -> None:
        """Notes the names on those lines. The lines of most weight have to be read first."""
        variables = VariableTypes(source)
        for line in sorted(lines):
            for use in source.references_on(line) if line not in source.import_lines else ():
                receiver = variables.receiver_type(use)
                if self._resolver.is_notable(use):
                    self._note(use, weight * (1 if use.called else 0.8), receiver.name if receiver else None)
                if receiver and receiver.name != use.inside and not self._in_test:
                    self._note(receiver, weight)
                    self._members[receiver.name, receiver.qualifier].add(use.name)

    def queries(self) -> Iterator[CodeQuery]:
        for key, (weight, reference, receiver) in self._names.items():
            members = frozenset(self._members.get(key, ()))
            weight *= 0.4 if self._in_test else 1
            yield DefinitionQuery(reference.name, weight, self._batch, self._resolver, reference, receiver, members)

    def _note(self, reference: NameReference, weight: float, receiver: str | None = None) -> None:
        key = reference.name, reference.qualifier
        if key not in self._names or self._names[key][0] < weight:
            self._names[key] = weight, reference, receiver


def _dangling_references(
    batch: RelatedBatch, base: SourceFile, head: SourceFile, removed: Set[int]
) -> Iterator[ExcerptCandidate]:
    """Yields the code in a changed file that still uses a name whose import or declaration was removed or moved."""
    lost = dict(_lost_declarations(base, head, removed)) | dict(_lost_imports(base, head, removed))
    for name in sorted(lost, key=lambda name: -lost[name])[:_MAX_DANGLING_NAMES]:
        weight = lost[name] * (0.6 if is_test(head.path) else 1)
        lines = [it.line for it in head.references(name) if it.qualifier is None and it.line not in head.import_lines]
        places = {place_of(head, line): line for line in lines if not batch.shows(head.path, line, line)}
        for rank, line in enumerate(islice(places.values(), _MAX_PLACES_PER_NAME)):
            yield use_candidate(weight * 0.85**rank, head, line, f"still uses {name}")


def _lost_imports(base: SourceFile, head: SourceFile, removed: Set[int]) -> Iterator[tuple[str, float]]:
    if removed.isdisjoint(base.import_lines):
        return
    now = {(name, _import_context(head, it), it.module) for name, it in imported_names(head)}
    in_reach = {(name, context) for name, context, _ in now}
    for name, it in imported_names(base):
        context = _import_context(base, it)
        if (
            name != "*"
            and (name, context, it.module) not in now
            and not removed.isdisjoint(range(it.start, it.end + 1))
        ):
            yield name, 5 if (name, context) in in_reach else 9


def _import_context(source: SourceFile, statement: Import) -> tuple[str, bool]:
    """Returns the function that an import is in, and whether it is nested, as it is under a condition."""
    function = source.function_at(statement.start)
    is_nested = source.code_line(statement.start)[:1].isspace() and not source.language.imports_folders
    return function.title if function else "", is_nested


def _lost_declarations(base: SourceFile, head: SourceFile, removed: Set[int]) -> Iterator[tuple[str, float]]:
    for it in base.outline.definitions:
        if it.line in removed and it.scope is DefinitionScope.MODULE and it.name.isidentifier():
            if not any(now.scope is DefinitionScope.MODULE for now in head.by_name.get(it.name, ())):
                yield it.name, 9
            elif it.kind is DefinitionKind.CONSTANT:
                yield it.name, 6
