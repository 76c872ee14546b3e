"""Webhooks and polls arrive in any order. What happened last is what counts."""

import asyncio

from sqlalchemy import select

from bot.store import tables
from tests.support.sample import CONFIG

GITHUBS_TICK = 1.1  # its times have whole seconds


async def blocked_pull(worker, repo):
    repo.commit({CONFIG: "fail_on: major"})
    pull = repo.open_pull()
    await worker.attempt("review")
    return pull


async def stored(worker, column):
    async with worker.db.read() as tx:
        return await tx.scalar(select(tables.repositories.c[column]))


async def test_a_thumbs_up_that_is_polled_late_does_not_undo_a_later_command_until_it_is_given_again(worker, repo):
    pull = await blocked_pull(worker, repo)
    pull.threads[0].react("👍")
    await asyncio.sleep(GITHUBS_TICK)
    pull.threads[0].reply("/keeneye wrong")
    for kind in ("command", "poll", "refresh"):
        await worker.attempt(kind)

    assert pull.check.conclusion == "success"

    await asyncio.sleep(GITHUBS_TICK)
    pull.threads[0].unreact("👍")
    pull.threads[0].react("👍")
    for kind in ("poll", "refresh"):
        await worker.attempt(kind)
    assert pull.check.conclusion == "failure"


async def test_a_command_that_arrives_late_does_not_undo_a_later_thumbs_up(worker, repo):
    pull = await blocked_pull(worker, repo)
    pull.threads[0].reply("/keeneye dismiss")
    await asyncio.sleep(GITHUBS_TICK)
    pull.threads[0].react("👍")
    for kind in ("poll", "command", "refresh"):
        await worker.attempt(kind)

    assert pull.check.conclusion == "failure"


async def test_a_dismissal_that_a_suspension_cut_short_reaches_the_check_afterwards(worker, repo):
    pull = await blocked_pull(worker, repo)
    pull.threads[0].reply("/keeneye dismiss")
    await worker.attempt("command")
    for change in (repo.installation.suspend, repo.installation.unsuspend):
        change()
        await worker.attempt("access")
    for kind in ("refresh", "review", "refresh"):
        await worker.attempt(kind)

    assert pull.check.conclusion == "success"


async def test_the_removal_of_a_repository_that_is_back_already_stops_nothing(worker, repo):
    await blocked_pull(worker, repo)
    installation = repo.installation
    installation.remove(repo)
    repo.installation = installation
    pull = repo.open_pull()
    await worker.attempt("access")
    assert await stored(worker, "removed_at") is None

    await worker.attempt("review")
    assert pull.check.conclusion == "failure"


async def test_an_event_from_before_a_transfer_does_not_lead_back_to_the_former_installation(worker, repo, github):
    pull = await blocked_pull(worker, repo)
    pull.push({})
    late = github.webhooks.deliveries.pop()
    repo.transfer("new-owner")
    await worker.attempt("moved")
    github.webhooks.deliveries.append(late)
    await worker.attempt("review")

    assert await stored(worker, "installation_id") == repo.installation.id
    assert pull.check.conclusion == "failure"


async def test_an_uninstall_straight_after_a_transfer_counts(worker, repo):
    await blocked_pull(worker, repo)
    repo.transfer("new-owner")
    repo.installation.uninstall()
    for kind in ("moved", "access"):
        await worker.attempt(kind)

    assert await stored(worker, "removed_at") is not None
