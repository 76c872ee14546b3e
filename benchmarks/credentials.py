"""What the secret detector catches, and its false alarms over real history: python -m benchmarks.credentials [PATH...]

Each commit of a clone is taken as a pull request against its first parent, and every finding counts as a false alarm.
The credentials to catch are made up, in the providers' formats. Exits 1 if a target is missed.
"""

import argparse
import random
import sys
import time
from pathlib import Path

from benchmarks.targets import Target, judge
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.structure.credentials import added_credentials, credentials_in
from bot.structure.secrets import mask
from tests.support.credentials import KINDS, made_up

SAMPLES = 100


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--commits", type=int, default=500)
    options = parser.parse_args()
    _catch()
    print("\n| clone | tip | commits | false alarms | added lines | masked | CPU s |\n" + "|---" * 7 + "|")
    counts = [_sweep(clone, options.commits) for clone in options.clones]
    commits, alarms = sum(each for each, _ in counts), sum(each for _, each in counts)
    return judge(Target("false alarms in 200 commits", 200 * alarms / commits, 1, "at most")) if commits else 0


def _catch() -> None:
    print(f"| kind | findings in {SAMPLES} | masked |\n|---|---|---|")
    chance, totals = random.Random(0), [0, 0]
    for kind in KINDS:
        samples = [made_up(kind, chance) for _ in range(SAMPLES)]
        found = sum(any(credentials_in(each.path, each.text)) for each in samples)
        masked = sum(each.secret not in mask(each.text, each.path) for each in samples)
        totals = [totals[0] + found, totals[1] + masked]
        print(f"| {kind} | {found} | {masked} |")
    print(f"| all {len(KINDS)} | {totals[0]} | {totals[1]} |")


def _sweep(clone: Path, commits: int) -> tuple[int, int]:
    """The commits, and the false alarms in them. The time is that of finding credentials."""
    git = Git(clone / ".git" if (clone / ".git").is_dir() else clone)
    rows = git.text("rev-list", "--first-parent", "--parents", "--min-parents=1", f"--max-count={commits}", "HEAD")
    alarms = added = masked = 0
    seconds = 0.0
    for head, base, *_ in map(str.split, rows.splitlines()):
        change = load_change(git, base, head)
        started = time.process_time()
        for credential in added_credentials(change, ignore=()):
            alarms += 1
            print(f"{head[:9]} {credential.path}:{credential.line} {credential.kind}", file=sys.stderr)
        seconds += time.process_time() - started
        for file in change.files:
            lines = [line.text for line in file.added]
            shown = mask("\n".join(lines), file.path).split("\n")
            added, masked = added + len(lines), masked + sum(map(str.__ne__, lines, shown))
    count = len(rows.splitlines())
    print(f"| {clone} | {rows[:9]} | {count} | {alarms} | {added:,} | {masked} | {seconds:.0f} |", flush=True)
    return count, alarms


if __name__ == "__main__":
    sys.exit(main())
