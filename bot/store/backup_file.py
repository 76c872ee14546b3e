"""A backup on disk: gzip of JSON lines, a Header and then pages. Later releases must go on reading version 1."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from bot.atomic import open_atomically
from bot.domain.errors import InputError
from bot.store.copying import Page

FORMAT, VERSION = "keeneye-backup", 1
_LONGEST_HEADER = 1 << 20
_END = b'"end"\n'


class Header(BaseModel, frozen=True):
    format: str = FORMAT
    version: int = VERSION
    revision: str
    """Of the schema."""
    release: str
    created_at: datetime
    files: dict[str, str] = Field(repr=False)
    """The secrets in the data folder, by file name."""


def save(path: Path, header: Header, pages: Iterable[Page]) -> int:
    """Only its owner can read the file, and it appears whole or not at all. Returns the number of rows."""
    count = 0
    with (
        _explained(path, "written", "Name a file in a folder that you can write to and that has room."),
        open_atomically(path) as file,
        gzip.GzipFile("", "wb", 6, file) as packed,
    ):
        packed.write(f"{header.model_dump_json()}\n".encode())
        for page in pages:
            packed.write(f"{json.dumps(vars(page))}\n".encode())
            count += len(page.rows)
        packed.write(_END)
    return count


def verified_header(path: Path) -> Header:
    """Reads the whole file, since only its end proves it sound."""
    with _reading(path) as packed:
        fields = json.loads(packed.readline(_LONGEST_HEADER))
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise ValueError
        if fields.get("version") != VERSION:
            raise InputError(f"{path} was made by a newer Keeneye, in a format that this one cannot read. Upgrade it.")
        header = Header.model_validate(fields)
    for _ in pages(path):
        pass
    return header


def pages(path: Path) -> Iterator[Page]:
    with _reading(path) as packed:
        packed.readline()
        while (line := packed.readline()) != _END:
            yield Page.model_validate(json.loads(line))
        if packed.read(1):  # reaching the end is also what checks the sum
            raise ValueError


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a Keeneye backup. Nothing was changed. Use another copy of it.")


@contextmanager
def _reading(path: Path) -> Iterator[gzip.GzipFile]:
    with _explained(path, "read", "Name the file that `backup` wrote, and check that this user may read it."):
        try:
            with gzip.GzipFile(path) as packed:
                yield packed
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
            raise damaged(path) from None


@contextmanager
def _explained(path: Path, verb: str, fix: str) -> Iterator[None]:
    try:
        yield
    except ConnectionError:  # the database's
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be {verb}: {error.strerror}. {fix}") from None
