"""One review, from webhook to completed check, by a new `keeneye serve` between a fake GitHub and a fake model."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.changes import Sample
from tests.support.app import QUICK, App
from tests.support.github import FakeGitHub
from tests.support.model import ScriptedModel, finding
from tests.support.server import Server

SAMPLING_SECONDS = 0.01
PASSED_CHECKS = ("Go tests", "golangci-lint")
WARM_UP = {"warm/up.go": "package warm\n\nfunc Half(whole int) int { return whole / 2 }\n"}
WARM_UP_FINDING = finding(file="warm/up.go", line=3, quote="return whole / 2")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the server and its git processes."""
    fakes_seconds: float
    """The part of `seconds` in which a fake was working out an answer."""
    server_mb: float
    """Its peak resident memory, over its level after the warm-up."""
    git_mb: float
    """The most that its git processes held at one time, mapped pack files included."""
    uncached_tokens: int


def review_once(sample: Sample) -> Cost:
    with _running() as (app, fakes):
        repo = app.github.create_repo(sample.base)
        app.model.findings = [WARM_UP_FINDING, _finding_in(sample)]
        app.review(repo, WARM_UP)
        app.wait_until_quiet(0.3)
        with app.github.webhooks.held() as deliveries:
            pull = repo.open_pull(sample.head)
        with app.github.webhooks.held():
            for name in PASSED_CHECKS:
                pull.add_check(name, "success")
        asked_before, fakes_before = len(app.model.requests), fakes.seconds
        with Watch(_only_server()) as watch:
            began = time.monotonic()
            for delivery in deliveries:
                delivery.send()
            check = app.wait_for_check(pull)
            seconds = time.monotonic() - began
        if "incomplete" in check.title.lower() or not pull.reviews:
            raise RuntimeError(f"The review of {sample.name} did not run to its end:\n{check.page}\n{app.log}")
        usages = [request.usage for request in app.model.requests[asked_before:]]
        uncached = sum(usage["input_tokens"] + usage["cache_creation_input_tokens"] for usage in usages)
        return Cost(seconds, watch.cpu_seconds, fakes.seconds - fakes_before, watch.server_mb, watch.git_mb, uncached)


@contextmanager
def _running() -> Iterator[tuple[App, "Stopwatch"]]:
    with TemporaryDirectory() as folder, Server() as github_server, Server() as model_server:
        github, model = FakeGitHub(github_server, Path(folder, "github")), ScriptedModel(model_server)
        fakes = Stopwatch(github_server, model_server)
        default_timings = dict.fromkeys(QUICK)
        app = App(Path(folder), github.env | model.env | default_timings, redis=None)
        app.serve_test(github, model)
        try:
            yield app.start(), fakes
        finally:
            app.close()


def _finding_in(sample: Sample) -> dict[str, object]:
    """About a line that the change adds, so that the review has something to ground and to post."""
    for path, content in sorted(sample.head.items()):
        old_lines = set(sample.base.get(path, b"").split(b"\n"))
        for number, line in enumerate((content or b"").split(b"\n"), 1):
            if path.endswith((".go", ".py")) and len(line.strip()) > 20 and line not in old_lines:
                return finding(file=path, line=number, quote=line.decode().strip())
    raise ValueError(f"{sample.name} adds no line of Go or Python")


class Stopwatch:
    """Counts the time in which any of the servers is answering."""

    def __init__(self, *servers: Server) -> None:
        self._spans: list[tuple[float, float]] = []
        for server in servers:
            server.answer = self._timed(server.answer)

    @property
    def seconds(self) -> float:
        total = counted_to = 0.0
        for start, end in sorted(self._spans):
            total += max(0, end - max(start, counted_to))
            counted_to = max(counted_to, end)
        return total

    def _timed(self, answer):
        def timed(request):
            start = time.monotonic()
            try:
                return answer(request)
            finally:
                self._spans.append((start, time.monotonic()))

        return timed


class Watch:
    """Measures a process and its descendants, for as long as the block lasts."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._over = threading.Event()
        self._sampler = threading.Thread(target=self._sample)
        self.git_mb = 0.0

    def __enter__(self) -> "Watch":
        Path(f"/proc/{self._pid}/clear_refs").write_text("5")  # resets the kernel's record of the peak
        self._level, self._cpu_before = _megabytes(_status(self._pid), "VmRSS"), _cpu_seconds(self._pid)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._sampler.join()
        self.server_mb = _megabytes(_status(self._pid), "VmHWM") - self._level
        self.cpu_seconds = _cpu_seconds(self._pid) - self._cpu_before

    def _sample(self) -> None:
        while not self._over.wait(SAMPLING_SECONDS):
            # Until it has become git, a child reports its parent's memory.
            gits = [status for status in map(_status, _descendants(self._pid)) if status.startswith("Name:\tgit")]
            self.git_mb = max(self.git_mb, sum(_megabytes(status, "VmRSS") for status in gits))


def _only_server() -> int:
    [pid] = _children(os.getpid())
    return pid


def _descendants(pid: int) -> list[int]:
    return [it for child in _children(pid) for it in (child, *_descendants(child))]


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


def _cpu_seconds(pid: int) -> float:
    """Its own, and that of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
