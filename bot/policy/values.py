"""Validators that take the obvious ways of writing a value, and explain the others."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import TypeVar

from pydantic import BeforeValidator

from bot.policy.spelling import exact, fold, likely, listed, shown

T = TypeVar("T")


class BadValueError(ValueError):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause = cause
        self.fix = fix


def choose(value: object, choices: Mapping[str, T], synonyms: Mapping[str, T] | None = None) -> T:
    """Synonyms are accepted, but not offered."""
    known = {**choices, **(synonyms or {})}
    word = value if isinstance(value, str) else ""
    if name := exact(word, known):
        return known[name]
    guess = likely(word, known)
    fix = f"Did you mean `{guess}`?" if guess else f"Use {listed(choices)}."
    raise BadValueError(f"{shown(value)} is not one of the choices.", fix)


def by_name(enum: type[StrEnum]) -> dict[str, StrEnum]:
    return {member.value: member for member in enum}


def one_of(enum: type[StrEnum]) -> BeforeValidator:
    return BeforeValidator(lambda value: choose(value, by_name(enum)))


def means_no(value: object) -> bool:
    return value is False or (isinstance(value, str) and fold(value) in {"false", "no", "off", "none", "never"})


def means_yes(value: object) -> bool:
    return value is True or (isinstance(value, str) and fold(value) in {"true", "yes", "on", "all"})


def as_list(value: object) -> object:
    """One string stands for a list of its lines or its comma-separated parts, and `none` for an empty list."""
    if value is None or means_no(value):
        return []
    if isinstance(value, str):
        # Commas within braces are left for the pattern check, which explains that gitignore has no such syntax.
        return [part.strip() for part in re.split("\n" if "{" in value else "[,\n]", value) if part.strip()]
    return value


ONE_OR_MANY = BeforeValidator(as_list, json_schema_input_type=list[str] | str)
