"""Reads instruction files from git objects, within one limit on bytes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from bot.changes.snapshot import Kind, Snapshot
from bot.domain.problem import PolicyProblem
from bot.domain.redaction import may_hold_credentials
from bot.domain.text import decode_document
from bot.policy.instructions.places import RULES, place_of
from bot.policy.instructions.references import is_document
from bot.policy.instructions.scope import FrontMatter, split_front_matter
from bot.policy.syntax import UnreadableError, why_absent

MAX_BYTES_READ = 8_000_000
"""For all the files of one review together. The largest go unread."""
MAX_REFERENCED_BYTES = 100_000
"""For a file that is imported or linked to."""

_MAX_SYMLINK_HOPS = 3


class TooLargeError(UnreadableError):
    def __init__(self) -> None:
        super().__init__(1, "The file is too large to read.", "Shorten it.")


@dataclass(frozen=True)
class Document:
    path: str
    """Of the file that holds the text, which for a symbolic link is its target."""
    text: str
    """Without its front matter."""
    first_line: int = 1
    front_matter: FrontMatter = FrontMatter()  # noqa: RUF009 (it is frozen)


class Reader:
    def __init__(self, trusted: Snapshot) -> None:
        self.entries = trusted.entries
        self.absent: dict[str, PolicyProblem] = {}
        """The files that were asked for, and whose text is kept elsewhere."""
        self._trusted = trusted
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

    def read(self, path: str) -> Document:
        """Raises UnreadableError."""
        real = self._real_path(path)
        is_guidance_by_name = place_of(real) is not None
        if not is_guidance_by_name:
            self._admit(real)
        self.prefetch([real])
        if absent := why_absent(self.entries[real], self._contents.get(real)):
            self.absent[real] = PolicyProblem(file=real, line=1, cause=absent.cause, fix=absent.fix)
            raise absent
        if real not in self._contents:
            raise TooLargeError
        whole = decode_document(self._contents[real]).rstrip()
        is_rule = any(place and place.format in RULES for place in map(place_of, (path, real)))
        front_matter, text = split_front_matter(whole) if is_rule else (FrontMatter(), whole)
        text = text.strip()
        first_line = whole.count("\n") - text.count("\n") + 1
        return Document(real, text, first_line, front_matter)

    def _admit(self, path: str) -> None:
        """Raises UnreadableError unless a file that guidance merely points to is fit to send."""
        if may_hold_credentials(path):
            raise UnreadableError(1, "By its name, the file may hold credentials.", "If it is guidance, rename it.")
        if not is_document(path):
            raise UnreadableError(1, "The file is not Markdown or text.", "Quote the part that a reviewer needs.")
        if self.entries[path].size > MAX_REFERENCED_BYTES:
            raise TooLargeError

    def _real_path(self, path: str) -> str:
        for _ in range(_MAX_SYMLINK_HOPS):
            if self.entries[path].kind is Kind.SYMLINK:
                path = self._symlink_target(path) or path
        if self.entries[path].kind is not Kind.FILE:
            cause = "The file is a link, and not to a Markdown or text file in the repository."
            raise UnreadableError(1, cause, "Put the text itself there.")
        return path

    def _symlink_target(self, path: str) -> str | None:
        """The document that a link points to. A snapshot does not read links, but a link's id hashes its target."""
        link = self.entries[path]
        digest = hashlib.sha1 if len(link.blob_id) == 40 else hashlib.sha256
        for height, parent in enumerate(PurePosixPath(path).parents):
            prefix = f"{parent}/".removeprefix("./")
            for start in ("../" * height, "./" + "../" * height):
                for document in self._documents_by_size.get(link.size - len(start) + len(_bytes(prefix)), ()):
                    blob = b"blob %d\0%b" % (link.size, _bytes(start + document.removeprefix(prefix)))
                    if document.startswith(prefix) and digest(blob).hexdigest() == link.blob_id:
                        return document
        return None

    @cached_property
    def _documents_by_size(self) -> dict[int, list[str]]:
        """By the number of bytes in their paths."""
        by_size: dict[int, list[str]] = {}
        for path in filter(is_document, self.entries):
            by_size.setdefault(len(_bytes(path)), []).append(path)
        return by_size


def _bytes(path: str) -> bytes:
    return path.encode(errors="replace")
