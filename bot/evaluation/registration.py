"""What counts as success, and whether a run met it: a protocol that is fixed before its run, and the standing aims."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, median
from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bot.domain.errors import InputError
from bot.domain.phrases import count
from bot.domain.value import Value
from bot.evaluation.corpus import Arm, Selection, StrictModel
from bot.evaluation.quality import by_case, grouped
from bot.evaluation.results import TrialResult
from bot.evaluation.setting import DEFAULT, EvalSetting, ReviewerKind

MAX_CLEAN_COMMENTS = 0.5
MEDIAN_DOLLARS = 0.30
_BOUNDS = {"at least": operator.ge, "at most": operator.le, "below": operator.lt}


class Measure(StrEnum):
    DEFECTS_GAINED = "defects-gained"
    RECURRENCES = "recurrences"
    ADDED_FINDINGS = "added-findings"
    ADDED_SECONDS = "added-seconds"
    ADDED_DOLLARS = "added-dollars"


class Denominator(StrictModel):
    arms: tuple[Arm, ...]
    cases: PositiveInt


class RegisteredThreshold(StrictModel):
    measure: Measure
    title: str
    read_against: Denominator
    bound: Literal["at least", "at most"]
    value: float


class Registration(StrictModel):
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
    thresholds: tuple[RegisteredThreshold, ...]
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


class ThresholdOutcome(StrEnum):
    MET = "met"
    MISSED = "missed"
    NOT_EVALUABLE = "not evaluable"


class ThresholdCheck(Value):
    title: str
    bound: str
    limit: float
    cases: int
    value: float | None = None
    outcome: ThresholdOutcome = ThresholdOutcome.NOT_EVALUABLE
    remark: str = ""

    def at(self, value: float, remark: str = "") -> "ThresholdCheck":
        value = round(value, 6)
        outcome = ThresholdOutcome.MET if _BOUNDS[self.bound](value, self.limit) else ThresholdOutcome.MISSED
        return self.but(value=value, outcome=outcome, remark=remark)


@dataclass(frozen=True)
class _Formula:
    of_review: Callable[[TrialResult], float]
    of_cases: Callable[[list[float]], float]
    minus_off: bool = True
    needs_judge: bool = False


def located(result: TrialResult) -> float:
    return len(result.located)


def unsupported(result: TrialResult) -> float:
    return result.unsupported


_FORMULAS = {
    Measure.DEFECTS_GAINED: _Formula(located, sum, needs_judge=True),
    Measure.RECURRENCES: _Formula(located, sum, minus_off=False, needs_judge=True),
    Measure.ADDED_FINDINGS: _Formula(lambda result: len(result.reported), fmean),
    Measure.ADDED_SECONDS: _Formula(lambda result: result.usage.seconds, median),
    Measure.ADDED_DOLLARS: _Formula(lambda result: result.usage.dollars, fmean),
}


def check_thresholds(
    registration: Registration, results: Sequence[TrialResult], registered: bool
) -> list[ThresholdCheck]:
    checks = []
    for each in registration.thresholds:
        check = ThresholdCheck(title=each.title, bound=each.bound, limit=each.value, cases=each.read_against.cases)
        checks.append(
            _measured(check, each, registration, results) if registered else check.but(remark="not the registered run")
        )
    return checks


def check_aims(results: Sequence[TrialResult]) -> list[ThresholdCheck]:
    """Checks the default setting against the aims. A comparison uses only the cases that both can be scored on."""
    ours, bare = ([result for result in results if result.setting == name] for name in (DEFAULT, ReviewerKind.BARE))
    # What an incomplete review did not find must not help to meet an aim.
    baseline = [result for result in with_defects(bare) if result.complete or result.located]
    lost = by_case((r for r in with_defects(ours) if r.complete or r.lost), lambda result: len(result.lost))
    noise = by_case((r for r in ours if r.complete and r.arm is Arm.CLEAN), lambda result: len(result.comments))
    cost = by_case((result for result in ours if result.complete), lambda result: result.usage.dollars)
    gained = [a - b for a, b in paired(with_defects(ours), baseline, located)]
    added = [a - b for a, b in paired(finished(ours), finished(bare), unsupported)]
    return [
        _aim("Defects located, default minus bare", "at least", 0, gained, sum),
        _aim("Defects lost to a filter", "at most", 0, list(lost.values()), sum),
        _aim("Unsupported findings, default minus bare", "below", 0, added, sum),
        _aim("Comments a clean review", "at most", MAX_CLEAN_COMMENTS, list(noise.values()), fmean),
        _aim("Dollars a review, median", "below", MEDIAN_DOLLARS, list(cost.values()), median),
    ]


def with_defects(results: Sequence[TrialResult]) -> list[TrialResult]:
    return [result for result in results if result.judged and result.arm.holds_defects]


def finished(results: Sequence[TrialResult]) -> list[TrialResult]:
    return [result for result in results if result.judged and result.complete]


def paired(
    first: Sequence[TrialResult], second: Sequence[TrialResult], value: Callable[[TrialResult], float]
) -> list[tuple[float, float]]:
    ours, theirs = by_case(first, value), by_case(second, value)
    return [(ours[case], theirs[case]) for case in ours if case in theirs]


def _aim(
    title: str, bound: str, limit: float, values: list[float], total: Callable[[list[float]], float]
) -> ThresholdCheck:
    check = ThresholdCheck(title=title, bound=bound, limit=limit, cases=len(values))
    return check.at(total(values)) if values else check.but(remark="no case can be scored")


def _measured(
    check: ThresholdCheck, threshold: RegisteredThreshold, registration: Registration, results: Sequence[TrialResult]
) -> ThresholdCheck:
    formula = _FORMULAS[threshold.measure]
    by_setting = grouped((r for r in results if r.arm in threshold.read_against.arms), lambda result: result.setting)
    on, off = (by_setting.get(EvalSetting.parse(name).name, []) for name in (registration.on, registration.off))
    if obstacles := _obstacles(threshold, [*on, *off], 2 * registration.repeats * check.cases):
        return check.but(remark="; ".join(obstacles))
    if not (cases_on := {result.case for result in on if result.knowledge == "retrieved"}):
        return check.but(remark="nothing was retrieved for any case")
    when_off = by_case(off, formula.of_review)
    when_on = by_case(on, lambda r: formula.of_review(r) if r.knowledge == "retrieved" else when_off[r.case])
    values = [when_on[case] - when_off[case] if formula.minus_off else when_on[case] for case in when_on]
    return check.at(formula.of_cases(values), f"retrieval was on for {count(len(cases_on), 'case')}")


def _obstacles(threshold: RegisteredThreshold, results: Sequence[TrialResult], planned: int) -> list[str]:
    counts = {
        "missing": planned - len(results),
        "incomplete": sum(not result.complete for result in results),
        "with a failed retrieval": sum(result.knowledge == "failed" for result in results),
        "not judged": sum(not result.judged for result in results) * _FORMULAS[threshold.measure].needs_judge,
        "not timed": sum(not result.timed for result in results) * (threshold.measure is Measure.ADDED_SECONDS),
    }
    return [f"{count(number, 'review')} {state}" for state, number in counts.items() if number]
