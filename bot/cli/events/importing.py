"""`keeneye events import`: an export, or any tool's SARIF, as events."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from rich.console import Console

from bot.cli.formats.documents import Document, read_documents, refusal
from bot.cli.formats.page import Page
from bot.cli.formats.sarif_input import Result, Run, is_sarif, read_runs
from bot.cli.ledger import Ledger, Recorded, open_ledger, place_of
from bot.cli.ledger.receipts import Receipts
from bot.cli.notices import say, tell
from bot.cli.teams import checked_team, team_of
from bot.domain.errors import InputError
from bot.domain.events import Event, EventType, SentEvent, problems, told_apart
from bot.domain.phrases import count
from bot.domain.redaction import redact
from bot.settings import Settings

_MOST_NAMED = 5_000
"""The rules, or the file types, that one analysis may list."""
_MOST_GATHERED = 10_000
"""The problems after which a file is plainly not an export."""


def run(name: str, team: str | None, server: str | None, share_code: bool) -> int:
    settings = Settings.from_environment()
    ledger = open_ledger(settings, server, share_code)
    documents = read_documents(name)
    if not documents:
        raise InputError("There is nothing to import: the input is empty. Give it an export or a SARIF file.")
    if is_sarif(documents[0]):
        runs = [run for document in documents for run in read_runs(document)]
        recorded = _import_runs(runs, team_of(Path(), team), ledger, Receipts(settings.data_dir))
    else:
        recorded = _record(exported_events(documents, team if team is None else checked_team(team)), ledger)
    if server is not None and not share_code:
        tell("Messages, reasons, paths and code stayed on this machine, since --share-code was not given.")
    return 3 if recorded.waiting or recorded.refused else 0


def _record(events: Sequence[Event], ledger: Ledger) -> Recorded:
    recorded = ledger.record([ledger.shareable(event) for event in events])
    teams = sorted({event.team_id for event in events})
    what = f"{count(len(events), 'event')} for {teams[0] if len(teams) == 1 else count(len(teams), 'team')}"
    known = 0 if recorded.new is None else len(events) - recorded.new
    if recorded.waiting or recorded.refused:
        say(f"Read {what}, but not all have reached {ledger.server}.")
    else:
        say(f"Recorded {what} {place_of(ledger)}{f'; {known:,} had been recorded before' if known else ''}.")
    return recorded


# An export


def exported_events(documents: Sequence[Document], team: str | None) -> list[Event]:
    events: list[Event] = []
    found: list[str] = []
    teams = set()
    for place, value in (entry for document in documents for entry in _entries(document)):
        if len(found) > _MOST_GATHERED:
            raise refusal(found, all_counted=False)
        if not isinstance(value, dict):
            found.append(f"{place}: An event must be a JSON object, as `keeneye events export` prints them.")
            continue
        teams.add(str(value.get("team_id", team)))
        try:
            events.append(SentEvent.model_validate(value | ({"team_id": team} if team else {})))
        except ValidationError as error:
            found += (f"{place}: {problem}" for problem in problems(error))
    if found:
        raise refusal(found)
    if team and len(teams) > 1:
        raise InputError(f"--team would merge the {len(teams)} teams of this file. Export one team, or leave it out.")
    return list(told_apart(events))


def _entries(document: Document) -> Iterator[Document]:
    """Besides a lone event: a list of them, or the body of a batch."""
    place, value = document
    listed = value.get("events") if isinstance(value, dict) and "payload" not in value else value
    if isinstance(listed, list):
        yield from (Document(f"{place}: event {number}", entry) for number, entry in enumerate(listed, 1))
    else:
        yield document


# SARIF


def _import_runs(runs: Sequence[Run], team: str, ledger: Ledger, receipts: Receipts) -> Recorded:
    events: list[Event] = []
    findings: dict[str, tuple[Result, Event]] = {}
    for run in runs:
        analysis, *found = run_events(run, team)
        events += analysis, *found
        for index, (result, event) in enumerate(zip(run.results, found, strict=True)):
            findings[_digest(analysis.event_id, index)[:12]] = result, event
    receipts.keep(ledger.server, {name: ledger.shareable(event) for name, (_, event) in findings.items()})
    page = Page(Console())
    for name, (result, _) in findings.items():
        said = f"  {result.candidate.rule_id}  {' '.join(result.candidate.message.split())}"
        page.line((name, "bold"), (f"  {result.file}:{result.start_line}" if result.file else "", "cyan"), said)
    recorded = _record(events, ledger)
    if findings:
        say(f"Rate a result by its id: keeneye feedback {next(iter(findings))} useful|noise|wrong")
    return recorded


def run_events(run: Run, team: str) -> Iterator[Event]:
    """The analysis, then one finding for each result."""
    # From the results alone: the times and machine names elsewhere in a log differ each time that a tool runs.
    result_id = f"sarif-{_digest(run.tool, *map(_identity, run.results))[:24]}"
    yield _event(EventType.ANALYSIS_COMPLETED, result_id, team, {"result_id": result_id} | _analysis(run))
    for index, result in enumerate(run.results):
        payload = {"result_id": result_id, "finding_index": index} | _finding(result)
        yield _event(EventType.FINDING_CREATED, f"{result_id}:{index}", team, payload)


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
        "message": redact(candidate.message),
        "explanation": redact(candidate.explanation) or None,
        "code_snippet": redact(candidate.code_snippet) or None,
        "start_line": result.start_line,
        "end_line": result.end_line,
        "file": result.file,
    }


def _event(kind: EventType, event_id: str, team: str, payload: dict[str, Any]) -> Event:
    return Event(event_id=event_id, type=kind, team_id=team, payload=payload)


def _identity(result: Result) -> tuple[object, ...]:
    return result.candidate.rule_id, result.file, result.start_line, result.candidate.message


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
