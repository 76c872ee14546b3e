"""Shortens Markdown that is already safe, so that it stays safe."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

_NOTICE = "*Cut here: the rest did not fit.*"
_ELLIPSIS = "…"

# What must be kept or dropped whole. Half an address leads elsewhere, and half a code span is live text.
_ATOM = re.compile(
    r"\\.|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)|<[^\s<>][^<>]*>|\]\([^\s()]*\)|https?://[^\s<]*|&#?\w+;|\w{1,40}|.",
    re.DOTALL,
)
_TAG = re.compile(r"<!--.*?-->|<(/?)([a-z][a-z0-9]*)[^<>]*>", re.DOTALL | re.IGNORECASE)
_VOID_TAGS = ("br", "hr", "img")
_CONTAINER_SIGNS = re.compile(r"(?:[\s>]|[-+*] |\d+[.)] )*")


def clip(markdown: str, max_bytes: int) -> str:
    """Cuts Markdown to `max_bytes` of UTF-8, closes all that was open and notes the cut. Add markers afterwards."""
    encoded = markdown.encode()
    if len(encoded) <= max_bytes:
        return markdown
    room = max_bytes - len(_NOTICE)
    while room > 0:
        kept = _cut(markdown, len(encoded[:room].decode(errors="ignore")))
        clipped = "\n\n".join(filter(None, [kept, _closing_tags(kept), _NOTICE]))
        excess = len(clipped.encode()) - max_bytes
        if excess <= 0:
            return clipped
        room = min(room, len(kept.encode())) - excess
    return next((notice for notice in (_NOTICE, _ELLIPSIS) if len(notice.encode()) <= max_bytes), "")


def _cut(markdown: str, limit: int) -> str:
    """Keeps what it can of the first `limit` characters, by the rules of the block that the limit falls in."""
    line_starts = [0, *accumulate(len(line) + 1 for line in markdown.split("\n"))]
    line = markdown.count("\n", 0, limit)
    for token in _block_parser().parse(markdown):
        if token.map and token.map[0] <= line < token.map[1]:
            start, end = (line_starts[edge] for edge in token.map)
            if token.type == "fence":
                return (markdown[:start] + _cut_fence(token, markdown[start:limit])).rstrip()
            if token.type == "paragraph_open":
                return (markdown[:start] + _cut_paragraph(markdown[start:end], limit - start)).rstrip()
            if token.type in ("html_block", "heading_open") or (token.type == "table_open" and line < token.map[0] + 2):
                return markdown[:start].rstrip()
    return markdown[: line_starts[line]].rstrip()


def _cut_paragraph(paragraph: str, limit: int) -> str:
    end = 0
    for atom in _ATOM.finditer(paragraph):
        if atom.end() > limit:
            break
        end = atom.end()
    kept = paragraph[:end].rstrip()
    if _CONTAINER_SIGNS.fullmatch(kept + " "):
        return ""
    # Touching, the ellipsis keeps a stump such as "#" or "--" from being markup. It must not join an address.
    return kept + (" " if "://" in kept.split()[-1] else "") + _ELLIPSIS


def _cut_fence(fence: Token, source: str) -> str:
    opening, *lines = source.split("\n")
    if not lines or fence.info == "suggestion":  # half a suggestion would commit broken code
        return ""
    indent = re.sub(r"[^>\s]", " ", opening[: opening.index(fence.markup)])
    stump = lines.pop()
    if re.search(r"\w", stump):
        lines.append(stump + _ELLIPSIS)
    return "\n".join([opening, *lines, indent + fence.markup]) if lines else ""


def _closing_tags(markdown: str) -> str:
    still_open: list[str] = []
    for html in _html(markdown):
        for closes, name in _TAG.findall(html):
            if closes and name in still_open[-1:]:
                still_open.pop()
            elif name and not closes and name not in _VOID_TAGS:
                still_open.append(name)
    return "".join(f"</{name}>" for name in reversed(still_open))


def _html(markdown: str) -> Iterator[str]:
    for block in _parser().parse(markdown):
        for token in (block, *(block.children or ())):
            if token.type in ("html_block", "html_inline"):
                yield token.content


@cache
def _parser() -> MarkdownIt:
    # Our own blocks around the deepest that `prose` writes must not reach the limit, past which text goes unread.
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")


@cache
def _block_parser() -> MarkdownIt:
    return MarkdownIt("commonmark", _parser().options).enable("table").disable("inline")
