"""What each type of event must hold. Any tool may send these, so rules and severities are free text."""

import json
import math
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from bot.domain.text import storable_text

PERSONA = "code-reviewer"
LONGEST_NAME = 300
LONGEST_TEXT = 4_000
LARGEST_EXTRAS = 16_000
MAX_SILENCED = 500
_DEEPEST = 16


def storable(value: Any, depth: int = 0) -> Any:
    """Without what JSON or a database would refuse."""
    if depth > _DEEPEST:
        raise ValueError(f"is nested more than {_DEEPEST} levels deep")
    if isinstance(value, str):
        return storable_text(value)
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1) for item in value]
    return value


def _finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), BeforeValidator(lambda name: storable(name))]
# Text is cut rather than refused: one wordy finding should not cost its whole batch.
Label = Annotated[str, AfterValidator(lambda text: text[:LONGEST_NAME])]
Text = Annotated[str, AfterValidator(lambda text: text[:LONGEST_TEXT])]
Count = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
Milliseconds = Annotated[
    int,
    Field(ge=0, lt=2**53, strict=True),
    BeforeValidator(lambda time: round(time) if isinstance(time, float) and math.isfinite(time) else time),
]


class Vote(StrEnum):
    USEFUL = "useful"
    NOISE = "noise"
    WRONG = "wrong"
    WITHDRAWN = "withdrawn"


class Outcome(StrEnum):
    MERGED_AFTER_FIX = "merged_after_fix"
    MERGED_UNCHANGED = "merged_unchanged"
    DISMISSED = "dismissed"


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    result_id: Name

    def stored(self) -> dict[str, Any]:
        """An optional field that is null is left out, so that both spellings are one event."""
        extras = self.model_extra or {}
        if not _finite(extras):
            raise ValueError("holds a number that is not finite")
        if extras and len(json.dumps(extras, default=str, ensure_ascii=False)) > LARGEST_EXTRAS:
            raise ValueError(f"has more than {LARGEST_EXTRAS:,} characters in extra fields")
        fields = self.model_dump(mode="json")
        return {name: value for name, value in fields.items() if value is not None or name in extras}


class SilencedByLesson(BaseModel, frozen=True, defer_build=True):
    lesson: Name
    finding_id: Name
    title: Label = ""
    file: Label = ""
    pull: Count | None = Field(None, exclude_if=lambda pull: pull is None)


class AnalysisCompleted(Payload):
    rule_ids: list[Name] = Field(max_length=5_000, fail_fast=True)
    file_types: list[Label] = Field(max_length=5_000, fail_fast=True)
    finding_count: Count
    provider: Label
    model: Label
    persona: Annotated[Name, BeforeValidator(lambda persona: persona or PERSONA)] = PERSONA
    silenced_by_lessons: list[SilencedByLesson] | None = Field(None, max_length=MAX_SILENCED, fail_fast=True)


class FindingCreated(Payload):
    finding_index: Count | None = None
    rule_id: Name
    severity: Name
    confidence: float = Field(ge=0, le=1, strict=True, allow_inf_nan=False)
    file_type: Label
    start_line: Count
    end_line: Count
    message: Text
    explanation: Text | None = None
    code_snippet: Text | None = None


class FeedbackReceived(Payload):
    finding_index: Count
    rule_id: Name
    verdict: Vote
    actor: Label | None = None
    reason: Text | None = None


class OutcomeObserved(Payload):
    finding_index: Count
    rule_id: Name
    outcome_type: Outcome
    time_to_resolve_ms: Milliseconds | None = None
