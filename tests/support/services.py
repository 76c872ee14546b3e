"""Private Redis and PostgreSQL servers on loopback, which can be restarted on the same address, and a browser."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import asyncpg
import pytest

from tests.support.network import write_certificate
from tests.support.processes import Process, free_port
from tests.support.schema import migrate, run_in_own_loop

# Debian, Homebrew and Red Hat all keep the server's programs off the PATH.
POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "usr/pgsql-*/bin",
)
CHROMIUM_PROGRAMS = (
    "chromium",
    "google-chrome",
    "chromium-browser",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def missing():
    """The services whose programs are not installed."""
    programs = {"redis": _redis_program(), "postgresql": _postgres_folder(), "chromium": _chromium_program()}
    return [name for name, found in programs.items() if not found]


@contextmanager
def chromium():
    """The system's own, so that Playwright downloads none."""
    from playwright.sync_api import sync_playwright

    program = _chromium_program() or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


def _chromium_program():
    return next(filter(None, map(shutil.which, CHROMIUM_PROGRAMS)), None)


def _redis_program():
    return shutil.which("redis-server") or shutil.which("valkey-server")


def _postgres_folder():
    folders = [folder for pattern in POSTGRES_FOLDERS for folder in sorted(Path("/").glob(pattern), reverse=True)]
    if on_path := shutil.which("initdb"):
        folders.append(Path(on_path).resolve().parent)
    return next((folder for folder in folders if (folder / "initdb").exists()), None)


class Redis:
    """Keeps nothing on disk, so `stop()` and `start()` also empty it."""

    def __init__(self, folder):
        self._program = _redis_program() or pytest.skip("Redis is not installed")
        self._folder = folder
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = Process(command, self._folder / "redis.log", cwd=self._folder)
        self._process.wait_until(lambda: self._ask("PING") == "+PONG")

    def stop(self):
        self._process.kill()

    def flush(self):
        assert self._ask("FLUSHALL") == "+OK"

    def _ask(self, command):
        try:
            with socket.create_connection(("127.0.0.1", self._port), timeout=5) as connection:
                connection.sendall(f"{command}\r\n".encode())
                return connection.recv(64).decode().strip()
        except OSError:
            return None


class Postgres:
    def __init__(self, durable=False, tls=False):
        self._shortcuts = [] if durable else ["--fsync=off", "--full_page_writes=off", "--shared_buffers=16MB"]
        self._programs = _postgres_folder() or pytest.skip("PostgreSQL is not installed")
        self._port = free_port()
        self._address = ["--host=127.0.0.1", f"--port={self._port}", "--username=keeneye"]
        self._numbers = itertools.count(1)
        # Not pytest's temporary folder, which no other user may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="keeneye-postgres-"))
        self._options = {"cwd": self._folder, "env": {"LC_ALL": "C"}}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if tls:
            self.certificate = write_certificate(self._folder / "server.pem")
            self.certificate.chmod(0o600)
            os.chown(self.certificate, self._folder.stat().st_uid, -1)
            self._shortcuts += ["--ssl=on", f"--ssl_cert_file={self.certificate}", f"--ssl_key_file={self.certificate}"]
            self._shortcuts += [f"--ssl_ca_file={self.certificate}"]  # so that it asks for a client's certificate
        self._require("initdb", "--pgdata=data", "--username=keeneye", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self._version = int((self._folder / "data/PG_VERSION").read_text())
        self.start()

    def create_database(self, migrated=False):
        """The URL of a new, empty database, as an operator would write it."""
        name = f"test_{next(self._numbers)}"
        strategy = "STRATEGY FILE_COPY" if self._version >= 15 else ""  # the quicker one, and before 15 the only one
        self._execute(f"CREATE DATABASE {name} TEMPLATE {self._template if migrated else 'template1'} {strategy}")
        return f"postgresql://keeneye@127.0.0.1:{self._port}/{name}"

    @cached_property
    def _template(self):
        migrate(url := self.create_database())
        return url.rpartition("/")[2]

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} (FORCE)")

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self._port)]
        command += ["--unix_socket_directories=", *self._shortcuts]
        self._process = Process(command, self._folder / "postgres.log", **self._options)
        self._process.wait_until(lambda: self._run("pg_isready", *self._address, "--dbname=postgres").returncode == 0)

    def stop(self):
        self._process.stop(signal.SIGINT)  # SIGTERM would wait for every client to leave

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _execute(self, statement):
        async def execute():
            connection = await asyncpg.connect(f"postgresql://keeneye@127.0.0.1:{self._port}/postgres", ssl=False)
            try:
                await connection.execute(statement)
            finally:
                await connection.close()

        run_in_own_loop(execute())

    def _run(self, program, *arguments):
        return subprocess.run([self._programs / program, *arguments], capture_output=True, text=True, **self._options)

    def _require(self, program, *arguments):
        done = self._run(program, *arguments)
        assert done.returncode == 0, f"{program} failed: {done.stderr}"
