"""The two things that learning compares: a new finding, and an earlier one that was rated."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic import BaseModel, Field

from bot.domain.events import Vote, file_type
from bot.domain.finding import Finding, Severity
from bot.learning.cases import Case, Rating, recently_rated
from bot.learning.thresholds import is_security


class Candidate(NamedTuple):
    """A finding of ours, or any tool's result."""

    rule_id: str
    confidence: float
    severity: str
    message: str
    file_type: str
    explanation: str = ""
    code_snippet: str = ""

    @classmethod
    def of(cls, finding: "Finding | Candidate") -> "Candidate":
        if isinstance(finding, Candidate):
            return finding
        return cls(
            rule_id=finding.category.value,
            confidence=finding.confidence,
            severity=finding.severity.value,
            message=finding.title,
            file_type=file_type(finding.file),
            explanation=finding.message,
            code_snippet=finding.quote,
        )

    @property
    def protected(self) -> bool:
        return self.severity.casefold() == Severity.CRITICAL or is_security(self.rule_id)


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


def offered(cases: Iterable[Case], file_type: str | None = None) -> list[Example]:
    """For a client that names no finding, newest first. Similarity is 1 if it named the file type, and else 0.5."""
    return [
        Example.of(case, rating, 1 if file_type else 0.5)
        for case, rating in recently_rated(case for case in cases if not file_type or case.file_type == file_type)
        if case.message
    ]
