"""Which blobs count as text, and the text that each is reviewed as."""

import re
from dataclasses import dataclass

from bot.changes.notebook import MAX_NOTEBOOK_BYTES, is_notebook, script_of
from bot.domain.text import UTF_8, decode_text, encoding_of

MAX_FILE_BYTES = 4_000_000
"""A larger file is never held: it has no diff, and a snapshot leaves it out. Of a notebook, the cells count."""

SAMPLE_BYTES = 8_000
"""How much of its start decides whether a file is binary, as in git."""

MAX_LFS_POINTER_BYTES = 1024

_LFS_POINTER = re.compile(rb"version https://\S+/spec/v1\s+(?:ext-\S+ \S+\s+)*oid sha256:\w{64}\s+size \d+\s*")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd]")


@dataclass(frozen=True, slots=True)
class View:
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


def view_of(content: bytes, notebook: bool = False, encoding: str | None = None) -> View:
    """A `notebook` that does not parse is plain text."""
    if is_binary(content):
        return View(content)
    encoding = encoding or encoding_of(content)
    if notebook and (script := script_of(decode_text(content, encoding))) is not None:
        return View("".join(f"{text}\n" for text, _ in script).encode(), encoding, tuple(line for _, line in script))
    return View(content if encoding == UTF_8 else decode_text(content, encoding).encode(), encoding)


def max_bytes(path: str) -> int:
    """The size of the largest file of that name that is read."""
    return MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES


def is_binary(content: bytes) -> bool:
    """Whether it is no text in any encoding. Git asks only for a NUL byte, which would let one hide a source file."""
    sample = content[:SAMPLE_BYTES]
    # The sample alone is quicker to judge, but only the whole shows the encoding in which it would be read.
    return b"\0" in sample and any(_is_garbled(decode_text(sample, encoding_of(it))) for it in (sample, content))


def _is_garbled(text: str) -> bool:
    return len(_NOT_TEXT.findall(text)) > max(2, len(text) // 20)


def is_lfs_pointer(content: bytes) -> bool:
    """Whether it only stands for a file that Git LFS keeps outside the repository."""
    return len(content) < MAX_LFS_POINTER_BYTES and _LFS_POINTER.fullmatch(content) is not None
