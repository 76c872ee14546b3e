"""Loads the change between two trees. All its hunks come from one run of git, within fixed limits on memory."""

import hashlib
import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, NamedTuple

from unidiff import patch as unidiff
from unidiff.constants import LINE_TYPE_NO_NEWLINE

from bot.changes.change import Change, DiffLine, FileChange, FileStatus, Hunk
from bot.changes.content import (
    MAX_FILE_BYTES,
    MAX_NOTEBOOK_BYTES,
    SAMPLE_BYTES,
    is_binary,
    is_notebook,
    max_bytes,
    view_of,
)
from bot.changes.git import Git, GitCommandError, NumberedTrees, decode_path, numbered_trees
from bot.changes.snapshot import EntryKind, GitSnapshot, Snapshot, decode, kind_of
from bot.domain.errors import InputError
from bot.domain.text import LEGACY, UTF_8, WIDE, encoding_of

MAX_PATCH_BYTES, MAX_PATCH_LINES = 1_000_000, 50_000
"""For one file."""
MAX_LINE_BYTES = 200_000
"""A line is never split between batches, so it has to fit in one request."""
MAX_CHANGE_BYTES, MAX_CHANGE_LINES = 32_000_000, 400_000
"""For all the files of one change."""

BlobPair = tuple[str | None, str | None]
"""The old and the new blob's id. None stands for no text at all."""

_FILE_HEADER = re.compile(rb"diff --git a/(\d+) ")

MAX_CHANGE_FILES = 100_000
MISSING_CONTENT = "its content is missing from this clone; `git fetch --refetch --no-filter` downloads it"

_RAW_ROW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d+\0([^\0]*)|[A-Z])\0([^\0]*)\0")


@dataclass(frozen=True, slots=True)
class FileVersion:
    """One side of a changed file."""

    path: str
    mode: str
    blob_id: str


@dataclass(frozen=True, slots=True)
class _BlobInfo:
    size: int
    binary: bool
    binary_to_git: bool
    encoding: str


class _ViewSource(NamedTuple):
    """How one side of a changed file becomes its `FileView`."""

    blob_id: str
    encoding: str
    notebook: bool

    @property
    def is_verbatim(self) -> bool:
        return self.encoding == UTF_8 and not self.notebook


@dataclass
class _RawPatch:
    number: int
    size: int = 0
    lines: list[bytes] = field(default_factory=list)

    @property
    def too_large(self) -> bool:
        return self.size > MAX_PATCH_BYTES or len(self.lines) > MAX_PATCH_LINES


def load_change(git: Git, base: str, head: str, only: Container[str] | None = None) -> Change:
    """Loads what changed from one tree-ish to another. For a pull request, `base` is the merge base."""
    before, after = GitSnapshot(git, base), GitSnapshot(git, head)
    # Listed first, since a listing stops at its limit. Git would hold the whole comparison before it printed any.
    if only is None and _count_touched(before, after) > MAX_CHANGE_FILES:
        raise InputError(f"The change touches over {MAX_CHANGE_FILES:,} files. Split it, or check its base branch.")
    files = [describe_file(old, new) for old, new in _changed_versions(git, base, head)]
    files = [file for file in files if only is None or file.path in only or (file.old_path or "") in only]
    ids = (blob for file in files for blob in _regular_blobs(file) if blob)
    blobs = {blob: _blob_info(size, start) for blob, size, start in git.blobs(ids, MAX_FILE_BYTES)}
    files = [_classified(file, blobs) for file in files]
    return Change(_with_hunks(git, files, blobs), before, after)


def patch_id(file: FileChange) -> str:
    """Hashes what the author did to one file. Line numbers and context are left out, so a rebase keeps the hash."""
    opaque = file.binary or file.unreadable is not None or file.kind is not EntryKind.FILE
    content = file.blob_id if opaque and file.blob_id != file.old_blob_id else None
    new_executable = file.executable and file.status is FileStatus.ADDED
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


def describe_file(old: FileVersion | None, new: FileVersion | None) -> FileChange:
    """Fills in everything about a changed file that does not depend on its content."""
    latest = new or old
    assert latest is not None
    mode_change = None
    if old and new:
        status = FileStatus.MODIFIED if old.path == new.path else FileStatus.RENAMED
        if old.mode != new.mode and kind_of(old.mode) is kind_of(new.mode):
            mode_change = old.mode, new.mode
    else:
        status = FileStatus.ADDED if new else FileStatus.DELETED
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


def parse_raw(output: bytes) -> list[tuple[FileVersion | None, FileVersion | None]]:
    """Returns the old and new side of each row of git's `--raw -z` output."""

    def version(path: bytes, mode: bytes, blob: bytes) -> FileVersion | None:
        return FileVersion(decode_path(path), mode.decode(), blob.decode()) if int(mode) else None

    return [
        (version(old_path or path, old_mode, old_blob), version(path, mode, blob))
        for old_mode, mode, old_blob, blob, old_path, path in _RAW_ROW.findall(output)
    ]


def parse_hunks(body: str) -> tuple[Hunk, ...]:
    """Parses one file's patch, from its first `@@` on."""
    (file,) = unidiff.PatchSet(f"--- a\n+++ b\n{body}")
    return tuple(Hunk(_diff_lines(hunk), hunk.section_header.strip()) for hunk in file)


def why_too_large(line_sizes: Sequence[int]) -> str | None:
    """Says why one file's diff, with lines of these sizes, is too much to review, or returns None."""
    if sum(line_sizes) > MAX_PATCH_BYTES or len(line_sizes) > MAX_PATCH_LINES:
        return f"its diff is over {MAX_PATCH_BYTES // 10**6} MB or {MAX_PATCH_LINES:,} lines"
    if max(line_sizes, default=0) > MAX_LINE_BYTES:
        return f"its diff has a line of over {MAX_LINE_BYTES // 1000} kB"
    return None


def _count_touched(base: Snapshot, head: Snapshot) -> int:
    """Returns a lower bound on the number of changed files. Each removed file may have been renamed."""
    old, new = base.entries, head.entries
    return max(sum(old.get(path) != entry for path, entry in new.items()), sum(path not in new for path in old))


def _changed_versions(git: Git, base: str, head: str) -> list[tuple[FileVersion | None, FileVersion | None]]:
    def compare(renames: str) -> bytes:
        options = ("-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", "-l1000", renames)
        return git.run("diff-tree", *options, "--end-of-options", base, head, "--")

    try:
        return parse_raw(compare("--find-renames"))
    except GitCommandError:
        # Likeness needs the blobs, which a partial clone may lack. Exact renames need only their ids.
        return parse_raw(compare("--find-renames=100%"))


def _regular_blobs(file: FileChange) -> BlobPair:
    return (
        file.old_blob_id if file.old_kind is EntryKind.FILE else None,
        file.blob_id if file.kind is EntryKind.FILE else None,
    )


def _blob_info(size: int, start: bytes) -> _BlobInfo:
    binary = is_binary(start)
    encoding = UTF_8 if binary or len(start) < size else encoding_of(start)
    return _BlobInfo(size, binary, b"\0" in start[:SAMPLE_BYTES], encoding)


def _classified(file: FileChange, blobs: Mapping[str, _BlobInfo]) -> FileChange:
    old, new = _regular_blobs(file)
    if (latest := new or old) and latest in blobs and blobs[latest].binary:
        return replace(file, binary=True)
    if old == new:
        return file
    if any(blob not in blobs for blob in (old, new) if blob):
        return replace(file, unreadable=MISSING_CONTENT)
    for blob, path in zip(_text_blobs(file, blobs), (file.old_path or "", file.path), strict=True):
        if blob and blobs[blob].size > max_bytes(path):
            return replace(file, unreadable=_larger_than(max_bytes(path)))
    return file


def _text_blobs(file: FileChange, blobs: Mapping[str, _BlobInfo]) -> BlobPair:
    """Returns the blobs to compare as text. Text that replaces a binary is all new."""
    old, new = _regular_blobs(file)
    return None if old and old in blobs and blobs[old].binary else old, new


def _larger_than(limit: int) -> str:
    return f"it is larger than {limit // 10**6} MB"


def _with_hunks(git: Git, files: list[FileChange], blobs: Mapping[str, _BlobInfo]) -> tuple[FileChange, ...]:
    edited = (file for file in files if not file.binary and not file.unreadable and len(set(_regular_blobs(file))) > 1)
    sources = {file.path: _view_sources(file, blobs) for file in edited}
    with numbered_trees(git) as trees:
        views = _store_views(trees, (it for both in sources.values() for it in both if it), blobs)
        pairs = {
            path: (views[old][0] if old else None, views[new][0] if new else None)
            for path, (old, new) in sources.items()
            if all(it in views for it in (old, new) if it)
        }
        sizes = dict(views.values())
        differing = dict.fromkeys((old, new) for old, new in pairs.values() if old != new)
        # Smallest first, so that bulk data cannot crowd out source when a change passes the limits.
        results = _diff_blobs(trees, sorted(differing, key=lambda pair: sum(sizes[blob] for blob in pair if blob)))

    def filled(file: FileChange) -> FileChange:
        if file.path not in sources:
            return file
        result = results.get(pairs[file.path], ()) if file.path in pairs else _larger_than(MAX_FILE_BYTES)
        if isinstance(result, str):
            return replace(file, unreadable=result)
        return _with_encoding_facts(replace(file, hunks=result), blobs)

    return tuple(filled(file) for file in files)


def _view_sources(file: FileChange, blobs: Mapping[str, _BlobInfo]) -> tuple[_ViewSource | None, _ViewSource | None]:
    old, new = (
        _ViewSource(blob, blobs[blob].encoding, is_notebook(path)) if blob else None
        for blob, path in zip(_text_blobs(file, blobs), (file.old_path or "", file.path), strict=True)
    )
    if old and new and old.encoding in LEGACY and new.encoding in LEGACY:
        # Both are guesses, and two different ones would show lines as changed that nobody touched.
        return old._replace(encoding=new.encoding), new
    return old, new


def _store_views(
    trees: NumberedTrees, sources: Iterable[_ViewSource], blobs: Mapping[str, _BlobInfo]
) -> dict[_ViewSource, tuple[str, int]]:
    """Stores each view as a blob, and returns its id and size. One that is too large to hold is left out."""
    views: dict[_ViewSource, tuple[str, int]] = {}
    wanted: dict[str, list[_ViewSource]] = {}
    for source in dict.fromkeys(sources):
        if source.is_verbatim:
            views[source] = source.blob_id, blobs[source.blob_id].size
        else:
            wanted.setdefault(source.blob_id, []).append(source)
    sizes: dict[_ViewSource, int] = {}

    def contents() -> Iterator[bytes]:
        for blob, size, content in trees.git.blobs(wanted, MAX_NOTEBOOK_BYTES):
            for source in wanted[blob]:
                view = view_of(content, source.notebook, source.encoding if size <= MAX_FILE_BYTES else None)
                if view.fits(size):
                    sizes[source] = len(view.content)
                    yield view.content

    ids = trees.store(contents())
    return views | {source: (blob, size) for (source, size), blob in zip(sizes.items(), ids, strict=True)}


def _with_encoding_facts(file: FileChange, blobs: Mapping[str, _BlobInfo]) -> FileChange:
    """Adds what the file's hunks do not show, since they compare views."""
    sides = [blobs[blob] for blob in _regular_blobs(file) if blob]
    encodings = tuple(dict.fromkeys(side.encoding for side in sides if not side.binary))
    recoded = len(encodings) == 2 and not set(encodings) <= set(LEGACY)
    notebook = is_notebook(file.path) or is_notebook(file.old_path or "")
    binary_to_git = any(side.binary_to_git or side.encoding in WIDE for side in sides)
    in_place = file.status is FileStatus.MODIFIED and file.kind is file.old_kind and not file.mode_change
    return replace(
        file,
        encoding_change=(encodings[0], encodings[1]) if recoded else None,
        outputs_only=notebook and in_place and not file.hunks and not recoded,
        differs_from_git=notebook or recoded or binary_to_git,
    )


def _diff_blobs(trees: NumberedTrees, pairs: Sequence[BlobPair]) -> dict[BlobPair, tuple[Hunk, ...] | str]:
    """Returns each pair's hunks, or why they were not loaded. Earlier pairs have first claim on the limits."""
    if not pairs:
        return {}
    results: dict[BlobPair, tuple[Hunk, ...] | str] = {}
    bytes_left, lines_left = MAX_CHANGE_BYTES, MAX_CHANGE_LINES
    for patch in _patches(trees, pairs):
        pair = pairs[patch.number]
        if reason := why_too_large([len(line) for line in patch.lines]):
            results[pair] = reason
        elif patch.size > bytes_left or len(patch.lines) > lines_left:
            results[pair] = f"the whole diff is over {MAX_CHANGE_BYTES // 10**6} MB or {MAX_CHANGE_LINES:,} lines"
        else:
            bytes_left, lines_left = bytes_left - patch.size, lines_left - len(patch.lines)
            results[pair] = parse_hunks(decode(b"".join(patch.lines)))
    return results


def _patches(trees: NumberedTrees, pairs: Sequence[BlobPair]) -> Iterator[_RawPatch]:
    old, new = (trees.tree(blobs) for blobs in zip(*pairs, strict=True))
    options = ("--patch", "--text", "--unified=3", "--no-renames", "--no-ext-diff", "--no-textconv")
    with trees.git.stream("diff-tree", *options, old, new) as output:
        yield from _split_patches(output)


def _split_patches(output: IO[bytes]) -> Iterator[_RawPatch]:
    patch = None
    for line in output:
        if header := _FILE_HEADER.match(line):
            if patch:
                yield patch
            patch = _RawPatch(int(header[1]))
        elif patch and not patch.too_large and (patch.lines or line.startswith(b"@@")):
            patch.size += len(line)
            patch.lines.append(line)
    if patch:
        yield patch


def _diff_lines(hunk: unidiff.Hunk) -> tuple[DiffLine, ...]:
    lines: list[DiffLine] = []
    for line in hunk:
        if line.source_line_no is not None or line.target_line_no is not None:
            ending = "\r\n" if line.value.endswith("\r\n") else "\n"
            lines.append(DiffLine(line.value.removesuffix(ending), line.source_line_no, line.target_line_no, ending))
        elif line.line_type == LINE_TYPE_NO_NEWLINE and lines:
            last = lines.pop()
            lines.append(DiffLine(last.text, last.old, last.new, last.ending.removesuffix("\n")))
    return tuple(lines)
