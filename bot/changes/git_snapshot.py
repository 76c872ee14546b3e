"""A snapshot that is read from git objects."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import islice

from bot.changes import grep
from bot.changes.content import MAX_FILE_BYTES, SAMPLE_BYTES, is_binary
from bot.changes.git import Git, decode_path
from bot.changes.process import GitError
from bot.changes.sized_cache import SizedCache
from bot.changes.snapshot import Entry, Kind, Match, Snapshot
from bot.domain.errors import InputError

MAX_TREE_FILES, MAX_TREE_BYTES = 1_000_000, 200_000_000
"""Trees can share their subtrees, so a push of a few kilobytes can hold a billion paths."""

_CACHE_BYTES = 8_000_000
_TREE_ROW = re.compile(rb"(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0")


def kind_of(mode: str) -> Kind:
    return {"120000": Kind.SYMLINK, "160000": Kind.SUBMODULE}.get(mode, Kind.FILE)


def _entry(kind: Kind, blob_id: str, size: bytes) -> Entry:
    """Git lists no size for a submodule, nor for a blob that is missing."""
    return Entry(kind, blob_id, int(size)) if size.isdigit() else Entry(kind, blob_id, 0, kind is not Kind.SUBMODULE)


class GitSnapshot(Snapshot):
    """The tree of `treeish`, which should be an object id: nothing is read until it is asked for."""

    def __init__(self, git: Git, treeish: str, *, search_seconds: float = 15) -> None:
        self._git = git
        self._treeish = treeish
        self._search_seconds = search_seconds
        self._lock = threading.Lock()
        self._entries: dict[str, Entry] | None = None
        self._cache = SizedCache[str, bytes](_CACHE_BYTES, len)
        self._binary: dict[str, bool] = {}

    @property
    def entries(self) -> Mapping[str, Entry]:
        with self._lock:
            if self._entries is None:
                self._entries = {
                    decode_path(path): _entry(kind_of(mode.decode()), blob.decode(), size)
                    for mode, blob, size, path in _TREE_ROW.findall(self._listing())
                }
            return self._entries

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        entries = self.entries
        wanted = {
            path: entry.blob_id
            for path in paths
            if (entry := entries.get(path)) and entry.kind is Kind.FILE and entry.size <= MAX_FILE_BYTES
        }
        found = {blob: content for blob in wanted.values() if (content := self._cache.get(blob)) is not None}
        for blob, _, content in self._git.blobs([b for b in wanted.values() if b not in found], MAX_FILE_BYTES):
            found[blob] = content
            self._cache.put(blob, content)
        # Passing over a file that was there when the tree was listed would make a true quote look invented.
        if any(blob not in found and entries[path].size for path, blob in wanted.items()):
            raise GitError("The repository's files were damaged or removed while Keeneye was reading them.")
        return {path: found[blob] for path, blob in wanted.items() if blob in found}

    def search(
        self, pattern: str, limit: int, under: str = "", leave_out: Callable[[set[str]], set[str]] | None = None
    ) -> list[Match]:
        found: list[Match] = []
        seen: set[str] = set()
        kept: set[str] = set()
        with closing(grep.matching_lines(self._git, self._treeish, pattern, self._search_seconds)) as matches:
            wanted = (match for match in matches if match.is_under(under))
            while len(found) < limit and (batch := list(islice(wanted, limit))):
                if new := {match.path for match in batch} - seen:
                    seen |= new
                    text_files = self._text_files(new)
                    kept |= text_files - leave_out(text_files) if leave_out else text_files
                found += (match for match in batch if match.path in kept)
        return found[:limit]

    def files_mentioning(self, words: Sequence[str]) -> dict[str, set[str]]:
        return grep.files_by_word(self._git, self._treeish, words)

    def _listing(self) -> bytes:
        chunks, files, size = [], 0, 0
        with self._git.stream("ls-tree", "-rzl", "--full-tree", "--end-of-options", self._treeish) as output:
            while chunk := output.read(1 << 20):
                chunks.append(chunk)
                files, size = files + chunk.count(b"\0"), size + len(chunk)
                if files > MAX_TREE_FILES or size > MAX_TREE_BYTES:
                    raise InputError(
                        f"A commit holds over {MAX_TREE_FILES:,} files, or over {MAX_TREE_BYTES // 10**6} MB of "
                        "file names, which is more than Keeneye reads. Remove what was committed by mistake."
                    )
        return b"".join(chunks)

    def _text_files(self, paths: set[str]) -> set[str]:
        """Git's own idea of text obeys attributes and trips on one NUL, so it searches everything and we sift."""
        entries = self.entries
        blobs = {path: entries[path].blob_id for path in paths}
        for blob, _, start in self._git.blobs([b for b in blobs.values() if b not in self._binary], SAMPLE_BYTES):
            self._binary[blob] = is_binary(start)
        return {path for path, blob in blobs.items() if self._binary.get(blob) is False}
