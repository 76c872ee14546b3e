"""Carries out `keeneye events import`, which records an export or any tool's SARIF as events, and `flush`.

The same SARIF results always give the same ids, so they count once.
"""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from rich.console import Console

from bot.cli.backends import Backend, RecordedCounts, location_of, open_backend
from bot.cli.console import Printer, say, tell
from bot.cli.data_folder import Receipts, using_data_folder
from bot.cli.formats.sarif_input import ImportedResult, ImportedRun, is_sarif, read_runs
from bot.cli.input_files import JsonDocument, file_error, read_documents
from bot.cli.teams import checked_team, team_of
from bot.domain.errors import InputError
from bot.domain.events import Event, EventType, SentEvent, validation_problems, with_distinct_ids
from bot.domain.phrases import count
from bot.settings import Settings
from bot.structure.secrets import mask

_MAX_PROBLEMS = 10_000
"""The problems after which a file is plainly not an export."""
_MAX_LISTED = 5_000
"""The rules, or the file types, that one analysis may list."""


def run_import(name: str, team: str | None, server: str | None, share_code: bool) -> int:
    settings = Settings.from_environment()
    backend = open_backend(settings, server, share_code)
    documents = read_documents(name)
    if not documents:
        raise InputError("There is nothing to import: the input is empty. Give it an export or a SARIF file.")
    if is_sarif(documents[0]):
        runs = [run for document in documents for run in read_runs(document)]
        recorded = _import_runs(runs, team_of(Path(), team), backend, Receipts(settings.data_dir))
    else:
        recorded = _record(exported_events(documents, team if team is None else checked_team(team)), backend)
    if server is not None and not share_code:
        tell("Messages, reasons, paths and code stayed on this machine, since --share-code was not given.")
    return 3 if recorded.waiting or recorded.refused else 0


def run_flush(server: str | None) -> int:
    from bot.cli.backends.server import ServerBackend, outbox_of  # an import into the local database needs no client

    settings = Settings.from_environment()
    with using_data_folder():
        servers = sorted(outbox_of(settings).waiting()) if server is None else [server]
    if not servers:
        say("No events are waiting.")
        return 0
    if len(servers) > 1:  # the key belongs to one of them, and the others must not see it
        raise InputError(f"Events wait for {' and '.join(servers)}. Name the one that the key is for with --server.")
    backend = ServerBackend(settings, servers[0])
    delivery = backend.flush()
    say(f"Delivered {count(delivery.delivered, 'event')} to {backend.server}.")
    return 3 if delivery.waiting or delivery.refused else 0


def exported_events(documents: Sequence[JsonDocument], team: str | None) -> list[Event]:
    """Returns the events of an export, moved to `team` if one is given. Raises InputError if any is bad."""
    events: list[Event] = []
    found: list[str] = []
    teams = set()
    for place, value in (entry for document in documents for entry in _entries(document)):
        if len(found) > _MAX_PROBLEMS:
            raise file_error(found, all_counted=False)
        if not isinstance(value, dict):
            found.append(f"{place}: An event must be a JSON object, as `keeneye events export` prints them.")
            continue
        teams.add(str(value.get("team_id", team)))
        try:
            events.append(SentEvent.model_validate(value | ({"team_id": team} if team else {})))
        except ValidationError as error:
            found += (f"{place}: {problem}" for problem in validation_problems(error))
    if found:
        raise file_error(found)
    if team and len(teams) > 1:
        raise InputError(f"--team would merge the {len(teams)} teams of this file. Export one team, or leave it out.")
    return list(with_distinct_ids(events))


def sarif_events(run: ImportedRun, team: str) -> Iterator[Event]:
    """Yields an event for the analysis, and then one for each result."""
    # From the results alone: the times and machine names elsewhere in a log differ each time that a tool runs.
    result_id = f"sarif-{_digest(run.tool, *map(_identity, run.results))[:24]}"
    yield _event(EventType.ANALYSIS_COMPLETED, result_id, team, {"result_id": result_id} | _analysis(run))
    for index, result in enumerate(run.results):
        payload = {"result_id": result_id, "finding_index": index} | _finding(result)
        yield _event(EventType.FINDING_CREATED, f"{result_id}:{index}", team, payload)


def _import_runs(runs: Sequence[ImportedRun], team: str, backend: Backend, receipts: Receipts) -> RecordedCounts:
    events: list[Event] = []
    findings: dict[str, tuple[ImportedResult, Event]] = {}
    for run in runs:
        analysis, *found = sarif_events(run, team)
        events += analysis, *found
        for index, (result, event) in enumerate(zip(run.results, found, strict=True)):
            findings[_finding_id(analysis, index)] = result, event
    receipts.save(backend.server, {name: backend.shareable(event) for name, (_, event) in findings.items()})
    out = Printer(Console())
    for name, (result, _) in findings.items():
        said = f"  {result.fields.rule_id}  {' '.join(result.fields.message.split())}"
        out.line((name, "bold"), (f"  {result.file}:{result.start_line}" if result.file else "", "cyan"), said)
    recorded = _record(events, backend)
    if findings:
        say(f"Rate a result by its id: keeneye feedback {next(iter(findings))} useful|noise|wrong")
    return recorded


def _record(events: Sequence[Event], backend: Backend) -> RecordedCounts:
    recorded = backend.record([backend.shareable(event) for event in events])
    teams = sorted({event.team_id for event in events})
    what = f"{count(len(events), 'event')} for {teams[0] if len(teams) == 1 else count(len(teams), 'team')}"
    known = 0 if recorded.new is None else len(events) - recorded.new
    if recorded.waiting or recorded.refused:
        say(f"Read {what}, but not all have reached {backend.server}.")
    else:
        say(f"Recorded {what} {location_of(backend)}{f'; {known:,} had been recorded before' if known else ''}.")
    return recorded


def _entries(document: JsonDocument) -> Iterator[JsonDocument]:
    """Yields the events in a document, which may be one event, a list of them, or the body of a batch."""
    place, value = document
    listed = value.get("events") if isinstance(value, dict) and "payload" not in value else value
    if isinstance(listed, list):
        yield from (JsonDocument(f"{place}: event {number}", entry) for number, entry in enumerate(listed, 1))
    else:
        yield document


def _finding_id(analysis: Event, index: int) -> str:
    """Returns the id by which `keeneye feedback` knows a result."""
    return _digest(analysis.event_id, index)[:12]


def _analysis(run: ImportedRun) -> dict[str, Any]:
    return {
        "rule_ids": sorted({result.fields.rule_id for result in run.results})[:_MAX_LISTED],
        "file_types": sorted({result.fields.file_type for result in run.results} - {""})[:_MAX_LISTED],
        "finding_count": len(run.results),
        "provider": run.tool,
        "model": run.version,
    }


def _finding(result: ImportedResult) -> dict[str, Any]:
    fields = result.fields
    return fields._asdict() | {
        "message": mask(fields.message),
        "explanation": mask(fields.explanation) or None,
        "code_snippet": mask(fields.code_snippet) or None,
        "start_line": result.start_line,
        "end_line": result.end_line,
        "file": result.file,
        **({"security": True} if result.security else {}),
    }


def _event(kind: EventType, event_id: str, team: str, payload: dict[str, Any]) -> Event:
    return Event(event_id=event_id, type=kind, team_id=team, payload=payload)


def _identity(result: ImportedResult) -> tuple[object, ...]:
    return result.fields.rule_id, result.file, result.start_line, result.fields.message


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
