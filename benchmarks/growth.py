"""The cost of a usual input against one ten times its size: python -m benchmarks.growth [WORD...]

Words choose the inputs whose names hold them.
It counts CPU time, git's included, so other work on the machine matters little. Exits 1 if a cost outgrows its input.
"""

import gc
import json
import resource
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.fuzz import samples
from benchmarks.fuzz.targets import TARGETS, Files
from bot.changes.diff import load_change
from bot.changes.git import Git
from bot.policy.instructions import load_instructions
from bot.policy.load import Policy
from bot.review.batches import plan_batches
from bot.review.inputs import ReviewInput
from bot.review.stages.preprocess import preprocess
from bot.web.api import read_batch
from tests.support.repos import BareRepo

WORST_GROWTH = 15
"""Ten is linear, and a hundred quadratic. The rest allows for noise and for the processor's caches."""
TRIES = 3

Work = Callable[[], object]
_serial = count()  # in every input, so that no try is answered from a cache


def main() -> int:
    print("| input | usual size | CPU ms | at ten times | CPU growth | memory growth |\n|---|---|---|---|---|---|")
    worst = 0.0
    with TemporaryDirectory() as folder:
        for name, usual, unit, prepare in _inputs(Path(folder)):
            if not any(word in name for word in sys.argv[1:] or [""]):
                continue
            prepare(1)()  # loads what is loaded once
            small, large = (min(_cpu_seconds(prepare(size)) for _ in range(TRIES)) for size in (usual, usual * 10))
            memory = _peak_bytes(prepare(usual * 10)) / _peak_bytes(prepare(usual))
            figures = f"{small * 1000:,.1f} | {large * 1000:,.1f} | {large / small:.1f} | {memory:.1f}"
            print(f"| {name} | {usual:,} {unit} | {figures} |", flush=True)
            worst = max(worst, large / small, memory)
    return int(worst > WORST_GROWTH)


def _inputs(folder: Path) -> list[tuple[str, int, str, Callable[[int], Work]]]:
    def change(files: Callable[[int], dict[str, str]]) -> Callable[[int], Work]:
        return lambda size: _change(folder, files(size))

    def read(target: str, content: Callable[[int], str]) -> Callable[[int], Work]:
        return lambda size: partial(TARGETS[target].read, content(size).encode())

    return [
        ("A change", 20, "files", change(lambda size: {f"src/m{n}.py": _module(50) for n in range(size)})),
        ("One file", 1_000, "lines", change(lambda size: {"a.py": _module(size)})),
        (
            "One line",
            10_000,
            "bytes",
            change(lambda size: {"a.py": f"a = [{'f(1),' * (size // 5)}]  # {next(_serial)}"}),
        ),
        ("`--diff`", 20, "files", read("lone-diff", partial(_repeated, _PATCH))),
        ("`keeneye.yaml`", 30, "patterns", read("config", lambda size: "ignore:\n" + _repeated("- g{n}/*.go\n", size))),
        ("Exemplars", 30, "entries", read("exemplars", partial(_repeated, _EXEMPLAR))),
        ("Instruction files", 10, "files", _instructions),
        ("`.gitattributes`", 30, "rules", read("attributes", partial(_repeated, "g{n}/** linguist-generated\n"))),
        ("A workflow", 10, "jobs", read("workflow", lambda size: "on: pull_request\njobs:\n" + _repeated(_JOB, size))),
        ("A shell script", 50, "commands", read("shell", lambda size: "#!/bin/sh\n" + _repeated("mypy s{n}\n", size))),
        ("A Makefile", 30, "commands", read("make", lambda size: "lint:\n" + _repeated("\tmypy s{n}/\n", size))),
        ("A webhook", 100, "repositories", read("webhook", _installation)),
        ("A comment", 20, "lines", read("command", lambda size: _repeated("Line `{n}` is *fine*.\n", size))),
        ("The model's Markdown", 10, "paragraphs", read("markdown", partial(_repeated, _PARAGRAPH))),
        ("An API batch", 100, "events", lambda size: partial(read_batch, _batch(size).encode())),
        ("An event import", 1_000, "events", read("events", _batch)),
        ("A SARIF log", 300, "results", read("sarif", _sarif)),
    ]


def _cpu_seconds(work: Work) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    gc.collect()
    before = used()
    work()
    return used() - before


def _peak_bytes(work: Work) -> int:
    """Of Python's own objects."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


_PATCH = "--- a/m{n}.py\n+++ b/m{n}.py\n@@ -200,2 +200,21 @@\n a = 1\n-b = 2\n" + "+b = f({n})\n" * 20
_EXEMPLAR = (
    "- id: e{n}\n  type: false-positive\n  category: design\n  diff: +a\n  verdict: b\n  principle: evidence-first\n"
)
_JOB = "  j{n}:\n    steps:\n      - uses: actions/checkout@v5\n      - run: ruff check src\n"
_PARAGRAPH = "The call `f({n})` *may* return [nothing](https://example.com), as @maria said in #{n}.\n\n"
_FUNCTION = "def f{n}(a):\n    if a > {n}:\n        return g(a)\n    return None\n\n"


def _repeated(template: str, times: int) -> str:
    return "".join(template.format(n=next(_serial)) for _ in range(times))


def _module(lines: int) -> str:
    return _repeated(_FUNCTION, max(1, lines // 5))


def _change(folder: Path, files: dict[str, str]) -> Work:
    repo = BareRepo(folder / str(next(_serial)))
    base, head = repo.commits("main", [{}, files])

    def work() -> None:
        change = load_change(Git(repo.path), base, head)
        assert plan_batches(preprocess(ReviewInput(change, change.base, Policy(), "main")).reviewed)

    return work


def _instructions(size: int) -> Work:
    files = {f"p{n}/AGENTS.md": _repeated("Keep rule {n}.\n", 200).encode() for n in range(size)}
    return partial(load_instructions, Files(files), [f"p{n}/a.py" for n in range(size)])


def _installation(size: int) -> str:
    added = [{"id": number + 1, "full_name": f"acme/r{number}"} for number in range(size)]
    return json.dumps({"action": "added", "installation": {"id": 1}, "repositories_added": added})


def _batch(size: int) -> str:
    batch = json.loads(samples.BATCH)
    events = [
        event | {"event_id": None, "payload": event["payload"] | {"result_id": str(number)}}
        for number in range(max(1, size // len(batch["events"])))
        for event in batch["events"]
    ]
    return json.dumps(batch | {"events": events})


def _sarif(size: int) -> str:
    [run] = json.loads(samples.SARIF)["runs"]
    return json.dumps({"runs": [run | {"results": run["results"] * (size // len(run["results"]))}]})


if __name__ == "__main__":
    sys.exit(main())
