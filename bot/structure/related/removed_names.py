"""Finds the names that a change removes or renames, and where any text file still uses them.

Settings, columns, routes and flags have no grammar here, so a name is judged by how its line is written.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice

from bot.changes.change import Change, DiffLine, FileChange, read_versions
from bot.changes.content import SAMPLE_BYTES, is_binary
from bot.changes.snapshot import decode, read_each, split_lines, within_budget
from bot.domain.redaction import REDACTED, may_hold_credentials
from bot.structure.classify import generated_or_vendored
from bot.structure.languages import language_of, suffix_of
from bot.structure.names import is_distinctive
from bot.structure.outline import DefinitionScope, Excerpt
from bot.structure.paths import FileRole, folder_of, is_test, name_of, role_of
from bot.structure.related.excerpts import ExcerptCandidate, RelatedBatch
from bot.structure.source import NAME, SourceFile, occurrences
from bot.structure.symbols import definition_odds

_MAX_NAMES = 200
_MAX_BYTES = 4_000_000
_MAX_USES, _MAX_USES_PER_FILE = 6, 2
_MARGIN = 2
_MAX_LINE_CHARS = 400
"""A longer line is data, and is neither searched nor shown."""

_HISTORY = re.compile(
    r"(^|/)((changelog|changes|history|news)(\.\w+)?$|(migrat\w+|\.changeset|alembic)/)", re.IGNORECASE
)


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


class _NameForm(Enum):
    """How a name was written. The value is the score of its best remaining use."""

    DROPPED = 9.0  # by a migration, on a line that the change adds
    BLOCK = 8.5  # variable "region" {
    KEY = 7.0  # a setting, a variable, a selector, a make target, a column
    DEFINITION = 6.0  # a function, type, field or constant
    STRING = 5.0  # a flag, a route or an environment variable, in code. This may be just one of its uses.


_MAX_FILES = {_NameForm.DROPPED: 200, _NameForm.STRING: 10}

_MAX_FILES_OTHERWISE = 40
"""A name that more files hold is a common word."""


@dataclass(frozen=True)
class _RemovedName:
    text: str
    form: _NameForm
    file: FileChange
    line: str
    owner: str = ""
    """Its table or module, which a file has to name as well if `text` is a plain word."""

    @property
    def is_plain(self) -> bool:
        return not is_distinctive(self.text) and not (len(self.text) > 5 and re.search(r"[-/.]\w", self.text))


def add_removed_name_uses(change: Change, batches: Sequence[RelatedBatch]) -> None:
    """Adds to each batch the remaining uses of the names that it removes, from one search for all of them."""
    batch_of = {file.path: batch for batch in batches for file in batch.files}
    names: dict[tuple[str, RelatedBatch], _RemovedName] = {}
    for name in _removed_names(change, [file for batch in batches for file in batch.files]):
        if len(names) < _MAX_NAMES:
            names.setdefault((name.text, batch_of[name.file.path]), name)
    holders = _files_by_name(change, list(names.values()))
    texts = _read(change, [path for name in names.values() for path in holders[name.text]])
    for (_, batch), name in names.items():
        files = {path: texts[path] for path in holders[name.text] if path in texts}
        if not _is_still_declared(name, files):
            uses = sorted(_uses(name, files, batch), key=lambda use: _remoteness(use.path))
            batch.candidates += (
                ExcerptCandidate(name.form.value * 0.85**rank * (0.6 if any(_remoteness(use.path)) else 1), (use,))
                for rank, use in enumerate(uses[:_MAX_USES])
            )


def _removed_names(change: Change, files: Sequence[FileChange]) -> list[_RemovedName]:
    """Returns the names that `files` remove, the surest first. One written again in the same form has only moved."""
    files = [file for file in files if _may_declare(file)]
    lost = [name for file in files for name in _names_written(file, file.removed)]
    lost += _lost_definitions(change, files)
    written = (
        name for file in change.files if lost and _may_declare(file) for name in _names_written(file, file.added)
    )
    moved = {(name.text, name.form) for name in written}
    names = [*_dropped_by_migrations(change, files), *(name for name in lost if (name.text, name.form) not in moved)]
    return sorted(
        (it for it in names if it.owner or it.form is _NameForm.BLOCK or not it.is_plain), key=lambda it: -it.form.value
    )


def _may_declare(file: FileChange) -> bool:
    return role_of(file.path) is not FileRole.PROSE and not is_test(file.path)


def _names_written(file: FileChange, lines: Sequence[DiffLine]) -> Iterator[_RemovedName]:
    language = language_of(file.path)
    for text in _code_lines(file, lines):
        if language.family not in _DECLARATIVE:
            if not re.search(r"\b(import|from|require)\b", text):
                yield from (
                    _RemovedName(it["name"].rstrip("/"), _NameForm.STRING, file, text) for it in _STRING.finditer(text)
                )
        elif found := _BLOCK.match(text):
            yield _RemovedName(found["name"], _NameForm.BLOCK, file, text, owner=name_of(folder_of(file.path)))
        elif found := _KEY.match(text):
            yield _RemovedName(found["name"], _NameForm.KEY, file, text)


def _lost_definitions(change: Change, files: Sequence[FileChange]) -> Iterator[_RemovedName]:
    code = [file for file in files if file.removed and language_of(file.path).family not in _DECLARATIVE]
    for file, head, base in read_versions(change, code):
        removed = {line.old: line.text for line in file.removed}
        after = SourceFile(file.path, head or b"")
        for it in SourceFile(file.old_path or file.path, base or b"").outline.definitions:
            if it.line in removed and it.scope is not DefinitionScope.LOCAL and it.name not in after.by_name:
                yield _RemovedName(it.name, _NameForm.DEFINITION, file, removed[it.line])


def _dropped_by_migrations(change: Change, files: Sequence[FileChange]) -> list[_RemovedName]:
    names = []
    for file in files:
        table = operation = ""
        for text in _code_lines(file, file.added):
            table = named[1] if (named := _TABLE.search(text)) else table
            operation = begun[1] if (begun := _DJANGO_OPERATION.search(text)) else operation
            patterns = (_DJANGO_FIELD[operation],) if operation in _DJANGO_FIELD else _DROPS
            for found in (found for pattern in patterns for found in pattern.finditer(text)):
                owner = found.groupdict().get("table") or table
                if NAME.fullmatch(found["name"]):
                    names.append(_RemovedName(found["name"], _NameForm.DROPPED, file, text, owner))
    # A migration's way back drops what the change has only just added.
    existed = change.base.files_mentioning([it.text for it in names[:200]]) if names else {}
    return [it for it in names if it.text in existed]


def _code_lines(file: FileChange, lines: Sequence[DiffLine]) -> Iterator[str]:
    marks = tuple(f"{mark.strip()} " for mark in (*language_of(file.path).comment_marks, "*"))
    return (it.text for it in lines if len(it.text) <= _MAX_LINE_CHARS and not it.text.lstrip().startswith(marks))


def _files_by_name(change: Change, names: Sequence[_RemovedName]) -> dict[str, list[str]]:
    """Returns the files that hold each name, or none if it is too common. Migrations and changelogs may keep it."""
    plain = [name for name in names if name.is_plain]
    words = [*(_search_word(name) for name in names), *(name.owner for name in plain if name.owner)]
    mentions = change.head.files_mentioning(words) if words else {}
    holders = {}
    for name in names:
        paths = {path for path in mentions.get(_search_word(name), ()) if not _HISTORY.search(path)}
        if name.is_plain:
            near = {path for path in paths if path in mentions.get(name.owner, ()) or _is_within(name, path)}
            paths = {path for path in near if role_of(path) is not FileRole.PROSE}
        holders[name.text] = sorted(paths) if len(paths) <= _MAX_FILES.get(name.form, _MAX_FILES_OTHERWISE) else []
    return holders


def _is_within(name: _RemovedName, path: str) -> bool:
    """Whether a file is part of the name's module. One without an owner is declared at the repository's root."""
    return name.owner in path.split("/") if name.owner else "/" not in path


def _read(change: Change, paths: Sequence[str]) -> dict[str, str]:
    small = (path for path in dict.fromkeys(paths) if change.head.entries[path].size <= _MAX_BYTES // 8)
    wanted = set(within_budget(change.head, small, _MAX_BYTES))
    contents = read_each(change.head, wanted - generated_or_vendored(change, wanted))
    return {path: decode(content) for path, content in contents if content and not is_binary(content[:SAMPLE_BYTES])}


def _is_still_declared(name: _RemovedName, files: Mapping[str, str]) -> bool:
    """Whether it is still declared, or is a word of its format, as `runs-on` is."""
    if name.form is _NameForm.DROPPED:
        return False
    if name.form is _NameForm.DEFINITION:
        return any(_is_same_language(name, path) and definition_odds(files[path], name.text) == 2 for path in files)
    if name.form is _NameForm.STRING and name.file.path in files:
        return True
    peers = [path for path in files if any(_is_peer(name, path, line) for _, line in _lines_with(name, files[path]))]
    return name.file.path in peers or (name.form is not _NameForm.BLOCK and len(peers) > 1)


def _uses(name: _RemovedName, files: Mapping[str, str], batch: RelatedBatch) -> Iterator[Excerpt]:
    why = f"still names {name.text}, which the change removes from {name.file.path}"
    if name.form is _NameForm.DROPPED:
        why = f"still names {name.text}, which {name.file.path} drops or renames"
    for path, text in files.items():
        if name.form is _NameForm.DEFINITION and _is_same_language(name, path):
            continue  # its callers are found by their imports, which tells them from its namesakes
        found = (
            n for n, line in _lines_with(name, text) if not batch.shows(path, n, n) and not _is_peer(name, path, line)
        )
        for number in islice(found, _MAX_USES_PER_FILE):
            if may_hold_credentials(path):
                yield Excerpt(path, number, number, (f"{name.text} {REDACTED}",), why)
            else:
                yield _around(path, split_lines(text), number, why)


def _lines_with(name: _RemovedName, text: str) -> Iterator[tuple[int, str]]:
    """Yields the first lines that hold the name whole, so not `btn-main` in `btn-main-wide`."""
    lines = split_lines(text)
    for number, before, after in islice(occurrences(text, _search_word(name)), 50):
        is_whole = not re.search(r"\w-$", before[-2:]) and not re.match(r"-\w", after)
        if is_whole and len(lines[number - 1]) <= _MAX_LINE_CHARS:
            yield number, lines[number - 1]


def _is_peer(name: _RemovedName, path: str, line: str) -> bool:
    """Whether a line writes it as the removed line did, in the same format, and so declares a namesake."""

    def shape(text: str) -> tuple[str, str]:
        before, _, after = text.partition(name.text)
        return before.strip(), after.lstrip()[:1]

    return suffix_of(path) == suffix_of(name.file.path) and shape(line) == shape(name.line)


def _around(path: str, lines: Sequence[str], number: int, why: str) -> Excerpt:
    start, end = max(1, number - _MARGIN), min(len(lines), number + _MARGIN)
    if any(len(line) > _MAX_LINE_CHARS for line in lines[start - 1 : end]):
        start = end = number
    return Excerpt(path, start, end, tuple(lines[start - 1 : end]), why)


def _search_word(name: _RemovedName) -> str:
    """Returns the word to search for. A route such as `/api/cart` loses its first slash, which may follow a host."""
    return name.text.removeprefix("/") if name.text.count("/") > 1 else name.text


def _is_same_language(name: _RemovedName, path: str) -> bool:
    return language_of(path).family == language_of(name.file.path).family


def _remoteness(path: str) -> tuple[bool, bool]:
    return is_test(path), role_of(path) is FileRole.PROSE
