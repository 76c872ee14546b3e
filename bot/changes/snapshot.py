"""Reads and searches a repository's files at one commit, from git objects and in bounded time and memory."""

import re
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import accumulate, groupby, islice
from operator import itemgetter
from typing import IO, TypeVar

from cachetools import LRUCache

from bot.changes.content import MAX_NOTEBOOK_BYTES, SAMPLE_BYTES, FileView, is_binary, is_notebook, max_bytes, view_of
from bot.changes.git import Git, GitCommandError, GitError, GitTimeoutError, decode_path, numbered_trees
from bot.domain.errors import InputError
from bot.domain.text import UTF_8

MAX_MATCH_CHARS = 1_000
_MAX_RECORD_BYTES = 16_384
_BYTES_PER_PASS = 10_000  # A pattern for thousands of words is more than PCRE can compile.
_PLAIN_OUTPUT = ("--text", "-z", "-n", "--full-name", "--no-column", "--no-color", "--no-textconv")

MAX_TREE_FILES, MAX_TREE_BYTES = 1_000_000, 200_000_000
"""Trees can share their subtrees, so a push of a few kilobytes can hold a billion paths."""

MAX_CONVERTED_BYTES = 200_000_000
"""How much of notebooks and of files in other encodings one search converts, the smallest first."""

_CACHE_BYTES = 8_000_000
_MAX_GROUP_BYTES = 4_000_000
_TREE_ROW = re.compile(rb"(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0")

T = TypeVar("T")


class EntryKind(StrEnum):
    FILE = "file"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"


@dataclass(frozen=True, slots=True)
class TreeEntry:
    kind: EntryKind
    blob_id: str
    size: int
    missing: bool = False
    """A partial clone has not downloaded it."""


@dataclass(frozen=True, slots=True)
class SearchMatch:
    path: str
    line: int
    text: str


class Snapshot(ABC):
    """A repository's files at one commit.

    Its methods block, so async code calls them in a thread. They are safe to call from several threads.
    """

    @property
    @abstractmethod
    def entries(self) -> Mapping[str, TreeEntry]:
        """Every file, link and submodule, by its path from the repository's root."""

    @abstractmethod
    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Returns the content of the `FileView` of each regular file among `paths`.

        Links are never followed, and a file too large to hold is left out.
        """

    @abstractmethod
    def search(
        self,
        pattern: str,
        limit: int,
        under: str = "",
        leave_out: Callable[[set[str]], set[str]] | None = None,
        unmasked: Callable[[SearchMatch], Sequence[str] | None] | None = None,
    ) -> list[SearchMatch]:
        """Finds the lines that match a regular expression, in the text files at or below `under`.

        `leave_out` is given the files that match, each once, and picks those that are not to count towards `limit`.
        `unmasked` gives the parts of a line that lie between its secrets, if it has any. Only those can match.
        Raises InputError if the expression is invalid or too slow.
        """

    @abstractmethod
    def files_mentioning(self, words: Sequence[str]) -> dict[str, set[str]]:
        """Maps each of `words` that occurs as a whole word to the files that hold it, text or not, in one pass.

        A notebook is listed even if only its outputs hold the word.
        """

    def size(self, path: str) -> int:
        """Returns a file's size in bytes, or 0 if there is no such file."""
        return entry.size if (entry := self.entries.get(path)) else 0

    def read(self, path: str) -> bytes | None:
        return self.read_many([path]).get(path)

    def view(self, path: str) -> FileView | None:
        content = self.read(path)
        return None if content is None else FileView(content)

    def stored(self, path: str) -> bytes | None:
        """Returns a file as git holds it, so a notebook with its outputs."""
        return self.read(path)

    def link_target(self, path: str) -> str | None:
        """Returns the path that a symbolic link holds."""
        return None

    def text(self, path: str) -> str | None:
        content = self.read(path)
        return None if content is None else decode(content)


class GitSnapshot(Snapshot):
    """The tree of `treeish`, which should be an object id: nothing is read until it is asked for."""

    def __init__(self, git: Git, treeish: str, *, search_seconds: float = 15) -> None:
        self._git = git
        self._treeish = treeish
        self._search_seconds = search_seconds
        self._lock = threading.Lock()
        self._entries: dict[str, TreeEntry] | None = None
        self._cache = LRUCache[tuple[str, bool], FileView](_CACHE_BYTES, lambda view: len(view.content))
        self._binary: dict[str, bool] = {}
        self._unusual: dict[bool, set[str]] = {}

    @property
    def entries(self) -> Mapping[str, TreeEntry]:
        with self._lock:
            if self._entries is None:
                self._entries = {
                    decode_path(path): _tree_entry(kind_of(mode.decode()), blob.decode(), size)
                    for mode, blob, size, path in _TREE_ROW.findall(self._listing())
                }
            return self._entries

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = dict.fromkeys(paths)
        views = dict(self._views(wanted))
        return {path: views[path].content for path in wanted if path in views}

    def view(self, path: str) -> FileView | None:
        return dict(self._views([path])).get(path)

    def stored(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        blobs = [entry.blob_id] if entry and entry.kind is EntryKind.FILE and entry.size <= max_bytes(path) else []
        return next(iter([content for _, _, content in self._git.blobs(blobs, max_bytes(path))]), None)

    def link_target(self, path: str) -> str | None:
        entry = self.entries.get(path)
        blobs = [entry.blob_id] if entry and entry.kind is EntryKind.SYMLINK else []
        return next(iter([decode_path(content) for _, _, content in self._git.blobs(blobs, SAMPLE_BYTES)]), None)

    def search(
        self,
        pattern: str,
        limit: int,
        under: str = "",
        leave_out: Callable[[set[str]], set[str]] | None = None,
        unmasked: Callable[[SearchMatch], Sequence[str] | None] | None = None,
    ) -> list[SearchMatch]:
        found: list[SearchMatch] = []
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
        return _files_by_word(self._git, self._treeish, words)

    def _views(self, paths: Iterable[str]) -> Iterator[tuple[str, FileView]]:
        entries = self.entries
        wanted: dict[str, list[str]] = {}
        for path in paths:
            if (entry := entries.get(path)) and entry.kind is EntryKind.FILE and entry.size <= max_bytes(path):
                with self._lock:
                    view = self._cache.get((entry.blob_id, is_notebook(path)))
                if view:
                    yield path, view
                else:
                    wanted.setdefault(entry.blob_id, []).append(path)
        for blob, size, content in self._git.blobs(list(wanted), MAX_NOTEBOOK_BYTES):
            for path in wanted.pop(blob):
                if (view := view_of(content, is_notebook(path))).fits(size):
                    with self._lock, suppress(ValueError):  # larger than the whole cache
                        self._cache[blob, is_notebook(path)] = view
                    yield path, view
        # Passing over a file that was there when the tree was listed would make a true quote look invented.
        if any(entries[path].size for lost in wanted.values() for path in lost):
            raise GitError("The repository's files were damaged or removed while Keeneye was reading them.")

    def _matches(self, pattern: str, under: str) -> Generator[SearchMatch, None, None]:
        """Searches most files as they are stored, and then the views of those in which git would not find text."""
        with numbered_trees(self._git) as trees:
            converted: list[str] = []

            def contents() -> Iterator[bytes]:
                for path, view in self._views(self._to_convert(pattern, under)):
                    if view.encoding != UTF_8 or is_notebook(path):
                        converted.append(path)
                        yield view.content

            blobs = trees.store(contents())
            replaced = set(converted)
            with closing(_matching_lines(self._git, self._treeish, pattern, self._search_seconds)) as matches:
                stored = (match for match in matches if match.path not in replaced and not is_notebook(match.path))
                yield from (match for match in stored if is_under(match.path, under))
            if blobs:
                with closing(_matching_lines(trees.git, trees.tree(blobs), pattern, self._search_seconds)) as more:
                    yield from (replace(match, path=converted[int(match.path)]) for match in more)

    def _outside_secrets(
        self, pattern: str, matches: Sequence[SearchMatch], unmasked: Callable[[SearchMatch], Sequence[str] | None]
    ) -> list[SearchMatch]:
        """Keeps the matches that would match whatever their lines' secrets were.

        The others would give a secret away, guess by guess.
        """
        visible = {match: parts for match in matches if (parts := unmasked(match)) is not None}
        rows = [(match, part) for match, parts in visible.items() for part in _conclusive_parts(pattern, parts)]
        proven: set[SearchMatch] = set()
        if rows:
            with numbered_trees(self._git) as trees:
                tree = trees.tree(trees.store(["".join(f"{part}\n" for _, part in rows).encode()]))
                hits = _matching_lines(trees.git, tree, pattern, self._search_seconds)
                proven = {rows[hit.line - 1][0] for hit in hits}
        return [match for match in matches if match not in visible or match in proven]

    def _to_convert(self, pattern: str, under: str) -> list[str]:
        entries, beyond_ascii = self.entries, not pattern.isascii()
        if beyond_ascii not in self._unusual:
            found = _files_needing_conversion(self._git, self._treeish, beyond_ascii)
            self._unusual[beyond_ascii] = self._text_files(found).union(filter(is_notebook, entries))
        paths = (path for path in self._unusual[beyond_ascii] if is_under(path, under))
        by_size = sorted((entries[path].size, path) for path in paths)
        totals = accumulate(size for size, _ in by_size)
        return [path for (_, path), total in zip(by_size, totals, strict=True) if total <= MAX_CONVERTED_BYTES]

    def _decoded(self, match: SearchMatch) -> SearchMatch:
        """Replaces the match's text with the view's, if git printed it in another encoding."""
        if not {"\ufffd", "\ufeff"}.isdisjoint(match.text) and (view := self.view(match.path)):
            lines = split_lines(decode(view.content))[match.line - 1 : match.line]
            return replace(match, text="".join(lines)[:MAX_MATCH_CHARS])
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
        """Keeps the paths that hold text. Git's own idea of text obeys attributes and trips on one NUL."""
        entries = self.entries
        blobs = {path: entries[path].blob_id for path in paths}
        for blob, _, start in self._git.blobs([b for b in blobs.values() if b not in self._binary], SAMPLE_BYTES):
            self._binary[blob] = is_binary(start)
        return {path for path, blob in blobs.items() if self._binary.get(blob) is False}


def read_each(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yields each path that exists with its content, in order. The content of a file too large to hold is None."""
    existing = (path for path in dict.fromkeys(paths) if path in snapshot.entries)
    for group in in_groups(existing, snapshot.size):
        contents = snapshot.read_many(group)
        yield from ((path, contents.get(path)) for path in group)


def within_budget(snapshot: Snapshot, paths: Iterable[str], allowance: int) -> Iterator[str]:
    """Yields as many of `paths` as fit in `allowance` bytes, favouring the first."""
    for path in paths:
        if (size := snapshot.entries[path].size) <= allowance:
            allowance -= size
            yield path


def in_groups(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Groups files for reading, so that it takes few git calls and little memory."""
    group: list[T] = []
    size = 0
    for item in items:
        group.append(item)
        size += size_of(item)
        if size > _MAX_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def kind_of(mode: str) -> EntryKind:
    return {"120000": EntryKind.SYMLINK, "160000": EntryKind.SUBMODULE}.get(mode, EntryKind.FILE)


def is_under(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies in it. The root is the empty string."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def decode(content: bytes) -> str:
    """Decodes what is UTF-8 already, such as a snapshot's content. `decode_text` is for bytes in any encoding."""
    return content.decode("utf-8", errors="replace")


def split_lines(text: str) -> list[str]:
    """Splits text into lines as git counts them. `str.splitlines` would also break at form feeds."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines]


def _tree_entry(kind: EntryKind, blob_id: str, size: bytes) -> TreeEntry:
    """Makes an entry of a row of `ls-tree`, which gives no size for a submodule or a missing blob."""
    return (
        TreeEntry(kind, blob_id, int(size))
        if size.isdigit()
        else TreeEntry(kind, blob_id, 0, kind is not EntryKind.SUBMODULE)
    )


def _matching_lines(git: Git, treeish: str, pattern: str, seconds: float) -> Generator[SearchMatch, None, None]:
    """Yields the matches in every regular file, binary or not. Closing the generator stops the search."""
    if not pattern or re.search("[\0\n\ud800-\udfff]", pattern):
        raise InputError("The pattern must be one line of text, and not empty. Lines are searched one at a time.")
    try:
        yield from _grep(git, treeish, pattern, (["--extended-regexp"], pattern), timeout=seconds)
    except GitTimeoutError as error:
        raise InputError(f"The search took more than {seconds:g} seconds. Use a simpler pattern.") from error
    except GitCommandError as error:
        if re.search(r"pcre2?_(jit_)?match", error.stderr):
            raise InputError("The pattern backtracks too much. Use a simpler one.") from error
        if "(standard input)" in error.stderr or error.stderr.startswith("In '"):
            reason = error.stderr.rpartition("': ")[2]
            raise InputError(f"The pattern is not a valid regular expression: {reason}.") from error
        raise


def _conclusive_parts(pattern: str, parts: Sequence[str]) -> Sequence[str]:
    """Returns those of a line's parts in which a match proves one in the whole line, whatever lies between them."""
    syntax = re.sub(r"\\[^ABGKQZcz]", "x", pattern)
    if re.search(r"[\\$]|\(\*|\(\?(?!:|i\))|[*+?}]\+", syntax):  # it can ask what follows a match, or precedes it
        return ()
    return parts[:1] if re.search(r"(?<!\[)\^", syntax) else parts


def _files_needing_conversion(git: Git, treeish: str, beyond_ascii: bool) -> set[str]:
    """Finds the files in which a search of the stored bytes may miss text.

    They are those with the NUL bytes of UTF-16, and for a pattern that goes `beyond_ascii`, all that do so too.
    """
    control = "[^[:print:][:space:]]"
    pattern = control if beyond_ascii else r"\x00[!-~]\x00|^\xff\xfe|^\xfe\xff"
    fallback = ["--extended-regexp"], control
    return {match.path for match in _grep(git, treeish, pattern, fallback, "--files-with-matches", timeout=60)}


def _files_by_word(git: Git, treeish: str, words: Sequence[str]) -> dict[str, set[str]]:
    wanted = sorted({word for word in words if word and not re.search("[\0\n]", word)})
    found: defaultdict[str, set[str]] = defaultdict(set)
    for batch in _word_batches(wanted):
        plain = ("--fixed-strings", "--word-regexp"), "\n".join(batch)
        for match in _grep(git, treeish, _any_whole_word(batch), plain, "--only-matching", timeout=60):
            found[match.text.replace("\0", "")].add(match.path)
    # Only one word is reported at each place, so `a.b` has to speak for `a` and `b`.
    for compound in [word for word in found if not word.isidentifier()]:
        for word in wanted:
            if word in compound and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", compound):
                found[word] |= found[compound]
    return {word: found[word] for word in wanted if word in found}


def _word_batches(words: Sequence[str]) -> Iterator[list[str]]:
    """Splits the words into groups that are each small enough for one pattern."""
    totals = accumulate(len(word.encode()) + 2 for word in words)
    for _, group in groupby(zip(words, totals, strict=True), key=lambda pair: pair[1] // _BYTES_PER_PASS):
        yield [word for word, _ in group]


def _any_whole_word(ordered: Sequence[str]) -> str:
    """Builds a pattern for any of the words, also in UTF-16 and after a line break in a notebook's JSON.

    They are grouped by first letter, which is several times faster than one flat list, and then longest first.
    """

    def rests(words: Iterable[str]) -> str:
        longest_first = sorted(words, key=len, reverse=True)
        return "|".join("".join(rf"{re.escape(letter)}\x00*+" for letter in word[1:]) for word in longest_first)

    by_first = groupby(ordered, key=lambda word: word[0])
    groups = "|".join(rf"{re.escape(first)}\x00*+(?:{rests(group)})" for first, group in by_first)
    return rf"(?<!(?<!\\)\w)(?<!\w\x00)(?<!\w\x00\x00\x00)(?:{groups})(?!\w)"


def _grep(
    git: Git, treeish: str, perl_pattern: str, fallback: tuple[Sequence[str], str], *options: str, timeout: float
) -> Iterator[SearchMatch]:
    """Runs `git grep`. `fallback` is the syntax and pattern for a git that was built without Perl-style expressions."""

    def search(syntax: Sequence[str], pattern: str) -> Iterator[SearchMatch]:
        args = ("grep", *syntax, *_PLAIN_OUTPUT, *options, "-f", "-", treeish, "--")
        with git.stream(*args, stdin=pattern.encode(), timeout=timeout, ok=(0, 1)) as output:
            prefix = f"{treeish}:".encode()
            if "--files-with-matches" in options:
                yield from _parse_names(output, prefix)
            else:
                yield from _parse_matches(output, prefix, skip_repeats="--only-matching" in options)

    try:
        yield from search(["--perl-regexp"], perl_pattern)
    except GitCommandError as error:
        if "USE_LIBPCRE" not in error.stderr:
            raise
        yield from search(*fallback)


def _parse_names(output: IO[bytes], prefix: bytes) -> Iterator[SearchMatch]:
    return (SearchMatch(decode_path(name.removeprefix(prefix)), 0, "") for name in output.read().split(b"\0")[:-1])


def _parse_matches(output: IO[bytes], prefix: bytes, skip_repeats: bool) -> Iterator[SearchMatch]:
    """Yields the matches. With `skip_repeats`, a file gives each text once: most matches of a word are repeats."""
    for path, records in groupby(_records(output), key=itemgetter(0)):
        name = decode_path(path.removeprefix(prefix))
        for _, line, text in {record[2]: record for record in records}.values() if skip_repeats else records:
            yield SearchMatch(name, int(line), decode(text).removesuffix("\n").removesuffix("\r")[:MAX_MATCH_CHARS])


def _records(output: IO[bytes]) -> Iterator[list[bytes]]:
    """Splits records of `tree:path NUL line NUL text LF`, where the path may itself hold a line feed."""
    record = b""
    while part := output.readline(_MAX_RECORD_BYTES):
        record += part
        if record.count(b"\0") < 2:
            continue
        yield record.split(b"\0", 2)
        while part and not part.endswith(b"\n"):
            part = output.readline(_MAX_RECORD_BYTES)
        record = b""
