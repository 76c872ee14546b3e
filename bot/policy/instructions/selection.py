"""Fits guidance into one prompt: the instruction files first, then what they import, then what they link to."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.domain.report import PolicyProblem
from bot.policy.instructions.discovery import FOR_REVIEWERS, InstructionReader, InstructionSource, instruction_location
from bot.policy.instructions.parsing import FileReference, InstructionScope, references_in, section
from bot.policy.values import show_value
from bot.policy.yaml_reader import UnreadablePolicyError

MAX_CHARACTERS = 40_000
"""For all the files of one review together."""
MAX_IMPORTED_CHARACTERS, MAX_LINKED_CHARACTERS = 20_000, 8_000
"""Of those, and only if the files that outrank them leave as much."""
MAX_IMPORT_DEPTH = 5
MAX_IMPORTS, MAX_LINKS = 100, 20

_MIN_EXCERPT = 200
_REVIEW_FILE_WEIGHT = 4
_ONLY_IMPORTS = re.compile(r"(?:@\S++\s*+)+")
_FOLDER_OF_PAGES = re.compile(r"(\.[^/]+|docs?)(/|$)")
_NOT_ABOUT_CODE = re.compile(
    r"(^readme|(^|/)(change(log|s)|history|licen[cs]e|releas(e|es|ing)|code.of.conduct)|template)\.\w+$", re.IGNORECASE
)


@dataclass(frozen=True)
class Instruction:
    path: str
    scope: InstructionScope
    text: str
    origin: str = ""
    """Such as "imported by CLAUDE.md"; empty for a file that is guidance by its name."""


@dataclass(frozen=True)
class _Citation:
    source: InstructionSource
    reference: FileReference
    path: str
    """Of the file that is referred to."""

    @property
    def is_aside(self) -> bool:
        """Whether it is a link to another folder's instructions, or to a whole page that is not about code."""
        if self.reference.is_import:
            return False
        if location := instruction_location(self.path):
            return bool(location.folder) and not _FOLDER_OF_PAGES.match(location.folder)
        return not self.reference.anchor and _NOT_ABOUT_CODE.search(self.path) is not None


class InstructionSelection:
    """What the model is shown of `sources` and of the files that they refer to."""

    def __init__(self, reader: InstructionReader, sources: Sequence[InstructionSource]) -> None:
        self.instructions: list[Instruction] = []
        self.source_paths: set[str] = set()
        self.cuts: list[PolicyProblem] = []
        self.not_followed: list[PolicyProblem] = []
        self._reader = reader
        self._room = MAX_CHARACTERS
        self._holders: dict[str, list[InstructionSource]] = {}
        """The sources that were shown, by their whole text."""
        self._seen = {(source.path, "", source.scope) for source in sources}
        self._links: list[_Citation] = []
        self._add_imports(self._add(sources))
        self._add_links()

    def _add_imports(self, imports: list[_Citation]) -> None:
        held_back = max(0, self._room - MAX_IMPORTED_CHARACTERS)
        self._room -= held_back
        imports_left = MAX_IMPORTS
        for _ in range(MAX_IMPORT_DEPTH):
            taken = self._take(imports, imports_left, f"Only {MAX_IMPORTS} imports are followed.")
            imports_left -= len(taken)
            imports = self._add([source for source in map(self._follow, taken) if source])
        self._take(imports, 0, f"Imports are followed only {MAX_IMPORT_DEPTH} deep.")
        self._room += held_back

    def _add_links(self) -> None:
        """Shows each linked page whole or not at all. What it refers to is not followed."""
        self._room = min(self._room, MAX_LINKED_CHARACTERS)
        links = sorted(self._links, key=lambda link: -_weight(link.source))
        for link in self._take(links, MAX_LINKS, f"Only {MAX_LINKS} links are followed."):
            if not (source := self._follow(link)) or self._is_shown(source):
                continue
            if source.document.text in self._holders or len(source.document.text) <= self._room:
                self._show(source, len(source.document.text))
            else:
                cause = f"Its {len(source.document.text):,} characters do not fit in what is left for links."
                self._leave_out(link, cause, "Link to one of its headings, or import it with `@`.")

    def _add(self, sources: Sequence[InstructionSource]) -> list[_Citation]:
        """Shows as much of each as there is room for. Returns the imports in what was shown."""
        weights = {source.document.text: _weight(source) for source in reversed(sources)}
        shares = _shares({text: weight for text, weight in weights.items() if text not in self._holders}, self._room)
        imports: list[_Citation] = []
        for source in sources:
            length = shares.get(source.document.text, len(source.document.text))
            self._show(source, length)
            for citation in self._citations(source, source.document.text[: min(length, MAX_CHARACTERS)]):
                (imports if citation.reference.is_import else self._links).append(citation)
        return imports

    def _show(self, source: InstructionSource, length: int) -> None:
        """Adds the first `length` characters of a source.

        A copy is dropped where the original applies anyway, and elsewhere points to it, to keep its scope.
        """
        text = source.document.text
        if length:
            self.source_paths |= {source.path, source.document.path}
        holders = self._holders.get(text, [])
        if any(holder.scope.covers(source.scope) for holder in holders):
            return
        if length < len(text):
            self._report_cut(source, length)
        if not length or _ONLY_IMPORTS.fullmatch(text):
            return
        self._holders[text] = [*holders, source]
        if holders:
            text = f"[The same as {holders[0].path}.]"
        else:
            self._room -= length
            text = _cut(text, length)
        self.instructions.append(Instruction(source.path, source.scope, text, source.origin))

    def _is_shown(self, source: InstructionSource) -> bool:
        return any(
            each.path == source.path and each.scope.covers(source.scope) and source.document.text in each.text
            for each in self.instructions
        )

    def _citations(self, source: InstructionSource, text: str) -> Iterator[_Citation]:
        """Yields a source's imports, and an instruction file's links.

        The links of an imported page are a table of contents. People write paths from the file, from the folder that it
        applies to, and from the root.
        """
        folders = (posixpath.dirname(source.document.path), posixpath.dirname(source.path), source.scope.folder, "")
        for reference in references_in(text):
            if not reference.is_import and not instruction_location(source.path):
                continue
            path = reference.resolve(folders, self._reader.entries)
            citation = _Citation(source, reference, path or reference.target)
            if path:
                yield citation
            elif reference.names_a_file:
                self._leave_out(citation, "There is no such file in the repository.", "Correct the path.")

    def _take(self, citations: list[_Citation], count: int, cause: str) -> list[_Citation]:
        """Returns the first `count` citations that lead somewhere new, which also ends a cycle."""
        new = []
        for citation in citations:
            scope, anchor = citation.source.scope, citation.reference.anchor
            keys = {(citation.path, part, within) for part in ("", anchor) for within in (scope, InstructionScope())}
            if self._seen.isdisjoint(keys) and not citation.is_aside:
                self._seen.add((citation.path, anchor, scope))
                new.append(citation)
        for citation in new[count : count + 1]:
            self._leave_out(citation, cause, "Refer to fewer files, and directly.")
        return new[:count]

    def _follow(self, citation: _Citation) -> InstructionSource | None:
        try:
            document = self._reader.read(citation.path)
        except UnreadablePolicyError as error:
            self._leave_out(citation, error.cause, error.fix)
            return None
        is_import, anchor = citation.reference.is_import, citation.reference.anchor
        if (
            not document.text
            or document.front_matter.not_for_reviews
            or (document.front_matter.globs and not is_import)
        ):
            return None  # a rule with globs is shown where they match, whoever links to it
        if anchor:
            document = replace(document, text=section(document.text, anchor))
        origin = f"{'imported by' if is_import else 'linked from'} {citation.source.path}"
        return InstructionSource(citation.path, document, citation.source.scope, origin)

    def _leave_out(self, citation: _Citation, cause: str, fix: str) -> None:
        document, reference = citation.source.document, citation.reference
        what = (
            f"The {'import of' if reference.is_import else 'link to'} {show_value(reference.target)} is not followed."
        )
        line = document.first_line + reference.line
        self.not_followed.append(PolicyProblem(file=document.path, line=line, cause=f"{what} {cause}", fix=fix))

    def _report_cut(self, source: InstructionSource, length: int) -> None:
        document = source.document
        cause = f"There is room for {length:,} of the file's {len(document.text):,} characters."
        fix = "Shorten the guidance, or move parts of it to the folders that they are about."
        line = document.first_line + document.text.count("\n", 0, length)
        self.cuts.append(PolicyProblem(file=document.path, line=line, cause=cause, fix=fix))


def _weight(source: InstructionSource) -> int:
    location = instruction_location(source.path)
    return _REVIEW_FILE_WEIGHT if location and location.format in FOR_REVIEWERS else 1


def _shares(weights: dict[str, int], room: int) -> dict[str, int]:
    """Divides `room` among the texts.

    Short ones stay whole and long ones share the rest by weight, so that none can crowd out another.
    """
    shares = {}
    weight_left = sum(weights.values())
    for text in sorted(weights, key=lambda text: len(text) / weights[text]):
        share = min(len(text), room * weights[text] // weight_left)
        shares[text] = share if share >= min(len(text), _MIN_EXCERPT) else 0
        room -= shares[text]
        weight_left -= weights[text]
    return shares


def _cut(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[:length]}\n\n[Cut here: these are the first {length:,} of this file's {len(text):,} characters.]"
