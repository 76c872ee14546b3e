"""YAML as inert data: text, lists and mappings that know their lines.

The tree is built from the parser's events, so no tag, alias or constructor is ever acted on, and every scalar stays
as it was typed: an id of `007` is not a number, and the schema alone decides what `off` means.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from bot.domain.text import decode_document, well_formed
from bot.policy.syntax import UnreadableError, explain, special_start

MAX_BYTES = 500_000
MAX_DEPTH = 20
MAX_VALUES = 20_000


@dataclass(frozen=True, slots=True)
class Text:
    line: int
    text: str
    """Empty for a key without a value, and for `null`."""
    wrapped: bool = False
    """Written bare over several lines, which YAML has joined with spaces."""


@dataclass(frozen=True, slots=True)
class Items:
    line: int
    items: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Pairs:
    line: int
    pairs: tuple[tuple[Text, "Node"], ...]
    """In the order written, repeated keys included."""


Node = Text | Items | Pairs


def parse_document(content: bytes, max_bytes: int = MAX_BYTES) -> Node:
    """Raises UnreadableError."""
    if len(content) > max_bytes:
        raise too_large(max_bytes)
    text = decode_document(content)
    try:
        documents = _documents(text)
    except UnreadableError:
        if "\t" not in text:
            raise
        documents = _documents("\n".join(map(_without_separating_tabs, text.split("\n"))))
    if len(documents) > 1:
        raise UnreadableError(documents[1].line, "A second YAML document starts here.", "Remove the `---` above it.")
    return documents[0] if documents else Text(1, "")


def too_large(max_bytes: int = MAX_BYTES) -> UnreadableError:
    return UnreadableError(1, f"The file is larger than {max_bytes // 1000} kB.", "Shorten it.")


def is_blank(node: Node) -> bool:
    return isinstance(node, Text) and not node.text.strip()


def plain(node: Node) -> object:
    """The node as strings, lists and dicts, with None for a blank."""
    if isinstance(node, Items):
        return [plain(item) for item in node.items]
    if isinstance(node, Pairs):
        return {key.text: plain(value) for key, value in node.pairs}
    return None if is_blank(node) else node.text


def keys_within(node: Node) -> Iterator[Text]:
    """At any depth."""
    if isinstance(node, Items):
        for item in node.items:
            yield from keys_within(item)
    elif isinstance(node, Pairs):
        for key, value in node.pairs:
            yield key
            yield from keys_within(value)


def _without_separating_tabs(line: str) -> str:
    """YAML allows a tab after a key, before a comment and at the end of a line, but this parser does not."""
    return re.sub(r"""(?<=[\w"'\]:])[ \t]+(?=#)|(?<=\w:)[ \t]+""", " ", line.rstrip(" \t"))


def _documents(text: str) -> list[Node]:
    stream = _checked_events(text)
    roots = (_node(event, stream, depth=1) for event in stream if isinstance(event, events.NodeEvent))
    return [root for root in roots if not is_blank(root)]


def _checked_events(text: str) -> Iterator[events.Event]:
    values = 0
    for event in _events(text):
        if isinstance(event, events.AliasEvent):
            raise special_start(_line(event), f"*{event.anchor}")
        if getattr(event, "tag", None):
            raise special_start(_line(event), text[event.start_mark.index :].split(maxsplit=1)[0].rstrip(",]"))
        values += isinstance(event, events.NodeEvent)
        if values > MAX_VALUES:
            raise UnreadableError(_line(event), f"The file holds more than {MAX_VALUES:,} values.", "Shorten it.")
        yield event


def _events(text: str) -> Iterator[events.Event]:
    line = 1
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line = int(event.end_mark.line) + 1
            yield event
    except (MarkedYAMLError, ReaderError) as error:
        raise explain(error, text) from error
    except (AssertionError, OverflowError, ValueError) as error:  # the parser lets these escape
        cause = "A `%YAML` version or a backslash escape here or just below is out of range."
        raise UnreadableError(line, cause, "Remove it.") from error


def _node(event: events.Event, stream: Iterator[events.Event], depth: int) -> Node:
    line = _line(event)
    if isinstance(event, events.ScalarEvent):
        null = not event.style and event.value in ("~", "null", "Null", "NULL")
        wrapped = not event.style and event.end_mark.line > event.start_mark.line
        return Text(line, "" if null else well_formed(event.value), wrapped)
    if depth > MAX_DEPTH:
        raise UnreadableError(line, f"Values are nested more than {MAX_DEPTH} deep.", "Remove the extra levels.")
    children = []
    while not isinstance(child := next(stream), events.CollectionEndEvent):
        children.append(_node(child, stream, depth + 1))
    if isinstance(event, events.SequenceStartEvent):
        return Items(line, tuple(item for item in children if not is_blank(item)))
    return Pairs(line, tuple(zip(map(_key, children[::2]), children[1::2], strict=True)))


def _key(node: Node) -> Text:
    if not isinstance(node, Text):
        raise UnreadableError(node.line, "Brackets stand where a key should.", "Put the value in quotes.")
    return node


def _line(event: events.Event) -> int:
    return int(event.start_mark.line) + 1
