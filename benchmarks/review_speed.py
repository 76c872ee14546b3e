"""What a review costs in time, memory and tokens, on a running server whose model answers at once. Needs Linux.

python -m benchmarks.review_speed PROMETHEUS_GIT_DIR

Exits 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.changes import Sample, generated_change, real_change, real_change_and_its_tenth
from benchmarks.targets import Target, judge
from benchmarks.trial import Cost, review_once
from bot.changes.git import Git

MAX_SECONDS = 3
MAX_MEGABYTES = 100
MAX_GROWTH = 12
MAX_UNCACHED_TOKENS = 150_000

# Every commit of 28 to 32 files among the 2,500 that lead up to TIP, merges aside.
COMMITS = ("350685bade", "45b9329e68", "75f94903b3", "70bc06718d", "14de1eb043", "8e6b008608")
TIP = "d15adb9a"
LONG_BEFORE_TIP = f"{TIP}~250"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git_dir", type=Path, metavar="PROMETHEUS_GIT_DIR")
    parser.add_argument("--runs", type=int, default=3, help="reviews of each change, each on a new server")
    arguments = parser.parse_args()
    print(f"{'change':12} files  lines  seconds  CPU s  fakes' s  server MB  git MB  uncached tokens")
    return judge(*measure_targets(Git(arguments.git_dir), arguments.runs))


def measure_targets(git: Git, runs: int) -> Iterator[Target]:
    costs = [measure(real_change(git, commit), runs) for commit in COMMITS]
    yield Target("seconds for the slowest commit", round(max(it.seconds for it in costs), 2), MAX_SECONDS)
    yield Target("MB for the hungriest commit", round(max(it.server_mb + it.git_mb for it in costs)), MAX_MEGABYTES)
    whole, tenth = (measure(it, runs) for it in real_change_and_its_tenth(git, LONG_BEFORE_TIP, TIP, files=300))
    yield Target(
        "times the time for ten times the change", round(whole.seconds / tenth.seconds, 1), MAX_GROWTH, "at most"
    )
    tokens = measure(generated_change(files=60, lines=3_000), runs=1).uncached_tokens
    yield Target("uncached input tokens for 3,000 lines", tokens, MAX_UNCACHED_TOKENS, "at most")


def measure(sample: Sample, runs: int) -> Cost:
    """The median time, and the most memory."""
    costs = [review_once(sample) for _ in range(runs)]
    hungriest = max(costs, key=lambda it: it.server_mb + it.git_mb)
    cost = hungriest._replace(
        seconds=median(it.seconds for it in costs),
        cpu_seconds=median(it.cpu_seconds for it in costs),
        fakes_seconds=median(it.fakes_seconds for it in costs),
    )
    print(
        f"{sample.name:12} {len(sample.head):5} {sample.lines:6,} {cost.seconds:8.2f} {cost.cpu_seconds:6.2f}"
        f" {cost.fakes_seconds:9.2f} {cost.server_mb:10.0f} {cost.git_mb:7.0f} {cost.uncached_tokens:16,}",
        flush=True,
    )
    return cost


if __name__ == "__main__":
    sys.exit(main())
