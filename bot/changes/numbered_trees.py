"""Throwaway trees whose files are named by number, so that no real path, mode or attribute has a say."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.changes.git import Git


@dataclass(frozen=True)
class NumberedTrees:
    git: Git
    """Sees the repository's objects and those that are added here."""
    folder: Path

    def store(self, contents: Iterable[bytes]) -> list[str]:
        """Adds each as a blob, holding one at a time, and returns their ids."""
        paths = []
        for number, content in enumerate(contents):
            paths.append(path := self.folder / f"content-{number}")
            path.write_bytes(content)
        listing = b"".join(bytes(path) + b"\n" for path in paths)
        options = ("-w", "--no-filters", "--stdin-paths")
        return self.git.text("hash-object", *options, stdin=listing).split() if paths else []

    def tree(self, blobs: Sequence[str | None]) -> str:
        """The id of a tree in which each blob is named by its index."""
        rows = "".join(f"100644 blob {blob}\t{number:09}\n" for number, blob in enumerate(blobs) if blob)
        return self.git.text("mktree", "--missing", stdin=rows.encode())


@contextmanager
def numbered_trees(git: Git) -> Iterator[NumberedTrees]:
    """Nothing is written to `git`'s own repository."""
    with TemporaryDirectory(prefix="keeneye-") as objects:
        alternates = Path(objects, "info", "alternates")
        alternates.parent.mkdir()
        alternates.write_bytes(bytes(git.git_dir.absolute() / "objects"))
        yield NumberedTrees(git.using(env={"GIT_OBJECT_DIRECTORY": objects}), Path(objects))
