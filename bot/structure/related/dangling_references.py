"""The code in a changed file that still uses a name whose import or declaration was removed or moved."""

from collections.abc import Iterator, Set
from itertools import islice

from bot.structure.names import imported_names
from bot.structure.outline import DefinitionKind, DefinitionScope, Import
from bot.structure.paths import is_test
from bot.structure.related.candidates import ExcerptCandidate, RelatedBatch
from bot.structure.related.excerpts import place_of, use_candidate
from bot.structure.source import SourceFile

_MAX_NAMES = 40
_MAX_PLACES = 8


def dangling_references(
    batch: RelatedBatch, base: SourceFile, head: SourceFile, removed: Set[int]
) -> Iterator[ExcerptCandidate]:
    lost = dict(_lost_declarations(base, head, removed)) | dict(_lost_imports(base, head, removed))
    for name in sorted(lost, key=lambda name: -lost[name])[:_MAX_NAMES]:
        weight = lost[name] * (0.6 if is_test(head.path) else 1)
        lines = [it.line for it in head.references(name) if it.qualifier is None and it.line not in head.import_lines]
        places = {place_of(head, line): line for line in lines if not batch.shows(head.path, line, line)}
        for rank, line in enumerate(islice(places.values(), _MAX_PLACES)):
            yield use_candidate(weight * 0.85**rank, head, line, f"still uses {name}")


def _lost_imports(base: SourceFile, head: SourceFile, removed: Set[int]) -> Iterator[tuple[str, float]]:
    if removed.isdisjoint(base.import_lines):
        return
    now = {(name, _setting(head, it), it.module) for name, it in imported_names(head)}
    in_reach = {(name, setting) for name, setting, _ in now}
    for name, it in imported_names(base):
        setting = _setting(base, it)
        if (
            name != "*"
            and (name, setting, it.module) not in now
            and not removed.isdisjoint(range(it.start, it.end + 1))
        ):
            yield name, 5 if (name, setting) in in_reach else 9


def _setting(source: SourceFile, statement: Import) -> tuple[str, bool]:
    """The function that an import is in, and whether it is nested, as it is under a condition."""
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
