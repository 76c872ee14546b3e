"""Works out what a name means from inside one file. There is no compiler here, so every answer is a likelihood."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property, lru_cache

from bot.structure.languages import language_of
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Import
from bot.structure.paths import distance, folder_of, is_source, name_of
from bot.structure.source import NAME, NameReference, SourceFile, occurrences

CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor", "initialize", "__construct"})
SELF = frozenset({"self", "this", "cls", "Self", "static"})


_STANDS_FOR_ITS_FOLDER = frozenset({"__init__", "index", "mod", "lib"})
_RELATIVE = re.compile(r"\.|@/|~/|@site/|(crate|super|self)\b")
_IMPORT_KEYWORDS = frozenset({"import", "from", "as", "use", "pub", "type", "export", "const", "require", "self"})
_FEW_FILES = 8

_PACKAGE = r"(?:(?P<package>[a-z_]\w*)(?:\.|::))?"
_ANNOTATED = re.compile(rf"\??: *[\"'&]*(?:mut )?{_PACKAGE}(?P<type>[A-Z]\w*)")  # a: T
_CONSTRUCTED = re.compile(  # a = T(), a := &t{}, a = T::new()
    rf"(?:, \w+)? *:?= *(?:new |&)?{_PACKAGE}(?:New(?=[A-Z]))?(?P<type>[A-Z]\w*|\w+(?={{))(?:\(| ?{{|(?:::|\.)new\b)"
)
_GO_PARAMETER = re.compile(rf" \*?{_PACKAGE}(?P<type>\w+)(?:\[[\w, ]+\])?(?:[,)]|$)")  # a *T
_BEFORE_THE_NAME = re.compile(r"\b(?P<type>[A-Z]\w*)(?:<[^<>]*>)?[ *&]+\$?$")  # T a

_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[A-Za-z0-9]_[A-Za-z]")
_UBIQUITOUS = re.compile(
    # Keywords that a bracket can follow, and built-in functions and types.
    r"for|while|switch|catch|return|func|function|async|await|not|and|super|typeof|sizeof|import|pub|self|new|default"
    r"|len|cap|make|append|copy|delete|panic|min|max|print(ln|f)?|format|write(ln)?|vec|range|assert\w*|isinstance"
    r"|u?int\d*|float\d*|byte|bytes|bool|str|string|list|dict|set|tuple|any|object|array|promise|error|exception"
    r"|true|false|none|null|some|err|option|result|box|(hash|btree)(map|set)|path(buf)?"
    # Methods of the standard library's collections, strings and test tools.
    r"|map|filter|join|push|pop|get|iter|into(_iter)?|from|clone|collect|unwrap\w*|expect|and_then|map_err|display"
    r"|to_?(string|owned|be|equal)|as_(ref|str)|is_(empty|some|none)|includes|contains|keys|values|items|foreach"
    r"|equal|noerror|errorf|sprintf|(r?un|r)?lock",
    re.IGNORECASE,
)


class NameResolver:
    """Judges which definitions the names in one file may mean, by its imports, its scope and the names themselves."""

    def __init__(self, source: SourceFile) -> None:
        self.path = source.path
        self.language = source.language
        self.defined = source.by_name
        self._code = source.code
        self._modules = {it.module for it in source.outline.imports}
        self._bindings = {name: it.module for name, it in imported_names(source)}
        self._types: dict[tuple[str, str], bool] = {}
        self._mentioned: dict[str, bool] = {}

    def likelihood(
        self, reference: NameReference, defining_path: str, definition: Definition, files_with_name: int
    ) -> float:
        """Returns how likely it is, from 0 to 1, that `reference` means `definition` in `defining_path`."""
        if not self.can_see(reference.name, defining_path):
            return 0.0
        if definition.scope is DefinitionScope.LOCAL:
            return float(defining_path == self.path and reference.qualifier in (None, *SELF))
        if definition.scope is DefinitionScope.MEMBER:
            return self._member_likelihood(reference, defining_path, definition, files_with_name)
        if reference.qualifier is None:
            return self._bare_likelihood(reference.name, defining_path, files_with_name)
        return self._qualified_likelihood(reference, defining_path, definition)

    def nearness(self, path: str) -> float:
        """Returns how close another file is to this one, from 0 to 1, by paths and imports alone."""
        if self.shares_scope(path):
            return 1.0
        if module_of(path) in self._imported_words:
            return 0.8
        if folder_of(path) == folder_of(self.path):
            return 0.6
        return 0.3 if self._imported_words.intersection(folders_of(path)[-2:]) - {"src"} else 0.1

    def nearest(self, paths: Iterable[str], limit: int) -> dict[str, float]:
        """Returns the `limit` nearest paths with their nearness, in order. Fewer folders away breaks a tie."""
        nearness = {path: self.nearness(path) for path in paths}
        ranked = sorted(nearness, key=lambda path: (-nearness[path], distance(path, self.path)))
        return {path: nearness[path] for path in ranked[:limit]}

    def can_see(self, name: str, path: str) -> bool:
        """Whether this file and that one can mean the same thing by `name`."""
        return not self.language.imports_folders or name[:1].isupper() or self.shares_scope(path)

    def may_reach(self, reference: NameReference, path: str) -> bool:
        """Whether any definition in that file could be what `reference` means."""
        if self.shares_scope(path):
            return True
        if module := self._bindings.get(reference.name if reference.qualifier is None else reference.qualifier):
            return _import_likelihood(module, path) > (0.9 if self.language.imports_folders and folder_of(path) else 0)
        if reference.qualifier is None:
            return not self.language.imports_folders
        return self.can_see(reference.name, path) and (is_distinctive(reference.name) or self.nearness(path) >= 0.3)

    def is_notable(self, reference: NameReference) -> bool:
        """Whether it is worth looking up. A plain lower-case word, neither called nor imported, is not.

        Such a word is nearly always a variable or a keyword.
        """
        name = reference.name
        return len(name) > 2 and (
            reference.called or name[0].isupper() or is_distinctive(name) or name in self._bindings
        )

    def shares_scope(self, path: str) -> bool:
        return path == self.path or (self.language.folder_scope and folder_of(path) == folder_of(self.path))

    def may_be_in_repository(self, reference: NameReference, modules: Set[str]) -> bool:
        """Whether it can be more than a variable, a built-in or a library's name. `modules` are the repository's."""
        name, qualifier = reference.name, reference.qualifier
        if self.language.imports_folders and qualifier is None and name in self._bindings:
            return False
        if module := self._bindings.get(name if qualifier is None else qualifier):
            words = words_of(module)
            significant = words[-1:] if self.language.imports_folders else words[:1] if "::" in module else words
            return bool(_RELATIVE.match(module) or modules & set(significant))
        if name in self.defined:
            return True
        return not is_ubiquitous(name) and (qualifier is not None or self._sees_unimported)

    @cached_property
    def _imported_words(self) -> set[str]:
        return {word for module in self._modules for word in words_of(module)} | self._bindings.keys()

    @cached_property
    def _sees_unimported(self) -> bool:
        return self.language.open_scope or self.language.folder_scope or "*" in self._bindings

    def _mentions(self, word: str) -> bool:
        if word not in self._mentioned:
            self._mentioned[word] = any(occurrences(self._code, word))
        return self._mentioned[word]

    def _bare_likelihood(self, name: str, defining_path: str, files_with_name: int) -> float:
        if defining_path == self.path:
            return 1.0
        if any(definition.scope is not DefinitionScope.MEMBER for definition in self.defined.get(name, ())):
            return 0.0
        if self.shares_scope(defining_path):
            return 1.0
        if self.language.imports_folders:
            return 0.0
        if name in self._bindings:
            return _import_likelihood(self._bindings[name], defining_path)
        if self.language.open_scope or "*" in self._bindings:
            likely = is_distinctive(name) or files_with_name <= _FEW_FILES or self.nearness(defining_path) >= 0.8
            return 0.7 if likely else 0.0
        return 0.0

    def _qualified_likelihood(self, reference: NameReference, defining_path: str, definition: Definition) -> float:
        qualifier = reference.qualifier or ""
        if qualifier and qualifier == definition.owner:
            return 1.0
        if qualifier in self._bindings:
            imported = _import_likelihood(self._bindings[qualifier], defining_path)
            return 0.0 if self.language.imports_folders and imported < 1 and folder_of(defining_path) else imported
        if self.language.imports_folders:
            return 0.0
        named = reference.static and qualifier in (
            module_of(defining_path),
            "crate",
            "super",
            *folders_of(defining_path),
        )
        return 0.7 if named or (self.language.open_scope and is_distinctive(reference.name)) else 0.0

    def _member_likelihood(
        self, reference: NameReference, defining_path: str, definition: Definition, files_with_name: int
    ) -> float:
        name, qualifier, owner = reference.name, reference.qualifier, definition.owner
        if reference.called and definition.kind is DefinitionKind.FIELD and not is_distinctive(name):
            return 0.0
        if qualifier in SELF or (qualifier is None and self.language.implicit_self):
            return self._own_member_likelihood(reference, defining_path, owner)
        knows_owner = self._mentions(owner) and self.nearness(defining_path) >= 0.3
        if qualifier is None:  # a key in a literal, or a keyword argument
            return 0.6 if knows_owner and definition.kind is DefinitionKind.FIELD and is_distinctive(name) else 0.0
        if qualifier and (qualifier == owner or (knows_owner and self._has_type(qualifier, owner))):
            return 1.0 if knows_owner else 0.7
        if reference.static or (
            qualifier in self._bindings and not _import_likelihood(self._bindings[qualifier], defining_path)
        ):
            return 0.0
        if knows_owner and len(qualifier) > 3 and owner.lower().endswith(qualifier.replace("_", "").lower()):
            return 0.8
        return _untyped_likelihood(name, files_with_name, near=knows_owner or self.nearness(defining_path) >= 0.8)

    def _own_member_likelihood(self, reference: NameReference, defining_path: str, owner: str) -> float:
        if reference.inside == owner or (not reference.inside and defining_path == self.path):
            return 1.0 if self.nearness(defining_path) >= 0.6 else 0.7
        overridden = any(it.owner == reference.inside for it in self.defined.get(reference.name, ()))
        return 0.8 if not overridden and self._mentions(owner) else 0.0

    def _has_type(self, variable: str, kind: str) -> bool:
        """Whether a variable is declared on a line with that type or its constructor."""
        if (variable, kind) not in self._types:
            self._types[variable, kind] = self._is_declared_with(variable, kind)
        return self._types[variable, kind]

    def _is_declared_with(self, variable: str, kind: str) -> bool:
        declared = re.compile(rf"\b{variable}\b(, \w+)?[ :=&*]+(?:new |mut )?(?:\w+(?:\.|::))?(?:[Nn]ew)?$")
        return any(
            declared.search(before) or after.split(maxsplit=1)[:1] in ([variable], [f"{variable},"], [f"{variable})"])
            for word in (kind, f"New{kind}", f"new{kind[:1].upper()}{kind[1:]}")
            for _, before, after in occurrences(self._code, word)
            if variable in before or variable in after
        )


class VariableTypes:
    """Finds the types of variables, as far as the function that declares them spells them out."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._types: dict[tuple[Definition, str], NameReference | None] = {}

    def receiver_type(self, use: NameReference) -> NameReference | None:
        """Returns the type of the `a` in `a.name`, as this file would name it."""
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


def is_distinctive(name: str) -> bool:
    """Whether two uses of it are likely to mean the same thing, as with `parseHeader` and unlike `parse`."""
    return len(name) > 5 and _COMPOUND.search(name) is not None


def is_ubiquitous(name: str) -> bool:
    """Whether it is nearly always the language's own, so that searching for it costs much and finds little."""
    return _UBIQUITOUS.fullmatch(name) is not None


def imported_names(source: SourceFile) -> Iterator[tuple[str, Import]]:
    """Yields each name that an import may bring in. "*" stands for a wildcard."""
    for it in source.outline.imports:
        statement = " ".join(source.code_line(line) for line in range(it.start, it.end + 1))
        if statement.lstrip().startswith("from "):
            statement = statement.partition("import")[2]
        names = re.findall(r"(?:[^\W\d]\w*|\*(?! as))(?!\w|::)", statement)
        if source.language.imports_folders and not set(names) - _IMPORT_KEYWORDS:
            names += words_of(re.sub(r"[./]v\d+$", "", it.module))[-1:]
        yield from ((name, it) for name in names if name not in _IMPORT_KEYWORDS)


@lru_cache(maxsize=4096)
def module_of(path: str) -> str:
    """Returns the word that an import of `path` ends in. Empty for `.eslintrc.js`, or `index.js` at the root."""
    stem = name_of(path).partition(".")[0]
    by_folder = stem in _STANDS_FOR_ITS_FOLDER or language_of(path).imports_folders
    return (name_of(folder_of(path).removesuffix("/src")) if by_folder else stem).replace("-", "_")


def modules_in(paths: Iterable[str]) -> set[str]:
    """Returns the words by which an import may name one of these files or their folders."""
    return {word for path in paths if is_source(path) for word in (module_of(path), *folders_of(path))} - {"std"}


def folders_of(path: str) -> list[str]:
    return path.replace("-", "_").split("/")[:-1]


def words_of(module: str) -> list[str]:
    return NAME.findall(module.replace("-", "_"))


def _untyped_likelihood(name: str, files_with_name: int, near: bool) -> float:
    """Returns the likelihood for a member of an object whose type is unknown."""
    if is_distinctive(name):
        return 0.8 if near else 0.6 if files_with_name <= 3 * _FEW_FILES else 0.0
    return 0.6 if near and files_with_name <= _FEW_FILES else 0.0


@lru_cache(maxsize=4096)
def _import_likelihood(module: str, defining_path: str) -> float:
    """Returns 1 if the import names that file, and less if it names a package that may pass its names on."""
    words = set(words_of(module))
    if module_of(defining_path) in words:
        return 1.0
    folders = folders_of(defining_path)
    if folders and folders[-1] in words:
        return 0.9
    return 0.7 if _RELATIVE.match(module) or not folders or words.intersection(folders) else 0.0
