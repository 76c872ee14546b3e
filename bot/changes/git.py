"""Runs git under a deadline, cut off from the machine's configuration and from this process's secrets.

A failure becomes a `GitError` whose message is safe to show. Throwaway trees name their files by number, so that no
real path, mode or attribute affects a diff or a search.
"""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

TIMEOUT_SECONDS = 120.0
_MAX_STDERR_CHARS = 600

_ENVIRONMENT = {
    "HOME": os.devnull,
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.bigFileThreshold": "16m",  # Larger blobs are streamed, not held.
    "credential.helper": "",
}
_DAMAGE = re.compile(rb"corrupt|inflate|unable to (read|unpack|stream)|bad (packed )?object|is empty")
_NOT_SEARCHED = re.compile(rb"': unable to read [0-9a-f]{40,}$", re.MULTILINE)  # git grep goes on, and succeeds


class GitError(Exception):
    """Git failed, and another try may succeed. The message holds no credential and is safe to show."""


class GitTimeoutError(GitError):
    """Git was stopped at its deadline."""


class GitCommandError(GitError):
    """Git ran to its end and reported a failure."""

    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {stderr or 'it gave no reason'}")
        self.stderr = stderr


@dataclass(frozen=True)
class Git:
    git_dir: Path
    """A bare repository, or a checkout's `.git` folder."""
    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Passed in the environment, so a credential here reaches no command line and no file."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    damage_flag: Path | None = None
    """For a repository that should lack nothing. A lost object is then an error, and this file asks for repair."""

    @classmethod
    def create(cls, git_dir: Path, object_format: str = "sha1") -> "Git":
        """Creates a bare repository. Its HEAD names a branch that never exists, so git finds no attributes there."""
        git_dir.mkdir(parents=True, exist_ok=True)
        git = cls(git_dir)
        git.run("init", "--bare", "--template=", "--initial-branch=unborn", f"--object-format={object_format}")
        return git

    def using(self, *, config: Mapping[str, str] | None = None, env: Mapping[str, str] | None = None) -> "Git":
        return replace(self, config={**self.config, **(config or {})}, env={**self.env, **(env or {})})

    @contextmanager
    def stream(
        self, *args: str, stdin: bytes = b"", timeout: float = TIMEOUT_SECONDS, ok: Container[int] = (0,)
    ) -> Iterator[IO[bytes]]:
        cwd = Path(self.env.get("GIT_WORK_TREE", self.git_dir))
        with stream_git(
            args, cwd=cwd, env=self._environment(), stdin=stdin, timeout=timeout, ok=ok, on_stderr=self._note_damage
        ) as output:
            yield output

    def run(self, *args: str, stdin: bytes = b"", timeout: float = TIMEOUT_SECONDS, ok: Container[int] = (0,)) -> bytes:
        with self.stream(*args, stdin=stdin, timeout=timeout, ok=ok) as output:
            return output.read()

    def text(self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> str:
        return self.run(*args, stdin=stdin, ok=ok).decode(errors="replace").strip()

    def has_commit(self, sha: str) -> bool:
        return is_object_id(sha) and self.text("cat-file", "--batch-check=%(objecttype)", stdin=_ids([sha])) == "commit"

    def blobs(self, ids: Iterable[str], keep: int) -> Iterator[tuple[str, int, bytes]]:
        """Yields the id, size and first `keep` bytes of each blob. A partial clone's gaps are left out."""
        if not (wanted := _ids(ids)):
            return
        with self.stream("cat-file", "--batch", "--buffer", stdin=wanted) as output:
            while header := output.readline().split():
                if len(header) != 3:
                    self._note_loss()
                    continue
                size = int(header[2])
                start = output.read(min(size, keep))
                if not _skip(output, size - len(start) + 1):
                    break
                yield header[0].decode(), size, start

    def _note_damage(self, stderr: bytes) -> None:
        if _NOT_SEARCHED.search(stderr):
            self._note_loss()
        elif _DAMAGE.search(stderr):
            self._ask_for_repair()

    def _note_loss(self) -> None:
        """Raises GitError for a missing object, unless this may be a partial clone.

        To go on without a file would hide what is in it.
        """
        if self.damage_flag:
            self._ask_for_repair()
            raise GitError("Keeneye's copy of the repository is damaged.")

    def _ask_for_repair(self) -> None:
        if self.damage_flag:
            with suppress(OSError):
                self.damage_flag.touch()

    def _environment(self) -> dict[str, str]:
        config = {**_CONFIG, **self.config}
        env = {**inherited_env(), **_ENVIRONMENT, "GIT_DIR": str(self.git_dir.absolute()), **self.env}
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for number, (key, value) in enumerate(config.items()):
            env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = key, value
        return env


@dataclass(frozen=True)
class NumberedTrees:
    git: Git
    """Sees the repository's objects and those that are added here."""
    folder: Path

    def store(self, contents: Iterable[bytes]) -> list[str]:
        """Adds each as a blob, holding one at a time, and returns their ids."""
        paths = []
        for number, content in enumerate(contents):
            paths.append(path := self.folder / f"content-{number}")
            path.write_bytes(content)
        listing = b"".join(bytes(path) + b"\n" for path in paths)
        options = ("-w", "--no-filters", "--stdin-paths")
        return self.git.text("hash-object", *options, stdin=listing).split() if paths else []

    def tree(self, blobs: Sequence[str | None]) -> str:
        """Writes a tree in which each blob is named by its index, and returns its id."""
        rows = "".join(f"100644 blob {blob}\t{number:09}\n" for number, blob in enumerate(blobs) if blob)
        return self.git.text("mktree", "--missing", stdin=rows.encode())


@contextmanager
def numbered_trees(git: Git) -> Iterator[NumberedTrees]:
    """Opens a temporary object store on top of `git`'s. Nothing is written to the repository itself."""
    with TemporaryDirectory(prefix="keeneye-") as objects:
        alternates = Path(objects, "info", "alternates")
        alternates.parent.mkdir()
        alternates.write_bytes(bytes(git.git_dir.absolute() / "objects"))
        yield NumberedTrees(git.using(env={"GIT_OBJECT_DIRECTORY": objects}), Path(objects))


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
    """Runs git and yields its output as it comes. A reader that stops early stops git, and that is no failure."""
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
            raise GitTimeoutError(f"git {args[0]} did not finish within {timeout:g} seconds.")
        raise GitCommandError(args[0], _sanitise_stderr(stderr, env))


def inherited_env(*names: str) -> dict[str, str]:
    """Returns the named variables of this process, and those without which no program runs."""
    return {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TMPDIR", *names) if name in os.environ}


def is_object_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text) is not None


def decode_path(path: bytes) -> str:
    """Decodes a path, with `\\xe9` for a byte that is not UTF-8.

    Two such names stay apart, and both can go into JSON.
    """
    return path.decode("utf-8", errors="backslashreplace")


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


def _sanitise_stderr(stderr: bytes, env: Mapping[str, str]) -> str:
    # What a server says may echo the request, so its lines are left out.
    lines = (line for line in stderr.decode(errors="replace").split("\n") if not line.startswith(("remote:", "hint:")))
    text = " ".join(re.sub(r"^(fatal|error): ", "", line) for line in lines)
    if git_dir := env.get("GIT_DIR"):
        text = text.replace(git_dir, "<repository>")
    text = re.sub(r"://[^/\s]*@", "://", text)
    text = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
    return text if len(text) <= _MAX_STDERR_CHARS else f"…{text[-_MAX_STDERR_CHARS:]}"


def _ids(ids: Iterable[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in dict.fromkeys(ids)).encode()


def _skip(output: IO[bytes], count: int) -> bool:
    """Skips `count` bytes, and returns whether that many were there."""
    while count and (chunk := output.read(min(count, 1 << 20))):
        count -= len(chunk)
    return count == 0
