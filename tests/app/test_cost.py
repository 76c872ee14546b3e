"""The caps on spending, and reviews that go on by themselves."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.app import Backend, only_on
from tests.support.model import USUAL, call, http_error, report, stream_error
from tests.support.sample import CHANGE, CONFIG
from tests.support.waiting import until


def costing(dollars, reply=None):
    return (reply or report()).costing(output_tokens=dollars * 100_000)


def let_a_day_pass(app):
    """Moves what was stored about time into the past."""
    [path] = Path(app.env["KEENEYE_DATA_DIR"]).glob("*.db")
    with closing(sqlite3.connect(path, timeout=30)) as db, db:
        db.execute("UPDATE spending SET created_at = datetime(created_at, '-1 day')")
        db.execute("UPDATE rounds SET resume_at = datetime(resume_at, '-1 day')")
        db.execute("UPDATE jobs SET due_at = datetime(due_at, '-1 day') WHERE state = 'queued'")


def queued_reviews(app, repo):
    [path] = Path(app.env["KEENEYE_DATA_DIR"]).glob("*.db")
    with closing(sqlite3.connect(path, timeout=30)) as db:
        query = "SELECT id FROM jobs WHERE kind = 'review' AND state = 'queued' AND attempt > 0 AND github_id = ?"
        return db.execute(query, [repo.id]).fetchall()


@only_on(Backend("arq", "postgres"))
def test_the_daily_cap_holds_across_workers(stopped_app, repo, model):
    # Room for one call at its dearest, but not for two.
    stopped_app.env |= {"KEENEYE_MAX_DOLLARS_PER_DAY": "0.5", "KEENEYE_MAX_JOBS": "1"}
    stopped_app.start_worker()
    app = stopped_app.start()
    repo.commit({CONFIG: "effort: quick"})  # one call a review
    slow = model.hold("find", costing(1))
    first = repo.open_pull()
    slow.wait_until_reached()
    second = repo.open_pull()
    app.until(lambda: len(app.github.calls_to("GET .*/permission")) == 2, "the other worker to need the model")
    slow.release()

    assert app.wait_for_check(first).conclusion == "success"
    assert "daily cap" in app.wait_for_check(second).summary
    assert model.stages == ["find"]


@only_on(Backend())
def test_a_review_that_the_daily_cap_stopped_says_so_and_goes_on_the_next_day_despite_a_suspension(app, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.on("find", costing(50))
    app.review(repo)
    pull = app.review(repo)
    assert pull.check.conclusion == "action_required"
    assert model.stages == ["find"]
    assert "daily cap of $50.00" in pull.check.summary.replace("\\", "")
    assert "at 00:00 UTC" in pull.check.summary

    waiting = app.until(lambda: queued_reviews(app, repo), "the review to be put off")
    repo.installation.suspend()
    app.until(lambda: not queued_reviews(app, repo), "its job to be cancelled")
    repo.installation.unsuspend()
    app.until(lambda: queued_reviews(app, repo) not in ([], waiting), "another job to take its place")
    assert app.wait_for_check(pull).conclusion == "action_required"  # refreshed when access returns
    let_a_day_pass(app)
    assert app.wait_for_check(pull).conclusion == "failure"


def test_strangers_share_a_small_part_of_the_day_until_a_maintainer_asks(app, repo, model):
    model.on("find", costing(5))
    app.review(repo, by="visitor", fork=True)
    pull = app.review(repo, by="tourist", fork=True)
    assert "without write access" in pull.check.summary
    assert model.stages == ["find"]
    assert len(app.review(repo).threads) == 1

    pull.comment("/keeneye review")
    app.wait_for_check(pull)
    assert len(pull.threads) == 1

    # What was asked for frees nobody else. An agent is no stranger, but only on a branch of the repository itself.
    assert len(app.review(repo, by="agent[bot]").threads) == 1
    for author, fork in [("tourist", True), ("agent[bot]", True), ("agent[bot]", "deleted"), ("visitor", False)]:
        assert "without write access" in app.review(repo, by=author, fork=fork).check.summary, (author, fork)


def test_a_review_that_an_outage_stopped_says_so_and_goes_on_by_itself(app, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.on("find", *[http_error(529, headers={"retry-after": "0"})] * 4, USUAL)
    pull = repo.open_pull()
    app.wait_for_check(pull, "failure")

    stopped, _ = pull.checks
    assert stopped.conclusion == "action_required"
    assert "I will go on by myself" in stopped.summary
    assert len(pull.threads) == 1


async def test_at_its_own_cap_a_review_posts_what_it_has_and_does_not_start_again(bot, repo, model):
    def answer(request):
        if "ROW_500" not in request.text:
            return USUAL
        if not request.tool_results:
            return read
        until(lambda: "due // months" in model.shown(), "the other part to be under way")
        return costing(5, read)

    read = call("read_file", path="README.md")
    model.always("find", answer)
    table = "".join(f"ROW_{n} = '{'x' * 90}'\n" for n in range(1150))
    pull = await bot.review(repo, CHANGE | {"data/table.py": table})

    assert "spending cap" in pull.check.summary
    assert "by myself" not in pull.check.summary
    assert (len(pull.threads), len(pull.checks)) == (1, 1)
    assert sum("ROW_500" in request.text for request in model.requests) == 2


async def test_one_pull_request_cannot_use_up_the_day_and_broken_attempts_count(worker, repo, model):
    model.on("find", stream_error().costing(input_tokens=1_500_000), costing(17))
    pull = repo.open_pull()
    await worker.attempt("review")
    pull.push({"billing/tax.py": "RATE = 19\n"})
    await worker.attempt("review")
    assert "$20.00 a day that one pull request may cost" in pull.check.summary.replace("\\", "")
    assert model.stages == ["find", "find"]

    other = repo.open_pull()
    await worker.attempt("review")
    assert other.check.title == "1 major finding"
