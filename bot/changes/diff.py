"""Loads the change between two trees."""

import hashlib
import json
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from bot.changes.change import Change, FileChange, Status
from bot.changes.content import MAX_FILE_BYTES, SAMPLE_BYTES, is_binary
from bot.changes.git import Git, decode_path
from bot.changes.git_snapshot import GitSnapshot, kind_of
from bot.changes.hunks import BlobPair, diff_blobs
from bot.changes.process import GitRefusal
from bot.changes.snapshot import Kind, Snapshot
from bot.domain.errors import InputError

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


def load_change(git: Git, base: str, head: str, only: Container[str] | None = None) -> Change:
    """What changed from one tree-ish to another. For a pull request, `base` is the merge base."""
    before, after = GitSnapshot(git, base), GitSnapshot(git, head)
    # Listed first, since a listing stops at its limit. Git would hold the whole comparison before it printed any.
    if only is None and _touched(before, after) > MAX_CHANGE_FILES:
        raise InputError(f"The change touches over {MAX_CHANGE_FILES:,} files. Split it, or check its base branch.")
    files = [describe(old, new) for old, new in _changed(git, base, head)]
    files = [file for file in files if only is None or file.path in only or (file.old_path or "") in only]
    ids = (blob for file in files for blob in _regular_blobs(file) if blob)
    blobs = {blob: _Blob(size, is_binary(start)) for blob, size, start in git.blobs(ids, SAMPLE_BYTES)}
    files = [_classified(file, blobs) for file in files]
    return Change(_with_hunks(git, files, blobs), before, after)


def patch_id(file: FileChange) -> str:
    """A digest of what the author did to one file. Line numbers and context are left out, so a rebase keeps it."""
    opaque = file.binary or file.unreadable is not None or file.kind is not Kind.FILE
    content = file.blob_id if opaque and file.blob_id != file.old_blob_id else None
    new_executable = file.executable and file.status is Status.ADDED
    facts = [file.path, file.old_path, file.kind, file.old_kind, file.mode_change, new_executable, content]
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


def _classified(file: FileChange, blobs: Mapping[str, _Blob]) -> FileChange:
    old, new = _regular_blobs(file)
    if (latest := new or old) and latest in blobs and blobs[latest].binary:
        return replace(file, binary=True)
    if old == new:
        return file
    if any(blob not in blobs for blob in (old, new) if blob):
        return replace(file, unreadable=MISSING)
    if any(blobs[blob].size > MAX_FILE_BYTES for blob in _text_blobs(file, blobs) if blob):
        return replace(file, unreadable=f"it is larger than {MAX_FILE_BYTES // 10**6} MB")
    return file


def _text_blobs(file: FileChange, blobs: Mapping[str, _Blob]) -> BlobPair:
    """Text that replaces a binary is all new."""
    old, new = _regular_blobs(file)
    return None if old and old in blobs and blobs[old].binary else old, new


def _with_hunks(git: Git, files: list[FileChange], blobs: Mapping[str, _Blob]) -> tuple[FileChange, ...]:
    pairs = {file.path: _text_blobs(file, blobs) for file in files if not file.binary and not file.unreadable}
    differing = dict.fromkeys((old, new) for old, new in pairs.values() if old != new)
    # Smallest first, so that bulk data cannot crowd out source when a change passes the limits.
    results = diff_blobs(git, sorted(differing, key=lambda pair: sum(blobs[blob].size for blob in pair if blob)))

    def filled(file: FileChange) -> FileChange:
        result = results.get(pairs.get(file.path, (None, None)), ())
        return replace(file, unreadable=result) if isinstance(result, str) else replace(file, hunks=result)

    return tuple(filled(file) for file in files)
