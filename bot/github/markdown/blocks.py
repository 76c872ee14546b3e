"""Writes parsed Markdown blocks back, keeping only what is harmless."""

import re

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from bot.github.markdown.lines import Place, parser, write_inline
from bot.github.markdown.literal import clean, fenced

MOST_CELLS = 10_000
_TABLE_RULE = re.compile(r"[\s|:>-]*")


def prose(text: str, repo_url: str) -> str:
    """Untrusted Markdown made inert. Code, emphasis, lists, quotes, tables and links into `repo_url` survive."""
    text = clean(text)
    if _possible_cells(text) > MOST_CELLS:
        return fenced(text)
    tokens = parser().parse(text)
    # The tree is of blocks alone: emphasis nests without limit, and would overflow the stack.
    tree = SyntaxTreeNode([token.copy(children=None, meta={"inline": token.children}) for token in tokens])
    return _blocks(tree, repo_url)


def _possible_cells(text: str) -> int:
    """Short rows are filled up to the header's width, so a kilobyte of text can make 60,000 cells."""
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
            return write_inline(_content(node), repo_url, Place.PARAGRAPH)
        case "heading":
            title = write_inline(_content(node), repo_url, Place.ANYWHERE)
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
        [write_inline(_content(cell), repo_url, Place.ANYWHERE) for cell in row.children]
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
