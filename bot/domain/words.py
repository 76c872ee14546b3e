"""Splitting prose and code into comparable words."""

import math
import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be because been but by can do does for from has have if in into is it its of on or s so "
        "than that the their then there these this to was when where which while will with would",
    )
)
_STEM_LENGTH = 5  # enough to tell words apart, and short enough to match "validates" with "validation"


def words(text: str) -> list[str]:
    """In lower case, with snake_case and camelCase split, and without words that say nothing."""
    return [word for word in map(str.lower, _WORD.findall(text)) if word not in _FILLER]


def stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:_STEM_LENGTH] for word in words(text)}


def squash(text: str) -> str:
    """Returns the text without whitespace, so that code compares equal however it is laid out."""
    return "".join(text.replace("\0", "").split())


def overlap(first: set[str], second: set[str]) -> float:
    """From 0 for nothing in common to 1 for the same."""
    return len(first & second) / math.sqrt(len(first) * len(second)) if first and second else 0
