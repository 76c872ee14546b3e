"""Deciding which mirrors in a folder stay."""

import logging
import os
import shutil
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from bot.changes.mirror import REMOVED, Mirror
from bot.changes.mirror_use import last_used
from bot.changes.process import GitError

log = logging.getLogger(__name__)

# The database may be on the same disk, and it is not a cache. The smaller of the two is left free.
RESERVE_BYTES, RESERVE_SHARE = 10**9, 0.05


def mirrors_in(folder: Path) -> list[Path]:
    """The least recently used first."""
    return sorted((path for path in folder.glob("*.git") if path.stem.isdecimal() and path.is_dir()), key=last_used)


def trim(folder: Path, budget_bytes: float, keep_seconds: float, unwanted: Container[Path] = ()) -> None:
    """A mirror that is in use stays, whatever that does to the budget."""
    for remains in folder.glob(f"*{REMOVED}"):
        shutil.rmtree(remains, ignore_errors=True)
    sizes = {}
    for path in mirrors_in(folder):
        if (path in unwanted or last_used(path) < time.time() - keep_seconds) and _remove(path):
            continue
        try:
            Mirror(path).drop_old_heads(keep_seconds)
        except (GitError, OSError) as error:
            log.warning("The mirror %s could not be tidied: %s", path, error)
        sizes[path] = _size(path)
    excess = max(sum(sizes.values()) - budget_bytes, _shortfall(folder)) if sizes else 0
    for path, size in sizes.items():
        if excess > 0 and _remove(path):
            excess -= size


def remove_idle(paths: Iterable[Path]) -> int:
    return sum(map(_remove, paths))


def _remove(path: Path) -> bool:
    try:
        removed = Mirror(path).remove()
    except OSError as error:
        log.warning("The mirror %s could not be removed: %s", path, error)
        return False
    if removed:
        log.info("Removed the mirror %s.", path)
    return removed


def _shortfall(folder: Path) -> float:
    disk = shutil.disk_usage(folder)
    return min(RESERVE_BYTES, disk.total * RESERVE_SHARE) - disk.free


def _size(path: Path) -> int:
    """In blocks of 4 kB, since most of git's files are far smaller than the room that they take."""
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(FileNotFoundError):
                total += -(-Path(folder, name).lstat().st_size // 4096) * 4096
    return total
