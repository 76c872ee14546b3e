"""Read many files with few git calls and little memory."""

from collections.abc import Iterable, Iterator, Sequence

from bot.changes.change import Change, FileChange
from bot.changes.snapshot import Snapshot

_BYTES_AT_ONCE = 4_000_000
_FILES_AT_ONCE = 100


def read_each(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each path that exists, in order, with None for a file too large to hold."""
    for group in _groups(snapshot, paths):
        contents = snapshot.read_many(group)
        yield from ((path, contents.get(path)) for path in group)


def read_versions(
    change: Change, files: Sequence[FileChange]
) -> Iterator[tuple[FileChange, bytes | None, bytes | None]]:
    """Each file with its content at head and at base."""
    for start in range(0, len(files), _FILES_AT_ONCE):
        group = files[start : start + _FILES_AT_ONCE]
        head = change.head.read_many(file.path for file in group)
        base = change.base.read_many(file.old_path for file in group if file.old_path)
        yield from ((file, head.get(file.path), base.get(file.old_path or "")) for file in group)


def _groups(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for path in dict.fromkeys(paths):
        if entry := snapshot.entries.get(path):
            group.append(path)
            size += entry.size
        if size > _BYTES_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def within(snapshot: Snapshot, paths: Iterable[str], allowance: int) -> Iterator[str]:
    """As many of `paths` as fit in `allowance` bytes, favouring the first."""
    for path in paths:
        if (size := snapshot.entries[path].size) <= allowance:
            allowance -= size
            yield path
