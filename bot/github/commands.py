"""Finding a command in a comment. Quotations and code are what someone else said, or an example, and never count."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.llm.prompts import visible

_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code|q|samp|tt)\b", re.I)
_POLITE = re.compile(r"\b(?:please|again|thanks)\b|[.,!]", re.I)


class Verb(StrEnum):
    REVIEW = "review"
    PAUSE = "pause"
    RESUME = "resume"
    OVERRIDE = "override"
    WRONG = "wrong"
    DISMISS = "dismiss"
    REOPEN = "reopen"
    REMEMBER = "remember"
    LESSONS = "lessons"
    DECLINE = "decline"
    HELP = "help"


@dataclass(frozen=True)
class Command:
    verb: Verb | None
    """None for a question, or for a word that is no command."""
    text: str
    """What follows the verb, or without one, what follows Keeneye's name."""

    @property
    def is_question(self) -> bool:
        return self.verb is None and (len(self.text.split()) > 1 or self.text.endswith("?"))


def find_command(body: str, slug: str) -> Command | None:
    """The first line that begins with `/keeneye` or with a mention of the App."""
    address = re.compile(rf"\s*(?:/keeneye|@{re.escape(slug)}(?:\[bot\])?)(?![\w/-])[:,]?", re.I)
    lines = re.split(r"\r\n|\r|\n", body)
    for number, opening in _own_lines(body):
        if address.match(opening) and (called := address.match(lines[number])):
            return _read("\n".join([lines[number][called.end() :], *lines[number + 1 :]]).strip())
    return None


def own_words(body: str) -> str:
    """A comment on one line, less what it quotes."""
    lines = re.split(r"\r\n|\r|\n", visible(body))
    return " ".join(" ".join(line for line in lines if not line.lstrip().startswith(">")).split())


def _read(text: str) -> Command:
    first_line = text.partition("\n")[0].strip()
    word, _, rest = re.sub(r"^(\w+)[:,.!]?(?:\s+|$)", r"\1 ", first_line).partition(" ")
    verb = next((verb for verb in Verb if verb == word.lower()), None)
    if not text:
        return Command(Verb.HELP, "")
    if verb in (Verb.OVERRIDE, Verb.WRONG, Verb.DISMISS, Verb.REOPEN, Verb.REMEMBER, Verb.DECLINE):
        reason = text[len(word) :].lstrip(":,.!-\N{EN DASH}\N{EM DASH} \t\n").partition("\n\n")[0]
        return Command(verb, " ".join(reason.split()))
    option = _POLITE.sub("", rest).strip().lower()
    if verb and (not option or (verb, option) == (Verb.REVIEW, "full")):
        return Command(verb, option)
    return Command(None, text)


def _own_lines(body: str) -> Iterator[tuple[int, str]]:
    """The number and the opening text of each line of a top-level paragraph that begins outside code and quotes."""
    quoting = 0
    tokens = MarkdownIt("commonmark").parse(body)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "html_block":
            quoting = _deeper(quoting, token.content)
        elif token.type == "inline" and token.map and before and (before.type, before.level) == ("paragraph_open", 0):
            yield from _paragraph_lines(token, token.map[0], quoting)


def _paragraph_lines(paragraph: Token, first: int, quoting: int) -> Iterator[tuple[int, str]]:
    lines = [f"\n{line.lstrip()}" for line in paragraph.content.split("\n")]
    source, starts = "".join(lines), [0, *accumulate(map(len, lines))]
    at, at_start = 0, True
    for child in paragraph.children or []:
        if child.type == "html_inline":
            quoting = _deeper(quoting, child.content)
        if child.type == "text" and at_start and not quoting:
            # A code span may hold line breaks, so the line is looked for rather than counted.
            openings = (child.content, child.content[:9])  # an escape makes the text differ from its source
            places = (source.find(f"\n{opening}", starts[min(at, len(lines))]) for opening in openings)
            at = next((bisect_left(starts, place) for place in places if place >= 0), at)
            yield first + at, child.content
        at_start = child.type in ("softbreak", "hardbreak")
        at += at_start


def _deeper(depth: int, html: str) -> int:
    return max(0, depth + sum(-1 if closing else 1 for closing in _QUOTING_TAG.findall(html)))
