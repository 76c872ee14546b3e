"""What is new in a pull request since it was last reviewed."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from bot.changes.change import Change, FileChange, Hunk
from bot.changes.diff import patch_id
from bot.changes.snapshot import Snapshot
from bot.domain.value import Value


class Edit(Value):
    """Digests of one unbroken run of changed lines, and of the line on each side: the same text in another place is
    another edit."""

    above: str
    text: str
    below: str
    removed: str
    added: str


class Patch(Value):
    """Enough of one file's reviewed diff to recognise it, and its edits, after the commits are gone."""

    id: str
    base_blob: str | None
    edits: tuple[Edit, ...]


def patch_of(file: FileChange, base: Snapshot) -> Patch:
    return Patch(id=patch_id(file), base_blob=_blob(base, file.old_path), edits=tuple(_edits(*file.hunks)))


def increment(
    change: Change, files: Sequence[FileChange], reviewed: Mapping[str, Patch], pushed: Change | None
) -> list[FileChange]:
    """The parts of `files` that differ from the `reviewed` patches, and what was taken back.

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
        elif pushed and not step:  # only the base has moved
            fresh += _making(file, Counter(_edits(*file.hunks)) - Counter(seen.edits))
        else:
            fresh += _authors_part(file, seen, step)
    for path, step in steps.items():
        if path not in change.by_path and (seen := reviewed.get(step.old_path or path)):
            fresh += [step] if seen.base_blob == _blob(change.head, path) else _undoing(step, seen.edits)
    return fresh


def _authors_part(file: FileChange, seen: Patch, step: FileChange | None) -> list[FileChange]:
    """Where the base branch may have changed the file too, and its work is not to be reviewed."""
    edits, same_text = list(_edits(*file.hunks)), seen.id == patch_id(file)
    before, now = Counter(seen.edits), Counter(edits)
    if before == now:
        return [] if same_text else [file]
    if same_text and step and not step.unreadable and _in_place(seen.edits, edits, step):
        return []
    gone = before - now
    parts = _making(file, now - before) + (_undoing(step, gone) if step else [])
    # An edit that was taken back cannot always be shown, and what is left may have depended on it.
    return parts if sum(len(part.hunks) for part in parts) >= gone.total() else [file]


def _in_place(before: Sequence[Edit], now: Sequence[Edit], step: FileChange) -> bool:
    """The base branch may change the line on one side of an edit. A move changes both, or shows in the push."""
    anchored = all(old.above == new.above or old.below == new.below for old, new in zip(before, now, strict=True))
    return anchored and not _undoing(step, before)


def _making(file: FileChange, edits: Collection[Edit]) -> list[FileChange]:
    return _part_with(file, lambda edit: edit in edits)


def _undoing(step: FileChange, edits: Collection[Edit]) -> list[FileChange]:
    opposites = {(edit.added, edit.removed) for edit in edits}
    return _part_with(step, lambda edit: (edit.removed, edit.added) in opposites)


def _part_with(file: FileChange, wanted: Callable[[Edit], bool]) -> list[FileChange]:
    hunks = tuple(hunk for hunk in file.hunks if any(map(wanted, _edits(hunk))))
    return [replace(file, hunks=hunks)] if hunks else []


def _edits(*hunks: Hunk) -> Iterator[Edit]:
    for hunk in hunks:
        start = 0
        for changed, group in groupby(hunk.lines, lambda line: line.added or line.removed):
            run = list(group)
            end = start + len(run)
            if changed:
                yield Edit(
                    above=_digest([line.text for line in hunk.lines[max(0, start - 1) : start]]),
                    text=_digest([(line.added, line.text) for line in run]),
                    below=_digest([line.text for line in hunk.lines[end : end + 1]]),
                    # Sorted, since git may begin the run that takes this one back at another of its lines.
                    removed=_digest(sorted(line.text for line in run if line.removed)),
                    added=_digest(sorted(line.text for line in run if line.added)),
                )
            start = end


def _blob(snapshot: Snapshot, path: str | None) -> str | None:
    entry = snapshot.entries.get(path) if path else None
    return entry.blob_id if entry else None


def _digest(lines: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(lines).encode()).hexdigest()[:12]
