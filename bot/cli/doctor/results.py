"""What a check can find."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Result:
    status: Status
    detail: str
    fix: str | None = None
    """Our own words. Whatever may hold a secret belongs in `detail`, which is redacted."""
    check: str = ""


Results = AsyncIterator[Result]


def ok(detail: str) -> Result:
    return Result(Status.OK, detail)


def warning(detail: str, fix: str) -> Result:
    return Result(Status.WARNING, detail, fix)


def failed(detail: str, fix: str | None = None) -> Result:
    """Without `fix` when the detail is one of Keeneye's errors, which end with theirs."""
    return Result(Status.FAILED, detail, fix)


def unchecked(reason: str) -> Result:
    return Result(Status.UNCHECKED, f"Could not check: {reason}")


def is_healthy(results: Iterable[Result]) -> bool:
    return all(result.status is not Status.FAILED for result in results)
