"""The types of variables, as far as the function that declares them spells them out."""

import re

from bot.structure.outline import Definition
from bot.structure.source import NameReference, SourceFile, occurrences

SELF = frozenset({"self", "this", "cls", "Self", "static"})

_PACKAGE = r"(?:(?P<package>[a-z_]\w*)(?:\.|::))?"
_ANNOTATED = re.compile(rf"\??: *[\"'&]*(?:mut )?{_PACKAGE}(?P<type>[A-Z]\w*)")  # a: T
_CONSTRUCTED = re.compile(  # a = T(), a := &t{}, a = T::new()
    rf"(?:, \w+)? *:?= *(?:new |&)?{_PACKAGE}(?:New(?=[A-Z]))?(?P<type>[A-Z]\w*|\w+(?={{))(?:\(| ?{{|(?:::|\.)new\b)"
)
_GO_PARAMETER = re.compile(rf" \*?{_PACKAGE}(?P<type>\w+)(?:\[[\w, ]+\])?(?:[,)]|$)")  # a *T
_BEFORE_THE_NAME = re.compile(r"\b(?P<type>[A-Z]\w*)(?:<[^<>]*>)?[ *&]+\$?$")  # T a


class VariableTypes:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._types: dict[tuple[Definition, str], NameReference | None] = {}

    def receiver_type(self, use: NameReference) -> NameReference | None:
        """For `a.name`, the type of `a`, as this file would name it."""
        if use.qualifier in SELF:
            return NameReference(use.inside, use.line) if use.inside else None
        function = self._source.function_at(use.line)
        if not function or not use.qualifier or use.static:
            return None
        if (function, use.qualifier) not in self._types:
            self._types[function, use.qualifier] = self._declared_type(function, use.qualifier)
        return self._types[function, use.qualifier]

    def _declared_type(self, function: Definition, variable: str) -> NameReference | None:
        # Not the blanked code, because an annotation can be a string.
        text = "\n".join(self._source.lines[function.line - 1 : function.end])
        for offset, before, after in occurrences(text, variable):
            if not after.startswith(".") and not before.endswith(".") and (found := self._declaration(before, after)):
                return NameReference(found["type"], function.line + offset - 1, found.groupdict().get("package"))
        return None

    def _declaration(self, before: str, after: str) -> re.Match[str] | None:
        if self._source.language.imports_folders:
            is_parameter = before.endswith(("(", ", ", "var "))
            return (_GO_PARAMETER if is_parameter else _CONSTRUCTED).match(after)
        found = _ANNOTATED.match(after) or _CONSTRUCTED.match(after)
        return found or (_BEFORE_THE_NAME.search(before) if after.lstrip().startswith(tuple("=,;:)")) else None)
