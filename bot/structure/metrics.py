"""The size, coupling and complexity of one file."""

from functools import cached_property

from bot.structure.outline import Tangle
from bot.structure.source import Source


class Metrics:
    """Each is measured when asked for, so counting lines costs no parse."""

    def __init__(self, path: str, content: bytes) -> None:
        self._source = Source(path, content)

    @cached_property
    def lines(self) -> int:
        content = self._source.content
        return content.count(b"\n") + (content[-1:] not in (b"", b"\n"))

    @property
    def imports(self) -> int:
        return len({it.module for it in self._source.outline.imports})

    @property
    def tangle(self) -> Tangle:
        return self._source.outline.tangle

    @property
    def complexity(self) -> int:
        """From 1 to 10. Length and imports together reach only 6, so a flat file is never complex."""
        points = min(3, self.lines / 300) + min(2, self.imports / 15) + min(6, self.tangle.weight / 12)
        return min(10, 1 + int(points))
