"""The team's own guidance for reviewers: `REVIEW.md` and the files written for coding assistants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import PurePosixPath

from bot.changes.snapshot import Kind, Snapshot
from bot.policy.encoding import decode_text

MAX_CHARACTERS = 40_000
"""For all the files of one review together."""
MAX_BYTES_READ = 8_000_000
"""Likewise. The largest files go unread."""

_COPILOT = ".github/copilot-instructions.md"
_NAMES = ("review.md", "agents.md", "claude.md", "copilot-instructions.md")


@dataclass(frozen=True)
class Instruction:
    path: str
    folder: str
    """Where it applies, without a trailing slash; empty for the whole repository."""
    text: str

    def applies_to(self, path: str) -> bool:
        return not self.folder or f"{path}/".startswith(f"{self.folder}/")


def load_instructions(trusted: Snapshot, changed_paths: Sequence[str]) -> tuple[Instruction, ...]:
    """Those that apply to a changed path, outermost first."""
    folders = {"", *(str(parent) for path in changed_paths for parent in PurePosixPath(path).parents)}
    found = {
        path: folder
        for path, entry in trusted.entries.items()
        if entry.kind is Kind.FILE and (folder := governed_folder(path)) is not None and folder in folders
    }
    by_size = sorted(found, key=lambda path: trusted.entries[path].size)
    totals = accumulate(trusted.entries[path].size for path in by_size)
    contents = trusted.read_many(path for path, total in zip(by_size, totals, strict=True) if total <= MAX_BYTES_READ)
    paths = sorted(found, key=lambda path: (found[path], _NAMES.index(PurePosixPath(path).name.lower()), path))
    instructions = [Instruction(path, found[path], _text(contents.get(path))) for path in paths]
    return _within_budget(_without_repeats([each for each in instructions if each.text]))


def governed_folder(path: str) -> str | None:
    """The folder that an instruction file applies to, or None if `path` is not one."""
    folder, _, name = path.rpartition("/")
    if name.lower() not in _NAMES:
        return None
    if name.lower() == _NAMES[-1]:
        return "" if path.lower() == _COPILOT else None
    # Below the root, a lower-case name is an ordinary page, such as docs/agents.md.
    return None if folder and name.islower() else folder


def _text(content: bytes | None) -> str:
    return "[This file is too large to read.]" if content is None else decode_text(content).strip()


def _without_repeats(instructions: list[Instruction]) -> list[Instruction]:
    """A copy is dropped where the original applies anyway. Elsewhere it points to the original, to keep its scope."""
    kept: list[Instruction] = []
    holders: dict[str, list[Instruction]] = {}
    for instruction in instructions:
        earlier = holders.setdefault(instruction.text, [])
        if not any(other.applies_to(instruction.folder) for other in earlier):
            kept.append(replace(instruction, text=f"[The same as {earlier[0].path}.]") if earlier else instruction)
            earlier.append(instruction)
    return kept


def _within_budget(instructions: list[Instruction]) -> tuple[Instruction, ...]:
    """Short files stay whole and long ones share the rest, so that no file can crowd out another."""
    left = MAX_CHARACTERS
    shares = {}
    for done, instruction in enumerate(sorted(instructions, key=lambda each: len(each.text))):
        shares[instruction.path] = min(len(instruction.text), left // (len(instructions) - done))
        left -= shares[instruction.path]
    return tuple(_cut(instruction, shares[instruction.path]) for instruction in instructions)


def _cut(instruction: Instruction, length: int) -> Instruction:
    if len(instruction.text) <= length:
        return instruction
    notice = f"[Cut here: these are the first {length:,} of this file's {len(instruction.text):,} characters.]"
    return replace(instruction, text=f"{instruction.text[:length]}\n\n{notice}")
