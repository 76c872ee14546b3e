"""Captures a working tree in a temporary repository, so that nothing is ever written to the checkout.

That repository borrows the checkout's objects. Untracked files that hold credentials are left out.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from bot.changes.checkout import Checkout
from bot.changes.git import Git, GitCommandError, decode_path
from bot.changes.snapshot import GitSnapshot, Snapshot
from bot.domain.errors import InputError
from bot.domain.redaction import may_hold_credentials
from bot.domain.report import SkippedFile
from bot.domain.text import decode_text

_KEY_SEARCH_BYTES = 100_000

_CREDENTIAL_FILE = re.compile(
    r"(^|/)(\.env(rc)?|\.env[._-][\w.-]+|[\w.-]+\.env|\.dev\.vars|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|s3cfg|boto)"
    r"|\.(git-credentials|my\.cnf|dockercfg|vault[_-](token|pass\w*))|id_(rsa|dsa|ecdsa|ed25519)\w*|kubeconfig"
    r"|\.kube/config|\.docker/config\.json|auth\.json)$"
    r"|\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|kubeconfig|tfvars(\.json)?|tfstate(\.backup)?)$",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(r"(secret|credential|password|token|service[_-]?account|api[_-]?key)s?([._-][^/]*)?$", re.I)
_DATA_SUFFIXES = {
    "", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".xml", ".txt", ".csv", ".asc",
}  # fmt: skip
_BACKUP = re.compile(r"(\.(bak|old|orig|save|local)|~)$")
_NOT_PRIVATE = re.compile(
    r"^\.github/|(^|/)[A-Z]\w+file$|\.(example|sample|template|dist|py|[cm]?[jt]sx?|rb|go|php|sh)$"
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----[^-]{40}|PuTTY-User-Key-File|AGE-SECRET-KEY-1|client-key-data:")

MAX_UNSTAGED_BYTES = 100_000_000
"""A larger file in the working tree is not copied into the temporary repository."""

WITHHELD = "untracked, and may hold credentials"

_CARRIED_SETTINGS = (
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.trustctime",
    "core.checkstat",
)
_DIFF_FILES_ROW = re.compile(rb":[^\0]* ([A-Z])\0([^\0]*)\0")


@dataclass(frozen=True)
class WorkingTree:
    tree: str
    left_out: tuple[SkippedFile, ...]
    """The files whose unstaged state is not in the tree: as unread, or on purpose if they may hold credentials."""


@contextmanager
def scratch_repository(checkout: Checkout | None) -> Iterator[Git]:
    with TemporaryDirectory(prefix="keeneye-") as folder:
        git = Git.create(Path(folder), checkout.object_format if checkout else "sha1")
        if checkout:
            (git.git_dir / "objects/info/alternates").write_bytes(bytes(checkout.common_dir / "objects"))
            _copy(checkout.common_dir / "shallow", git.git_dir / "shallow")
        yield git


def capture_working_tree(scratch: Git, checkout: Checkout) -> WorkingTree:
    """Writes the tree that `git add --all` would stage, without running any filter, here or in a submodule."""
    if checkout.root is None:
        raise InputError(f"{checkout.folder} has no working tree. Name the commit to review with --head.")
    settings = checkout.settings()
    try:
        git = _attached(scratch, checkout, checkout.root, settings)
        deleted, edited, untracked = _unstaged(git)
        withheld = {path for path in untracked if _holds_credentials(checkout.root, os.fsdecode(path))}
        touched = [path for path in dict.fromkeys(edited + untracked) if path not in withheld]
        left_out = _too_large(checkout.root, touched) | _filtered(git, touched, settings)
        _update_index(git, deleted, "--force-remove")
        _update_index(git, [path for path in touched if path not in left_out], "--add", "--remove", "--replace")
        tree = git.text("write-tree", "--missing-ok")
    except (GitCommandError, OSError) as error:
        raise InputError(
            f"The working tree could not be read ({error}). Fix that, or review only what is committed: --head HEAD."
        ) from error
    unread = [SkippedFile(file=decode_path(path), reason=why, unread=True) for path, why in left_out.items()]
    secret = [SkippedFile(file=decode_path(path), reason=WITHHELD) for path in sorted(withheld)]
    return WorkingTree(tree, (*unread, *secret))


@contextmanager
def folder_snapshot(folder: Path) -> Iterator[Snapshot]:
    """Captures a folder's files as they stand, whether or not it is a checkout."""
    with scratch_repository(None) as git:
        attached = git.using(env={"GIT_WORK_TREE": str(folder.resolve())})
        attached.run("add", "--all")
        yield GitSnapshot(git, attached.text("write-tree"))


def empty_tree(git: Git) -> str:
    return git.text("mktree")


def _attached(scratch: Git, checkout: Checkout, root: Path, settings: Mapping[str, str]) -> Git:
    """Returns a git that sees the user's files, with a copy of their index and none of their programs."""
    own = scratch.git_dir / "worktree"  # A repository apart, so that the copied attributes affect nothing else.
    Git.create(own, checkout.object_format)
    for source in (checkout.git_dir / "index", *checkout.git_dir.glob("sharedindex.*")):
        _copy(source, own / source.name)
    for name in ("info/exclude", "info/attributes"):
        _copy(checkout.common_dir / name, own / name)
    config = {key: settings[key] for key in _CARRIED_SETTINGS if key in settings}
    user_folder = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git")
    for key, default in (("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")):
        config[key] = os.path.expanduser(settings.get(key, user_folder / default))  # noqa: PTH111 - may be empty
    config |= {"core.untrackedCache": "false", "core.splitIndex": "false", "core.safecrlf": "false"}
    return Git(own, config, {"GIT_WORK_TREE": str(root), "GIT_OBJECT_DIRECTORY": str(scratch.git_dir / "objects")})


def _unstaged(git: Git) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """Lists the paths that are gone, those that may have changed, and those that git does not track."""
    rows = _DIFF_FILES_ROW.findall(git.run("diff-files", "--raw", "-z", "--ignore-submodules=dirty"))
    untracked = git.run("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
    deleted = [path for status, path in rows if status == b"D"]
    edited = [path for status, path in rows if status != b"D"]
    return deleted, edited, [path for path in untracked if path and not path.endswith(b"/")]  # not a nested repository


def _holds_credentials(root: Path, path: str) -> bool:
    """Whether a file's name, or a private key in it, marks it as holding credentials.

    A program never counts: it is reviewed, with its secrets masked.
    """
    name, file = _BACKUP.sub("", path), root / path
    if _NOT_PRIVATE.search(name) or file.is_symlink():
        return False
    if _CREDENTIAL_FILE.search(name):
        return True
    if PurePosixPath(name).suffix.lower() not in _DATA_SUFFIXES or not file.is_file():
        return False
    with file.open("rb") as opened:
        start = decode_text(opened.read(_KEY_SEARCH_BYTES))
    is_named_so = may_hold_credentials(name) or _SECRET_NAME.search(name)
    return not start.startswith("#!") and bool(is_named_so or _PRIVATE_KEY.search(start))


def _too_large(root: Path, paths: list[bytes]) -> dict[bytes, str]:
    def size(path: bytes) -> int:
        try:
            return (root / os.fsdecode(path)).lstat().st_size
        except FileNotFoundError:
            return 0

    return {path: f"it is over {MAX_UNSTAGED_BYTES // 10**6} MB" for path in paths if size(path) > MAX_UNSTAGED_BYTES}


def _filtered(git: Git, paths: list[bytes], settings: Mapping[str, str]) -> dict[bytes, str]:
    """Returns the paths that go through a git filter, each with the reason for leaving it out.

    Without its filter such a file is not what would be committed. It may even be the clear text of a secret.
    """
    filters = {match[1] for key in settings if (match := re.fullmatch(r"filter\.(.+)\.(clean|process)", key))}
    if not filters or not paths:
        return {}
    fields = git.run("check-attr", "-z", "--stdin", "filter", stdin=_terminated(paths)).split(b"\0")
    return {
        path: f"it goes through the git filter {decode_path(name)!r}, so stage it first"
        for path, name in zip(fields[0::3], fields[2::3], strict=False)
        if os.fsdecode(name) in filters
    }


def _update_index(git: Git, paths: list[bytes], *options: str) -> None:
    if paths:
        git.run("update-index", *options, "-z", "--stdin", stdin=_terminated(paths))


def _terminated(paths: list[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in paths)


def _copy(source: Path, target: Path) -> None:
    if source.is_file():
        target.parent.mkdir(exist_ok=True)
        shutil.copy2(source, target)  # The index's own time tells git which of its entries to distrust.
