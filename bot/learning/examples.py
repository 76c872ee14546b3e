"""Rated findings as examples, and choosing those that are closest to a new finding."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from bot.domain.events import Vote
from bot.domain.finding import Finding
from bot.learning.cases import OUTCOME_WEIGHT, Case, Rating, recently_rated
from bot.learning.passages import terms
from bot.learning.ranking import Ranking

EXAMPLES_A_SIDE = 2
_OPENING = 240  # it says what is wrong; the longer the rest, the more words any two findings share
_MIN_WORD_LETTERS = 4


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
    def of(cls, case: Case, rating: Rating, similarity: float = 0) -> "Example":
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


def offered(cases: Iterable[Case], file_type: str | None = None) -> list[Example]:
    """For a client that names no finding, newest first. Similarity is 1 if it named the file type, and else 0.5."""
    return [
        Example.of(case, rating, 1 if file_type else 0.5)
        for case, rating in recently_rated(case for case in cases if not file_type or case.file_type == file_type)
        if case.message
    ]


def closest(examples: Sequence[Example], finding: Finding) -> list[Example]:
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
    sides = ([each for each in scored if each.useful is useful][:EXAMPLES_A_SIDE] for useful in (True, False))
    return sorted((each for side in sides for each in side), key=lambda each: -each.similarity)


def _words(title: str, explanation: str) -> list[str]:
    return [word for word in terms(f"{title[:_OPENING]} {explanation[:_OPENING]}") if len(word) >= _MIN_WORD_LETTERS]
