"""What a team's lessons now keep quiet, each with the ratings that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.learning.cases import Case
from bot.learning.learned import Learned


@dataclass(frozen=True)
class Suppression:
    rule: str
    evidence: Sequence[Case]
    threshold: float | None = None
    """None for one by similarity."""


def suppressions(lessons: Learned, recent: Sequence[Case]) -> list[Suppression]:
    """`recent` are the cases that the lessons were made of, newest first."""
    heeded = [case for case in recent if case.id not in lessons.exempt.cases]
    return [
        Suppression(rule, [case for case in heeded if case.rule_id == rule and case.confidence < below], below)
        for rule, below in sorted(lessons.thresholds.items())
        if below
    ]
