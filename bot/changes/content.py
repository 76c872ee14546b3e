"""Which blobs count as text that can be held in memory."""

import re

from bot.changes.snapshot import decode

MAX_FILE_BYTES = 4_000_000
"""A larger file is never held: it has no diff, and a snapshot leaves it out."""

SAMPLE_BYTES = 8_000
"""How much of its start decides whether a file is binary, as in git."""

MAX_LFS_POINTER_BYTES = 1024

_LFS_POINTER = re.compile(rb"version https://\S+/spec/v1\s+(?:ext-\S+ \S+\s+)*oid sha256:\w{64}\s+size \d+\s*")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd]")


def is_binary(content: bytes) -> bool:
    """Git asks only for a NUL byte, which would let one stray character hide a source file from review."""
    sample = content[:SAMPLE_BYTES]
    return b"\0" in sample and len(_NOT_TEXT.findall(decode(sample))) > max(2, len(sample) // 20)


def is_lfs_pointer(content: bytes) -> bool:
    """Whether it only stands for a file that Git LFS keeps outside the repository."""
    return len(content) < MAX_LFS_POINTER_BYTES and _LFS_POINTER.fullmatch(content) is not None
