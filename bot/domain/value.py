"""The base of every value that appears in a Report."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Value(BaseModel):
    """Immutable, with snake_case names in Python and camelCase names in JSON."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
