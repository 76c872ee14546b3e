"""The names that a change removes or renames, in any kind of file, judged by how their lines are written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from bot.changes.change import Change, DiffLine, FileChange, read_versions
from bot.structure.languages import language_of
from bot.structure.names import is_distinctive
from bot.structure.outline import DefinitionScope
from bot.structure.paths import FileRole, folder_of, is_test, name_of, role_of
from bot.structure.source import NAME, SourceFile

MAX_LINE_CHARS = 400
"""A longer line is data, and is neither searched nor shown."""

_DECLARATIVE = frozenset({"", "terraform", "sql", "shell", "protobuf"})
"""The languages in which a line's first word is a name for others to use, and not a local variable."""

_KEY = re.compile(
    r"""\s*(?:(?:-|export|ENV|ARG)\s+)?["'`.#$@]?(?P<name>(?:--)?[A-Za-z_][\w.-]*+)["'`]?"""
    r"(?:\s*(?:[:={,]|[?+]=)|\s+[A-Za-z.])"
)
_BLOCK = re.compile(r'\w+ (?:"[\w-]+" )?"(?P<name>[\w-]+)" *\{')
_STRING = re.compile(r"""["'`](?P<name>(?:--|/)[A-Za-z][\w/-]*+|[A-Z][A-Z\d]*+_[A-Z\d_]++)(?:["'`]|(?<=/)[:<{$])""")
_SCHEMA = r"""(?:["`\[]?\w+["`\]]?\.)?["`\[]?"""
_DROPS = (
    re.compile(
        r"""\b(?:drop\s+(?:column|table|view|type|function)|rename(?:\s+(?:column|table))?(?=\s+\S+\s+to\b))"""
        rf"\s+(?:if\s+exists\s+)?{_SCHEMA}(?P<name>\w+)",
        re.IGNORECASE,
    ),
    re.compile(rf"\balter\s+table\s+{_SCHEMA}(?P<name>\w+)\S?\s+rename\s+to\b", re.IGNORECASE),
    re.compile(r"""\balter\s+table\s+\S+\s+drop\s+["`\[]?(?P<name>\w+)\S?\s*(?:[;,]|$)""", re.IGNORECASE),
    # As migration libraries spell it: drop_column("carts", "coupon"), rename_column :carts, :coupon, :voucher
    re.compile(r"""\b(?:drop|remove)_?column[( ]+(?:[:"'](?P<table>\w+)["']?, *)?[:"'](?P<name>\w+)""", re.IGNORECASE),
    re.compile(
        r"""\brename_?column[( ]+(?:[:"'](?P<table>\w+)["']?, *)?[:"'](?P<name>\w+)["']?, *[:"']""", re.IGNORECASE
    ),
    re.compile(r"""\b(?:drop|rename)_?table[( ]+[:"'](?P<name>\w+)""", re.IGNORECASE),
)
_TABLE = re.compile(
    rf"""(?:\btable\s+(?:if exists |only )*{_SCHEMA}|table[( ]+[:"']|model_name=["'])(\w+)""", re.IGNORECASE
)
_DJANGO_OPERATION = re.compile(r"\bmigrations\.(\w+)\(")
_DJANGO_FIELD = {
    "RemoveField": re.compile(r"""\bname=["'](?P<name>\w+)"""),
    "RenameField": re.compile(r"""\bold_name=["'](?P<name>\w+)"""),
}


class NameForm(Enum):
    """How a name was written. The value is the score of its best remaining use."""

    DROPPED = 9.0  # by a migration, on a line that the change adds
    BLOCK = 8.5  # variable "region" {
    KEY = 7.0  # a setting, a variable, a selector, a make target, a column
    DEFINITION = 6.0  # a function, type, field or constant
    STRING = 5.0  # a flag, a route or an environment variable, in code. This may be just one of its uses.


@dataclass(frozen=True)
class RemovedName:
    text: str
    form: NameForm
    file: FileChange
    line: str
    owner: str = ""
    """Its table or module, which a file has to name as well if `text` is a plain word."""

    @property
    def is_plain(self) -> bool:
        return not is_distinctive(self.text) and not (len(self.text) > 5 and re.search(r"[-/.]\w", self.text))


def removed_names(change: Change, files: Sequence[FileChange]) -> list[RemovedName]:
    """Those of `files`, the surest first. A name that the change writes again in the same form has only moved."""
    files = [file for file in files if _may_declare(file)]
    lost = [name for file in files for name in _written(file, file.removed)]
    lost += _lost_definitions(change, files)
    written = (name for file in change.files if lost and _may_declare(file) for name in _written(file, file.added))
    moved = {(name.text, name.form) for name in written}
    names = [*_dropped(change, files), *(name for name in lost if (name.text, name.form) not in moved)]
    return sorted(
        (it for it in names if it.owner or it.form is NameForm.BLOCK or not it.is_plain), key=lambda it: -it.form.value
    )


def _may_declare(file: FileChange) -> bool:
    return role_of(file.path) is not FileRole.PROSE and not is_test(file.path)


def _written(file: FileChange, lines: Sequence[DiffLine]) -> Iterator[RemovedName]:
    language = language_of(file.path)
    for text in _code(file, lines):
        if language.family not in _DECLARATIVE:
            if not re.search(r"\b(import|from|require)\b", text):
                yield from (
                    RemovedName(it["name"].rstrip("/"), NameForm.STRING, file, text) for it in _STRING.finditer(text)
                )
        elif found := _BLOCK.match(text):
            yield RemovedName(found["name"], NameForm.BLOCK, file, text, owner=name_of(folder_of(file.path)))
        elif found := _KEY.match(text):
            yield RemovedName(found["name"], NameForm.KEY, file, text)


def _lost_definitions(change: Change, files: Sequence[FileChange]) -> Iterator[RemovedName]:
    code = [file for file in files if file.removed and language_of(file.path).family not in _DECLARATIVE]
    for file, head, base in read_versions(change, code):
        removed = {line.old: line.text for line in file.removed}
        after = SourceFile(file.path, head or b"")
        for it in SourceFile(file.old_path or file.path, base or b"").outline.definitions:
            if it.line in removed and it.scope is not DefinitionScope.LOCAL and it.name not in after.by_name:
                yield RemovedName(it.name, NameForm.DEFINITION, file, removed[it.line])


def _dropped(change: Change, files: Sequence[FileChange]) -> list[RemovedName]:
    names = []
    for file in files:
        table = operation = ""
        for text in _code(file, file.added):
            table = named[1] if (named := _TABLE.search(text)) else table
            operation = begun[1] if (begun := _DJANGO_OPERATION.search(text)) else operation
            patterns = (_DJANGO_FIELD[operation],) if operation in _DJANGO_FIELD else _DROPS
            for found in (found for pattern in patterns for found in pattern.finditer(text)):
                owner = found.groupdict().get("table") or table
                if NAME.fullmatch(found["name"]):
                    names.append(RemovedName(found["name"], NameForm.DROPPED, file, text, owner))
    # A migration's way back drops what the change has only just added.
    existed = change.base.files_mentioning([it.text for it in names[:200]]) if names else {}
    return [it for it in names if it.text in existed]


def _code(file: FileChange, lines: Sequence[DiffLine]) -> Iterator[str]:
    marks = tuple(f"{mark.strip()} " for mark in (*language_of(file.path).comment_marks, "*"))
    return (it.text for it in lines if len(it.text) <= MAX_LINE_CHARS and not it.text.lstrip().startswith(marks))
