"""What is new in a pull request since it was last reviewed."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from bot.changes.change import Change, FileChange, Hunk
from bot.changes.diff import patch_id
from bot.changes.snapshot import Snapshot
from bot.domain.value import Value


class EditDigest(Value):
    """Digests of one unbroken run of changed lines, and of the line on each side: the same text in another place is
    another edit."""

    above: str
    text: str
    below: str
    removed: str
    added: str


class ReviewedPatch(Value):
    """Enough of one file's reviewed diff to recognise it, and its edits, after the commits are gone."""

    id: str
    base_blob: str | None
    edits: tuple[EditDigest, ...]
    uses: Mapping[str, str] | None = None
    """The digest of each definition that its code uses, by address. None if they were not recorded."""


def patch_of(file: FileChange, base: Snapshot, uses: Mapping[str, str]) -> ReviewedPatch:
    return ReviewedPatch(
        id=patch_id(file), base_blob=_blob(base, file.old_path), edits=tuple(_edits(*file.hunks)), uses=uses
    )


@dataclass(frozen=True)
class Increment:
    """A change, set against the patches that were reviewed. When in doubt, a file's whole diff is new."""

    change: Change
    reviewed: Mapping[str, ReviewedPatch]
    pushed: Change | None
    """From the reviewed head to this one, if the reviewed head can still be read."""

    def patch_for(self, file: FileChange) -> ReviewedPatch | None:
        """What was reviewed of the file, perhaps under another name."""
        step = self._steps.get(file.path)
        return self.reviewed.get(step.old_path or "" if step else file.path)

    def pushed_by_author(self, file: FileChange) -> FileChange | None:
        """What the push did to a reviewed file that the base branch left alone."""
        seen, step = self.patch_for(file), self._steps.get(file.path)
        if seen and step and not step.unreadable and seen.base_blob == _blob(self.change.base, file.old_path):
            return step
        return None

    def new_in(self, file: FileChange) -> list[FileChange]:
        """The parts of the file's diff that were not reviewed, and the edits to it that were taken back."""
        seen, step = self.patch_for(file), self._steps.get(file.path)
        if seen is None:
            return [file]
        if authors := self.pushed_by_author(file):
            return [] if authors.outputs_only else [authors]
        edits = list(_edits(*file.hunks))
        before, now = Counter(seen.edits), Counter(edits)
        if seen.id == patch_id(file) and (before == now or (step and _in_place(seen.edits, edits, step))):
            return []
        if before < now:
            return _part_with(file, (now - before).__contains__)
        return self.all_of(file)

    def all_of(self, file: FileChange) -> list[FileChange]:
        """The file's whole diff, and the reviewed edits that it has lost, as far as the push shows them."""
        seen, step = self.patch_for(file), self._steps.get(file.path)
        if not seen or not step:
            return [file]
        if not self.pushed_by_author(file):
            return [file, *_undoing(step, Counter(seen.edits) - Counter(_edits(*file.hunks)))]
        shown = {edit.removed for edit in _edits(*file.hunks)} | {_digest([])}
        return [file, *_part_with(step, lambda edit: edit.removed not in shown)]

    def taken_back(self) -> list[FileChange]:
        """What the push undid in reviewed files that have left the change."""
        return [
            part
            for step, seen in self._departures()
            for part in ([step] if self._is_as_it_was(step, seen) else _undoing(step, seen.edits))
        ]

    def lost_files(self) -> list[str]:
        """The reviewed files that have left the change in a way that no diff shows in full."""
        if not self.pushed:
            return [path for path in self.reviewed if path not in self.change.by_path]
        return [step.path for step, seen in self._departures() if not self._is_as_it_was(step, seen)]

    @cached_property
    def base_may_have_moved(self) -> bool:
        """False only if the author's own edits explain every difference between the two heads."""
        if not self.pushed:
            return True
        old, base, head = self.pushed.base, self.change.base, self.change.head
        old_paths = {file.path: file.old_path for file in self.change.files}
        others = (old.entries.keys() | head.entries.keys()) - self.reviewed.keys()
        return any(
            seen.base_blob != _blob(base, old_paths.get(path, path)) for path, seen in self.reviewed.items()
        ) or any(_blob(old, path) not in (_blob(head, path), _blob(base, path)) for path in others)

    @property
    def _steps(self) -> Mapping[str, FileChange]:
        return self.pushed.by_path if self.pushed else {}

    def _departures(self) -> Iterator[tuple[FileChange, ReviewedPatch]]:
        for path, step in self._steps.items():
            if path not in self.change.by_path and (seen := self.reviewed.get(step.old_path or path)):
                yield step, seen

    def _is_as_it_was(self, step: FileChange, seen: ReviewedPatch) -> bool:
        return not step.unreadable and seen.base_blob == _blob(self.change.head, step.path)


def _in_place(before: Sequence[EditDigest], now: Sequence[EditDigest], step: FileChange) -> bool:
    """The base branch may change the line on one side of an edit. A move changes both, or shows in the push."""
    anchored = all(old.above == new.above or old.below == new.below for old, new in zip(before, now, strict=True))
    return anchored and not step.unreadable and not _undoing(step, before)


def _undoing(step: FileChange, edits: Collection[EditDigest]) -> list[FileChange]:
    opposites = {(edit.added, edit.removed) for edit in edits}
    return _part_with(step, lambda edit: (edit.removed, edit.added) in opposites)


def _part_with(file: FileChange, wanted: Callable[[EditDigest], bool]) -> list[FileChange]:
    hunks = tuple(hunk for hunk in file.hunks if any(map(wanted, _edits(hunk))))
    return [replace(file, hunks=hunks)] if hunks else []


def _edits(*hunks: Hunk) -> Iterator[EditDigest]:
    for hunk in hunks:
        start = 0
        for changed, group in groupby(hunk.lines, lambda line: line.added or line.removed):
            run = list(group)
            end = start + len(run)
            if changed:
                yield EditDigest(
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
