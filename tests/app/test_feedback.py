"""Reactions: who teaches, and what counts as a vote."""

import math

import pytest

from tests.support.sample import CONFIG, bugs


@pytest.fixture
def pull(app, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return app.review(repo)


def votes(app):
    app.github.wait_for_poll()
    return [(event["actor"], event["verdict"]) for event in app.events("feedback_received")]


def test_only_people_with_write_access_teach_or_open_the_gate(app, pull):
    [thread] = pull.threads
    thread.react("👎", by="stranger")
    thread.react("👎", by="reader", permission="read")
    thread.react("👎", by="triager", permission="triage")
    thread.react("👎", by="helper[bot]", permission="write")
    thread.react("👎", by=None)
    thread.react("🎉", by="maria")
    thread.react("👍", by="keeper", permission="maintain")

    assert votes(app) == [("keeper", "useful")]
    assert pull.check.conclusion == "failure"


def test_taking_a_thumbs_down_back_withdraws_it_and_closes_the_gate_again(app, pull):
    [thread] = pull.threads
    thread.react("👎")
    app.wait_for_check(pull, "success")
    thread.unreact("👎")
    app.wait_for_check(pull, "failure")
    thread.react("👎")

    assert votes(app) == [("maria", "noise"), ("maria", "withdrawn"), ("maria", "noise")]


def test_both_thumbs_at_once_are_no_vote(app, pull, github):
    [thread] = pull.threads
    thread.react("👍")
    github.wait_for_poll()
    thread.react("👎")
    github.wait_for_poll()
    thread.unreact("👍")

    assert votes(app) == [("maria", "useful"), ("maria", "withdrawn"), ("maria", "noise")]


def test_a_vote_after_the_merge_counts(app, pull):
    pull.merge()
    pull.threads[0].react("👎")

    assert votes(app) == [("maria", "noise")]


def test_a_vote_withdrawn_while_it_was_closed_shows_on_reopening(app, pull, github):
    pull.threads[0].react("👎")
    app.wait_for_check(pull, "success")
    pull.close()
    github.wait_for_poll()
    pull.threads[0].unreact("👎")
    github.wait_for_poll()
    pull.reopen()

    assert app.wait_for_check(pull).conclusion == "failure"


def test_a_vote_behind_a_hundred_other_reactions_counts(app, pull):
    [thread] = pull.threads
    for number in range(230):
        thread.react("🎉", by=f"fan-{number}")
    thread.react("👎")

    assert votes(app) == [("maria", "noise")]


def test_a_poll_that_fails_in_whole_or_in_part_withdraws_nothing(app, pull, github):
    pull.threads[0].react("👎")
    github.wait_for_poll()
    failure = {"type": "RESOURCE_LIMITS_EXCEEDED", "path": ["nodes", 0], "message": "Too much"}
    github.fail("Reactions", 200, body={"data": {"nodes": [None]}, "errors": [failure]})
    github.fail("Reactions", 200, body={"data": None, "errors": [{"message": "Something went wrong"}]})
    last = github.fail("Reactions", 502)
    app.until(lambda: last.happened, "the polls to fail")
    pull.threads[0].react("👍", by="devi")

    assert votes(app) == [("maria", "noise"), ("devi", "useful")]


def test_a_vote_is_kept_for_later_if_the_voters_access_cannot_be_looked_up(app, pull, github):
    lookup = github.fail("GET .*/permission", 403, times=math.inf)
    pull.threads[0].react("👎")
    assert votes(app) == []

    lookup.end()
    assert votes(app) == [("maria", "noise")]


def test_a_deleted_comment_keeps_its_votes_and_is_no_longer_polled(app, repo, model, github):
    files, model.findings = bugs(2)
    deleted, kept = app.review(repo, files).threads
    deleted.react("👍")
    github.wait_for_poll()
    deleted.delete()
    kept.react("👎", by="devi")

    assert votes(app) == [("maria", "useful"), ("devi", "noise")]
    assert github.calls_to("Reactions")[-1].json["variables"]["ids"] == [kept.node_id]


def test_comments_are_polled_a_hundred_at_a_time_and_each_vote_finds_its_finding(app, repo, model, github):
    repo.commit({CONFIG: "max_comments: 30"})
    files, model.findings = bugs(30)
    pulls = [app.review(repo, files) for _ in range(4)]
    pulls[0].threads[7].react("👍")
    pulls[3].threads[29].react("👎")

    feedback = app.wait_for_events("feedback_received", 2)
    titles = {(each["result_id"], each["finding_index"]): each["message"] for each in app.events("finding_created")}
    assert {titles[vote["result_id"], vote["finding_index"]]: vote["verdict"] for vote in feedback} == {
        "Rate 007 divides by zero": "useful",
        "Rate 029 divides by zero": "noise",
    }
    assert max(len(call.json["variables"]["ids"]) for call in github.calls_to("Reactions")) == 100
