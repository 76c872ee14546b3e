"""Thumbs and commands: who teaches, what counts as a vote, and what takes one back."""

import math

import pytest
from sqlalchemy import select

from bot.store import event_log, tables
from bot.store.database import now
from tests.support.deployment import next_second
from tests.support.sample import CONFIG, bugs


@pytest.fixture
async def pull(bot, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return await bot.review(repo)


async def events(bot, kind):
    async with bot.worker.db.read() as tx:
        return [event.payload async for event in event_log.read(tx) if event.type == kind]


async def votes(bot):
    """All so far, after a poll and the jobs that follow from it."""
    await bot.settle()
    return [(vote["actor"], vote["verdict"]) for vote in await events(bot, "feedback_received")]


def is_dismissed(pull, how):
    return pull.check.conclusion == "success" and how in pull.check.summary and how in pull.threads[0].body


def is_open(pull):
    return pull.check.conclusion == "failure" and "Dismissed" not in pull.check.summary + pull.threads[0].body


async def test_a_vote_is_one_thumb_from_someone_with_write_access_among_any_number_of_reactions(bot, pull):
    [thread] = pull.threads
    thread.react("👎", by="stranger")
    thread.react("👎", by="reader", permission="read")
    thread.react("👎", by="triager", permission="triage")
    thread.react("👎", by="helper[bot]", permission="write")
    thread.react("👎", by=None)
    thread.react("🎉", by="maria")
    thread.react("👍", by="keeper", permission="maintain")
    assert await votes(bot) == [("keeper", "useful")]
    assert is_open(pull)

    thread.react("👎", by="keeper")
    assert (await votes(bot))[1:] == [("keeper", "withdrawn")]
    thread.unreact("👍", by="keeper")
    assert (await votes(bot))[2:] == [("keeper", "noise")]

    for number in range(230):
        thread.react("🎉", by=f"fan-{number}")
    thread.react("👎")
    assert (await votes(bot))[3:] == [("maria", "noise")]


async def test_a_thumbs_down_holds_across_pushes_until_it_is_taken_back_or_someone_reopens(bot, pull, model):
    [thread] = pull.threads
    thread.react("👎")
    await bot.settle()
    assert is_dismissed(pull, "`maria` gave it a 👎.")
    pull.push({})
    await bot.settle()
    assert is_dismissed(pull, "`maria` gave it a 👎.")

    thread.unreact("👎")
    await bot.settle()
    assert is_open(pull)
    thread.react("👎")
    assert await votes(bot) == [("maria", "noise"), ("maria", "withdrawn"), ("maria", "noise")]
    assert is_dismissed(pull, "`maria` gave it a 👎.")

    pull.repo.grant("omar", "write")
    thread.reply("/keeneye reopen", by="omar")
    await bot.settle()
    assert (is_open(pull), pull.threads, model.stages) == (True, [thread], ["find"])


async def test_a_command_is_taken_back_by_a_maintainers_later_thumb_up_and_by_no_stranger(bot, pull, model):
    [thread] = pull.threads
    thread.react("👍", by="omar", permission="write")
    await next_second()
    dismiss = thread.reply("/keeneye dismiss it is rare")
    thread.reply("/keeneye reopen", by="guest")
    thread.react("👍", by="guest")
    assert await votes(bot) == [("omar", "useful")]
    assert is_dismissed(pull, "`maria` dismissed it: it is rare")
    assert "Only people with write access" in pull.next_reply().body
    thread.react("👍")
    await bot.settle()
    assert is_open(pull)

    await next_second()
    wrong = thread.reply("/keeneye wrong it is checked")
    assert (await votes(bot))[1:] == [("maria", "useful"), ("maria", "wrong")]
    assert is_dismissed(pull, "`maria` marked it wrong: it is checked")
    thread.react("👍", by="lena", permission="write")
    await bot.settle()
    assert is_open(pull)
    assert (dismiss.acknowledged, wrong.acknowledged, model.stages) == (True, True, ["find", "listen"])


async def test_votes_count_while_it_is_closed_and_after_the_merge(bot, pull):
    [thread] = pull.threads
    thread.react("👎")
    await bot.settle()
    assert pull.check.conclusion == "success"
    pull.close()
    await bot.settle()
    thread.unreact("👎")
    await bot.settle()
    pull.reopen()
    await bot.settle()
    assert pull.check.conclusion == "failure"

    pull.merge()
    await bot.settle()
    thread.react("👎")
    assert await votes(bot) == [("maria", "noise"), ("maria", "withdrawn"), ("maria", "noise")]
    async with bot.worker.db.read() as tx:  # `settle` polls early, so it would not notice a long wait
        next_poll = await tx.scalar(select(tables.threads.c.poll_at))
    assert (next_poll - now()).total_seconds() <= bot.worker.settings.poll_seconds


async def test_no_vote_is_lost_to_a_failed_look_at_the_voters_access_or_to_a_failed_poll(bot, pull, github):
    lookup = github.fail("GET .*/permission", 403, times=math.inf)
    pull.threads[0].react("👎")
    assert await votes(bot) == []
    lookup.end()
    assert await votes(bot) == [("maria", "noise")]

    failure = {"type": "RESOURCE_LIMITS_EXCEEDED", "path": ["nodes", 0], "message": "Too much"}
    github.fail("Reactions", 200, body={"data": {"nodes": [None]}, "errors": [failure]})
    github.fail("Reactions", 200, body={"data": None, "errors": [{"message": "Something went wrong"}]})
    github.fail("Reactions", 502)
    for _ in range(3):
        await bot.worker.attempt("poll")
    pull.threads[0].react("👍", by="devi")
    assert await votes(bot) == [("maria", "noise"), ("devi", "useful")]


async def test_a_deleted_comment_keeps_its_votes_and_is_no_longer_polled(bot, repo, model, github):
    files, model.findings = bugs(2)
    deleted, kept = (await bot.review(repo, files)).threads
    deleted.react("👍")
    await bot.settle()
    deleted.delete()
    await bot.settle()
    kept.react("👎", by="devi")

    assert await votes(bot) == [("maria", "useful"), ("devi", "noise")]
    assert github.calls_to("Reactions")[-1].json["variables"]["ids"] == [kept.node_id]


async def test_comments_are_polled_a_hundred_at_a_time_and_each_vote_finds_its_finding(bot, repo, model, github):
    repo.commit({CONFIG: "max_comments: 30"})
    files, model.findings = bugs(26)
    pulls = [repo.open_pull(files) for _ in range(4)]
    await bot.worker.attempt("review")
    pulls[0].threads[7].react("👍")
    pulls[3].threads[25].react("👎")
    await bot.worker.attempt("poll")

    created, feedback = await events(bot, "finding_created"), await events(bot, "feedback_received")
    titles = {(each["result_id"], each["finding_index"]): each["message"] for each in created}
    assert {titles[vote["result_id"], vote["finding_index"]]: vote["verdict"] for vote in feedback} == {
        "Rate 007 divides by zero": "useful",
        "Rate 025 divides by zero": "noise",
    }
    assert [len(call.json["variables"]["ids"]) for call in github.calls_to("Reactions")] == [100, 4]
