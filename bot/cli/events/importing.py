"""`keeneye events import`: an export, or any tool's SARIF, as events."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from bot.cli.events.from_export import exported_events
from bot.cli.events.from_sarif import finding_name, run_events
from bot.cli.formats.documents import read_documents
from bot.cli.formats.page import Page
from bot.cli.formats.sarif_input import Result, Run, is_sarif, read_runs
from bot.cli.ledger import Ledger, Recorded, open_ledger, place_of
from bot.cli.ledger.receipts import Receipts
from bot.cli.notices import say, tell
from bot.cli.teams import checked_team, team_of
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.domain.phrases import count
from bot.settings import Settings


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


def _import_runs(runs: Sequence[Run], team: str, ledger: Ledger, receipts: Receipts) -> Recorded:
    events: list[Event] = []
    findings: dict[str, tuple[Result, Event]] = {}
    for run in runs:
        analysis, *found = run_events(run, team)
        events += analysis, *found
        for index, (result, event) in enumerate(zip(run.results, found, strict=True)):
            findings[finding_name(analysis, index)] = result, event
    receipts.keep(ledger.server, {name: ledger.shareable(event) for name, (_, event) in findings.items()})
    page = Page(Console())
    for name, (result, _) in findings.items():
        said = f"  {result.candidate.rule_id}  {' '.join(result.candidate.message.split())}"
        page.line((name, "bold"), (f"  {result.file}:{result.start_line}" if result.file else "", "cyan"), said)
    recorded = _record(events, ledger)
    if findings:
        say(f"Rate a result by its id: keeneye feedback {next(iter(findings))} useful|noise|wrong")
    return recorded
