"""The trusted files that CI is described in, read within limits."""

import posixpath
import re
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from bot.changes.snapshot import Kind, Snapshot, decode
from bot.clock import working_time
from bot.policy.ci.data import UNKNOWN, parse

ROOT = "/\x01"
"""The checkout's absolute path, for commands that ask for one."""

MAX_FILE_BYTES = 200_000
MAX_TEXT = 20_000
STEPS_PER_JOB = 20_000
MAX_SECONDS = 5
"""Of CPU time, so that a busy machine reaches the same answer."""
MAX_WAIT_SECONDS = 60

_USUAL = re.compile(r"^\.github/.*\.ya?ml$|^scripts/[\w-]+$|Makefile|package\.json$|tsconfig|eslint\.c|\.(sh|toml)$")


class TooComplexError(Exception):
    """Following a job took more work than any real one needs."""


class Repository:
    def __init__(self, trusted: Snapshot, changed: Sequence[str]) -> None:
        self.changed = tuple(dict.fromkeys(changed))
        self._edited = frozenset(changed)
        self._trusted = trusted
        self._texts: dict[str, str] = {}
        self._data: dict[str, dict[str, Any]] = {}
        self.reached: dict[Hashable, frozenset[str]] = {}
        """What each call of a tool reached, since the legs of a matrix repeat the same calls."""
        self._cpu_deadline = working_time() + MAX_SECONDS
        self._deadline = time.monotonic() + MAX_WAIT_SECONDS
        self._steps = STEPS_PER_JOB

    @property
    def paths(self) -> Iterable[str]:
        return self._trusted.entries

    @cached_property
    def touched(self) -> frozenset[str]:
        """The changed files and the folders that hold them."""
        return self._edited | {folder for path in self.changed for folder in parents(path)}

    def has(self, path: str) -> bool:
        return path in self._trusted.entries

    def exists(self, path: str) -> bool:
        return path in self.touched or self.has(path) or path in self._folders

    def edited(self, path: str) -> bool:
        """CI runs the pull request's version of such a file, so the trusted one no longer says what runs."""
        return path in self._edited

    def first(self, folder: str, *names: str) -> str:
        return next((path for name in names if self.has(path := resolve(folder, name))), UNKNOWN)

    def nearest(self, folder: str, *names: str) -> str:
        """The first of `names` in `folder`, or else in the closest folder above it."""
        found = (self.first(place, *names) for place in (folder, *parents(folder)))
        return next((path for path in found if path != UNKNOWN), UNKNOWN)

    def load_usual(self) -> None:
        """Each read of a snapshot may start a process, so the small files that CI usually needs come in one."""
        usual = (path for path in self.paths if path.count("/") < 4 and _USUAL.search(path))
        self.load(islice((path for path in usual if self._trusted.entries[path].size < 30_000), 150))

    def load(self, paths: Iterable[str]) -> None:
        """Reads many files in one go, ahead of `text`."""
        wanted = [path for path in paths if path not in self._texts and self._readable(path)]
        contents = self._trusted.read_many(wanted) if wanted else {}
        for path in wanted:
            self._texts[path] = decode(contents.get(path, b"")).removeprefix("\ufeff").replace("\r\n", "\n")

    def text(self, path: str) -> str:
        self.load([path])
        return self._texts.get(path, "")

    def data(self, path: str) -> dict[str, Any]:
        if path not in self._data:
            self.spend()
            self._data[path] = parse(path, self.text(path))
        return self._data[path]

    def start_job(self) -> None:
        """Each job has its own budget, so that one runaway does not hide the others."""
        self._steps = STEPS_PER_JOB

    def spend(self, text: str = "") -> str:
        """Pays for one step of work, and hands back its product unless that has grown absurdly."""
        self._steps -= 1
        if self._steps < 0 or working_time() > self._cpu_deadline or time.monotonic() > self._deadline:
            raise TooComplexError
        return text if len(text) <= MAX_TEXT else UNKNOWN

    @cached_property
    def _folders(self) -> set[str]:
        deepest = {path.rpartition("/")[0] for path in self.paths}
        return deepest | {parent for folder in deepest for parent in parents(folder)}

    def _readable(self, path: str) -> bool:
        entry = self._trusted.entries.get(path)
        return entry is not None and entry.kind is Kind.FILE and entry.size <= MAX_FILE_BYTES


def resolve(folder: str, path: str) -> str:
    """From the repository's root, which is the empty string. Unknown if it lies outside."""
    if path.startswith(ROOT):
        folder, path = "", "." + path.removeprefix(ROOT)
    if UNKNOWN in folder + path:
        return UNKNOWN
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined == ".." or joined.startswith(("/", "../", "~")):
        return UNKNOWN
    return "" if joined == "." else joined


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, closest first, ending with the root."""
    while path and path != UNKNOWN:
        path = path.rpartition("/")[0]
        yield path


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] if path != UNKNOWN else UNKNOWN


def inside(folder: str, path: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def relative(folder: str, path: str) -> str:
    return path.removeprefix(folder + "/") if folder else path
