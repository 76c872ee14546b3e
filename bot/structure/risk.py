"""Which files to read first when a review cannot afford them all."""

import math
import re

from bot.changes.change import FileChange
from bot.structure.paths import Role, is_test, role_of

_BY_ROLE = {Role.SOURCE: 20.0, Role.BUILD: 20.0, Role.OTHER: 10.0, Role.DATA: 2.0, Role.PROSE: 0.0}
_TEST = 10.0
_SENSITIVE = re.compile(
    r"o?auth(n|z|enticat\w+|ori[sz]\w+)?|(login|session|token|password|secret|credential|permission|role|acl"
    r"|cookie|payment|migration|workflow|upload|webhook|cert|lock|sandbox)s?|rbac|crypto?|security|csrf|cors|jwt|tls"
    r"|ssl|sql|admin|billing|saniti[sz]\w+|exec|eval|subprocess|pickle|unsafe|mutex"
)
_GUARD = re.compile(
    r"\b(if|unless|guard|assert\w*|raise|throw|catch|except|finally|defer|require\w*)\b"
    r"|check|verif|valid|permi|authori|authenti|escape|saniti|\b(un)?lock\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def risk(file: FileChange) -> float:
    """Higher is riskier. Any edit to source outranks any edit to a test, which outranks prose and data."""
    if not file.added and not file.removed:
        return 0.0
    score = _BY_ROLE[role_of(file.path)]
    if is_test(file.path):
        score = min(score, _TEST)
    changed = [line.text[:200] for line in (*file.removed, *file.added)]
    guards_lost = _guards(changed[: len(file.removed)]) - _guards(changed[len(file.removed) :])
    return (
        score
        + 2.5 * _is_sensitive(file.path)
        + 1.0 * _is_sensitive(" ".join(changed))
        + 2.0 * min(1.0, max(0, guards_lost) / 2)
        + min(2.0, math.log10(1 + len(changed)))
    )


def _guards(lines: list[str]) -> int:
    return sum(_GUARD.search(line) is not None for line in lines)


def _is_sensitive(text: str) -> bool:
    return any(_SENSITIVE.fullmatch(word.lower()) for word in set(_WORD.findall(text)))
