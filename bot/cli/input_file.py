"""Reading a file that the user names, or standard input."""

import sys
from contextlib import nullcontext
from pathlib import Path


def read_input(name: str, most_bytes: int) -> bytes:
    """`-` is standard input. It stops one byte past the limit, so an endless input ends too."""
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        return file.read(most_bytes + 1)
