"""Read many files with few git calls and little memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from bot.changes.change import Change, FileChange
from bot.changes.snapshot import Snapshot

_BYTES_AT_ONCE = 4_000_000

T = TypeVar("T")


def read_each(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each path that exists, in order, with None for a file too large to hold."""
    existing = (path for path in dict.fromkeys(paths) if path in snapshot.entries)
    for group in _groups(existing, partial(_size, snapshot)):
        contents = snapshot.read_many(group)
        yield from ((path, contents.get(path)) for path in group)


def read_versions(
    change: Change, files: Sequence[FileChange]
) -> Iterator[tuple[FileChange, bytes | None, bytes | None]]:
    """Each file with its content at head and at base."""
    for group in _groups(files, lambda file: _size(change.head, file.path) + _size(change.base, file.old_path or "")):
        head = change.head.read_many(file.path for file in group)
        base = change.base.read_many(file.old_path for file in group if file.old_path)
        yield from ((file, head.get(file.path), base.get(file.old_path or "")) for file in group)


def within(snapshot: Snapshot, paths: Iterable[str], allowance: int) -> Iterator[str]:
    """As many of `paths` as fit in `allowance` bytes, favouring the first."""
    for path in paths:
        if (size := snapshot.entries[path].size) <= allowance:
            allowance -= size
            yield path


def _groups(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    group: list[T] = []
    size = 0
    for item in items:
        group.append(item)
        size += size_of(item)
        if size > _BYTES_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def _size(snapshot: Snapshot, path: str) -> int:
    entry = snapshot.entries.get(path)
    return entry.size if entry else 0
