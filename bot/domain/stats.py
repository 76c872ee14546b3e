"""The values that statistics are given in: periods of whole days in UTC, and what was spent on the model."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self

from pydantic import BaseModel, Field

DEFAULT_PERIOD = "30d"
MAX_MONTHS = 13
"""Spending is kept for 400 days, so an earlier month would be short."""


@dataclass(frozen=True)
class Period:
    """A range of whole days in UTC, both ends included."""

    key: str
    """As in an address: `30d` or `2026-03`."""
    name: str
    first: date
    last: date

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(days=number) for number in range((self.last - self.first).days + 1)]

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time(), UTC)

    @property
    def end(self) -> datetime:
        """The first moment after it."""
        return datetime.combine(self.last + timedelta(days=1), time(), UTC)


def periods(today: date) -> dict[str, Period]:
    """Returns the periods that can be chosen, by key."""
    recent = [Period(f"{n}d", f"Last {n} days", today - timedelta(days=n - 1), today) for n in (7, 30, 90)]
    return {period.key: period for period in (*recent, *calendar_months(today))}


def calendar_months(today: date) -> list[Period]:
    """Returns the present month so far, and then the earlier ones."""
    months, last = [], today
    for _ in range(MAX_MONTHS):
        first = last.replace(day=1)
        months.append(Period(f"{first:%Y-%m}", f"{first:%B %Y}", first, last))
        last = first - timedelta(days=1)
    return months


class Spend(BaseModel, frozen=True):
    """What was spent on the model, in US dollars. The parts add up to `dollars`."""

    dollars: float = 0
    reviews: float = Field(default=0, title="Reviews")
    superseded: float = Field(default=0, title="Superseded or cancelled reviews")
    replies: float = Field(default=0, title="Replies and answers")
    lessons: float = Field(default=0, title="Lessons and house rules")
    terminal: float = Field(default=0, title="Reviews in a terminal")

    @classmethod
    def total(cls, amounts: Iterable["Spend"]) -> Self:
        amounts = list(amounts)
        return cls(**{name: round(sum(getattr(each, name) for each in amounts), 6) for name in cls.model_fields})

    @property
    def parts(self) -> dict[str, float]:
        """The dollars of each part on which anything was spent, by title."""
        fields = type(self).model_fields
        return {title: dollars for name, dollars in self if dollars and (title := fields[name].title)}
