"""Searches one tree with `git grep`, in bounded time and memory."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import IO

from bot.changes.git import Git, decode_path
from bot.changes.process import GitRefusal, GitTimeout
from bot.changes.snapshot import Match, decode
from bot.domain.errors import InputError

MAX_MATCH_CHARS = 1_000
_MAX_RECORD_BYTES = 16_384
_BYTES_PER_PASS = 10_000  # A pattern for thousands of words is more than PCRE can compile.
_PLAIN_OUTPUT = ("--text", "-z", "-n", "--full-name", "--no-column", "--no-color", "--no-textconv")


def matching_lines(git: Git, treeish: str, pattern: str, seconds: float) -> Generator[Match, None, None]:
    """Matches in every regular file, binary or not. Closing the generator stops the search."""
    if not pattern or re.search("[\0\n\ud800-\udfff]", pattern):
        raise InputError("The pattern must be one line of text, and not empty. Lines are searched one at a time.")
    try:
        yield from _grep(git, treeish, pattern, (["--extended-regexp"], pattern), timeout=seconds)
    except GitTimeout as error:
        raise InputError(f"The search took more than {seconds:g} seconds. Use a simpler pattern.") from error
    except GitRefusal as error:
        if re.search(r"pcre2?_(jit_)?match", error.complaint):
            raise InputError("The pattern backtracks too much. Use a simpler one.") from error
        if "(standard input)" in error.complaint or error.complaint.startswith("In '"):
            reason = error.complaint.rpartition("': ")[2]
            raise InputError(f"The pattern is not a valid regular expression: {reason}.") from error
        raise


def telling_parts(pattern: str, parts: Sequence[str]) -> Sequence[str]:
    """Those of a line's parts in which a match proves one in the whole line, whatever lies between them."""
    syntax = re.sub(r"\\[^ABGKQZcz]", "x", pattern)
    if re.search(r"[\\$]|\(\*|\(\?(?!:|i\))|[*+?}]\+", syntax):  # it can ask what follows a match, or precedes it
        return ()
    return parts[:1] if re.search(r"(?<!\[)\^", syntax) else parts


def unusual_files(git: Git, treeish: str, beyond_ascii: bool) -> set[str]:
    """The files in which a search of the stored bytes may miss text: those with the NUL bytes of UTF-16, and for a
    pattern that goes `beyond_ascii`, all that do so too."""
    control = "[^[:print:][:space:]]"
    pattern = control if beyond_ascii else r"\x00[!-~]\x00|^\xff\xfe|^\xfe\xff"
    fallback = ["--extended-regexp"], control
    return {match.path for match in _grep(git, treeish, pattern, fallback, "--files-with-matches", timeout=60)}


def files_by_word(git: Git, treeish: str, words: Sequence[str]) -> dict[str, set[str]]:
    wanted = sorted({word for word in words if word and not re.search("[\0\n]", word)})
    found: defaultdict[str, set[str]] = defaultdict(set)
    for batch in _passes(wanted):
        plain = ("--fixed-strings", "--word-regexp"), "\n".join(batch)
        for match in _grep(git, treeish, _any_whole_word(batch), plain, "--only-matching", timeout=60):
            found[match.text.replace("\0", "")].add(match.path)
    # Only one word is reported at each place, so `a.b` has to speak for `a` and `b`.
    for compound in [word for word in found if not word.isidentifier()]:
        for word in wanted:
            if word in compound and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", compound):
                found[word] |= found[compound]
    return {word: found[word] for word in wanted if word in found}


def _passes(words: Sequence[str]) -> Iterator[list[str]]:
    """The words in groups that are each small enough for one pattern."""
    totals = accumulate(len(word.encode()) + 2 for word in words)
    for _, group in groupby(zip(words, totals, strict=True), key=lambda pair: pair[1] // _BYTES_PER_PASS):
        yield [word for word, _ in group]


def _any_whole_word(ordered: Sequence[str]) -> str:
    """Also as UTF-16 spells it, with NUL bytes between its letters, and after a line break in a notebook's JSON.

    Grouped by first letter, which is several times faster than one flat list, and then longest first.
    """

    def rests(words: Iterable[str]) -> str:
        longest_first = sorted(words, key=len, reverse=True)
        return "|".join("".join(rf"{re.escape(letter)}\x00*+" for letter in word[1:]) for word in longest_first)

    by_first = groupby(ordered, key=lambda word: word[0])
    groups = "|".join(rf"{re.escape(first)}\x00*+(?:{rests(group)})" for first, group in by_first)
    return rf"(?<!(?<!\\)\w)(?<!\w\x00)(?<!\w\x00\x00\x00)(?:{groups})(?!\w)"


def _grep(
    git: Git, treeish: str, perl_pattern: str, fallback: tuple[Sequence[str], str], *options: str, timeout: float
) -> Iterator[Match]:
    """`fallback` is the syntax and the pattern for a git that was built without Perl-style expressions."""

    def search(syntax: Sequence[str], pattern: str) -> Iterator[Match]:
        args = ("grep", *syntax, *_PLAIN_OUTPUT, *options, "-f", "-", treeish, "--")
        with git.stream(*args, stdin=pattern.encode(), timeout=timeout, ok=(0, 1)) as output:
            parse = _parse_names if "--files-with-matches" in options else _parse
            yield from parse(output, f"{treeish}:".encode())

    try:
        yield from search(["--perl-regexp"], perl_pattern)
    except GitRefusal as error:
        if "USE_LIBPCRE" not in error.complaint:
            raise
        yield from search(*fallback)


def _parse_names(output: IO[bytes], prefix: bytes) -> Iterator[Match]:
    return (Match(decode_path(name.removeprefix(prefix)), 0, "") for name in output.read().split(b"\0")[:-1])


def _parse(output: IO[bytes], prefix: bytes) -> Iterator[Match]:
    """Each record is `tree:path NUL line NUL text LF`, where the path may itself hold a line feed."""
    record = b""
    while part := output.readline(_MAX_RECORD_BYTES):
        record += part
        if record.count(b"\0") < 2:
            continue
        path, line, text = record.split(b"\0", 2)
        shown = decode(text).removesuffix("\n").removesuffix("\r")[:MAX_MATCH_CHARS]
        yield Match(decode_path(path.removeprefix(prefix)), int(line), shown)
        while part and not part.endswith(b"\n"):
            part = output.readline(_MAX_RECORD_BYTES)
        record = b""
