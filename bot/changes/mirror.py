"""A bare cache of one hosted repository, holding as little history as its pull requests need."""

import errno
import hashlib
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import filelock

from bot.atomic import write_atomically
from bot.changes import mirror_use
from bot.changes.fetch import NotOnHost, Remote, fetch
from bot.changes.git import Git, is_object_id
from bot.changes.process import GitError, GitRefusal
from bot.domain.errors import InputError

REMOVED = ".removed"
"""Ends the name of a mirror that is being deleted."""

_DEPTHS = (32, 160, 1280, 10_240, 81_920, 655_360)
_PATIENCE_SECONDS = 1800
_LEFTOVERS = (
    *("*.lock", "*.tmp", "gc.pid", "refs/**/*.lock", "objects/*.lock", "objects/info/**/*.lock"),
    *("objects/pack/tmp_*", "objects/pack/.tmp-*", "objects/pack/*.keep"),
)
_NO_ROOM = re.compile(r"No space left on device|Out of diskspace|Disk quota exceeded")
_FULL_BELOW_BYTES = 1 << 20
_PULL_REF = "refs/keeneye/pull"
_NEVER_IN_A_BRANCH_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^/|[/.]$|^$")


class HeadMoved(GitError):
    """The pull request now has another head, and the one that was asked for cannot be fetched."""


class DiskFull(GitError):
    def __init__(self) -> None:
        super().__init__(
            "The disk that holds Keeneye's copy of the repository is full. Whoever runs Keeneye must make room on it."
        )


class UnrelatedHistories(InputError):
    """The head and the base branch share no commit."""


@dataclass(frozen=True)
class Fetched:
    git: Git
    head: str
    merge_base: str
    trusted: str
    """The tip of the default branch."""


@dataclass(frozen=True)
class _Pull:
    remote: Remote
    number: int
    head: str
    base_branch: str
    default_branch: str
    base_commit: str | None

    @property
    def base(self) -> str:
        return f"refs/keeneye/heads/{self.base_commit}" if self.base_commit else _branch_ref(self.base_branch)

    @property
    def kept(self) -> str:
        return f"refs/keeneye/heads/{self.head}"


class Mirror:
    """Any number of threads and processes may share one path."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._suspect = self._path / "suspect"
        self._shallow = self._path / "shallow"  # git's list of the commits at which history is cut off
        self._lock = Path(f"{self._path}.lock")
        self._wanted = self._path / "wanted"  # a file for each ref, modified when a fetch last asked for it
        self._git = Git(self._path, damage_flag=self._suspect)

    def hold(self) -> IO[bytes]:
        """The mirror is not removed until the result is closed. Hold it from before a fetch until the last read."""
        with _writing():
            return mirror_use.share(self._path)

    def fetch_pull(
        self,
        remote: Remote,
        number: int,
        head_sha: str,
        base_branch: str,
        default_branch: str,
        base_commit: str | None = None,
    ) -> Fetched:
        """Raises FetchDenied, HeadMoved or an InputError where a retry is pointless, and otherwise GitError.

        `base_commit` stands in for the base branch's tip, which after a merge would hold the change itself.
        """
        pull = _Pull(remote, number, head_sha, base_branch, default_branch, base_commit)
        _validate(pull)
        with self.hold(), self._locked():
            self._prepare()
            try:
                return self._update(pull)
            except GitRefusal as error:
                if self._is_out_of_room(error) or self._is_sound():
                    raise
            self._rebuild()
            return self._update(pull)

    def remove(self) -> bool:
        """False if it is in use, or gone already."""
        aside = self._path.with_name(f"{uuid.uuid4().hex}{REMOVED}")
        try:
            with mirror_use.alone(self._path) as alone:
                if not alone:
                    return False
                self._lock.unlink(missing_ok=True)
                self._path.rename(aside)
        except FileNotFoundError:
            return False
        shutil.rmtree(aside, ignore_errors=True)
        return True

    def drop_old_heads(self, keep_seconds: float) -> None:
        """Once a ref has gone unwanted for so long, all that have for half as long go, which makes repacking rare."""
        if max(self._ages().values(), default=0) < keep_seconds:
            return
        with mirror_use.alone(self._path) as alone, self._locked():
            self._prepare()
            ages = self._ages()
            old = {ref for ref, age in ages.items() if age >= keep_seconds / 2}
            refs = self._git.text("for-each-ref", "--format=%(refname)").split()
            deletions = "".join(f"delete {ref}\n" for ref in refs if ref in old or ref not in ages)
            self._git.run("update-ref", "--stdin", stdin=deletions.encode())
            for ref in old:
                (self._wanted / ref).unlink()
            # A reader may be on a commit that no ref leads to any more.
            self._git.run("gc", "--quiet", f"--prune={'now' if alone else '2.weeks.ago'}", timeout=_PATIENCE_SECONDS)

    def _ages(self) -> dict[str, float]:
        marks = self._wanted.glob("refs/keeneye/*/*")
        return {mark.relative_to(self._wanted).as_posix(): time.time() - mark.stat().st_mtime for mark in marks}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with _writing(), filelock.FileLock(self._lock, timeout=_PATIENCE_SECONDS, poll_interval=0.01):
            try:
                yield
            except GitError as error:
                if not self._is_out_of_room(error):
                    raise
                self._clear_leftovers()  # half a pack would keep the disk full for everyone
                raise DiskFull from error

    def _is_out_of_room(self, error: GitError) -> bool:
        # Git's complaint is lost if the file that takes it is on the same disk.
        unexplained = isinstance(error, GitRefusal) and shutil.disk_usage(self._path).free < _FULL_BELOW_BYTES
        return unexplained or bool(_NO_ROOM.search(str(error)))

    def _clear_leftovers(self) -> None:
        # We hold the only lock that counts, so whatever git left half done belongs to a process that died.
        for pattern in _LEFTOVERS:
            for leftover in self._path.glob(pattern):
                leftover.unlink(missing_ok=True)

    def _prepare(self) -> None:
        self._clear_leftovers()
        if not (self._path / "HEAD").exists() or (self._suspect.exists() and not self._is_sound()):
            self._rebuild()
        self._suspect.unlink(missing_ok=True)

    def _is_sound(self) -> bool:
        try:
            self._git.run("fsck", "--no-dangling", "--no-progress", timeout=_PATIENCE_SECONDS)
        except GitRefusal:
            return False
        return True

    def _rebuild(self) -> None:
        for entry in self._path.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name != mirror_use.IN_USE:
                entry.unlink()
        Git.create(self._path)

    def _update(self, pull: _Pull) -> Fetched:
        for ref in (pull.kept, pull.base, _branch_ref(pull.default_branch)):
            (self._wanted / ref).parent.mkdir(parents=True, exist_ok=True)
            (self._wanted / ref).touch()
        for depth in _DEPTHS:
            with self._keeping_history():
                self._fetch(pull, [f"--depth={depth}"])
            merge_base, proven = self._merge_base(pull)
            if proven:
                break
        with suppress(GitRefusal):  # in the foreground, so that it ends inside the lock
            self._git.using(config={"gc.autoDetach": "false"}).run("gc", "--auto", "--quiet", timeout=_PATIENCE_SECONDS)
        if merge_base is None:
            raise UnrelatedHistories(
                f"This pull request shares no history with {pull.base_branch!r}, so there is no change to review. "
                "Rebase it onto that branch."
            )
        trusted = self._git.text("rev-parse", "--verify", _branch_ref(pull.default_branch))
        # Fails if an object has been lost, which a fetch with nothing new to get does not notice.
        self._git.run("rev-list", "--quiet", "--objects", "--no-walk", pull.head, merge_base, trusted, "--")
        return Fetched(self._git, pull.head, merge_base, trusted)

    @contextmanager
    def _keeping_history(self) -> Iterator[None]:
        """Undoes the cuts that a fetch makes in history that is here already.

        Git cuts at the depth that it is given. Given none, it fetches all the history of a branch that forked early.
        """
        whole = set(self._git.run("rev-list", "--all").split()) - self._cut_off()
        try:
            yield
        finally:
            cut_off = self._cut_off()
            if cut_off <= whole:
                self._shallow.unlink(missing_ok=True)
            elif cut_off & whole:
                write_atomically(self._shallow, "".join(f"{commit.decode()}\n" for commit in sorted(cut_off - whole)))

    def _cut_off(self) -> set[bytes]:
        return set(self._shallow.read_bytes().split()) if self._shallow.exists() else set()

    def _fetch(self, pull: _Pull, options: list[str]) -> None:
        base = pull.base_commit or f"refs/heads/{pull.base_branch}"
        branches = {f"+{base}:{pull.base}", f"+refs/heads/{pull.default_branch}:{_branch_ref(pull.default_branch)}"}
        try:
            fetch(self._git, pull.remote, [f"+{pull.head}:{pull.kept}", *branches], options)
        except NotOnHost:
            fetch(self._git, pull.remote, [f"+refs/pull/{pull.number}/head:{_PULL_REF}", *branches], options)
            found = self._git.text("rev-parse", "--verify", _PULL_REF)
            if found != pull.head:
                raise HeadMoved(f"The pull request's head is now {found[:7]}, not {pull.head[:7]}.") from None
            self._git.run("update-ref", pull.kept, pull.head)

    def _merge_base(self, pull: _Pull) -> tuple[str | None, bool]:
        """The best answer so far, and whether it is final: no history is cut off between it and the two tips."""
        tips = pull.base, pull.head
        bases = self._git.text("merge-base", "--all", *tips, ok=(0, 1)).split()
        cut_off = self._cut_off()
        proven = not cut_off or cut_off.isdisjoint(self._git.run("rev-list", *tips, "--not", *bases, "--").split())
        return (bases[0] if bases else None), proven


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except filelock.Timeout as error:
        raise GitError("Another fetch of this repository is taking too long.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull from error
        raise GitError(f"The repository's mirror could not be written: {error.strerror}.") from error


def _validate(pull: _Pull) -> None:
    if not is_object_id(pull.head):
        raise InputError(f"{pull.head!r} is not a commit id. Give all of its hexadecimal digits.")
    for name in (pull.base_branch, pull.default_branch):
        if _NEVER_IN_A_BRANCH_NAME.search(name):
            raise InputError(f"{name!r} is not a name that git allows for a branch. Rename the branch.")


def _branch_ref(name: str) -> str:
    """By digest, because `a` and `a/b`, or on some disks `A` and `a`, cannot both be refs."""
    return f"refs/keeneye/branches/{hashlib.sha256(name.encode()).hexdigest()[:32]}"
