"""Prints lines for a terminal or a log.

They may hold a model's, a server's or a file's words, and nothing that passes through here can command either.
"""

import re
import textwrap

from rich.console import Console
from rich.text import Text

_MAX_WIDTH = 100
_MIN_WIDTH = 50
# Terminal escapes, line breaks, characters that reorder text, and what UTF-8 cannot hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub Actions obeys `::name::` as the first thing on a line, and the older `##[name]` anywhere in one.
_ACTIONS_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)")


class Printer:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = max(_MIN_WIDTH, min(_MAX_WIDTH, console.width)) if console.is_terminal else _MAX_WIDTH
        self._started = False
        self._gap_due = False

    def gap(self) -> None:
        """Puts one blank line before whatever comes next, unless that is the first thing printed."""
        self._gap_due = self._started

    def heading(self, title: str, style: str = "bold") -> None:
        self.gap()
        self.line((title, style))

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Prints one line, never wrapped. Each part is text, alone or with its style."""
        styled = ((part, "") if isinstance(part, str) else part for part in parts)
        self._print(Text.assemble(*((self._shown(text), style) for text, style in styled)))

    def prose(self, text: str, *, indent: int = 2, label: tuple[str, str] | None = None, style: str = "") -> None:
        """Prints wrapped text, which hangs from its styled label if it has one. Fenced code is left as it is."""
        margin = Text.assemble(" " * indent, *((label, "  ") if label else ()))
        for row in self._wrapped(text, self._width - len(margin)):
            body = Text(self._shown(row), style)
            if row.count("`") % 2 == 0:
                body.highlight_regex(r"`[^`]+`", "cyan")
            self._print(Text.assemble(margin, body))
            margin = Text(" " * len(margin))

    def code(self, text: str, sign: str, style: str) -> None:
        for row in textwrap.dedent("\n".join(_rows(text))).split("\n"):
            self.line((sign, "dim"), (row, style))

    def verbatim(self, text: str) -> None:
        """Prints text with its tabs and spaces as they are, which rich would not keep."""
        self._console.print(end="\n" * self._gap_due)
        for row in text.split("\n"):
            shown = "\t".join(map(self._shown, row.split("\t")))
            self._console.file.write(_ACTIONS_COMMAND.sub(r"\g<0>\\", shown) + "\n")
        self._started, self._gap_due = True, False

    def _wrapped(self, text: str, width: int) -> list[str]:
        wrapped: list[str] = []
        in_fence = False
        for row in _rows(text.strip()):
            in_fence ^= row.lstrip().startswith("```")
            rows = [row] if in_fence else textwrap.wrap(row, width, break_long_words=False, break_on_hyphens=False)
            wrapped += rows or [""]
        return wrapped

    def _shown(self, text: str) -> str:
        """Spells out what cannot be printed. It is not dropped, since it may be what a finding is about."""
        safe = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
        return safe.encode(self._console.encoding, "backslashreplace").decode(self._console.encoding)

    def _print(self, line: Text) -> None:
        for command in reversed(list(_ACTIONS_COMMAND.finditer(line.plain))):
            line = Text.assemble(line[: command.end()], "\\", line[command.end() :])
        line.rstrip()
        if self._gap_due:
            self._console.print()
        self._console.print(line, soft_wrap=True)
        self._started, self._gap_due = True, False


def say(text: str) -> None:
    """Prints a line to standard output."""
    Printer(Console()).line(text)


def tell(text: str) -> None:
    """Prints a line to standard error."""
    Printer(Console(stderr=True)).line(text)


def warn(text: str) -> None:
    Printer(Console(stderr=True)).line(("Warning:", "bold yellow"), f" {text}")


def _rows(text: str) -> list[str]:
    return text.replace("\r\n", "\n").strip("\n").expandtabs(4).split("\n")
