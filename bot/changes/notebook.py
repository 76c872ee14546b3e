"""A Jupyter notebook as the script that its cells make up, without outputs and attachments."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from bot.domain.json_size import has_more_values
from bot.domain.text import well_formed

MAX_NOTEBOOK_BYTES, MAX_NOTEBOOK_VALUES = 50_000_000, 3_000_000

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(?P<key>\s*+:)?')

ScriptLine = tuple[str, int]
"""A line's text, and the line of the notebook's file on which it begins."""


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def script_of(text: str) -> list[ScriptLine] | None:
    """The cells in the percent format of Jupytext, or None if `text` is no notebook of version 4."""
    from nbformat import v4  # it takes a fifth of a second to import

    if has_more_values(text, MAX_NOTEBOOK_VALUES):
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
    """The same JSON with each string value as its `length` and its `line`, which nbformat does not report."""
    line, counted = 1, 0

    def located(string: re.Match[str]) -> str:
        nonlocal line, counted
        if string["key"]:
            return string[0]
        line, counted = line + text.count("\n", counted, string.start()), string.end()
        return f'{{"line":{line},"length":{len(json.loads(string[0]))}}}'

    return json.loads(_STRING.sub(located, text))
