"""Who else sets or reads a field or a constant that the changed lines depend on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.structure.names import SELF, NameResolver, VariableTypes, is_distinctive
from bot.structure.outline import Definition
from bot.structure.paths import is_test
from bot.structure.related.candidates import ExcerptCandidate
from bot.structure.related.excerpts import place_of, use_candidate
from bot.structure.related.queries import CodeQuery
from bot.structure.source import NameReference, SourceFile, occurrences

_WRITES = re.compile(
    r"(?:\[.*\])?(?:: [^=]+| *(?:[-+*/|&]|\?\?|\|\|)?)=(?![=>])"
    r"|\+\+|--|\.(?:add|append|clear|extend|insert|pop|push|put|remove|set|store|update)\(",
    re.IGNORECASE,
)
_EVERYWHERE = 8
"""What is used in more places of one file is plumbing, and no one of them explains it."""


@dataclass(eq=False)
class _SharedValueQuery(CodeQuery):
    """Asked of the changed file, and of the files that share its scope."""

    @property
    def is_file_local(self) -> bool:
        return not (self.resolver.language.folder_scope and is_distinctive(self.name))

    def may_ask(self, path: str) -> bool:
        return self.resolver.shares_scope(path) and not is_test(path)

    def odds(self, path: str, text: str) -> float:
        return 1.0 if path == self.resolver.path else 0.5

    def _leads(self, source: SourceFile, uses: Iterator[tuple[int, float, str]]) -> Iterator[ExcerptCandidate]:
        """The best use in each place. Each is a line, its share of the weight, and why it matters."""
        places: dict[Definition | int, tuple[int, float, str]] = {}
        for use in sorted(islice(uses, 100), key=lambda use: -use[1]):
            if use[0] not in source.import_lines and not self.batch.shows(source.path, use[0], use[0]):
                places.setdefault(place_of(source, use[0]), use)
        nearness = 1 if source.path == self.resolver.path else 0.8
        for line, share, why in islice(places.values(), self.max_candidates):
            if share == 1 or len(places) <= _EVERYWHERE:
                yield use_candidate(self.weight * share * nearness, source, line, why)


@dataclass(eq=False)
class FieldUsageQuery(_SharedValueQuery):
    owner: str

    max_files, max_candidates, fading = 2, 4, 0.85

    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        return self._leads(source, self._uses(source))

    def _uses(self, source: SourceFile) -> Iterator[tuple[int, float, str]]:
        title, variables = f"{self.owner}.{self.name}", VariableTypes(source)
        for use in source.references(self.name):
            if self._is_ours(use, source, variables):
                is_set = any(_WRITES.match(after) for *_, after in occurrences(source.code_line(use.line), self.name))
                yield (use.line, 1, f"sets {title}") if is_set else (use.line, 0.6, f"reads {title}")

    def _is_ours(self, use: NameReference, source: SourceFile, variables: VariableTypes) -> bool:
        if use.qualifier in SELF or (use.qualifier is None and source.language.implicit_self):
            return use.inside == self.owner or _is_related(source, use.inside, self.owner)
        kind = variables.receiver_type(use)
        return kind is not None and (kind.name, kind.qualifier) == (self.owner, None)


@dataclass(eq=False)
class LiteralQuery(_SharedValueQuery):
    """Asked of a type whose fields a changed method reads. A literal sets them with no constructor in between."""

    max_files, max_candidates, fading = 2, 3, 0.9

    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        return self._leads(source, self._literals(source))

    def _literals(self, source: SourceFile) -> Iterator[tuple[int, float, str]]:
        for line, before, after in occurrences(source.code, self.name):
            function = source.function_at(line)
            is_value = not before.rstrip(" *").endswith((")", "->", "]"))
            if function and line > function.line and is_value and after.startswith(("{", " {")):
                yield line, 1, f"builds {self.name}"


@dataclass(eq=False)
class ConstantUsageQuery(_SharedValueQuery):
    qualifier: str | None

    max_files, max_candidates, fading = 2, 3, 0.7

    def leads(
        self, source: SourceFile, their_resolver: NameResolver, files_with_name: int
    ) -> Iterator[ExcerptCandidate]:
        uses = (it for it in source.references(self.name) if it.qualifier == self.qualifier and _is_value(source, it))
        return self._leads(source, ((it.line, 0.8, f"also uses {self.name}") for it in uses))


def _is_value(source: SourceFile, use: NameReference) -> bool:
    """Whether it stands as an argument or an operand inside a function, where a type's name would not."""
    function = source.function_at(use.line)
    if not function or use.line == function.line:
        return False
    for _, before, after in occurrences(source.code_line(use.line), use.name):
        before = before.removesuffix(f"{use.qualifier}.").rstrip()
        is_placed = not before or before.endswith((*"([{,=<>+-/|!:", "return", "case", "in", "if"))
        if is_placed and not after.startswith("{") and not before.endswith(".("):
            return True
    return False


def _is_related(source: SourceFile, one: str, other: str) -> bool:
    """Whether either type names the other where it is declared, as a subclass does."""
    return any(
        any(occurrences(source.code_line(definition.line), parent))
        for child, parent in ((one, other), (other, one))
        for definition in source.by_name.get(child, ())
    )
