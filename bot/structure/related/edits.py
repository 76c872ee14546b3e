"""Finds the code around one file's hunks, and the queries that they raise."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise

from bot.changes.change import Change, FileChange, read_versions
from bot.changes.snapshot import EntryKind
from bot.structure.names import CONSTRUCTORS, NameResolver, is_distinctive, module_of
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Excerpt, line_ranges
from bot.structure.paths import is_source, is_test, name_of
from bot.structure.related.candidates import ExcerptCandidate, RelatedBatch
from bot.structure.related.dangling_references import dangling_references
from bot.structure.related.queries import CodeQuery, ImporterQuery, SiblingQuery, UsageInTestsQuery, UsageQuery
from bot.structure.related.uses import UsedNames
from bot.structure.source import SourceFile

_MAX_WHOLE_LINES = {DefinitionKind.FUNCTION: 250, DefinitionKind.TYPE: 60, DefinitionKind.CONSTANT: 60}
_MAX_WHOLE_TEST_LINES = 80
_MARGIN_LINES = 25
_MAX_QUERIES = 60
_OPENS_TESTS = re.compile(r"mod \w+ \{")


def read_edits(change: Change, batches: Sequence[RelatedBatch]) -> Iterator["FileEdit"]:
    files = [(batch, file) for batch in batches for file in batch.files if is_source(file.path)]
    for (batch, file), (_, head, base) in zip(files, read_versions(change, [file for _, file in files]), strict=True):
        old_path = file.old_path or file.path
        yield FileEdit(batch, file, SourceFile(file.path, head or b""), SourceFile(old_path, base or b""))


class FileEdit:
    def __init__(self, batch: RelatedBatch, file: FileChange, head: SourceFile, base: SourceFile) -> None:
        self.batch = batch
        self._file = file
        self._head = head
        self._base = base
        self._in_test = is_test(file.path)

    def surroundings(self) -> Iterator[ExcerptCandidate]:
        unseen = [
            it for it in self._touched if it.kind is not DefinitionKind.FIELD and not self._shows(it.line, it.end)
        ]
        leads = [lead for definition in unseen for lead in self._surrounding(definition)]
        # The tests in one file look alike, so each further one tells less.
        yield from (replace(it, score=it.score / 2 * 0.8**n) if self._in_test else it for n, it in enumerate(leads))
        if self._removed:
            yield from dangling_references(self.batch, self._base, self._head, self._removed)
        if self._file.hunks and not self._in_test and (imports := line_ranges(self._head.import_lines, gap=3)):
            start, end = imports[0]
            why = f"the imports of {name_of(self._file.path)}"
            yield ExcerptCandidate(5, (self._head.excerpt(start, min(end, start + 80), why),))

    def questions(self) -> list[CodeQuery]:
        asked = list(self._about_the_move())
        if self._file.hunks:
            asked += self._about_uses()
        if self._file.hunks and not self._in_test:
            asked += [*self._about_changed(), *self._about_removed()]
        return sorted(asked, key=lambda question: -question.weight)[:_MAX_QUERIES]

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
        """Its head, and the lines on either side of its hunks."""
        wanted = set(range(max(definition.start, definition.line - 10), definition.line + 10))
        for start, end in line_ranges(set(self._changed_in(definition))):
            wanted.update(range(start - margin, end + margin + 1))
        lines = {line for line in wanted if definition.start <= line <= definition.end and not self._shows(line, line)}
        return (self._head.excerpt(start, end, why) for start, end in line_ranges(lines, gap=12))

    def _about_uses(self) -> Iterator[CodeQuery]:
        uses = UsedNames(self.batch, self._resolver)
        uses.read(self._head, {line for line in self._added if line < self._inline_tests}, weight=6.5)
        if not self._in_test:
            uses.read(self._base, self._removed, weight=5)
        return uses.questions()

    def _about_changed(self) -> Iterator[CodeQuery]:
        for definition in self._touched:
            if not self._changes_code(definition) or not (
                definition.kind is DefinitionKind.FUNCTION or definition in self._edited
            ):
                continue
            is_new = self._is_new(definition)
            if (is_new and not is_distinctive(definition.name)) or definition.line > self._inline_tests:
                continue
            weight = 3.0 if is_new else 8 if self._changes_signature(definition) else 6
            if definition.kind is DefinitionKind.TYPE:
                weight /= 2
            yield from self._about_users(definition, weight, self._file.path)
            if (
                definition.kind is DefinitionKind.FUNCTION
                and definition.scope is not DefinitionScope.LOCAL
                and _is_named(definition)
            ):
                yield SiblingQuery(definition.name, 3 if is_new else 5.5, self.batch, self._resolver, definition)

    def _about_removed(self) -> Iterator[CodeQuery]:
        for definition in self._base.outline.definitions if self._removed else ():
            if definition.line in self._removed and not _has(self._head, definition):
                weight = 6 if definition.kind is DefinitionKind.FIELD else 9
                yield from self._about_users(definition, weight, self._base.path)

    def _about_users(self, definition: Definition, weight: float, defining_path: str) -> Iterator[CodeQuery]:
        if definition.name in CONSTRUCTORS or definition.name == definition.owner:
            definition = Definition(definition.owner, DefinitionKind.TYPE, DefinitionScope.MODULE, "", 0, 0, 0)
        if _is_named(definition):
            yield UsageQuery(definition.name, weight, self.batch, self._resolver, definition, defining_path)
        if _is_named(definition) and (definition.kind is not DefinitionKind.TYPE or weight >= 6):
            # Every test of a type names it, which matters only if it is gone or is built differently.
            yield UsageInTestsQuery(
                definition.name, weight * 0.75, self.batch, self._resolver, definition, defining_path
            )

    def _about_the_move(self) -> Iterator[CodeQuery]:
        old_path = self._file.old_path
        moved = old_path != self._file.path or self._file.kind is not EntryKind.FILE
        if old_path and moved and not self._base.language.folder_scope:
            name = module_of(old_path)
            name = name if name in old_path else name.replace("_", "-")
            yield ImporterQuery(
                name,
                9,
                self.batch,
                self._resolver,
                old_path,
                self._file.path if self._file.kind is EntryKind.FILE else None,
            )

    def _changes_code(self, definition: Definition) -> bool:
        """False if only its comments or blank lines changed."""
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
        return definition.line in self._added and not (self._file.removed and _has(self._base, definition))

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
    def _inline_tests(self) -> int:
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
        """Those that were changed themselves, and not only in a function that they hold."""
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


def _has(source: SourceFile, definition: Definition) -> bool:
    return any(it.owner == definition.owner for it in source.by_name.get(definition.name, ()))


def _is_named(definition: Definition) -> bool:
    """Whether other code would reach it by its name."""
    name = definition.name
    return name.isidentifier() and len(name) > 2 and name not in ("main", "init", *CONSTRUCTORS) and name[-2:] != "__"


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
