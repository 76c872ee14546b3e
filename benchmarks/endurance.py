"""The memory of `keeneye serve` over 1,000 reviews, and what one of them costs.

python -m benchmarks.endurance [--reviews N]
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.changes import Sample, generated_change
from benchmarks.targets import Target, judge
from benchmarks.trial import database_of, finding_in, running
from benchmarks.watch import cpu_seconds, resident_mb
from tests.support.app import App
from tests.support.github.repo import Repo

MAX_MEGABYTES = 250
MAX_GROWTH_MB = 5
REPOSITORIES = 20
AT_ONCE = 4
READINGS = 10
FILLERS = 72  # each has an outline of 250 kB, and the cache holds 16 MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=1000, help=f"a multiple of {AT_ONCE * READINGS}")
    rounds = max(1, parser.parse_args().reviews // AT_ONCE // READINGS)
    sample = generated_change(files=5, lines=100)
    with running() as app:
        app.model.findings = [finding_in(sample)]
        repos = [app.github.create_repo(sample.base, owner=f"team-{n}") for n in range(REPOSITORIES)]
        review(app, repos[:1], sample)
        app.wait_until_quiet()
        idle, levels, used = resident_mb(app.server.pid), [], Counter()
        fill_outline_cache(app)
        used.subtract(stocks(app))
        take_flows(app)
        for reading in range(1, READINGS + 1):
            for _ in range(rounds):
                review(app, sorted(repos, key=lambda repo: len(repo.issues))[:AT_ONCE], sample)
            time.sleep(0.5)
            used.update(take_flows(app))
            levels.append(resident_mb(app.server.pid))
            print(f"{levels[-1]:.1f} MB after {reading * rounds * AT_ONCE:,} more reviews", flush=True)
        used.update(stocks(app))
    print(f"One review of {len(sample.head)} files and {sample.lines} lines, with one finding and no tool turn:")
    for what, total in used.items():
        figure = total / (READINGS * rounds * AT_ONCE)
        print(f"{figure:10,.{0 if figure > 100 else 2}f} {what}")
    growth = median(levels[-3:]) - median(levels[1:4])
    return judge(
        Target("MB, idle after one review", round(idle), MAX_MEGABYTES),
        Target("MB at the highest reading", round(max(levels)), MAX_MEGABYTES),
        Target("MB gained from readings 2 to 4 to the last three", round(growth, 1), MAX_GROWTH_MB),
    )


def fill_outline_cache(app: App) -> None:
    """It would take small reviews over 2,000 to fill it, and until then its growth would look like a leak."""
    files = [
        (f"filler/part_{n}.py", "".join(f"def name_{n}_{k}(): pass\n" for k in range(1000))) for n in range(FILLERS)
    ]
    repo, findings, app.model.findings = app.github.create_repo(dict(files), owner="filler"), app.model.findings, []
    for start in range(0, FILLERS, 4):
        app.review(repo, {path: text + "LAST = 1\n" for path, text in files[start : start + 4]})
    app.model.findings = findings


def review(app: App, repos: list[Repo], sample: Sample) -> None:
    """No two pull requests share a changed file's content, so that whatever is cached by content keeps growing."""
    pulls = []
    for repo in repos:
        mark = f"# {repo.name} {len(repo.issues)}\n".encode()
        pulls.append(repo.open_pull({path: text + mark for path, text in sample.head.items()}))
    for pull in pulls:
        check = app.wait_for_check(pull)
        if not pull.reviews:
            raise RuntimeError(f"A review did not run to its end:\n{check.page}")


def stocks(app: App) -> dict[str, float]:
    """Totals since the server started."""
    with database_of(app) as db:
        [(size,)] = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    mirrors = Path(app.env["KEENEYE_DATA_DIR"], "mirrors").rglob("*")
    return {
        "CPU seconds, git included": cpu_seconds(app.server.pid),
        "database bytes": size,
        "mirror bytes, in whole blocks": sum(file.stat().st_blocks * 512 for file in mirrors),
    }


def take_flows(app: App) -> Counter[str]:
    """What the fakes were asked since the last time."""
    flows: Counter[str] = Counter()
    for call in app.github.calls:
        if call.line.startswith(("GET /repos/", "POST /repos/", "PATCH /repos/")):
            flows["REST reads" if call.method == "GET" else "REST writes"] += 1
        else:
            flows["git requests" if call.operation == "git" else "token requests and polls"] += 1
    for request in app.model.requests:
        flows.update({name: count for name, count in request.usage.items() if name.endswith("input_tokens")})
    app.github.calls.clear()
    app.model.requests.clear()
    return flows


if __name__ == "__main__":
    sys.exit(main())
