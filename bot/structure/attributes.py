"""The attributes that a snapshot's `.gitattributes` files give to a path."""

import re
from dataclasses import dataclass

from pathspec import GitIgnoreSpec, Pattern

from bot.changes.snapshot import Snapshot, decode, split_lines

_LINE = re.compile(r'\s*(?:"([^"]+)"|([^\s#!]\S*))\s+(.*linguist-.*)')


@dataclass(frozen=True)
class _Rule:
    pattern: Pattern
    settings: dict[str, bool | None]

    def matches(self, path: str) -> bool:
        # Unlike an ignore pattern, an attribute pattern that matches a folder says nothing of the files in it.
        found = self.pattern.match_file(path)
        return found is not None and not getattr(found, "match").groupdict().get("ps_d")  # noqa: B009


class Attributes:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._rules: dict[str, list[_Rule]] = {}

    def get(self, path: str, attribute: str) -> bool | None:
        """None if nothing sets it. The nearest file wins, and in it the last line."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            for rule in reversed(self._rules_at("/".join([*parts[:depth], ".gitattributes"]))):
                if attribute in rule.settings and rule.matches("/".join(parts[depth:])):
                    return rule.settings[attribute]
        return None

    def _rules_at(self, path: str) -> list[_Rule]:
        if path not in self._snapshot.entries:
            return []
        if path not in self._rules:
            text = decode(self._snapshot.read(path) or b"").removeprefix("\ufeff")
            self._rules[path] = [rule for line in split_lines(text) for rule in _parse(line)]
        return self._rules[path]


def _parse(line: str) -> list[_Rule]:
    found = _LINE.match(line)
    if not found:
        return []
    try:
        spec = GitIgnoreSpec.from_lines([found[1] or found[2]], backend="simple")
    except (ValueError, re.error):  # git passes over a malformed pattern too
        return []
    return [_Rule(pattern, dict(map(_setting, found[3].split()))) for pattern in spec.patterns]


def _setting(word: str) -> tuple[str, bool | None]:
    name, _, value = word.lstrip("-!").partition("=")
    return name, None if word[0] == "!" else word[0] != "-" and value != "false"
