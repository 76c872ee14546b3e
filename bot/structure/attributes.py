"""The attributes that a snapshot's `.gitattributes` files give to a path."""

import re
from dataclasses import dataclass

from bot.changes.snapshot import Snapshot, split_lines
from bot.domain.gitignore import Pattern, compile_pattern
from bot.domain.text import decode_document

MAX_RULES = 2_000
"""In one file. Only the last count, since those are the ones that win."""

_LINE = re.compile(r'\s*+(?:"([^"]++)"|([^\s#!]\S*+))\s++(.*(?:linguist-|filter).*)')


@dataclass(frozen=True)
class _Rule:
    pattern: Pattern
    settings: dict[str, bool | None]


class Attributes:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._rules: dict[str, list[_Rule]] = {}

    def get(self, path: str, attribute: str) -> bool | None:
        """None if nothing sets it. The nearest file wins, and in it the last line."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            for rule in reversed(self._rules_at("/".join([*parts[:depth], ".gitattributes"]))):
                # Unlike an ignore pattern, one that matches a folder says nothing of the files in it.
                if attribute in rule.settings and rule.pattern.names("/".join(parts[depth:])):
                    return rule.settings[attribute]
        return None

    def _rules_at(self, path: str) -> list[_Rule]:
        if path not in self._snapshot.entries:
            return []
        if path not in self._rules:
            text = decode_document(self._snapshot.read(path) or b"")
            lines = [found for line in split_lines(text) if (found := _LINE.match(line))]
            self._rules[path] = list(filter(None, map(_rule, lines[-MAX_RULES:])))
        return self._rules[path]


def _rule(line: re.Match[str]) -> _Rule | None:
    try:
        pattern = compile_pattern(line[1] or line[2])
    except ValueError:  # git passes over a malformed pattern too
        return None
    return _Rule(pattern, dict(map(_setting, line[3].split()))) if pattern else None


def _setting(word: str) -> tuple[str, bool | None]:
    name, _, value = word.lstrip("-!").partition("=")
    return name, None if word[0] == "!" else word[0] != "-" and value != "false"
