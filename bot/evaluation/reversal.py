"""A fix turned round, without the parts that would give it away."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.changes.change import Change
from bot.changes.diff import Version, load_change, parse_raw
from bot.changes.git import Git
from bot.policy import places
from bot.structure.paths import Role, is_test, name_of, role_of

_CHANGELOG = re.compile(r"changes|change-?log|history|news|release[-_]?notes", re.IGNORECASE)
_RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s*\n(?:#\[.*\n)*(?:pub )?mod \w+ \{", re.MULTILINE)


def reversed_fix(git: Git, parent: str, fix: str) -> Change:
    """The head is the fix's parent, so nothing that the fix added can be read. The base has only the fix's code."""
    changed = parse_raw(git.run("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", parent, fix))
    with TemporaryDirectory(dir=git.git_dir) as folder:
        (objects := Path(folder, "objects")).mkdir()
        indexed = git.using(env={"GIT_INDEX_FILE": str(Path(folder, "index"))})
        # Asked to write an object that a borrowed clone has, git would touch that clone's file instead.
        apart = indexed.using(env={"GIT_OBJECT_DIRECTORY": str(objects)})
        indexed.run("read-tree", parent)
        apart.run("update-index", "-z", "--index-info", stdin="".join(_code_entries(git, apart, changed)).encode())
        base = apart.text("write-tree", "--missing-ok")
        for written in list(objects.glob("??/*")):
            (target := git.git_dir / written.relative_to(folder)).parent.mkdir(exist_ok=True)
            written.replace(target)
    return load_change(git, base, parent)


def gives_away(path: str) -> bool:
    """Tests, changelogs, documentation and review policy: all of them may describe the bug that a fix repairs."""
    role = role_of(path)
    is_changelog = role is not Role.SOURCE and _CHANGELOG.match(name_of(path)) is not None
    return is_test(path) or role is Role.PROSE or is_changelog or places.role_of(path) is not None


def _code_entries(git: Git, writer: Git, changed: list[tuple[Version | None, Version | None]]) -> Iterator[str]:
    for old, new in changed:
        if new and not gives_away(new.path):
            blob = new.blob_id
            if new.path.endswith(".rs"):
                blob = writer.text("hash-object", "-w", "--stdin", stdin=_with_old_inline_tests(git, old, new))
            yield f"{new.mode} {blob}\t{new.path}\0"
        elif old and not gives_away(old.path):
            yield f"0 {old.blob_id}\t{old.path}\0"


def _with_old_inline_tests(git: Git, old: Version | None, new: Version) -> bytes:
    """Rust keeps unit tests at the end of the file that they test."""
    code, _ = _code_and_tests(git, new)
    _, tests = _code_and_tests(git, old) if old else (b"", b"")
    return code + tests


def _code_and_tests(git: Git, version: Version) -> tuple[bytes, bytes]:
    content = git.run("cat-file", "blob", version.blob_id)
    start = found.start() if (found := _RUST_TESTS.search(content)) else len(content)
    return content[:start], content[start:]
