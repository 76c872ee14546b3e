"""Commands and questions."""

import re

import pytest

from bot.policy.exemplars import EXEMPLAR_FILE
from bot.policy.locations import EXEMPLARS_PATH
from tests.support.model import call, finding, http_error, report
from tests.support.sample import CONFIG


@pytest.fixture
def pull(app, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return app.review(repo)


def test_a_command_is_acknowledged_during_a_review_and_an_unknown_one_gets_the_help(app, repo, model, github):
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    asked = pull.comment(f"@{github.app_slug.upper()} Help")
    commands = pull.next_reply().body.partition("<!--")[0]
    unknown = pull.comment("/keeneye aprove")
    reply = pull.next_reply().body

    assert asked.acknowledged
    assert unknown.acknowledged
    assert "`/keeneye override <reason>`" in commands
    assert commands in reply
    assert "`aprove`" in reply
    slow.release()
    app.wait_for_check(pull)


def test_a_stranger_is_refused_once_and_bots_and_quotations_get_nothing(app, repo, pull, model):
    [thread] = pull.threads
    repo.grant("echo[bot]", "write")
    model.reply_text = "/keeneye review full"
    thread.reply("/keeneye what now?")
    answer = pull.next_reply()
    ignored = [
        pull.comment("/keeneye review full", by="visitor"),
        pull.comment("/keeneye override trust me", by="visitor"),
        thread.reply("/keeneye wrong", by="visitor"),
        thread.reply("/keeneye why is that?", by="visitor"),
        thread.reply(answer.body, by="echo[bot]"),
        pull.comment("/keeneye override beep", by="echo[bot]"),
        pull.comment("```\n/keeneye override like this\n```"),
    ]
    pull.comment("/keeneye help")

    assert "write access" in pull.next_reply().body
    assert "Anywhere on the pull request" in pull.next_reply().body
    assert not any(comment.acknowledged for comment in [answer, *ignored])
    assert (pull.check.conclusion, model.stages) == ("failure", ["find", "reply"])


@pytest.mark.parametrize(("verb", "said", "votes"), [("wrong", "marked it wrong", 1), ("dismiss", "dismissed it", 0)])
def test_overruling_a_finding_opens_the_gate_until_a_thumbs_up_takes_it_back(app, pull, model, verb, said, votes):
    [thread] = pull.threads
    command = thread.reply(f"/keeneye {verb} the form requires months")

    summary = app.wait_for_check(pull, "success").summary
    assert all(f"`maria` {said}: the form requires months" in text for text in (summary, thread.body))
    assert command.acknowledged
    assert [vote["verdict"] for vote in app.events("feedback_received")] == ["wrong"] * votes

    thread.react("👍")
    assert "### Dismissed" not in app.wait_for_check(pull, "failure").summary
    assert set(model.stages) <= {"find", "listen"}


def test_a_thumbs_down_holds_across_pushes_until_it_is_taken_back(app, pull, model):
    pull.threads[0].react("👎", by="maria")
    app.wait_for_check(pull, "success")
    pull.push({})
    assert "`maria` gave it a 👎" in app.wait_for_check(pull, "success").summary

    pull.threads[0].unreact("👎", by="maria")
    app.wait_for_check(pull, "failure")
    assert (len(pull.threads), model.stages) == (1, ["find"])


def test_a_finding_without_a_thread_is_named_by_its_id(app, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.findings = [finding(file="billing/plans.py", line=5, quote='return int(form.get("months", 0))')]
    model.on("find", report(*model.findings))
    pull = app.review(repo)
    pull.comment("/keeneye wrong")
    assert "give its id" in pull.next_reply().body

    pull.comment(re.search(r"/keeneye wrong \w+", pull.reviews[0].body)[0])
    assert "marked it wrong" in app.wait_for_check(pull, "success").summary
    assert "marked it wrong" in pull.next_reply().body


def test_an_override_needs_a_reason_and_holds_for_one_head(app, pull, model):
    pull.comment("/keeneye override")
    assert "Give a reason" in pull.next_reply().body
    pull.comment("/keeneye override the site is down")
    assert "`maria` opened the gate for this commit: the site is down" in app.wait_for_check(pull, "success").summary

    pull.push({})
    assert app.wait_for_check(pull).conclusion == "failure"
    assert model.stages == ["find"]


def test_an_override_does_not_cover_a_push_that_its_author_had_not_seen(app, pull, github):
    with github.webhooks.delayed():
        pull.push({})
        with github.webhooks.held() as override:
            pull.comment("/keeneye override looks fine")
        override[0].send()
        assert "not started on the newest commit" in pull.next_reply().body

    assert app.wait_for_check(pull).conclusion == "failure"


def test_a_paused_pull_request_gets_checks_but_no_review_until_it_is_resumed(app, pull, model):
    pull.comment("/keeneye pause")
    assert "Paused" in pull.next_reply().body
    pull.push({"tax.py": "VAT = 19\n"})
    assert "`maria` paused" in app.wait_for_check(pull, "failure").summary
    assert model.stages == ["find"]

    pull.comment("/keeneye resume")
    assert app.wait_for_check(pull).conclusion == "failure"
    assert "VAT = 19" in model.asked("find")[1].text


def test_a_question_is_answered_from_the_code_and_a_thread_gets_three_answers(app, pull, model):
    [thread] = pull.threads
    model.on("reply", call("read_file", path="billing/plans.py"))
    for number in range(3):
        thread.reply(f"/keeneye is case {number} possible?")
        reply = pull.next_reply()
        assert reply.parent is thread
        assert model.reply_text in reply.body
    thread.reply("/keeneye are you sure?")

    assert "leave the call to you" in pull.next_reply().body
    _, with_file, _, last = model.asked("reply")
    assert 'form.get("months", 0)' in with_file.tool_results[0]
    assert "is case 0 possible?" in last.prompt
    assert "is case 2 possible?" in last.prompt


def test_an_answer_whose_posting_is_not_confirmed_is_paid_for_and_posted_once(app, pull, model, github):
    github.drop_answer("POST .*/replies")
    pull.threads[0].reply("/keeneye who passes 0?")
    pull.next_reply()
    app.until(lambda: len(github.calls_to(r"GET .*/pulls/\d+/comments")) == 2, "a look for the lost reply")
    pull.threads[0].reply("/keeneye and then?")
    pull.next_reply()

    assert (len(pull.replies), len(model.asked("reply"))) == (2, 2)


def test_a_question_that_cannot_be_answered_is_told_so_and_can_be_asked_after_the_merge(app, pull, model):
    model.on("reply", http_error(401))
    pull.threads[0].reply("/keeneye who passes 0?")
    assert "could not answer" in pull.next_reply().body

    pull.merge()
    pull.threads[0].reply("/keeneye who passes 0?")
    assert model.reply_text in pull.next_reply().body


def test_remember_gives_an_exemplar_that_loads_and_a_link_to_its_file(app, repo, pull, model):
    def remembered():
        pull.threads[0].reply('/keeneye remember months: "0" is # special')
        body = pull.next_reply().body
        return body, re.search(r"```yaml\n(.*)\n```", body, re.S)[1] + "\n"

    body, first = remembered()
    assert f"{repo.url}/new/main?filename=review-exemplars.yaml" in body
    [exemplar] = EXEMPLAR_FILE.parse(first.encode(), EXEMPLARS_PATH).entries
    assert exemplar.type == "true-positive"
    assert "due // months" in exemplar.diff

    repo.commit({"review-exemplars.yaml": first})
    pull.threads[0].reply("/keeneye wrong")
    body, second = remembered()
    assert f"{repo.url}/edit/main/review-exemplars.yaml" in body
    parsed = EXEMPLAR_FILE.parse(f"exemplars:\n{second}".encode(), EXEMPLARS_PATH)
    assert not parsed.problems
    assert [entry.type for entry in parsed.entries] == ["false-positive"]
    assert model.stages == ["find"]
    app.wait_for_check(pull, "success")
