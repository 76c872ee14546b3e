"""The `${{ }}` language of GitHub Actions, in which any value may be unknown."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from bot.policy.ci.data import UNKNOWN, items, string, strings
from bot.policy.ci.repository import MAX_TEXT

Contexts = Mapping[str, Any]

_EXPRESSION = re.compile(r"\$\{\{((?:(?!\}\}|\$\{\{).)*+)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*+'|[\w.*-]+|[=!]=|&&|\|\||\S")
_LITERALS = {"true": True, "false": False, "null": None}
_COMPLETE = ("matrix", "inputs")  # in these a missing key is null; in the others we merely do not know it
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "always": lambda: True,
    "success": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
    "startswith": lambda text, start: _folded(text).startswith(_folded(start)),
    "endswith": lambda text, end: _folded(text).endswith(_folded(end)),
    "contains": lambda whole, part: (
        _folded(part) in (map(_folded, whole) if isinstance(whole, list) else _folded(whole))
    ),
    "join": lambda parts, glue=",": string(glue)[:20].join(strings(parts)),
}


def holds(condition: object, contexts: Contexts) -> bool | None:
    """Whether an `if:` is true, or None when that cannot be told. No condition holds."""
    if condition is None:
        return True
    text = string(condition).strip()
    whole = _EXPRESSION.fullmatch(text)
    return _truth(_evaluate(whole[1] if whole else text, contexts))


def interpolate(value: object, contexts: Contexts) -> str:
    room = MAX_TEXT

    def replacement(match: re.Match[str]) -> str:
        nonlocal room
        text = string(_evaluate(match[1], contexts)) if room > 0 else UNKNOWN
        room -= len(text)
        return text

    return _EXPRESSION.sub(replacement, string(value))


def value_of(value: object, contexts: Contexts) -> Any:
    """Like `interpolate`, but a boolean stays a boolean."""
    if not isinstance(value, str):
        return value
    whole = _EXPRESSION.fullmatch(value.strip())
    return _evaluate(whole[1], contexts) if whole else interpolate(value, contexts)


def _evaluate(expression: str, contexts: Contexts) -> Any:
    parser = _Parser(expression, contexts)
    try:
        value = parser.either()
    except (ValueError, TypeError, RecursionError):  # bad syntax, wrong number of arguments, absurd nesting
        return UNKNOWN
    return UNKNOWN if parser.tokens else value


def _unknown(value: object) -> bool:
    return any(isinstance(item, str) and (UNKNOWN in item or "${{" in item) for item in items(value))


def _truth(value: object) -> bool | None:
    return None if _unknown(value) else bool(value)


def _folded(value: object) -> str:
    return string(value).lower()


class _Parser:
    """Evaluates as it reads, one method for each level of precedence."""

    def __init__(self, expression: str, contexts: Contexts) -> None:
        self.tokens: list[str] = _TOKEN.findall(expression)[::-1]
        self.contexts = contexts

    def either(self) -> Any:
        value = self.both()
        while self.take("||"):
            other = self.both()
            value = {True: value, False: other, None: other is True or UNKNOWN}[_truth(value)]
        return value

    def both(self) -> Any:
        value = self.comparison()
        while self.take("&&"):
            other = self.comparison()
            value = {True: other, False: value, None: False if _truth(other) is False else UNKNOWN}[_truth(value)]
        return value

    def comparison(self) -> Any:
        value = self.operand()
        if operator := self.take("==", "!="):
            other = self.operand()
            if _unknown(value) or _unknown(other):
                return UNKNOWN
            same = _folded(value) == _folded(other) and isinstance(value, bool) == isinstance(other, bool)
            return (same or not (value or other)) == (operator == "==")
        return value

    def operand(self) -> Any:
        if self.take("!"):
            truth = _truth(self.operand())
            return UNKNOWN if truth is None else not truth
        if self.take("("):
            return self.enclosed(")")[0]
        if not self.tokens:
            raise ValueError("an operand is missing")
        token = self.tokens.pop()
        if token[0] == "'":
            return token[1:-1].replace("''", "'")
        if token[0].isdigit():
            return token
        if self.take("("):
            arguments = [] if self.take(")") else self.enclosed(")")
            function = _FUNCTIONS.get(token.lower())
            return function(*arguments) if function and not any(map(_unknown, arguments)) else UNKNOWN
        return _LITERALS[token] if token in _LITERALS else self.lookup(token)

    def lookup(self, name: str) -> Any:
        keys = name.split(".")
        while self.take("["):
            keys.append(string(self.enclosed("]")[0]))
            if self.tokens and self.tokens[-1][0] == ".":
                keys += self.tokens.pop()[1:].split(".")
        complete = keys[0] in _COMPLETE and keys[0] in self.contexts and not _unknown(keys)
        value: Any = self.contexts
        for key in keys:
            if not isinstance(value, Mapping):
                return None if value is None else UNKNOWN
            value = value.get(key, None if complete else UNKNOWN)
        return UNKNOWN if isinstance(value, str) and "${{" in value else value

    def enclosed(self, closing: str) -> list[Any]:
        values = [self.either()]
        while self.take(","):
            values.append(self.either())
        if not self.take(closing):
            raise ValueError(f"{closing} is missing")
        return values

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""
