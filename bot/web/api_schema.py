"""What the `/v1` routes take and answer, and the OpenAPI description that is made from those models."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from bot.domain.events import MAX_NAME_CHARS, PAYLOADS, Batch, Name, SentEvent
from bot.learning.learned import DEFAULT_EXAMPLES, MAX_EXAMPLES, Calibration
from bot.learning.lessons import LessonList, LessonSummary
from bot.learning.stats import Stats

MAX_BATCH_BYTES = 25 * 1024 * 1024
MAX_BATCH_VALUES = 500_000
MAX_PROBLEMS = 20
MAX_SWITCH_BYTES = 4096
MAX_STATS_FINDINGS = 10_000

_Json = dict[str, Any]
_SCHEMAS = "#/components/schemas/{model}"


class TeamPath(BaseModel, frozen=True):
    team_id: Name = Field(description="Such as acme/shop. The slash need not be escaped.")


class Switch(BaseModel, frozen=True, extra="forbid"):
    id: Name = Field(description="The lesson's.")
    off: bool = Field(strict=True)


class CalibrationQuery(TeamPath, frozen=True):
    rules: list[Name] = Field([], max_length=1_000, description="Separated by commas. None means all.")
    file_type: str = Field("", max_length=MAX_NAME_CHARS, description="Only examples from such files, as in `.py`.")
    limit: int = Field(DEFAULT_EXAMPLES, ge=0, le=MAX_EXAMPLES, description="The most examples to answer with.")


class Receipt(BaseModel, frozen=True):
    stored: int
    duplicates: int = Field(description="Events that had arrived before.")


class Refusal(BaseModel, frozen=True):
    error: str
    problems: list[str] = Field([], description=f"The first {MAX_PROBLEMS}, each with its event and field.")


@cache
def openapi_document() -> _Json:
    return {
        "openapi": "3.1.0",
        "info": {"title": "Keeneye calibration service", "version": version("keeneye")},
        "security": [{"key": []}],
        "paths": {
            "/v1/events/batch": {"post": _upload()},
            "/v1/calibration/{team_id}": {"get": _calibration()},
            "/v1/lessons/{team_id}": {"get": _lessons(), "patch": _switch_lesson()},
            "/v1/stats/{team_id}": {"get": _stats()},
        },
        "components": {
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer", "description": "The team's key, or the admin token."}
            },
            "schemas": _schemas(),
        },
    }


def _upload() -> _Json:
    return {
        "operationId": "uploadEvents",
        "summary": "Store all of a batch of events, or none",
        "requestBody": {"required": True, "content": _content(Batch)},
        "responses": {
            "202": _response("Stored. An event that arrives twice counts once.", Receipt),
            "400": _response("The body is not JSON.", Refusal),
            "413": {"description": f"The body has more than {MAX_BATCH_BYTES:,} bytes."},
            **_refusals(),
        },
    }


def _calibration() -> _Json:
    return {
        "operationId": "getCalibration",
        "summary": "Get a team's thresholds and examples, and the signals from all teams",
        "parameters": _parameters(CalibrationQuery),
        "responses": {"200": _response("A team without events gets the signals alone.", Calibration), **_refusals()},
    }


def _lessons() -> _Json:
    return {
        "operationId": "getLessons",
        "summary": "Get a team's lessons, with their evidence and what they have silenced",
        "parameters": _parameters(TeamPath),
        "responses": {"200": _response("A team without events has none.", LessonList), **_refusals()},
    }


def _switch_lesson() -> _Json:
    return {
        "operationId": "switchLesson",
        "summary": "Switch one of a team's lessons off or on",
        "parameters": _parameters(TeamPath),
        "requestBody": {"required": True, "content": _content(Switch)},
        "responses": {
            "200": _response("The lesson as it now is.", LessonSummary),
            "404": _response("The team has no such lesson.", Refusal),
            "413": {"description": f"The body has more than {MAX_SWITCH_BYTES:,} bytes."},
            **_refusals(),
        },
    }


def _stats() -> _Json:
    return {
        "operationId": "getStats",
        "summary": "Get what `keeneye stats` shows",
        "parameters": _parameters(TeamPath),
        "responses": {"200": _response(f"Of the newest {MAX_STATS_FINDINGS:,} findings.", Stats), **_refusals()},
    }


def _parameters(model: type[BaseModel]) -> list[_Json]:
    parameters = []
    for name, schema in model.model_json_schema()["properties"].items():
        place = {"in": "path", "required": True} if name == "team_id" else {"in": "query", "explode": False}
        parameters.append({"name": name, "description": schema.pop("description"), "schema": schema} | place)
    return parameters


def _refusals() -> _Json:
    return {
        "401": _response("The key is missing, wrong, revoked or another team's.", Refusal),
        "422": _response("A value is missing or not allowed.", Refusal),
        "429": _response("The team asks too fast, or this address sent too many wrong keys. See Retry-After.", Refusal),
        "503": _response("The database is away. Send the same again later.", Refusal),
    }


def _schemas() -> _Json:
    models: list[type[BaseModel]] = [Batch, Receipt, Calibration, Switch, Refusal, *PAYLOADS.values()]
    _, found = models_json_schema([(model, "validation") for model in models], ref_template=_SCHEMAS)
    # Only as they are written out do these have their computed fields.
    _, written = models_json_schema([(LessonList, "serialization"), (Stats, "serialization")], ref_template=_SCHEMAS)
    schemas: _Json = written["$defs"] | found["$defs"]
    # The model picks the payload's shape in code, where its schema cannot see it.
    schemas[SentEvent.__name__]["oneOf"] = [
        {"properties": {"type": {"const": kind.value}, "payload": _reference(payload)}}
        for kind, payload in PAYLOADS.items()
    ]
    return schemas


def _response(description: str, model: type[BaseModel]) -> _Json:
    return {"description": description, "content": _content(model)}


def _content(model: type[BaseModel]) -> _Json:
    return {"application/json": {"schema": _reference(model)}}


def _reference(model: type[BaseModel]) -> _Json:
    return {"$ref": _SCHEMAS.format(model=model.__name__)}
