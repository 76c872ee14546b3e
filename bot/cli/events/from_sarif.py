"""Another tool's results as events. The same results always give the same ids."""

import hashlib
from collections.abc import Iterator
from typing import Any

from bot.cli.formats.sarif_input import Result, Run
from bot.domain.events import Event, EventType
from bot.structure.secrets import mask

_MOST_NAMED = 5_000
"""The rules, or the file types, that one analysis may list."""


def run_events(run: Run, team: str) -> Iterator[Event]:
    """The analysis, then one finding for each result."""
    # From the results alone: the times and machine names elsewhere in a log differ each time that a tool runs.
    result_id = f"sarif-{_digest(run.tool, *map(_identity, run.results))[:24]}"
    yield _event(EventType.ANALYSIS_COMPLETED, result_id, team, {"result_id": result_id} | _analysis(run))
    for index, result in enumerate(run.results):
        payload = {"result_id": result_id, "finding_index": index} | _finding(result)
        yield _event(EventType.FINDING_CREATED, f"{result_id}:{index}", team, payload)


def finding_name(analysis: Event, index: int) -> str:
    """What `keeneye feedback` knows a result by."""
    return _digest(analysis.event_id, index)[:12]


def _analysis(run: Run) -> dict[str, Any]:
    return {
        "rule_ids": sorted({result.candidate.rule_id for result in run.results})[:_MOST_NAMED],
        "file_types": sorted({result.candidate.file_type for result in run.results} - {""})[:_MOST_NAMED],
        "finding_count": len(run.results),
        "provider": run.tool,
        "model": run.version,
    }


def _finding(result: Result) -> dict[str, Any]:
    candidate = result.candidate
    return candidate._asdict() | {
        "message": mask(candidate.message),
        "explanation": mask(candidate.explanation) or None,
        "code_snippet": mask(candidate.code_snippet) or None,
        "start_line": result.start_line,
        "end_line": result.end_line,
        "file": result.file,
        **({"security": True} if result.security else {}),
    }


def _event(kind: EventType, event_id: str, team: str, payload: dict[str, Any]) -> Event:
    return Event(event_id=event_id, type=kind, team_id=team, payload=payload)


def _identity(result: Result) -> tuple[object, ...]:
    return result.candidate.rule_id, result.file, result.start_line, result.candidate.message


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
