"""One review, from webhook to completed check, by a new `keeneye serve` between a fake GitHub and a fake model."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.changes import Sample
from benchmarks.watch import Watch
from tests.support.app import QUICK, App
from tests.support.github import FakeGitHub
from tests.support.model import ScriptedModel, finding
from tests.support.server import Server
from tests.support.services import Redis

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
    with running() as app:
        fakes = Stopwatch(app.github._server, app.model._server)
        repo = app.github.create_repo(sample.base)
        app.model.findings = [WARM_UP_FINDING, finding_in(sample)]
        app.review(repo, WARM_UP)
        app.wait_until_quiet(0.3)
        with app.github.webhooks.held() as deliveries:
            pull = repo.open_pull(sample.head)
        with app.github.webhooks.held():
            for name in PASSED_CHECKS:
                pull.add_check(name, "success")
        asked_before, fakes_before = len(app.model.requests), fakes.seconds
        with Watch(app.server.pid) as watch:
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
def running(redis: bool = False, **env: object) -> Iterator[App]:
    """With the default settings, but for `env`. With `redis`, the jobs run in a `keeneye worker`."""
    with TemporaryDirectory() as name, Server() as github_server, Server() as model_server:
        folder = Path(name)
        github, model = FakeGitHub(github_server, folder / "github"), ScriptedModel(model_server)
        app = App(folder, github.env | model.env | dict.fromkeys(QUICK) | env, Redis(folder) if redis else None)
        app.serve_test(github, model)
        try:
            yield app.start()
        finally:
            app.close()


def database_of(app: App) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(Path(app.env["KEENEYE_DATA_DIR"], "keeneye.db"), timeout=30))


def finding_in(sample: Sample) -> dict[str, object]:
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
