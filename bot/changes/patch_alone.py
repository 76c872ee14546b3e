"""A change that is known only from its hunks. Its snapshots hold the lines shown, with blank lines between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from bot.changes.change import Change, FileChange, Hunk, Line
from bot.changes.content import MAX_FILE_BYTES, is_binary
from bot.changes.diff import Version, describe, load_change
from bot.changes.git import Git, decode_path
from bot.changes.git_snapshot import GitSnapshot, kind_of
from bot.changes.hunks import excess, parse_hunks
from bot.changes.notebook import is_notebook
from bot.changes.patch_apply import binary_files, quoted
from bot.changes.patch_file import FilePatch
from bot.changes.snapshot import Kind, Snapshot
from bot.domain.errors import InputError
from bot.domain.text import WIDE, decode_text, encoding_of

MAX_SKETCHED_LINES = 2_000_000
"""In all its files, shown or not: a hunk of one line can claim to stand at line 999,999."""
_MAX_LINE_NUMBER = MAX_FILE_BYTES // 4


@dataclass(eq=False, slots=True)
class _Slot:
    """One line of a file. A line that no patch changes is the same object before and after."""

    line: Line | None = None
    """None until a hunk shows it."""


@dataclass
class _Side:
    path: bytes | None
    mode: str
    slots: list[_Slot] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        return self.path is not None and kind_of(self.mode) is Kind.FILE


@dataclass
class _Sketch:
    """What the patches so far reveal of one file."""

    old: _Side
    new: _Side


def change_from_hunks(git: Git, patches: Sequence[FilePatch]) -> Change:
    # `git diff --text` cuts UTF-16 in the middle of its line endings.
    patches = [replace(p, binary=True) if is_binary(p.body) or encoding_of(p.body) in WIDE else p for p in patches]
    sketches = _sketches([patch for patch in patches if not patch.binary])
    before = _commit(git, "base", [sketch.old for sketch in sketches])
    after = _commit(git, "head", [sketch.new for sketch in sketches])
    base, head = GitSnapshot(git, before), GitSnapshot(git, after)
    files = {file.path: file for file in (*binary_files(patches), *(_file(s, base, head) for s in sketches))}
    if whole := {path for path in files if _shows_cells(base, path) or _shows_cells(head, path)}:
        files |= load_change(git, before, after, only=whole).by_path
    return Change(tuple(files[path] for path in sorted(files)), base, head)


def _shows_cells(snapshot: Snapshot, path: str) -> bool:
    """Whether the diff holds enough of a notebook for it to parse."""
    view = snapshot.view(path) if is_notebook(path) else None
    return view is not None and view.file_lines is not None


def _sketches(patches: Sequence[FilePatch]) -> list[_Sketch]:
    by_path: dict[bytes | None, _Sketch] = {}
    parsed = [(patch, parse_hunks(decode_text(patch.body))) for patch in patches]
    if _lines_spanned(parsed) > MAX_SKETCHED_LINES:
        raise InputError(
            f"The diff's files have over {MAX_SKETCHED_LINES:,} lines, too many to review without their repository. "
            "Run this in a checkout that the diff applies to."
        )
    for patch, hunks in parsed:
        source = None if patch.copied else patch.old_path
        sketch = by_path.pop(source or patch.new_path, None)
        sketch = sketch or _Sketch(_Side(source, patch.old_mode), _Side(source, patch.old_mode))
        _apply(sketch, hunks)
        sketch.new.path, sketch.new.mode = patch.new_path, patch.new_mode
        by_path[patch.new_path or patch.old_path] = sketch
    return [sketch for sketch in by_path.values() if sketch.old.path or sketch.new.path]


def _lines_spanned(parsed: Sequence[tuple[FilePatch, Sequence[Hunk]]]) -> int:
    """A file counts again for each patch to it, since each one copies it."""
    lengths: dict[bytes | None, int] = {}
    total = 0
    for patch, hunks in parsed:
        numbers = (max(line.old or 0, line.new or 0) for hunk in hunks for line in hunk.lines)
        length = max(max(numbers, default=0), lengths.get(patch.old_path or patch.new_path, 0))
        lengths[patch.new_path or patch.old_path] = length
        total += min(length, _MAX_LINE_NUMBER)  # a higher number has a refusal of its own
    return total


def _apply(sketch: _Sketch, hunks: Sequence[Hunk]) -> None:
    before, after, used = sketch.new.slots, list[_Slot](), 0
    for line in (line for hunk in hunks for line in hunk.lines):
        # How far into the earlier text this line lies.
        reach = line.old - 1 if line.old is not None else used + (line.new or 0) - 1 - len(after)
        if not used <= reach <= _MAX_LINE_NUMBER:
            raise InputError("The diff's line numbers are out of order or too high. Make it again with `git diff`.")
        unseen = [_Slot() for _ in range(reach + (not line.added) - len(before))]
        before += unseen
        sketch.old.slots += unseen
        after += before[used:reach]
        used = reach
        slot = _Slot() if line.added else before[used]
        slot.line = line
        used += not line.added
        if not line.removed:
            after.append(slot)
    sketch.new.slots = after + before[used:]


def _file(sketch: _Sketch, base: Snapshot, head: Snapshot) -> FileChange:
    def version(side: _Side, snapshot: Snapshot) -> Version | None:
        if side.path is None:
            return None
        entry = snapshot.entries.get(path := decode_path(side.path))
        return Version(path, side.mode, entry.blob_id if entry else "")

    old, new = (side.slots if side.is_text else [] for side in (sketch.old, sketch.new))
    runs = (Hunk(tuple(filter(None, run))) for _, run in groupby(_aligned(old, new), key=lambda line: line is None))
    hunks = tuple(hunk for hunk in runs if any(line.added or line.removed for line in hunk.lines))
    reason = excess([len(line.text.encode()) for hunk in hunks for line in hunk.lines])
    file = describe(version(sketch.old, base), version(sketch.new, head))
    return replace(file, unreadable=reason) if reason else replace(file, hunks=hunks)


def _aligned(old: Sequence[_Slot], new: Sequence[_Slot]) -> Iterator[Line | None]:
    """Every line in a diff's order, with None for those that were never shown."""
    kept = set(old) & set(new)
    old_done = new_done = 0
    while old_done < len(old) or new_done < len(new):
        removed = old_done < len(old) and old[old_done] not in kept
        added = not removed and new[new_done] not in kept
        line = (new[new_done] if added else old[old_done]).line
        old_done, new_done = old_done + (not added), new_done + (not removed)
        yield line and replace(line, old=None if added else old_done, new=None if removed else new_done)


def _commit(git: Git, name: str, sides: Sequence[_Side]) -> str:
    script = [f"commit refs/keeneye/{name}\nmark :1\ncommitter Keeneye <> 0 +0000\ndata 0\n".encode()]
    for side in sides:
        if side.path is None or kind_of(side.mode) is Kind.SUBMODULE:
            continue
        content = "".join(slot.line.text + slot.line.ending if slot.line else "\n" for slot in side.slots).encode()
        script.append(b"M %s inline %s\n" % (side.mode.encode(), quoted(side.path)))
        script.append(b"data %d\n%s\n" % (len(content), content))
    return git.text("fast-import", "--quiet", stdin=b"".join(script) + b"\nget-mark :1\n")
