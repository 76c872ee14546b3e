"""Reads any tool's SARIF 2.1.0 log as findings."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, FailFast, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from bot.cli.input_files import JsonDocument, file_error
from bot.domain.events import MAX_NAME_CHARS, MAX_TEXT_CHARS, file_type, validation_problems
from bot.domain.finding import Severity
from bot.learning.thresholds import is_security, is_security_scanner

DEFAULT_CONFIDENCE = 1.0
"""The confidence of a result that states none: a linter does not guess."""
_SEVERITIES = {"error": Severity.MAJOR, "warning": Severity.MINOR}
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d{1,4})\}")
_Line = Annotated[int, Field(ge=0, lt=2**31)]
_T = TypeVar("_T")
_List = Annotated[list[_T], FailFast()]
"""A problem takes far more memory than the item that has it, so only a list's first is gathered."""
_MAX_MESSAGE_LENGTH = 5 * MAX_TEXT_CHARS
_MAX_PATH_LENGTH = 4_096


class FindingFields(NamedTuple):
    """A result in the terms of a `finding_created` event."""

    rule_id: str
    confidence: float
    severity: str
    message: str
    file_type: str
    explanation: str
    code_snippet: str


@dataclass(frozen=True)
class ImportedResult:
    fields: FindingFields
    file: str
    start_line: int
    end_line: int
    security: bool


@dataclass(frozen=True)
class ImportedRun:
    tool: str
    version: str
    results: list[ImportedResult]
    """One for each result of the log's run, in its order."""


class _SarifObject(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, part: Any) -> Any:
        return {name: value for name, value in part.items() if value is not None} if isinstance(part, dict) else part


class _SarifMessage(_SarifObject):
    text: str = ""
    markdown: str = ""
    id: str = ""
    arguments: _List[str] = []


class _Reference(_SarifObject):
    id: str = ""
    uri: str = ""
    index: int = -1


class _RuleReference(_Reference):
    tool_component: _Reference = _Reference()


class _Region(_SarifObject):
    start_line: _Line = 0
    end_line: _Line = 0
    snippet: _SarifMessage = _SarifMessage()


class _PhysicalLocation(_SarifObject):
    artifact_location: _Reference = _Reference()
    region: _Region = _Region()


class _Location(_SarifObject):
    physical_location: _PhysicalLocation = _PhysicalLocation()


class _SarifResult(_SarifObject):
    rule_id: str = ""
    rule_index: int = -1
    rule: _RuleReference = _RuleReference()
    level: str = ""
    rank: Any = None
    message: _SarifMessage
    locations: _List[_Location] = []
    properties: dict[str, Any] = {}


class _Configuration(_SarifObject):
    level: str = "warning"


class _SarifRule(_SarifObject):
    id: str = ""
    default_configuration: _Configuration = _Configuration()
    message_strings: dict[str, _SarifMessage] = {}
    properties: dict[str, Any] = {}

    @cached_property
    def about_security(self) -> bool:
        return _about_security(self.properties)


class _Component(_SarifObject):
    name: str
    version: str = ""
    semantic_version: str = ""
    rules: _List[_SarifRule] = []


class _SarifTool(_SarifObject):
    driver: _Component
    extensions: _List[_Component] = []

    @cached_property
    def is_for_security(self) -> bool:
        return is_security_scanner(self.driver.name)


class _Artifact(_SarifObject):
    location: _Reference = _Reference()


class _SarifRun(_SarifObject):
    tool: _SarifTool
    artifacts: _List[_Artifact] = []
    results: _List[_SarifResult] = []


class _SarifLog(_SarifObject):
    runs: _List[_SarifRun]


def is_sarif(document: JsonDocument) -> bool:
    return isinstance(document.value, dict) and "runs" in document.value


def read_runs(document: JsonDocument) -> list[ImportedRun]:
    if not is_sarif(document) or not str(document.value.get("version", "2.1.0")).startswith("2.1"):
        raise file_error([f"{document.place}: This is not SARIF 2.1.0. Ask the tool for that format."])
    try:
        log = _SarifLog.model_validate(document.value)
    except ValidationError as error:
        plain = (
            re.sub(r"valid dictionary or instance of \w+", "JSON object", line) for line in validation_problems(error)
        )
        raise file_error([f"{document.place}: {problem}" for problem in plain]) from None
    return [_run(run) for run in log.runs]


def _run(run: _SarifRun) -> ImportedRun:
    driver = run.tool.driver
    by_id = {rule.id: rule for component in (*run.tool.extensions, driver) for rule in component.rules}
    results = [
        _result(result, by_id.get(result.rule_id or result.rule.id) or _indexed_rule(result, run.tool), run)
        for result in run.results
    ]
    return ImportedRun(driver.name, driver.version or driver.semantic_version, results)


def _indexed_rule(result: _SarifResult, tool: _SarifTool) -> _SarifRule:
    extension, index = result.rule.tool_component.index, max(result.rule_index, result.rule.index)
    rules = (tool.extensions[extension] if 0 <= extension < len(tool.extensions) else tool.driver).rules
    return rules[index] if 0 <= index < len(rules) else _SarifRule()


def _result(result: _SarifResult, rule: _SarifRule, run: _SarifRun) -> ImportedResult:
    place = result.locations[0].physical_location if result.locations else _PhysicalLocation()
    file, region, stated = _path(place.artifact_location, run), place.region, result.properties.get("severity")
    level = _SEVERITIES.get(result.level or rule.default_configuration.level, Severity.SUGGESTION)
    title, _, explanation = _message(result.message, rule).partition("\n\n")
    rule_id = (result.rule_id or result.rule.id or rule.id)[:MAX_NAME_CHARS].replace("\0", "") or "unknown"
    fields = FindingFields(
        rule_id=rule_id,
        confidence=_confidence(result),
        severity=str(stated).lower() if str(stated).lower() in list(Severity) else level.value,
        message=title,
        file_type=file_type(file),
        explanation=explanation,
        code_snippet=region.snippet.text,
    )
    security = run.tool.is_for_security or is_security(rule_id) or rule.about_security
    security = security or _about_security(result.properties)
    return ImportedResult(fields, file, region.start_line, max(region.start_line, region.end_line), security)


def _confidence(result: _SarifResult) -> float:
    for stated, scale in ((result.properties.get("confidence"), 1), (result.rank, 100)):
        if isinstance(stated, int | float) and not isinstance(stated, bool) and 0 <= stated <= scale:
            return float(stated / scale)
    return DEFAULT_CONFIDENCE


def _about_security(properties: dict[str, Any]) -> bool:
    # Ruff has no tags: it names the linter that a rule came from.
    ruff = properties.get("kind") == "flake8-bandit"
    tags = str(properties.get("tags", ""))
    return ruff or "security-severity" in properties or is_security(tags) or "CWE-" in tags or "OWASP" in tags


def _message(message: _SarifMessage, rule: _SarifRule) -> str:
    """Fills in a message, within a limit: one argument can fill many places, and one template many results."""
    room = _MAX_MESSAGE_LENGTH

    def filled(found: re.Match[str]) -> str:
        nonlocal room
        if found[1] is None:
            return found[0][0]
        argument = message.arguments[int(found[1])][:room] if int(found[1]) < len(message.arguments) else found[0]
        room = max(0, room - len(argument))
        return argument

    text = (message.text or message.markdown or rule.message_strings.get(message.id, message).text)[
        :_MAX_MESSAGE_LENGTH
    ]
    return _PLACEHOLDER.sub(filled, text) if message.arguments else text


def _path(artifact: _Reference, run: _SarifRun) -> str:
    """Returns a result's path, from the current folder if possible, so that it is the same on two machines."""
    listed = run.artifacts[artifact.index].location.uri if 0 <= artifact.index < len(run.artifacts) else ""
    path = unquote(re.sub(r"^file:(//)?", "", (artifact.uri or listed)[:_MAX_PATH_LENGTH]))
    with suppress(ValueError):
        return Path(path).relative_to(Path.cwd()).as_posix()
    return path
