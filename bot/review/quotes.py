"""Finds quoted code in a change, whitespace aside, and judges whether a quote can overrule a finding."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from bot.changes.change import Change, FileChange
from bot.changes.snapshot import split_lines
from bot.domain.finding import Finding, Proof, Side
from bot.domain.redaction import REDACTED
from bot.domain.text import squash
from bot.review.listing import Masks
from bot.structure.languages import language_of
from bot.structure.paths import FileRole, role_of
from bot.structure.source import comment_lines

MIN_PROOF_CHARS = 12
_GUTTER = re.compile(r"^[ +-]?\d+\||^[+-]", re.M)


@dataclass(frozen=True)
class QuoteLocation:
    file: str
    side: Side
    first: int
    last: int
    whole_lines: bool
    code: str
    """The whole of those lines."""
    removed: bool


@dataclass(frozen=True)
class _SearchableLines:
    """Consecutive lines of one version of a file."""

    file: str
    side: Side
    start: int
    lines: Sequence[str]

    @cached_property
    def _squashed(self) -> str:
        return squash("".join(self.lines))

    @cached_property
    def offsets(self) -> list[int]:
        """Where each line begins, counting no whitespace."""
        return [0, *accumulate(len(squash(line)) for line in self.lines)]

    def occurrences(self, needle: str) -> Iterator[tuple[QuoteLocation, range]]:
        """Yields each place where `needle` stands, with its span in the text without whitespace.

        A mask in the needle stands for any text within one line.
        """
        start, *rest = re.sub(rf"^(?:{re.escape(REDACTED)})+", "", needle).split(REDACTED)
        at = self._squashed.find(start) if start else -1
        while at >= 0:
            first = bisect_right(self.offsets, at) - 1
            if end := self._end_of(rest, at + len(start)):
                last = bisect_right(self.offsets, end - 1) - 1
                whole = self.offsets[first] == at and self.offsets[last + 1] == end
                code = "\n".join(self.lines[first : last + 1]).replace("\0", "")
                place = QuoteLocation(self.file, self.side, self.start + first, self.start + last, whole, code, False)
                yield place, range(at, end)
            at = self._squashed.find(start, max(at + 1, self.offsets[first + 1]))

    def _end_of(self, parts: Sequence[str], at: int) -> int | None:
        """Returns where `parts` end, if they follow `at` with something masked before each."""
        for part in parts:
            if at >= len(self._squashed):
                return None
            line_end = self.offsets[bisect_right(self.offsets, at)]
            found = self._squashed.find(part, at + 1, line_end + len(part)) if part else line_end
            if found < 0:
                return None
            at = found + len(part)
        return at


class Quotes:
    """Finds quoted code in one change. Its methods read from git, and so may block."""

    def __init__(self, change: Change, shown: Sequence[FileChange] = (), masks: Masks | None = None) -> None:
        """`shown` is what the model saw of a later push, which may remove lines that the base never had."""
        self.change = change
        self._shown = shown
        self._masks = masks or Masks(change)
        self._heads: dict[str, _SearchableLines] = {}

    def locate(self, finding: Finding) -> QuoteLocation | None:
        """Finds a finding's quote: on removed lines if it names them, else on whole lines, and then the nearest."""
        path = self.resolve(finding.file)
        for needle in _quote_variants(finding.quote):
            if places := [*self._present(path, needle), *self._removed(path, needle)]:
                named = [place for place in places if place.removed and finding.is_about_removal] or places
                nearest = min(named, key=lambda p: (not p.whole_lines, abs(p.first - finding.line), p.removed))
                return self._masked(nearest)
        return None

    def is_as_found(self, finding: Finding) -> bool:
        """Whether the code that a finding quotes is still there, or still gone if that is its point."""
        if finding.side is Side.BASE:
            return any(self._removed(finding.file, squash(finding.quote))) and finding.file in self.change.head.entries
        if finding.file not in self.change.head.entries:  # it may have moved where no earlier commit is left to say
            return any(self._present(file.path, squash(finding.quote)) for file in self.change.files)
        return bool(self._present(finding.file, squash(finding.quote))) != finding.quote_removed

    def removal(self, quote: str, path: str) -> Proof | None:
        """Returns the quote as a proof, if it is of code that the push under review has removed."""
        path = self.resolve(path)
        for place in (place for needle in _quote_variants(quote) for place in self._removed_by_push(path, needle)):
            code = "".join(squash(_before_comment(line, path)) for line in place.code.split("\n"))
            proof = Proof(file=path, quote=self._masked(place).code, removed=True)
            if len(code) >= MIN_PROOF_CHARS and role_of(path) is not FileRole.PROSE and self._is_gone(proof):
                return proof
        return None

    def proves(self, proof: Proof, finding: Finding) -> bool:
        """Whether a quote may overrule a finding.

        It must be real code, beyond the finding's own, and no comment that the author added to reassure a reviewer.
        """
        if proof.removed:
            return self._is_gone(proof)
        if REDACTED in finding.quote and (own := self._present(finding.file, squash(finding.quote))):
            finding = finding.but(quote=min(own, key=lambda place: abs(place.first - finding.line)).code)
        return any(
            len(code) >= MIN_PROOF_CHARS and _goes_beyond(code, finding)
            for code in self._quoted_code(proof.quote, self.resolve(proof.file))
        )

    def _masked(self, place: QuoteLocation) -> QuoteLocation:
        return replace(place, code="\n".join(self._masks.lines(place.file, place.code.split("\n"))))

    def _is_gone(self, proof: Proof) -> bool:
        paths = {proof.file, *(file.path for file in self._shown)}
        return not any(self._present(path, squash(proof.quote)) for path in paths)

    def _quoted_code(self, quote: str, path: str) -> Iterator[str]:
        head = self._head(path)
        for needle in _quote_variants(quote):
            if len(needle) >= MIN_PROOF_CHARS:
                for place, span in head.occurrences(needle):
                    yield self._without_new_comments(head, place, span)

    def _without_new_comments(self, head: _SearchableLines, place: QuoteLocation, span: range) -> str:
        file = self.change.by_path.get(head.file)
        added = {line.new for line in file.added} if file else set()
        comments = comment_lines(head.file, self.change.head.read(head.file) or b"") if added else set()
        kept = []
        for number in range(place.first, place.last + 1):
            text, offset = head.lines[number - 1], head.offsets[number - 1]
            if number in added:
                prose = number in comments or role_of(head.file) is FileRole.PROSE
                text = "" if prose else _before_comment(text, head.file)
            kept.append(squash(text)[max(0, span.start - offset) : span.stop - offset])
        return "".join(kept)

    def resolve(self, path: str) -> str:
        """Returns the path that the model meant: it may give a file's old name, a diff's prefix or other whitespace."""
        for name in (path, re.sub(r"^(\./|[ab]/|/)", "", path)):
            if name in self.change.by_path or name in self.change.head.entries:
                return name
            for file in (*self.change.files, *self._shown):
                if squash(name) in (squash(file.path), squash(file.old_path or file.path)):
                    return file.path
        return path

    def _head(self, path: str) -> _SearchableLines:
        if path not in self._heads:
            self._heads[path] = _SearchableLines(path, Side.HEAD, 1, split_lines(self.change.head.text(path) or ""))
        return self._heads[path]

    def _present(self, path: str, needle: str) -> list[QuoteLocation]:
        return [place for place, _ in self._head(path).occurrences(needle)]

    def _removed(self, path: str, needle: str) -> list[QuoteLocation]:
        file = self.change.by_path.get(path)
        return (list(_among_removed(file, needle)) if file else []) or self._removed_by_push(path, needle)

    def _removed_by_push(self, path: str, needle: str) -> list[QuoteLocation]:
        """Finds `needle` among the lines that the last push removed.

        GitHub shows no such lines, so each is placed on the line of the head that took its place.
        """
        last = max(1, len(self._head(path).lines))
        return [
            replace(place, side=Side.HEAD, first=(line := min(file.shifted(place.first), last)), last=line)
            for file in self._shown
            if file.path == path
            for place in _among_removed(file, needle)
        ]


def placed_at(finding: Finding, place: QuoteLocation) -> Finding:
    """Moves the finding to the lines of its quote. A suggestion that was written for other lines is dropped."""
    end_line = place.last if place.last > place.first else None
    placed = finding.but(file=place.file, side=place.side, line=place.first, end_line=end_line, suggestion=None)
    return placed.but(quote_removed=place.removed and place.side is Side.HEAD)


def _among_removed(file: FileChange, needle: str) -> Iterator[QuoteLocation]:
    """Finds `needle` in the old side of each hunk, so that a quote may run from removed lines into their context."""
    for hunk in file.hunks:
        old = [line for line in hunk.lines if not line.added]
        if gone := {line.old for line in old if line.removed}:
            for place, _ in _SearchableLines(
                file.path, Side.BASE, old[0].old or 1, [line.text for line in old]
            ).occurrences(needle):
                if not gone.isdisjoint(range(place.first, place.last + 1)):
                    yield replace(place, removed=True)


def _goes_beyond(code: str, finding: Finding) -> bool:
    """Whether `code` holds more than the finding's own quote and some punctuation."""
    own = squash(finding.quote)
    uncommented = "".join(squash(_before_comment(line, finding.file)) for line in finding.quote.split("\n"))
    return code not in own and any(map(str.isalnum, code.replace(own, "").replace(uncommented, "")))


def _before_comment(line: str, path: str) -> str:
    """Returns the line up to its first comment mark.

    A mark inside a string ends the code too, which at worst leaves a finding standing.
    """
    for mark in (*language_of(path).comment_marks, "<!--"):
        line = line.partition(mark.strip())[0]
    return line


def _quote_variants(quote: str) -> list[str]:
    """Returns the quote as it was given, and without any line numbers or diff markers that were copied along."""
    return list(dict.fromkeys([squash(quote), squash(_GUTTER.sub("", quote))]))
