"""Keeneye as an operator runs it: `keeneye serve`, and with Redis `keeneye worker`, as real processes.

`app` is already running, and is shared with its module's other tests, to save time. Each test still has its own
installation, repositories and model script. `stopped_app` belongs to one test, which may change its `env` first:

    def test_strangers_cannot_use_it(stopped_app, repo):
        stopped_app.env["KEENEYE_ALLOWED_OWNERS"] = "someone-else"
        app = stopped_app.start()

Both use the in-process runner and SQLite; under `@everywhere` the test runs on each runner with each database,
as every test does under `pytest --everywhere`. `@only_on(...)` is for a test about one backend.
A failing test shows the app's log, the webhooks, the calls to GitHub and the model's stages.
"""

import copy
import json
import time
from typing import NamedTuple

import httpx
import pytest

from bot.settings import Settings
from tests.support.cli import EXECUTABLE, Keeneye
from tests.support.processes import Process, free_port
from tests.support.waiting import until

QUICK = {
    "KEENEYE_POLL_SECONDS": "0.2",
    "KEENEYE_SETTLE_SECONDS": "0.2",
    "KEENEYE_LEASE_SECONDS": "6",
    "KEENEYE_SHUTDOWN_SECONDS": "0.2",
    "KEENEYE_TOKEN_LAG_SECONDS": "0",
}


class Backend(NamedTuple):
    runner: str = "in-process"
    database: str = "sqlite"


BACKENDS = [Backend(runner, database) for runner in ("in-process", "arq") for database in ("sqlite", "postgres")]


def only_on(*backends):
    return pytest.mark.parametrize("backend", backends, ids="-".join)


everywhere = only_on(*BACKENDS)


class App:
    def __init__(self, folder, env, redis, forked=False):
        self.keeneye = Keeneye(folder, QUICK | env | ({"KEENEYE_REDIS_URL": redis.url} if redis else {}), folder)
        """Runs any command with the app's environment: `app.keeneye("events", "export")`."""
        self.redis = redis
        self.forked = forked
        """Whether each process is a Fork, which starts sooner, or the executable itself."""
        self.executable = EXECUTABLE
        self.server = None
        self.workers = []
        """Like `server`, each is a Process that can be stopped, killed or signalled."""
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._folder = folder
        self._log = folder / "app.log"
        self._log.touch()

    @property
    def env(self):
        """Read at each start."""
        return self.keeneye.env

    @env.setter
    def env(self, variables):
        self.keeneye.env = variables

    @property
    def storage(self):
        """Settings that lead to its database and its mirrors."""
        return Settings(data_dir=self.env["KEENEYE_DATA_DIR"], database_url=self.env.get("KEENEYE_DATABASE_URL"))

    def serve_test(self, github, model):
        self.github, self.model = github, model
        github.webhooks.port = self.port
        self._log_start = self._log.stat().st_size
        self._seen_checks = set()

    # Running it

    def start(self):
        """Starts the server, and a worker if there is Redis; returns the app once /healthz answers."""
        if self.redis:
            self.start_worker()
        return self.start_server()

    def start_server(self):
        options = ["--no-worker"] if self.redis else []
        self.server = self._spawn("serve", "--host", "127.0.0.1", "--port", str(self.port), *options)
        self.server.wait_until(self._is_healthy)
        return self

    def start_worker(self):
        self.workers.append(self._spawn("worker"))
        return self.workers[-1]

    def stop(self):
        """SIGTERM to every process; returns their exit statuses."""
        statuses = [process.stop() for process in self.processes]
        self._take_processes()
        return statuses

    def kill(self):
        """SIGKILL to every process. Their data stays, for the next `start()`."""
        for process in self._take_processes():
            process.kill()

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        self.kill()
        if self.redis:
            self.redis.stop()

    @property
    def processes(self):
        return [self.server, *self.workers] if self.server else self.workers

    # Watching it

    def wait_for_check(self, pull, conclusion=None, *, sha=None):
        """Waits for news: a completed Check on the head (or `sha`), new or updated since this last returned it.

        With `conclusion`, other results are passed over. What it returns is a copy; `pull.check` is always current.
        """
        __tracebackhide__ = True

        def news():
            check = copy.copy(pull.repo.check_on(sha or pull.head_sha))
            if check and check.conclusion and conclusion in (None, check.conclusion):
                return (check.id, check.revision) not in self._seen_checks and check
            return None

        check = self.until(news, f"a new or updated check to conclude{f' as {conclusion}' if conclusion else ''}")
        self._seen_checks.add((check.id, check.revision))
        return check

    def review(self, repo, *files, **details):
        """Opens a pull request, and returns it once its check has concluded."""
        __tracebackhide__ = True
        pull = repo.open_pull(*files, **details)
        self.wait_for_check(pull)
        return pull

    def wait_until_quiet(self, seconds=1.5):
        """Returns when, polls aside, the app has asked nothing for this long and has no check running.

        For showing that something does not happen. Where you can, wait for a later effect instead.
        """
        before = None
        while (now := (len(self.github.api_calls), len(self.model.requests))) != before:
            before = now
            self.until(lambda: not self.github.running_checks, "every check to complete")
            time.sleep(seconds)

    def events(self, event_type):
        """The payloads of this type in `keeneye events export`, for this test's repositories, oldest first."""
        teams = {name for repo in self.github.repos for name in (repo.full_name, *repo.former_names)}
        exported = map(json.loads, filter(None, self.keeneye("events", "export", exits=0).stdout.split("\n")))
        return [event["payload"] for event in exported if event["type"] == event_type and event["team_id"] in teams]

    def wait_for_events(self, event_type, count=1):
        """Returns them all, once there are at least `count`."""
        __tracebackhide__ = True
        return self.until(lambda: len(found := self.events(event_type)) >= count and found, f"{count} {event_type}")

    def until(self, probe, what):
        """Like waiting.until, but gives up at once if the server, or the newest worker, has died."""
        __tracebackhide__ = True

        def probe_while_alive():
            for process in filter(None, [self.server, *self.workers[-1:]]):
                process.require_running()
            return probe()

        return until(probe_while_alive, what)

    def request(self, method, path, **options):
        """An httpx request to the server. It is plain HTTP; `verify=False` only saves loading the certificates."""
        return httpx.request(method, self.url + path, trust_env=False, verify=False, timeout=30, **options)

    @property
    def log(self):
        """What its processes have printed during this test."""
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")

    def story(self):
        """Sections for the report of a failed test."""
        calls = [call for call in self.github.calls if not (call.matches("Reactions") and call.status == 200)]
        checks = [check for repo in self.github.repos for check in repo.checks]
        return [
            ("the app's log", self.log[-12_000:]),
            ("webhooks", "\n".join(f"{sent.name} -> {sent.statuses}" for sent in self.github.webhooks.deliveries)),
            ("calls to GitHub, without polls", "\n".join(map(repr, calls[-80:]))),
            ("checks", "\n".join(f"{run.head_sha[:7]} {run.conclusion or run.status}: {run.title}" for run in checks)),
            ("the model's stages", str(self.model.stages)),
        ]

    def _spawn(self, *arguments):
        env = {name: str(value) for name, value in self.env.items() if value is not None}
        return Process([self.executable, *arguments], self._log, self.forked, env=env, cwd=self._folder)

    def _take_processes(self):
        processes, self.server, self.workers = self.processes, None, []
        return processes

    def _is_healthy(self):
        try:
            return self.request("GET", "/healthz").status_code == 200
        except httpx.TransportError:
            return False


class SharedApps:
    """At most one running App for each backend, kept for as long as tests leave it as they found it."""

    def __init__(self):
        self._apps = {}

    def lend(self, backend, create):
        if backend not in self._apps:
            app = create()
            try:
                app.start()
            except BaseException:
                app.close()
                raise
            self._apps[backend] = app, (dict(app.env), app.processes)
        return self._apps[backend][0]

    def hand_back(self, backend, failed):
        app, as_started = self._apps[backend]
        app.github.uninstall_everywhere()  # ends the test's polls and retries
        untouched = (app.env, app.processes) == as_started and all(process.running for process in app.processes)
        # A review that is still running would go on to use the next test's model.
        if failed or not untouched or app.github.running_checks:
            del self._apps[backend]
            app.close()

    def close(self):
        for app, _ in self._apps.values():
            app.close()
