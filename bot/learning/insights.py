"""What a team's cases say about how well it is being reviewed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean, median
from typing import Literal, TypeVar

from pydantic import BaseModel

from bot.domain.events import Outcome
from bot.domain.finding import Severity
from bot.learning.cases import Case, Rating
from bot.learning.intervals import wilson
from bot.learning.thresholds import MIN_RATED

GATE_PRECISION = 0.8
"""A gate that is wrong more than once in five gets overridden by habit."""

Period = Literal["month", "week"]
_Key = TypeVar("_Key", str, int)
_Rated = list[tuple[Case, Rating]]


class Precision(BaseModel, frozen=True):
    accepted: int
    dismissed: int
    value: float | None
    """None when nothing was rated."""
    low: float
    high: float
    """With `low`, the 95% Wilson interval."""


class Resolution(BaseModel, frozen=True):
    merged: int
    """Findings that were fixed, or still open, when their pull request merged."""
    fixed: int
    fixed_share: float | None
    median_time_to_resolve_ms: int | None
    """Of those that were fixed or dismissed."""


class ConfidenceBand(BaseModel, frozen=True):
    stated: float
    """The mean confidence of the findings in one tenth of the scale."""
    voted_useful: Precision


class Gate(BaseModel, frozen=True):
    justified: Literal["yes", "no", "too few"]
    criticals: Precision
    needed: float = GATE_PRECISION


class Insights(BaseModel, frozen=True):
    findings: int
    precision: Precision
    over_time: dict[str, Precision]
    """By the month (`2026-03`) or ISO week (`2026-W09`) in which the findings were made, oldest first."""
    noisy_categories: dict[str, Precision]
    """Those with enough ratings, of which more than half were dismissed. Worst first."""
    resolution: Resolution
    confidence: list[ConfidenceBand]
    gate: Gate


def insights(cases: Iterable[Case], period: Period = "month") -> Insights:
    """Of one team."""
    found = [case for case in cases if case.found_at]
    rated = [(case, rating) for case in found if (rating := case.rating)]
    by_period = _grouped(rated, lambda case: format(case.found_at, "%Y-%m" if period == "month" else "%G-W%V"))
    return Insights(
        findings=len(found),
        precision=_precision(rated),
        over_time={name: _precision(group) for name, group in by_period.items()},
        noisy_categories=_noisy_categories(rated),
        resolution=_resolution(found),
        confidence=confidence_bands(rated),
        gate=_gate(rated),
    )


def _precision(rated: _Rated) -> Precision:
    accepted = sum(rating.useful for _, rating in rated)
    low, high = wilson(accepted, len(rated))
    value = round(accepted / len(rated), 4) if rated else None
    return Precision(
        accepted=accepted, dismissed=len(rated) - accepted, value=value, low=round(low, 4), high=round(high, 4)
    )


def _noisy_categories(rated: _Rated) -> dict[str, Precision]:
    by_rule = _grouped(rated, lambda case: case.rule_id)
    counted = {rule: _precision(group) for rule, group in by_rule.items() if len(group) >= MIN_RATED}
    worst_first = sorted(counted.items(), key=lambda item: item[1].value or 0)
    return {rule: precision for rule, precision in worst_first if precision.dismissed > precision.accepted}


def _resolution(cases: list[Case]) -> Resolution:
    fixed = sum(case.outcome is Outcome.MERGED_AFTER_FIX for case in cases)
    merged = fixed + sum(case.outcome is Outcome.MERGED_UNCHANGED for case in cases)
    resolved = (case for case in cases if case.outcome is not Outcome.MERGED_UNCHANGED)
    times = [case.time_to_resolve_ms for case in resolved if case.time_to_resolve_ms is not None]
    return Resolution(
        merged=merged,
        fixed=fixed,
        fixed_share=round(fixed / merged, 4) if merged else None,
        median_time_to_resolve_ms=round(median(times)) if times else None,
    )


def confidence_bands(rated: _Rated) -> list[ConfidenceBand]:
    voted = [pair for pair in rated if pair[1].voted]
    return [
        ConfidenceBand(stated=round(fmean(case.confidence for case, _ in band), 4), voted_useful=_precision(band))
        for band in _grouped(voted, lambda case: min(int(case.confidence * 10), 9)).values()
    ]


def _gate(rated: _Rated) -> Gate:
    criticals = _precision([pair for pair in rated if pair[0].severity.casefold() == Severity.CRITICAL])
    if criticals.low >= GATE_PRECISION:
        return Gate(justified="yes", criticals=criticals)
    too_few = criticals.high >= GATE_PRECISION or criticals.accepted + criticals.dismissed < MIN_RATED
    return Gate(justified="too few" if too_few else "no", criticals=criticals)


def _grouped(rated: _Rated, key: Callable[[Case], _Key]) -> dict[_Key, _Rated]:
    groups: dict[_Key, _Rated] = defaultdict(list)
    for case, rating in rated:
        groups[key(case)].append((case, rating))
    return {name: groups[name] for name in sorted(groups)}
