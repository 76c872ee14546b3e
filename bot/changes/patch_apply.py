"""Finds the trees before and after a diff, so that it can be reviewed with the whole repository around it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from bot.changes.change import Change, FileChange
from bot.changes.diff import Version, describe, load_change
from bot.changes.git import Git, decode_path, is_object_id
from bot.changes.patch_file import FilePatch
from bot.changes.process import GitRefusal


def change_in_repository(
    scratch: Git, patches: Sequence[FilePatch], trees: Sequence[str], subfolder: bytes
) -> Change | None:
    """The change, if one of `trees` already holds the diff or can take it. It may have been made in `subfolder`."""
    git = scratch.using(env={"GIT_INDEX_FILE": str(scratch.git_dir / "patched")})
    # A diff that only removes lines, without context, would seem to be held by any tree.
    checkable = any(b"\n " in patch.body or b"\n+" in patch.body for patch in patches)
    directions = (True, False) if checkable else (False, True)
    completed = [_with_blobs(git, patch) for patch in patches]
    placements = [completed, patches] if completed != list(patches) else [patches]
    placements += [[_below(subfolder, patch) for patch in each] for each in placements if subfolder]
    for loosely, placed, reverse, tree in product((False, True), placements, directions, trees):
        if other := _applied(git, tree, placed, reverse=reverse, loosely=loosely):
            change = load_change(scratch, other, tree) if reverse else load_change(scratch, tree, other)
            files = {file.path: file for file in (*binary_files(placed), *change.files)}
            return replace(change, files=tuple(files[path] for path in sorted(files)))
    return None


def binary_files(patches: Sequence[FilePatch]) -> list[FileChange]:
    """A diff names these without showing them."""

    def version(path: bytes | None, mode: str, blob_id: str) -> Version | None:
        return Version(decode_path(path), mode, blob_id) if path else None

    return [
        replace(
            describe(version(p.old_path, p.old_mode, p.blob_ids[0]), version(p.new_path, p.new_mode, p.blob_ids[1])),
            binary=True,
        )
        for p in patches
        if p.binary
    ]


def quoted(path: bytes) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in path)


def _with_blobs(git: Git, patch: FilePatch) -> FilePatch:
    """A patch that git can apply for a file that it calls binary, such as UTF-16, if both its versions are here."""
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


def _applied(git: Git, tree: str, patches: Sequence[FilePatch], *, reverse: bool, loosely: bool) -> str | None:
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
    except GitRefusal:
        return None
    return git.text("write-tree", "--missing-ok")


def _rendered(patch: FilePatch) -> bytes:
    """In git's own form, whatever form it came in."""
    old, new = patch.old_path or patch.new_path or b"", patch.new_path or patch.old_path or b""
    old_name, new_name = quoted(b"a/" + old), quoted(b"b/" + new)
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
        lines.append(b"%s from %s\n%s to %s" % (verb, quoted(old), verb, quoted(new)))
    if patch.body.startswith(b"@@"):
        lines.append(b"--- %s\n+++ %s" % (old_name, new_name))
    return b"\n".join(lines) + b"\n" + patch.body
