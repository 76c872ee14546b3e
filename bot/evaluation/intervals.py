"""Means with 95% intervals that stay honest for small samples, and for samples that are all zero."""

import math
from collections.abc import Sequence
from statistics import fmean

from bot.domain.value import Value
from bot.learning.intervals import Z_95, wilson


class Estimate(Value):
    value: float
    low: float
    high: float
    n: int
    """How many defects or cases it rests on. Repeats do not add to it."""


def proportion(shares: Sequence[float]) -> Estimate | None:
    """Wilson's interval."""
    if not (n := len(shares)):
        return None
    return _rounded(fmean(shares), *wilson(sum(shares), n), n)


def rate(counts: Sequence[float]) -> Estimate | None:
    """The score interval of a Poisson mean."""
    if not (n := len(counts)):
        return None
    total = sum(counts)
    centre, spread = total + Z_95**2 / 2, Z_95 * math.sqrt(total + Z_95**2 / 4)
    return _rounded(total / n, (centre - spread) / n, (centre + spread) / n, n)


def macro_average(groups: Sequence[Estimate]) -> Estimate | None:
    """Every group weighs the same. Their intervals combine by the method of variance estimates recovery."""
    if not groups:
        return None
    mean = fmean(group.value for group in groups)
    below = math.hypot(*(group.value - group.low for group in groups)) / len(groups)
    above = math.hypot(*(group.high - group.value for group in groups)) / len(groups)
    return _rounded(mean, mean - below, mean + above, sum(group.n for group in groups))


def _rounded(value: float, low: float, high: float, n: int) -> Estimate:
    return Estimate(value=round(value, 4), low=round(max(0.0, low), 4), high=round(high, 4), n=n)
