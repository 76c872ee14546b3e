"""The small values that describe code: a parsed file's outline, never its tree, and excerpts for the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class DefinitionKind(StrEnum):
    FUNCTION = "function"
    TYPE = "type"
    CONSTANT = "constant"
    FIELD = "field"


class DefinitionScope(Enum):
    MODULE = auto()
    MEMBER = auto()  # reached through an object or a type
    LOCAL = auto()  # inside a function


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    kind: DefinitionKind
    scope: DefinitionScope
    owner: str
    """The type that it belongs to, if any."""
    start: int
    """Its first line, which may be a comment or a decorator above it."""
    line: int
    """The line of its name."""
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start + 1

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(frozen=True, slots=True)
class Import:
    module: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, order=True)
class CognitiveComplexity:
    """How hard one function is to follow: each branch counts 1 plus its depth, each further condition 1."""

    score: int = 0
    line: int = 0
    function: str = ""
    """Empty for code outside any function."""


@dataclass(frozen=True, slots=True)
class Outline:
    definitions: tuple[Definition, ...]
    """Outer ones come before those inside them."""
    imports: tuple[Import, ...]
    cognitive_complexity: CognitiveComplexity
    """Of the most complex function."""
    comments: Sequence[int]
    """Byte offsets: the start and end of one comment, then of the next."""
    strings: Sequence[int]


@dataclass(frozen=True, slots=True)
class Excerpt:
    path: str
    start: int
    end: int
    """The last line, inclusive."""
    lines: tuple[str, ...]
    why: str
    """A short phrase, such as "calls parse". It holds names from the code, so it is as untrusted as the lines."""


def line_ranges(lines: set[int], gap: int = 0) -> list[tuple[int, int]]:
    """Returns the first and last of each run of line numbers, bridging up to `gap` missing lines."""
    found: list[tuple[int, int]] = []
    for line in sorted(lines):
        if found and line - found[-1][1] <= gap + 1:
            found[-1] = found[-1][0], line
        else:
            found.append((line, line))
    return found
