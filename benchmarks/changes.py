"""The changes that the speed benchmark reviews: real ones, and a generated one of an exact size."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.changes.change import Change, FileChange
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.snapshot import EntryKind, Snapshot
from bot.structure.classify import classify_files


@dataclass(frozen=True)
class Sample:
    name: str
    base: Mapping[str, bytes]
    head: Mapping[str, bytes | None]
    """Only what changed. None deletes a file."""
    lines: int
    """Added and removed."""


def real_change(git: Git, commit: str) -> Sample:
    change = load_change(git, f"{commit}^", commit)
    return _sample(git, commit, change, change.files)


def real_change_and_its_tenth(git: Git, base: str, head: str, files: int) -> tuple[Sample, Sample]:
    """The first `files` reviewable files that were edited or added, and every tenth of them in order of size."""
    change = load_change(git, base, head)
    kept = [file for file in classify_files(change, ()).reviewed if file.kind and file.old_path in (None, file.path)]
    chosen = sorted(kept[:files], key=_size)
    if len(chosen) < files:
        raise ValueError(f"{base}..{head} changes fewer than {files} files")
    return _sample(git, "history", change, chosen), _sample(git, "its tenth", change, chosen[5::10])


def generated_change(files: int, lines: int) -> Sample:
    """Python modules that call each other. Each gains ten lines in the middle of several 30-line functions.

    Real changes to prometheus and httpx have 12 to 14 changed lines in a hunk, and 32 to 37 characters in a line.
    """
    edited = lines // files // len(_ADDED.splitlines())
    paths = {number: f"ledger/area_{number // 10}/rules_{number}.py" for number in range(files)}
    base = {path: _module(number, files, edited, "") for number, path in paths.items()}
    head = {path: _module(number, files, edited, _ADDED) for number, path in paths.items()}
    added = sum(head[path].count(b"\n") - base[path].count(b"\n") for path in base)
    return Sample("generated", base, head, added)


def _sample(git: Git, name: str, change: Change, files: Sequence[FileChange]) -> Sample:
    after = _contents(git, change.head)
    paths = {path for file in files for path in (file.path, file.old_path) if path}
    return Sample(name, _contents(git, change.base), {path: after.get(path) for path in paths}, sum(map(_size, files)))


def _contents(git: Git, snapshot: Snapshot) -> dict[str, bytes]:
    """Without the blobs that a partial clone lacks."""
    ids = {path: entry.blob_id for path, entry in snapshot.entries.items() if entry.kind is EntryKind.FILE}
    blobs = {blob: content for blob, _, content in git.blobs(ids.values(), keep=sys.maxsize)}
    return {path: blobs[blob] for path, blob in ids.items() if blob in blobs}


def _size(file: FileChange) -> int:
    return len(file.added) + len(file.removed)


_ADDED = """\
    limit = account.overdraft_limit
    if limit is not None and balance < -limit:
        rest = [it for it in entries if not it.is_pending]
        shortfall = settle_{other}_{rule}(account, rest, currency)
        if shortfall > limit:
            raise ValueError("over the limit")
        account.notices.append(shortfall)
        balance += shortfall
    else:
        account.notices.clear()
"""
_STEP = """\
    fee = sum(it.cents for it in entries[{step}:])
    if fee > account.allowances[{step}]:
        balance -= fee
"""


def _module(number: int, files: int, functions: int, added: str) -> bytes:
    other = (number + 7) % files
    text = f"from ledger.area_{other // 10}.rules_{other} import *\n"
    for rule in range(functions):
        steps = [_STEP.format(step=step) for step in range(9)]
        steps.insert(4, added.format(other=other, rule=rule))
        text += f"\n\ndef settle_{number}_{rule}(account, entries, currency):\n    balance = account.opening_balance\n"
        text += "".join(steps) + "    return balance\n"
    return text.encode()
