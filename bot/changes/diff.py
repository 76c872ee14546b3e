"""Loads the change between two trees."""

import hashlib
import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.changes.change import Change, FileChange, Status
from bot.changes.content import MAX_FILE_BYTES, SAMPLE_BYTES, is_binary, max_bytes, view_of
from bot.changes.git import Git, decode_path
from bot.changes.git_snapshot import GitSnapshot, kind_of
from bot.changes.hunks import BlobPair, diff_blobs
from bot.changes.notebook import MAX_NOTEBOOK_BYTES, is_notebook
from bot.changes.numbered_trees import NumberedTrees, numbered_trees
from bot.changes.process import GitRefusal
from bot.changes.snapshot import Kind, Snapshot
from bot.domain.errors import InputError
from bot.domain.text import LEGACY, UTF_8, WIDE, encoding_of

MAX_CHANGE_FILES = 100_000
MISSING = "its content is missing from this clone; `git fetch --refetch --no-filter` downloads it"

_RAW_ROW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d+\0([^\0]*)|[A-Z])\0([^\0]*)\0")


@dataclass(frozen=True, slots=True)
class Version:
    """One side of a changed file."""

    path: str
    mode: str
    blob_id: str


@dataclass(frozen=True, slots=True)
class _Blob:
    size: int
    binary: bool
    binary_to_git: bool
    encoding: str


class _Reading(NamedTuple):
    """How one side of a changed file becomes its `View`."""

    blob_id: str
    encoding: str
    notebook: bool

    @property
    def is_verbatim(self) -> bool:
        return self.encoding == UTF_8 and not self.notebook


def load_change(git: Git, base: str, head: str, only: Container[str] | None = None) -> Change:
    """What changed from one tree-ish to another. For a pull request, `base` is the merge base."""
    before, after = GitSnapshot(git, base), GitSnapshot(git, head)
    # Listed first, since a listing stops at its limit. Git would hold the whole comparison before it printed any.
    if only is None and _touched(before, after) > MAX_CHANGE_FILES:
        raise InputError(f"The change touches over {MAX_CHANGE_FILES:,} files. Split it, or check its base branch.")
    files = [describe(old, new) for old, new in _changed(git, base, head)]
    files = [file for file in files if only is None or file.path in only or (file.old_path or "") in only]
    ids = (blob for file in files for blob in _regular_blobs(file) if blob)
    blobs = {blob: _examined(size, start) for blob, size, start in git.blobs(ids, MAX_FILE_BYTES)}
    files = [_classified(file, blobs) for file in files]
    return Change(_with_hunks(git, files, blobs), before, after)


def patch_id(file: FileChange) -> str:
    """A digest of what the author did to one file. Line numbers and context are left out, so a rebase keeps it."""
    opaque = file.binary or file.unreadable is not None or file.kind is not Kind.FILE
    content = file.blob_id if opaque and file.blob_id != file.old_blob_id else None
    new_executable = file.executable and file.status is Status.ADDED
    facts = [file.path, file.old_path, file.kind, file.old_kind, file.mode_change, new_executable, content]
    facts += file.encoding_change or ()
    digest = hashlib.sha256(json.dumps(facts).encode())
    for hunk in file.hunks:
        in_run = False
        for line in hunk.lines:
            changed = line.added or line.removed
            if changed:
                digest.update(json.dumps([in_run, line.added, line.text, line.ending]).encode())
            in_run = changed
    return digest.hexdigest()


def parse_raw(output: bytes) -> list[tuple[Version | None, Version | None]]:
    """The old and new side of each row of git's `--raw -z` output."""

    def version(path: bytes, mode: bytes, blob: bytes) -> Version | None:
        return Version(decode_path(path), mode.decode(), blob.decode()) if int(mode) else None

    return [
        (version(old_path or path, old_mode, old_blob), version(path, mode, blob))
        for old_mode, mode, old_blob, blob, old_path, path in _RAW_ROW.findall(output)
    ]


def describe(old: Version | None, new: Version | None) -> FileChange:
    """Everything about a changed file that does not depend on its content."""
    latest = new or old
    assert latest is not None
    mode_change = None
    if old and new:
        status = Status.MODIFIED if old.path == new.path else Status.RENAMED
        if old.mode != new.mode and kind_of(old.mode) is kind_of(new.mode):
            mode_change = old.mode, new.mode
    else:
        status = Status.ADDED if new else Status.DELETED
    return FileChange(
        path=latest.path,
        old_path=old.path if old else None,
        status=status,
        kind=kind_of(new.mode) if new else None,
        old_kind=kind_of(old.mode) if old else None,
        mode_change=mode_change,
        executable=new is not None and new.mode == "100755",
        blob_id=new.blob_id if new else None,
        old_blob_id=old.blob_id if old else None,
    )


def _touched(base: Snapshot, head: Snapshot) -> int:
    """At the least, since each removed file may have been renamed."""
    old, new = base.entries, head.entries
    return max(sum(old.get(path) != entry for path, entry in new.items()), sum(path not in new for path in old))


def _changed(git: Git, base: str, head: str) -> list[tuple[Version | None, Version | None]]:
    def compare(renames: str) -> bytes:
        options = ("-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", "-l1000", renames)
        return git.run("diff-tree", *options, "--end-of-options", base, head, "--")

    try:
        return parse_raw(compare("--find-renames"))
    except GitRefusal:
        # Likeness needs the blobs, which a partial clone may lack. Exact renames need only their ids.
        return parse_raw(compare("--find-renames=100%"))


def _regular_blobs(file: FileChange) -> BlobPair:
    return file.old_blob_id if file.old_kind is Kind.FILE else None, file.blob_id if file.kind is Kind.FILE else None


def _examined(size: int, start: bytes) -> _Blob:
    binary = is_binary(start)
    encoding = UTF_8 if binary or len(start) < size else encoding_of(start)
    return _Blob(size, binary, b"\0" in start[:SAMPLE_BYTES], encoding)


def _classified(file: FileChange, blobs: Mapping[str, _Blob]) -> FileChange:
    old, new = _regular_blobs(file)
    if (latest := new or old) and latest in blobs and blobs[latest].binary:
        return replace(file, binary=True)
    if old == new:
        return file
    if any(blob not in blobs for blob in (old, new) if blob):
        return replace(file, unreadable=MISSING)
    for blob, path in zip(_text_blobs(file, blobs), (file.old_path or "", file.path), strict=True):
        if blob and blobs[blob].size > max_bytes(path):
            return replace(file, unreadable=_larger_than(max_bytes(path)))
    return file


def _text_blobs(file: FileChange, blobs: Mapping[str, _Blob]) -> BlobPair:
    """Text that replaces a binary is all new."""
    old, new = _regular_blobs(file)
    return None if old and old in blobs and blobs[old].binary else old, new


def _larger_than(limit: int) -> str:
    return f"it is larger than {limit // 10**6} MB"


def _with_hunks(git: Git, files: list[FileChange], blobs: Mapping[str, _Blob]) -> tuple[FileChange, ...]:
    edited = (file for file in files if not file.binary and not file.unreadable and len(set(_regular_blobs(file))) > 1)
    readings = {file.path: _readings(file, blobs) for file in edited}
    with numbered_trees(git) as trees:
        views = _store_views(trees, (it for both in readings.values() for it in both if it), blobs)
        pairs = {
            path: (views[old][0] if old else None, views[new][0] if new else None)
            for path, (old, new) in readings.items()
            if all(it in views for it in (old, new) if it)
        }
        sizes = dict(views.values())
        differing = dict.fromkeys((old, new) for old, new in pairs.values() if old != new)
        # Smallest first, so that bulk data cannot crowd out source when a change passes the limits.
        results = diff_blobs(trees, sorted(differing, key=lambda pair: sum(sizes[blob] for blob in pair if blob)))

    def filled(file: FileChange) -> FileChange:
        if file.path not in readings:
            return file
        result = results.get(pairs[file.path], ()) if file.path in pairs else _larger_than(MAX_FILE_BYTES)
        if isinstance(result, str):
            return replace(file, unreadable=result)
        return _with_form(replace(file, hunks=result), blobs)

    return tuple(filled(file) for file in files)


def _readings(file: FileChange, blobs: Mapping[str, _Blob]) -> tuple[_Reading | None, _Reading | None]:
    old, new = (
        _Reading(blob, blobs[blob].encoding, is_notebook(path)) if blob else None
        for blob, path in zip(_text_blobs(file, blobs), (file.old_path or "", file.path), strict=True)
    )
    if old and new and old.encoding in LEGACY and new.encoding in LEGACY:
        # Both are guesses, and two different ones would show lines as changed that nobody touched.
        return old._replace(encoding=new.encoding), new
    return old, new


def _store_views(
    trees: NumberedTrees, readings: Iterable[_Reading], blobs: Mapping[str, _Blob]
) -> dict[_Reading, tuple[str, int]]:
    """The id and size of a blob that holds each one's view. One that is too large to hold is left out."""
    views: dict[_Reading, tuple[str, int]] = {}
    wanted: dict[str, list[_Reading]] = {}
    for reading in dict.fromkeys(readings):
        if reading.is_verbatim:
            views[reading] = reading.blob_id, blobs[reading.blob_id].size
        else:
            wanted.setdefault(reading.blob_id, []).append(reading)
    sizes: dict[_Reading, int] = {}

    def contents() -> Iterator[bytes]:
        for blob, size, content in trees.git.blobs(wanted, MAX_NOTEBOOK_BYTES):
            for reading in wanted[blob]:
                view = view_of(content, reading.notebook, reading.encoding if size <= MAX_FILE_BYTES else None)
                if view.fits(size):
                    sizes[reading] = len(view.content)
                    yield view.content

    ids = trees.store(contents())
    return views | {reading: (blob, size) for (reading, size), blob in zip(sizes.items(), ids, strict=True)}


def _with_form(file: FileChange, blobs: Mapping[str, _Blob]) -> FileChange:
    """With what its hunks do not show, since they compare views."""
    sides = [blobs[blob] for blob in _regular_blobs(file) if blob]
    encodings = tuple(dict.fromkeys(side.encoding for side in sides if not side.binary))
    recoded = len(encodings) == 2 and not set(encodings) <= set(LEGACY)
    notebook = is_notebook(file.path) or is_notebook(file.old_path or "")
    binary_to_git = any(side.binary_to_git or side.encoding in WIDE for side in sides)
    in_place = file.status is Status.MODIFIED and file.kind is file.old_kind and not file.mode_change
    return replace(
        file,
        encoding_change=(encodings[0], encodings[1]) if recoded else None,
        outputs_only=notebook and in_place and not file.hunks and not recoded,
        differs_from_git=notebook or recoded or binary_to_git,
    )
