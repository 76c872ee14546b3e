"""Which reviewed patches need not be read again: those whose text, and the definitions that they use, are the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.changes.change import Change, FileChange
from bot.changes.increment import Increment, Patch, patch_of
from bot.changes.snapshot import Snapshot
from bot.domain.finding import Severity
from bot.domain.gates import Gates
from bot.structure.digests import definitions_named, digests, excerpts_at, path_of, title_of
from bot.structure.excerpt import Excerpt
from bot.structure.used_names import names_used

MAX_DEFINITION_CHARS = 40_000
"""For each batch. The finder is told of the other changed definitions, and can read them."""


@dataclass(frozen=True)
class ChangedDefinition:
    address: str
    gone: bool

    @property
    def path(self) -> str:
        return path_of(self.address)

    @property
    def title(self) -> str:
        return title_of(self.address)


@dataclass(frozen=True)
class Reasons:
    """Why reviewed code is read again."""

    changed: Mapping[str, Sequence[ChangedDefinition]] = field(default_factory=dict)
    """By the path of the file that uses them."""
    lost_files: Sequence[str] = ()

    def about(self, files: Sequence[FileChange]) -> "Reasons":
        return replace(self, changed={it.path: self.changed[it.path] for it in files if it.path in self.changed})

    def with_definitions(self, related: Sequence[Excerpt], head: Snapshot) -> list[Excerpt]:
        """`related`, and the changed definitions that it does not hold already."""
        excerpts, room = list(related), MAX_DEFINITION_CHARS
        for new in excerpts_at(head, sorted({it.address for each in self.changed.values() for it in each})):
            shown = any(it.path == new.path and it.start <= new.start and new.end <= it.end for it in excerpts)
            if not shown and (size := sum(map(len, new.lines))) <= room:
                excerpts.append(new)
                room -= size
        return excerpts


def patches_of(change: Change, files: Sequence[FileChange]) -> dict[str, Patch]:
    """What to remember of reviewed files, by path."""
    used = definitions_named(change.head, names_used(change.head, files))
    now = digests(change.head, set().union(*used.values()))
    return {
        file.path: patch_of(file, change.base, {address: now[address] for address in sorted(used.get(file.path, ()))})
        for file in files
    }


def still_valid(patches: Mapping[str, Patch], then: Gates, now: Gates, pushed: Change | None) -> dict[str, Patch]:
    """Leaves out the patches of files in which more findings are serious than when they were reviewed.

    What votes, CI or a check silenced there as a lesser finding may now close the gate.
    """
    renamed = {file.old_path: file.path for file in pushed.files} if pushed else {}
    return {
        path: patch
        for path, patch in patches.items()
        if all(then.is_serious(level, path) or not now.is_serious(level, renamed.get(path, path)) for level in Severity)
    }


def to_read(files: Sequence[FileChange], increment: Increment) -> tuple[tuple[FileChange, ...], Reasons]:
    """The diffs that the finder has to be shown, and why some of them come again."""
    if not files:
        return (), Reasons()
    reasons = Reasons(_changed_definitions(files, increment), increment.lost_files())
    fresh: list[FileChange] = []
    for file in files:
        seen = increment.patch_for(file)
        uses_unknown = seen and seen.uses is None and increment.base_may_have_moved
        in_doubt = reasons.lost_files or file.path in reasons.changed or uses_unknown
        fresh += increment.all_of(file) if in_doubt else increment.new_in(file)
    return (*fresh, *increment.taken_back()), reasons


def _changed_definitions(files: Sequence[FileChange], increment: Increment) -> dict[str, list[ChangedDefinition]]:
    uses = {file.path: _uses_to_check(file, increment) for file in files}
    now = digests(increment.change.head, set().union(*uses.values()))
    changed = {
        path: [ChangedDefinition(address, gone=not now[address]) for address in then if then[address] != now[address]]
        for path, then in uses.items()
    }
    return {path: definitions for path, definitions in changed.items() if definitions}


def _uses_to_check(file: FileChange, increment: Increment) -> dict[str, str]:
    """Leaves out the file's own definitions if only the author edited it: the finder reads those edits in that file."""
    seen, step = increment.patch_for(file), increment.authors_step(file)
    uses = (seen and seen.uses) or {}
    return {address: digest for address, digest in uses.items() if not step or path_of(address) != step.old_path}
