"""Commands and questions."""

import asyncio
import re

import pytest

from bot.policy.exemplars import EXEMPLAR_FILE
from bot.policy.locations import EXEMPLARS_PATH
from tests.support.model import call, finding, http_error, report, stance
from tests.support.sample import CONFIG


@pytest.fixture
async def pull(bot, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return await bot.review(repo)


async def test_the_help_an_unknown_command_and_a_question_are_answered_during_a_review(bot, repo, model, github):
    slow = model.hold("find")
    pull = repo.open_pull()
    reviewing = asyncio.create_task(bot.worker.attempt("review"))
    await asyncio.to_thread(slow.wait_until_reached)
    asked, unknown = pull.comment(f"@{github.app_slug.upper()} Help"), pull.comment("/keeneye aprove")
    pull.comment("/keeneye what should I read first?")
    await bot.worker.attempt("command")
    await bot.worker.attempt("question")

    commands, correction, answer = (reply.body.partition("<!--")[0] for reply in pull.replies)
    assert (asked.acknowledged, unknown.acknowledged, pull.reviews) == (True, True, [])
    assert "`/keeneye override <reason>`" in commands
    assert (commands in correction, "`aprove`" in correction) == (True, True)
    assert model.reply_text in answer
    slow.release()
    await reviewing
    assert pull.check.title == "1 major finding"


async def test_a_stranger_is_refused_once_and_bots_and_quotations_get_nothing(bot, repo, pull, model):
    [thread] = pull.threads
    repo.grant("echo[bot]", "write")
    model.reply_text = "/keeneye review full"
    thread.reply("/keeneye what now?")
    await bot.settle()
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
    await bot.settle()

    assert "write access" in pull.next_reply().body
    assert "Anywhere on the pull request" in pull.next_reply().body
    assert not any(comment.acknowledged for comment in [answer, *ignored])
    assert (pull.check.conclusion, model.stages) == ("failure", ["find", "reply"])


async def test_a_finding_without_a_thread_is_named_by_its_id(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.findings = [finding(file="billing/plans.py", line=5, quote='return int(form.get("months", 0))')]
    model.on("find", report(*model.findings))
    pull = await bot.review(repo)
    pull.comment("/keeneye wrong")
    await bot.settle()
    assert "give its id" in pull.next_reply().body

    pull.comment(re.search(r"/keeneye wrong \w+", pull.reviews[0].body)[0])
    await bot.settle()
    assert (pull.check.conclusion, "marked it wrong" in pull.check.summary) == ("success", True)
    assert "marked it wrong" in pull.next_reply().body


async def test_a_paused_pull_request_gets_checks_but_no_review_until_it_is_resumed(bot, pull, model):
    pull.comment("/keeneye pause")
    pull.push({"tax.py": "VAT = 19\n"})
    await bot.settle()
    assert "Paused" in pull.next_reply().body
    assert (pull.check.conclusion, "`maria` paused" in pull.check.summary, model.stages) == ("failure", True, ["find"])

    pull.comment("/keeneye resume")
    await bot.settle()
    assert pull.check.conclusion == "failure"
    assert "VAT = 19" in model.asked("find")[1].text


async def test_questions_are_answered_from_the_code_and_share_three_answers_with_plain_replies(bot, pull, model):
    [thread] = pull.threads
    model.always("listen", stance("asks"))
    model.on("reply", call("read_file", path="billing/plans.py"))
    for text in ("/keeneye is case 0 possible?", "Is case 1 possible?"):
        thread.reply(text)
    await bot.settle()
    for text in ("/keeneye is case 2 possible?", "/keeneye are you sure?", "Quite sure?"):
        thread.reply(text)
    await bot.settle()

    *answers, enough = pull.replies
    assert [(answer.parent, model.reply_text in answer.body) for answer in answers] == [(thread, True)] * 3
    assert ("leave the call to you" in enough.body, model.reply_text in enough.body) == (True, False)
    _, with_file, _, last = model.asked("reply")
    assert 'form.get("months", 0)' in with_file.tool_results[0]
    assert "is case 0 possible?" in last.prompt
    assert "is case 2 possible?" in last.prompt


async def test_a_question_that_cannot_be_answered_is_told_so_and_can_be_asked_after_the_merge(bot, pull, model):
    model.on("reply", http_error(401))
    pull.threads[0].reply("/keeneye who passes 0?")
    await bot.settle()
    assert "could not answer" in pull.next_reply().body

    pull.merge()
    await bot.settle()
    pull.threads[0].reply("/keeneye who passes 0?")
    await bot.settle()
    assert model.reply_text in pull.next_reply().body


async def test_remember_gives_an_exemplar_that_loads_and_a_link_to_its_file(bot, repo, pull, model):
    async def remembered():
        pull.threads[0].reply('/keeneye remember months: "0" is # special')
        await bot.settle()
        body = pull.next_reply().body
        return body, re.search(r"```yaml\n(.*)\n```", body, re.S)[1] + "\n"

    body, first = await remembered()
    assert f"{repo.url}/new/main?filename=review-exemplars.yaml" in body
    [exemplar] = EXEMPLAR_FILE.parse(first.encode(), EXEMPLARS_PATH).entries
    assert exemplar.type == "true-positive"
    assert "due // months" in exemplar.diff

    repo.commit({"review-exemplars.yaml": first})
    pull.threads[0].reply("/keeneye wrong")
    body, second = await remembered()
    assert f"{repo.url}/edit/main/review-exemplars.yaml" in body
    parsed = EXEMPLAR_FILE.parse(f"exemplars:\n{second}".encode(), EXEMPLARS_PATH)
    assert not parsed.problems
    assert [entry.type for entry in parsed.entries] == ["false-positive"]
    assert (pull.check.conclusion, model.stages) == ("success", ["find"])
