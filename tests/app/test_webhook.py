"""How `POST /webhook` answers."""

import pytest

from tests.support.app import Backend, only_on
from tests.support.github import send_together


@pytest.fixture
def opened(app, repo, github):
    """A delivery that has not been sent yet."""
    with github.webhooks.held() as deliveries:
        repo.open_pull()
    return deliveries[0]


@pytest.mark.parametrize("signature", ["", "sha256=" + "0" * 64, "sha1=" + "0" * 40, "sha256=é"])
def test_a_wrong_signature_is_refused(opened, signature):
    opened.headers["X-Hub-Signature-256"] = signature

    assert opened.send() == 401


def test_a_refused_delivery_does_not_use_up_its_id(app, repo, opened):
    genuine = opened.body
    opened.body += b" "
    assert opened.send() == 401

    opened.body = genuine
    assert opened.send() == 202
    assert app.wait_for_check(repo.pulls[0]).conclusion == "neutral"


@pytest.mark.parametrize(
    "body", [b"", b"payload=%7B", b"[]", b"\xff", b"[" * 100_000, {"action": "opened"}], ids=range(6)
)
def test_a_signed_body_that_makes_no_sense_is_a_400(app, github, body):
    assert github.webhooks.send("pull_request", body).status == 400


def test_a_body_over_25_megabytes_is_a_413(app, github):
    assert github.webhooks.send("pull_request", b" " * (25 * 1024 * 1024 + 1)).status == 413


def test_events_that_need_no_work_are_acknowledged(app, repo, github, opened):
    [pull] = repo.pulls
    ignored = [
        github.webhooks.send("ping", {"zen": "Keep it logically awesome."}),
        github.webhooks.send("invented_next_year", {"action": "opened"}),
        pull.announce("invented_next_year"),
        pull.edit(title="A better title"),
    ]

    assert [delivery.status for delivery in ignored] == [200] * 4


def test_nulls_in_fields_that_are_not_needed_do_no_harm(app, repo):
    pull = app.review(repo, body=None, extra={"auto_merge": {"commit_title": None}, "user": None, "draft": None})

    assert len(pull.threads) == 1


@only_on(Backend(), Backend("arq", "postgres"))
def test_a_delivery_that_comes_many_times_costs_one_review(app, repo, model, github, opened):
    [pull] = repo.pulls
    assert send_together(opened, opened, opened) == [202] * 3
    app.wait_for_check(pull)
    assert opened.send() == 202
    pull.announce("opened")  # the same news under another id
    pull.threads[0].react("👎")
    app.wait_for_check(pull, "success")  # its job waits for the ones before it

    assert (len(pull.checks), len(pull.reviews), model.stages) == (1, 1, ["find"])
    assert len(app.events("analysis_completed")) == 1
