"""What the preprocessor says about files."""

from enum import StrEnum

from pydantic import Field

from bot.domain.value import Value


class StructureLimits(Value):
    # The bounds are for editors. The config file's reader enforces them, in its own words.
    complexity: int = Field(
        default=7, description="A score of this or more is flagged.", json_schema_extra={"minimum": 1, "maximum": 10}
    )
    lines: int = Field(default=300, description="More lines than this are flagged.", json_schema_extra={"minimum": 1})
    imports: int = Field(
        default=15, description="This many imports or more are flagged.", json_schema_extra={"minimum": 1}
    )


class StructuralRule(StrEnum):
    HIGH_COMPLEXITY = "high-complexity"
    LARGE_FILE = "large-file"
    HIGH_COUPLING = "high-coupling"


class StructuralFinding(Value):
    rule: StructuralRule
    file: str
    message: str
    introduced: bool
    """Whether this change took the file over the limit."""


class SkippedFile(Value):
    file: str
    reason: str
    unread: bool = False
    """True if it should have been reviewed, which makes the review incomplete."""
