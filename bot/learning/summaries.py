"""Lessons as people are shown them: with their state, and what they have silenced."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from pydantic import BaseModel, Field, computed_field

from bot.learning.lessons import Lesson, LessonState

MAX_SILENCED_SHOWN = 10


class SilencedFinding(BaseModel, frozen=True):
    title: str = Field(description="Empty if it has expired, or was not shared.")
    file: str
    pull: int | None = Field(description="Null for a review in a terminal.")
    silenced_at: datetime


class Silenced(BaseModel, frozen=True):
    total: int = 0
    newest: tuple[SilencedFinding, ...] = ()


class LessonSummary(Lesson, frozen=True):
    silenced: Silenced = Silenced()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> LessonState:
        """It applies while it is active or weakening."""
        return super().state


class LessonList(BaseModel, frozen=True):
    lessons: list[LessonSummary] = Field([], description="Those in force first, and then the best supported.")
    review_thresholds: dict[str, float] = Field(
        {}, description="By rule. They stand in for `team_thresholds` in Keeneye's own reviews."
    )


def summarise(lessons: Iterable[Lesson], silenced: Mapping[str, Silenced]) -> list[LessonSummary]:
    """Returns those in force first, and then the best supported."""
    ordered = sorted(lessons, key=lambda lesson: (not lesson.in_force, -len(lesson.supporting), lesson.id))
    return [LessonSummary(**dict(lesson), silenced=silenced.get(lesson.id, Silenced())) for lesson in ordered]
