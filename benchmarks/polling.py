"""The requests to GitHub with which a restarted server polls 10,000 rated comments, of which 100 have a changed vote.

python -m benchmarks.polling
"""

import asyncio
import sys
import time
from collections import Counter
from pathlib import Path

from sqlalchemy import select, update

from benchmarks.targets import Target, judge
from benchmarks.trial import database_of, running
from benchmarks.watch import cpu_seconds
from bot.domain.events import Vote
from bot.settings import Settings
from bot.store import pulls, tables
from bot.store.database import now, open_database
from tests.support.github.comments import Comment
from tests.support.github.records import APP_LOGIN, user_json
from tests.support.github.repo import Repo
from tests.support.waiting import until

PULLS, COMMENTS_EACH, CHANGED = 100, 100, 100
VOTERS = ("maria", "devi", "noor", "tomas", "wen")
MAX_REQUESTS = 110
UNREAD = "SELECT count(*) FROM threads WHERE poll_at = created_at"
VOTES = "SELECT count(*) FROM events WHERE type = 'feedback_received'"


def main() -> int:
    with running() as app:
        repo = app.github.create_repo()
        app.review(repo)
        app.stop()
        comments = rated_comments(repo)
        asyncio.run(store(comments, Settings(data_dir=Path(app.env["KEENEYE_DATA_DIR"]), database_url=None)))
        for comment in comments[:CHANGED]:
            comment.reactions = [(login, "-1") for login, _ in comment.reactions]
        app.github.calls.clear()
        cpu_before = cpu_seconds(app.start().server.pid)
        with database_of(app) as db:
            until(lambda: time.sleep(0.2) or db.execute(UNREAD).fetchone() == (0,), "the poll", timeout=300)
            [(votes,)] = db.execute(VOTES)
        print(f"{len(comments):,} comments were read for {cpu_seconds(app.server.pid) - cpu_before:.1f} CPU seconds")
        calls = Counter(call.operation or call.line.rpartition("/")[2] for call in app.github.calls)
    print(", ".join(f"{count} {name}" for name, count in calls.most_common()))
    return judge(
        Target("requests", calls.total(), MAX_REQUESTS, "at most"),
        Target("votes missed or doubled", abs(votes - CHANGED), 0, "at most"),
    )


def rated_comments(repo: Repo) -> list[Comment]:
    with repo.github.webhooks.held():
        opened = [repo.open_pull() for _ in range(PULLS)]
    for pull in opened:
        for number in range(COMMENTS_EACH):
            pull.all_comments.append(comment := Comment(pull, APP_LOGIN, "A finding", path="billing/invoice.py"))
            comment.react("👍", by=VOTERS[number % len(VOTERS)], permission="write")
    return [comment for pull in opened for comment in pull.all_comments]


async def store(comments: list[Comment], settings: Settings) -> None:
    """As copies of the one real finding, since posting and rating them all would take minutes."""
    async with open_database(settings) as db, db.write() as tx:
        real = (await tx.execute(select(tables.threads))).one()._asdict()
        repository = await tx.scalar(select(tables.repos.c.id))
        known = {n: (await pulls.get_or_create(tx, repository, n)).id for n in {it.issue.number for it in comments}}
        threads, opinions, moment = [], [], now()
        for key, comment in enumerate(comments, real["id"] + 1):
            [(login, _)] = comment.reactions
            place = {"pull_id": known[comment.issue.number], "comment_id": comment.id, "node_id": comment.node_id}
            place["thread_node_id"] = f"PRRT_{comment.id}"
            names = {"id": key, "finding_id": str(key), "finding_index": key}
            threads.append(real | place | names | {"created_at": moment, "poll_at": moment})
            opinions.append({"thread_id": key, "user_id": user_json(login)["node_id"], "login": login})
        await tx.execute(update(tables.threads).values(poll_at=None))
        await tx.execute(tables.threads.insert(), threads)
        await tx.execute(tables.opinions.insert().values(reaction=Vote.USEFUL, reason="", revision=1), opinions)
        await tx.execute(update(tables.jobs).values(due_at=moment))  # the poll's pause is over


if __name__ == "__main__":
    sys.exit(main())
