"""What the preprocessor says about files."""

from enum import StrEnum

from bot.domain.value import Value


class StructureLimits(Value):
    complexity: int = 7
    """A score of this or more is flagged."""
    lines: int = 300
    """More lines than this are flagged."""
    imports: int = 15
    """This many imports or more are flagged."""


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
