"""Finds a repository's instruction files, and reads each with its scope, within one limit on bytes."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache

from bot.changes.snapshot import EntryKind, Snapshot
from bot.domain.redaction import may_hold_credentials
from bot.domain.report import PolicyProblem
from bot.domain.text import decode_document
from bot.policy.instructions.parsing import FrontMatter, InstructionScope, is_document, split_front_matter
from bot.policy.yaml_reader import UnreadablePolicyError, why_absent

_FOLDER = r"(?:(?P<folder>.+?)/)??"
# Below the root, a lower-case name is an ordinary page, such as docs/agents.md.
_FOLDER_UNLESS_PAGE = r"(?:(?P<folder>.+)/(?-i:(?=[^/]*[A-Z])))?"
_RULES_FOLDER = re.compile(rf"{_FOLDER}\.(?:claude|cursor)/rules|\.github/instructions", re.IGNORECASE | re.DOTALL)

MAX_BYTES_READ = 8_000_000
"""For all the files of one review together. The largest go unread."""
MAX_REFERENCED_BYTES = 100_000
"""For a file that is imported or linked to."""

_MAX_SYMLINK_HOPS = 3

MAX_FILES = 500
MAX_TOTAL_GLOBS = 2_000
"""Each is tried on every changed path."""


class InstructionFormat(IntEnum):
    """In the order in which one folder's files are shown."""

    REVIEW = auto()
    BUGBOT = auto()
    AGENTS = auto()
    CLAUDE = auto()
    COPILOT = auto()
    CURSORRULES = auto()
    CLAUDE_RULE = auto()
    COPILOT_RULE = auto()
    CURSOR_RULE = auto()


FOR_REVIEWERS = (InstructionFormat.REVIEW, InstructionFormat.BUGBOT)
RULE_FORMATS = (InstructionFormat.CLAUDE_RULE, InstructionFormat.COPILOT_RULE, InstructionFormat.CURSOR_RULE)
"""The formats whose front matter says where a file applies."""
_PATHS = [
    (re.compile(pattern, re.IGNORECASE | re.DOTALL), format)
    for pattern, format in (
        (rf"{_FOLDER}\.claude/rules/.+\.md", InstructionFormat.CLAUDE_RULE),
        (rf"{_FOLDER}\.cursor/rules/.+(?<!/readme)\.mdc?", InstructionFormat.CURSOR_RULE),
        (r"\.github/instructions/.+\.instructions\.md", InstructionFormat.COPILOT_RULE),
        (r"\.github/copilot-instructions\.md", InstructionFormat.COPILOT),
        (r"\.github/review\.md", InstructionFormat.REVIEW),
        (rf"{_FOLDER}\.claude/claude\.md", InstructionFormat.CLAUDE),
        (rf"{_FOLDER}\.cursor/bugbot\.md", InstructionFormat.BUGBOT),
        (rf"{_FOLDER}\.cursorrules", InstructionFormat.CURSORRULES),
        (rf"{_FOLDER_UNLESS_PAGE}review\.md", InstructionFormat.REVIEW),
        (r"\.github/bugbot\.md", InstructionFormat.BUGBOT),
        (rf"{_FOLDER_UNLESS_PAGE}bugbot\.md", InstructionFormat.BUGBOT),
        (rf"{_FOLDER_UNLESS_PAGE}agents\.md", InstructionFormat.AGENTS),
        (rf"{_FOLDER_UNLESS_PAGE}claude\.md", InstructionFormat.CLAUDE),
    )
]

_HOW_TO_SCOPE = {
    InstructionFormat.COPILOT_RULE: (
        'To have reviews follow it, add `applyTo: "**"` or a narrower glob to its front matter.'
    ),
    InstructionFormat.CURSOR_RULE: "To have reviews follow it, add `globs` or `alwaysApply: true` to its front matter.",
}


@dataclass(frozen=True, order=True)
class InstructionLocation:
    folder: str
    """Where the file applies, without a trailing slash; empty for the whole repository."""
    format: InstructionFormat
    path: str


@dataclass(frozen=True)
class InstructionText:
    path: str
    """Of the file that holds the text, which for a symbolic link is its target."""
    text: str
    """Without its front matter."""
    first_line: int = 1
    front_matter: FrontMatter = FrontMatter()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True)
class InstructionSource:
    """A text that is guidance for the files in `scope`."""

    path: str
    document: InstructionText
    scope: InstructionScope
    origin: str = ""
    """How a review came to a file that is not guidance by its name, such as "imported by CLAUDE.md"."""


class InstructionTooLargeError(UnreadablePolicyError):
    def __init__(self) -> None:
        super().__init__(1, "The file is too large to read.", "Shorten it.")


class InstructionReader:
    def __init__(self, trusted: Snapshot) -> None:
        self.entries = trusted.entries
        self.absent: dict[str, PolicyProblem] = {}
        """The files that were asked for, and whose text is kept elsewhere."""
        self._trusted = trusted
        self._link_target = cache(trusted.link_target)
        self._contents: dict[str, bytes] = {}
        self._bytes_left = MAX_BYTES_READ

    def prefetch(self, paths: Iterable[str]) -> None:
        """Reads those that fit, the smallest first, in one call to git."""
        wanted = []
        for path in sorted(set(paths) - self._contents.keys(), key=lambda path: (self.entries[path].size, path)):
            if self.entries[path].size <= self._bytes_left:
                self._bytes_left -= self.entries[path].size
                wanted.append(path)
        self._contents |= self._trusted.read_many(wanted) if wanted else {}

    def read(self, path: str) -> InstructionText:
        """Reads a file, or the one that it links to, and splits off its front matter. Raises UnreadablePolicyError."""
        real = self._real_path(path)
        is_guidance_by_name = instruction_location(real) is not None
        if not is_guidance_by_name:
            self._admit(real)
        self.prefetch([real])
        if absent := why_absent(self.entries[real], self._contents.get(real)):
            self.absent[real] = PolicyProblem(file=real, line=1, cause=absent.cause, fix=absent.fix)
            raise absent
        if real not in self._contents:
            raise InstructionTooLargeError
        whole = decode_document(self._contents[real]).rstrip()
        is_rule = any(
            location and location.format in RULE_FORMATS for location in map(instruction_location, (path, real))
        )
        front_matter, text = split_front_matter(whole) if is_rule else (FrontMatter(), whole)
        text = text.strip()
        first_line = whole.count("\n") - text.count("\n") + 1
        return InstructionText(real, text, first_line, front_matter)

    def _admit(self, path: str) -> None:
        """Raises UnreadablePolicyError unless a file that guidance merely points to is fit to send."""
        if may_hold_credentials(path):
            raise UnreadablePolicyError(
                1, "By its name, the file may hold credentials.", "If it is guidance, rename it."
            )
        if not is_document(path):
            raise UnreadablePolicyError(1, "The file is not Markdown or text.", "Quote the part that a reviewer needs.")
        if self.entries[path].size > MAX_REFERENCED_BYTES:
            raise InstructionTooLargeError

    def _real_path(self, path: str) -> str:
        for _ in range(_MAX_SYMLINK_HOPS):
            if self.entries[path].kind is EntryKind.SYMLINK:
                path = self._symlink_target(path) or path
        if self.entries[path].kind is not EntryKind.FILE:
            cause = "The file is a link, and not to a Markdown or text file in the repository."
            raise UnreadablePolicyError(1, cause, "Put the text itself there.")
        return path

    def _symlink_target(self, path: str) -> str | None:
        """Returns the document in the repository that a link points to, if there is one."""
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), self._link_target(path) or ""))
        return target if target in self.entries and is_document(target) else None


def discover(
    reader: InstructionReader, is_wanted: Callable[[str], bool]
) -> tuple[list[InstructionSource], list[PolicyProblem]]:
    """Returns the instruction files of the wanted folders, outermost first, and why any of them cannot be used."""
    files = (path for path, entry in reader.entries.items() if entry.kind is not EntryKind.SUBMODULE)
    locations = sorted(
        location for location in map(instruction_location, files) if location and is_wanted(location.folder)
    )
    sources, unused = [], _linked_folders(reader, is_wanted)
    if beyond := locations[MAX_FILES:]:
        cause = f"Only {MAX_FILES} instruction files are read, which leaves out {len(beyond):,} from this one on."
        unused.append(PolicyProblem(file=beyond[0].path, line=1, cause=cause, fix="Merge some of them."))
    reader.prefetch(location.path for location in locations[:MAX_FILES])
    globs_left = MAX_TOTAL_GLOBS
    for location in locations[:MAX_FILES]:
        try:
            document = reader.read(location.path)
            if document.text and not document.front_matter.not_for_reviews:
                scope = _scope(location, document.front_matter, globs_left)
                globs_left -= len(scope.globs)
                sources.append(InstructionSource(location.path, document, scope))
        except UnreadablePolicyError as error:
            unused.append(PolicyProblem(file=location.path, line=error.line, cause=error.cause, fix=error.fix))
            if isinstance(error, InstructionTooLargeError):
                notice = InstructionText(location.path, "[This file is too large to read.]")
                sources.append(InstructionSource(location.path, notice, InstructionScope(location.folder)))
    return sorted(sources, key=lambda source: (source.scope.folder, bool(source.scope.globs))), unused


def instruction_location(path: str) -> InstructionLocation | None:
    """Returns where an instruction file applies and its format, or None if `path` is not one."""
    if path.lower().endswith((".md", ".mdc", ".cursorrules")):
        for pattern, format in _PATHS:
            if match := pattern.fullmatch(path):
                return InstructionLocation(match.groupdict().get("folder") or "", format, path)
    return None


def rules_folder_scope(path: str) -> str | None:
    """Returns the folder that the rules below `path` apply to, or None if `path` is not a folder of rules."""
    match = _RULES_FOLDER.fullmatch(path)
    return match and (match["folder"] or "")


def _scope(location: InstructionLocation, front_matter: FrontMatter, globs_left: int) -> InstructionScope:
    if front_matter.always:
        return InstructionScope(location.folder)
    if not front_matter.globs and location.format in _HOW_TO_SCOPE:
        cause = "The rule does not say which files it applies to, so only an editor uses it, on request."
        raise UnreadablePolicyError(1, cause, _HOW_TO_SCOPE[location.format])
    if len(front_matter.globs) > globs_left:
        raise UnreadablePolicyError(
            1, f"The rules have over {MAX_TOTAL_GLOBS:,} globs in all.", "Use fewer, wider ones."
        )
    return InstructionScope(location.folder, front_matter.globs)


def _linked_folders(reader: InstructionReader, is_wanted: Callable[[str], bool]) -> list[PolicyProblem]:
    cause, fix = "The folder is a link, which is not followed.", "Link each file in it instead."
    return [
        PolicyProblem(file=path, line=1, cause=cause, fix=fix)
        for path, entry in reader.entries.items()
        if entry.kind is EntryKind.SYMLINK and (folder := rules_folder_scope(path)) is not None and is_wanted(folder)
    ]
