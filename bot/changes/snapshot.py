"""A read-only view of one repository at one moment."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.changes.content import View


class Kind(StrEnum):
    FILE = "file"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"


@dataclass(frozen=True, slots=True)
class Entry:
    kind: Kind
    blob_id: str
    size: int
    missing: bool = False
    """A partial clone has not downloaded it."""


@dataclass(frozen=True, slots=True)
class Match:
    path: str
    line: int
    text: str


class Snapshot(ABC):
    """Its methods block, so async code calls them in a thread. They are safe to call from several threads."""

    @property
    @abstractmethod
    def entries(self) -> Mapping[str, Entry]:
        """Every file, link and submodule, by its path from the repository's root."""

    @abstractmethod
    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of the `View` of each regular file among `paths`.

        Links are never followed, and a file too large to hold is left out.
        """

    @abstractmethod
    def search(
        self,
        pattern: str,
        limit: int,
        under: str = "",
        leave_out: Callable[[set[str]], set[str]] | None = None,
        unmasked: Callable[[Match], Sequence[str] | None] | None = None,
    ) -> list[Match]:
        """Lines that match a regular expression, in the text files at or below `under`.

        `leave_out` is given the files that match, each once, and picks those that are not to count towards `limit`.
        `unmasked` gives the parts of a line that lie between its secrets, if it has any. Only those can match.
        Raises InputError if the expression is invalid or too slow.
        """

    @abstractmethod
    def files_mentioning(self, words: Sequence[str]) -> dict[str, set[str]]:
        """For each of `words` that occurs as a whole word, the files that hold it, text or not. One pass for all.

        A notebook is listed even if only its outputs hold the word.
        """

    def read(self, path: str) -> bytes | None:
        return self.read_many([path]).get(path)

    def view(self, path: str) -> View | None:
        content = self.read(path)
        return None if content is None else View(content)

    def stored(self, path: str) -> bytes | None:
        """A file as git holds it, as a notebook is with its outputs."""
        return self.read(path)

    def link_target(self, path: str) -> str | None:
        """What a symbolic link holds."""
        return None

    def text(self, path: str) -> str | None:
        content = self.read(path)
        return None if content is None else decode(content)


def is_under(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies in it. The root is the empty string."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def decode(content: bytes) -> str:
    """For what is UTF-8 already, such as a snapshot's content. `decode_text` is for bytes in any encoding."""
    return content.decode("utf-8", errors="replace")


def split_lines(text: str) -> list[str]:
    """Lines as git counts them, without their endings. `str.splitlines` would also break at form feeds."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines]
