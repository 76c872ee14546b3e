"""A piece of a file to show to the model."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Excerpt:
    path: str
    start: int
    end: int
    """The last line, inclusive."""
    lines: tuple[str, ...]
    why: str
    """A short phrase, such as "calls parse". It holds names from the code, so it is as untrusted as the lines."""
