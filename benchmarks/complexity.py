"""How many of a repository's source files each structural rule flags.

python -m benchmarks.complexity GIT_DIR...

Exits 1 if more than 15% of any repository's files count as complex.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from bot.changes.git import Git
from bot.changes.snapshot import GitSnapshot, read_each
from bot.domain.report import StructureLimits
from bot.structure.generated import OriginDetector
from bot.structure.metrics import FileMetrics
from bot.structure.paths import is_source

MAX_COMPLEX = 0.15


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git_dirs", nargs="+", type=Path, metavar="GIT_DIR")
    shares = [report(git_dir) for git_dir in parser.parse_args().git_dirs]
    return int(max(shares) > MAX_COMPLEX)


def report(git_dir: Path) -> float:
    """Prints one repository's figures, and returns its share of complex files."""
    git, limits = Git(git_dir), StructureLimits()
    commit = git.text("rev-parse", "HEAD")
    snapshot = GitSnapshot(git, commit)
    origins = OriginDetector(snapshot)
    paths = [path for path in snapshot.entries if is_source(path) and not origins.by_path(path)]
    scores: Counter[int] = Counter()
    flagged: Counter[str] = Counter()
    for path, content in read_each(snapshot, paths):
        if content is not None and not origins.by_content(path, content):
            metrics = FileMetrics(path, content)
            scores[metrics.complexity] += 1
            flagged["complex"] += metrics.complexity >= limits.complexity
            flagged["large"] += metrics.lines > limits.lines
            flagged["coupled"] += metrics.imports >= limits.imports
    files = scores.total()
    print(f"{git_dir} at {commit[:8]}: {files} source files")
    print("  " + ", ".join(f"{count / files:.1%} {rule}" for rule, count in flagged.items()))
    print("  files by score: " + ", ".join(f"{score}: {scores[score]}" for score in sorted(scores)))
    return flagged["complex"] / max(files, 1)


if __name__ == "__main__":
    sys.exit(main())
