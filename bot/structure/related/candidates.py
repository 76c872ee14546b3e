"""Code that may be worth showing, and the batch that it is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.changes.change import FileChange
from bot.structure.outline import Excerpt

MIN_SCORE = 1.8


@dataclass(frozen=True, slots=True)
class ExcerptCandidate:
    score: float
    """10 for a changed function, down to about 2 for what barely earns its tokens."""
    excerpts: tuple[Excerpt, ...]
    shorter: tuple[Excerpt, ...] = ()
    """What to show instead if `excerpts` do not fit."""
    fuller: tuple[Excerpt, ...] = ()
    """What to show as well if there is room to spare."""
    series: str | None = None
    """Leads of one series are much alike, so each further one tells less."""


@dataclass(eq=False)
class RelatedBatch:
    files: Sequence[FileChange]
    budget_tokens: int
    leads: list[ExcerptCandidate] = field(default_factory=list)

    def shows(self, path: str, start: int, end: int) -> bool:
        """Whether the batch's hunks hold all of those lines."""
        shown = self.shown.get(path, ())
        return all(line in shown for line in range(start, end + 1))

    @cached_property
    def shown(self) -> dict[str, set[int]]:
        lines: dict[str, set[int]] = {}
        for file in self.files:
            lines.setdefault(file.path, set()).update(line.new for line in file.lines if line.new)
        return lines
