"""The append-only record of what was found and what people made of it."""

from datetime import UTC, datetime
from enum import StrEnum
from posixpath import splitext
from typing import Any

from pydantic import BaseModel, Field

from bot.domain.finding import Finding
from bot.domain.report import Report

PERSONA = "code-reviewer"


class EventType(StrEnum):
    ANALYSIS_COMPLETED = "analysis_completed"
    FINDING_CREATED = "finding_created"
    FEEDBACK_RECEIVED = "feedback_received"


class Vote(StrEnum):
    USEFUL = "useful"
    NOISE = "noise"
    WRONG = "wrong"
    WITHDRAWN = "withdrawn"


class Event(BaseModel, frozen=True):
    event_id: str
    type: EventType
    team_id: str
    timestamp: datetime = Field(default_factory=lambda: datetime.now(UTC))
    payload: dict[str, Any]


def review_events(team: str, result_id: str, report: Report, new: list[Finding], model: str) -> list[Event]:
    """`new` are the findings that this review was the first to make; their order gives their `finding_index`."""
    analysis = {
        "result_id": result_id,
        "rule_ids": sorted({finding.category.value for finding in new}),
        "file_types": sorted({file_type(path) for path in report.coverage.reviewed} - {""}),
        "finding_count": len(new),
        "provider": "anthropic",
        "model": model,
        "persona": PERSONA,
    }
    events = [Event(event_id=result_id, type=EventType.ANALYSIS_COMPLETED, team_id=team, payload=analysis)]
    for index, finding in enumerate(new):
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
        }
        events.append(
            Event(event_id=f"{result_id}:{index}", type=EventType.FINDING_CREATED, team_id=team, payload=payload)
        )
    return events


def file_type(path: str) -> str:
    return splitext(path)[1].lower()
