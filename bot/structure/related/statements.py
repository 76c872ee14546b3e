"""Where a statement begins and ends, judged by its brackets."""

import re

from bot.structure.source import SourceFile

_MAX_STATEMENT_LINES = 30
# A brace opens a value, and not a block, after an operator or hard against a type's name.
_OPENS_A_VALUE = re.compile(r"(?:[=(,:\[]\s*|\breturn\s+|[\w\]}])\{$")


def statement_at(source: SourceFile, line: int) -> tuple[int, int]:
    """Its first and last line. A statement that holds a block ends where the block opens."""
    start, depth = line, 0
    for above in range(line - 1, max(0, line - _MAX_STATEMENT_LINES), -1):
        depth += _balance(source, above)
        if depth >= 0 and _opens_a_block(source, above):
            break
        if depth > 0 or (start == above + 1 and _text(source, start).startswith((".", "&&", "||"))):
            start, depth = above, min(depth, 0)
    depth = 0
    for end in range(start, line + _MAX_STATEMENT_LINES):
        depth += _balance(source, end)
        if end >= line and (depth <= 0 or _opens_a_block(source, end)):
            return start, end
    return start, line


def _opens_a_block(source: SourceFile, line: int) -> bool:
    text = _text(source, line)
    return text.endswith("{") and not _OPENS_A_VALUE.search(text) and not _text(source, line + 1).endswith(",")


def _balance(source: SourceFile, line: int) -> int:
    text = source.code_line(line)
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _text(source: SourceFile, line: int) -> str:
    return source.code_line(line).strip()
