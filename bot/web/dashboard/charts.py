"""Laying out charts. Places are percentages from the top left, so a chart fits any width without scaling its text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.learning.intervals import wilson

MAX_LABELS = 5


class Label(NamedTuple):
    at: float
    text: str


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    series: str
    title: str


class Point(NamedTuple):
    x: float
    y: float
    top: float
    bottom: float
    """With `top`, its 95% interval."""
    title: str


class Column(NamedTuple):
    name: str
    parts: dict[str, float]
    """By series, from the bottom up."""
    title: str


class Share(NamedTuple):
    at: float
    """From 0 to 1."""
    part: int
    whole: int
    title: str


@dataclass(frozen=True)
class Chart:
    across: Sequence[Label]
    up: Sequence[Label]
    bars: Sequence[Bar] = ()
    points: Sequence[Point] = ()
    limit: float | None = None


def stacked(
    columns: Sequence[Column], write: Callable[[float], str], least: float, limit: float | None = None
) -> Chart:
    """`least` is the smallest step of the scale. A limit so high that it would flatten the bars is left out."""
    tallest = max(sum(column.parts.values()) for column in columns)
    limit = limit if limit and limit <= 4 * tallest else None
    step = _round_up(max(max(tallest, limit or 0) / 4, least))
    steps = max(2, math.ceil(max(tallest, limit or 0) / step))
    scale, slot, bars = 100 / (step * steps), 100 / len(columns), []
    for number, column in enumerate(columns):
        top = 100.0
        for series, amount in column.parts.items():
            if amount > 0:
                top -= amount * scale
                bars.append(Bar((number + 0.15) * slot, top, 0.7 * slot, amount * scale, series, column.title))
    return Chart(
        across=slots([column.name for column in columns]),
        up=[Label(100 - 100 * number / steps, write(step * number)) for number in range(steps + 1)],
        bars=bars,
        limit=limit and 100 - limit * scale,
    )


def shares(measured: Sequence[Share], across: Sequence[Label]) -> Chart:
    points = []
    for each in measured:
        if each.whole:
            low, high = wilson(each.part, each.whole)
            y, top, bottom = (100 - 100 * share for share in (each.part / each.whole, high, low))
            points.append(Point(100 * each.at, y, top, bottom, each.title))
    return Chart(across, [Label(100 - percent, f"{percent}%") for percent in range(0, 101, 25)], points=points)


def slots(names: Sequence[str]) -> list[Label]:
    """Labels for equal slots. The last always has one."""
    every = math.ceil(len(names) / MAX_LABELS)
    return [Label(100 * (number + 0.5) / len(names), names[number]) for number in range(len(names))[::-every]]


def _round_up(amount: float) -> float:
    power = 10.0 ** math.floor(math.log10(amount))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= amount)
