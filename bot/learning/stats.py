"""All that `keeneye stats` says about a team."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Self

from pydantic import Field

from bot.learning.cases import Case
from bot.learning.insights import Insights, Period, insights
from bot.learning.learned import Exempt
from bot.learning.profiles import RuleProfile
from bot.learning.proposals import Proposal
from bot.learning.suggestions import Suggestion, is_committed, suggestions
from bot.learning.summaries import LessonSummary

_BY_WEEK_UP_TO = timedelta(weeks=12)


class Stats(Insights, frozen=True):
    team_id: str
    profiles: list[RuleProfile]
    lessons: list[LessonSummary]
    suggested_exemplars: list[Suggestion]
    proposed_rules: list[Proposal] = Field(default_factory=list, description="What maintainers keep asking for.")

    def without_committed(self, own_ids: Iterable[str]) -> Self:
        """Leaves out the suggestions and proposals that have become one of these exemplars."""
        own = list(own_ids)
        left = [each for each in self.suggested_exemplars if not is_committed(each.lesson, own)]
        proposed = [each for each in self.proposed_rules if each.id not in own]
        return self.model_copy(update={"suggested_exemplars": left, "proposed_rules": proposed})


def stats_of(
    team: str,
    cases: Sequence[Case] = (),
    profiles: Sequence[RuleProfile] = (),
    lessons: Sequence[LessonSummary] = (),
    exempt: Exempt | None = None,
) -> Stats:
    return Stats(
        **dict(insights(cases, _period(cases), exempt.cases if exempt else ())),
        team_id=team,
        profiles=list(profiles),
        lessons=list(lessons),
        suggested_exemplars=list(suggestions(lessons, cases)),
    )


def _period(cases: Sequence[Case]) -> Period:
    times = [case.found_at for case in cases if case.found_at]
    return "month" if times and max(times) - min(times) > _BY_WEEK_UP_TO else "week"
