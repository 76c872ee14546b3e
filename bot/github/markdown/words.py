"""Writes plain text as Markdown that means nothing more, with as few escapes as will do."""

import re
from urllib.parse import quote, unquote

from bot.github.markdown.literal import BREAK, break_after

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
_READ_AFTER_RENDERING = re.compile(rf"@(?![ {BREAK}])|<!(?=--)|\$(?=\$)")  # mentions, markers, display maths
_BLOCK_START = re.compile(r"\A(?:\d+(?=[.)](?: |$))|(?=#+(?: |$)|>|[-+*](?: |$)|[-=: ]+$|[-:][-: ]*\\\|))")
_DEFINITION_OR_CHECKBOX = re.compile(rf"\A(?:{_PLAIN_BRACKETS}(?=:|$)|\[[ xX]\](?!\())")
_THREAD = re.compile(r"/+(?:issues|pulls?|discussions)/+\d|#\d", re.IGNORECASE)


def escape(text: str) -> str:
    """For one line of text in which `AUTOLINKED` finds nothing. An escape does not stop a mention; a break does."""
    return _MARKUP.sub(
        lambda match: match["harmless"] or "".join(f"\\{character}" for character in match[0]),
        break_after(_READ_AFTER_RENDERING, text),
    )


def guard_start(line: str) -> str:
    """Keeps a finished line from opening a block or giving a command."""
    if line.startswith("/"):
        return BREAK + line
    if brackets := _DEFINITION_OR_CHECKBOX.match(line):
        return rf"\{brackets[0][:-1]}\]{line[brackets.end() :]}"
    return _BLOCK_START.sub(r"\g<0>\\", line)


def without_trailing_punctuation(url: str) -> str:
    """Gives back to the sentence its full stop, and the bracket that the address did not open."""
    end, unopened = len(url), url.count(")") - url.count("(")
    while url[end - 1] in ".,;:!?'\"" or (url[end - 1] == ")" and unopened > 0):
        unopened -= url[end - 1] == ")"
        end -= 1
    return url[:end]


def own_address(url: str, repo_url: str) -> str | None:
    """The address, encoded for use in a link, if it leads into the repository and to no issue or pull request."""
    home = repo_url.rstrip("/")
    rest = url[len(home) :]
    if not home or url[: len(home)].lower() != home.lower() or rest[:1] not in ("", "/", "#", "?"):
        return None
    decoded = unquote(rest)
    if {".", ".."} & set(re.split(r"[/\\?#]", decoded)) or _THREAD.match(decoded):
        return None
    return home + quote(rest, safe="/%#?=&+,:")
