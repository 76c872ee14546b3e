"""The `keeneye` command as a user runs it (fixture `keeneye`).

    keeneye.branch({"a.py": "x = 1\\n"})
    assert "a.py" in keeneye("review", exits=0).stdout
    assert keeneye.report("--fail-on", "major")["verdict"] == "pass"

Each run is a process of its own, with an empty home folder and no variable but those in `keeneye.env`. A traceback in
its output fails the test, unless `traceback=True` expects one. To save seconds it is a Fork; `fresh=True` starts a new
interpreter instead.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from tests.support import sample
from tests.support.forking import Fork
from tests.support.repos import Checkout

EXECUTABLE = Path(sys.executable).with_name("keeneye")
TIMEOUT = 120  # seconds
RULE_CACHE = user_cache_path("keeneye-tests")  # or each run would compile the secret detector's rules anew


@dataclass(frozen=True)
class Outcome:
    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)


class Keeneye:
    def __init__(self, home, env, cwd, program=EXECUTABLE):
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "KEENEYE_DATA_DIR": str(home / "data")} | env
        self.env["KF_RULE_CACHE_DIR"] = str(RULE_CACHE)
        self.cwd, self._program = cwd, program

    def __call__(self, *arguments, cwd=None, stdin="", env=None, exits=None, fresh=False, traceback=False):
        """Returns the Outcome. `env` adds variables, or removes those set to None; `exits` is the status required."""
        __tracebackhide__ = True
        command = [str(self._program), *map(str, arguments)]
        env = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        status, *output = (_start if fresh else _fork)(command, cwd or self.cwd, env, stdin)
        done = Outcome(status, *(stream.decode(errors="replace") for stream in output))
        if ("Traceback (most recent call last)" in done.output) != traceback or exits not in (None, status):
            raise AssertionError(f"keeneye {' '.join(command[1:])} exited with {status}:\n{done.output}")
        return done

    @property
    def data_folder_mode(self):
        """In tests/cli, mark the test `first_run`, or this is the mode of a folder that the fixture made."""
        return Path(self.env["KEENEYE_DATA_DIR"]).stat().st_mode & 0o777

    def branch(self, change=sample.CHANGE, base=None, config=None, message="Add instalments"):
        """Makes `cwd` a checkout of a branch that holds `change`. Main has the sample project, `base` and `config`."""
        checkout = Checkout(self.cwd)
        checkout.commit(sample.BASE | (base or {}) | ({} if config is None else {".github/keeneye.yaml": config}))
        checkout.branch("topic")
        checkout.commit(change, message)
        return checkout

    def report(self, *arguments, exits=0, **options):
        """What `keeneye review` prints as JSON."""
        __tracebackhide__ = True
        return self("review", "--format", "json", *arguments, exits=exits, **options).json


def _start(command, cwd, env, stdin):
    command = [sys.executable, *command]
    done = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, timeout=TIMEOUT)
    return done.returncode, done.stdout, done.stderr


def _fork(command, cwd, env, stdin):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin)
        child = Fork(command, *streams, cwd, env)
        try:
            return child.wait(TIMEOUT), streams[1].read_bytes(), streams[2].read_bytes()
        finally:
            child.kill()
