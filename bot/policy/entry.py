"""What exemplars and knowledge entries have in common."""

from pydantic import BaseModel, ConfigDict, Field


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str = Field(description="A short name. An entry replaces a built-in one with the same id.")
