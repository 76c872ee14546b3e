"""Works out what is new in a pull request since it was last reviewed."""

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
        """Returns what was reviewed of the file, perhaps under another name."""
        pushed_file = self._pushed_files.get(file.path)
        return self.reviewed.get(pushed_file.old_path or "" if pushed_file else file.path)

    def pushed_by_author(self, file: FileChange) -> FileChange | None:
        """Returns what the push did to a reviewed file, if the base branch left that file alone."""
        patch, pushed_file = self.patch_for(file), self._pushed_files.get(file.path)
        if (
            patch
            and pushed_file
            and not pushed_file.unreadable
            and patch.base_blob == _blob(self.change.base, file.old_path)
        ):
            return pushed_file
        return None

    def new_in(self, file: FileChange) -> list[FileChange]:
        """Returns the parts of the file's diff that were not reviewed, and the edits to it that were reverted."""
        patch, pushed_file = self.patch_for(file), self._pushed_files.get(file.path)
        if patch is None:
            return [file]
        if own_edit := self.pushed_by_author(file):
            return [] if own_edit.outputs_only else [own_edit]
        edits = list(_edits(*file.hunks))
        before, now = Counter(patch.edits), Counter(edits)
        if patch.id == patch_id(file) and (
            before == now or (pushed_file and _in_place(patch.edits, edits, pushed_file))
        ):
            return []
        if before < now:
            return _part_with(file, (now - before).__contains__)
        return self.all_of(file)

    def all_of(self, file: FileChange) -> list[FileChange]:
        """Returns the file's whole diff, and the reviewed edits that it has lost, as far as the push shows them."""
        patch, pushed_file = self.patch_for(file), self._pushed_files.get(file.path)
        if not patch or not pushed_file:
            return [file]
        if not self.pushed_by_author(file):
            return [file, *_undoing(pushed_file, Counter(patch.edits) - Counter(_edits(*file.hunks)))]
        shown = {edit.removed for edit in _edits(*file.hunks)} | {_digest([])}
        return [file, *_part_with(pushed_file, lambda edit: edit.removed not in shown)]

    def reverted(self) -> list[FileChange]:
        """Returns what the push undid in reviewed files that have left the change."""
        return [
            part
            for pushed_file, patch in self._files_that_left()
            for part in (
                [pushed_file] if self._is_as_it_was(pushed_file, patch) else _undoing(pushed_file, patch.edits)
            )
        ]

    def lost_files(self) -> list[str]:
        """Lists the reviewed files that have left the change in a way that no diff shows in full."""
        if not self.pushed:
            return [path for path in self.reviewed if path not in self.change.by_path]
        return [
            pushed_file.path
            for pushed_file, patch in self._files_that_left()
            if not self._is_as_it_was(pushed_file, patch)
        ]

    @cached_property
    def base_may_have_moved(self) -> bool:
        """Whether the two heads may differ by more than the author's own edits."""
        if not self.pushed:
            return True
        old, base, head = self.pushed.base, self.change.base, self.change.head
        old_paths = {file.path: file.old_path for file in self.change.files}
        others = (old.entries.keys() | head.entries.keys()) - self.reviewed.keys()
        return any(
            patch.base_blob != _blob(base, old_paths.get(path, path)) for path, patch in self.reviewed.items()
        ) or any(_blob(old, path) not in (_blob(head, path), _blob(base, path)) for path in others)

    @property
    def _pushed_files(self) -> Mapping[str, FileChange]:
        return self.pushed.by_path if self.pushed else {}

    def _files_that_left(self) -> Iterator[tuple[FileChange, ReviewedPatch]]:
        for path, pushed_file in self._pushed_files.items():
            if path not in self.change.by_path and (patch := self.reviewed.get(pushed_file.old_path or path)):
                yield pushed_file, patch

    def _is_as_it_was(self, pushed_file: FileChange, patch: ReviewedPatch) -> bool:
        return not pushed_file.unreadable and patch.base_blob == _blob(self.change.head, pushed_file.path)


def _in_place(before: Sequence[EditDigest], now: Sequence[EditDigest], pushed_file: FileChange) -> bool:
    """Whether each edit still stands where it was reviewed.

    The base branch may change the line on one side of an edit. A move changes both, or shows in the push.
    """
    anchored = all(old.above == new.above or old.below == new.below for old, new in zip(before, now, strict=True))
    return anchored and not pushed_file.unreadable and not _undoing(pushed_file, before)


def _undoing(pushed_file: FileChange, edits: Collection[EditDigest]) -> list[FileChange]:
    opposites = {(edit.added, edit.removed) for edit in edits}
    return _part_with(pushed_file, lambda edit: (edit.removed, edit.added) in opposites)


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
