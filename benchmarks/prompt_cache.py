"""The share of input tokens that are read from the cache, in a review with three tool turns, a sweep and a second look.

python -m benchmarks.prompt_cache
"""

import sys

from benchmarks.changes import generated_change
from benchmarks.targets import Target, judge
from benchmarks.trial import finding_in, running
from tests.support.model import call

MIN_PERCENT = 75
COUNTERS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
TURNS = (
    call("read_file", path="ledger/area_0/rules_0.py"),
    call("find_symbol", name="settle_7_0"),
    call("search", pattern="overdraft_limit"),
)
STAGES = [*["find"] * (len(TURNS) + 1), "sweep", "second-look"]


def main() -> int:
    sample = generated_change(files=10, lines=300)
    with running() as app:  # the cache starts empty, so even the system prompt has to be written
        app.model.findings = [finding_in(sample) | {"severity": "critical"}]
        app.model.on("find", *TURNS)
        app.review(app.github.create_repo(sample.base), sample.head)
        requests = app.model.requests
        if [request.stage for request in requests] != STAGES or any(it.tool_errors for it in requests):
            raise RuntimeError(f"The review did not go as scripted: {app.model.stages}\n{app.log}")
    rows = [(request.stage, *(request.usage[name] for name in COUNTERS)) for request in requests]
    totals = [sum(request.usage[name] for request in requests) for name in COUNTERS]
    print("stage          plain  written     read")
    for stage, *counts in (*rows, ("all", *totals)):
        print(f"{stage:11}", *(f"{count:8,}" for count in counts))
    return judge(Target("percent read from the cache", round(100 * totals[-1] / sum(totals), 1), MIN_PERCENT, "over"))


if __name__ == "__main__":
    sys.exit(main())
