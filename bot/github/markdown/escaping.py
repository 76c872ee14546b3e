"""Writes any text as Markdown that means nothing more: as code, or as plain text with as few escapes as will do."""

import re
from itertools import count
from urllib.parse import quote, unquote

from bot.domain.redaction import redact

ZERO_WIDTH_SPACE = "\u200b"
"""Nobody sees it, and no parser reads across it."""

_LINE_ENDING = re.compile(r"\r\n?|[\u2028\u2029]")
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"  # control characters, but for tab and newline
    r"|[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"  # these reorder the text around them
    r"|[\ufeff\U000e0000-\U000e007f]"  # the byte order mark, and tag characters, which spell hidden text
    r"|[\ud800-\udfff]"  # lone surrogates, which UTF-8 cannot hold
)
_MARKER = re.compile(r"<!(?=--[^\w<]*+keeneye)", re.IGNORECASE)
# GitHub's parser stops counting at 80 backticks for a span and 255 for a fence, so no longer one would hold.
_TOO_MANY_BACKTICKS = re.compile(r"`{40}(?=`)")
# Bots read their commands from a comment's source, where a fence means nothing.
_COMMAND = re.compile(r"^[^\S\n]*+(?=/[A-Za-z][\w-]*+(?:\s|$))", re.MULTILINE)
# Even inside a span, this would turn a link that opens a line into a link definition, which is not shown.
_LABEL_END = re.compile(r"\A(?:\\.|[^\[\]\\])*+\](?=:)")
_INFO = re.compile(r"(?!.*(?:mermaid|mmd|math|geojson|topojson|stl))[\w+#.-]{1,30}", re.IGNORECASE | re.ASCII)

# What GitHub links with no markup around it. Each look-behind keeps the search linear.
AUTOLINKED = re.compile(
    r"(?P<url>(?:(?<![a-z])[a-z]++)?://[^\s<>]*|(?<![a-z0-9])www\.[^\s<>]*)"
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+"
    r"|(?:(?<![\w./-])[\w./-]*?)?(?:#|(?<![a-z0-9])gh-|/(?:issues|pull|discussions)/)\d\w*",
    re.IGNORECASE | re.ASCII,
)

_PLAIN_BRACKETS = r"\[(?:[^\W_]|_(?=[^\W_])|[ ,.:+-])*+\]"
_MARKUP = re.compile(
    rf"(?P<harmless>{_PLAIN_BRACKETS}(?!\()"  # items[0]: with no definitions, it cannot be a link
    r"|_++(?=[^\W_])"  # snake_case: these cannot close emphasis, and all that can are escaped
    r"|(?<= )\*(?= )|(?<= )~(?=\w)|<(?==? ))"
    r"|_+|[\[\]`*~<|]|&(?=#?\w+;)|\\(?=[!-/:-@\[-`{-~]|$)"
)
_READ_AFTER_RENDERING = re.compile(rf"@(?![ {ZERO_WIDTH_SPACE}])|<!(?=--)|\$(?=\$)")  # mentions, markers, display maths
_BLOCK_START = re.compile(r"\A(?:\d+(?=[.)](?: |$))|(?=#+(?: |$)|>|[-+*](?: |$)|[-=: ]+$|[-:][-: ]*\\\|))")
_DEFINITION_OR_CHECKBOX = re.compile(rf"\A(?:{_PLAIN_BRACKETS}(?=:|$)|\[[ xX]\](?!\())")
_ISSUE_OR_PULL = re.compile(r"/+(?:issues|pulls?|discussions)/+\d|#\d", re.IGNORECASE)


def code(text: str) -> str:
    """Returns the text as inline code. A `|` stands between two spans, since inside one it would end a table's cell."""
    parts = re.split(r"(\|+)", clean(text))
    return "".join(part.replace("|", r"\|") if "|" in part else code_span(part) for part in parts if part) or "` `"


def fenced(text: str, info: str = "") -> str:
    """Returns a fenced block. An `info` that is not one word, or that GitHub would draw as a figure, is left out."""
    body = _fence_body(text)
    fence = "`" * max(3, max(_backtick_runs(body), default=0) + 1)
    if body and not body.endswith("\n"):
        body += "\n"
    return f"{fence}{info if _INFO.fullmatch(info) and clean(info) == info else ''}\n{body}{fence}"


def survives_posting(text: str) -> bool:
    """Whether `fenced` shows the text byte for byte, as a one-click suggestion must."""
    return _fence_body(text) == text


def code_span(text: str) -> str:
    """Returns the text as one code span, for where no table can be around it."""
    body = break_after(_LABEL_END, _defused(clean(text).replace("\n", " "))) or " "
    taken = _backtick_runs(body)
    ticks = "`" * next(length for length in count(1) if length not in taken)
    edges = body[0] + body[-1]
    padding = " " if "`" in edges or (edges == "  " and body.strip(" ")) else ""
    return f"{ticks}{padding}{body}{padding}{ticks}"


def clean(text: str) -> str:
    """Returns the text with plain line endings, and without invisible characters or credentials."""
    return redact(_INVISIBLE.sub("", _LINE_ENDING.sub("\n", text)))


def escape(text: str) -> str:
    """Escapes one line of text in which `AUTOLINKED` finds nothing.

    A mention gets a zero-width space, since an escape does not stop one.
    """
    return _MARKUP.sub(
        lambda match: match["harmless"] or "".join(f"\\{character}" for character in match[0]),
        break_after(_READ_AFTER_RENDERING, text),
    )


def guard_start(line: str) -> str:
    """Keeps a finished line from opening a block or giving a command."""
    if line.startswith("/"):
        return ZERO_WIDTH_SPACE + line
    if brackets := _DEFINITION_OR_CHECKBOX.match(line):
        return rf"\{brackets[0][:-1]}\]{line[brackets.end() :]}"
    return _BLOCK_START.sub(r"\g<0>\\", line)


def without_trailing_punctuation(url: str) -> str:
    """Strips from an address the sentence's punctuation, and any bracket that the address did not open."""
    end, unopened = len(url), url.count(")") - url.count("(")
    while url[end - 1] in ".,;:!?'\"" or (url[end - 1] == ")" and unopened > 0):
        unopened -= url[end - 1] == ")"
        end -= 1
    return url[:end]


def repository_link(url: str, repo_url: str) -> str | None:
    """Returns the address encoded for a link, if it leads into the repository and to no issue or pull request."""
    home = repo_url.rstrip("/")
    rest = url[len(home) :]
    if not home or url[: len(home)].lower() != home.lower() or rest[:1] not in ("", "/", "#", "?"):
        return None
    decoded = unquote(rest)
    if {".", ".."} & set(re.split(r"[/\\?#]", decoded)) or _ISSUE_OR_PULL.match(decoded):
        return None
    return home + quote(rest, safe="/%#?=&+,:")


def break_after(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text)


def _fence_body(text: str) -> str:
    return break_after(_COMMAND, _defused(clean(text)))


def _defused(text: str) -> str:
    return break_after(_TOO_MANY_BACKTICKS, break_after(_MARKER, text))


def _backtick_runs(text: str) -> set[int]:
    return {len(run) for run in re.findall(r"`+", text)}
