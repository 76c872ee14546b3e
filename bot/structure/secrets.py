"""Finds credentials in text, and masks them.

Kingfisher's rules know the providers' formats. Only its scanner is used, which never touches the network. It has no
rule for a value that only its name gives away, so that one is here. A password that looks like a word is masked but is
no finding, since only its context says whether it is real. That is the model's to judge.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from bot.domain.redaction import REDACTED, Span, is_template, offsets_of, replace_spans, shapes_in
from bot.structure.paths import FileRole, role_of

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MIN_PASSWORD_CHARS = 6
_MIN_TOKEN_CHARS = 16
_MIN_SECRET_CHARS = 4
WINDOW_CHARS, _NAMED_WINDOW_CHARS = 128_000, 8_000


# Passwords that only their name gives away.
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

_PASSWORD_PATTERNS = [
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
_PASSWORD_SETTING = re.compile(
    rf"""{_NAME}\ {{0,40}}[:=]\ {{0,40}}{_BARE}(?=\ {{1,40}}\#|\ {{0,40}}\r?$)""", _FLAGS | re.M
)
_SETTINGS_FILE = re.compile(r"\.(?:ya?ml|ini|cfg|cnf|conf|properties|npmrc|pypirc|env(?:\.[\w-]+)?)\Z", re.IGNORECASE)
_NAME_HINTS = ("pass", "pwd", "secret", "key", "token", "login", "auth", "credential", "connect")
"""Every match of the patterns above, and of `_ASSIGNMENT`, holds one of these and lies within a line."""

_TYPE = re.compile(
    r"true|false|null|none|undefined|required|optional|string|text|boolean|hashed|hidden|inherit"
    r"|function|object|number|\w+:.*|\d+\.\d+\.\d.*",
    re.IGNORECASE,
)
_NAMES_ITSELF = re.compile(r"(?i:(?<![a-z])(?:pass|pwd|secret|key|token))|Pass|Secret|Key|Token")
_PATH = re.compile(r"[a-z_]+(?:[./][A-Za-z_-]+)+|[a-z_]+(?:/[\w-]+){2,}")

# Values under a name that says they are secret, and what tells the real ones from the rest.
_ASSIGNMENT = re.compile(
    r"""(?:(?P<password>pass(?:word|wd|phrase)|[_.]pass|_pwd)
          |secret|(?<!publickey)token|credentials?|authorization
          |(?:api|app|secret|access|private|auth|signing|encryption|master|client)[_.-]?key(?:_base)?)
        (?:["']\]?\ ?,(?=\ ?["'])|["']?\]?\ {0,40}(?::\ ?[&\w]{1,12}\ ?=(?=\ )|:=|=>|[:>]|[!=]?==?))\ {0,40}
        (?:[b@]?(?P<quote>["'`])(?:(?:bearer|basic|token)\ )?(?P<quoted>[^"'`\n]{4,2000}+)\\?(?P=quote)
          |(?:(?:bearer|basic|token)\ )?(?P<bare>[^\s"'`,;<>&(){}\[\]\\]{4,2000}+)(?![(\[{]))""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_PLACEHOLDER = re.compile(
    r"example|placeholder|change[_-]?(?:me|this|it)|redacted|dummy|your[_ -]|xxxx|\*\*\*|\.\.\.|\$[{(]|[#{]\{|%\("
    r"|\A(?:(?:my|test|db)[_-]?)?(?:pass(?:word|wd)?|pwd|secret|token|user|admin|root|guest|postgres|test)\d{0,4}\Z",
    re.IGNORECASE,
)
_MADE_UP = re.compile(r"test|fake|mock|sample|demo|secret|passw|12345|abcde|qwert|0000000", re.IGNORECASE)
_REFERENCE = re.compile(r"\d\.\d+\.\d|\A[/~.]|\A\$[\w]|\A[a-z_]+(?:[.:/][\w-]+)+\Z|(?i:passw|secret)")
_SEALED = re.compile(r"A[gQ][A-Za-z0-9+/]{340,}=*|vault:.*")
"""Made to be committed: the ciphertext of a SealedSecret, or a path in Vault."""
_LOCAL_HOST = re.compile(r"@(?:[\w-]+(?![\w.-])|127\.|0\.0\.0\.0|[\w.-]{0,100}(?:example|\.test\b|\.local))")

# Kinds of Kingfisher's rules, by their ids.
_PUBLIC_RULE = re.compile(r"-id\b|-pub-|public-key|sdk-key|browser-api|posthog-project|-name\b|-url\b(?<!hook-url)")
_GENERIC_RULE = re.compile(r"generic|curl|jwt|mongodb-connection")
_FILE_RULE = re.compile(r"kubernetes-secret|tf-password|nuget-config")
_FILE_WITH_RULES = re.compile(r"(?:\.(?:ya?ml|tf|hcl)|nuget\.config)\Z", re.IGNORECASE)

# What may be masked in one piece. None of these characters can end a string, call a function or start a command.
_PIECE = re.compile(r"""\\.|(?P<piece>[^\s"'`(){}<>;|&,\\=]+(?:=++(?!\w))?)""")
_PIECE_OF_URL = re.compile(r"(?P<piece>[\w+-]+)")
_LONG_RUN = re.compile(rf"[\w+/-]{{{_MIN_TOKEN_CHARS},}}", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_SHORT_SECRET_HINT = re.compile(r":[^\s:/@]++@|curl\s|kind: *.?Secret|ClearTextPassword")
_loading = threading.Lock()


@dataclass(frozen=True)
class Secret:
    kind: str
    """The rule that found it, such as `github-pat`."""
    spans: tuple[Span, ...]
    """Its pieces. What lies between them, such as the line breaks of a key, is not secret."""
    generic: bool
    """Only its surroundings say what it is, as with a password. Documentation is full of those."""
    plausible: bool
    """It looks real. Others are masked all the same."""

    def pieces(self, text: str) -> tuple[str, ...]:
        return tuple(text[start:end] for start, end in self.spans)


class _ScannerHit(NamedTuple):
    rule: str
    start: int
    end: int
    alone: bool
    """Otherwise it counts only beside another, as AWS's secret key does beside its id."""


def find_secrets(text: str, path: str = "") -> list[Secret]:
    """Returns the secrets in the order of the text, without placeholders. No `gitleaks:allow` excuses one."""
    text = _with_line_feeds(text)
    taken = bytearray(len(text))
    found = []
    for secret in (
        *sorted(_scanned_secrets(text, path), key=lambda each: each.generic),
        *_assigned_secrets(text, path),
    ):
        if secret.spans and not any(taken.count(1, start, end) for start, end in secret.spans):
            found.append(secret)
            for start, end in secret.spans:
                taken[start:end] = b"\1" * (end - start)
    return sorted(found, key=lambda secret: secret.spans)


def mask(text: str, path: str = "") -> str:
    """Returns the text with `[redacted]` in place of each piece of a secret. Every line stays where it was."""
    return replace_spans(text, spans_to_mask(text, path))


def spans_to_mask(text: str, path: str = "") -> list[Span]:
    """Returns the pieces that `mask` replaces. They may overlap, and none runs over a line's end."""
    spans = [span for secret in find_secrets(text, path) for span in secret.spans]
    for start, end in shapes_in(text):
        spans += () if _is_placeholder(text[start:end]) else _pieces(text, start, end)
    for start, end in _plain_passwords(_with_line_feeds(text), path):
        words = () if _is_placeholder(text[start:end]) else _PIECE.finditer(text, start, end)
        spans += (word.span() for word in words)
    return spans


def passwords_in(code: str) -> set[str]:
    """Returns whatever the code gives as a password, however weak, even if `mask` takes it for a label."""
    values = (match["quoted"] or match["bare"] for match in _assignments(code) if match["password"])
    return {value for value in values if not _is_placeholder(value) and not _is_reference(value)}


def _scanned_secrets(text: str, path: str) -> Iterator[Secret]:
    """Yields what Kingfisher's rules find. They take seconds to compile, so a text that none can match skips them."""
    if not (_SHORT_SECRET_HINT.search(text) or any(map(_may_be_token, _LONG_RUN.findall(text)))):
        return
    # Given a file's name, Kingfisher passes over lock files and vendored code. But a few rules want to know its kind.
    hits = list(_scan(text, "", WINDOW_CHARS))
    if kind_of_file := _FILE_WITH_RULES.search(path):
        named = _scan(text, f"file{kind_of_file[0]}", _NAMED_WINDOW_CHARS)
        hits += (hit for hit in named if _FILE_RULE.search(hit.rule))
    for rule, start, end, alone in hits if any(hit.alone for hit in hits) else ():
        value, generic = text[start:end], bool(_GENERIC_RULE.search(rule) or _FILE_RULE.search(rule))
        if not _PUBLIC_RULE.search(rule) and ("\n" in value or not _is_placeholder(value)):
            spans = tuple(_pieces(text, start, end))
            local = generic and _LOCAL_HOST.search(text, start, end + 120)
            real = any(_looks_real(text[a:b], generic) for a, b in spans)
            yield Secret(rule, spans, generic, plausible=alone and real and not local)


def _scan(text: str, name: str, window: int) -> Iterator[_ScannerHit]:
    """Scans in windows that overlap by a quarter, since some rules take more than linear time on repeated text."""
    from kingfisher_sdk import ScanInput

    with _loading:
        scanner = _scanner()
    for begin in range(0, max(1, len(text) - window // 4), window - window // 4):
        # With either character, the scanner would guess at an encoding, and count its offsets in that.
        data = text[begin : begin + window].replace("\0", " ").replace("\ufeff", " ").encode(errors="replace")
        found = scanner.scan_input(ScanInput(name, data))
        places = [(each.location["start_offset"], each.location["end_offset"]) for each in found]
        offsets = sorted({0, *(offset for place in places for offset in place)})
        lengths = (len(data[start:end].decode(errors="ignore")) for start, end in pairwise(offsets))
        index = dict(zip(offsets, accumulate(lengths, initial=begin), strict=True))
        for each, (start, end) in zip(found, places, strict=True):
            if end < len(data) or begin + window >= len(text):  # otherwise the next window holds the whole of it
                rule = re.sub(r"^betterleaks\.|^.*/|\.\d+$", "", each.rule_id)
                yield _ScannerHit(rule, index[start], index[end], each.visible)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()


def _assigned_secrets(text: str, path: str) -> Iterator[Secret]:
    """Yields the values whose name says that they are secret. In a program, a word without quotes is a variable."""
    is_configuration = bool(path) and role_of(path) not in (FileRole.SOURCE, FileRole.PROSE)
    for match in _matches([_ASSIGNMENT], text):
        group = "quoted" if match["quoted"] else "bare"
        value = match[group].rstrip(".\\")
        if " " in value or _is_placeholder(match[group].rstrip("\\")) or _is_reference(value):
            continue
        is_literal = group == "quoted" or is_configuration or re.match(r"[A-Z_]+=[^ =]", match[0])
        is_token = len(value) >= _MIN_TOKEN_CHARS and _is_random(value) and (is_literal or _is_mixed(value))
        is_password = match["password"] and is_literal and len(value) >= MIN_PASSWORD_CHARS and _is_no_word(value)
        if is_token or is_password:
            spans = tuple(_pieces(text, match.start(group), match.start(group) + len(value)))
            real = _looks_real(value, True) and not _SEALED.fullmatch(value)
            yield Secret("password" if match["password"] else "secret", spans, True, real)


def _assignments(code: str) -> Iterator[re.Match[str]]:
    """Yields the assignments of literals to secret names. Without quotes, one must end a line of configuration."""
    for match in _ASSIGNMENT.finditer(code):
        is_setting = not re.search(r" =|= ", match[0]) and code[match.end() : match.end() + 1] in "\r\n<"
        if match["quoted"] or is_setting:
            yield match


def _plain_passwords(text: str, path: str = "") -> Iterator[Span]:
    """Yields the values under a password's name, other than the labels, messages and types of forms and schemas."""
    patterns = (*_PASSWORD_PATTERNS, _PASSWORD_SETTING) if _SETTINGS_FILE.search(path) else _PASSWORD_PATTERNS
    for match in _matches(patterns, text):
        if not _is_label(match["value"], in_table=":" in text[match.start() : match.start("value")]):
            yield match.span("value")


def _matches(patterns: Sequence[re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    """Yields the matches of patterns for a secret's name. They are slow, so only lines with a hint are searched."""
    end = 0
    for offset in offsets_of(_NAME_HINTS, text):
        if offset >= end:
            start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
            end = len(text) if end < 0 else end
            for pattern in patterns:
                yield from pattern.finditer(text, start, end)


def _is_label(value: str, in_table: bool) -> bool:
    if " " in value:  # a sentence for people, unless it is a passphrase
        return in_table or not re.fullmatch(r"[a-z0-9]+(?: [a-z0-9]+)+", value) or bool(_NAMES_ITSELF.search(value))
    is_name = re.fullmatch(r"[A-Za-z_.:-]+", value) and _NAMES_ITSELF.search(value)
    return bool(is_name or _TYPE.fullmatch(value) or _PATH.fullmatch(value)) or not value.isascii()


def _with_line_feeds(text: str) -> str:
    """Replaces each lone CR by LF, since the rules would not take it for a line's end. Offsets stay the same."""
    return re.sub(r"\r(?!\n)", "\n", text)


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    """Yields the parts of a match that may be masked. Code dressed as a secret stays, and so does a URL's host."""
    is_url = re.search(r"://|\.com/", text[start:end])
    for match in (_PIECE_OF_URL if is_url else _PIECE).finditer(text, start, end):
        piece = match["piece"]
        is_whole = match.span() == (start, end) and end - start >= _MIN_SECRET_CHARS
        if piece and REDACTED not in piece and (is_whole or _is_random(piece)):
            yield match.span()


def _is_placeholder(value: str) -> bool:
    return is_template(value) or _PLACEHOLDER.search(value[:300]) is not None


def _is_reference(value: str) -> bool:
    """Whether it names something else: an address, a version, a file or a variable."""
    return "://" in value or (_REFERENCE.search(value) is not None and not re.fullmatch(r"[A-Za-z0-9+/]{32,}=*", value))


def _looks_real(value: str, generic: bool) -> bool:
    return not _MADE_UP.search(value) and (not generic or (len(value) >= 8 and value.isascii() and _is_no_word(value)))


def _is_random(value: str) -> bool:
    """Whether it changes between digits and the two cases far more often than a name does, or is plain base64."""
    if re.search(r"[A-Za-z0-9+]{40}|[0-9a-f]{20}|\A[A-Za-z0-9+/]{60}|\A[\w+/]+==\Z", value):
        return True
    words = [_WORD.findall(part) for part in re.split(r"[_.-]", value)]
    changes = sum(len(each) - 1 for each in words if each)
    return changes >= 2 and len(value) < 4 * changes


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_no_word(value: str) -> bool:
    return _is_mixed(value) or _is_random(value)


def _may_be_token(run: str) -> bool:
    return any(map(str.isdigit, run)) or _is_random(run) or re.search(r"[A-Za-z]{20}", run) is not None
