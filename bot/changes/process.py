"""Runs one git process under a deadline, and turns its failure into a message that is safe to show."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

TIMEOUT_SECONDS = 120.0
_MAX_COMPLAINT_CHARS = 600


class GitError(Exception):
    """Git failed, and another try may succeed. The message holds no credential and is safe to show."""


class GitTimeout(GitError):
    """Git was stopped at its deadline."""


class GitRefusal(GitError):
    """Git ran to its end and reported a failure."""

    def __init__(self, command: str, complaint: str) -> None:
        super().__init__(f"git {command} failed: {complaint or 'it gave no reason'}")
        self.complaint = complaint


@contextmanager
def stream_git(
    args: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float = TIMEOUT_SECONDS,
    ok: Container[int] = (0,),
    on_stderr: Callable[[bytes], None] = lambda _: None,
) -> Iterator[IO[bytes]]:
    """Git's output as it comes. A reader that stops before the end stops git, and that is no failure."""
    with ExitStack() as stack:
        try:
            # Files rather than pipes, so that neither side can block the other.
            given, errors = stack.enter_context(TemporaryFile()), stack.enter_context(TemporaryFile())
            given.write(stdin)
            given.seek(0)
            process = subprocess.Popen(
                ["git", *args], cwd=cwd, env=env, stdin=given, stdout=subprocess.PIPE, stderr=errors,
                start_new_session=True,
            )  # fmt: skip
        except OSError as error:
            hint = " Install git and put it on the PATH." if error.filename == "git" else ""
            raise GitError(f"git could not be started: {error.strerror}.{hint}") from error
        stack.enter_context(process)
        stack.callback(_stop, process)
        expired = stack.enter_context(_deadline(process, timeout))
        assert process.stdout is not None
        yield process.stdout
        abandoned = bool(process.stdout.read(1))
        succeeded = abandoned or process.wait() in ok
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 16_384))
        on_stderr(stderr := errors.read())
        if succeeded:
            return
        if expired.is_set():
            raise GitTimeout(f"git {args[0]} did not finish within {timeout:g} seconds.")
        raise GitRefusal(args[0], _presentable(stderr, env))


def inherited(*names: str) -> dict[str, str]:
    """The named variables of this process, and those without which no program runs."""
    return {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TMPDIR", *names) if name in os.environ}


@contextmanager
def _deadline(process: subprocess.Popen[bytes], seconds: float) -> Iterator[threading.Event]:
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _stop(process)

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is not None:
        return
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)  # A fetch has children of its own.


def _presentable(stderr: bytes, env: Mapping[str, str]) -> str:
    # What a server says may echo the request, so its lines are left out.
    lines = (line for line in stderr.decode(errors="replace").split("\n") if not line.startswith(("remote:", "hint:")))
    text = " ".join(re.sub(r"^(fatal|error): ", "", line) for line in lines)
    if git_dir := env.get("GIT_DIR"):
        text = text.replace(git_dir, "<repository>")
    text = re.sub(r"://[^/\s]*@", "://", text)
    text = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
    return text if len(text) <= _MAX_COMPLAINT_CHARS else f"…{text[-_MAX_COMPLAINT_CHARS:]}"
