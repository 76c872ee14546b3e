"""All that `keeneye stats` says about a team."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Self

from pydantic import BaseModel, Field

from bot.domain.spend import Spend
from bot.learning.cases import Case
from bot.learning.insights import Insights, Period, insights
from bot.learning.profiles import RuleProfile
from bot.learning.proposals import Proposal
from bot.learning.suggestions import Suggestion, is_committed, suggestions
from bot.learning.summaries import LessonSummary

_BY_WEEK_UP_TO = timedelta(weeks=12)


class Cluster(BaseModel, frozen=True):
    """The findings that a lesson in force rests on."""

    representative: Case
    """The one that was voted down last."""
    count: int
    reasons: tuple[str, ...]
    case_ids: tuple[str, ...]


class Cost(BaseModel, frozen=True):
    total: Spend
    by_month: dict[str, Spend] = Field(description="Of the last 13 calendar months, those with any, as `2026-03`.")


class Stats(Insights, frozen=True):
    team_id: str
    profiles: list[RuleProfile]
    lessons: list[LessonSummary]
    suggested_exemplars: list[Suggestion]
    clusters: list[Cluster]
    proposed_rules: list[Proposal] = Field(default_factory=list, description="What maintainers keep asking for.")
    cost: Cost | None = Field(default=None, description="What the model cost. Null if nothing is recorded.")

    def without_committed(self, own_ids: Iterable[str]) -> Self:
        """Leaves out the suggestions and proposals that have become one of these exemplars."""
        own = list(own_ids)
        committed = {lesson.id for lesson in self.lessons if is_committed(lesson, own)}
        left = [each for each in self.suggested_exemplars if each.lesson not in committed]
        proposed = [each for each in self.proposed_rules if each.id not in own]
        return self.model_copy(update={"suggested_exemplars": left, "proposed_rules": proposed})


def stats_of(
    team: str,
    cases: Sequence[Case] = (),
    profiles: Sequence[RuleProfile] = (),
    lessons: Sequence[LessonSummary] = (),
) -> Stats:
    return Stats(
        **dict(insights(cases, _period(cases))),
        team_id=team,
        profiles=list(profiles),
        lessons=list(lessons),
        suggested_exemplars=list(suggestions(lessons, cases)),
        clusters=sorted(_clusters(lessons, cases), key=lambda cluster: -cluster.count),
    )


def _clusters(lessons: Iterable[LessonSummary], cases: Iterable[Case]) -> Iterator[Cluster]:
    by_id = {case.id: case for case in cases}
    for lesson in lessons:
        ids = tuple(each.case_id for each in lesson.supporting if each.case_id in by_id)
        if lesson.in_force and ids:
            yield Cluster(representative=by_id[ids[0]], count=len(ids), reasons=tuple(lesson.reasons), case_ids=ids)


def _period(cases: Sequence[Case]) -> Period:
    times = [case.found_at for case in cases if case.found_at]
    return "month" if times and max(times) - min(times) > _BY_WEEK_UP_TO else "week"
