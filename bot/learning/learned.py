"""What a review is told about its team's votes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from bot.domain.events import file_type
from bot.domain.finding import Finding
from bot.learning.cases import Case, recently_rated
from bot.learning.examples import Example, closest
from bot.learning.lessons import Lesson, reweigh
from bot.learning.thresholds import MIN_RATED, review_thresholds, suppress_below

RELATED = 0.1
"""The similarity to a noise example from which a finding gets a second opinion."""
PRIOR_RATINGS = 2
"""The other teams together count as much as this many of the team's own ratings."""


class Exempt(BaseModel, frozen=True):
    """What an admin has undone."""

    rules: frozenset[str] = frozenset()
    """Their thresholds are ignored."""
    cases: frozenset[str] = frozenset()
    """Their votes and outcomes are ignored. By `Case.id`."""

    def in_force(self, thresholds: Mapping[str, float], recent: Sequence[Case]) -> dict[str, float]:
        """Returns the thresholds without exempt rules, and worked out again where they rest on an exempt case."""
        revised = {
            rule: suppress_below(case for case in recent if case.rule_id == rule and case.id not in self.cases)
            for rule in {case.rule_id for case in recent if case.id in self.cases}
        }
        return {rule: 0 if rule in self.rules else value for rule, value in {**thresholds, **revised}.items()}


@dataclass(frozen=True)
class Learned:
    """All that a team's votes have taught."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    """Each rule's `suppress_below`, for other tools' results."""
    rated: Sequence[Example] = ()
    """Newest first."""
    priors: Mapping[str, float] = field(default_factory=dict)
    earlier_decisions: int = 0
    """How many findings of earlier reviews learning suppressed or let through."""
    exempt: Exempt = field(default_factory=Exempt)
    lessons: Sequence[Lesson] = ()
    """In every state."""
    review_thresholds: Mapping[str, float] = field(default_factory=dict)
    """The stricter thresholds of Keeneye's own reviews."""

    @classmethod
    def of(
        cls,
        thresholds: Mapping[str, float],
        cases: Iterable[Case],
        priors: Mapping[str, float] | None = None,
        earlier_decisions: int = 0,
        exempt: Exempt | None = None,
        lessons: Iterable[Lesson] = (),
        lessons_written: bool = False,
    ) -> "Learned":
        """Builds it from one team's rated cases, and brings the evidence of its stored lessons up to date with them.

        `lessons_written` says whether a model has ever decided on the team's lessons, even that there are none.
        """
        exempt, rated = exempt or Exempt(), recently_rated(cases)
        recent = [case for case, _ in rated]
        lessons = reweigh(lessons, recent, exempt.cases)
        set_aside = _set_aside(lessons, exempt)
        heeded = (case for case in recent if case.id not in set_aside and case.rule_id not in exempt.rules)
        return cls(
            thresholds=exempt.in_force(thresholds, recent),
            rated=tuple(Example.of(case, rating) for case, rating in rated),
            priors=dict(priors or {}),
            earlier_decisions=earlier_decisions,
            exempt=exempt,
            lessons=lessons,
            review_thresholds=review_thresholds(heeded, lessons_written),
        )

    def examples(self, finding: Finding, with_noise: bool) -> list[Example]:
        """Returns the closest rated findings of the same rule and file type, best first."""
        alike = [
            each
            for each in self._by_rule.get(finding.category, ())
            if each.message and each.file_type == file_type(finding.file) and (with_noise or each.useful)
        ]
        return closest(alike, finding)

    def doubts(self, finding: Finding, examples: Iterable[Example]) -> bool:
        """Whether votes call for a second opinion on a finding with these examples, however confident it is."""
        alike = any(not each.useful and each.similarity >= RELATED for each in examples)
        return alike or self._noisy_elsewhere(finding.category)

    def _noisy_elsewhere(self, rule: str) -> bool:
        own = [each for each in self.rated if each.rule_id == rule]
        if rule not in self.priors or rule in self.exempt.rules or len(own) >= MIN_RATED:
            return False
        noise = sum(not each.useful for each in own) + PRIOR_RATINGS * self.priors[rule]
        return self.priors[rule] > 0.5 and noise / (len(own) + PRIOR_RATINGS) > 0.5

    @cached_property
    def _by_rule(self) -> dict[str, list[Example]]:
        """The ratings that may serve as examples."""
        set_aside, by_rule = _set_aside(self.lessons, self.exempt), dict[str, list[Example]]()
        for example in self.rated:
            if example.case_id not in set_aside and example.firm:
                by_rule.setdefault(example.rule_id, []).append(example)
        return by_rule


def _set_aside(lessons: Iterable[Lesson], exempt: Exempt) -> frozenset[str]:
    """Returns the cases that feed no threshold and no example.

    A 👎 that a lesson explains acts through that lesson alone, so it keeps to its kind and paths, and stops with it.
    """
    return exempt.cases.union(each.case_id for lesson in lessons for each in lesson.supporting)
