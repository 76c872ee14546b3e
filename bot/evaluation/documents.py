"""Reading the evaluation's own YAML and JSON files into typed values."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.domain.errors import InputError
from bot.domain.text import decode_document

M = TypeVar("M", bound=BaseModel)
_MOST_PROBLEMS = 5


class Document(BaseModel):
    """Part of a file that people edit, where a misspelt key must not pass."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True)


def read_document(path: Path, form: type[M]) -> M:
    try:
        text = decode_document(path.read_bytes())
        return form.model_validate(json.loads(text) if path.suffix == ".json" else YAML(typ="safe").load(text))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        problems = (
            f"\n  {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()[:_MOST_PROBLEMS]
        )
        raise InputError(f"{path} is not a valid {form.__name__.lower()}:{''.join(problems)}") from None
    except (YAMLError, ValueError) as error:
        raise InputError(f"{path} cannot be parsed: {error}") from None
