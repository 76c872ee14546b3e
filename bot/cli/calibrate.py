"""Carries out `keeneye calibrate`: splits a SARIF log by a team's thresholds."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bot.atomic import write_atomically
from bot.cli.backends import learned_by, open_backend
from bot.cli.console import tell
from bot.cli.formats.sarif_input import ImportedResult, ImportedRun, read_runs
from bot.cli.input_files import read_documents
from bot.cli.teams import team_of
from bot.domain.errors import InputError
from bot.domain.finding import Severity
from bot.domain.phrases import count
from bot.learning.thresholds import why_below
from bot.settings import Settings

_Json = dict[str, Any]


def run_calibrate(
    name: str, output: Path | None, suppressed: Path | None, team: str | None, server: str | None
) -> None:
    if suppressed and (output or Path("-")).resolve() == suppressed.resolve():
        raise InputError("The kept and the suppressed results would go to one place. Give --suppressed its own file.")
    backend, team = open_backend(Settings.from_environment(), server), team_of(Path(), team)
    documents = read_documents(name)
    if len(documents) != 1:
        raise InputError(f"{name} holds {count(len(documents), 'JSON value')}. Give one SARIF log.")
    log, runs = documents[0].value, read_runs(documents[0])
    thresholds = learned_by(backend, team).thresholds
    halves = [_split(raw, each, thresholds) for raw, each in zip(log["runs"], runs, strict=True)]
    if suppressed:
        _write_log(log | {"runs": [out for _, out in halves]}, suppressed, name)
    _write_log(log | {"runs": [kept for kept, _ in halves]}, output, name)
    total, taken = sum(len(each.results) for each in runs), sum(len(out["results"]) for _, out in halves)
    tell(f"Kept {total - taken:,} of {count(total, 'result')}; the thresholds of {team} suppressed {taken:,}.")


def _split(raw: _Json, run: ImportedRun, thresholds: Mapping[str, float]) -> tuple[_Json, _Json]:
    kept, taken = [], []
    for written, result in zip(raw.get("results") or [], run.results, strict=True):
        if reason := _why_suppressed(result, thresholds):
            mark = {"kind": "external", "status": "accepted", "justification": reason}
            earlier = written["suppressions"] if isinstance(written.get("suppressions"), list) else []
            taken.append(written | {"suppressions": [*earlier, mark]})
        else:
            kept.append(written)
    return raw | {"results": kept} if taken else raw, raw | {"results": taken}


def _why_suppressed(result: ImportedResult, thresholds: Mapping[str, float]) -> str | None:
    found = result.fields
    if result.security or found.severity == Severity.CRITICAL:
        return None
    return why_below(thresholds, found.rule_id, found.confidence)


def _write_log(log: _Json, path: Path | None, source: str) -> None:
    text = json.dumps(log, indent=2) + "\n"
    if path is None or str(path) == "-":
        sys.stdout.write(text)
        return
    try:
        if path.is_file() and path.resolve() == Path(source).resolve():  # a full disk must not cost the input
            mode = path.stat().st_mode
            write_atomically(path.resolve(), text)
            path.chmod(mode)
        else:
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
