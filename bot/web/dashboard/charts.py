"""The charts of reviews, spend, precision and fixes over a period, and how a chart is laid out.

Places are percentages from the top left, so a chart fits any width without scaling its text.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from bot.domain.phrases import count, dollars
from bot.domain.stats import Period, Spend
from bot.learning.thresholds import wilson
from bot.store import reports
from bot.store.database import Tx
from bot.store.reports import Activity
from bot.store.repositories import ViewerScope
from bot.web.pages import share

MAX_LABELS = 5


class AxisLabel(NamedTuple):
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


class BarStack(NamedTuple):
    name: str
    parts: dict[str, float]
    """By series, from the bottom up."""
    title: str


class Proportion(NamedTuple):
    at: float
    """From 0 to 1."""
    part: int
    whole: int
    title: str


@dataclass(frozen=True)
class Chart:
    x_axis: Sequence[AxisLabel]
    y_axis: Sequence[AxisLabel]
    bars: Sequence[Bar] = ()
    points: Sequence[Point] = ()
    limit: float | None = None


@dataclass(frozen=True)
class Trends:
    period: Period
    total: Activity
    spent: Spend
    reviews: Chart
    spend: Chart
    precision: Chart
    fixed: Chart


async def trends(
    tx: Tx, scope: ViewerScope, period: Period, daily_cap: float, repository_id: int | None = None
) -> Trends:
    by_day, dates = await reports.activity_by_day(tx, scope, period, repository_id), period.days
    days = {_day_label(day): by_day[day] for day in dates}
    weeks = [(week, Activity.over(by_day[day] for day in week)) for week in _weeks(dates)]
    return Trends(
        period=period,
        total=Activity.over(days.values()),
        spent=await reports.spend(tx, scope, period, repository_id),
        reviews=_bar_chart([_reviews(*day) for day in days.items()], "{:,.0f}".format, min_step=1),
        spend=_bar_chart([_spend(*day) for day in days.items()], _price, min_step=0.01, limit=daily_cap),
        precision=_weekly([(week, sums.useful, sums.rated) for week, sums in weeks], "useful"),
        fixed=_weekly([(week, sums.fixed, sums.merged) for week, sums in weeks], "fixed"),
    )


def proportion_chart(measured: Sequence[Proportion], x_axis: Sequence[AxisLabel]) -> Chart:
    """Lays out proportions as points, each with its Wilson interval."""
    points = []
    for each in measured:
        if each.whole:
            low, high = wilson(each.part, each.whole)
            y, top, bottom = (100 - 100 * share for share in (each.part / each.whole, high, low))
            points.append(Point(100 * each.at, y, top, bottom, each.title))
    return Chart(x_axis, [AxisLabel(100 - percent, f"{percent}%") for percent in range(0, 101, 25)], points=points)


def _bar_chart(
    columns: Sequence[BarStack], format_label: Callable[[float], str], min_step: float, limit: float | None = None
) -> Chart:
    """Lays out stacked bars. A limit so high that it would flatten the bars is left out."""
    tallest = max(sum(column.parts.values()) for column in columns)
    limit = limit if limit and limit <= 4 * tallest else None
    step = _round_up(max(max(tallest, limit or 0) / 4, min_step))
    steps = max(2, math.ceil(max(tallest, limit or 0) / step))
    scale, slot, bars = 100 / (step * steps), 100 / len(columns), []
    for number, column in enumerate(columns):
        top = 100.0
        for series, amount in column.parts.items():
            if amount > 0:
                top -= amount * scale
                bars.append(Bar((number + 0.15) * slot, top, 0.7 * slot, amount * scale, series, column.title))
    return Chart(
        x_axis=_axis_labels([column.name for column in columns]),
        y_axis=[AxisLabel(100 - 100 * number / steps, format_label(step * number)) for number in range(steps + 1)],
        bars=bars,
        limit=limit and 100 - limit * scale,
    )


def _axis_labels(names: Sequence[str]) -> list[AxisLabel]:
    """Returns up to MAX_LABELS labels for equal slots. The last slot always has one."""
    every = math.ceil(len(names) / MAX_LABELS)
    return [AxisLabel(100 * (number + 0.5) / len(names), names[number]) for number in range(len(names))[::-every]]


def _round_up(amount: float) -> float:
    """Rounds up to 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(amount))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= amount)


def _weeks(dates: Sequence[date]) -> list[Sequence[date]]:
    """Splits dates into weeks, of which the first may be short."""
    return [dates[max(0, end - 7) : end] for end in reversed(range(len(dates), 0, -7))]


def _reviews(name: str, day: Activity) -> BarStack:
    title = f"{name}: {count(day.reviews, 'review')}, {day.with_findings} with findings, {day.incomplete} incomplete"
    return BarStack(name, {"strong": day.with_findings, "light": day.clean, "warn": day.incomplete}, title)


def _spend(name: str, day: Activity) -> BarStack:
    rest = day.dollars - day.max_dollars
    title = f"{name}: {dollars(day.dollars)}" + (f", {dollars(day.max_dollars)} in one repository" if rest else "")
    return BarStack(name, {"strong": day.max_dollars, "light": rest}, title)


def _weekly(weeks: Sequence[tuple[Sequence[date], int, int]], what: str) -> Chart:
    measured = []
    for number, (days, part, whole) in enumerate(weeks):
        title = f"{_day_label(days[0])} to {_day_label(days[-1])}: {part} of {whole} {what}, {share(part, whole)}"
        measured.append(Proportion((number + 0.5) / len(weeks), part, whole, title))
    return proportion_chart(measured, _axis_labels([_day_label(days[-1]) for days, _, _ in weeks]))


def _price(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")


def _day_label(day: date) -> str:
    return f"{day.day} {day:%b}"
