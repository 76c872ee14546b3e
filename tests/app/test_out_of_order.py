"""Webhooks and polls arrive in any order. What happened last is what counts."""

import asyncio

import pytest
from sqlalchemy import select

from bot.store import tables
from tests.support.deployment import next_second
from tests.support.sample import CONFIG


async def blocked_pull(worker, repo):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    return pull


async def installed(worker, repo):
    repo.installation.add(repo)
    await worker.attempt("access")
    assert await stored(worker, "active")


async def attempt(worker, *kinds):
    for kind in kinds:
        await worker.attempt(kind)


async def stored(worker, column):
    async with worker.db.read() as tx:
        return await tx.scalar(select(tables.repos.c[column]))


async def test_the_later_of_a_thumbs_up_and_a_command_counts_whichever_is_heard_last(worker, repo):
    pull = await blocked_pull(worker, repo)
    [thread] = pull.threads
    thread.react("👍")
    await next_second()
    thread.reply("/keeneye wrong")
    await attempt(worker, "command", "poll", "refresh")
    assert pull.check.conclusion == "success"

    await next_second()
    thread.reply("/keeneye dismiss")
    await next_second()
    thread.unreact("👍")  # between two polls, so only its time is new
    thread.react("👍")
    await attempt(worker, "poll", "refresh")
    assert pull.check.conclusion == "failure"

    await attempt(worker, "command", "refresh")
    assert pull.check.conclusion == "failure"


async def test_a_dismissal_that_a_suspension_cut_short_reaches_the_check_afterwards(worker, repo):
    pull = await blocked_pull(worker, repo)
    pull.threads[0].reply("/keeneye dismiss")
    await worker.attempt("command")
    for change in (repo.installation.suspend, repo.installation.unsuspend):
        change()
        await worker.attempt("access")
    await attempt(worker, "refresh", "review", "refresh")

    assert pull.check.conclusion == "success"


async def test_the_removal_of_a_repository_that_is_back_already_stops_nothing(worker, repo):
    await installed(worker, repo)
    repo.commit({CONFIG: "fail_on: major"})
    installation = repo.installation
    installation.remove(repo)
    repo.installation = installation
    pull = repo.open_pull()
    await worker.attempt("access")
    assert await stored(worker, "removed_at") is None

    await worker.attempt("review")
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize(
    ("first", "second", "ending"), [("moved", "review", "uninstall"), ("review", "moved", "suspend")]
)
async def test_events_from_before_a_transfer_never_lead_back_to_the_former_installation(
    worker, repo, github, first, second, ending
):
    pull = await blocked_pull(worker, repo)
    deliveries = github.webhooks.deliveries
    pull.push({})
    pull.push({})
    late, later = deliveries.pop(), deliveries.pop()
    repo.transfer("new-owner")
    installation = repo.installation
    deliveries.append(late)
    await attempt(worker, first, second, "review")
    assert (await stored(worker, "installation_id"), pull.check.conclusion) == (installation.id, "failure")

    getattr(installation, ending)()
    await worker.attempt("access")
    before = await stored(worker, "removed_at")
    deliveries.append(later)
    await worker.attempt("review")
    assert (await stored(worker, "installation_id"), await stored(worker, "removed_at")) == (installation.id, before)


@pytest.mark.parametrize("order", [("moved", "access"), ("access", "moved")], ids=" then ".join)
async def test_an_uninstall_straight_after_a_transfer_counts(worker, repo, order):
    await installed(worker, repo)
    repo.transfer("new-owner")
    repo.installation.uninstall()
    await attempt(worker, *order)

    assert await stored(worker, "removed_at") is not None


async def test_an_uninstall_while_a_rename_is_being_looked_up_counts(worker, repo, github):
    await installed(worker, repo)
    repo.rename()
    listing = github.hang("GET /installation/repositories", performed=True)
    moving = asyncio.create_task(worker.attempt("moved"))
    await asyncio.to_thread(listing.wait_until_reached)
    repo.installation.uninstall()
    await worker.attempt("access")
    listing.release()
    await moving

    assert await stored(worker, "removed_at") is not None


async def test_only_a_grant_that_still_holds_calls_off_the_purge(worker, repo, github):
    await installed(worker, repo)
    installation = repo.installation
    installation.remove(repo)
    installation.add(repo)
    late = github.webhooks.deliveries.pop()
    installation.remove(repo)
    github.webhooks.deliveries.append(late)
    await worker.attempt("access")
    assert await stored(worker, "removed_at") is not None

    installation.add(repo)
    await worker.attempt("access")
    assert await stored(worker, "removed_at") is None


async def test_a_grant_that_a_suspension_overtakes_counts_once_that_has_ended(worker, repo):
    await installed(worker, repo)
    installation = repo.installation
    installation.remove(repo)
    await worker.attempt("access")
    installation.add(repo)
    for change in (installation.suspend, installation.unsuspend):
        change()
        await worker.attempt("access")

    assert (await stored(worker, "removed_at"), await stored(worker, "active")) == (None, True)


async def test_a_command_from_before_a_rename_does_not_bring_the_former_name_back(worker, repo):
    pull = await blocked_pull(worker, repo)
    pull.threads[0].reply("/keeneye wrong")
    repo.rename()
    await attempt(worker, "moved", "review", "refresh", "command", "refresh")

    assert (await stored(worker, "name"), pull.check.conclusion) == (repo.full_name, "success")


async def test_a_reply_that_arrives_before_its_vote_is_polled_explains_that_vote(worker, repo):
    [thread] = (await blocked_pull(worker, repo)).threads
    thread.react("👍")
    thread.reply("Good catch.")
    await attempt(worker, "command", "poll")
    await next_second()
    thread.unreact("👍")
    thread.react("👎")
    thread.reply("On second thought, the form checks this.")
    await attempt(worker, "command", "poll")

    async with worker.db.read() as tx:
        said = await tx.scalars(select(tables.events.c.payload).order_by(tables.events.c.id))
    last = [payload for payload in said if "verdict" in payload][-1]
    assert (last["verdict"], last["reason"]) == ("noise", "On second thought, the form checks this.")
