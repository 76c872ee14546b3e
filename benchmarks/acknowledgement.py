"""How long a webhook waits for its answer, at 100 a second, while large reviews run one after another.

python -m benchmarks.acknowledgement [--redis] [--postgres] [--seconds N]
"""

import argparse
import json
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import quantiles

from benchmarks.changes import generated_change
from benchmarks.open_loop import post, send_at_rate
from benchmarks.targets import Target, judge
from benchmarks.trial import finding_in, running
from benchmarks.watch import cpu_seconds
from tests.support.app import App
from tests.support.github.webhooks import Delivery
from tests.support.services import Postgres

PER_SECOND = 100
MAX_MILLISECONDS = 250
PUSHED_PULLS = 20
PADDING = {f"unused_{n}_url": f"https://example.com/repos/acme/billing/{n}" for n in range(380)}
"""The fake leaves out most of the 25 kB that GitHub sends."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redis", action="store_true", help="run the jobs in a `keeneye worker`")
    parser.add_argument("--postgres", action="store_true", help="keep the data in PostgreSQL")
    parser.add_argument("--seconds", type=int, default=30)
    arguments = parser.parse_args()
    with (
        database(arguments.postgres) as url,
        running(arguments.redis, KEENEYE_DATABASE_URL=url) as app,
        ThreadPoolExecutor(1) as author,
    ):
        requests, over = pushes(app, arguments.seconds * PER_SECOND), threading.Event()
        large = large_pulls(app, count=arguments.seconds * 3)
        review(app, *large.pop())  # loads the libraries
        cpu_before = cpu_seconds(app.server.pid)
        reviewing = author.submit(keep_reviewing, app, large, over)
        try:
            answers = send_at_rate(app.port, requests, PER_SECOND)
        finally:
            over.set()
        cpu, reviews = cpu_seconds(app.server.pid) - cpu_before, reviewing.result()
    times = [answer.seconds * 1000 for answer in answers]
    cuts = quantiles(times, n=100, method="inclusive")
    print(f"{len(answers):,} webhooks beside {reviews} reviews of 60 files; the server used {cpu:.1f} CPU seconds")
    print(f"p50 {cuts[49]:.1f} ms, p90 {cuts[89]:.1f} ms, slowest {max(times):.1f} ms")
    return judge(
        Target("p99 in ms", round(cuts[98], 1), MAX_MILLISECONDS),
        Target("webhooks not recorded", sum(answer.status != 202 for answer in answers), 0, "at most"),
    )


@contextmanager
def database(postgres: bool) -> Iterator[str | None]:
    if not postgres:
        yield None
        return
    server = Postgres(durable=True)
    try:
        yield server.create_database()
    finally:
        server.remove()


def pushes(app: App, count: int) -> list[bytes]:
    """Each is a delivery of its own, so each is committed as a job."""
    repo, webhooks = app.github.create_repo(owner="busy"), app.github.webhooks
    with webhooks.held():
        sent = [repo.open_pull().announce("synchronize") for _ in range(PUSHED_PULLS)]
    payloads = [json.loads(delivery.body) | PADDING for delivery in sent]
    deliveries = (webhooks.sign("pull_request", payloads[n % PUSHED_PULLS]) for n in range(count))
    return [post("/webhook", delivery.headers, delivery.body) for delivery in deliveries]


def large_pulls(app: App, count: int) -> list[tuple[object, Delivery]]:
    """No two share a changed file's content, so that each has to be parsed."""
    sample = generated_change(files=60, lines=3_000)
    app.model.findings.append(finding_in(sample))
    repos = [app.github.create_repo(sample.base, owner=f"team-{n}") for n in range(5)]  # writes are paced by owner
    with app.github.webhooks.held() as deliveries:
        pulls = [
            repos[n % len(repos)].open_pull({path: b"%b# %d\n" % (text, n) for path, text in sample.head.items()})
            for n in range(count)
        ]
    return list(zip(pulls, deliveries, strict=True))


def keep_reviewing(app: App, pulls: list[tuple[object, Delivery]], over: threading.Event) -> int:
    for done, (pull, delivery) in enumerate(pulls):
        if over.is_set():
            return done
        review(app, pull, delivery)
    raise RuntimeError("The reviews ran out before the webhooks did. Prepare more of them.")


def review(app: App, pull, delivery: Delivery) -> None:
    delivery.send()
    check = app.wait_for_check(pull)
    if not pull.reviews:
        raise RuntimeError(f"A review did not run to its end:\n{check.page}")


if __name__ == "__main__":
    sys.exit(main())
