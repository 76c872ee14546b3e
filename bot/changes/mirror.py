"""Keeps a bare copy of each hosted repository, within a disk budget.

A mirror holds as little history as its pull requests need. Its users hold a file lock, so a process that dies lets go
by itself.
"""

import errno
import hashlib
import logging
import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import filelock

from bot.atomic import write_atomically
from bot.changes.fetch import CommitNotFoundError, Remote, fetch
from bot.changes.git import Git, GitCommandError, GitError, is_object_id
from bot.domain.errors import InputError

log = logging.getLogger(__name__)

if sys.platform != "win32":
    import fcntl

IN_USE_FILE = "in-use"
"""The file in a mirror that its users lock. It was last modified when the last of them came."""

REMOVED_SUFFIX = ".removed"
"""Ends the name of a mirror that is being deleted."""

_DEPTHS = (32, 160, 1280, 10_240, 81_920, 655_360)
_TIMEOUT_SECONDS = 1800
_LEFTOVERS = (
    *("*.lock", "*.tmp", "gc.pid", "refs/**/*.lock", "objects/*.lock", "objects/info/**/*.lock"),
    *("objects/pack/tmp_*", "objects/pack/.tmp-*", "objects/pack/*.keep"),
)
_DISK_FULL = re.compile(r"No space left on device|Out of diskspace|Disk quota exceeded")
_FULL_BELOW_BYTES = 1 << 20
_PULL_REF = "refs/keeneye/pull"
_NEVER_IN_A_BRANCH_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^/|[/.]$|^$")

# The database may be on the same disk, and it is not a cache. The smaller of the two is left free.
RESERVE_BYTES, RESERVE_SHARE = 10**9, 0.05


class HeadMovedError(GitError):
    """The pull request now has another head, and the one that was asked for cannot be fetched."""


class DiskFullError(GitError):
    def __init__(self) -> None:
        super().__init__(
            "The disk that holds Keeneye's copy of the repository is full. Whoever runs Keeneye must make room on it."
        )


class UnrelatedHistoriesError(InputError):
    """The head and the base branch share no commit."""


@dataclass(frozen=True)
class FetchedPull:
    git: Git
    head: str
    merge_base: str
    trusted: str
    """The tip of the default branch."""


@dataclass(frozen=True)
class _PullRefs:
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
    """One repository's bare copy. Any number of threads and processes may share one path."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._damage_flag = self._path / "suspect"
        self._shallow = self._path / "shallow"  # git's list of the commits at which history is cut off
        self._lock = Path(f"{self._path}.lock")
        self._last_used_refs = self._path / "wanted"  # a file for each ref, touched by each fetch that asks for it
        self._git = Git(self._path, damage_flag=self._damage_flag)

    def hold(self) -> IO[bytes]:
        """Keeps the mirror from being removed until the result is closed.

        Hold it from before a fetch until the last read.
        """
        with _translate_write_errors():
            return _lock_shared(self._path)

    def fetch_pull(
        self,
        remote: Remote,
        number: int,
        head_sha: str,
        base_branch: str,
        default_branch: str,
        base_commit: str | None = None,
    ) -> FetchedPull:
        """Fetches a pull request with enough history to find its merge base.

        `base_commit` stands in for the base branch's tip, which after a merge would hold the change itself. Raises
        FetchDeniedError, HeadMovedError or an InputError where a retry is pointless, and otherwise GitError.
        """
        pull = _PullRefs(remote, number, head_sha, base_branch, default_branch, base_commit)
        _validate(pull)
        with self.hold(), self._locked():
            self._prepare()
            try:
                return self._update(pull)
            except GitCommandError as error:
                if self._is_out_of_room(error) or self._passes_fsck():
                    raise
            self._rebuild()
            return self._update(pull)

    def remove(self) -> bool:
        """Deletes the mirror. Returns False if it is in use, or gone already."""
        aside = self._path.with_name(f"{uuid.uuid4().hex}{REMOVED_SUFFIX}")
        try:
            with _try_lock_exclusive(self._path) as exclusive:
                if not exclusive:
                    return False
                self._lock.unlink(missing_ok=True)
                self._path.rename(aside)
        except FileNotFoundError:
            return False
        shutil.rmtree(aside, ignore_errors=True)
        return True

    def drop_old_heads(self, keep_seconds: float) -> None:
        """Deletes the refs that no fetch has asked for lately, and repacks.

        Once one has gone unused for `keep_seconds`, all that have for half as long go, which makes repacking rare.
        """
        if max(self._ages().values(), default=0) < keep_seconds:
            return
        with _try_lock_exclusive(self._path) as exclusive, self._locked():
            self._prepare()
            ages = self._ages()
            old = {ref for ref, age in ages.items() if age >= keep_seconds / 2}
            refs = self._git.text("for-each-ref", "--format=%(refname)").split()
            deletions = "".join(f"delete {ref}\n" for ref in refs if ref in old or ref not in ages)
            self._git.run("update-ref", "--stdin", stdin=deletions.encode())
            for ref in old:
                (self._last_used_refs / ref).unlink()
            # A reader may be on a commit that no ref leads to any more.
            self._git.run("gc", "--quiet", f"--prune={'now' if exclusive else '2.weeks.ago'}", timeout=_TIMEOUT_SECONDS)

    def _ages(self) -> dict[str, float]:
        marks = self._last_used_refs.glob("refs/keeneye/*/*")
        return {mark.relative_to(self._last_used_refs).as_posix(): time.time() - mark.stat().st_mtime for mark in marks}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with _translate_write_errors(), filelock.FileLock(self._lock, timeout=_TIMEOUT_SECONDS, poll_interval=0.01):
            try:
                yield
            except GitError as error:
                if not self._is_out_of_room(error):
                    raise
                self._clear_leftovers()  # half a pack would keep the disk full for everyone
                raise DiskFullError from error

    def _is_out_of_room(self, error: GitError) -> bool:
        # Git's complaint is lost if the file that takes it is on the same disk.
        unexplained = isinstance(error, GitCommandError) and shutil.disk_usage(self._path).free < _FULL_BELOW_BYTES
        return unexplained or bool(_DISK_FULL.search(str(error)))

    def _clear_leftovers(self) -> None:
        # We hold the only lock that counts, so whatever git left half done belongs to a process that died.
        for pattern in _LEFTOVERS:
            for leftover in self._path.glob(pattern):
                leftover.unlink(missing_ok=True)

    def _prepare(self) -> None:
        self._clear_leftovers()
        if not (self._path / "HEAD").exists() or (self._damage_flag.exists() and not self._passes_fsck()):
            self._rebuild()
        self._damage_flag.unlink(missing_ok=True)

    def _passes_fsck(self) -> bool:
        try:
            self._git.run("fsck", "--no-dangling", "--no-progress", timeout=_TIMEOUT_SECONDS)
        except GitCommandError:
            return False
        return True

    def _rebuild(self) -> None:
        for entry in self._path.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name != IN_USE_FILE:
                entry.unlink()
        Git.create(self._path)

    def _update(self, pull: _PullRefs) -> FetchedPull:
        for ref in (pull.kept, pull.base, _branch_ref(pull.default_branch)):
            (self._last_used_refs / ref).parent.mkdir(parents=True, exist_ok=True)
            (self._last_used_refs / ref).touch()
        for depth in _DEPTHS:
            with self._keeping_history():
                self._fetch(pull, [f"--depth={depth}"])
            merge_base, proven = self._merge_base(pull)
            if proven:
                break
        with suppress(GitCommandError):  # in the foreground, so that it ends inside the lock
            self._git.using(config={"gc.autoDetach": "false"}).run("gc", "--auto", "--quiet", timeout=_TIMEOUT_SECONDS)
        if merge_base is None:
            raise UnrelatedHistoriesError(
                f"This pull request shares no history with {pull.base_branch!r}, so there is no change to review. "
                "Rebase it onto that branch."
            )
        trusted = self._git.text("rev-parse", "--verify", _branch_ref(pull.default_branch))
        # Fails if an object has been lost, which a fetch with nothing new to get does not notice.
        self._git.run("rev-list", "--quiet", "--objects", "--no-walk", pull.head, merge_base, trusted, "--")
        return FetchedPull(self._git, pull.head, merge_base, trusted)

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

    def _fetch(self, pull: _PullRefs, options: list[str]) -> None:
        base = pull.base_commit or f"refs/heads/{pull.base_branch}"
        branches = {f"+{base}:{pull.base}", f"+refs/heads/{pull.default_branch}:{_branch_ref(pull.default_branch)}"}
        try:
            fetch(self._git, pull.remote, [f"+{pull.head}:{pull.kept}", *branches], options)
        except CommitNotFoundError:
            fetch(self._git, pull.remote, [f"+refs/pull/{pull.number}/head:{_PULL_REF}", *branches], options)
            found = self._git.text("rev-parse", "--verify", _PULL_REF)
            if found != pull.head:
                raise HeadMovedError(f"The pull request's head is now {found[:7]}, not {pull.head[:7]}.") from None
            self._git.run("update-ref", pull.kept, pull.head)

    def _merge_base(self, pull: _PullRefs) -> tuple[str | None, bool]:
        """Returns the best merge base so far, and whether it is final.

        It is final if no history is cut off between it and the two tips.
        """
        tips = pull.base, pull.head
        bases = self._git.text("merge-base", "--all", *tips, ok=(0, 1)).split()
        cut_off = self._cut_off()
        proven = not cut_off or cut_off.isdisjoint(self._git.run("rev-list", *tips, "--not", *bases, "--").split())
        return (bases[0] if bases else None), proven


def mirrors_in(folder: Path) -> list[Path]:
    """Lists the mirrors in a folder, the least recently used first."""
    return sorted((path for path in folder.glob("*.git") if path.stem.isdecimal() and path.is_dir()), key=_last_used)


def trim_to_budget(folder: Path, budget_bytes: float, keep_seconds: float, unwanted: Container[Path] = ()) -> None:
    """Removes unwanted and long unused mirrors, then the least recently used until the rest fit the budget.

    A mirror that is in use stays, whatever that does to the budget.
    """
    for remains in folder.glob(f"*{REMOVED_SUFFIX}"):
        shutil.rmtree(remains, ignore_errors=True)
    sizes = {}
    for path in mirrors_in(folder):
        if (path in unwanted or _last_used(path) < time.time() - keep_seconds) and _remove(path):
            continue
        try:
            Mirror(path).drop_old_heads(keep_seconds)
        except (GitError, OSError) as error:
            log.warning("The mirror %s could not be tidied: %s", path, error)
        sizes[path] = _disk_usage(path)
    excess = max(sum(sizes.values()) - budget_bytes, _shortfall(folder)) if sizes else 0
    for path, size in sizes.items():
        if excess > 0 and _remove(path):
            excess -= size


def remove_idle(paths: Iterable[Path]) -> int:
    return sum(map(_remove, paths))


@contextmanager
def _translate_write_errors() -> Iterator[None]:
    try:
        yield
    except filelock.Timeout as error:
        raise GitError("Another fetch of this repository is taking too long.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError from error
        raise GitError(f"The repository's mirror could not be written: {error.strerror}.") from error


def _validate(pull: _PullRefs) -> None:
    if not is_object_id(pull.head):
        raise InputError(f"{pull.head!r} is not a commit id. Give all of its hexadecimal digits.")
    for name in (pull.base_branch, pull.default_branch):
        if _NEVER_IN_A_BRANCH_NAME.search(name):
            raise InputError(f"{name!r} is not a name that git allows for a branch. Rename the branch.")


def _branch_ref(name: str) -> str:
    """Names a branch's ref by a digest, because `a` and `a/b`, or on some disks `A` and `a`, cannot both be refs."""
    return f"refs/keeneye/branches/{hashlib.sha256(name.encode()).hexdigest()[:32]}"


def _remove(path: Path) -> bool:
    try:
        removed = Mirror(path).remove()
    except OSError as error:
        log.warning("The mirror %s could not be removed: %s", path, error)
        return False
    if removed:
        log.info("Removed the mirror %s.", path)
    return removed


def _shortfall(folder: Path) -> float:
    disk = shutil.disk_usage(folder)
    return min(RESERVE_BYTES, disk.total * RESERVE_SHARE) - disk.free


def _disk_usage(path: Path) -> int:
    """Returns a folder's size in bytes, with each file rounded up to 4 kB.

    Most of git's files are far smaller than the room that they take.
    """
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(FileNotFoundError):
                total += -(-Path(folder, name).lstat().st_size // 4096) * 4096
    return total


def _lock_shared(mirror: Path) -> IO[bytes]:
    """Keeps the mirror from being removed until the result is closed. Waits for an exclusive lock to end."""
    while True:
        mirror.mkdir(parents=True, exist_ok=True)
        try:
            file = (mirror / IN_USE_FILE).open("a+b")
        except FileNotFoundError:  # it was removed this very moment
            continue
        if sys.platform != "win32":
            fcntl.flock(file, fcntl.LOCK_SH)
        if _is_current(file, mirror):
            os.utime(mirror / IN_USE_FILE)
            return file
        file.close()


@contextmanager
def _try_lock_exclusive(mirror: Path) -> Iterator[bool]:
    """Locks everyone else out if nobody is using the mirror, and yields whether it did. Never waits."""
    # Opened for writing, or NFS would refuse the lock.
    with (mirror / IN_USE_FILE).open("a+b") as file:
        yield _try_flock(file) and _is_current(file, mirror)


def _last_used(mirror: Path) -> float:
    try:
        return (mirror / IN_USE_FILE).stat().st_mtime
    except FileNotFoundError:
        return 0


def _try_flock(file: IO[bytes]) -> bool:
    if sys.platform == "win32":  # it has no shared locks, so any mirror may be in use
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_current(file: IO[bytes], mirror: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), (mirror / IN_USE_FILE).stat())
    except FileNotFoundError:
        return False
