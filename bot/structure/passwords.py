"""Finds what code gives as a password, however much it looks like a word.

Such a value is masked but is no finding, since only its context says whether it is real. That is the model's to judge.
"""

import re
from collections.abc import Iterator

from bot.domain.redaction import Span

_NAME = r"""(?:pass(?:word|wd|phrase)|(?<![a-z])pwd
    |(?:(?<![\w.-])|(?:db|smtp|mail|user|admin|root|sql|redis|pg|ftp|ssh|auth)[_.-]?)pass
    |(?:(?<![\w-])|(?:client|app|api|jwt|session|cookie|signing|webhook)[_.-]?)secret
    |(?:api|secret|signing|encryption|master)[_.-]?key|(?:api|access|auth|bot)[_.-]?token)"""
# After `"password="`, a quote ends a string. What follows is code, which opens with a sign or holds one of these.
_VALUE = r"""(?P<value>[\w!@#*][^"'`\n(){}\[\];|\\]{3,199}+)"""
_LITERAL = rf"""[b@]?(?P<quote>["'`]){_VALUE}\\?(?P=quote)"""
_BARE = r"""(?P<value>\w[^\s"'`(){}\[\]<>;,|&\\]{3,199}+)"""
_STRING = r"""["'][^"'\n]{0,200}+["']"""
_ARGUMENT = rf"""(?:{_STRING}|[\w$.]{{1,80}}+),\ ?"""
_FLAGS = re.IGNORECASE | re.VERBOSE

_ANYWHERE = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"""{_NAME}(?:["']?\]?\ {{0,40}}(?::\ ?[&\w]{{1,12}}\ ?=(?=\ )|:=|=>|[!=]?==?)|["']?:)\ {{0,40}}{_LITERAL}""",
        rf"""(?:env|get|fetch|define|put|property|default)\(["'][\w.-]{{0,60}}?{_NAME}["'],\ ?{_LITERAL}""",
        # The last argument of a call that signs in, after the user's name.
        rf"""(?:(?:login|auth|authenticate|credentials?)\ ?=?\ ?\(|(?:\bconnect|getConnection)\({_ARGUMENT})
            {_STRING},\ ?{_LITERAL}\)""",
        rf"""{_NAME}(?-i:(?<=[A-Z]))={_BARE}(?=\s|\Z)""",  # a variable of the environment
        rf"""(?:(?<=\w;)(?:password|pwd)|--password)={_BARE}(?=[\s;"']|\Z)""",  # a connection string, a command
        rf"""<{_NAME}>{_BARE}</""",
    )
]
_SETTING = re.compile(rf"""{_NAME}\ {{0,40}}[:=]\ {{0,40}}{_BARE}(?=\ {{1,40}}\#|\ {{0,40}}\r?$)""", _FLAGS | re.M)
_SETTINGS_FILE = re.compile(r"\.(?:ya?ml|ini|cfg|cnf|conf|properties|npmrc|pypirc|env(?:\.[\w-]+)?)\Z", re.IGNORECASE)
_SIGN = re.compile(r"pass|pwd|secret|key|token|login|auth|credential|connect")

_TYPE = re.compile(
    r"true|false|null|none|undefined|required|optional|string|text|boolean|hashed|hidden|inherit|\w+:.*|\d+\.\d+\.\d.*",
    re.IGNORECASE,
)
_NAMES_ITSELF = re.compile(r"(?i:(?<![a-z])(?:pass|pwd|secret|key|token))|Pass|Secret|Key|Token")
_PATH = re.compile(r"[a-z_]+(?:[./][A-Za-z_-]+)+|[a-z_]+(?:/[\w-]+){2,}")


def plain_passwords(text: str, path: str = "") -> Iterator[Span]:
    """Without the labels, messages and types that forms and schemas put under the same names."""
    if not _SIGN.search(text.lower()):
        return
    for pattern in (*_ANYWHERE, _SETTING) if _SETTINGS_FILE.search(path) else _ANYWHERE:
        for match in pattern.finditer(text):
            if not _is_label(match["value"], in_table=":" in text[match.start() : match.start("value")]):
                yield match.span("value")


def _is_label(value: str, in_table: bool) -> bool:
    if " " in value:  # a sentence for people, unless it is a passphrase
        return in_table or not re.fullmatch(r"[a-z0-9]+(?: [a-z0-9]+)+", value) or bool(_NAMES_ITSELF.search(value))
    is_name = re.fullmatch(r"[A-Za-z_.:-]+", value) and _NAMES_ITSELF.search(value)
    return bool(is_name or _TYPE.fullmatch(value) or _PATH.fullmatch(value)) or not value.isascii()
