"""Turns a diff file into a change.

If a tree of the repository holds the diff or can take it, the change has the whole repository around it. Otherwise its
snapshots hold only the lines that the hunks show, with blank lines between.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product

from bot.changes.change import Change, DiffLine, FileChange, Hunk
from bot.changes.content import MAX_FILE_BYTES, is_binary, is_notebook
from bot.changes.diff import FileVersion, describe_file, load_change, parse_hunks, why_too_large
from bot.changes.git import Git, GitCommandError, decode_path, is_object_id
from bot.changes.patch_file import FilePatch
from bot.changes.snapshot import EntryKind, GitSnapshot, Snapshot, kind_of
from bot.domain.errors import InputError
from bot.domain.text import WIDE, decode_text, encoding_of

MAX_PARTIAL_FILE_LINES = 2_000_000
"""In all its files, shown or not: a hunk of one line can claim to stand at line 999,999."""
_MAX_LINE_NUMBER = MAX_FILE_BYTES // 4


def change_in_repository(
    scratch: Git, patches: Sequence[FilePatch], trees: Sequence[str], subfolder: bytes
) -> Change | None:
    """Returns the change, if one of `trees` already holds the diff or `git apply` can put it there.

    The diff may have been made in `subfolder`.
    """
    git = scratch.using(env={"GIT_INDEX_FILE": str(scratch.git_dir / "patched")})
    # A diff that only removes lines, without context, would seem to be held by any tree.
    checkable = any(b"\n " in patch.body or b"\n+" in patch.body for patch in patches)
    directions = (True, False) if checkable else (False, True)
    completed = [_with_blobs(git, patch) for patch in patches]
    placements = [completed, patches] if completed != list(patches) else [patches]
    placements += [[_below(subfolder, patch) for patch in each] for each in placements if subfolder]
    for loosely, placed, reverse, tree in product((False, True), placements, directions, trees):
        if other := _apply_to_tree(git, tree, placed, reverse=reverse, loosely=loosely):
            change = load_change(scratch, other, tree) if reverse else load_change(scratch, tree, other)
            files = {file.path: file for file in (*_binary_files(placed), *change.files)}
            return replace(change, files=tuple(files[path] for path in sorted(files)))
    return None


def change_from_hunks(git: Git, patches: Sequence[FilePatch]) -> Change:
    """Builds the change from the hunks alone, since `git apply` cannot patch a file that it does not have."""
    # `git diff --text` cuts UTF-16 in the middle of its line endings.
    patches = [replace(p, binary=True) if is_binary(p.body) or encoding_of(p.body) in WIDE else p for p in patches]
    partials = _partial_files([patch for patch in patches if not patch.binary])
    before = _commit(git, "base", [partial.old for partial in partials])
    after = _commit(git, "head", [partial.new for partial in partials])
    base, head = GitSnapshot(git, before), GitSnapshot(git, after)
    files = {file.path: file for file in (*_binary_files(patches), *(_file_change(s, base, head) for s in partials))}
    if whole := {path for path in files if _shows_cells(base, path) or _shows_cells(head, path)}:
        files |= load_change(git, before, after, only=whole).by_path
    return Change(tuple(files[path] for path in sorted(files)), base, head)


def _binary_files(patches: Sequence[FilePatch]) -> list[FileChange]:
    """Describes the files that the diff names without showing them."""

    def version(path: bytes | None, mode: str, blob_id: str) -> FileVersion | None:
        return FileVersion(decode_path(path), mode, blob_id) if path else None

    return [
        replace(
            describe_file(
                version(p.old_path, p.old_mode, p.blob_ids[0]), version(p.new_path, p.new_mode, p.blob_ids[1])
            ),
            binary=True,
        )
        for p in patches
        if p.binary
    ]


def _with_blobs(git: Git, patch: FilePatch) -> FilePatch:
    """Makes the patch of a binary file, such as UTF-16, into one that git can apply if it has both versions."""
    ids = [name for name in patch.blob_ids if name.strip("0")]
    if not patch.binary or not ids or not all(re.fullmatch("[0-9a-f]{4,64}", name) for name in ids):
        return patch
    found = git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join(ids).encode()).split("\n")
    if not all(map(is_object_id, found)):
        return patch
    old, new = (dict(zip(ids, found, strict=True)).get(name, "0" * len(found[0])) for name in patch.blob_ids)
    return replace(patch, binary=False, body=f"index {old}..{new}\nBinary files a and b differ\n".encode())


def _below(folder: bytes, patch: FilePatch) -> FilePatch:
    old, new = (path and b"%s/%s" % (folder, path) for path in (patch.old_path, patch.new_path))
    return replace(patch, old_path=old, new_path=new)


def _apply_to_tree(git: Git, tree: str, patches: Sequence[FilePatch], *, reverse: bool, loosely: bool) -> str | None:
    """Returns the id of the tree with the patches applied, or None if they do not fit it."""
    text = b"".join(_rendered(patch) for patch in patches if not patch.binary)
    if not text:
        return tree
    options = ["--cached", "--whitespace=nowarn"]
    options += ["--reverse"] if reverse else []
    options += ["--ignore-whitespace"] if loosely else []  # Saving a diff can change its line endings.
    options += ["--unidiff-zero"] if b"\n " not in text else []
    git.run("read-tree", tree)
    try:
        git.run("apply", *options, stdin=text)
    except GitCommandError:
        return None
    return git.text("write-tree", "--missing-ok")


def _rendered(patch: FilePatch) -> bytes:
    """Writes the patch in git's own form, whatever form it came in."""
    old, new = patch.old_path or patch.new_path or b"", patch.new_path or patch.old_path or b""
    old_name, new_name = _quote_path(b"a/" + old), _quote_path(b"b/" + new)
    lines = [b"diff --git %s %s" % (old_name, new_name)]
    if patch.old_path is None:
        old_name = b"/dev/null"
        lines.append(f"new file mode {patch.new_mode}".encode())
    elif patch.new_path is None:
        new_name = b"/dev/null"
        lines.append(f"deleted file mode {patch.old_mode}".encode())
    elif patch.old_mode != patch.new_mode:
        lines.append(f"old mode {patch.old_mode}\nnew mode {patch.new_mode}".encode())
    if old != new:
        verb = b"copy" if patch.copied else b"rename"
        lines.append(b"%s from %s\n%s to %s" % (verb, _quote_path(old), verb, _quote_path(new)))
    if patch.body.startswith(b"@@"):
        lines.append(b"--- %s\n+++ %s" % (old_name, new_name))
    return b"\n".join(lines) + b"\n" + patch.body


def _quote_path(path: bytes) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in path)


@dataclass(eq=False, slots=True)
class _LineSlot:
    """One line of a file. A line that no patch changes is the same object before and after."""

    line: DiffLine | None = None
    """None until a hunk shows it."""


@dataclass
class _PartialVersion:
    path: bytes | None
    mode: str
    slots: list[_LineSlot] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        return self.path is not None and kind_of(self.mode) is EntryKind.FILE


@dataclass
class _PartialFile:
    """What the patches so far reveal of one file."""

    old: _PartialVersion
    new: _PartialVersion


def _shows_cells(snapshot: Snapshot, path: str) -> bool:
    """Whether the diff holds enough of a notebook for it to parse."""
    view = snapshot.view(path) if is_notebook(path) else None
    return view is not None and view.file_lines is not None


def _partial_files(patches: Sequence[FilePatch]) -> list[_PartialFile]:
    by_path: dict[bytes | None, _PartialFile] = {}
    parsed = [(patch, parse_hunks(decode_text(patch.body))) for patch in patches]
    if _lines_spanned(parsed) > MAX_PARTIAL_FILE_LINES:
        raise InputError(
            f"The diff's files have over {MAX_PARTIAL_FILE_LINES:,} lines, too many to review without their "
            "repository. Run this in a checkout that the diff applies to."
        )
    for patch, hunks in parsed:
        source = None if patch.copied else patch.old_path
        partial = by_path.pop(source or patch.new_path, None)
        partial = partial or _PartialFile(
            _PartialVersion(source, patch.old_mode), _PartialVersion(source, patch.old_mode)
        )
        _apply_hunks(partial, hunks)
        partial.new.path, partial.new.mode = patch.new_path, patch.new_mode
        by_path[patch.new_path or patch.old_path] = partial
    return [partial for partial in by_path.values() if partial.old.path or partial.new.path]


def _lines_spanned(parsed: Sequence[tuple[FilePatch, Sequence[Hunk]]]) -> int:
    """Counts the lines up to each file's last hunk. A file counts again for each patch, since each copies it."""
    lengths: dict[bytes | None, int] = {}
    total = 0
    for patch, hunks in parsed:
        numbers = (max(line.old or 0, line.new or 0) for hunk in hunks for line in hunk.lines)
        length = max(max(numbers, default=0), lengths.get(patch.old_path or patch.new_path, 0))
        lengths[patch.new_path or patch.old_path] = length
        total += min(length, _MAX_LINE_NUMBER)  # a higher number has a refusal of its own
    return total


def _apply_hunks(partial: _PartialFile, hunks: Sequence[Hunk]) -> None:
    before, after, used = partial.new.slots, list[_LineSlot](), 0
    for line in (line for hunk in hunks for line in hunk.lines):
        # How far into the earlier text this line lies.
        reach = line.old - 1 if line.old is not None else used + (line.new or 0) - 1 - len(after)
        if not used <= reach <= _MAX_LINE_NUMBER:
            raise InputError("The diff's line numbers are out of order or too high. Make it again with `git diff`.")
        unseen = [_LineSlot() for _ in range(reach + (not line.added) - len(before))]
        before += unseen
        partial.old.slots += unseen
        after += before[used:reach]
        used = reach
        slot = _LineSlot() if line.added else before[used]
        slot.line = line
        used += not line.added
        if not line.removed:
            after.append(slot)
    partial.new.slots = after + before[used:]


def _file_change(partial: _PartialFile, base: Snapshot, head: Snapshot) -> FileChange:
    def version(side: _PartialVersion, snapshot: Snapshot) -> FileVersion | None:
        if side.path is None:
            return None
        entry = snapshot.entries.get(path := decode_path(side.path))
        return FileVersion(path, side.mode, entry.blob_id if entry else "")

    old, new = (side.slots if side.is_text else [] for side in (partial.old, partial.new))
    runs = (Hunk(tuple(filter(None, run))) for _, run in groupby(_aligned(old, new), key=lambda line: line is None))
    hunks = tuple(hunk for hunk in runs if any(line.added or line.removed for line in hunk.lines))
    reason = why_too_large([len(line.text.encode()) for hunk in hunks for line in hunk.lines])
    file = describe_file(version(partial.old, base), version(partial.new, head))
    return replace(file, unreadable=reason) if reason else replace(file, hunks=hunks)


def _aligned(old: Sequence[_LineSlot], new: Sequence[_LineSlot]) -> Iterator[DiffLine | None]:
    """Yields every line in a diff's order, with None for those that were never shown."""
    kept = set(old) & set(new)
    old_done = new_done = 0
    while old_done < len(old) or new_done < len(new):
        removed = old_done < len(old) and old[old_done] not in kept
        added = not removed and new[new_done] not in kept
        line = (new[new_done] if added else old[old_done]).line
        old_done, new_done = old_done + (not added), new_done + (not removed)
        yield line and replace(line, old=None if added else old_done, new=None if removed else new_done)


def _commit(git: Git, name: str, sides: Sequence[_PartialVersion]) -> str:
    script = [f"commit refs/keeneye/{name}\nmark :1\ncommitter Keeneye <> 0 +0000\ndata 0\n".encode()]
    for side in sides:
        if side.path is None or kind_of(side.mode) is EntryKind.SUBMODULE:
            continue
        content = "".join(slot.line.text + slot.line.ending if slot.line else "\n" for slot in side.slots).encode()
        script.append(b"M %s inline %s\n" % (side.mode.encode(), _quote_path(side.path)))
        script.append(b"data %d\n%s\n" % (len(content), content))
    return git.text("fast-import", "--quiet", stdin=b"".join(script) + b"\nget-mark :1\n")
