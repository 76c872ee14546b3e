"""Collects the names that one file's changed lines use, and makes queries of them."""

from collections import defaultdict
from collections.abc import Iterator, Set

from bot.structure.names import NameResolver, VariableTypes
from bot.structure.outline import DefinitionKind
from bot.structure.paths import is_test
from bot.structure.related.candidates import RelatedBatch
from bot.structure.related.queries import CodeQuery, DefinitionQuery
from bot.structure.related.shared_values import ConstantUsageQuery, FieldUsageQuery, LiteralQuery
from bot.structure.source import NameReference, SourceFile

_Key = tuple[str, str | None]


class UsedNames:
    def __init__(self, batch: RelatedBatch, resolver: NameResolver) -> None:
        self._batch = batch
        self._resolver = resolver
        self._in_test = is_test(resolver.path)
        self._names: dict[_Key, tuple[float, NameReference, str | None]] = {}
        self._members: defaultdict[_Key, set[str]] = defaultdict(set)
        self._fields: dict[tuple[str, str], float] = {}
        self._constants: dict[_Key, float] = {}

    def read(self, source: SourceFile, lines: Set[int], weight: float) -> None:
        """The weightier lines have to be read first."""
        variables = VariableTypes(source)
        for line in sorted(lines):
            for use in source.references_on(line) if line not in source.import_lines else ():
                receiver = variables.receiver_type(use)
                if self._resolver.is_notable(use):
                    self._note(use, weight * (1 if use.called else 0.8), receiver.name if receiver else None)
                if not self._in_test:
                    self._note_value(use, receiver, source, weight)

    def questions(self) -> Iterator[CodeQuery]:
        batch, resolver = self._batch, self._resolver
        for key, (weight, reference, receiver) in self._names.items():
            members = frozenset(self._members.get(key, ()))
            weight *= 0.4 if self._in_test else 1
            yield DefinitionQuery(reference.name, weight, batch, resolver, reference, receiver, members)
        built: dict[str, float] = {}
        for (owner, name), weight in self._fields.items():
            yield FieldUsageQuery(name, weight * 0.9, batch, resolver, owner)
            built.setdefault(owner, weight)
        yield from (LiteralQuery(owner, weight * 0.9, batch, resolver) for owner, weight in built.items())
        for (name, qualifier), weight in self._constants.items():
            yield ConstantUsageQuery(name, weight * 0.9, batch, resolver, qualifier)

    def _note(self, reference: NameReference, weight: float, receiver: str | None = None) -> None:
        key = reference.name, reference.qualifier
        if key not in self._names or self._names[key][0] < weight:
            self._names[key] = weight, reference, receiver

    def _note_value(
        self, use: NameReference, receiver: NameReference | None, source: SourceFile, weight: float
    ) -> None:
        if self._is_own_field(use, receiver, source):
            self._fields.setdefault((use.inside, use.name), weight)
        elif receiver and receiver.name != use.inside:
            self._note(receiver, weight)
            self._members[receiver.name, receiver.qualifier].add(use.name)
        elif self._resolver.is_constant(use):
            self._constants.setdefault((use.name, use.qualifier), weight)

    def _is_own_field(self, use: NameReference, receiver: NameReference | None, source: SourceFile) -> bool:
        if use.called or not use.inside:
            return False
        sorts = {it.kind for it in source.by_name.get(use.name, ()) if it.owner == use.inside}
        if use.qualifier is None:
            return source.language.implicit_self and DefinitionKind.FIELD in sorts
        return receiver is not None and receiver.name == use.inside and DefinitionKind.FUNCTION not in sorts
