"""The hunks between pairs of blobs, from one run of git and within fixed limits on memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from unidiff import patch as unidiff
from unidiff.constants import LINE_TYPE_NO_NEWLINE

from bot.changes.change import Hunk, Line
from bot.changes.numbered_trees import NumberedTrees
from bot.changes.snapshot import decode

MAX_PATCH_BYTES, MAX_PATCH_LINES = 1_000_000, 50_000
"""For one file."""
MAX_LINE_BYTES = 200_000
"""A line is never split between batches, so it has to fit in one request."""
MAX_CHANGE_BYTES, MAX_CHANGE_LINES = 32_000_000, 400_000
"""For all the files of one change."""

BlobPair = tuple[str | None, str | None]
"""The old and the new blob's id. None stands for no text at all."""

_HEADER = re.compile(rb"diff --git a/(\d+) ")


@dataclass
class _Patch:
    number: int
    size: int = 0
    lines: list[bytes] = field(default_factory=list)

    @property
    def too_large(self) -> bool:
        return self.size > MAX_PATCH_BYTES or len(self.lines) > MAX_PATCH_LINES


def excess(line_sizes: Sequence[int]) -> str | None:
    """Why one file's diff, with lines of these sizes, is too much to review."""
    if sum(line_sizes) > MAX_PATCH_BYTES or len(line_sizes) > MAX_PATCH_LINES:
        return f"its diff is over {MAX_PATCH_BYTES // 10**6} MB or {MAX_PATCH_LINES:,} lines"
    if max(line_sizes, default=0) > MAX_LINE_BYTES:
        return f"its diff has a line of over {MAX_LINE_BYTES // 1000} kB"
    return None


def diff_blobs(trees: NumberedTrees, pairs: Sequence[BlobPair]) -> dict[BlobPair, tuple[Hunk, ...] | str]:
    """For each pair its hunks, or why they were not loaded. Earlier pairs have first claim on the limits."""
    if not pairs:
        return {}
    results: dict[BlobPair, tuple[Hunk, ...] | str] = {}
    bytes_left, lines_left = MAX_CHANGE_BYTES, MAX_CHANGE_LINES
    for patch in _patches(trees, pairs):
        pair = pairs[patch.number]
        if reason := excess([len(line) for line in patch.lines]):
            results[pair] = reason
        elif patch.size > bytes_left or len(patch.lines) > lines_left:
            results[pair] = f"the whole diff is over {MAX_CHANGE_BYTES // 10**6} MB or {MAX_CHANGE_LINES:,} lines"
        else:
            bytes_left, lines_left = bytes_left - patch.size, lines_left - len(patch.lines)
            results[pair] = parse_hunks(decode(b"".join(patch.lines)))
    return results


def parse_hunks(body: str) -> tuple[Hunk, ...]:
    """`body` is one file's patch from its first `@@` on."""
    (file,) = unidiff.PatchSet(f"--- a\n+++ b\n{body}")
    return tuple(Hunk(_lines(hunk), hunk.section_header.strip()) for hunk in file)


def _lines(hunk: unidiff.Hunk) -> tuple[Line, ...]:
    lines: list[Line] = []
    for line in hunk:
        if line.source_line_no is not None or line.target_line_no is not None:
            ending = "\r\n" if line.value.endswith("\r\n") else "\n"
            lines.append(Line(line.value.removesuffix(ending), line.source_line_no, line.target_line_no, ending))
        elif line.line_type == LINE_TYPE_NO_NEWLINE and lines:
            last = lines.pop()
            lines.append(Line(last.text, last.old, last.new, last.ending.removesuffix("\n")))
    return tuple(lines)


def _patches(trees: NumberedTrees, pairs: Sequence[BlobPair]) -> Iterator[_Patch]:
    old, new = (trees.tree(blobs) for blobs in zip(*pairs, strict=True))
    options = ("--patch", "--text", "--unified=3", "--no-renames", "--no-ext-diff", "--no-textconv")
    with trees.git.stream("diff-tree", *options, old, new) as output:
        yield from _split(output)


def _split(output: IO[bytes]) -> Iterator[_Patch]:
    patch = None
    for line in output:
        if header := _HEADER.match(line):
            if patch:
                yield patch
            patch = _Patch(int(header[1]))
        elif patch and not patch.too_large and (patch.lines or line.startswith(b"@@")):
            patch.size += len(line)
            patch.lines.append(line)
    if patch:
        yield patch
