"""Reading a file that the user names, or standard input."""

import sys
from contextlib import nullcontext
from pathlib import Path


def read_input(name: str, most_bytes: int) -> bytes:
    """`-` is standard input. It stops just past the limit, so an endless input ends too."""
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        content = bytearray()  # one read of `most_bytes` would reserve them all, however small the file
        while len(content) <= most_bytes and (chunk := file.read(1 << 20)):
            content += chunk
    return bytes(content)
