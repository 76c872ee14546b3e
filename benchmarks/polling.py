"""The requests to GitHub with which a restarted server reads new votes on 10,000 comments.

python -m benchmarks.polling
"""

import sys
import time
from collections import Counter

from benchmarks.targets import Target, judge
from benchmarks.trial import database_of, running
from benchmarks.watch import cpu_seconds
from tests.support.app import App
from tests.support.github.comments import Comment
from tests.support.model import finding
from tests.support.sample import BASE, CONFIG
from tests.support.waiting import until

PULLS, COMMENTS_EACH = 400, 25
VOTERS = ("maria", "devi", "noor", "tomas", "wen")
MOST_REQUESTS = 110
POLL_SECONDS = 10


def main() -> int:
    with running(KEENEYE_POLL_SECONDS=POLL_SECONDS, KEENEYE_PACE_WRITES="false") as app:
        comments = post_comments(app)
        app.stop()
        for number, comment in enumerate(comments):
            comment.react("👎" if number % 3 else "👍", by=VOTERS[number % len(VOTERS)], permission="write")
        time.sleep(POLL_SECONDS)  # now every comment is due
        app.github.calls.clear()
        app.env["KEENEYE_POLL_SECONDS"] = None
        app.start()
        began, cpu_before = time.monotonic(), cpu_seconds(app.server.pid)
        with database_of(app) as db:
            votes = "SELECT count(*) FROM events WHERE type = 'feedback_received'"
            until(lambda: time.sleep(0.5) or db.execute(votes).fetchone()[0] >= len(comments), "the votes", timeout=900)
        seconds, cpu = time.monotonic() - began, cpu_seconds(app.server.pid) - cpu_before
        app.wait_until_quiet()
        calls = Counter(call.operation or call.line.rpartition("/")[2] for call in app.github.calls)
    print(f"{len(comments):,} new votes by {len(VOTERS)} people were stored in {seconds:.0f} s ({cpu:.0f} CPU seconds)")
    print(", ".join(f"{count} {name}" for name, count in calls.most_common()))
    return judge(Target("requests", calls.total(), MOST_REQUESTS, "at most"))


def post_comments(app: App) -> list[Comment]:
    repo = app.github.create_repo(BASE | {CONFIG: f"max_comments: {COMMENTS_EACH}\n"})
    lines = [f"share_{n} = total / base_{n}" for n in range(COMMENTS_EACH)]
    app.model.findings = [
        finding(file="shares.py", line=n + 1, quote=line, title=f"`base_{n}` may be 0", message=f"See `share_{n}`.")
        for n, line in enumerate(lines)
    ]
    pulls = [repo.open_pull({"shares.py": "\n".join([*lines, f"# {n}\n"])}) for n in range(PULLS)]
    until(lambda: time.sleep(0.5) or all(it.check and it.check.conclusion for it in pulls), "the reviews", timeout=900)
    comments = [comment for pull in pulls for comment in pull.all_comments]
    if len(comments) != PULLS * COMMENTS_EACH:
        raise RuntimeError(f"Only {len(comments)} comments were posted:\n{pulls[-1].check.page}")
    return comments


if __name__ == "__main__":
    sys.exit(main())
