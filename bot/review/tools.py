"""Handles the model's calls of the tools in `prompts/tools.json`.

The two reporting tools become typed values, where one bad item never costs the others. The four reading tools see
one repository before and after one change, and nothing else.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate, filterfalse, islice
from posixpath import basename
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from bot.changes.change import Change
from bot.changes.content import SAMPLE_BYTES, is_binary, is_lfs_pointer
from bot.changes.git import GitTimeoutError
from bot.changes.snapshot import EntryKind, Snapshot, decode, split_lines
from bot.domain.errors import InputError
from bot.domain.finding import Category, Evidence, Finding, Severity, Side
from bot.domain.report import Brief, KeyFile
from bot.domain.text import storable_text
from bot.domain.value import Value
from bot.llm.conversation import ToolResult
from bot.llm.model import Json
from bot.llm.prompts import say
from bot.review.listing import Masks, numbered
from bot.structure.classify import generated_or_vendored
from bot.structure.generated import OriginDetector
from bot.structure.symbols import find_definitions

Text = Annotated[str, AfterValidator(storable_text)]

MAX_LINES = 400
MAX_MATCHES = 60
MAX_NAMES = 300
MAX_LEFT_OUT = 3
MAX_CHARACTERS = 40_000


def _choice(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _line(value: object) -> int | None:
    """Reads a line number leniently. The quote decides the line, so a bad one is not worth another request."""
    digits = re.search(r"\d{1,9}", str(value))
    return int(digits[0]) if digits else None


LineNumber = Annotated[int | None, BeforeValidator(_line)]
AnySeverity = Annotated[Severity, BeforeValidator(_choice)]


class RulingDecision(StrEnum):
    CONFIRM = "confirm"
    DOWNGRADE = "downgrade"
    REJECT = "reject"


class Ruling(Value):
    """The model's verdict on one finding."""

    id: str
    decision: Annotated[RulingDecision, BeforeValidator(_choice)]
    reason: Text | None = None
    severity: AnySeverity | None = None
    quote: Text | None = None
    quote_file: str | None = None
    exemplar: str | None = None


class _ReportedEvidence(Value):
    code_path_traced: Text | None = None
    failure_scenario: Text | None = None


class _ReportedFinding(Value):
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
    evidence: _ReportedEvidence | None = None
    suggestion: Text | None = None
    exemplar: Text | None = None

    def finding(self) -> Finding:
        evidence = Evidence(**{name: (text or "").strip() for name, text in self.evidence or _ReportedEvidence()})
        line = self.line or self.end_line or 1
        tidied = {"line": line, "title": " ".join(self.title.split()), "evidence": evidence}
        return Finding(**(dict(self) | tidied))


class _ReportedSuggestion(_ReportedFinding):
    """A claim in short: with every field to fill, the model leaves small findings out."""

    severity: AnySeverity = Severity.SUGGESTION
    confidence: float = Field(default=0.8, ge=0, le=1)


@dataclass
class FinderAnswer:
    brief: Brief = field(default_factory=Brief)
    findings: list[Finding] = field(default_factory=list)
    malformed: list[str] = field(default_factory=list)
    meant: int = 0
    """How many findings the model tried to report, at the least."""
    unreadable: int = 0
    """How many of those that it gave in full could not be read."""


def read_findings(reports: Iterable[Json]) -> FinderAnswer:
    answer = FinderAnswer()
    for report in reports:
        answer.brief = answer.brief if answer.brief.summary else _read_brief(report)
        before = len(answer.malformed)
        _read_claims(answer, "findings", report.get("findings"), _ReportedFinding)
        answer.unreadable += len(answer.malformed) - before if report.get("findings") else 0
        _read_claims(answer, "suggestions", report.get("suggestions") or [], _ReportedSuggestion)
    return answer


def _read_brief(report: Json) -> Brief:
    """Reads the brief, and leaves out what is malformed, since a brief is not worth another request."""
    named = [item for item in _items(report.get("readFirst")) or [] if isinstance(item, dict)]
    files = [KeyFile(file=_text(item.get("file")), reason=_text(item.get("reason"))) for item in named]
    return Brief(
        summary=_text(report.get("summary")),
        departures=tuple(filter(None, map(_text, _items(report.get("departures")) or []))),
        read_first=tuple(each for each in files if each.reason),
    )


def _text(value: object) -> str:
    return storable_text(value).strip() if isinstance(value, str) else ""


def _read_claims(answer: FinderAnswer, name: str, value: object, form: type[_ReportedFinding]) -> None:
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
    """Reads the verdicts, by the finding's name. A malformed one is left out, so its finding stands."""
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


class _ReadFileArguments(Value):
    path: str
    start_line: int | None = None
    end_line: int | None = None
    side: Literal["head", "base"] | None = None


class _SearchArguments(Value):
    pattern: str
    path: str | None = None
    include_generated: bool | None = None


class _FindSymbolArguments(Value):
    name: str


class _ListFilesArguments(Value):
    path: str | None = None


@dataclass(frozen=True)
class ReadingTools:
    change: Change
    masks: Masks

    def answer(self, tool: str, arguments: Json) -> ToolResult:
        try:
            match tool:
                case "read_file":
                    return self._read_file(_ReadFileArguments.model_validate(arguments))
                case "search":
                    return self._search(_SearchArguments.model_validate(arguments))
                case "find_symbol":
                    return self._find_symbol(_FindSymbolArguments.model_validate(arguments))
                case "list_files":
                    return self._list_files(_ListFilesArguments.model_validate(arguments))
        except ValidationError as error:
            return _tool_error("bad_arguments", describe_invalid(error))
        except InputError as error:
            return _tool_error("bad_arguments", str(error))
        except GitTimeoutError as error:  # any other failure of git's fails the review, which would rest on a gap
            return ToolResult(str(error), is_error=True)
        return _tool_error("wrong_tool", tool)

    def _read_file(self, asked: _ReadFileArguments) -> ToolResult:
        before = asked.side == "base"
        snapshot = self.change.base if before else self.change.head
        path = self._old_path(_normalised_path(asked.path)) if before else _normalised_path(asked.path)
        if refusal := _behind_link(snapshot, path):
            return refusal
        if path not in snapshot.entries:
            similar = [known for known in snapshot.entries if basename(known) == basename(path)]
            return _tool_error("no_such_file", asked.path, similar[:5], before, path in self.change.base.entries)
        content = snapshot.read(path)
        if snapshot.entries[path].missing or (content and is_lfs_pointer(content)):
            return _tool_error("absent", path)
        if content is None or is_binary(content[:SAMPLE_BYTES]):
            return _tool_error("not_text", path)
        lines = split_lines(decode(content))
        first = max(asked.start_line or 1, 1)
        last = min(max(asked.end_line or len(lines), first), first + MAX_LINES - 1)
        code = _whole_lines(numbered(self.masks.lines(path, lines[first - 1 : last]), first))
        return ToolResult(say("file_lines", path, first, first + code.count("\n"), len(lines), code, before))

    def _search(self, asked: _SearchArguments) -> ToolResult:
        """Searches the head. It matches only outside the masks, so a secret cannot be guessed pattern by pattern."""
        left_out: set[str] = set()

        def leave_out(paths: set[str]) -> set[str]:
            left_out.update(generated_or_vendored(self.change, paths))
            return left_out

        path = _normalised_path(asked.path)
        everything = asked.include_generated or self._names_generated(path)
        found = self.change.head.search(
            asked.pattern, MAX_MATCHES + 1, path, None if everything else leave_out, self.masks.unmasked
        )
        shown = list(map(self.masks.match, found[:MAX_MATCHES]))
        # To name a file that holds a secret would tell whether the pattern matches it.
        named = list(islice(filterfalse(self.masks.hide_any, sorted(left_out)), MAX_LEFT_OUT))
        return ToolResult(say("matches", shown, len(found) > MAX_MATCHES, named))

    def _find_symbol(self, asked: _FindSymbolArguments) -> ToolResult:
        found = list(map(self.masks.excerpt, find_definitions(self.change.head, asked.name)))
        return ToolResult(_whole_lines(say("definitions", found, numbered)))

    def _list_files(self, asked: _ListFilesArguments) -> ToolResult:
        if refusal := _behind_link(self.change.head, _normalised_path(asked.path)):
            return refusal
        prefix = f"{_normalised_path(asked.path)}/".lstrip("/")
        inside = (path.removeprefix(prefix) for path in self.change.head.entries if path.startswith(prefix))
        names = sorted({prefix + "".join(path.partition("/")[:2]) for path in inside})
        return ToolResult(say("listing", names[:MAX_NAMES], max(0, len(names) - MAX_NAMES)))

    def _old_path(self, path: str) -> str:
        """Returns where a file was before the change, since the diff shows a renamed one under its new name."""
        file = self.change.by_path.get(path)
        return file.old_path if file and file.old_path else path

    def _names_generated(self, path: str) -> bool:
        """Whether a search of `path` can only be meant as it stands: it is one file, or a folder such as `vendor`."""
        return path in self.change.head.entries or bool(path and OriginDetector(self.change.base).by_path(f"{path}/*"))


def _behind_link(snapshot: Snapshot, path: str) -> ToolResult | None:
    """Returns an error for a path in a submodule or behind a link, which is out of reach but not missing."""
    for step in accumulate(path.split("/"), "{}/{}".format):
        if (entry := snapshot.entries.get(step)) and entry.kind is not EntryKind.FILE:
            return _tool_error("not_a_file", step, entry.kind)
    return None


def _normalised_path(path: str | None) -> str:
    return "/".join(part for part in (path or "").split("/") if part not in ("", "."))


def _whole_lines(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS].rpartition("\n")[0]


def _tool_error(phrase: str, *values: object) -> ToolResult:
    return ToolResult(say(phrase, *values), is_error=True)
