"""Decides which blobs count as text, and converts each to the text that is reviewed.

A Jupyter notebook is reviewed as the script that its cells make up, without outputs and attachments.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from bot.domain.text import UTF_8, decode_text, encoding_of, has_more_json_values, well_formed

MAX_NOTEBOOK_BYTES, MAX_NOTEBOOK_VALUES = 50_000_000, 3_000_000

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(?P<key>\s*+:)?')

ScriptLine = tuple[str, int]
"""A line's text, and the line of the notebook's file on which it begins."""

MAX_FILE_BYTES = 4_000_000
"""A larger file is never held: it has no diff, and a snapshot leaves it out. Of a notebook, the cells count."""

SAMPLE_BYTES = 8_000
"""How much of its start decides whether a file is binary, as in git."""

MAX_LFS_POINTER_BYTES = 1024

_LFS_POINTER = re.compile(rb"version https://\S+/spec/v1\s+(?:ext-\S+ \S+\s+)*oid sha256:\w{64}\s+size \d+\s*")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd]")


@dataclass(frozen=True, slots=True)
class FileView:
    """A file as it is reviewed. Every line number within a review counts in this."""

    content: bytes
    """In UTF-8, without a byte order mark; of a notebook, only the cells. A binary file is left as it is."""
    encoding: str = UTF_8
    """Of the file itself."""
    file_lines: tuple[int, ...] | None = None
    """For a notebook, the line of its file on which each line stands. Otherwise the two are the same."""

    def fits(self, file_size: int) -> bool:
        """Whether it is within `MAX_FILE_BYTES`, given the size of its file."""
        return (file_size if self.file_lines is None else len(self.content)) <= MAX_FILE_BYTES


def view_of(content: bytes, notebook: bool = False, encoding: str | None = None) -> FileView:
    """Converts a file's bytes to what is reviewed. A `notebook` that does not parse is plain text."""
    if is_binary(content):
        return FileView(content)
    encoding = encoding or encoding_of(content)
    if notebook and (script := _script_of(decode_text(content, encoding))) is not None:
        return FileView(
            "".join(f"{text}\n" for text, _ in script).encode(), encoding, tuple(line for _, line in script)
        )
    return FileView(content if encoding == UTF_8 else decode_text(content, encoding).encode(), encoding)


def max_bytes(path: str) -> int:
    """Returns the size of the largest file of that name that is read."""
    return MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def is_binary(content: bytes) -> bool:
    """Whether it is no text in any encoding. Git asks only for a NUL byte, which would let one hide a source file."""
    sample = content[:SAMPLE_BYTES]
    # The sample alone is quicker to judge, but only the whole shows the encoding in which it would be read.
    return b"\0" in sample and any(_is_garbled(decode_text(sample, encoding_of(it))) for it in (sample, content))


def is_lfs_pointer(content: bytes) -> bool:
    """Whether it only stands for a file that Git LFS keeps outside the repository."""
    return len(content) < MAX_LFS_POINTER_BYTES and _LFS_POINTER.fullmatch(content) is not None


def _is_garbled(text: str) -> bool:
    """Whether it has more than stray control characters: one in twenty, or two unless they are much of the text."""
    return len(_NOT_TEXT.findall(text)) > max(min(2, len(text) // 4), len(text) // 20)


def _script_of(text: str) -> list[ScriptLine] | None:
    """Returns the cells in Jupytext's percent format, or None if `text` is no notebook of version 4."""
    from nbformat import v4  # it takes a fifth of a second to import

    if has_more_json_values(text, MAX_NOTEBOOK_VALUES):
        return None
    try:
        notebook = v4.reads(text)  # type: ignore[no-untyped-call]
        if notebook.nbformat != 4:
            return None
        cells = zip(notebook.cells, _positions(text)["cells"], strict=True)
        return [(well_formed(line), number) for cell, where in cells for line, number in _cell_lines(cell, where)]
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):  # JSON of any other shape
        return None


def _cell_lines(cell: Any, where: Any) -> Iterator[ScriptLine]:
    tags = cell.get("metadata", {}).get("tags")
    title = f"# %% [{cell.cell_type}] tags={json.dumps(tags)}" if tags else f"# %% [{cell.cell_type}]"
    yield " ".join(title.split()), where["cell_type"]["line"]
    pieces = where["source"] if isinstance(where["source"], list) else [where["source"]]
    ends = list(accumulate(piece["length"] for piece in pieces))
    offset = 0
    for line in cell.source.removesuffix("\n").split("\n") if cell.source else ():
        yield f"# {line}" if cell.cell_type == "markdown" else line, pieces[bisect_right(ends, offset)]["line"]
        offset += len(line) + 1


def _positions(text: str) -> Any:
    """Parses the JSON with each string value replaced by its `length` and `line`, which nbformat does not report."""
    line, counted = 1, 0

    def located(string: re.Match[str]) -> str:
        nonlocal line, counted
        if string["key"]:
            return string[0]
        line, counted = line + text.count("\n", counted, string.start()), string.end()
        return f'{{"line":{line},"length":{len(json.loads(string[0]))}}}'

    return json.loads(_STRING.sub(located, text))
