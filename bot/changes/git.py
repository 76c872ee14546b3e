"""Git on one repository, cut off from the machine's configuration and from this process's secrets."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from bot.changes.process import TIMEOUT_SECONDS, GitError, inherited, stream_git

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
        """A new bare repository. Its HEAD names a branch that never exists, so git finds no attributes there."""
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
        """The id, size and first `keep` bytes of each blob, from one process. A partial clone's gaps are left out."""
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
        """A partial clone may lack a file. Anywhere else, to go on without it would hide what is in it."""
        if self.damage_flag:
            self._ask_for_repair()
            raise GitError("Keeneye's copy of the repository is damaged.")

    def _ask_for_repair(self) -> None:
        if self.damage_flag:
            with suppress(OSError):
                self.damage_flag.touch()

    def _environment(self) -> dict[str, str]:
        config = {**_CONFIG, **self.config}
        env = {**inherited(), **_ENVIRONMENT, "GIT_DIR": str(self.git_dir.absolute()), **self.env}
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for number, (key, value) in enumerate(config.items()):
            env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = key, value
        return env


def is_object_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text) is not None


def decode_path(path: bytes) -> str:
    """Bytes that are not UTF-8 become `\\xe9`, so that two such names stay apart and both can go into JSON."""
    return path.decode("utf-8", errors="backslashreplace")


def _ids(ids: Iterable[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in dict.fromkeys(ids)).encode()


def _skip(output: IO[bytes], count: int) -> bool:
    """Whether that many bytes were there to skip."""
    while count and (chunk := output.read(min(count, 1 << 20))):
        count -= len(chunk)
    return count == 0
