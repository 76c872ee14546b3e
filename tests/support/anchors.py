"""Holds the diff model and comment placement against what git prints, read by code that they do not share."""

import re
import subprocess
from collections import defaultdict

from bot.domain.finding import Finding, Side
from bot.github.reviews import anchor
from tests.support.repos import GIT_ENV

_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FINDING = Finding(severity="minor", confidence=1, category="design", file="", line=1, title="", message="", quote="")


def shown_by_git(git_dir, base, head, leave_out=()):
    """The hunks of each file, by its latest path. A hunk maps each side to the lines there that take a comment."""
    paths = [".", *(f":(exclude,literal){path}" for path in leave_out)]
    command = ["git", "--git-dir", git_dir, "diff-tree", "-r", "-p", "-M", "-l1000", base, head, "--", *paths]
    printed = subprocess.run(command, env=GIT_ENV | {"GIT_NO_LAZY_FETCH": "1"}, capture_output=True, check=True).stdout
    files, lines, path = defaultdict(list), iter(printed.split(b"\n")), None
    for line in lines:
        if line.startswith((b"--- ", b"+++ ")) and line[4:] != b"/dev/null":
            path = _path(line[4:])
        elif header := _HUNK.match(line):
            files[path].append(_hunk(header, lines))
    return files


def misplacements(file, hunks, spans):
    """What is wrong with the anchors of findings on these (first, last) lines, tried on both sides."""
    for first, last in spans:
        for side, name in ((Side.HEAD, "RIGHT"), (Side.BASE, "LEFT")):
            placed = anchor(_FINDING.but(file=file.path, line=first, end_line=last, side=side), file)
            shown = [[number for number in range(first, last + 1) if number in hunk[name]] for hunk in hunks]
            fields = placed and placed.fields
            if fields is None:
                right = not any(shown)
            else:
                ends = fields.get("start_line", fields["line"]), fields["line"]
                right = (fields["path"], fields["side"]) == (file.path, name) and any(
                    numbers and (numbers[0], numbers[-1]) == ends for numbers in shown
                )
            if not right:
                yield f"{file.path}: a finding on {name} {first}-{last} got the anchor {fields}"


def misreadings(file, hunks):
    """Where the model's lines differ from git's, in number or in text."""
    ours = [
        {
            "LEFT": {line.old: line.text for line in hunk.lines if line.removed},
            "RIGHT": {line.new: line.text for line in hunk.lines if not line.removed},
        }
        for hunk in file.hunks
    ]
    same = list(map(_without_returns, ours)) == list(map(_without_returns, hunks))
    return [] if same else [f"{file.path}: its hunks differ from git's"]


def edges(hunks):
    """Spans on, beside and across the ends of each hunk, where a slip of one would show."""
    ends = {end for hunk in hunks for lines in hunk.values() if lines for end in (min(lines), max(lines))}
    near = ((-1, -1), (0, 0), (1, 1), (-2, 2), (0, 40))
    return sorted({(max(1, end + before), max(1, end + after)) for end in ends for before, after in near})


def _hunk(header, lines):
    old, new, hunk = int(header[1]), int(header[3]), {"LEFT": {}, "RIGHT": {}}
    old_end, new_end = old + int(header[2] or 1), new + int(header[4] or 1)
    while old < old_end or new < new_end:
        line = next(lines)
        sign, text = line[:1], _text(line[1:])
        if sign == b"-":
            hunk["LEFT"][old] = text
        elif sign in b"+ ":
            hunk["RIGHT"][new] = text
        old, new = old + (sign in b"- "), new + (sign in b"+ ")
    return hunk


def _text(content):
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _without_returns(sides):
    return {name: {number: text.rstrip("\r") for number, text in lines.items()} for name, lines in sides.items()}


def _path(name):
    name = name.removesuffix(b"\t")
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return name[2:].decode(errors="backslashreplace")
