"""Turning what the model reported into typed values. One bad item never costs the others."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from bot.domain.brief import Brief, KeyFile
from bot.domain.finding import Category, Evidence, Finding, Severity, Side
from bot.domain.text import storable_text
from bot.domain.value import Value
from bot.llm.model import Json


def _choice(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _line(value: object) -> int | None:
    """The quote decides the line, so a line that is no number is not worth another request."""
    digits = re.search(r"\d{1,9}", str(value))
    return int(digits[0]) if digits else None


Text = Annotated[str, AfterValidator(storable_text)]
LineNumber = Annotated[int | None, BeforeValidator(_line)]
AnySeverity = Annotated[Severity, BeforeValidator(_choice)]


class Decision(StrEnum):
    CONFIRM = "confirm"
    DOWNGRADE = "downgrade"
    REJECT = "reject"


class Ruling(Value):
    """The model's verdict on one finding."""

    id: str
    decision: Annotated[Decision, BeforeValidator(_choice)]
    reason: Text | None = None
    severity: AnySeverity | None = None
    quote: Text | None = None
    quote_file: str | None = None
    exemplar: str | None = None


class _Evidence(Value):
    code_path_traced: Text | None = None
    failure_scenario: Text | None = None


class _Claim(Value):
    severity: AnySeverity
    confidence: float = Field(ge=0, le=1)
    category: Annotated[Category, BeforeValidator(_choice)]
    file: Text
    side: Annotated[Side, BeforeValidator(lambda side: _choice(side) or Side.HEAD)] = Side.HEAD
    line: LineNumber = None
    end_line: LineNumber = None
    title: Text = Field(min_length=1)
    message: Text
    quote: Text
    evidence: _Evidence | None = None
    suggestion: Text | None = None
    exemplar: Text | None = None

    def finding(self) -> Finding:
        evidence = Evidence(**{name: (text or "").strip() for name, text in self.evidence or _Evidence()})
        line = self.line or self.end_line or 1
        tidied = {"line": line, "title": " ".join(self.title.split()), "evidence": evidence}
        return Finding(**(dict(self) | tidied))


class _Suggestion(_Claim):
    """A claim in short: with every field to fill, the model leaves small findings out."""

    severity: AnySeverity = Severity.SUGGESTION
    confidence: float = Field(default=0.8, ge=0, le=1)


@dataclass
class Answer:
    brief: Brief = field(default_factory=Brief)
    findings: list[Finding] = field(default_factory=list)
    malformed: list[str] = field(default_factory=list)
    meant: int = 0
    """How many findings the model tried to report, at the least."""
    unreadable: int = 0
    """How many of those that it gave in full could not be read."""


def read_findings(reports: Iterable[Json]) -> Answer:
    answer = Answer()
    for report in reports:
        answer.brief = answer.brief if answer.brief.summary else _read_brief(report)
        before = len(answer.malformed)
        _read_claims(answer, "findings", report.get("findings"), _Claim)
        answer.unreadable += len(answer.malformed) - before if report.get("findings") else 0
        _read_claims(answer, "suggestions", report.get("suggestions") or [], _Suggestion)
    return answer


def _read_brief(report: Json) -> Brief:
    """What is malformed is left out, since a brief is not worth another request."""
    named = [item for item in _items(report.get("readFirst")) or [] if isinstance(item, dict)]
    files = [KeyFile(file=_text(item.get("file")), reason=_text(item.get("reason"))) for item in named]
    return Brief(
        summary=_text(report.get("summary")),
        departures=tuple(filter(None, map(_text, _items(report.get("departures")) or []))),
        read_first=tuple(each for each in files if each.reason),
    )


def _text(value: object) -> str:
    return storable_text(value).strip() if isinstance(value, str) else ""


def _read_claims(answer: Answer, name: str, value: object, form: type[_Claim]) -> None:
    items = _items(value)
    if items is None:
        answer.malformed.append(f"{name}: Input should be a list")
    answer.meant += bool(value) if items is None else len(items)
    for number, item in enumerate(items or [], 1):
        try:
            answer.findings.append(form.model_validate(item).finding())
        except ValidationError as error:
            answer.malformed.append(f"{name}[{number}]: {describe_invalid(error)}")


def read_rulings(reports: Iterable[Json]) -> dict[str, Ruling]:
    """By the finding's name. A malformed verdict is no verdict, so its finding stands."""
    rulings: dict[str, Ruling] = {}
    for item in (item for report in reports for item in _items(report.get("verdicts")) or []):
        try:
            ruling = Ruling.model_validate(item)
        except ValidationError:
            continue
        rulings.setdefault(ruling.id.strip().upper(), ruling)
    return rulings


def describe_invalid(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())


def _items(value: object) -> list[Any] | None:
    if isinstance(value, str):  # models sometimes send a list as a JSON string
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, list) else None
