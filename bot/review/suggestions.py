"""Deciding whether a suggested replacement can be applied with one click."""

from bot.changes.snapshot import split_lines


def applicable(suggestion: str, content: bytes, first: int, last: int) -> str | None:
    """The replacement for lines `first` to `last`, indented like them; None if applying it could do harm."""
    try:
        lines = split_lines(content.decode("utf-8"))
    except UnicodeDecodeError:
        return None  # GitHub would write UTF-8 into a file in another encoding
    if not suggestion.strip() or last > len(lines):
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
