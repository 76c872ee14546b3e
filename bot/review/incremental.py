"""Works out what a later push puts in doubt.

A reviewed patch is not read again while its text, and the definitions that it uses, are the same. A finding has a
basis, the code that it rests on, and is rechecked when an edit may bear on it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from posixpath import basename

from bot.changes.change import Change, FileChange
from bot.changes.increment import Increment, ReviewedPatch, patch_of
from bot.changes.snapshot import Snapshot
from bot.domain.finding import Finding, Severity
from bot.domain.gates import Gates
from bot.domain.text import squash
from bot.lifecycle.states import Basis
from bot.review.quotes import MIN_PROOF_CHARS
from bot.structure.digests import definitions_named, digests, excerpts_at, names_used, path_of, title_of
from bot.structure.outline import Excerpt

MAX_DEFINITION_CHARS = 40_000
"""For each batch. The finder is told of the other changed definitions, and can read them."""

MAX_FILES_OF_ONE_NAME = 5
_NAME_IN_PROSE = re.compile(r"\b\w{3,}(?=\(|`)|\b[A-Za-z]\w*(?:_|[a-z][A-Z])\w+")
_FILE_IN_PROSE = re.compile(r"[\w-]+(?:\.[\w-]+)+")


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
class RereadReasons:
    """Why reviewed code is read again."""

    changed: Mapping[str, Sequence[ChangedDefinition]] = field(default_factory=dict)
    """By the path of the file that uses them."""
    lost_files: Sequence[str] = ()

    def about(self, files: Sequence[FileChange]) -> "RereadReasons":
        return replace(self, changed={it.path: self.changed[it.path] for it in files if it.path in self.changed})

    def with_definitions(self, related: Sequence[Excerpt], head: Snapshot) -> list[Excerpt]:
        """Returns `related`, and the changed definitions that it does not hold already."""
        excerpts, room = list(related), MAX_DEFINITION_CHARS
        for new in excerpts_at(head, sorted({it.address for each in self.changed.values() for it in each})):
            shown = any(it.path == new.path and it.start <= new.start and new.end <= it.end for it in excerpts)
            if not shown and (size := sum(map(len, new.lines))) <= room:
                excerpts.append(new)
                room -= size
        return excerpts


def patches_of(change: Change, paths: Iterable[str]) -> dict[str, ReviewedPatch]:
    """Returns what to remember of reviewed files, by path."""
    files = [change.by_path[path] for path in paths]
    used = definitions_named(change.head, names_used(change.head, files))
    now = digests(change.head, set().union(*used.values()))
    return {
        file.path: patch_of(file, change.base, {address: now[address] for address in sorted(used.get(file.path, ()))})
        for file in files
    }


def still_valid(
    patches: Mapping[str, ReviewedPatch], then: Gates, now: Gates, pushed: Change | None
) -> dict[str, ReviewedPatch]:
    """Leaves out the patches of files in which more findings are serious than when they were reviewed.

    What votes, CI or a check silenced there as a lesser finding may now close the gate.
    """
    renamed = {file.old_path: file.path for file in pushed.files} if pushed else {}
    return {
        path: patch
        for path, patch in patches.items()
        if all(then.is_serious(level, path) or not now.is_serious(level, renamed.get(path, path)) for level in Severity)
    }


def diffs_to_read(files: Sequence[FileChange], increment: Increment) -> tuple[tuple[FileChange, ...], RereadReasons]:
    """Returns the diffs that the finder has to be shown, and why some of them come again."""
    if not files:
        return (), RereadReasons()
    reasons = RereadReasons(_changed_definitions(files, increment), increment.lost_files())
    fresh: list[FileChange] = []
    for file in files:
        seen = increment.patch_for(file)
        uses_unknown = seen and seen.uses is None and increment.base_may_have_moved
        in_doubt = reasons.lost_files or file.path in reasons.changed or uses_unknown
        fresh += increment.all_of(file) if in_doubt else increment.new_in(file)
    return (*fresh, *increment.reverted()), reasons


def bases_of(
    findings: Sequence[Finding], head: Snapshot, watched: Mapping[str, Iterable[str]] | None = None
) -> dict[str, Basis]:
    """Returns each finding's basis by id: the digests of its file, its proof's, and the code that it names.

    `watched` are the addresses that each rested on before. They stay, so that a file that comes back is noticed.
    """
    if not findings:
        return {}
    names: dict[str, set[str]] = {}
    for finding in findings:
        names.setdefault(finding.file, set()).update(_NAME_IN_PROSE.findall(f"{_prose_of(finding)} {finding.quote}"))
    definitions = definitions_named(head, names)
    paths: dict[str, list[str]] = {}
    for path in head.entries:
        paths.setdefault(basename(path), []).append(path)

    def addresses(finding: Finding) -> set[str]:
        named = (paths.get(name, [])[:MAX_FILES_OF_ONE_NAME] for name in _FILE_IN_PROSE.findall(_prose_of(finding)))
        own = {finding.file, finding.proof.file if finding.proof else finding.file}
        return own.union(definitions[finding.file], (watched or {}).get(finding.id, ()), *named)

    wanted = {finding.id: addresses(finding) for finding in findings}
    present = digests(head, set().union(*wanted.values()))
    return {name: {address: present[address] for address in sorted(each)} for name, each in wanted.items()}


def bears_on(finding: Finding, file: FileChange) -> bool:
    """Whether an edit is to the finding's file, names what the finding names, or adds its code somewhere else."""
    said, quote = _prose_of(finding), squash(finding.quote)
    if finding.file in (file.path, file.old_path) or basename(file.path) in said:
        return True
    if len(quote) >= MIN_PROOF_CHARS and quote in squash("".join(line.text for line in file.added)):
        return True
    changed = " ".join([*(hunk.section for hunk in file.hunks), *(line.text for line in file.lines)])
    return not set(_NAME_IN_PROSE.findall(said)).isdisjoint(re.findall(r"\w+", changed))


def _changed_definitions(files: Sequence[FileChange], increment: Increment) -> dict[str, list[ChangedDefinition]]:
    uses = {file.path: _uses_to_check(file, increment) for file in files}
    now = digests(increment.change.head, set().union(*uses.values()))
    changed = {
        path: [ChangedDefinition(address, gone=not now[address]) for address in then if then[address] != now[address]]
        for path, then in uses.items()
    }
    return {path: definitions for path, definitions in changed.items() if definitions}


def _uses_to_check(file: FileChange, increment: Increment) -> dict[str, str]:
    """Returns the digests of the definitions that a reviewed file used.

    Its own are left out if only the author edited it, since the finder reads those edits in that file.
    """
    seen, step = increment.patch_for(file), increment.pushed_by_author(file)
    uses = (seen and seen.uses) or {}
    return {address: digest for address, digest in uses.items() if not step or path_of(address) != step.old_path}


def _prose_of(finding: Finding) -> str:
    return f"{finding.message} {finding.evidence.code_path_traced} {finding.evidence.failure_scenario}"
