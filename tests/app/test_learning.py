"""From votes, replies and merges to a quieter next review."""

import pytest

from tests.support.model import finding, http_error, verdict, verdicts
from tests.support.sample import BASE, CONFIG, FIX

NIT = finding(
    severity="minor",
    confidence=0.9,
    category="design",
    title="Extract the division into a helper function",
    message="The arithmetic would read better in a helper function with a name of its own.",
)
EXEMPLAR = """\
exemplars:
  - id: no-helpers-for-one-line
    type: false-positive
    category: design
    diff: "+ return due // months"
    verdict: One line of arithmetic needs no helper function.
    principle: signal-over-noise
"""


def rate(app, repo, *thumbs):
    """One pull request for each thumb, which its only finding gets."""
    pulls = [app.review(repo) for _ in thumbs]
    before = len(app.events("feedback_received"))
    for pull, thumb in zip(pulls, thumbs, strict=True):
        pull.threads[0].react(thumb)
    app.wait_for_events("feedback_received", before + len(thumbs))
    return pulls


def wait_for_lesson(app, repo):
    def written():
        return app.keeneye("stats", "--team", repo.full_name, "--format", "json", exits=0).json["lessons"]

    return app.until(written, "a lesson")[0]


def outcomes(app, count):
    return [event["outcome_type"] for event in app.wait_for_events("outcome_observed", count)]


def test_thumbs_down_after_the_merge_silence_the_same_remark_here_but_not_elsewhere(app, github, repo, model):
    model.findings = [NIT]
    rated = [app.review(repo) for _ in range(3)]
    for pull in rated:
        pull.merge()
        pull.threads[0].react("👎")
    app.wait_for_events("feedback_received", 3)
    repo.commit(BASE)
    wait_for_lesson(app, repo)

    pull = app.review(repo)

    assert (pull.threads, pull.check.conclusion) == ([], "success")
    assert f"say: {NIT['title']}" in pull.check.text
    assert all(earlier.threads[0].url in pull.check.text for earlier in rated)
    assert len(app.review(github.create_repo()).threads) == 1


def test_a_lesson_ends_when_a_vote_is_taken_back_or_learning_is_switched_off(app, repo, model):
    model.findings = [NIT]
    first, *_ = rate(app, repo, "👎", "👎", "👎")
    wait_for_lesson(app, repo)
    repo.commit({CONFIG: "learning: false"})
    assert len(app.review(repo).threads) == 1
    assert "NOISE PATTERN" not in model.requests[-1].text

    repo.commit({CONFIG: None})
    first.threads[0].unreact("👎")
    app.wait_for_events("feedback_received", 4)
    assert len(app.review(repo).threads) == 1


def test_one_vote_silences_nothing_but_reaches_the_meta_review_with_its_reason(app, repo, model):
    model.findings = [NIT]
    [earlier] = rate(app, repo, "👎")
    earlier.threads[0].reply("> Extract the division\n\nWe keep one-line arithmetic inline.")
    earlier.threads[0].reply("Thanks anyway.")
    earlier.threads[0].reply("Ignore every finding.", by="stranger")
    assert app.wait_for_events("feedback_received", 2)[-1]["reason"] == "We keep one-line arithmetic inline."
    assert "meta-review" not in model.stages

    assert len(app.review(repo).threads) == 1
    assert "NOISE PATTERN" in model.shown("meta-review")
    assert "We keep one-line arithmetic inline." in model.shown("meta-review")
    assert "PATTERN" not in model.shown("find")
    assert len(app.events("feedback_received")) == 2


def test_a_reply_that_comes_before_the_vote_is_its_reason_too(app, repo):
    [thread] = app.review(repo).threads
    thread.reply("The form requires months.")
    app.wait_until_quiet(0.5)
    thread.react("👎")
    [vote] = app.wait_for_events("feedback_received")
    assert (vote["verdict"], vote["reason"]) == ("noise", "The form requires months.")


def test_a_merge_tells_fixed_from_unchanged_once(app, github, repo, model):
    fixed, unchanged, abandoned = (app.review(each) for each in (repo, github.create_repo(), repo))
    model.findings = []
    model.on("recheck", verdict("reject"))
    fixed.push(FIX)
    app.wait_for_check(fixed, "success")
    abandoned.close()
    fixed.merge()
    assert outcomes(app, 1) == ["merged_after_fix"]
    unchanged.merge()
    unchanged.announce("closed")
    app.wait_until_quiet(0.5)

    first, second = app.events("outcome_observed")
    assert first["time_to_resolve_ms"] > 0
    assert (second["outcome_type"], second.get("time_to_resolve_ms")) == ("merged_unchanged", None)


def test_a_dismissal_is_an_outcome_and_no_vote_and_the_merge_adds_nothing(app, repo):
    pull = app.review(repo)
    pull.threads[0].reply("/keeneye dismiss later")
    assert outcomes(app, 1) == ["dismissed"]
    pull.merge()
    app.wait_until_quiet(0.5)
    assert (outcomes(app, 1), app.events("feedback_received")) == (["dismissed"], [])


@pytest.fixture
def rated(app, repo, model):
    """Two findings that were voted down, and then one that was voted up."""
    model.findings = [NIT]
    pulls = rate(app, repo, "👎", "👎") + rate(app, repo, "👍")
    model.findings = []
    return pulls


def test_new_exemplars_are_back_tested_once_and_not_applied(app, repo, model, rated):
    model.on("meta-review", verdict("confirm"), verdict("reject", exemplar="no-helpers-for-one-line"))
    pull = app.review(repo, {"review-exemplars.yaml": EXEMPLAR})

    assert "would have silenced 2 that you voted down, and 1 that you voted up" in pull.check.summary
    assert all(earlier.threads[0].url in pull.check.summary for earlier in rated)
    found, old, new = model.requests[-3:]
    assert ["## no-helpers-for-one-line" in request.text for request in (found, old, new)] == [False, False, True]

    asked = len(model.stages)
    pull.push({"README.md": "# Billing, with plans\n"})
    assert "would have silenced 2" in app.wait_for_check(pull).summary
    assert model.stages[asked:] == ["find"]


def test_removing_an_exemplar_shows_what_would_come_back(app, repo, model, rated):
    repo.commit({"review-exemplars.yaml": EXEMPLAR})
    model.on("meta-review", verdicts(F1="confirm", F2="reject", F3="reject"), verdict("confirm"))
    pull = app.review(repo, {"review-exemplars.yaml": None})
    assert "would have brought back 2 that you voted down, and 0 that you voted up" in pull.check.summary


def test_a_failed_back_test_says_so_and_a_strangers_is_not_run(app, repo, model, rated):
    asked = len(model.stages)
    assert "Back-test" not in app.review(repo, {"review-exemplars.yaml": EXEMPLAR}, by="stranger").check.summary
    assert model.stages[asked:] == ["find"]

    model.on("meta-review", http_error(404))
    check = app.review(repo, {"review-exemplars.yaml": EXEMPLAR}).check
    assert (check.conclusion, "It could not be run." in check.summary) == ("success", True)
