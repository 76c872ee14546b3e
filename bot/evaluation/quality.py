"""Recall, recurrence and noise, overall and by group.

Their 95% intervals stay honest for small samples, and for samples that are all zero.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean
from typing import TypeVar

from bot.domain.value import Value
from bot.evaluation.corpus import Arm
from bot.evaluation.results import TrialResult
from bot.learning.thresholds import Z_95, wilson

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Estimate(Value):
    value: float
    low: float
    high: float
    n: int
    """How many defects or cases it rests on. Repeats do not add to it."""


class Quality(StrEnum):
    RECALL_PRE_FIX = "recall-pre-fix"
    RECALL_INTRODUCED = "recall-introduced"
    RECURRENCE = "recurrence"
    NOISE = "noise"
    UNSUPPORTED = "unsupported"

    @property
    def is_share(self) -> bool:
        return self not in (Quality.NOISE, Quality.UNSUPPORTED)


Scores = dict[Quality, Estimate]
_BY_ARM = {
    Arm.PRE_FIX: Quality.RECALL_PRE_FIX,
    Arm.INTRODUCED: Quality.RECALL_INTRODUCED,
    Arm.REPAIRED: Quality.RECURRENCE,
}


class Breakdown(Value):
    groups: dict[str, Scores]
    macro: Scores


@dataclass(frozen=True)
class _Observation:
    quality: Quality
    unit: str
    value: float
    result: TrialResult
    kind: str | None = None


def overall(results: Sequence[TrialResult]) -> Scores:
    return _scores(_observations(results))


def breakdowns(results: Sequence[TrialResult]) -> dict[str, Breakdown]:
    seen = list(_observations(results))
    return {
        "class": _breakdown(grouped((each for each in seen if each.kind), lambda each: str(each.kind))),
        "language": _breakdown(grouped(seen, lambda each: each.result.language)),
        "repository": _breakdown(
            grouped(seen, lambda each: each.result.repository + " (holdout)" * each.result.holdout)
        ),
    }


def proportion(shares: Sequence[float]) -> Estimate | None:
    """Returns the mean of the shares, with Wilson's interval."""
    if not (n := len(shares)):
        return None
    return _rounded(fmean(shares), *wilson(sum(shares), n), n)


def rate(counts: Sequence[float]) -> Estimate | None:
    """Returns the mean of the counts, with the score interval of a Poisson mean."""
    if not (n := len(counts)):
        return None
    total = sum(counts)
    centre, spread = total + Z_95**2 / 2, Z_95 * math.sqrt(total + Z_95**2 / 4)
    return _rounded(total / n, (centre - spread) / n, (centre + spread) / n, n)


def macro_average(groups: Sequence[Estimate]) -> Estimate | None:
    """Averages groups with equal weight. Their intervals combine by the method of variance estimates recovery."""
    if not groups:
        return None
    mean = fmean(group.value for group in groups)
    below = math.hypot(*(group.value - group.low for group in groups)) / len(groups)
    above = math.hypot(*(group.high - group.value for group in groups)) / len(groups)
    return _rounded(mean, mean - below, mean + above, sum(group.n for group in groups))


def _rounded(value: float, low: float, high: float, n: int) -> Estimate:
    return Estimate(value=round(value, 4), low=round(max(0.0, low), 4), high=round(high, 4), n=n)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_case(results: Iterable[TrialResult], value: Callable[[TrialResult], float]) -> dict[str, float]:
    """Returns the mean over each case's repeats."""
    return {case: fmean(map(value, repeats)) for case, repeats in grouped(results, lambda each: each.case).items()}


def _observations(results: Sequence[TrialResult]) -> Iterator[_Observation]:
    """Yields what each result adds to each measure.

    An incomplete review can miss a defect, but its silence is never evidence of anything good.
    """
    for result in results:
        if result.judged and (result.complete or result.arm.holds_defects):
            for defect in result.defects:
                yield _Observation(_BY_ARM[result.arm], defect.id, defect.id in result.located, result, defect.kind)
        if result.complete and result.arm is Arm.CLEAN:
            yield _Observation(Quality.NOISE, result.case, len(result.comments), result)
        if result.complete and result.judged:
            yield _Observation(Quality.UNSUPPORTED, result.case, result.unsupported, result)


def _scores(observations: Iterable[_Observation]) -> Scores:
    scores, by_quality = {}, grouped(observations, lambda each: each.quality)
    for quality in Quality:
        units = grouped(by_quality.get(quality, ()), lambda each: each.unit).values()
        means = [fmean(each.value for each in repeats) for repeats in units]
        if estimate := (proportion if quality.is_share else rate)(means):
            scores[quality] = estimate
    return scores


def _breakdown(observations: dict[str, list[_Observation]]) -> Breakdown:
    groups = {name: _scores(observations[name]) for name in sorted(observations)}
    macro = {
        quality: average
        for quality in Quality
        if (average := macro_average([scores[quality] for scores in groups.values() if quality in scores]))
    }
    return Breakdown(groups=groups, macro=macro)
