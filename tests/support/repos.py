"""Real git repositories for tests, described as dictionaries from path to content."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.snapshot import GitSnapshot

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "maintenance.auto",  # or each commit would start one more process
    "GIT_CONFIG_VALUE_0": "false",
    "GIT_AUTHOR_NAME": "Dev",
    "GIT_AUTHOR_EMAIL": "dev@example.com",
    "GIT_COMMITTER_NAME": "Dev",
    "GIT_COMMITTER_EMAIL": "dev@example.com",
}


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Submodule:
    sha: str = "1" * 40


@dataclass(frozen=True)
class Executable:
    content: str | bytes


def make_change(tmp_path, base, head):
    """`head` is applied on top of `base`. A value is text, bytes, one of the classes above, or None to delete."""
    repo = BareRepo(tempfile.mkdtemp(suffix=".git", dir=tmp_path))
    return load_change(Git(repo.path), *repo.commits("main", [base, head]))


def make_snapshot(tmp_path, files):
    repo = BareRepo(tempfile.mkdtemp(suffix=".git", dir=tmp_path))
    return GitSnapshot(Git(repo.path), repo.commit("main", files))


class _Repo:
    def __init__(self, path, *init_options, branch="main"):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--template=", f"--initial-branch={branch}", *init_options)

    def raw(self, *args, stdin=b"", check=True):
        done = subprocess.run(["git", *args], cwd=self.path, env=GIT_ENV, input=stdin, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr.decode(errors="replace")
        return done.stdout

    def git(self, *args):
        """What git printed, untouched."""
        return self.raw(*args).decode(errors="replace")

    def sha(self, ref="HEAD"):
        return self.git("rev-parse", "--verify", ref).strip()


class BareRepo(_Repo):
    def __init__(self, path, branch="main"):
        super().__init__(path, "--bare", branch=branch)
        self._clock = 1_700_000_000

    def commit(self, branch, files, *, parents=()):
        """Points `branch` at a new commit, which is a root unless `parents` are given, and returns its id."""
        return self.commits(branch, [files], parents=parents)[0]

    def commits(self, branch, steps, *, parents=()):
        """One commit for each dictionary of `steps`, each on top of the one before."""
        return self.import_commits(f"refs/heads/{branch}", steps, [self.sha(parent) for parent in parents])

    def import_commits(self, ref, steps, parent_ids):
        script = []
        for mark, files in enumerate(steps, 1):
            self._clock += 1
            script.append(f"commit {ref}\nmark :{mark}\n".encode())
            script.append(f"committer Dev <dev@example.com> {self._clock} +0000\n".encode() + _data("Change"))
            if mark == 1:
                script += (f"{'merge' if n else 'from'} {sha}\n".encode() for n, sha in enumerate(parent_ids))
            script += (_file_command(path, value) for path, value in _deletions_first(files))
            script.append(f"\nget-mark :{mark}\n".encode())
        return self.raw("fast-import", "--quiet", "--force", stdin=b"".join(script)).decode().split()


class Checkout(_Repo):
    """A working tree that starts on `main`, with no commits."""

    def write(self, files):
        """Changes the working tree and stages nothing, except a submodule, which exists only in the index."""
        for name, value in _deletions_first(files):
            path = self.path / name
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            if value is None:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            match value:
                case Symlink(target):
                    path.symlink_to(target)
                case Submodule(sha):
                    path.mkdir()
                    self.git("update-index", "--add", "--cacheinfo", f"160000,{sha},{name}")
                case Executable(content):
                    path.write_bytes(_bytes(content))
                    path.chmod(0o755)
                case _:
                    path.write_bytes(_bytes(value))

    def commit(self, files=None, message="Change"):
        """Writes `files`, commits everything in the working tree, and returns the commit's id."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.sha()

    def branch(self, name):
        """Creates a branch here and switches to it."""
        self.git("switch", "--quiet", "--create", name)

    def switch(self, name):
        self.git("switch", "--quiet", name)


def _deletions_first(files):
    return sorted(files.items(), key=lambda item: item[1] is not None)


def _file_command(path, value):
    quoted = b'"%s"' % b"".join(b"\\%03o" % byte for byte in _bytes(path))
    match value:
        case None:
            return b"D %s\n" % quoted
        case Submodule(sha):
            return b"M 160000 %s %s\n" % (sha.encode(), quoted)
        case Symlink(target):
            return b"M 120000 inline %s\n" % quoted + _data(target)
        case Executable(content):
            return b"M 100755 inline %s\n" % quoted + _data(content)
        case _:
            return b"M 100644 inline %s\n" % quoted + _data(value)


def _data(content):
    content = _bytes(content)
    return b"data %d\n%s\n" % (len(content), content)


def _bytes(content):
    return content.encode() if isinstance(content, str) else content
