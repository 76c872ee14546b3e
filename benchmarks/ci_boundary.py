"""The CI Boundary that the finder is shown on real repositories, and how long working it out takes.

python -m benchmarks.ci_boundary GIT_DIR...
"""

import argparse
import random
import time
from pathlib import Path

from bot.changes.change import Change, FileChange, FileStatus
from bot.changes.git import Git
from bot.changes.snapshot import GitSnapshot
from bot.ci.boundary import derive_boundary
from bot.structure.paths import is_source

CHANGED_FILES = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git_dirs", nargs="+", type=Path, metavar="GIT_DIR")
    for git_dir in parser.parse_args().git_dirs:
        report(git_dir)


def report(git_dir: Path) -> None:
    """Prints the boundary of a local review that changes a random sample of the source files."""
    git = Git(git_dir)
    commit, branch = git.text("rev-parse", "HEAD"), git.text("symbolic-ref", "--short", "HEAD")
    snapshot = GitSnapshot(git, commit)
    sources = sorted(path for path in snapshot.entries if is_source(path) and not path.endswith(".sh"))
    paths = random.Random(commit).sample(sources, min(len(sources), CHANGED_FILES))
    change = Change(tuple(FileChange(path, path, FileStatus.MODIFIED) for path in paths), snapshot, snapshot)
    began = time.monotonic()
    boundary = derive_boundary(snapshot, change, paths, None, branch, None)
    seconds, size = time.monotonic() - began, sum(len(check.commands) for check in boundary.checks)
    print(f"\n{git_dir} at {commit[:8]}: {len(boundary.checks)} checks, {size:,} characters, {seconds:.2f} s")
    for check in boundary.checks:
        print(f"{check.name}:", *check.commands.splitlines(), sep="\n  > ")
    for cover in boundary.covers:
        print(f"{cover.concern} by {cover.tool} in {cover.check}: {len(cover.files)} of {len(paths)} files")
    print("Not covered:", *sorted(set(paths).difference(*(cover.files for cover in boundary.covers))))


if __name__ == "__main__":
    main()
