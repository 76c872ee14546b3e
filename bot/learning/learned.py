"""What a review is told about its team's votes: thresholds, lessons, and rated findings as examples.

`Calibration` is the part of it that the calibration route answers with.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel, Field

from bot.domain.events import Vote, file_type
from bot.domain.finding import Finding
from bot.domain.gates import Gates
from bot.learning.lessons import Lesson, reweigh
from bot.learning.profiles import Signal, priors
from bot.learning.retrieval import Ranking, terms
from bot.learning.thresholds import MIN_RATED, is_security, review_thresholds, suppress_below
from bot.learning.votes import OUTCOME_WEIGHT, Case, CaseRating, recently_rated

EXAMPLES_PER_SIDE = 2
_OPENING_CHARS = 240  # it says what is wrong; the longer the rest, the more words any two findings share
_MIN_WORD_LETTERS = 4

MIN_RELATED_SIMILARITY = 0.1
"""The similarity to a noise example from which a finding gets a second opinion."""
PRIOR_RATINGS = 2
"""The other teams together count as much as this many of the team's own ratings."""

DEFAULT_EXAMPLES = 10
MAX_EXAMPLES = 2_000


class Example(BaseModel, frozen=True):
    rule_id: str
    file_type: str
    code_snippet: str = ""
    message: str
    verdict: Vote
    reason: str = ""
    similarity: float = Field(0, ge=0, le=1)
    explanation: str = ""
    weight: float = Field(1, gt=0, allow_inf_nan=False)
    case_id: str = ""
    url: str = ""
    file: str = ""
    severity: str = ""

    @classmethod
    def of(cls, case: Case, rating: CaseRating, similarity: float = 0) -> "Example":
        return cls(
            rule_id=case.rule_id,
            file_type=case.file_type,
            code_snippet=case.code_snippet,
            message=case.message,
            verdict=rating.verdict,
            reason=rating.reason,
            similarity=similarity,
            explanation=case.explanation,
            weight=rating.weight,
            case_id=case.id,
            url=case.url,
            file=case.file,
            severity=case.severity,
        )

    @property
    def useful(self) -> bool:
        return self.verdict is Vote.USEFUL

    @property
    def firm(self) -> bool:
        """False for a dismissal that came with no vote."""
        return self.useful or self.weight > OUTCOME_WEIGHT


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
        return _closest_examples(alike, finding)

    def doubts(self, finding: Finding, examples: Iterable[Example]) -> bool:
        """Whether votes call for a second opinion on a finding with these examples, however confident it is."""
        alike = any(not each.useful and each.similarity >= MIN_RELATED_SIMILARITY for each in examples)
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


class Threshold(BaseModel, frozen=True):
    suppress_below: float = Field(
        ge=0, allow_inf_nan=False, description="Suppress a finding whose confidence is strictly below it. 0 for none."
    )


class Calibration(BaseModel, frozen=True):
    team_thresholds: dict[str, Threshold] = Field(description="By rule.")
    cross_org_signals: dict[str, Signal] = Field(description="By rule.")
    few_shot_examples: list[Example] = Field(
        [],
        exclude_if=lambda examples: not examples,
        description="The team's rated findings, most recently rated first. Left out when there are none.",
    )

    def to_learned(self, earlier_decisions: int = 0) -> Learned:
        """Converts it for a review. To choose the closest examples, ask with a `limit` of MAX_EXAMPLES."""
        return Learned(
            thresholds={rule: threshold.suppress_below for rule, threshold in self.team_thresholds.items()},
            rated=tuple(self.few_shot_examples),
            priors=priors(self.cross_org_signals.values()),
            earlier_decisions=earlier_decisions,
        )


def may_silence(finding: Finding, gates: Gates) -> bool:
    """Whether votes may count against a finding at all."""
    return not (finding.is_serious(gates) or is_security(finding.category) or finding.exemplar)


def recent_examples(cases: Iterable[Case], file_type: str | None = None) -> list[Example]:
    """Returns the rated findings, newest first. Similarity is 1 if the client named the file type, and else 0.5."""
    return [
        Example.of(case, rating, 1 if file_type else 0.5)
        for case, rating in recently_rated(case for case in cases if not file_type or case.file_type == file_type)
        if case.message
    ]


def _closest_examples(examples: Sequence[Example], finding: Finding) -> list[Example]:
    """Returns the closest few of each side, best first. Similarity is a share of the finding's score against itself."""
    if not examples:
        return []
    own = _words(finding.title, finding.message)
    documents = [*(_words(each.message, each.explanation) for each in examples), own]
    *scores, best = Ranking(documents).scores(set(own)) if own else [0.0] * len(documents)
    scored = [
        example.model_copy(update={"similarity": round(min(score / (best or 1), 1), 3)})
        for example, score in sorted(zip(examples, scores, strict=True), key=lambda pair: -pair[1])
    ]
    sides = ([each for each in scored if each.useful is useful][:EXAMPLES_PER_SIDE] for useful in (True, False))
    return sorted((each for side in sides for each in side), key=lambda each: -each.similarity)


def _words(title: str, explanation: str) -> list[str]:
    return [
        word
        for word in terms(f"{title[:_OPENING_CHARS]} {explanation[:_OPENING_CHARS]}")
        if len(word) >= _MIN_WORD_LETTERS
    ]


def _set_aside(lessons: Iterable[Lesson], exempt: Exempt) -> frozenset[str]:
    """Returns the cases that feed no threshold and no example.

    A 👎 that a lesson explains acts through that lesson alone, so it keeps to its kind and paths, and stops with it.
    """
    return exempt.cases.union(each.case_id for lesson in lessons for each in lesson.supporting)
