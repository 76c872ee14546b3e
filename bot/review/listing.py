"""Code as the model sees it. Every line begins with its number, so none can pass for part of the prompt."""

import re
from collections.abc import Iterable

from bot.changes.change import Line
from bot.llm.prompts import one_line

LONGEST_CONTEXT_LINE = 1000
_OTHER_LINE_BREAKS = re.compile("[\r\x85\u2028\u2029]+")


def numbered(lines: Iterable[str], start: int) -> str:
    return "\n".join(f"{number}|{_shortened(one_line(text))}" for number, text in enumerate(lines, start))


def marked(lines: Iterable[Line]) -> str:
    """Breaks a line wherever a compiler may, or the code after a comment and a lone CR would pass for comment."""
    return "\n".join(
        f"{'+' if line.added else '-' if line.removed else ' '}{line.new or line.old}|{one_line(part)}"
        for line in lines
        for part in _OTHER_LINE_BREAKS.split(line.text)
    )


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_CONTEXT_LINE else text[:LONGEST_CONTEXT_LINE] + "[…]"
