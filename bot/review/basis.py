"""The code that a finding rests on, and the edits that may bear on it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename

from bot.changes.change import FileChange
from bot.changes.snapshot import Snapshot
from bot.domain.finding import Finding
from bot.domain.words import squash
from bot.lifecycle.findings import Basis
from bot.review.quotes import SHORTEST_PROOF
from bot.structure.digests import definitions_named, digests

MAX_FILES_OF_ONE_NAME = 5
_NAME_IN_PROSE = re.compile(r"\b\w{3,}(?=\(|`)|\b[A-Za-z]\w*(?:_|[a-z][A-Z])\w+")
_FILE_IN_PROSE = re.compile(r"[\w-]+(?:\.[\w-]+)+")


def bases_of(
    findings: Sequence[Finding], head: Snapshot, watched: Mapping[str, Iterable[str]] | None = None
) -> dict[str, Basis]:
    """By id, the digests of each finding's file, its proof's, and the files and definitions that it names.

    `watched` are the addresses that each rested on before. They stay, so that a file that comes back is noticed.
    """
    if not findings:
        return {}
    names: dict[str, set[str]] = {}
    for finding in findings:
        names.setdefault(finding.file, set()).update(_NAME_IN_PROSE.findall(f"{_said(finding)} {finding.quote}"))
    definitions = definitions_named(head, names)
    paths: dict[str, list[str]] = {}
    for path in head.entries:
        paths.setdefault(basename(path), []).append(path)

    def addresses(finding: Finding) -> set[str]:
        named = (paths.get(name, [])[:MAX_FILES_OF_ONE_NAME] for name in _FILE_IN_PROSE.findall(_said(finding)))
        own = {finding.file, finding.proof.file if finding.proof else finding.file}
        return own.union(definitions[finding.file], (watched or {}).get(finding.id, ()), *named)

    wanted = {finding.id: addresses(finding) for finding in findings}
    present = digests(head, set().union(*wanted.values()))
    return {name: {address: present[address] for address in sorted(each)} for name, each in wanted.items()}


def bears_on(finding: Finding, file: FileChange) -> bool:
    """Whether an edit is to the finding's file, names what the finding names, or adds its code somewhere else."""
    said, quote = _said(finding), squash(finding.quote)
    if finding.file in (file.path, file.old_path) or basename(file.path) in said:
        return True
    if len(quote) >= SHORTEST_PROOF and quote in squash("".join(line.text for line in file.added)):
        return True
    changed = " ".join([*(hunk.section for hunk in file.hunks), *(line.text for line in file.lines)])
    return not set(_NAME_IN_PROSE.findall(said)).isdisjoint(re.findall(r"\w+", changed))


def _said(finding: Finding) -> str:
    return f"{finding.message} {finding.evidence.code_path_traced} {finding.evidence.failure_scenario}"
