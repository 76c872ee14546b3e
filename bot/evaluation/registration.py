"""A protocol that is fixed before its run: what is compared, on which cases, and what would count as success."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bot.domain.errors import InputError
from bot.evaluation.corpus import Arm, Selection
from bot.evaluation.documents import Document


class Measure(StrEnum):
    DEFECTS_GAINED = "defects-gained"
    RECURRENCES = "recurrences"
    ADDED_FINDINGS = "added-findings"
    ADDED_SECONDS = "added-seconds"
    ADDED_DOLLARS = "added-dollars"


class Denominator(Document):
    arms: tuple[Arm, ...]
    cases: PositiveInt


class Threshold(Document):
    measure: Measure
    title: str
    read_against: Denominator
    bound: Literal["at least", "at most"]
    value: float


class Registration(Document):
    version: Literal[1]
    question: str
    selection_digest: str
    arms: dict[Arm, PositiveInt]
    holdout: tuple[str, ...]
    on: str
    off: str
    repeats: PositiveInt
    review_model: str
    """It judges too."""
    meta_model: str
    max_dollars_per_review: PositiveFloat
    ceiling_dollars: PositiveFloat
    near_lines: NonNegativeInt
    thresholds: tuple[Threshold, ...]
    rules: tuple[str, ...]

    @model_validator(mode="after")
    def _denominators_add_up(self) -> Self:
        for threshold in self.thresholds:
            against = threshold.read_against
            if against.cases != sum(self.arms.get(arm, 0) for arm in against.arms):
                raise ValueError(f"{threshold.measure} is read against {against.cases} cases, which its arms lack")
        return self

    def require_fit(self, selection: Selection) -> None:
        sizes = {arm: sum(case.arm is arm for case in selection.cases) for arm in self.arms}
        if sizes != self.arms or selection.holdout != set(self.holdout):
            raise InputError("The selection's arm sizes or holdout are not those of the registration.")
        if selection.digest != self.selection_digest:
            raise InputError(
                f"The selection is not the one that was registered: its digest is {selection.digest}. "
                "Restore it, or run without --registered."
            )
