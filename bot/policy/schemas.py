"""JSON Schemas of the policy files, for editors. They offer the usual spellings; `keeneye check` takes a few more."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from bot.policy.config import Config, OrganisationConfig
from bot.policy.entries import EntryFile, PolicyEntry
from bot.policy.exemplars import EXEMPLAR_FILE
from bot.policy.knowledge import KNOWLEDGE_FILE

DIALECT = "http://json-schema.org/draft-07/schema#"  # the one that every editor knows


def schema_of(name: str) -> str:
    """Returns the JSON Schema of the file called `name`, without its `.yaml`."""
    entry_files = {"review-exemplars": EXEMPLAR_FILE, "review-knowledge": KNOWLEDGE_FILE}
    configs = {"keeneye": Config, "keeneye-organisation": OrganisationConfig}
    schema = _generated(configs[name]) if name in configs else _list_of(entry_files[name])
    heading = {"$schema": DIALECT, "title": f"{name}.yaml"}
    return json.dumps(heading | schema | {"type": ["object", "null"]}, indent=2, ensure_ascii=False) + "\n"


def _list_of(file: EntryFile[PolicyEntry]) -> JsonSchemaValue:
    entry = _generated(file.model)
    definitions = entry.pop("$defs", {})
    entries = {"description": "Your entries. They add to the built-in ones.", "type": ["array", "null"], "items": entry}
    return {"properties": {file.top_key: entries}, "additionalProperties": False, "$defs": definitions}


def _generated(model: type[BaseModel]) -> JsonSchemaValue:
    schema = model.model_json_schema(by_alias=False, schema_generator=_PolicySchemaGenerator)
    del schema["title"]
    return schema


class _PolicySchemaGenerator(GenerateJsonSchema):
    """Adds the readers' two rules to the models: no unknown key, and a key without a value means the default."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return super().model_schema(schema) | {"additionalProperties": False}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        value = super().default_schema(schema)
        default = {"default": value.pop("default")} if "default" in value else {}
        choices, blank = value.get("anyOf", [value]), {"type": "null"}
        return {"anyOf": [*(choice for choice in choices if choice != blank), blank]} | default

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
