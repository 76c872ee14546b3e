"""The append-only record of what was found and what people made of it, and what each type of event must hold.

Any tool may send events, so their rules and severities are free text.
"""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from posixpath import splitext
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bot.domain.finding import Finding, Stage
from bot.domain.report import Report
from bot.domain.text import storable_text

PERSONA = "code-reviewer"
MAX_NAME_CHARS = 300
MAX_TEXT_CHARS = 4_000
MAX_EXTRA_CHARS = 16_000
MAX_SILENCED = 500
_MAX_DEPTH = 16


def storable(value: Any, depth: int = 0) -> Any:
    """Returns a JSON value without what JSON or a database would refuse."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"is nested more than {_MAX_DEPTH} levels deep")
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


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS), BeforeValidator(lambda name: storable(name))]
# Text is cut rather than refused: one wordy finding should not cost its whole batch.
Label = Annotated[str, AfterValidator(lambda text: text[:MAX_NAME_CHARS])]
Text = Annotated[str, AfterValidator(lambda text: text[:MAX_TEXT_CHARS])]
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
        """Returns the fields to store.

        An optional one that is null is left out, so that both spellings are one event.
        """
        extras = self.model_extra or {}
        if not _finite(extras):
            raise ValueError("holds a number that is not finite")
        if extras and len(json.dumps(extras, default=str, ensure_ascii=False)) > MAX_EXTRA_CHARS:
            raise ValueError(f"has more than {MAX_EXTRA_CHARS:,} characters in extra fields")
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


MAX_BATCH_EVENTS = 1_000
LOCAL_RESULT = "local-"
"""How the `result_id` of a review in a terminal begins."""
_MAX_CLOCK_SKEW = timedelta(days=1)  # enough for a local time that names no zone
_AnyEvent = TypeVar("_AnyEvent", bound="Event")


class EventType(StrEnum):
    ANALYSIS_COMPLETED = "analysis_completed"
    FINDING_CREATED = "finding_created"
    FEEDBACK_RECEIVED = "feedback_received"
    OUTCOME_OBSERVED = "outcome_observed"


PAYLOADS: dict[EventType, type[Payload]] = {
    EventType.ANALYSIS_COMPLETED: AnalysisCompleted,
    EventType.FINDING_CREATED: FindingCreated,
    EventType.FEEDBACK_RECEIVED: FeedbackReceived,
    EventType.OUTCOME_OBSERVED: OutcomeObserved,
}


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 9999:
        raise ValueError("must lie between the years 1970 and 9998")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Timestamp = Annotated[datetime, AfterValidator(_in_utc)]


class Event(BaseModel, frozen=True):
    # Longer than a Name, since ours are made of several.
    event_id: str = Field("", max_length=600, description="Derived from the content when absent.")
    type: EventType
    team_id: Name
    timestamp: Timestamp = Field(default_factory=lambda: datetime.now(UTC))
    payload: dict[str, Any]

    @field_validator("event_id", mode="before")
    @classmethod
    def _storable_id(cls, event_id: Any) -> Any:
        return "" if event_id is None else storable(event_id)

    @field_validator("payload")
    @classmethod
    def _fits_its_type(cls, payload: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "type" not in info.data:  # which has been reported already
            return payload
        return PAYLOADS[info.data["type"]].model_validate(storable(payload)).stored()

    @model_validator(mode="after")
    def _has_an_id(self) -> Self:
        if not self.event_id:
            object.__setattr__(self, "event_id", self.content_id)
        return self

    @property
    def content_id(self) -> str:
        """A hash of the event without its team, whose name may change: an id is unique only within its team."""
        content = json.dumps([self.type, self.timestamp.isoformat(), self.payload], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:32]

    @property
    def unnumbered(self) -> bool:
        return self.type is EventType.FINDING_CREATED and "finding_index" not in self.payload

    @property
    def silenced(self) -> list[dict[str, Any]]:
        """The findings that lessons silenced in its review, each a stored SilencedByLesson."""
        return self.payload.get("silenced_by_lessons", []) if self.type is EventType.ANALYSIS_COMPLETED else []


class SentEvent(Event, frozen=True):
    """An event from elsewhere. It must say when it happened, or a second delivery would look like a new event."""

    timestamp: Timestamp

    @field_validator("timestamp")
    @classmethod
    def _has_happened(cls, time: datetime) -> datetime:
        """Refuses a time in the future.

        Such a vote could not be withdrawn, and would make every other vote of its rule look old.
        """
        if time > datetime.now(UTC) + _MAX_CLOCK_SKEW:
            raise ValueError("lies more than a day in the future. Check the sender's clock")
        return time


class Batch(BaseModel, frozen=True):
    team_id: Name
    events: list[SentEvent] = Field(max_length=MAX_BATCH_EVENTS)

    @field_validator("events")
    @classmethod
    def _of_one_team(cls, events: list[SentEvent], info: ValidationInfo) -> list[SentEvent]:
        team = info.data.get("team_id")
        for number, event in enumerate(events):
            if team and event.team_id != team:
                error = ValueError("must be the batch's team_id")
                raise ValidationError.from_exception_data(
                    cls.__name__,
                    [{"type": "value_error", "loc": (number, "team_id"), "input": None, "ctx": {"error": error}}],
                )
        return list(with_distinct_ids(events))


def validation_problems(error: ValidationError) -> list[str]:
    """Returns a line for each error, such as "events[3].payload.verdict: Input should be 'useful', ...".

    The lines never repeat the input.
    """
    lines = []
    for each in error.errors():
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in each["loc"]).lstrip(".")
        cause = each["msg"].removeprefix("Value error, ")
        lines.append(f"{place}: {cause}" if place else cause)
    return lines


def with_distinct_ids(events: Iterable[_AnyEvent]) -> Iterator[_AnyEvent]:
    """Gives ids of their own to one delivery's equal findings that have neither id nor index.

    Dropping one would shift the index of all that follow. The same delivery gets the same ids each time.
    """
    seen: Counter[tuple[str, str]] = Counter()
    for event in events:
        repeats = 0
        if event.unnumbered and event.event_id == event.content_id:
            repeats = seen[event.team_id, event.event_id]
            seen[event.team_id, event.event_id] += 1
        yield event.model_copy(update={"event_id": f"{event.event_id}-{repeats}"}) if repeats else event


def numbered(events: Iterable[Event], earlier: Counter[tuple[str, str]]) -> Iterator[Event]:
    """Gives each finding without a `finding_index` its order of arrival. Drop repeated events first.

    `earlier` counts the findings that have arrived for each team and `result_id`, and is kept up to date.
    """
    for event in events:
        result = event.team_id, event.payload["result_id"]
        index = earlier[result]
        if event.type is EventType.FINDING_CREATED:
            earlier[result] += 1
        payload = event.payload | {"finding_index": index}
        yield event.model_copy(update={"payload": payload}) if event.unnumbered else event


def analysis_event(
    team: str,
    result_id: str,
    report: Report,
    new: Sequence[Finding],
    model: str,
    provider: str,
    pull: int | None = None,
) -> Event:
    """Returns the event for a finished review. `new` are the findings that it was the first to make."""
    silenced = [
        {"lesson": it.lesson, "finding_id": it.id, "title": it.title, "file": it.file, "pull": pull}
        for it in report.suppressed
        if it.stage is Stage.LEARNING and it.lesson
    ]
    payload = {
        "result_id": result_id,
        "rule_ids": sorted({finding.category.value for finding in new}),
        "file_types": sorted({file_type(path) for path in report.coverage.reviewed} - {""}),
        "finding_count": len(new),
        "provider": provider,
        "model": model,
        "silenced_by_lessons": silenced[:MAX_SILENCED] or None,
    }
    return Event(event_id=result_id, type=EventType.ANALYSIS_COMPLETED, team_id=team, payload=payload)


def finding_events(team: str, result_id: str, findings: Sequence[Finding]) -> Iterator[Event]:
    """Yields an event for each finding. Their order gives their `finding_index`."""
    for index, finding in enumerate(findings):
        payload = {
            "result_id": result_id,
            "finding_index": index,
            "rule_id": finding.category.value,
            "severity": finding.severity.value,
            "confidence": finding.confidence,
            "file_type": file_type(finding.file),
            "start_line": finding.line,
            "end_line": finding.last_line,
            "message": finding.title,
            "explanation": finding.message,
            "code_snippet": finding.quote,
            "file": finding.file,
        } | ({"lesson": finding.lesson} if finding.lesson else {})
        yield Event(event_id=f"{result_id}:{index}", type=EventType.FINDING_CREATED, team_id=team, payload=payload)


def file_type(path: str) -> str:
    return splitext(path)[1].lower()
