"""Outline a long file piece by piece, so that its two versions in a change are parsed twice only where they differ."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.structure.outline import Definition, Import, Outline, Tangle

_SHORTEST = 3_000
# A likely end of a top-level declaration. If it is not one, the piece before it does not parse.
_END = re.compile(rb"\n\}\)?;?\n(?=\n)")


def split(content: bytes) -> Iterator[bytes]:
    start = 0
    while found := _END.search(content, start + _SHORTEST):
        yield content[start : found.end()]
        start = found.end()
    yield content[start:]


def join(pieces: Iterable[tuple[bytes, Outline]]) -> Outline:
    definitions: list[Definition] = []
    imports: list[Import] = []
    tangle, comments, strings = Tangle(), array("I"), array("I")
    lines = offset = 0
    for content, outline in pieces:
        definitions += (
            Definition(it.name, it.sort, it.scope, it.owner, it.start + lines, it.line + lines, it.end + lines)
            for it in outline.definitions
        )
        imports += (Import(it.module, it.start + lines, it.end + lines) for it in outline.imports)
        if outline.tangle.weight:
            tangle = max(tangle, replace(outline.tangle, line=outline.tangle.line + lines))
        comments.extend(it + offset for it in outline.comments)
        strings.extend(it + offset for it in outline.strings)
        lines, offset = lines + content.count(b"\n"), offset + len(content)
    return Outline(tuple(definitions), tuple(imports), tangle, comments, strings)
