"""Deciding where on a diff a comment can go. One bad anchor would make GitHub refuse the whole review."""

from collections.abc import Iterable
from dataclasses import dataclass

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from bot.changes.change import FileChange, Hunk, Line
from bot.domain.finding import Finding, Side
from bot.github.client import Json


@dataclass(frozen=True)
class Anchor:
    path: str
    side: Side
    first: int
    last: int

    def holds_all_of(self, finding: Finding) -> bool:
        return (self.first, self.last) == (finding.line, finding.last_line)

    @property
    def fields(self) -> Json:
        side = "RIGHT" if self.side is Side.HEAD else "LEFT"
        start = {"start_line": self.first, "start_side": side} if self.first < self.last else {}
        return {"path": self.path, "line": self.last, "side": side} | start


def anchor(finding: Finding, file: FileChange | None) -> Anchor | None:
    return anchor_in(finding, file.hunks) if file else None


def anchor_in(finding: Finding, hunks: Iterable[Hunk]) -> Anchor | None:
    """As much of the finding's lines as one hunk shows. The old side takes comments only on removed lines."""
    for hunk in hunks:
        numbers = (line.new if finding.side is Side.HEAD else line.removed and line.old for line in hunk.lines)
        if shown := [number for number in numbers if number and finding.line <= number <= finding.last_line]:
            return Anchor(finding.file, finding.side, shown[0], shown[-1])
    return None


def hunks_of(patch: str) -> list[Hunk]:
    """From the `patch` field of GitHub's own view of a file."""
    try:
        files = PatchSet(f"--- a/file\n+++ b/file\n{patch}\n")
    except UnidiffParseError:
        return []
    return [
        Hunk(tuple(Line("", line.source_line_no, line.target_line_no) for line in hunk if line.line_type in "+- "))
        for file in files
        for hunk in file
    ]
