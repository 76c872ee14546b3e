"""What `keeneye stats` and the dashboard say about a team: how well it is reviewed, and what it could commit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from statistics import fmean, median
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, Field

from bot.domain.events import Outcome
from bot.domain.finding import Category, Severity
from bot.domain.stats import Spend
from bot.learning.lessons import Lesson, LessonSummary
from bot.learning.profiles import RuleProfile
from bot.learning.proposals import Proposal
from bot.learning.thresholds import MIN_RATED, wilson
from bot.learning.votes import Case, CaseRating
from bot.policy.exemplars import draft_false_positive, exemplar_id, to_yaml
from bot.structure.secrets import mask

GATE_PRECISION = 0.8
"""A gate that is wrong more than once in five gets overridden by habit."""

Period = Literal["month", "week"]
_Key = TypeVar("_Key", str, int)
_Rated = list[tuple[Case, CaseRating]]

_NO_CODE = "# Put a few changed lines here that show it.\n"

_BY_WEEK_UP_TO = timedelta(weeks=12)


class Precision(BaseModel, frozen=True):
    accepted: int
    dismissed: int
    value: float | None
    """None when nothing was rated."""
    low: float
    high: float
    """With `low`, the 95% Wilson interval."""


class Resolution(BaseModel, frozen=True):
    merged: int
    """Findings that were fixed, or still open, when their pull request merged."""
    fixed: int
    fixed_share: float | None
    median_time_to_resolve_ms: int | None
    """Of those that were fixed or dismissed."""


class ConfidenceBand(BaseModel, frozen=True):
    stated: float
    """The mean confidence of the findings in one tenth of the scale."""
    voted_useful: Precision


class Gate(BaseModel, frozen=True):
    justified: Literal["yes", "no", "too few"]
    criticals: Precision
    needed: float = GATE_PRECISION


class Insights(BaseModel, frozen=True):
    findings: int
    precision: Precision
    over_time: dict[str, Precision]
    """By the month (`2026-03`) or ISO week (`2026-W09`) in which the findings were made, oldest first."""
    noisy_categories: dict[str, Precision]
    """Those with enough ratings, of which more than half were dismissed. Worst first."""
    resolution: Resolution
    confidence: list[ConfidenceBand]
    gate: Gate


class Suggestion(BaseModel, frozen=True):
    lesson: str = Field(description="The id of the lesson that it was drafted from.")
    voted_down: int
    yaml: str = Field(description="An entry to paste under `exemplars:`.")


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


def insights(cases: Iterable[Case], period: Period = "month") -> Insights:
    """Works out one team's precision, noisy categories and rate of fixes, and whether a gate is justified."""
    found = [case for case in cases if case.found_at]
    rated = [(case, rating) for case in found if (rating := case.rating)]
    by_period = _grouped(rated, lambda case: format(case.found_at, "%Y-%m" if period == "month" else "%G-W%V"))
    return Insights(
        findings=len(found),
        precision=_precision(rated),
        over_time={name: _precision(group) for name, group in by_period.items()},
        noisy_categories=_noisy_categories(rated),
        resolution=_resolution(found),
        confidence=confidence_bands(rated),
        gate=_gate(rated),
    )


def confidence_bands(rated: _Rated) -> list[ConfidenceBand]:
    voted = [pair for pair in rated if pair[1].voted]
    return [
        ConfidenceBand(stated=round(fmean(case.confidence for case, _ in band), 4), voted_useful=_precision(band))
        for band in _grouped(voted, lambda case: min(int(case.confidence * 10), 9)).values()
    ]


def suggestions(lessons: Iterable[Lesson], cases: Iterable[Case], own_ids: Iterable[str] = ()) -> Iterator[Suggestion]:
    """Drafts one for each lesson that is in force, is about one of our categories, and is not committed yet."""
    by_id, own = {case.id: case for case in cases}, list(own_ids)
    for lesson in lessons:
        cited = [by_id[each.case_id] for each in lesson.supporting if each.case_id in by_id]
        evidence = [case for case in cited if case.rule_id in list(Category)]
        if lesson.in_force and evidence and not is_committed(lesson, own):
            yield Suggestion(
                lesson=lesson.id, voted_down=len(lesson.supporting), yaml=_exemplar_entry(lesson, evidence)
            )


def is_committed(lesson: Lesson, own_ids: Iterable[str]) -> bool:
    """Whether an exemplar's id ends in the lesson's, which holds however either is reworded.

    An exemplar that was drafted from one of the lesson's findings counts too. Its id comes from that finding's title.
    """
    drafted = {exemplar_id(each.title) for each in lesson.supporting}
    return any(name.endswith(lesson.id) or name in drafted for name in map(str.casefold, own_ids))


def _precision(rated: _Rated) -> Precision:
    accepted = sum(rating.useful for _, rating in rated)
    low, high = wilson(accepted, len(rated))
    value = round(accepted / len(rated), 4) if rated else None
    return Precision(
        accepted=accepted, dismissed=len(rated) - accepted, value=value, low=round(low, 4), high=round(high, 4)
    )


def _noisy_categories(rated: _Rated) -> dict[str, Precision]:
    by_rule = _grouped(rated, lambda case: case.rule_id)
    counted = {rule: _precision(group) for rule, group in by_rule.items() if len(group) >= MIN_RATED}
    worst_first = sorted(counted.items(), key=lambda item: item[1].value or 0)
    return {rule: precision for rule, precision in worst_first if precision.dismissed > precision.accepted}


def _resolution(cases: list[Case]) -> Resolution:
    fixed = sum(case.outcome is Outcome.MERGED_AFTER_FIX for case in cases)
    merged = fixed + sum(case.outcome is Outcome.MERGED_UNCHANGED for case in cases)
    resolved = (case for case in cases if case.outcome is not Outcome.MERGED_UNCHANGED)
    times = [case.time_to_resolve_ms for case in resolved if case.time_to_resolve_ms is not None]
    return Resolution(
        merged=merged,
        fixed=fixed,
        fixed_share=round(fixed / merged, 4) if merged else None,
        median_time_to_resolve_ms=round(median(times)) if times else None,
    )


def _gate(rated: _Rated) -> Gate:
    criticals = _precision([pair for pair in rated if pair[0].severity.casefold() == Severity.CRITICAL])
    if criticals.low >= GATE_PRECISION:
        return Gate(justified="yes", criticals=criticals)
    too_few = criticals.high >= GATE_PRECISION or criticals.accepted + criticals.dismissed < MIN_RATED
    return Gate(justified="too few" if too_few else "no", criticals=criticals)


def _grouped(rated: _Rated, key: Callable[[Case], _Key]) -> dict[_Key, _Rated]:
    groups: dict[_Key, _Rated] = defaultdict(list)
    for case, rating in rated:
        groups[key(case)].append((case, rating))
    return {name: groups[name] for name in sorted(groups)}


def _exemplar_entry(lesson: Lesson, evidence: list[Case]) -> str:
    [(category, _)] = Counter(case.rule_id for case in evidence).most_common(1)
    shown = max(evidence, key=lambda case: (bool(case.code_snippet.strip()), case.rule_id == category))
    sentence, code = mask(lesson.sentence), mask(shown.code_snippet).expandtabs(4)
    draft = draft_false_positive(Category(category), sentence.replace("'", ""), shown.file, code, reason="")
    reason = "".join(f' A maintainer said: "{" ".join(mask(each).split())}"' for each in lesson.reasons[:1])
    changes = {"id": f"{draft.id}-{lesson.id}", "verdict": sentence + reason, "paths": lesson.paths}
    return to_yaml(draft.model_copy(update=changes if code.strip() else changes | {"diff": _NO_CODE}))


def _clusters(lessons: Iterable[LessonSummary], cases: Iterable[Case]) -> Iterator[Cluster]:
    by_id = {case.id: case for case in cases}
    for lesson in lessons:
        ids = tuple(each.case_id for each in lesson.supporting if each.case_id in by_id)
        if lesson.in_force and ids:
            yield Cluster(representative=by_id[ids[0]], count=len(ids), reasons=tuple(lesson.reasons), case_ids=ids)


def _period(cases: Sequence[Case]) -> Period:
    times = [case.found_at for case in cases if case.found_at]
    return "month" if times and max(times) - min(times) > _BY_WEEK_UP_TO else "week"
