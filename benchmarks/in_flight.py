"""How many reviews one `keeneye worker` has under way at once, when the model takes 30 s to answer.

python -m benchmarks.in_flight
"""

import sys
import time

from benchmarks.targets import Target, judge
from benchmarks.trial import running
from benchmarks.watch import Watch, resident_mb
from tests.support.github import send_together
from tests.support.model import USUAL
from tests.support.waiting import until

REVIEWS = 50
MODEL_SECONDS = 30
OWNERS = 10


def main() -> int:
    with running(redis=True) as app:
        repos = [app.github.create_repo(owner=f"team-{n % OWNERS}") for n in range(REVIEWS)]
        app.review(repos[0])  # loads the libraries
        with app.github.webhooks.held() as deliveries:
            pulls = [repo.open_pull() for repo in repos]
        app.model.requests.clear()
        app.model.always("find", lambda request: time.sleep(MODEL_SECONDS) or USUAL)
        level, began = resident_mb(app.workers[0].pid), time.monotonic()
        with Watch(app.workers[0].pid) as watch:
            send_together(*deliveries)
            until(lambda: all(it.reviews and it.check.conclusion for it in pulls), "every review", timeout=300)
        seconds, asked = time.monotonic() - began, [request.arrived for request in app.model.asked("find")]
        print(f"all {REVIEWS} were posted in {seconds:.1f} s, for {watch.cpu_seconds:.1f} CPU seconds")
        print(f"the worker grew from {level:.0f} to {level + watch.server_mb:.0f} MB, and git took {watch.git_mb:.0f}")
        print(f"the server, which runs no jobs, holds {resident_mb(app.server.pid):.0f} MB")
    at_once = max(sum(start <= moment < start + MODEL_SECONDS for start in asked) for moment in asked)
    return judge(Target("reviews waiting for the model at once", at_once, REVIEWS, "at least"))


if __name__ == "__main__":
    sys.exit(main())
