"""What is new in a pull request since it was last reviewed."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.changes.change import Change, FileChange, Hunk
from bot.changes.diff import patch_id
from bot.changes.snapshot import Snapshot
from bot.domain.value import Value


class Patch(Value):
    """Enough of one file's reviewed diff to recognise it, and its hunks, after the commits are gone."""

    id: str
    base_blob: str | None
    hunks: tuple[str, ...]


def patch_of(file: FileChange, base: Snapshot) -> Patch:
    return Patch(id=patch_id(file), base_blob=_blob(base, file.old_path), hunks=tuple(map(_digest, file.hunks)))


def increment(
    change: Change, files: Sequence[FileChange], reviewed: Mapping[str, Patch], pushed: Change | None
) -> list[FileChange]:
    """The parts of `files` that differ from the `reviewed` patches, and the files that were taken back.

    `pushed` leads from the reviewed head to this one, if the reviewed head can still be read.
    """
    steps = pushed.by_path if pushed else {}
    fresh = []
    for file in files:
        step = steps.get(file.path)
        seen = reviewed.get(step.old_path or "") if step else reviewed.get(file.path)
        if seen is None:
            fresh.append(file)
        elif step and not step.unreadable and seen.base_blob == _blob(change.base, file.old_path):
            fresh.append(step)  # the base branch left this file alone, so every difference is the author's
        elif seen.id == patch_id(file):
            continue
        elif unseen := tuple(hunk for hunk in file.hunks if _digest(hunk) not in seen.hunks):
            fresh.append(replace(file, hunks=unseen))
        elif step or not pushed:
            fresh.append(file)  # a hunk was taken back, and what is left may have depended on it
    taken_back = [
        step
        for path, step in steps.items()
        if path in reviewed and path not in change.by_path and reviewed[path].base_blob == _blob(change.head, path)
    ]
    return fresh + taken_back


def _blob(snapshot: Snapshot, path: str | None) -> str | None:
    entry = snapshot.entries.get(path) if path else None
    return entry.blob_id if entry else None


def _digest(hunk: Hunk) -> str:
    changed = "\n".join(f"{'-+'[line.added]}{line.text}" for line in hunk.lines if line.added or line.removed)
    return hashlib.sha256(changed.encode(errors="replace")).hexdigest()[:16]
