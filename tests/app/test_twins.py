"""Two pull requests with one head commit, which has one conclusion."""

import asyncio

import pytest

from tests.support.deployment import open_twin
from tests.support.model import report
from tests.support.sample import CONFIG


@pytest.fixture
async def pull(bot, repo, model):
    """One in which the model missed the bug, which it will find in a twin."""
    repo.commit({CONFIG: "fail_on: major"})
    model.on("find", report())
    pull = await bot.review(repo)
    assert pull.check.conclusion == "success"
    return pull


async def test_a_queued_twin_holds_the_commit_back_until_it_is_reviewed(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    model.findings = []
    pull = repo.open_pull()
    open_twin(pull)
    slow = model.hold("find")
    reviews = asyncio.create_task(bot.worker.attempt("review"))
    await asyncio.to_thread(slow.wait_until_reached)
    slower = model.hold("find")
    slow.release()
    await asyncio.to_thread(slower.wait_until_reached)
    meanwhile = [(check.conclusion, check.title) for check in pull.checks]
    slower.release()
    await reviews
    await bot.settle()

    assert meanwhile == [("action_required", "Waiting for pull request 2; no findings"), (None, meanwhile[1][1])]
    assert [check.conclusion for check in pull.checks] == ["success", "success"]


async def test_a_queued_twin_that_is_closed_before_its_review_lets_go(bot, pull):
    twin = open_twin(pull)
    pull.comment("/keeneye override it is urgent")
    for kind in ("command", "refresh"):
        await bot.worker.attempt(kind)
    assert pull.check.conclusion == "action_required"

    twin.close()
    await bot.settle()
    assert pull.check.conclusion == "success"


async def test_a_twin_holds_the_commit_back_during_its_review_and_while_it_is_open_there(bot, pull, model):
    slow = model.hold("find")
    twin = open_twin(pull)
    reviewing = asyncio.create_task(bot.worker.attempt("review"))
    await asyncio.to_thread(slow.wait_until_reached)
    pull.comment("/keeneye review")
    for kind in ("command", "review"):
        await bot.worker.attempt(kind)
    meanwhile = pull.check.conclusion
    slow.release()
    await reviewing
    await bot.settle()

    assert (meanwhile, pull.check.conclusion) == ("action_required", "failure")
    assert pull.check.title.startswith("Blocked by pull request 2")

    twin.close()
    await bot.settle()
    assert pull.check.conclusion == "success"

    twin.reopen()
    await bot.settle()
    assert (pull.check.conclusion, len(twin.threads), model.stages) == ("failure", 1, ["find", "find"])

    twin.push({})
    await bot.settle()
    assert (pull.check.conclusion, twin.check.conclusion) == ("success", "failure")


async def test_an_override_of_one_does_not_open_the_others_gate_and_a_dismissal_there_does(bot, pull):
    twin = open_twin(pull)
    await bot.settle()
    assert pull.check.conclusion == "failure"

    pull.comment("/keeneye override it is urgent")
    await bot.settle()
    assert {check.conclusion for check in pull.checks} == {"failure"}

    twin.threads[0].react("👎")
    await bot.settle()
    assert {check.conclusion for check in pull.checks} == {"success"}


async def test_a_draft_twin_does_not_open_the_gate_even_if_it_came_while_the_other_was_closed(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo)
    pull.close()
    draft = pull.open_draft_twin()
    await bot.settle()
    assert draft.check.conclusion == "action_required"

    pull.reopen()
    await bot.settle()
    assert pull.check.conclusion == "failure"

    open_twin(pull, draft=True)
    await bot.settle()
    assert (pull.check.conclusion, model.stages) == ("failure", ["find"])
