"""Keeneye and all that it talks to, on loopback."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.chaos.plan import Plan
from benchmarks.watch import descendants
from tests.support.app import App
from tests.support.github import FakeGitHub
from tests.support.model import ScriptedModel
from tests.support.processes import Process
from tests.support.server import Server
from tests.support.services import Postgres, Redis


class Database(Postgres):
    def limit_file_size(self, size: str) -> None:
        """The processes of this server, which run as its user."""
        pid = self._process.pid
        for process in (pid, *descendants(pid)):
            limit_file_size(process, size, **self._options | {"env": {"PATH": os.environ["PATH"]}})


def limit_file_size(pid: int, size: str, **options: object) -> None:
    """At 0, every write to a file fails, much as on a full disk."""
    subprocess.run(["prlimit", f"--pid={pid}", f"--fsize={size}:"], capture_output=True, **options)


@dataclass
class Deployment:
    plan: Plan
    app: App
    github_server: Server
    model_server: Server
    postgres: Database | None
    crashes: list[str] = field(default_factory=list)
    """Processes that ended though nobody had told them to."""

    @property
    def mirrors(self) -> Path:
        return Path(self.app.env["KEENEYE_DATA_DIR"], "mirrors")

    def replace(self, process: Process) -> None:
        """Starts another in the place of one that has ended."""
        if process is self.app.server:
            self.app.start_server()
        else:
            self.app.workers.remove(process)
            self.app.start_worker()

    def revive(self, processes: list[Process]) -> None:
        for process in [process for process in processes if not process.running]:
            self.crashes.append(f"`keeneye {process.name.split()[1]}` ended by itself")
            self.replace(process)


@contextmanager
def deployed(plan: Plan, folder: Path) -> Iterator[Deployment]:
    with ExitStack() as stack:
        github_server, model_server = stack.enter_context(Server()), stack.enter_context(Server())
        github, model = FakeGitHub(github_server, folder / "github"), ScriptedModel(model_server)
        github.webhooks.listed = True
        env = github.env | model.env | _settings(plan)
        postgres = Database() if plan.workers else None
        if postgres:
            stack.callback(postgres.remove)
            env["KEENEYE_DATABASE_URL"] = postgres.create_database()
        app = App(folder, env, Redis(folder) if plan.workers else None, forked=plan.hurried)
        stack.callback(app.close)
        app.serve_test(github, model)
        for _ in range(plan.workers):
            app.start_worker()
        app.start_server()
        app.until(lambda: app.log.count("The worker is ready") >= plan.workers, "the workers to start")
        yield Deployment(plan, app, github_server, model_server, postgres)


def _settings(plan: Plan) -> dict[str, object]:
    return {
        "PYTHONPATH": Path(__file__).parents[2],  # the code beside this file, whichever copy is installed
        "KEENEYE_LEASE_SECONDS": plan.lease,
        "KEENEYE_POLL_SECONDS": plan.poll,
        "KEENEYE_SETTLE_SECONDS": plan.lease / 6,
        "KEENEYE_SHUTDOWN_SECONDS": plan.lease / 6,
        "KEENEYE_MODEL_TIMEOUT_SECONDS": plan.hang * 0.9,
    }
