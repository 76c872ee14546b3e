"""What a name means from inside one file. There is no compiler here, so every answer is a likelihood."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property, lru_cache

from bot.structure.languages import language_of
from bot.structure.outline import Definition, DefinitionKind, DefinitionScope, Import
from bot.structure.paths import distance, folder_of, is_source, name_of
from bot.structure.related.names import is_distinctive, is_ubiquitous
from bot.structure.related.variables import SELF
from bot.structure.source import NAME, NameReference, SourceFile, occurrences

_STANDS_FOR_ITS_FOLDER = frozenset({"__init__", "index", "mod", "lib"})
_RELATIVE = re.compile(r"\.|@/|~/|@site/|(crate|super|self)\b")
_IMPORT_KEYWORDS = frozenset({"import", "from", "as", "use", "pub", "type", "export", "const", "require", "self"})
_FEW_FILES = 8


@lru_cache(maxsize=4096)
def module_of(path: str) -> str:
    """The word that an import of `path` ends in. Empty for `.eslintrc.js`, or for `index.js` at the root."""
    stem = name_of(path).partition(".")[0]
    by_folder = stem in _STANDS_FOR_ITS_FOLDER or language_of(path).imports_folders
    return (name_of(folder_of(path).removesuffix("/src")) if by_folder else stem).replace("-", "_")


def folders_of(path: str) -> list[str]:
    return path.replace("-", "_").split("/")[:-1]


def modules_in(paths: Iterable[str]) -> set[str]:
    """The words by which an import may name one of these files or their folders."""
    return {word for path in paths if is_source(path) for word in (module_of(path), *folders_of(path))} - {"std"}


def words_of(module: str) -> list[str]:
    return NAME.findall(module.replace("-", "_"))


class NameResolver:
    def __init__(self, source: SourceFile) -> None:
        self.path = source.path
        self.language = source.language
        self.defined = source.by_name
        self._code = source.code
        self._modules = {it.module for it in source.outline.imports}
        self._bindings = {name: it.module for name, it in imported_names(source)}
        self._types: dict[tuple[str, str], bool] = {}

    def link(self, reference: NameReference, home: str, definition: Definition, spread: int) -> float:
        """From 0 to 1: does `reference`, here, mean `definition` in `home`? `spread` files hold that name."""
        if not self.can_see(reference.name, home):
            return 0.0
        if definition.scope is DefinitionScope.LOCAL:
            return float(home == self.path and reference.qualifier in (None, *SELF))
        if definition.scope is DefinitionScope.MEMBER:
            return self._member_link(reference, home, definition, spread)
        if reference.qualifier is None:
            return self._bare_link(reference.name, home, spread)
        return self._qualified_link(reference, home, definition)

    def nearness(self, path: str) -> float:
        """From 0 to 1, by paths and imports alone."""
        if self.shares_scope(path):
            return 1.0
        if module_of(path) in self.imported_words:
            return 0.8
        if folder_of(path) == folder_of(self.path):
            return 0.6
        return 0.3 if self.imported_words.intersection(folders_of(path)[-2:]) - {"src"} else 0.1

    def nearest(self, paths: Iterable[str], most: int) -> dict[str, float]:
        """The `most` nearest with their nearness, in order. Of two as near, the one fewer folders away is first."""
        nearness = {path: self.nearness(path) for path in paths}
        ranked = sorted(nearness, key=lambda path: (-nearness[path], distance(path, self.path)))
        return {path: nearness[path] for path in ranked[:most]}

    def can_see(self, name: str, path: str) -> bool:
        """Whether this file and that one can mean the same thing by `name`."""
        return not self.language.imports_folders or name[:1].isupper() or self.shares_scope(path)

    def may_reach(self, reference: NameReference, path: str) -> bool:
        """False if no definition in that file could be what `reference` means."""
        if self.shares_scope(path):
            return True
        if module := self._bindings.get(reference.name if reference.qualifier is None else reference.qualifier):
            return _reach(module, path) > (0.9 if self.language.imports_folders and folder_of(path) else 0)
        if reference.qualifier is None:
            return not self.language.imports_folders
        return self.can_see(reference.name, path) and (is_distinctive(reference.name) or self.nearness(path) >= 0.3)

    def is_notable(self, reference: NameReference) -> bool:
        """A plain lower-case word that is neither called nor imported is nearly always a variable or a keyword."""
        name = reference.name
        return len(name) > 2 and (
            reference.called or name[0].isupper() or is_distinctive(name) or name in self._bindings
        )

    def is_constant(self, reference: NameReference) -> bool:
        """Whether it looks like one. A library's constants have no definition here to tell by."""
        name, qualifier = reference.name, reference.qualifier
        if reference.called or is_ubiquitous(name):
            return False
        if qualifier is None and name in self.defined:
            return any(it.sort is DefinitionKind.CONSTANT for it in self.defined[name])
        is_exported = self.language.imports_folders and qualifier in self._bindings
        return is_distinctive(name) and (name.isupper() or is_exported)

    def shares_scope(self, path: str) -> bool:
        return path == self.path or (self.language.folder_scope and folder_of(path) == folder_of(self.path))

    def may_be_in_repository(self, reference: NameReference, modules: Set[str]) -> bool:
        """False if it can only be a variable, a built-in, or from a library. `modules` are the repository's."""
        name, qualifier = reference.name, reference.qualifier
        if self.language.imports_folders and qualifier is None and name in self._bindings:
            return False
        if module := self._bindings.get(name if qualifier is None else qualifier):
            words = words_of(module)
            telling = words[-1:] if self.language.imports_folders else words[:1] if "::" in module else words
            return bool(_RELATIVE.match(module) or modules & set(telling))
        if name in self.defined:
            return True
        return not is_ubiquitous(name) and (qualifier is not None or self._sees_unimported)

    def mentions(self, word: str) -> bool:
        return any(occurrences(self._code, word))

    @cached_property
    def imported_words(self) -> set[str]:
        return {word for module in self._modules for word in words_of(module)} | self._bindings.keys()

    @cached_property
    def _sees_unimported(self) -> bool:
        return self.language.open_scope or self.language.folder_scope or "*" in self._bindings

    def _bare_link(self, name: str, home: str, spread: int) -> float:
        if home == self.path:
            return 1.0
        if any(definition.scope is not DefinitionScope.MEMBER for definition in self.defined.get(name, ())):
            return 0.0
        if self.shares_scope(home):
            return 1.0
        if self.language.imports_folders:
            return 0.0
        if name in self._bindings:
            return _reach(self._bindings[name], home)
        if self.language.open_scope or "*" in self._bindings:
            likely = is_distinctive(name) or spread <= _FEW_FILES or self.nearness(home) >= 0.8
            return 0.7 if likely else 0.0
        return 0.0

    def _qualified_link(self, reference: NameReference, home: str, definition: Definition) -> float:
        qualifier = reference.qualifier or ""
        if qualifier and qualifier == definition.owner:
            return 1.0
        if qualifier in self._bindings:
            reach = _reach(self._bindings[qualifier], home)
            return 0.0 if self.language.imports_folders and reach < 1 and folder_of(home) else reach
        if self.language.imports_folders:
            return 0.0
        named = reference.static and qualifier in (module_of(home), "crate", "super", *folders_of(home))
        return 0.7 if named or (self.language.open_scope and is_distinctive(reference.name)) else 0.0

    def _member_link(self, reference: NameReference, home: str, definition: Definition, spread: int) -> float:
        name, qualifier, owner = reference.name, reference.qualifier, definition.owner
        if reference.called and definition.sort is DefinitionKind.FIELD and not is_distinctive(name):
            return 0.0
        if qualifier in SELF or (qualifier is None and self.language.implicit_self):
            return self._own_member_link(reference, home, owner)
        knows_owner = self.mentions(owner) and self.nearness(home) >= 0.3
        if qualifier is None:  # a key in a literal, or a keyword argument
            return 0.6 if knows_owner and definition.sort is DefinitionKind.FIELD and is_distinctive(name) else 0.0
        if qualifier and (qualifier == owner or (knows_owner and self._holds(qualifier, owner))):
            return 1.0 if knows_owner else 0.7
        if reference.static or (qualifier in self._bindings and not _reach(self._bindings[qualifier], home)):
            return 0.0
        if knows_owner and len(qualifier) > 3 and owner.lower().endswith(qualifier.replace("_", "").lower()):
            return 0.8
        return _untyped_link(name, spread, near=knows_owner or self.nearness(home) >= 0.8)

    def _own_member_link(self, reference: NameReference, home: str, owner: str) -> float:
        if reference.inside == owner or (not reference.inside and home == self.path):
            return 1.0 if self.nearness(home) >= 0.6 else 0.7
        overridden = any(it.owner == reference.inside for it in self.defined.get(reference.name, ()))
        return 0.8 if not overridden and self.mentions(owner) else 0.0

    def _holds(self, variable: str, kind: str) -> bool:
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


def _untyped_link(name: str, spread: int, near: bool) -> float:
    """For a member of an object whose type is unknown."""
    if is_distinctive(name):
        return 0.8 if near else 0.6 if spread <= 3 * _FEW_FILES else 0.0
    return 0.6 if near and spread <= _FEW_FILES else 0.0


def _reach(module: str, home: str) -> float:
    """1 if the import names that file, and less if it names a package that may pass the file's names on."""
    words = set(words_of(module))
    if module_of(home) in words:
        return 1.0
    folders = folders_of(home)
    if folders and folders[-1] in words:
        return 0.9
    return 0.7 if _RELATIVE.match(module) or not folders or words.intersection(folders) else 0.0


def imported_names(source: SourceFile) -> Iterator[tuple[str, Import]]:
    """Each name that an import may bring in. "*" stands for a wildcard."""
    for it in source.outline.imports:
        statement = " ".join(source.code_line(line) for line in range(it.start, it.end + 1))
        if statement.lstrip().startswith("from "):
            statement = statement.partition("import")[2]
        names = re.findall(r"(?:[^\W\d]\w*|\*(?! as))(?!\w|::)", statement)
        if source.language.imports_folders and not set(names) - _IMPORT_KEYWORDS:
            names += words_of(re.sub(r"[./]v\d+$", "", it.module))[-1:]
        yield from ((name, it) for name in names if name not in _IMPORT_KEYWORDS)
