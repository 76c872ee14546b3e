"""Resolves refs and settings in the user's own repository, with commands that write nothing and start no program."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.changes.git import GitCommandError, inherited_env, stream_git
from bot.domain.errors import InputError

_DEFAULT_BRANCHES = (
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
)
# The user's own configuration applies here, for the sake of safe.directory and the global ignore file.
_USER_VARIABLES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "SUDO_UID", "GIT_CEILING_DIRECTORIES")
_OVERRIDES = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1"}


class NotARepositoryError(InputError):
    """The folder is not inside a git repository."""


@dataclass(frozen=True)
class Revision:
    name: str
    commit: str


@dataclass(frozen=True)
class Checkout:
    folder: Path
    """Where the user stands, which may be below the root."""
    root: Path | None
    """None for a bare repository."""
    git_dir: Path
    common_dir: Path
    """Differs from `git_dir` in a linked worktree."""
    object_format: str

    @classmethod
    def find(cls, folder: Path) -> "Checkout":
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give --repo the folder of a git checkout.")
        folder = folder.resolve()
        try:
            facts = _run_git(folder, ["rev-parse", "--is-inside-work-tree", "--show-object-format", "--show-cdup"])
        except GitCommandError as error:
            raise _cannot_open(folder, error.stderr) from error
        inside, object_format, *up = facts.split("\n")
        git_dir, common_dir = (folder / _run_git(folder, ["rev-parse", f]) for f in ("--git-dir", "--git-common-dir"))
        root = folder.joinpath(*up).resolve() if inside == "true" else None
        return cls(folder, root, git_dir.resolve(), common_dir.resolve(), object_format)

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def commit(self, ref: str) -> str | None:
        # In two steps, because a suffix would become part of a search such as `:/fix`.
        found = self._verify(ref) if ref and "\0" not in ref else None
        return self._verify(f"{found}^{{commit}}") if found and not found.startswith("^") else None

    def resolve(self, ref: str, option: str) -> Revision:
        if commit := self.commit(ref):
            return Revision(ref, commit)
        if ".." in ref:
            fix = "Give the two ends of a range as --base and --head."
        elif self.commit(f"refs/remotes/origin/{ref}"):
            fix = f"Did you mean origin/{ref}?"
        else:
            fix = "Check its spelling with `git branch --all`, or fetch it first."
        raise InputError(f"{option} {ref!r} is not a branch, tag or commit in this repository. {fix}")

    def default_branch(self) -> Revision | None:
        for ref in _DEFAULT_BRANCHES if self.root else (*_DEFAULT_BRANCHES, "HEAD"):
            if commit := self.commit(ref):
                return Revision(self._branch_behind(ref) or ref.split("/", 2)[-1], commit)
        return None

    def target_branch(self, base: Revision) -> str:
        """Returns the branch that a pull request against `base` would name.

        For a tag or a commit, that is the default branch.
        """
        full = self._verify(base.name, "--symbolic-full-name")
        if branch := re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", full):
            return branch[1]
        default = self.default_branch()
        return default.name.removeprefix("origin/") if default else ""

    def current(self) -> Revision | None:
        """Returns what is checked out, or None before the first commit."""
        commit = self.commit("HEAD")
        return Revision(self._branch_behind("HEAD") or commit[:7], commit) if commit else None

    def is_on_remote(self, commit: str, remote: str) -> bool:
        """Whether a branch of that remote held the commit when it was last fetched."""
        return not _run_git(self.folder, ["rev-list", "--max-count=1", commit, "--not", f"--remotes={remote}", "--"])

    def settings(self) -> dict[str, str]:
        """Returns git's configuration as it applies here."""
        rows = (row.partition("\n") for row in _run_git(self.folder, ["config", "--list", "-z"]).split("\0"))
        return {key: value if has_value else "true" for key, has_value, value in rows if key}

    def _branch_behind(self, ref: str) -> str:
        return _run_git(self.folder, ["symbolic-ref", "--quiet", "--short", ref], ok=(0, 1))

    def _verify(self, ref: str, *options: str) -> str:
        # Resolving `:path` reads the index, which would start the file system monitor.
        args = ["-c", "core.fsmonitor=false", "rev-parse", "--quiet", "--verify", *options, "--end-of-options", ref]
        try:
            return _run_git(self.folder, args)
        except GitCommandError:
            return ""


def _run_git(folder: Path, args: Sequence[str], ok: Container[int] = (0,)) -> str:
    env = inherited_env(*_USER_VARIABLES, *(name for name in os.environ if name.startswith("GIT_CONFIG_"))) | _OVERRIDES
    with stream_git(args, cwd=folder, env=env, ok=ok) as output:
        return os.fsdecode(output.read()).removesuffix("\n")


def _cannot_open(folder: Path, stderr: str) -> InputError:
    if "not a git repository" in stderr:
        return NotARepositoryError(
            f"{folder} is not in a git repository. Run this in a checkout, or name one with --repo."
        )
    return InputError(f"Git will not open {folder}: {stderr}")
