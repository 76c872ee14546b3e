"""The four figures that the overview and a repository's page follow over a period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from bot.domain.period import Period
from bot.domain.phrases import count, dollars
from bot.domain.spend import Spend
from bot.store import activity
from bot.store.activity import Activity
from bot.store.database import Tx
from bot.store.scope import Scope
from bot.web.dashboard.charts import Chart, Column, Share, shares, slots, stacked
from bot.web.filters import share


@dataclass(frozen=True)
class Trends:
    period: Period
    total: Activity
    spent: Spend
    reviews: Chart
    spend: Chart
    precision: Chart
    fixed: Chart


async def trends(tx: Tx, scope: Scope, period: Period, daily_cap: float, repository_id: int | None = None) -> Trends:
    on, dates = await activity.by_day(tx, scope, period, repository_id), period.days
    days = {_named(day): on[day] for day in dates}
    weeks = [(week, Activity.over(on[day] for day in week)) for week in _weeks(dates)]
    return Trends(
        period=period,
        total=Activity.over(days.values()),
        spent=await activity.spend(tx, scope, period, repository_id),
        reviews=stacked([_reviews(*day) for day in days.items()], "{:,.0f}".format, least=1),
        spend=stacked([_spend(*day) for day in days.items()], _price, least=0.01, limit=daily_cap),
        precision=_weekly([(week, sums.useful, sums.rated) for week, sums in weeks], "useful"),
        fixed=_weekly([(week, sums.fixed, sums.merged) for week, sums in weeks], "fixed"),
    )


def _weeks(dates: Sequence[date]) -> list[Sequence[date]]:
    """The first may be short."""
    return [dates[max(0, end - 7) : end] for end in reversed(range(len(dates), 0, -7))]


def _reviews(name: str, day: Activity) -> Column:
    title = f"{name}: {count(day.reviews, 'review')}, {day.with_findings} with findings, {day.incomplete} incomplete"
    return Column(name, {"strong": day.with_findings, "light": day.clean, "warn": day.incomplete}, title)


def _spend(name: str, day: Activity) -> Column:
    rest = day.dollars - day.most_dollars
    title = f"{name}: {dollars(day.dollars)}" + (f", {dollars(day.most_dollars)} in one repository" if rest else "")
    return Column(name, {"strong": day.most_dollars, "light": rest}, title)


def _weekly(weeks: Sequence[tuple[Sequence[date], int, int]], what: str) -> Chart:
    measured = []
    for number, (days, part, whole) in enumerate(weeks):
        title = f"{_named(days[0])} to {_named(days[-1])}: {part} of {whole} {what}, {share(part, whole)}"
        measured.append(Share((number + 0.5) / len(weeks), part, whole, title))
    return shares(measured, slots([_named(days[-1]) for days, _, _ in weeks]))


def _price(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")


def _named(day: date) -> str:
    return f"{day.day} {day:%b}"
