"""Who is using a mirror. The kernel keeps the count, so a process that dies lets go by itself."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

IN_USE = "in-use"
"""The file in a mirror that its users lock. It was last modified when the last of them came."""


def share(mirror: Path) -> IO[bytes]:
    """Keeps the mirror from being removed until the result is closed. Waits for whoever has it alone."""
    while True:
        mirror.mkdir(parents=True, exist_ok=True)
        try:
            file = (mirror / IN_USE).open("a+b")
        except FileNotFoundError:  # it was removed this very moment
            continue
        if sys.platform != "win32":
            fcntl.flock(file, fcntl.LOCK_SH)
        if _is_current(file, mirror):
            os.utime(mirror / IN_USE)
            return file
        file.close()


@contextmanager
def alone(mirror: Path) -> Iterator[bool]:
    """True if nobody is using the mirror, and then nobody can begin to. Never waits."""
    # Opened for writing, or NFS would refuse the lock.
    with (mirror / IN_USE).open("a+b") as file:
        yield _lock_at_once(file) and _is_current(file, mirror)


def last_used(mirror: Path) -> float:
    try:
        return (mirror / IN_USE).stat().st_mtime
    except FileNotFoundError:
        return 0


def _lock_at_once(file: IO[bytes]) -> bool:
    if sys.platform == "win32":  # it has no shared locks, so any mirror may be in use
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_current(file: IO[bytes], mirror: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), (mirror / IN_USE).stat())
    except FileNotFoundError:
        return False
