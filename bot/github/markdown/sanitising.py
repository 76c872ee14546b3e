"""Parses untrusted Markdown and writes it back, keeping only what is harmless."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import groupby, takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from bot.github.markdown.escaping import (
    AUTOLINKED,
    ZERO_WIDTH_SPACE,
    clean,
    code,
    code_span,
    escape,
    fenced,
    guard_start,
    repository_link,
    without_trailing_punctuation,
)

_EMPHASIS = {"em_open": "*", "em_close": "*", "strong_open": "**", "strong_close": "**"}

MAX_TABLE_CELLS = 10_000
_TABLE_RULE = re.compile(r"[\s|:>-]*")


def prose(text: str, repo_url: str) -> str:
    """Makes untrusted Markdown inert. Code, emphasis, lists, quotes, tables and links into `repo_url` survive."""
    text = clean(text)
    if _possible_cells(text) > MAX_TABLE_CELLS:
        return fenced(text)
    tokens = _parser().parse(text)
    # The tree is of blocks alone: emphasis nests without limit, and would overflow the stack.
    tree = SyntaxTreeNode([token.copy(children=None, meta={"inline": token.children}) for token in tokens])
    return _blocks(tree, repo_url)


def inline(text: str, repo_url: str) -> str:
    """Rewrites untrusted Markdown as one inert line, safe in bold, a list item, a link's text or a table's cell."""
    [line] = _parser().parseInline(" ".join(clean(text).split()))
    return _write_inline(line.children or [], repo_url, _InlineContext.ANYWHERE)


def _possible_cells(text: str) -> int:
    """Returns how many table cells the text could make at most.

    Short rows are filled up to the header's width, so a kilobyte of text can make 60,000 cells.
    """
    cells = width = 0
    for line in text.split("\n"):
        if not line.strip(" \t"):
            width = 0
        elif "-" in line and _TABLE_RULE.fullmatch(line):
            width = max(width, line.count("|"))
        cells += width
    return cells


def _blocks(parent: SyntaxTreeNode, repo_url: str) -> str:
    written: list[str] = []
    for node in parent.children:
        if block := _block(node, repo_url):
            is_tight_sublist = parent.type == "list_item" and node.type == "bullet_list"
            written += "\n" if is_tight_sublist else "\n\n", block
    return "".join(written[1:])


def _block(node: SyntaxTreeNode, repo_url: str) -> str:
    match node.type:
        case "paragraph":
            return _write_inline(_content(node), repo_url, _InlineContext.PARAGRAPH)
        case "heading":
            title = _write_inline(_content(node), repo_url, _InlineContext.ANYWHERE)
            return title and f"**{title}**"
        case "fence" | "code_block":
            language = next(iter(node.info.split()), "")
            return fenced(node.content, "" if "suggestion" in language.lower() else language)
        case "blockquote":
            return _prefixed(_blocks(node, repo_url), "> ", "> ")
        case "bullet_list" | "ordered_list":
            return "\n".join(filter(None, (_item(item, repo_url) for item in node.children)))
        case "table":
            return _table(node, repo_url)
        case _:  # a horizontal rule, which would make what follows look like our own words
            return ""


def _item(item: SyntaxTreeNode, repo_url: str) -> str:
    marker = f"{item.info}. " if item.info else "- "
    return _prefixed(_blocks(item, repo_url), marker, " " * len(marker))


def _table(table: SyntaxTreeNode, repo_url: str) -> str:
    head, *body = (
        [_write_inline(_content(cell), repo_url, _InlineContext.ANYWHERE) for cell in row.children]
        for part in table.children
        for row in part.children
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _prefixed(block: str, first: str, others: str) -> str:
    if not block:
        return ""
    head, *rest = block.split("\n")
    return "\n".join([first + head, *(others + line if line else others.rstrip() for line in rest)])


def _content(node: SyntaxTreeNode) -> list[Token]:
    return node.children[0].meta["inline"] or []


class _InlineContext(Enum):
    PARAGRAPH = auto()
    ANYWHERE = auto()  # one line, which may stand in bold, in a link's text or in a table's cell
    LABEL = auto()  # the text of a link of our own


class _Markup(str):
    """A piece that is already Markdown. Every other piece is text, still to be escaped."""


class _RawLinkParser(MarkdownIt):
    """Hands over every link as it was written: which ones stay links is decided here, not by the parser."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


@cache
def _parser() -> MarkdownIt:
    """Returns a parser to which HTML and link definitions are ordinary text, so they are shown and have no effect."""
    return _RawLinkParser("commonmark", {"html": False}).enable("table").disable("reference")


def _write_inline(parsed: Sequence[Token], repo_url: str, context: _InlineContext) -> str:
    """Writes inline tokens as Markdown. Emphasis that would not read back as it was meant is shown as text."""
    tokens = _with_dunders_as_text(parsed)
    written = _InlineWriter(repo_url, context, emphasis=True).write(tokens)
    meant = _emphasis(tokens)
    if not meant or (
        _reads_as(written, meant) and (context is _InlineContext.PARAGRAPH or _holds_in_bold(written, meant))
    ):
        return written
    return _InlineWriter(repo_url, context, emphasis=False).write(tokens)


@dataclass(frozen=True)
class _InlineWriter:
    repo_url: str
    context: _InlineContext
    emphasis: bool

    def write(self, tokens: Iterable[Token]) -> str:
        rows = groupby(self._pieces(iter(tokens)), key=lambda piece: isinstance(piece, _Markup) and piece == "\n")
        lines = (self._line(pieces) for is_break, pieces in rows if not is_break)
        return "\n".join(guard_start(line) for line in lines if line)

    def _pieces(self, tokens: Iterator[Token]) -> Iterator[str]:
        for token in tokens:
            if token.type == "code_inline":
                yield self._code(token.content)
            elif token.type in _EMPHASIS:
                yield _Markup(_EMPHASIS[token.type]) if self.emphasis else token.markup
            elif token.type in ("softbreak", "hardbreak"):
                yield _Markup("\n") if self.context is _InlineContext.PARAGRAPH else " "
            elif token.type == "link_open":
                yield from self._link(token, list(takewhile(lambda inner: inner.type != "link_close", tokens)))
            elif token.type == "image":
                yield from (f"{token.content} (", self._code(str(token.attrs["src"])), ")")
            else:
                yield token.content

    def _link(self, link: Token, label: list[Token]) -> Iterator[str]:
        url = clean(str(link.attrs["href"]))
        address = repository_link(url, self.repo_url)
        if link.markup == "autolink":
            yield self._address("".join(token.content for token in label))
        elif address and self.context is _InlineContext.PARAGRAPH:
            text = _InlineWriter(self.repo_url, _InlineContext.LABEL, self.emphasis).write(label)
            yield _Markup(f"[{text}]({address})" if text else f"<{address}>")
        elif "/" in url:
            yield from (*self._pieces(iter(label)), " (", self._address(url), ")")
        else:  # most likely code that lacks its backticks: handlers[name](request)
            yield from ("[", *self._pieces(iter(label)), f"]({url})")

    def _line(self, pieces: Iterable[str]) -> str:
        # Text is judged only once it is joined and its entities are decoded, since that is what GitHub will see.
        runs = [(is_markup, list(run)) for is_markup, run in groupby(pieces, lambda piece: isinstance(piece, _Markup))]
        written: list[str] = []
        for index, (is_markup, run) in enumerate(runs):
            if is_markup:
                written += run
                continue
            text = re.sub(r"\s+", " ", clean("".join(run)))
            text = text.lstrip() if index == 0 else text
            written += self._text(text.rstrip() if index == len(runs) - 1 else text)
        return _joined(written)

    def _text(self, text: str) -> Iterator[str]:
        position = 0
        for match in AUTOLINKED.finditer(text):
            found = without_trailing_punctuation(match[0]) if match["url"] not in (None, "www.") else match[0]
            yield escape(text[position : match.start()])
            yield self._address(found)
            position = match.start() + len(found)
        yield escape(text[position:])

    def _address(self, url: str) -> _Markup:
        address = repository_link(clean(url), self.repo_url)
        # Without the angle brackets GitHub would stretch the link over whatever touches it.
        return _Markup(f"<{address}>") if address and self.context is not _InlineContext.LABEL else self._code(url)

    def _code(self, text: str) -> _Markup:
        return _Markup(code(text) if self.context is _InlineContext.ANYWHERE else code_span(text))


def _joined(pieces: Iterable[str]) -> str:
    """Joins pieces, and keeps them from fusing: two code spans into an open one, or `!` and a link into an image."""
    line: list[str] = []
    for piece in filter(None, pieces):
        if line and line[-1][-1] + piece[0] in ("``", "!["):
            line.append(ZERO_WIDTH_SPACE)
        line.append(piece)
    return "".join(line)


def _with_dunders_as_text(tokens: Sequence[Token]) -> list[Token]:
    """Turns the emphasis of `__init__` back into text, since in a code review that is a name."""
    tokens = [token for token in tokens if token.type != "text" or token.content]
    for index in range(len(tokens) - 2):
        before, name, after = tokens[index : index + 3]
        is_bold = (before.type, before.markup, name.type, after.type) == ("strong_open", "__", "text", "strong_close")
        if is_bold and name.content.isidentifier():
            tokens[index] = tokens[index + 2] = Token("text", "", 0, content="__")
    return tokens


def _emphasis(tokens: Iterable[Token]) -> list[str]:
    return [token.type for token in tokens if token.type in _EMPHASIS]


def _reads_as(written: str, meant: list[str]) -> bool:
    return _emphasis(_parser().parseInline(written)[0].children or []) == meant


def _holds_in_bold(written: str, meant: list[str]) -> bool:
    return _reads_as(f"**{written}**", ["strong_open", *meant, "strong_close"])
