"""The short version of `python -m benchmarks.chaos`, and the proof that its counts can be more than zero."""

from dataclasses import replace

import pytest

from benchmarks.chaos.people import People, Vote
from benchmarks.chaos.plan import Plan
from benchmarks.chaos.run import run
from benchmarks.chaos.tally import tally
from tests.support.github.comments import Comment
from tests.support.github.records import APP_LOGIN, Check, Review
from tests.support.model import ModelRequest

SHORT = Plan(
    pulls=8, repositories=3, workers=2, lease=3, poll=0.3, hang=4, outages_a_lane=1000, patience=240, hurried=True
)


@pytest.mark.timeout(600)  # it starts seven processes, which on a crowded machine takes minutes
def test_nothing_is_lost_or_doubled_whatever_fails(tmp_path):
    assert run(SHORT, tmp_path).failures == [], (tmp_path / "app.log").read_text(errors="replace")[-12_000:]


def test_each_count_notices_what_it_is_for(github):
    people = People(github, replace(SHORT, repositories=1))
    [repo] = people.repos

    def story(*checks, reviews=1):
        opened, _ = people.open_pull(repo)
        pull = opened.pull
        for conclusion, title in checks:
            status = "completed" if conclusion else "in_progress"
            repo.checks.append(Check(repo, "Keeneye", pull.head_sha, status=status, conclusion=conclusion, title=title))
        for _ in range(reviews):
            pull.all_reviews.append(review := Review(pull, APP_LOGIN, "One finding.", pull.head_sha))
            pull.all_comments.append(Comment(pull, APP_LOGIN, "Divides by zero.", opened.bugs[0], review=review))
        return pull.url

    done, incomplete, running = ("failure", "1 major finding"), ("failure", "Review incomplete"), (None, None)
    story(done)
    story(incomplete, done)
    lost = [story(reviews=0), story(done, reviews=0), story(incomplete)]
    doubled = [story(done, reviews=2), story(done, done)]
    left = [story(running, done)]
    once, twice, never = (Vote(url, "maria", "useful") for url in "abc")
    feedback = [vars(vote) for vote in (once, twice, twice)]
    asked = ModelRequest("find", {"messages": [{"role": "user", "content": "return total / base_1"}]})
    paid = replace(asked, usage={"output_tokens": 1})

    assert tally(people.stories, [once, twice, never], feedback, [asked, paid, paid]) == {
        "lost reviews": lost,
        "doubled reviews": doubled,
        "checks left running": left,
        "doubled votes": [str(twice)],
        "lost votes": [str(never)],
        "model calls paid twice": ["find of ['1']"],
    }
