"""Puts Keeneye through a storm of faults, and exits 1 if it lost or doubled anything. Needs Linux."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.chaos.plan import PLANS
from benchmarks.chaos.run import Result, run

PROGRESS_EVERY_SECONDS = 15


class Progress:
    def __init__(self) -> None:
        self._began = self._told = time.monotonic()

    def __call__(self, line: str) -> None:
        if time.monotonic() - self._told >= PROGRESS_EVERY_SECONDS:
            self._told = time.monotonic()
            print(f"{self._told - self._began:5.0f} s  {line}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("plan", nargs="?", choices=PLANS, help="by default, one after the other")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pulls", type=int, help="in place of the plan's number")
    options, status = parser.parse_args(), 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are stopped too
    for name in [options.plan] if options.plan else PLANS:
        plan = replace(PLANS[name], seed=options.seed, pulls=options.pulls or PLANS[name].pulls)
        folder = Path(tempfile.mkdtemp(prefix="keeneye-chaos-"))
        print(f"{name}, seed {plan.seed}. Keeneye's log is {folder / 'app.log'}, and is kept if the run fails.")
        result = run(plan, folder, Progress())
        _show(result)
        if result.failures:
            status = 1
        else:
            shutil.rmtree(folder)
    return status


def _show(result: Result) -> None:
    counts = {name: len(cases) for name, cases in result.counts.items()}
    for heading, rows in (("The run", result.facts), ("Faults that struck", result.struck), ("Counts", counts)):
        print(f"\n{heading}", *(f"{number:7}  {name}" for name, number in rows.items()), sep="\n")
    print("\nFailed:" if result.failures else "\nPassed.", *result.failures, sep="\n", flush=True)


if __name__ == "__main__":
    sys.exit(main())
