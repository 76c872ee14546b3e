"""The diff model: a change is files, a file is hunks, and a hunk is numbered lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from bot.changes.snapshot import EntryKind, Snapshot, in_groups


class FileStatus(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"
    RENAMED = "renamed"


@dataclass(frozen=True, slots=True)
class DiffLine:
    text: str
    """Without the diff's marker and without the line ending."""
    old: int | None
    new: int | None
    ending: str = field(default="\n", compare=False)
    """LF or CRLF, or nothing at the end of a file that has no final newline."""

    @property
    def added(self) -> bool:
        return self.old is None

    @property
    def removed(self) -> bool:
        return self.new is None


@dataclass(frozen=True, slots=True)
class Hunk:
    """Changed lines with three lines of context, as GitHub shows them."""

    lines: tuple[DiffLine, ...]
    section: str = ""
    """Git's guess at the enclosing function."""


@dataclass(frozen=True)
class FileChange:
    path: str
    """At head; for a deleted file, where it was."""
    old_path: str | None
    """At base; None for an added file."""
    status: FileStatus
    hunks: tuple[Hunk, ...] = ()
    """Between the two sides' `FileView`s, of regular files only: one that became a link has just its removed lines."""
    kind: EntryKind | None = EntryKind.FILE
    """At head; None for a deleted file."""
    old_kind: EntryKind | None = EntryKind.FILE
    """At base; None for an added file."""
    mode_change: tuple[str, str] | None = None
    encoding_change: tuple[str, str] | None = None
    """The hunks compare text, so this is all that shows of a new encoding or byte order mark."""
    outputs_only: bool = False
    """It is a notebook of which nothing changed but outputs and metadata."""
    differs_from_git: bool = False
    """Git shows other hunks for it, as for a notebook, or none, as for UTF-16."""
    binary: bool = False
    """The content is not text, so it has no hunks. A stray NUL byte in source does not make it so."""
    unreadable: str | None = None
    """Why its lines could not be loaded, such as its size."""
    executable: bool = False
    """At head."""
    blob_id: str | None = None
    """At head; for a submodule, the commit that it points to."""
    old_blob_id: str | None = None

    @property
    def lines(self) -> Iterator[DiffLine]:
        return (line for hunk in self.hunks for line in hunk.lines)

    @cached_property
    def added(self) -> tuple[DiffLine, ...]:
        return tuple(line for line in self.lines if line.added)

    @cached_property
    def removed(self) -> tuple[DiffLine, ...]:
        return tuple(line for line in self.lines if line.removed)

    def shifted(self, number: int) -> int:
        """Returns the number at head of a line of the base, or of the line that took its place."""
        old = new = 0
        for line in self.lines:
            if line.old == number:
                return line.new or new + 1
            if line.old and line.old > number:
                break
            old, new = line.old or old, line.new or new
        return max(1, number + new - old)


@dataclass(frozen=True)
class Change:
    files: tuple[FileChange, ...]
    base: Snapshot
    """The merge base."""
    head: Snapshot

    @cached_property
    def by_path(self) -> dict[str, FileChange]:
        return {file.path: file for file in self.files}

    @cached_property
    def touched(self) -> frozenset[str]:
        """Every path that differs, a renamed file's old one included."""
        return frozenset(path for file in self.files for path in (file.path, file.old_path) if path)


def read_versions(
    change: Change, files: Sequence[FileChange]
) -> Iterator[tuple[FileChange, bytes | None, bytes | None]]:
    """Yields each file with its content at head and at base."""
    for group in in_groups(files, lambda file: change.head.size(file.path) + change.base.size(file.old_path or "")):
        head = change.head.read_many(file.path for file in group)
        base = change.base.read_many(file.old_path for file in group if file.old_path)
        yield from ((file, head.get(file.path), base.get(file.old_path or "")) for file in group)
