"""The team's own guidance for reviewers: `REVIEW.md`, the files written for coding assistants, and what they cite."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import PurePosixPath

from bot.changes.snapshot import Snapshot
from bot.domain.report import PolicyProblem
from bot.policy.instructions.discovery import InstructionReader, discover
from bot.policy.instructions.selection import Instruction, InstructionSelection

MAX_NOTES_PER_FILE = 20
FROM_ORGANISATION = "the organisation's defaults, kept in another repository"


@dataclass(frozen=True)
class Guidance:
    instructions: tuple[Instruction, ...]
    """The instruction files, outermost first, then what they import, then what they link to."""
    source_paths: frozenset[str]
    """The paths that their text came from."""
    unused: tuple[PolicyProblem, ...]
    """What was found and is not shown, or not in full."""
    absent: tuple[PolicyProblem, ...]
    """Those whose text is kept elsewhere."""


def load_guidance(trusted: Snapshot, changed_paths: Sequence[str]) -> Guidance:
    """Loads the guidance that applies to any of the changed paths."""
    folders = {"", *(str(parent) for path in changed_paths for parent in PurePosixPath(path).parents)}
    reader = InstructionReader(trusted)
    sources, unusable = discover(reader, folders.__contains__)
    selection = InstructionSelection(reader, [source for source in sources if source.scope.includes_any(changed_paths)])
    unused = _unused(unusable, [selection])
    return Guidance(
        tuple(selection.instructions), frozenset(selection.source_paths), unused, (*reader.absent.values(),)
    )


def load_review_file(snapshot: Snapshot, repository: str) -> Guidance:
    """Loads the root's `REVIEW.md` with what it cites, as guidance for other repositories than this one."""
    reader = InstructionReader(snapshot)
    sources, unusable = discover(reader, "".__eq__)
    selection = InstructionSelection(reader, [source for source in sources if source.path.lower() == "review.md"])
    instructions = tuple(
        replace(each, path=f"{repository}/{each.path}", origin=each.origin or FROM_ORGANISATION)
        for each in selection.instructions
    )
    unused = _unused([note for note in unusable if note.file.lower() == "review.md"], [selection])
    return Guidance(instructions, frozenset(), unused, tuple(note for note in unused if note in reader.absent.values()))


def load_instructions(trusted: Snapshot, changed_paths: Sequence[str]) -> tuple[Instruction, ...]:
    return load_guidance(trusted, changed_paths).instructions


def unused_guidance(snapshot: Snapshot) -> tuple[PolicyProblem, ...]:
    """Notes what reviews would leave out, for a change within any one scope of the repository."""
    reader = InstructionReader(snapshot)
    sources, unusable = discover(reader, lambda _: True)
    scopes = dict.fromkeys(source.scope for source in sources)
    selections = [
        InstructionSelection(reader, [each for each in sources if each.scope.covers(scope)]) for scope in scopes
    ]
    return _unused(unusable, selections)


def _unused(unusable: list[PolicyProblem], selections: list[InstructionSelection]) -> tuple[PolicyProblem, ...]:
    """Merges the notes, each once. A rule with no scope is used after all if another file refers to it."""
    cited = {each.path for selection in selections for each in selection.instructions if each.origin}
    cuts = {note.file: note for selection in reversed(selections) for note in selection.cuts}
    notes = [note for note in unusable if note.file not in cited]
    notes += [*cuts.values(), *(note for selection in selections for note in selection.not_followed)]
    in_order = sorted(dict.fromkeys(notes), key=lambda note: (note.file, note.line))
    by_file = groupby(in_order, key=lambda note: note.file)
    return tuple(note for _, of_file in by_file for note in islice(of_file, MAX_NOTES_PER_FILE))
