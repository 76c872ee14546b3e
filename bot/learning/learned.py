"""What a review is told about its team's votes, and what follows for each finding."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from bot.domain.finding import Finding, Severity
from bot.learning.cases import Case, recently_rated
from bot.learning.embeddings import Embedder
from bot.learning.examples import Candidate, Example
from bot.learning.forecast import Forecast
from bot.learning.lessons import Lesson, reweigh
from bot.learning.lookalikes import NOISY_FORECAST, Compared, noise_lookalikes
from bot.learning.similarity import RELATED, Index
from bot.learning.thresholds import FEWEST_RATED, suppress_below

LET_THROUGH = 10
EXAMPLES_A_SIDE = 2
PRIOR_RATINGS = 2
"""The other teams together count as much as this many of the team's own ratings."""
_NAMED = 3
_REMEMBERED = 200  # comparisons: enough for a review, and a bound for a SARIF file of any size
_LONGEST_TITLE = 80


class Exempt(BaseModel, frozen=True):
    """What an admin has undone."""

    rules: frozenset[str] = frozenset()
    """Their thresholds are ignored."""
    cases: frozenset[str] = frozenset()
    """Their votes and outcomes are ignored. By `Case.id`."""

    def in_force(self, thresholds: Mapping[str, float], recent: Sequence[Case]) -> dict[str, float]:
        """A threshold that rests on an exempt case is worked out again without it."""
        revised = {
            rule: suppress_below(case for case in recent if case.rule_id == rule and case.id not in self.cases)
            for rule in {case.rule_id for case in recent if case.id in self.cases}
        }
        return {rule: 0 if rule in self.rules else value for rule, value in {**thresholds, **revised}.items()}


class Decision(BaseModel, frozen=True):
    reason: str
    """Plain text that quotes earlier findings: escape it wherever it is shown."""
    threshold: float | None = None
    resembles: tuple[Example, ...] = ()
    """The down-voted look-alikes, closest first."""
    let_through: bool = False
    """It is posted all the same, to test the lesson."""


@dataclass(frozen=True)
class Learned:
    """All that a team's votes have taught."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    """Each rule's `suppress_below`, for other tools' results."""
    rated: Sequence[Example] = ()
    """Newest first."""
    priors: Mapping[str, float] = field(default_factory=dict)
    earlier_decisions: int = 0
    """How many Decisions the team's earlier reviews got, let through or not."""
    exempt: Exempt = field(default_factory=Exempt)
    embedder: Embedder | None = None
    """Without one, findings are compared by their words alone."""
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
    ) -> "Learned":
        """From one team's rated cases. The evidence of its stored lessons is brought up to date with them."""
        exempt, recent = exempt or Exempt(), recently_rated(cases)
        return cls(
            thresholds=exempt.in_force(thresholds, [case for case, _ in recent]),
            rated=tuple(Example.of(case, rating) for case, rating in recent),
            priors=dict(priors or {}),
            earlier_decisions=earlier_decisions,
            exempt=exempt,
            lessons=reweigh(lessons, [case for case, _ in recent], exempt.cases),
        )

    def judge(self, findings: Iterable[Finding | Candidate]) -> list[Decision | None]:
        """One for each finding: None where learning has nothing against it. Every tenth Decision lets it through."""
        decisions: list[Decision | None] = []
        made = self.earlier_decisions
        for finding in findings:
            decision = None if isinstance(finding, Finding) and finding.suppressed else self.objection(finding)
            if decision and (made := made + 1) % LET_THROUGH == 0:
                decision = decision.model_copy(update={"let_through": True})
            decisions.append(decision)
        return decisions

    def objection(self, finding: Finding | Candidate) -> Decision | None:
        """As `judge`, but it lets nothing through."""
        candidate = Candidate.of(finding)
        return None if candidate.protected else self._by_similarity(candidate) or self._by_threshold(candidate)

    def examples(self, finding: Finding | Candidate) -> list[Example]:
        """The closest of each side, best first. Noise is never held against what learning may not suppress."""
        candidate = Candidate.of(finding)
        same_type = [pair for pair in self._compared(candidate) if pair[0].file_type == candidate.file_type]
        ranked = sorted((pair for pair in same_type if pair[0].message), key=lambda pair: -pair[1])
        useful = [pair for pair in ranked if pair[0].useful][:EXAMPLES_A_SIDE]
        noise = [] if candidate.protected else [pair for pair in ranked if not pair[0].useful][:EXAMPLES_A_SIDE]
        return _closest_first(useful + noise)

    def resembles_noise(self, finding: Finding | Candidate) -> bool:
        """Whether the meta-review should see it, however confident it is."""
        candidate = Candidate.of(finding)
        if candidate.protected:
            return False
        alike = any(not each.useful and each.similarity >= RELATED for each in self.examples(candidate))
        return alike or self._noisy_elsewhere(candidate.rule_id)

    def _by_similarity(self, candidate: Candidate) -> Decision | None:
        # A major finding has shown a failure, so losing one to a faint likeness costs too much.
        noise = noise_lookalikes(self._compared(candidate), only_close=candidate.severity.casefold() == Severity.MAJOR)
        if not noise or self._forecast(candidate) < NOISY_FORECAST:
            return None
        resembles = _closest_first(noise)
        titles = ", ".join(f"“{_shortened(each.message)}”" for each in resembles[:_NAMED])
        more = f" and {len(resembles) - _NAMED} more" if len(resembles) > _NAMED else ""
        verb = "voted down" if all(each.weight >= 1 for each in resembles) else "voted down or dismissed"
        reason = f"It resembles {len(resembles)} findings that this team {verb}: {titles}{more}."
        return Decision(reason=reason, resembles=tuple(resembles))

    def _by_threshold(self, candidate: Candidate) -> Decision | None:
        threshold = self.thresholds.get(candidate.rule_id, 0)
        if candidate.confidence >= threshold or candidate.rule_id in self.exempt.rules:
            return None
        reason = (
            f"Its confidence of {candidate.confidence:g} is below {threshold:g}, "
            f"the threshold that this team's votes have set for {candidate.rule_id}."
        )
        return Decision(reason=reason, threshold=threshold)

    def _noisy_elsewhere(self, rule: str) -> bool:
        own = self._by_rule.get(rule, [])
        if rule not in self.priors or rule in self.exempt.rules or len(own) >= FEWEST_RATED:
            return False
        noise = sum(not each.useful for each in own) + PRIOR_RATINGS * self.priors[rule]
        return self.priors[rule] > 0.5 and noise / (len(own) + PRIOR_RATINGS) > 0.5

    def _compared(self, candidate: Candidate) -> list[Compared]:
        """The rated findings of its rule, newest first, each with its similarity."""
        if not (rated := self._by_rule.get(candidate.rule_id)):
            return []
        if candidate not in self._comparisons:
            if len(self._comparisons) >= _REMEMBERED:
                self._comparisons.clear()
            similarities = self._index(candidate.rule_id).similarities(candidate)
            self._comparisons[candidate] = list(zip(rated, similarities, strict=True))
        return self._comparisons[candidate]

    def _forecast(self, candidate: Candidate) -> float:
        rule, index = candidate.rule_id, self._index(candidate.rule_id)
        if rule not in self._forecasts:
            self._forecasts[rule] = Forecast(self._by_rule[rule], index)
        return self._forecasts[rule].noise(index.cosines(candidate))

    def _index(self, rule: str) -> Index:
        if rule not in self._indexes:
            rated = self._by_rule[rule]
            self._indexes[rule] = self.embedder.index(rated) if self.embedder else Index(rated)
        return self._indexes[rule]

    @cached_property
    def _by_rule(self) -> dict[str, list[Example]]:
        by_rule = defaultdict(list)
        for example in self.rated:
            if example.case_id not in self.exempt.cases:
                by_rule[example.rule_id].append(example)
        return by_rule

    @cached_property
    def _indexes(self) -> dict[str, Index]:
        return {}

    @cached_property
    def _forecasts(self) -> dict[str, Forecast]:
        return {}

    @cached_property
    def _comparisons(self) -> dict[Candidate, list[Compared]]:
        return {}


def _closest_first(pairs: list[Compared]) -> list[Example]:
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    return [example.model_copy(update={"similarity": round(similarity, 3)}) for example, similarity in ranked]


def _shortened(message: str) -> str:
    line = " ".join(message.split())
    return line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
