"""The trusted files that describe CI, read within limits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from bot.changes.change import Change
from bot.changes.snapshot import Snapshot, decode
from bot.clock import working_time

MAX_FILE_BYTES = 200_000
MAX_SECONDS = 5

_Item = TypeVar("_Item")


class Repository:
    def __init__(self, trusted: Snapshot, change: Change) -> None:
        self.paths = trusted.entries
        self.edited = change.touched
        """CI runs the change's version of these, so the trusted one no longer says what runs."""
        self._trusted = trusted
        self._texts: dict[str, str] = {}
        self._deadline = working_time() + MAX_SECONDS

    def text(self, path: str) -> str:
        """The file's text, which is empty if it is missing or too large."""
        return self.texts([path])[path]

    def texts(self, paths: list[str]) -> dict[str, str]:
        self._texts |= read_small(self._trusted, (path for path in paths if path not in self._texts))
        return {path: self._texts.get(path, "") for path in paths}

    def listing(self, folder: str) -> set[str]:
        """The names in a folder, with those that the change adds. The root is `.`."""
        return self._listings.get(folder, set())

    @cached_property
    def _listings(self) -> dict[str, set[str]]:
        listings: dict[str, set[str]] = defaultdict(set)
        for path in (*self.paths, *self.edited):
            while path:
                path, _, name = path.rpartition("/")
                listings[path or "."].add(name)
        return listings

    def in_time(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """Yields `items` until the time for working out the boundary is spent."""
        return takewhile(lambda _: working_time() < self._deadline, items)


def read_small(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, str]:
    small = [path for path in paths if (entry := snapshot.entries.get(path)) and entry.size <= MAX_FILE_BYTES]
    contents = snapshot.read_many(small) if small else {}
    return {path: decode(content).replace("\r\n", "\n") for path, content in contents.items()}
