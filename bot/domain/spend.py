"""What was spent on the model, and on what."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, Field


class Spend(BaseModel, frozen=True):
    """In US dollars. The parts add up to `dollars`."""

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
        """Those on which anything was spent, by title."""
        fields = type(self).model_fields
        return {title: dollars for name, dollars in self if dollars and (title := fields[name].title)}
