"""Deciding whether a suggested replacement can be applied with one click."""

from bot.changes.content import View
from bot.changes.snapshot import decode, split_lines
from bot.domain.redaction import REDACTED
from bot.domain.text import UTF_8, UTF_8_BOM


def applicable(suggestion: str, view: View, first: int, last: int) -> str | None:
    """The replacement for lines `first` to `last`, indented like them; None if applying it could do harm."""
    text = decode(view.content)
    lines = split_lines(text)
    # GitHub writes a suggestion as UTF-8, and one for the first line would take the byte order mark away.
    in_utf_8 = (view.encoding == UTF_8 or (view.encoding == UTF_8_BOM and first > 1)) and "\ufffd" not in text
    if not in_utf_8 or not suggestion.strip() or REDACTED in suggestion or last > len(lines):
        return None
    present = lines[first - 1 : last]
    replacement = _indented(split_lines(suggestion.rstrip()), present)
    if replacement is None or replacement == [line.rstrip() for line in present] or replacement == present:
        return None
    return "\n".join(replacement)


def _indented(replacement: list[str], present: list[str]) -> list[str] | None:
    wanted = next((_indent(line) for line in present if line.strip()), "")
    given, *others = [_indent(line) for line in replacement if line.strip()]
    if wanted and given != wanted:
        if not others and (not given or given[0] != wanted[0]):
            return [wanted + line.lstrip() if line.strip() else "" for line in replacement]
        if not given:
            if all(indent.startswith(wanted) for indent in others):
                return None  # only the first line may have lost its indentation, or all of them
            replacement = [wanted + line if line.strip() else "" for line in replacement]
    if wanted and any(set(_indent(line)) - set("".join(map(_indent, present))) for line in replacement if line.strip()):
        return None  # it would mix tabs and spaces
    return replacement


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
