"""How long the command line takes when it has little to do.

python -m benchmarks.start_up
"""

import resource
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.targets import Target, judge
from tests.support.cli import Keeneye

RUNS = 11
MAX_SECONDS = {"--help": 0.3, "review --no-model": 1}


def main() -> int:
    with TemporaryDirectory() as home, TemporaryDirectory() as checkout:
        keeneye = Keeneye(Path(home), {}, Path(checkout))
        keeneye.branch()
        return judge(*(measure(keeneye, command, limit) for command, limit in MAX_SECONDS.items()))


def measure(keeneye: Keeneye, command: str, limit: float) -> Target:
    walls, cpus = zip(*(run(keeneye, command) for _ in range(RUNS)), strict=True)
    print(f"keeneye {command}: {min(walls):.2f} to {max(walls):.2f} s, and a median of {median(cpus):.2f} CPU seconds")
    return Target(f"median seconds for keeneye {command}", round(median(walls), 3), limit)


def run(keeneye: Keeneye, command: str) -> tuple[float, float]:
    began, cpu_before = time.monotonic(), children_cpu_seconds()
    keeneye(*command.split(), exits=0, fresh=True)
    return time.monotonic() - began, children_cpu_seconds() - cpu_before


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    sys.exit(main())
