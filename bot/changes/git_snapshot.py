"""A snapshot that is read from git objects."""

import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, islice

from bot.changes import grep
from bot.changes.content import SAMPLE_BYTES, View, is_binary, max_bytes, view_of
from bot.changes.git import Git, decode_path
from bot.changes.notebook import MAX_NOTEBOOK_BYTES, is_notebook
from bot.changes.numbered_trees import numbered_trees
from bot.changes.process import GitError
from bot.changes.sized_cache import SizedCache
from bot.changes.snapshot import Entry, Kind, Match, Snapshot, decode, is_under, split_lines
from bot.domain.errors import InputError
from bot.domain.text import UTF_8

MAX_TREE_FILES, MAX_TREE_BYTES = 1_000_000, 200_000_000
"""Trees can share their subtrees, so a push of a few kilobytes can hold a billion paths."""

MAX_CONVERTED_BYTES = 200_000_000
"""How much of notebooks and of files in other encodings one search converts, the smallest first."""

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
        self._cache = SizedCache[tuple[str, bool], View](_CACHE_BYTES, lambda view: len(view.content))
        self._binary: dict[str, bool] = {}
        self._unusual: dict[bool, set[str]] = {}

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
        wanted = dict.fromkeys(paths)
        views = dict(self._views(wanted))
        return {path: views[path].content for path in wanted if path in views}

    def view(self, path: str) -> View | None:
        return dict(self._views([path])).get(path)

    def stored(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        blobs = [entry.blob_id] if entry and entry.kind is Kind.FILE and entry.size <= max_bytes(path) else []
        return next(iter([content for _, _, content in self._git.blobs(blobs, max_bytes(path))]), None)

    def link_target(self, path: str) -> str | None:
        entry = self.entries.get(path)
        blobs = [entry.blob_id] if entry and entry.kind is Kind.SYMLINK else []
        return next(iter([decode_path(content) for _, _, content in self._git.blobs(blobs, SAMPLE_BYTES)]), None)

    def search(
        self,
        pattern: str,
        limit: int,
        under: str = "",
        leave_out: Callable[[set[str]], set[str]] | None = None,
        unmasked: Callable[[Match], Sequence[str] | None] | None = None,
    ) -> list[Match]:
        found: list[Match] = []
        seen: set[str] = set()
        kept: set[str] = set()
        with closing(self._matches(pattern, under)) as wanted:
            while len(found) < limit and (batch := list(islice(wanted, limit))):
                if new := {match.path for match in batch} - seen:
                    seen |= new
                    text_files = self._text_files(new)
                    kept |= text_files - leave_out(text_files) if leave_out else text_files
                batch = [match for match in batch if match.path in kept]
                found += self._outside_secrets(pattern, batch, unmasked) if unmasked else batch
        return sorted((self._decoded(match) for match in found[:limit]), key=lambda match: match.path)

    def files_mentioning(self, words: Sequence[str]) -> dict[str, set[str]]:
        return grep.files_by_word(self._git, self._treeish, words)

    def _views(self, paths: Iterable[str]) -> Iterator[tuple[str, View]]:
        entries = self.entries
        wanted: dict[str, list[str]] = {}
        for path in paths:
            if (entry := entries.get(path)) and entry.kind is Kind.FILE and entry.size <= max_bytes(path):
                if view := self._cache.get((entry.blob_id, is_notebook(path))):
                    yield path, view
                else:
                    wanted.setdefault(entry.blob_id, []).append(path)
        for blob, size, content in self._git.blobs(list(wanted), MAX_NOTEBOOK_BYTES):
            for path in wanted.pop(blob):
                if (view := view_of(content, is_notebook(path))).fits(size):
                    self._cache.put((blob, is_notebook(path)), view)
                    yield path, view
        # Passing over a file that was there when the tree was listed would make a true quote look invented.
        if any(entries[path].size for lost in wanted.values() for path in lost):
            raise GitError("The repository's files were damaged or removed while Keeneye was reading them.")

    def _matches(self, pattern: str, under: str) -> Generator[Match, None, None]:
        """Git searches most files as they are stored, and then the views of those in which it would not find text."""
        with numbered_trees(self._git) as trees:
            converted: list[str] = []

            def contents() -> Iterator[bytes]:
                for path, view in self._views(self._to_convert(pattern, under)):
                    if view.encoding != UTF_8 or is_notebook(path):
                        converted.append(path)
                        yield view.content

            blobs = trees.store(contents())
            replaced = set(converted)
            with closing(grep.matching_lines(self._git, self._treeish, pattern, self._search_seconds)) as matches:
                stored = (match for match in matches if match.path not in replaced and not is_notebook(match.path))
                yield from (match for match in stored if is_under(match.path, under))
            if blobs:
                with closing(grep.matching_lines(trees.git, trees.tree(blobs), pattern, self._search_seconds)) as more:
                    yield from (replace(match, path=converted[int(match.path)]) for match in more)

    def _outside_secrets(
        self, pattern: str, matches: Sequence[Match], unmasked: Callable[[Match], Sequence[str] | None]
    ) -> list[Match]:
        """Those that would match whatever their secrets were. The others would give a secret away, guess by guess."""
        visible = {match: parts for match in matches if (parts := unmasked(match)) is not None}
        rows = [(match, part) for match, parts in visible.items() for part in grep.telling_parts(pattern, parts)]
        proven: set[Match] = set()
        if rows:
            with numbered_trees(self._git) as trees:
                tree = trees.tree(trees.store(["".join(f"{part}\n" for _, part in rows).encode()]))
                hits = grep.matching_lines(trees.git, tree, pattern, self._search_seconds)
                proven = {rows[hit.line - 1][0] for hit in hits}
        return [match for match in matches if match not in visible or match in proven]

    def _to_convert(self, pattern: str, under: str) -> list[str]:
        entries, beyond_ascii = self.entries, not pattern.isascii()
        if beyond_ascii not in self._unusual:
            found = grep.unusual_files(self._git, self._treeish, beyond_ascii)
            self._unusual[beyond_ascii] = self._text_files(found).union(filter(is_notebook, entries))
        paths = (path for path in self._unusual[beyond_ascii] if is_under(path, under))
        by_size = sorted((entries[path].size, path) for path in paths)
        totals = accumulate(size for size, _ in by_size)
        return [path for (_, path), total in zip(by_size, totals, strict=True) if total <= MAX_CONVERTED_BYTES]

    def _decoded(self, match: Match) -> Match:
        """With its line from the view, if git printed it in another encoding."""
        if not {"\ufffd", "\ufeff"}.isdisjoint(match.text) and (view := self.view(match.path)):
            lines = split_lines(decode(view.content))[match.line - 1 : match.line]
            return replace(match, text="".join(lines)[: grep.MAX_MATCH_CHARS])
        return match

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
