"""Read many files with few git calls and little memory."""

from collections.abc import Iterable, Iterator

from bot.changes.snapshot import Snapshot

_BYTES_AT_ONCE = 4_000_000


def read_each(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each path that exists, in order, with None for a file too large to hold."""
    for group in _groups(snapshot, paths):
        contents = snapshot.read_many(group)
        yield from ((path, contents.get(path)) for path in group)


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
