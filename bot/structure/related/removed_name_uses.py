"""Where any text file still uses a name that the change removes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from bot.changes.change import Change
from bot.changes.content import SAMPLE_BYTES, is_binary
from bot.changes.snapshot import decode, read_each, split_lines, within_budget
from bot.domain.redaction import REDACTED, may_hold_credentials
from bot.structure.classify import generated_or_vendored
from bot.structure.languages import language_of, suffix_of
from bot.structure.outline import Excerpt
from bot.structure.paths import FileRole, is_test, role_of
from bot.structure.related.candidates import ExcerptCandidate, RelatedBatch
from bot.structure.related.removed_names import MAX_LINE_CHARS, NameForm, RemovedName, removed_names
from bot.structure.source import occurrences
from bot.structure.symbols import definition_odds

_MAX_NAMES = 200
_MAX_FILES = {NameForm.DROPPED: 200, NameForm.STRING: 10}
_MAX_FILES_OTHERWISE = 40
"""A name that more files hold is a common word."""
_MAX_BYTES = 4_000_000
_MAX_USES, _MAX_USES_PER_FILE = 6, 2
_MARGIN = 2
_HISTORY = re.compile(
    r"(^|/)((changelog|changes|history|news)(\.\w+)?$|(migrat\w+|\.changeset|alembic)/)", re.IGNORECASE
)


def add_removed_name_uses(change: Change, batches: Sequence[RelatedBatch]) -> None:
    """Gives each batch its leads, from one search for all of them."""
    batch_of = {file.path: batch for batch in batches for file in batch.files}
    names: dict[tuple[str, RelatedBatch], RemovedName] = {}
    for name in removed_names(change, [file for batch in batches for file in batch.files]):
        if len(names) < _MAX_NAMES:
            names.setdefault((name.text, batch_of[name.file.path]), name)
    holders = _files_by_name(change, list(names.values()))
    texts = _read(change, [path for name in names.values() for path in holders[name.text]])
    for (_, batch), name in names.items():
        files = {path: texts[path] for path in holders[name.text] if path in texts}
        if not _is_still_declared(name, files):
            uses = sorted(_uses(name, files, batch), key=lambda use: _remoteness(use.path))
            batch.leads += (
                ExcerptCandidate(name.form.value * 0.85**rank * (0.6 if any(_remoteness(use.path)) else 1), (use,))
                for rank, use in enumerate(uses[:_MAX_USES])
            )


def _files_by_name(change: Change, names: Sequence[RemovedName]) -> dict[str, list[str]]:
    """The files that hold each name, or none if it is too common. Old migrations and changelogs rightly keep it."""
    plain = [name for name in names if name.is_plain]
    words = [*(_searched(name) for name in names), *(name.owner for name in plain if name.owner)]
    mentions = change.head.files_mentioning(words) if words else {}
    holders = {}
    for name in names:
        paths = {path for path in mentions.get(_searched(name), ()) if not _HISTORY.search(path)}
        if name.is_plain:
            near = {path for path in paths if path in mentions.get(name.owner, ()) or _is_within(name, path)}
            paths = {path for path in near if role_of(path) is not FileRole.PROSE}
        holders[name.text] = sorted(paths) if len(paths) <= _MAX_FILES.get(name.form, _MAX_FILES_OTHERWISE) else []
    return holders


def _is_within(name: RemovedName, path: str) -> bool:
    """Whether a file is part of the name's module. One without an owner is declared at the repository's root."""
    return name.owner in path.split("/") if name.owner else "/" not in path


def _read(change: Change, paths: Sequence[str]) -> dict[str, str]:
    small = (path for path in dict.fromkeys(paths) if change.head.entries[path].size <= _MAX_BYTES // 8)
    wanted = set(within_budget(change.head, small, _MAX_BYTES))
    contents = read_each(change.head, wanted - generated_or_vendored(change, wanted))
    return {path: decode(content) for path, content in contents if content and not is_binary(content[:SAMPLE_BYTES])}


def _is_still_declared(name: RemovedName, files: Mapping[str, str]) -> bool:
    """Whether it is still declared, or is a word of its format, as `runs-on` is."""
    if name.form is NameForm.DROPPED:
        return False
    if name.form is NameForm.DEFINITION:
        return any(_is_same_language(name, path) and definition_odds(files[path], name.text) == 2 for path in files)
    if name.form is NameForm.STRING and name.file.path in files:
        return True
    peers = [path for path in files if any(_is_peer(name, path, line) for _, line in _lines(name, files[path]))]
    return name.file.path in peers or (name.form is not NameForm.BLOCK and len(peers) > 1)


def _uses(name: RemovedName, files: Mapping[str, str], batch: RelatedBatch) -> Iterator[Excerpt]:
    why = f"still names {name.text}, which the change removes from {name.file.path}"
    if name.form is NameForm.DROPPED:
        why = f"still names {name.text}, which {name.file.path} drops or renames"
    for path, text in files.items():
        if name.form is NameForm.DEFINITION and _is_same_language(name, path):
            continue  # its callers are found by their imports, which tells them from its namesakes
        found = (n for n, line in _lines(name, text) if not batch.shows(path, n, n) and not _is_peer(name, path, line))
        for number in islice(found, _MAX_USES_PER_FILE):
            if may_hold_credentials(path):
                yield Excerpt(path, number, number, (f"{name.text} {REDACTED}",), why)
            else:
                yield _around(path, split_lines(text), number, why)


def _lines(name: RemovedName, text: str) -> Iterator[tuple[int, str]]:
    """The first lines that hold it whole, so not `btn-main` in `btn-main-wide`."""
    lines = split_lines(text)
    for number, before, after in islice(occurrences(text, _searched(name)), 50):
        is_whole = not re.search(r"\w-$", before[-2:]) and not re.match(r"-\w", after)
        if is_whole and len(lines[number - 1]) <= MAX_LINE_CHARS:
            yield number, lines[number - 1]


def _is_peer(name: RemovedName, path: str, line: str) -> bool:
    """Whether a line writes it as the removed line did, in the same format, and so declares a namesake."""

    def shape(text: str) -> tuple[str, str]:
        before, _, after = text.partition(name.text)
        return before.strip(), after.lstrip()[:1]

    return suffix_of(path) == suffix_of(name.file.path) and shape(line) == shape(name.line)


def _around(path: str, lines: Sequence[str], number: int, why: str) -> Excerpt:
    start, end = max(1, number - _MARGIN), min(len(lines), number + _MARGIN)
    if any(len(line) > MAX_LINE_CHARS for line in lines[start - 1 : end]):
        start = end = number
    return Excerpt(path, start, end, tuple(lines[start - 1 : end]), why)


def _searched(name: RemovedName) -> str:
    """A route such as `/api/cart` goes without its first slash, which may follow a host's name."""
    return name.text.removeprefix("/") if name.text.count("/") > 1 else name.text


def _is_same_language(name: RemovedName, path: str) -> bool:
    return language_of(path).family == language_of(name.file.path).family


def _remoteness(path: str) -> tuple[bool, bool]:
    return is_test(path), role_of(path) is FileRole.PROSE
