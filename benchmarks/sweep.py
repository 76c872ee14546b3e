"""The preprocessor and comment placement over real history: python -m benchmarks.sweep PATH...

Each commit is taken as a pull request against its first parent. The clones are only read.
Exits 1 if anything crashes, a file goes unaccounted for, or a line or an anchor disagrees with git's own diff.
"""

import argparse
import random
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bot.changes.change import Change
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.changes.snapshot import EntryKind
from bot.policy.load import load_policy
from bot.review.inputs import ReviewInput
from bot.review.stages.preprocess import preprocess
from tests.support.anchors import edges, misplacements, misreadings, shown_by_git

SPANS_PER_FILE = 100
COLUMNS = ("commits", "files", "skipped", "unread", "compared", "placements", "crashes", "disagreements")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--commits", type=int, default=500)
    options = parser.parse_args()
    print("| clone | tip | " + " | ".join(COLUMNS) + " | slowest, CPU s |\n" + "|---" * (len(COLUMNS) + 3) + "|")
    return int(any([_sweep(clone, options.commits) for clone in options.clones]))  # noqa: C419


def _sweep(clone: Path, commits: int) -> int:
    git = Git(clone / ".git" if (clone / ".git").is_dir() else clone)
    rows = git.text("rev-list", "--first-parent", "--parents", "--min-parents=1", f"--max-count={commits}", "HEAD")
    counts, slowest = Counter[str](), 0.0
    for head, base, *_ in map(str.split, rows.splitlines()):
        counts["commits"] += 1
        try:
            started = time.process_time()
            change = load_change(git, base, head)
            faults = list(_preprocessed(change, counts))
            slowest = max(slowest, time.process_time() - started)
            faults += _placed(git, base, head, change, counts)
        except Exception:  # noqa: BLE001
            counts["crashes"] += 1
            print(head, traceback.format_exc(), file=sys.stderr)
            continue
        counts["disagreements"] += len(faults)
        for fault in faults[:5]:
            print(head, fault, file=sys.stderr)
    figures = " | ".join(f"{counts[column]:,}" for column in COLUMNS)
    print(f"| {clone} | {rows[:9]} | {figures} | {slowest:.1f} |", flush=True)
    return counts["crashes"] + counts["disagreements"]


def _preprocessed(change: Change, counts: Counter[str]) -> Iterator[str]:
    prepared = preprocess(ReviewInput(change, change.base, load_policy(change.base, list(change.by_path)), "main"))
    counts.update(files=len(change.files), skipped=len(prepared.skipped))
    counts["unread"] += sum(skip.unread for skip in prepared.skipped)
    accounted = [file.path for file in prepared.reviewed] + [skip.file for skip in prepared.skipped]
    if sorted(accounted) != sorted(change.by_path):
        yield "the reviewed and the skipped files do not add up to the change"


def _placed(git: Git, base: str, head: str, change: Change, counts: Counter[str]) -> Iterator[str]:
    # Git would stop at a blob that a partial clone lacks.
    unreadable = {path for file in change.files if file.unreadable for path in (file.path, file.old_path) if path}
    blobs = {file.path: {file.blob_id, file.old_blob_id} - {None} for file in change.files if file.binary}
    held = {blob for blob, _, _ in git.blobs((blob for ids in blobs.values() for blob in ids if blob), keep=0)}
    shown = shown_by_git(git.git_dir, base, head, unreadable | {path for path, ids in blobs.items() if ids - held})
    for path in shown.keys() - change.by_path.keys():
        yield f"{path}: git shows it, and the change lacks it"
    for file in change.files:
        if file.binary or file.unreadable or {file.kind, file.old_kind} - {EntryKind.FILE, None}:
            continue
        spans = edges(shown[file.path])
        spans = random.Random(head).sample(spans, min(len(spans), SPANS_PER_FILE))
        counts.update(compared=1, placements=2 * len(spans))
        yield from misreadings(file, shown[file.path])
        yield from misplacements(file, shown[file.path], spans)


if __name__ == "__main__":
    sys.exit(main())
