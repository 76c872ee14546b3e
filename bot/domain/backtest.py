"""What a change to the exemplars would have done to past findings."""

from collections.abc import Sequence

from bot.domain.phrases import count
from bot.domain.value import Value


class Replayed(Value):
    title: str
    url: str = ""
    useful: bool
    """How the team rated it."""


class Backtest(Value):
    replayed: int = 0
    silenced: tuple[Replayed, ...] = ()
    restored: tuple[Replayed, ...] = ()
    """Silenced by the old exemplars, and not by the new."""
    problem: str | None = None
    dollars: float = 0

    @property
    def headline(self) -> str:
        if not self.replayed:
            return "It could not be run." if self.problem else "No rated finding resembles the changed exemplars."
        effects = [_effect("silenced", self.silenced), _effect("brought back", self.restored)]
        said = "; and ".join(filter(None, effects)) or "changed nothing"
        return f"Of the {count(self.replayed, 'most similar past finding')}, these exemplars would have {said}."


def _effect(verb: str, findings: Sequence[Replayed]) -> str:
    useful = sum(finding.useful for finding in findings)
    return f"{verb} {len(findings) - useful} that you voted down, and {useful} that you voted up" if findings else ""
