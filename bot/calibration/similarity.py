"""How much two findings say the same thing."""

from collections.abc import Sequence
from typing import Protocol

from bot.domain.words import overlap, stems

ALIKE = 0.3


class Worded(Protocol):
    @property
    def message(self) -> str: ...
    @property
    def explanation(self) -> str: ...


class Index:
    def __init__(self, findings: Sequence[Worded]) -> None:
        self._terms = [_terms(finding) for finding in findings]

    def similarities(self, finding: Worded) -> list[float]:
        """From 0 to 1, one for each finding in the index."""
        terms = _terms(finding)
        return [overlap(terms, other) for other in self._terms]


def _terms(finding: Worded) -> set[str]:
    return stems(f"{finding.message} {finding.explanation}")
