"""Reads a repository's commits: where a branch began, what it is for, and what a file used to hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.changes.content import MAX_FILE_BYTES
from bot.changes.diff import parse_raw
from bot.changes.git import Git, decode_path
from bot.changes.snapshot import EntryKind, Snapshot, decode, kind_of
from bot.domain.intent import Intent

_MAX_MESSAGES = 50
_MAX_DESCRIPTION_CHARS = 20_000
_MAX_VERSIONS = 20
_MAX_TITLE_CHARS = 200


@dataclass(frozen=True)
class Branch:
    git: Git
    tip: str


@dataclass(frozen=True)
class Merge:
    """One step of a branch's first-parent history: a merged or squashed pull request, or a single commit."""

    commit: str
    parent: str
    title: str


def recent_merges(branch: Branch, limit: int) -> list[Merge]:
    """Lists the latest steps of a branch, newest first. The first commit, or a shallow clone's oldest, is no change."""
    options = ("-z", "--first-parent", "--min-parents=1", f"--max-count={limit}", "--format=%H %P%n%s")
    entries = (entry.partition("\n") for entry in decode(branch.git.run("log", *options, branch.tip, "--")).split("\0"))
    return [Merge(ids.split()[0], ids.split()[1], title[:_MAX_TITLE_CHARS]) for ids, _, title in entries if ids]


def touched_paths(git: Git, merge: Merge) -> list[str]:
    listing = git.run("diff-tree", "-r", "-z", "--name-only", merge.parent, merge.commit)
    return [decode_path(path) for path in listing.split(b"\0") if path]


def merge_base(git: Git, base: str, heads: Sequence[str]) -> str | None:
    """Returns the commit at which `heads` left `base`, if there is one. Several `heads` stand for their merge."""
    return git.text("merge-base", base, *heads, ok=(0, 1)) or None


def commit_messages(git: Git, base: str, head: str) -> list[str]:
    """Returns the messages of the latest commits that `head` has and `base` lacks, oldest first."""
    options = ("-z", "--reverse", "--no-merges", f"--max-count={_MAX_MESSAGES}", "--format=%B")
    return decode(git.run("log", *options, head, f"^{base}", "--")).split("\0")


def intent_of(messages: Sequence[str]) -> Intent:
    """Makes a title of the first subject and a description of everything else, as a new pull request would."""
    title, _, rest = "\n\n".join(message.strip() for message in messages if message.strip()).partition("\n")
    return Intent(title=title[:_MAX_DESCRIPTION_CHARS], description=rest.strip()[:_MAX_DESCRIPTION_CHARS])


def earlier_versions(git: Git, commit: str | None, present: Snapshot, path: str) -> Iterator[bytes]:
    """Yields what the file held in `commit` and before, newest first, except what it holds in `present`."""
    if commit is None:
        return
    options = ("--first-parent", "-m", "--root", "--raw", "-z", "--no-abbrev", "--no-renames", "--format=")
    log = git.run("log", *options, f"--max-count={_MAX_VERSIONS + 1}", commit, "--", path)
    now = entry.blob_id if (entry := present.entries.get(path)) else None
    versions = (new for _, new in parse_raw(log) if new and new.path == path and kind_of(new.mode) is EntryKind.FILE)
    ids = [version.blob_id for version in versions if version.blob_id != now][:_MAX_VERSIONS]
    for blob in dict.fromkeys(ids):
        yield from [content for _, size, content in git.blobs([blob], MAX_FILE_BYTES) if size <= MAX_FILE_BYTES]
