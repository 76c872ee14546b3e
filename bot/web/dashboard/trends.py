"""The four figures that the overview and a repository's page follow over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from bot.domain.phrases import count
from bot.store import activity
from bot.store.activity import Activity
from bot.store.database import Tx, now
from bot.store.scope import Scope
from bot.web.dashboard.charts import Chart, Column, Share, shares, slots, stacked
from bot.web.filters import dollars, share

DAYS = 30
WEEKS = 12
_WEEK_ENDS = range(7, 7 * WEEKS + 1, 7)


@dataclass(frozen=True)
class Trends:
    today: Activity
    month: Activity
    quarter: Activity
    reviews: Chart
    spend: Chart
    precision: Chart
    fixed: Chart


async def trends(tx: Tx, scope: Scope, daily_cap: float, repository_id: int | None = None) -> Trends:
    today = now().date()
    dates = [today - timedelta(days=back) for back in reversed(range(7 * WEEKS))]
    on = await activity.by_day(tx, scope, dates[0], repository_id)
    days = {_named(day): on[day] for day in dates[-DAYS:]}
    weeks = {_named(dates[end - 1]): Activity.over(on[day] for day in dates[end - 7 : end]) for end in _WEEK_ENDS}
    return Trends(
        today=on[today],
        month=Activity.over(days.values()),
        quarter=Activity.over(weeks.values()),
        reviews=stacked([_reviews(*day) for day in days.items()], "{:,.0f}".format, least=1),
        spend=stacked([_spend(*day) for day in days.items()], _price, least=0.01, limit=daily_cap),
        precision=_weekly([(name, week.useful, week.rated) for name, week in weeks.items()], "useful"),
        fixed=_weekly([(name, week.fixed, week.merged) for name, week in weeks.items()], "fixed"),
    )


def _reviews(name: str, day: Activity) -> Column:
    title = f"{name}: {count(day.reviews, 'review')}, {day.with_findings} with findings, {day.incomplete} incomplete"
    return Column(name, {"strong": day.with_findings, "light": day.clean, "warn": day.incomplete}, title)


def _spend(name: str, day: Activity) -> Column:
    rest = day.dollars - day.most_dollars
    title = f"{name}: {dollars(day.dollars)}" + (f", {dollars(day.most_dollars)} in one repository" if rest else "")
    return Column(name, {"strong": day.most_dollars, "light": rest}, title)


def _weekly(weeks: Sequence[tuple[str, int, int]], what: str) -> Chart:
    measured = [
        Share((number + 0.5) / WEEKS, part, whole, f"Week to {name}: {part} of {whole} {what}, {share(part, whole)}")
        for number, (name, part, whole) in enumerate(weeks)
    ]
    return shares(measured, slots([name for name, _, _ in weeks], every=3))


def _price(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")


def _named(day: date) -> str:
    return f"{day.day} {day:%b}"
