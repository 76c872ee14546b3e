"""Writes out code as the model sees it: numbered, and with its secrets masked.

Every line begins with its number, so none can pass for part of the prompt.

Every prompt is masked as it is rendered, but a line from the middle of a key does not look like a secret on its own.
So a part of a file is first masked as it would be in the whole file.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.changes.change import Change, DiffLine, FileChange, Hunk
from bot.changes.snapshot import SearchMatch, decode, read_each, split_lines
from bot.domain.redaction import REDACTED, Span, replace_spans
from bot.llm.prompts import one_line
from bot.structure.outline import Excerpt
from bot.structure.secrets import spans_to_mask

MAX_CONTEXT_LINE_CHARS = 1000
_OTHER_LINE_BREAKS = re.compile("[\r\x85\u2028\u2029]+")

_MASKED_WORD = re.compile(rf"(?:(?<!\w)\w++)?(?:{re.escape(REDACTED)}\w*+)+")


def numbered(lines: Iterable[str], start: int) -> str:
    return "\n".join(f"{number}|{_shortened(one_line(text))}" for number, text in enumerate(lines, start))


def marked(lines: Iterable[DiffLine]) -> str:
    """Writes out diff lines with their markers and numbers.

    A line is broken wherever a compiler may break it, or the code after a comment and a lone CR would pass for comment.
    """
    return "\n".join(
        f"{'+' if line.added else '-' if line.removed else ' '}{line.new or line.old}|{one_line(part)}"
        for line in lines
        for part in _OTHER_LINE_BREAKS.split(line.text)
    )


class Masks:
    """Masks parts of a file as they would be in the whole file. Its methods read from git, and so may block."""

    def __init__(self, change: Change, pushed: Change | None = None) -> None:
        """`pushed` leads from the last reviewed head to this one. The lines that it removes are shown too."""
        self._head = change.head
        self._changes = [change, pushed] if pushed else [change]
        self._masked: dict[str, dict[str, str]] = {}
        self._head_lines: dict[str, list[str]] = {}

    def load(self, paths: Iterable[str]) -> None:
        """Masks the files ahead of their use, so that git is not started for each one.

        A line that stands in several places or versions hides whatever is secret in any of them.
        """
        found: dict[str, dict[str, list[Span]]] = {path: {} for path in paths if path not in self._masked}
        for path, text in self._versions(list(found)):
            for line, span in _within_lines(text, spans_to_mask(text, path)):
                found[path].setdefault(line, []).append(span)
        for path, lines in found.items():
            self._masked[path] = {line: replace_spans(line, spans) for line, spans in lines.items()}

    def lines(self, path: str, lines: Iterable[str]) -> list[str]:
        """Masks `lines`, which are whole lines of any version of the file."""
        masked = self._masked_lines(path)
        return [masked.get(line, line) for line in lines]

    def excerpt(self, excerpt: Excerpt) -> Excerpt:
        return replace(excerpt, lines=tuple(self.lines(excerpt.path, excerpt.lines)))

    def match(self, match: SearchMatch) -> SearchMatch:
        return replace(match, text=self._start_of_line(match.path, match.text))

    def hide_any(self, path: str) -> bool:
        return bool(self._masked_lines(path))

    def unmasked(self, match: SearchMatch) -> list[str] | None:
        """Returns the parts of the match's whole line that lie between masks, or None if the line has no mask."""
        if not (masked := self._masked_lines(match.path)):
            return None
        if match.path not in self._head_lines:
            self._head_lines[match.path] = split_lines(self._head.text(match.path) or "")
        shown = masked.get("".join(self._head_lines[match.path][match.line - 1 : match.line]))
        return None if shown is None else _MASKED_WORD.split(shown)

    def diff(self, file: FileChange) -> FileChange:
        if not (masked := self._masked_lines(file.path)):
            return file
        hunks = (
            Hunk(
                tuple(replace(line, text=masked.get(line.text, line.text)) for line in hunk.lines),
                self._start_of_line(file.path, hunk.section),
            )
            for hunk in file.hunks
        )
        return replace(file, hunks=tuple(hunks))

    def _start_of_line(self, path: str, start: str) -> str:
        """Masks the start of a line.

        Git cuts a hunk's heading and a search hit short, perhaps in the middle of a secret.
        """
        for line, masked in self._masked_lines(path).items():
            if line.startswith(start) and not masked.startswith(start):
                return masked[: len(start)] if line != start else masked
        return start

    def _masked_lines(self, path: str) -> dict[str, str]:
        """Returns the lines that hold a secret, and what is shown for each."""
        if path not in self._masked:
            self.load([path])
        return self._masked[path]

    def _versions(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yields each path with its text at the head, and then with its text before each change that touches it."""
        yield from ((path, decode(content or b"")) for path, content in read_each(self._head, paths))
        for change in self._changes:
            by_old_path: dict[str, list[str]] = {}
            for path in filter(change.touched.__contains__, paths):
                file = change.by_path.get(path)
                by_old_path.setdefault((file and file.old_path) or path, []).append(path)
            for old_path, content in read_each(change.base, by_old_path):
                yield from ((path, decode(content or b"")) for path in by_old_path[old_path])


def _within_lines(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, Span]]:
    """Yields each span's line, and its place in that line."""
    if not spans:
        return
    lines, starts = split_lines(text), [0, *(match.end() for match in re.finditer("\n", text))]
    for start, end in spans:
        number = bisect_right(starts, start) - 1
        yield lines[number], (start - starts[number], end - starts[number])


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_CONTEXT_LINE_CHARS else text[:MAX_CONTEXT_LINE_CHARS] + "[…]"
