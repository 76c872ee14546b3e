"""Reading a file of JSON values: one, one a line, or several as jq prints them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bot.changes.content import is_binary
from bot.cli.input_file import read_input
from bot.domain.errors import InputError
from bot.domain.json_size import has_more_values
from bot.domain.text import decode_document

MOST_BYTES = 200_000_000
MOST_VALUES = 10_000_000
MOST_DOCUMENTS = 1_000_000

_VALUE = re.compile(r"[^\s\ufeff\x1a]")  # joined files each bring their byte order mark
_MOST_PROBLEMS = 20


class Document(NamedTuple):
    place: str
    """Where it starts, as file:line."""
    value: Any


def read_documents(name: str) -> list[Document]:
    """`-` is standard input."""
    shown = "standard input" if name == "-" else name
    try:
        content = read_input(name, MOST_BYTES)
    except OSError as error:
        raise InputError(f"{shown}: {error.strerror}. Give a file, or - for standard input.") from None
    if len(content) > MOST_BYTES:
        raise _too_large(shown, f"{MOST_BYTES // 10**6} MB")
    if is_binary(content):
        raise InputError(f"{shown}: This is not text. If it is compressed, unpack it.")
    text = decode_document(content)
    if has_more_values(text, MOST_VALUES):
        raise _too_large(shown, f"{MOST_VALUES:,} JSON values")
    documents = list(islice(_values(text, shown), MOST_DOCUMENTS + 1))
    if len(documents) > MOST_DOCUMENTS:
        raise _too_large(shown, f"{MOST_DOCUMENTS:,} events")
    return documents


def refusal(problems: Sequence[str], all_counted: bool = True) -> InputError:
    at_least = "" if all_counted else "at least "
    more = [f"and {at_least}{len(problems) - _MOST_PROBLEMS:,} more"] if len(problems) > _MOST_PROBLEMS else []
    lines = (line if line.isprintable() else ascii(line)[1:-1] for line in problems[:_MOST_PROBLEMS])
    return InputError("\n".join(["None of the file was used. Fix these and try again:", *lines, *more]))


def _too_large(name: str, limit: str) -> InputError:
    return InputError(f"{name} holds over {limit}. Split an export between lines, or run the tool on fewer files.")


def _values(text: str, name: str) -> Iterator[Document]:
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise refusal([_syntax_problem(error, name, line)]) from None
        except (RecursionError, ValueError):
            raise refusal([f"{name}:{line}: It is nested too deeply, or holds an enormous number."]) from None
        yield Document(f"{name}:{line}", value)


def _syntax_problem(error: json.JSONDecodeError, name: str, first_line: int) -> str:
    # A line that was cut short is noticed only where the next one starts.
    if error.pos >= len(error.doc) or (error.lineno > first_line and error.colno == 1 and error.doc[error.pos] == "{"):
        return f"{name}:{first_line}: The JSON that starts here is cut short."
    return f"{name}:{error.lineno}: This is not JSON (column {error.colno}: {error.msg.removesuffix(' at')})."
