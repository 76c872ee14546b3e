"""A check's result, and how results are printed for people and for programs."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from rich.console import Console

from bot.cli.console import Printer
from bot.domain.phrases import count


class DiagnosisStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Diagnosis:
    status: DiagnosisStatus
    detail: str
    fix: str | None = None
    """Our own words. Whatever may hold a secret belongs in `detail`, which is redacted."""
    check: str = ""


Diagnoses = AsyncIterator[Diagnosis]


def ok(detail: str) -> Diagnosis:
    return Diagnosis(DiagnosisStatus.OK, detail)


def warning(detail: str, fix: str) -> Diagnosis:
    return Diagnosis(DiagnosisStatus.WARNING, detail, fix)


def failed(detail: str, fix: str | None = None) -> Diagnosis:
    """Returns a failure. It needs no `fix` if the detail is one of Keeneye's errors, which end with theirs."""
    return Diagnosis(DiagnosisStatus.FAILED, detail, fix)


def unchecked(reason: str) -> Diagnosis:
    return Diagnosis(DiagnosisStatus.UNCHECKED, f"Could not check: {reason}")


def is_healthy(results: Iterable[Diagnosis]) -> bool:
    return all(result.status is not DiagnosisStatus.FAILED for result in results)


_STYLES = {
    DiagnosisStatus.OK: "green",
    DiagnosisStatus.WARNING: "yellow",
    DiagnosisStatus.FAILED: "bold red",
    DiagnosisStatus.UNCHECKED: "dim",
}


def as_json(results: Sequence[Diagnosis]) -> str:
    checks = [{"check": result.check} | asdict(result) for result in results]
    return json.dumps({"version": 1, "healthy": is_healthy(results), "checks": checks}, indent=2)


def print_results(results: Sequence[Diagnosis], console: Console) -> None:
    out, width = Printer(console), max(len(result.check) for result in results)
    for result in results:
        label = f"{result.status:<9}  {result.check:<{width}}"
        out.prose(result.detail, indent=0, label=(label, _STYLES[result.status]))
        if result.fix:
            out.prose(result.fix, indent=len(label) + 2, label=("Fix:", "bold"))
    tally = Counter(result.status for result in results)
    out.heading(
        f"{tally[DiagnosisStatus.FAILED]} failed, {count(tally[DiagnosisStatus.WARNING], 'warning')}, "
        f"{tally[DiagnosisStatus.UNCHECKED]} not checked, {tally[DiagnosisStatus.OK]} ok."
    )
