"""Finds a command in a comment. Quotations and code are what someone else said, or an example, and never count."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.llm.prompts import visible

_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code|q|samp|tt)\b", re.I)
_DASHES = "\N{EN DASH}\N{EM DASH}-"
_OPENING = re.compile(r"(\w+)[:,.!]?(?:\s|$)")
_SET_OFF = re.compile(rf":|\s+[:{_DASHES}]+\s")
_FILLER = re.compile(r"\b(?:please|again|thanks|now|it|this|(?:the )?(?:pr|pull request))\b|[.,!:]", re.I)
_PREDICATE = re.compile(r"(?:is|isn.t|seems)\b", re.I)
_QUESTION_MARK = re.compile(r"\?(?![\w.])|[\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}]")
# How like a verb a mistyped one is. A sentence's first word must be closer, or "overview" would pass for "override".
MIN_SIMILARITY_ALONE, MIN_SIMILARITY_IN_SENTENCE = 0.7, 0.8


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

    @property
    def takes_reason(self) -> bool:
        return self in (Verb.OVERRIDE, Verb.WRONG, Verb.DISMISS, Verb.REOPEN, Verb.REMEMBER, Verb.DECLINE)


@dataclass(frozen=True)
class SlashCommand:
    verb: Verb | None
    """None for a question, or for a word that is no command."""
    text: str
    """What follows the verb, or without one, what follows Keeneye's name."""

    @property
    def likely_verb(self) -> Verb | None:
        """The verb that the first word of a text without one is, or misspells."""
        word, *others = self.text.lower().split() or [""]
        cutoff = MIN_SIMILARITY_IN_SENTENCE if others else MIN_SIMILARITY_ALONE
        return next(map(Verb, get_close_matches(word.rstrip(":,.!?"), list(Verb), n=1, cutoff=cutoff)), None)

    @property
    def is_question(self) -> bool:
        """Whether it is for the model. A lone word, or what looks like a command and asks nothing, is a slip."""
        if self.verb:
            return False
        if re.fullmatch(r"[!-~]+", self.text):
            return _asks(self.text) and not self.likely_verb
        return _asks(self.text) or self.likely_verb in (None, Verb.HELP)


def find_command(body: str, slug: str) -> SlashCommand | None:
    """Returns the command on the first line that begins with `/keeneye` or with a mention of the App."""
    address = re.compile(rf"\s*(?:/keeneye|@{re.escape(slug)}(?:\[bot\])?)(?![\w/-])[:,]?", re.I)
    lines = re.split(r"\r\n|\r|\n", body)
    for number, opening in _unquoted_lines(body):
        if address.match(opening) and (called := address.match(lines[number])):
            return _parse_command("\n".join([lines[number][called.end() :], *lines[number + 1 :]]).strip())
    return None


def unquoted_text(body: str) -> str:
    """Returns a comment on one line, less what it quotes."""
    lines = re.split(r"\r\n|\r|\n", visible(body))
    return " ".join(" ".join(line for line in lines if not line.lstrip().startswith(">")).split())


def _parse_command(text: str) -> SlashCommand:
    """Splits what follows Keeneye's name into a verb and its text.

    A sentence that merely begins with a verb is no command, unless a colon or a dash sets the verb off.
    """
    if not text:
        return SlashCommand(Verb.HELP, "")
    if not (opening := _OPENING.match(text)) or (word := opening[1].lower()) not in tuple(Verb):
        return SlashCommand(None, text)
    verb, rest = Verb(word), text[opening.end(1) :]
    option = _FILLER.sub("", rest.partition("\n")[0]).strip().lower()
    if not verb.takes_reason and (not option or (verb, option) == (Verb.REVIEW, "full")):
        return SlashCommand(verb, option)
    words = " ".join(rest.lstrip(f":,.!{_DASHES} \t\r\n").replace("\r\n", "\n").partition("\n\n")[0].split())
    is_sentence = not _SET_OFF.match(rest) and (_asks(words) or _PREDICATE.match(words))
    takes_words = verb.takes_reason or verb is Verb.REVIEW
    return SlashCommand(verb, words) if takes_words and not is_sentence else SlashCommand(None, text)


def _asks(text: str) -> bool:
    """Whether it has a question mark of its own, outside code and addresses."""
    return bool(_QUESTION_MARK.search(re.sub(r"`[^`]*`", "code", text)))


def _unquoted_lines(body: str) -> Iterator[tuple[int, str]]:
    """Yields the number and opening text of each top-level paragraph's lines that begin outside code and quotes."""
    quoting = 0
    tokens = MarkdownIt("commonmark").parse(body)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "html_block":
            quoting = _quote_depth(quoting, token.content)
        elif token.type == "inline" and token.map and before and (before.type, before.level) == ("paragraph_open", 0):
            yield from _paragraph_lines(token, token.map[0], quoting)


def _paragraph_lines(paragraph: Token, first: int, quoting: int) -> Iterator[tuple[int, str]]:
    lines = [f"\n{line.lstrip()}" for line in paragraph.content.split("\n")]
    source, starts = "".join(lines), [0, *accumulate(map(len, lines))]
    at, at_start = 0, True
    for child in paragraph.children or []:
        if child.type == "html_inline":
            quoting = _quote_depth(quoting, child.content)
        if child.type == "text" and at_start and not quoting:
            # A code span may hold line breaks, so the line is looked for rather than counted.
            openings = (child.content, child.content[:9])  # an escape makes the text differ from its source
            places = (source.find(f"\n{opening}", starts[min(at, len(lines))]) for opening in openings)
            at = next((bisect_left(starts, place) for place in places if place >= 0), at)
            yield first + at, child.content
        at_start = child.type in ("softbreak", "hardbreak")
        at += at_start


def _quote_depth(depth: int, html: str) -> int:
    return max(0, depth + sum(-1 if closing else 1 for closing in _QUOTING_TAG.findall(html)))
