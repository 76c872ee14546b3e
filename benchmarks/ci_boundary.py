"""What a repository's CI is found to cover, and how long finding that takes.

python -m benchmarks.ci_boundary GIT_DIR...
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

from bot.changes.git import Git
from bot.changes.git_snapshot import GitSnapshot
from bot.policy.ci.boundary import derive_boundary
from bot.structure.paths import is_source

CHANGED_FILES = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git_dirs", nargs="+", type=Path, metavar="GIT_DIR")
    for git_dir in parser.parse_args().git_dirs:
        report(git_dir)


def report(git_dir: Path) -> None:
    git = Git(git_dir)
    commit, branch = git.text("rev-parse", "HEAD"), git.text("symbolic-ref", "--short", "HEAD")
    snapshot = GitSnapshot(git, commit)
    # What a changed script would run is not known, so it covers nothing.
    sources = sorted(path for path in snapshot.entries if is_source(path) and not path.endswith(".sh"))
    changed = random.Random(commit).sample(sources, min(len(sources), CHANGED_FILES))
    cold, warm = (seconds(GitSnapshot(git, commit), changed, branch) for _ in range(2))
    print(f"{git_dir} at {commit[:8]}: {len(sources):,} source files; {cold:.2f} s, then {warm:.2f} s")
    covered = defaultdict(set)
    for cover in derive_boundary(snapshot, sources, None, branch, None).covers:
        covered[f"{cover.concern} by {cover.tool}"].update(cover.files)
        covered[f"{cover.concern} in all"].update(cover.files)
    for what, files in sorted(covered.items()):
        print(f"{len(files):8,} {what}")


def seconds(snapshot: GitSnapshot, changed: list[str], branch: str) -> float:
    len(snapshot.entries)  # a review has listed the tree by then
    began = time.monotonic()
    derive_boundary(snapshot, changed, None, branch, None)
    return time.monotonic() - began


if __name__ == "__main__":
    main()
