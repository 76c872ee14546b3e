"""Loads the change that `keeneye review` means: a branch, uncommitted work or a diff. The checkout is only read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from bot.changes import history
from bot.changes.change import Change
from bot.changes.checkout import Checkout, NotARepositoryError, Revision
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.patch_apply import change_from_hunks, change_in_repository
from bot.changes.patch_file import ParsedDiff, read_patch_file
from bot.changes.scratch import WorkingTree, capture_working_tree, empty_tree, scratch_repository
from bot.changes.snapshot import GitSnapshot, Snapshot
from bot.domain.errors import InputError
from bot.domain.intent import Intent
from bot.domain.report import SkippedFile

WORKTREE = "worktree"
"""As the policy, it means the files as they now are on disk."""
MIN_COMMIT_ID_CHARS = 4  # git takes no shorter abbreviation


@dataclass(frozen=True)
class LocalChange:
    change: Change
    trusted: Snapshot
    """Where the policy is read from."""
    intent: Intent
    base_branch: str
    """Where the change would be merged. Empty before the first commit, and outside a repository."""
    root: Path | None
    """The top of the working tree, if there is one."""
    label: str
    """Such as "topic and uncommitted work against main"."""
    branch: str
    """The head's name. Empty before the first commit, outside a repository, and where no branch is checked out."""
    earlier_versions: Callable[[str], Iterator[bytes]]
    """What the file at a path held before it was as in `trusted`, newest first."""
    hunks_only: bool = False
    """The diff fits no tree here, so the snapshots hold only the lines that it shows."""
    left_out: tuple[SkippedFile, ...] = ()
    """See `WorkingTree.left_out`."""
    uncommitted: bool = False
    """It is a branch with work that has no commit, and so no message, yet."""


@contextmanager
def local_change(
    repo: Path, base: str | None = None, head: str | None = None, diff: bytes | None = None, policy: str | None = None
) -> Iterator[LocalChange]:
    """Loads the change that the options name. Its snapshots can be read until the block ends."""
    patch_file = None if diff is None else read_patch_file(diff)
    try:
        checkout = Checkout.find(repo)
    except NotARepositoryError:
        if patch_file is None or (base, head, policy) != (None, None, None):
            raise
        checkout = None
    with scratch_repository(checkout) as git:
        if checkout:
            loader = _LocalChangeLoader(git, checkout, base, head, policy)
            yield loader.branch() if patch_file is None else loader.diff(patch_file)
        else:
            assert patch_file is not None
            yield _without_repository(git, patch_file)


@contextmanager
def worktree_snapshot(folder: Path) -> Iterator[Snapshot]:
    """Captures the working tree that holds `folder`, from its root, without the files that git ignores."""
    checkout = Checkout.find(folder)
    with scratch_repository(checkout) as git:
        yield GitSnapshot(git, capture_working_tree(git, checkout).tree)


@contextmanager
def open_default_branch(folder: Path) -> Iterator[history.Branch]:
    checkout = Checkout.find(folder)
    if (branch := checkout.default_branch()) is None:
        raise InputError(
            "There is no origin/HEAD, main or master to compare with. Run `git remote set-head origin -a`."
        )
    with scratch_repository(checkout) as git:
        yield history.Branch(git, branch.commit)


def _without_repository(git: Git, patch_file: ParsedDiff) -> LocalChange:
    return LocalChange(
        change=change_from_hunks(git, patch_file.patches),
        trusted=GitSnapshot(git, empty_tree(git)),
        intent=history.intent_of(patch_file.messages),
        base_branch="",
        root=None,
        label="the diff",
        branch="",
        earlier_versions=lambda _: iter(()),
        hunks_only=bool(patch_file.patches),
    )


class _LocalChangeLoader:
    """Resolves the user's options in one checkout."""

    def __init__(self, git: Git, checkout: Checkout, base: str | None, head: str | None, policy: str | None) -> None:
        self._git = git
        self._checkout = checkout
        self._current = checkout.current()
        self._base = checkout.default_branch() if base is None else checkout.resolve(base, "--base")
        self._head = None if head is None else checkout.resolve(head, "--head")
        self._policy = policy

    def branch(self) -> LocalChange:
        base, tip = self._base, self._head or self._current
        if base is None and tip is not None:
            raise InputError(
                "There is no origin/HEAD, main or master to compare with. Name the base branch with --base, "
                "or review only uncommitted work with --base HEAD."
            )
        tree = self._head.commit if self._head else self._working_tree.tree
        start = self._merge_base(base, tip) if base and tip else empty_tree(self._git)
        messages = history.commit_messages(self._git, base.commit, tip.commit) if base and tip else []
        local = self._result(load_change(self._git, start, tree), history.intent_of(messages), self._label())
        if self._head:
            return local
        return replace(local, left_out=self._working_tree.left_out, uncommitted=self._is_dirty)

    def diff(self, patch_file: ParsedDiff) -> LocalChange:
        root = self._checkout.root
        trees = [self._working_tree.tree] if root and not self._head else []
        trees += (self._tree_of(revision) for revision in (self._head or self._current, self._base) if revision)
        subfolder = bytes(self._checkout.folder.relative_to(root)) if root and root != self._checkout.folder else b""
        placed = change_in_repository(self._git, patch_file.patches, list(dict.fromkeys(trees)), subfolder)
        change = placed or change_from_hunks(self._git, patch_file.patches)
        return self._result(change, history.intent_of(patch_file.messages), "the diff", hunks_only=placed is None)

    def _result(self, change: Change, intent: Intent, label: str, *, hunks_only: bool = False) -> LocalChange:
        trusted, commit = self._trusted()
        return LocalChange(
            change=change,
            trusted=trusted,
            intent=intent,
            base_branch=self._checkout.target_branch(self._base) if self._base else "",
            root=self._checkout.root,
            label=label,
            branch=self._branch_name(),
            earlier_versions=partial(history.earlier_versions, self._git, commit, trusted),
            hunks_only=hunks_only,
        )

    @cached_property
    def _working_tree(self) -> WorkingTree:
        return capture_working_tree(self._git, self._checkout)

    @cached_property
    def _is_dirty(self) -> bool:
        return self._working_tree.tree != self._tree_of(self._current)

    def _tree_of(self, revision: Revision | None) -> str:
        return self._git.text("rev-parse", f"{revision.commit}^{{tree}}") if revision else empty_tree(self._git)

    def _trusted(self) -> tuple[Snapshot, str | None]:
        """Returns the policy's snapshot, and the commit where its history starts."""
        if self._policy == WORKTREE:
            source, tree = self._current, self._working_tree.tree
        else:
            named = None if self._policy is None else self._checkout.resolve(self._policy, "--policy")
            source = named or self._base or self._current
            tree = self._tree_of(source)
        return GitSnapshot(self._git, tree), source.commit if source else None

    def _merge_base(self, base: Revision, tip: Revision) -> str:
        # In the middle of a merge, the working tree already holds the other side's work.
        merging = None if self._head else self._checkout.commit("MERGE_HEAD")
        if found := history.merge_base(self._git, base.commit, [tip.commit, merging] if merging else [tip.commit]):
            return found
        if self._checkout.is_shallow:
            raise InputError(
                f"This clone is too shallow to show where {tip.name} left {base.name}. Run `git fetch --unshallow`, "
                "or give actions/checkout `fetch-depth: 0`."
            )
        raise InputError(f"{tip.name} and {base.name} share no history. Name the branch it started from with --base.")

    def _branch_name(self) -> str:
        tip = self._head if self._head and self._head.name != "HEAD" else self._current
        if tip is None or (len(tip.name) >= MIN_COMMIT_ID_CHARS and tip.commit.startswith(tip.name)):
            return ""
        return tip.name

    def _label(self) -> str:
        against = f" against {self._base.name}" if self._base else ""
        if self._head:
            return self._head.name + against
        if self._current is None:
            return "uncommitted work"
        return f"{self._current.name}{' and uncommitted work' if self._is_dirty else ''}{against}"
