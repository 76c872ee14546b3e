"""Reads a file that the user names, or standard input, up to a limit.

A file of JSON may hold one value, one a line, or several as jq prints them.
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bot.changes.content import is_binary
from bot.domain.errors import InputError
from bot.domain.text import decode_document, has_more_json_values

MAX_BYTES = 200_000_000
MAX_VALUES = 10_000_000
MAX_DOCUMENTS = 1_000_000
_MAX_PROBLEMS_SHOWN = 20
_VALUE = re.compile(r"[^\s\ufeff\x1a]")  # joined files each bring their byte order mark


class JsonDocument(NamedTuple):
    place: str
    """Where it starts, as file:line."""
    value: Any


def read_documents(name: str) -> list[JsonDocument]:
    """Returns the JSON values in a file, or in standard input for `-`."""
    shown = "standard input" if name == "-" else name
    try:
        content = read_input(name, MAX_BYTES)
    except OSError as error:
        raise InputError(f"{shown}: {error.strerror}. Give a file, or - for standard input.") from None
    if len(content) > MAX_BYTES:
        raise _too_large(shown, f"{MAX_BYTES // 10**6} MB")
    if is_binary(content):
        raise InputError(f"{shown}: This is not text. If it is compressed, unpack it.")
    text = decode_document(content)
    if has_more_json_values(text, MAX_VALUES):
        raise _too_large(shown, f"{MAX_VALUES:,} JSON values")
    documents = list(islice(_values(text, shown), MAX_DOCUMENTS + 1))
    if len(documents) > MAX_DOCUMENTS:
        raise _too_large(shown, f"{MAX_DOCUMENTS:,} events")
    return documents


def read_input(name: str, max_bytes: int) -> bytes:
    """Reads a file, or standard input for `-`. It stops just past the limit, so an endless input ends too."""
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        content = bytearray()  # one read of `max_bytes` would reserve them all, however small the file
        while len(content) <= max_bytes and (chunk := file.read(1 << 20)):
            content += chunk
    return bytes(content)


def file_error(problems: Sequence[str], all_counted: bool = True) -> InputError:
    at_least = "" if all_counted else "at least "
    more = (
        [f"and {at_least}{len(problems) - _MAX_PROBLEMS_SHOWN:,} more"] if len(problems) > _MAX_PROBLEMS_SHOWN else []
    )
    lines = (line if line.isprintable() else ascii(line)[1:-1] for line in problems[:_MAX_PROBLEMS_SHOWN])
    return InputError("\n".join(["None of the file was used. Fix these and try again:", *lines, *more]))


def _too_large(name: str, limit: str) -> InputError:
    return InputError(f"{name} holds over {limit}. Split an export between lines, or run the tool on fewer files.")


def _values(text: str, name: str) -> Iterator[JsonDocument]:
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise file_error([_syntax_problem(error, name, line)]) from None
        except (RecursionError, ValueError):
            raise file_error([f"{name}:{line}: It is nested too deeply, or holds an enormous number."]) from None
        yield JsonDocument(f"{name}:{line}", value)


def _syntax_problem(error: json.JSONDecodeError, name: str, first_line: int) -> str:
    # A line that was cut short is noticed only where the next one starts.
    if error.pos >= len(error.doc) or (error.lineno > first_line and error.colno == 1 and error.doc[error.pos] == "{"):
        return f"{name}:{first_line}: The JSON that starts here is cut short."
    return f"{name}:{error.lineno}: This is not JSON (column {error.colno}: {error.msg.removesuffix(' at')})."
