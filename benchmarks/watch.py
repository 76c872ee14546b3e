"""The memory and processor time of another process, as Linux reports them."""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

SAMPLING_SECONDS = 0.01


class Watch:
    """Measures a process and its descendants, for as long as the block lasts."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._over = threading.Event()
        self._sampler = threading.Thread(target=self._sample)
        self.git_mb = 0.0

    def __enter__(self) -> "Watch":
        Path(f"/proc/{self._pid}/clear_refs").write_text("5")  # resets the kernel's record of the peak
        self._level, self._cpu_before = resident_mb(self._pid), cpu_seconds(self._pid)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._sampler.join()
        self.server_mb = _megabytes(_status(self._pid), "VmHWM") - self._level
        self.cpu_seconds = cpu_seconds(self._pid) - self._cpu_before

    def _sample(self) -> None:
        while not self._over.wait(SAMPLING_SECONDS):
            # Until it has become git, a child reports its parent's memory.
            gits = [status for status in map(_status, descendants(self._pid)) if status.startswith("Name:\tgit")]
            self.git_mb = max(self.git_mb, sum(_megabytes(status, "VmRSS") for status in gits))


def resident_mb(pid: int) -> float:
    return _megabytes(_status(pid), "VmRSS")


def cpu_seconds(pid: int) -> float:
    """Its own, and that of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def descendants(pid: int) -> list[int]:
    return [it for child in _children(pid) for it in (child, *descendants(child))]


def _children(pid: int) -> list[int]:
    return [int(child) for file in _threads(pid) for child in _read(file / "children").split()]


def _threads(pid: int) -> list[Path]:
    with suppress(FileNotFoundError, ProcessLookupError):
        return list(Path(f"/proc/{pid}/task").iterdir())
    return []


def _status(pid: int) -> str:
    return _read(Path(f"/proc/{pid}/status"))


def _read(file: Path) -> str:
    """Empty if its process or thread has just ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return file.read_text()
    return ""


def _megabytes(status: str, field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", status)
    return int(found[1]) * 1024 / 1e6 if found else 0
