"""Takes Keeneye's own credentials out of text: those that it is given, and the shapes of those that it obtains.

This is quick enough for every line of the log. Other people's credentials are for `bot/structure/secrets.py`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote

REDACTED = "[redacted]"

Span = tuple[int, int]

# Every pattern runs in linear time: a repeat is bounded, or ends the match, or cannot cross the place where the
# next attempt would start.

# The start of a word, which may follow an escape: "\nsk-…" in a string literal, "%20sk-…" in a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_BASE64 = r"[A-Za-z0-9+/]"
_PEM_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PEM_END = r"-{5,6}END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PEM_BODY = r"(?:(?!-----)[\s\S])"
_AUTHORIZATION = r"""(?i:authorization)["'\]\\]{0,3} {0,3}(?::|=>?|,) {0,8}[bf\\]?["'`]?"""

# Where one of these has a group, the group is the secret and the rest is its context.
_CERTAIN = (
    r"gh[pousr]_[A-Za-z0-9]{36,}",
    rf"{_START}(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}\b",
    rf"(?i:aws_?secret_?(?:access_?)?key|secret_?access_?key|(?:aws_?)?session_?token)\W{{1,8}}({_BASE64}{{40,}}=*)",
    rf"{_START}(?:AIza[\w-]{{35,}}|GOCSPX-[\w-]{{20,}}|ya29\.[\w-]{{1,4}}\.?[\w-]{{20,}})",
    rf"{_START}(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{{16,}}",  # Stripe's, which the detector misses in prose
    rf"{_START}eyJ(?:(?![_-]eyJ)[\w-]){{8,}}+\.[\w-]{{2,}}+\.[\w-]*+(?:\.[\w-]{{8,}}+)*",
    # A private key: on its own, among the quotes of source code or the signs of a diff, and cut short.
    rf"{_PEM_BEGIN}\s*+(?:[\s\w+/=]|\\[rn])++{_PEM_END}",
    rf"{_PEM_BEGIN}(?={_PEM_BODY}*?{_BASE64}{{40}}){_PEM_BODY}*+{_PEM_END}",
    rf"""{_PEM_BEGIN}(?:(?:[\s"',>+-]|\\[rn]){{0,40}}+{_BASE64}{{16,}}+=*)+""",
)

# Ordinary names can have these shapes too (`ghs_token_prefix`, `sk-fading-circle`), so a match must look random.
_IF_RANDOM = (
    rf"{_START}(?:gh[pousr]|github_pat)_(\w+(?:[.-]+\w+)*)",
    rf"{_START}sk-(ant-[\w-]{{8,}}|[\w-]{{20,}})",
)
_RANDOM = r"\d[A-Za-z]+\d|\d{6}|[a-z]{3}\d{3}|[A-Za-z0-9]{20}|[A-Z][a-z]?[A-Z][a-z]{1,2}[A-Z0-9]"

# Code and documentation put a placeholder in these places far more often than a credential.
_UNLESS_PLACEHOLDER = (
    r"""://[^\s/:@"'`]*+:(?!\d+[?#])([^\s/"'`]+)@""",
    rf"{_AUTHORIZATION}(?i:bearer|basic|token|negotiate|ntlm|api-?key) {{1,8}}"
    r"(?!(?:[A-Z]?[a-z_-]{1,19}|[A-Z_]+)\.?(?![\w.~+/=-]))([\w~+/=-]{4,}+(?:\.[\w~+/=-]+)*)",
    rf"{_AUTHORIZATION}(?<![=,])(?<![=,] )(?=[A-Za-z_-]{{0,40}}\d)([\w+/=-]{{20,}}+)(?![.(])",
)
_PLACEHOLDER = r"[$#]?\{.*\}|\$\(.*\)|\$[A-Za-z_]+|\$\d|%(?:\(\w+\))?[sv]|%\w+%|<.*>|\[.*\]|\*+|\.{3}|…"

# Every shape begins with one of these, in either case. Its pattern is slow, and so is tried only there.
_OPENINGS = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("akia", "asia", "abia", "acca", "aws", "secret", "session"),
    *("aiza", "gocspx-", "ya29.", "sk-", "sk_", "rk_", "whsec_", "eyj", "-----begin", "://", "authorization"),
)
_SHORT_SECRET = 8
_SECRET = r"(secret|credential|creds|password|passwd|(api|private)[_-]?key)s?"
# A page may well be about secrets, as docs/handling-secrets.md is. A text file with such a name holds them.
_CREDENTIALS = re.compile(
    rf"(^|/)\.?{_SECRET}[./]|(^|/)\.(env|ssh|aws)[./]|(?<![a-z])({_SECRET}|tokens?|keys?|env)(?![a-z])[^/]*\.txt$",
    re.IGNORECASE,
)


def may_hold_credentials(path: str) -> bool:
    """Whether a file's name suggests credentials. Nothing of such a file is sent to the model unasked."""
    return _CREDENTIALS.search(path) is not None


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Replaces each of `secrets`, and whatever has the shape of a credential, with `[redacted]`."""
    return replace_spans(text, [*_known(text, secrets), *shapes_in(text)])


def redact_known(text: str, secrets: Iterable[str]) -> str:
    """Replaces each of `secrets`, and nothing else."""
    return replace_spans(text, _known(text, secrets))


def is_template(value: str) -> bool:
    """Whether it stands for a value, as `${TOKEN}` and `<password>` do."""
    return re.fullmatch(_PLACEHOLDER, value) is not None


def replace_spans(text: str, spans: Iterable[Span]) -> str:
    """Replaces each span with `[redacted]`. Spans that overlap become one."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            kept += text[position:start], REDACTED
        position = max(position, end)
    return "".join(kept) + text[position:]


def _known(text: str, secrets: Iterable[str]) -> Iterator[Span]:
    for secret in filter(None, map(str.strip, secrets)):
        for form in filter(text.__contains__, _forms(secret)):
            # A short secret counts only as a whole word, or the password "test" would eat `test_cart.py`.
            edge = r"(?<!\w){}(?!\w)" if len(secret) < _SHORT_SECRET else "{}"
            yield from (match.span() for match in re.finditer(edge.format(re.escape(form)), text))


@lru_cache(maxsize=64)  # every line of the log asks, and a private key is long
def _forms(secret: str) -> frozenset[str]:
    return frozenset({secret, quote(secret, safe="", errors="replace")})


def shapes_in(text: str) -> Iterator[Span]:
    """Yields each span of the text that has the shape of a credential."""
    if not (starts := offsets_of(_OPENINGS, text)):
        return
    for match in _matches(_CERTAIN, text, starts):
        yield match.span(match.lastindex or 0)
    for match in _matches(_IF_RANDOM, text, starts):
        if re.search(_RANDOM, match[1]):
            yield match.span()
    for match in _matches(_UNLESS_PLACEHOLDER, text, starts):
        if not is_template(match[1]):
            yield match.span(1)


def offsets_of(words: Iterable[str], text: str) -> list[int]:
    """Returns where the lower-case words begin, in any case and in order. It is many times quicker than a pattern."""
    lowered = text.replace("İ", "I").lower()  # the one letter that would become two, and shift the offsets
    offsets = []
    for word in words:
        offset = -1
        while (offset := lowered.find(word, offset + 1)) >= 0:
            offsets.append(offset)
    return sorted(offsets)


def _matches(patterns: Iterable[str], text: str, starts: Sequence[int]) -> Iterator[re.Match[str]]:
    """Yields each pattern's matches that begin at one of `starts`. As with `finditer`, they do not overlap."""
    for pattern in patterns:
        match_at, end = re.compile(pattern, re.ASCII).match, 0
        for start in starts:
            if start >= end and (match := match_at(text, start)):
                end = match.end()
                yield match
