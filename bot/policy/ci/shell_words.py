"""What a shell makes of one word: variables, quotes and splitting."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence

from bot.policy.ci.data import UNKNOWN
from bot.policy.ci.repository import MAX_TEXT, ROOT
from bot.policy.ci.shell_syntax import DOUBLE_QUOTED, SUBSTITUTION

_DOLLAR = rf"{SUBSTITUTION}|\$\{{[^{{}}]*+\}}|\$(?:[A-Za-z_]\w*|[\d@*#?$!])"
_IN_QUOTES = re.compile(rf"\\.|{_DOLLAR}", re.DOTALL)
_PART = re.compile(rf"'[^']*+'|{DOUBLE_QUOTED}|\\.|{_DOLLAR}|.", re.DOTALL)
_PARAMETER = re.compile(r"\$\{?(\w+|[@*#])(?:\[[0@*]\])?(?:(:?[-=])([^{}]*))?\}?")
_FOLDER_OF = re.compile(r"\$\(\s*dirname (?:-- )?(\S+)\s*\)|\$\(\s*cd (?:-- )?(.+) (?:&&|;) pwd(?: -P)?\s*\)")
_ALL_ARGUMENTS = ('"$@"', '"${@}"')


def expand(word: str, variables: Mapping[str, str], arguments: Sequence[str], *, split: bool = True) -> list[str]:
    """`arguments` begin with $0. A variable that nothing has set is unknown, unless the script gives a default."""
    if word in _ALL_ARGUMENTS:
        return list(arguments[1:])
    pieces, room = [], MAX_TEXT

    def value(text: str) -> str:
        nonlocal room
        found = _value(text, variables, arguments) if room > 0 else UNKNOWN
        room -= len(found)
        return found

    for part in _PART.findall(word):
        if len(part) == 1 or part[0] in "'\\":
            pieces.append(part[1:-1] if part[0] == "'" else part[-1])
        elif part[0] == '"':
            pieces.append(_IN_QUOTES.sub(lambda m: m[0][1] if m[0][0] == "\\" else value(m[0]), part[1:-1]))
        else:
            pieces.append(re.sub(r"\s+", "\x02", value(part)) if split else value(part))
    joined = "".join(pieces)
    if not split or (word.endswith(("'", '"')) and not joined):
        return [joined]
    return joined.split() if word.endswith('[@]}"') else [field for field in joined.split("\x02") if field]


def split_words(text: str) -> list[str]:
    """For a command line that is written as one string but never meets a shell."""
    try:
        return shlex.split(text) if len(text) <= MAX_TEXT else []
    except ValueError:
        return []


def _value(text: str, variables: Mapping[str, str], arguments: Sequence[str]) -> str:
    if parameter := _PARAMETER.fullmatch(text):
        name, operator, default = parameter.groups()
        value = _variable(name, variables, arguments)
        if operator and not value:
            return UNKNOWN if "$" in default else default.strip("'\"")
        return UNKNOWN if value is None else value
    if len(text) < 200 and (folder := _FOLDER_OF.fullmatch(text)):
        path = " ".join(expand(folder[1] or folder[2], variables, arguments))
        if UNKNOWN not in path:
            return (posixpath.dirname(path) or ".") if folder[1] else posixpath.join(variables["PWD"], path)
    if tracked := re.fullmatch(r"""\$\(git ls-files ['"](\*\.\w+)['"]\)""", text):
        return f"**/{tracked[1]}"
    return {"$(pwd)": variables["PWD"], "$(git rev-parse --show-toplevel)": ROOT}.get(text, UNKNOWN)


def _variable(name: str, variables: Mapping[str, str], arguments: Sequence[str]) -> str | None:
    special = {"@": " ".join(arguments[1:]), "#": str(len(arguments) - 1), "BASH_SOURCE": arguments[0]}
    if name in tuple("0123456789"):
        return arguments[int(name)] if int(name) < len(arguments) else ""
    return special.get(name.replace("*", "@"), variables.get(name))
