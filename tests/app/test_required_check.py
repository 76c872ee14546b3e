"""A check that can be required: it reports, wherever the pull request and its repository go."""

import pytest

from bot.store import repositories
from tests.support.model import http_error
from tests.support.sample import CONFIG


async def test_a_draft_is_free_until_it_is_ready_and_so_is_its_merge_group(worker, repo, model):
    pull = repo.open_pull(draft=True)
    await worker.attempt("review")
    pull.push({"tax.py": "VAT = 19\n"})
    await worker.attempt("review")
    assert (pull.check.conclusion, model.requests) == ("skipped", [])

    pull.mark_ready()
    await worker.attempt("review")
    assert (pull.check.conclusion, model.stages) == ("neutral", ["find"])

    group = pull.enter_merge_queue()
    await worker.attempt("merge-group")
    assert (repo.check_on(group).conclusion, model.stages) == ("skipped", ["find"])


async def test_a_bots_pull_request_is_skipped_until_a_maintainer_asks(bot, repo, model):
    pull = await bot.review(repo, by="dependabot[bot]")
    assert (pull.check.conclusion, model.requests) == ("skipped", [])
    assert "skip_authors" in pull.check.summary

    pull.comment("/keeneye review")
    await bot.settle()
    assert pull.check.conclusion == "neutral"


@pytest.mark.parametrize("button", ["rerun", "rerun_suite"])
async def test_re_run_works_for_a_fork(worker, repo, model, button):
    model.on("find", http_error(400))
    pull = repo.open_pull(fork=True, by="visitor")
    await worker.attempt("review")
    getattr(pull.check, button)()
    await worker.attempt("rerun")
    await worker.attempt("review")

    assert "incomplete" not in pull.check.title
    assert len(pull.threads) == 1


@pytest.mark.parametrize(
    "move", [lambda repo: repo.rename(), lambda repo: repo.transfer("buyer")], ids=["name", "owner"]
)
async def test_a_repository_that_moves_keeps_its_findings_and_its_polls(bot, repo, model, move):
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo)
    move(repo)
    pull.push({})
    await bot.worker.attempt("moved")
    await bot.settle()
    assert pull.check.conclusion == "failure"

    pull.threads[0].react("👎")
    await bot.settle()
    assert (pull.check.conclusion, len(pull.threads), model.stages) == ("success", 1, ["find"])


async def test_a_repository_that_leaves_without_being_named_is_found_out(worker, repo, github):
    installation, kept = repo.installation, github.create_repo()
    installation.add(repo)
    installation.add(kept)
    await worker.attempt("access")
    installation.remove(repo, named=False)
    async with worker.db.read() as tx:
        assert set(await repositories.github_ids_in(tx, installation.id)) == {repo.id, kept.id}

    await worker.attempt("access")
    async with worker.db.read() as tx:
        assert await repositories.github_ids_in(tx, installation.id) == [kept.id]


async def test_the_polls_stop_with_the_installation(bot, github):
    suspended, uninstalled, bystander = [
        await bot.review(github.create_repo(owner=owner)) for owner in ("resting", "leaving", "staying")
    ]
    suspended.repo.installation.suspend()
    uninstalled.repo.installation.uninstall()
    await bot.worker.attempt("access")
    before = len(github.calls)
    await bot.settle()

    calls = github.calls[before:]
    assert all(call.matches("Reactions") for call in calls)
    assert {node for call in calls for node in call.json["variables"]["ids"]} == {bystander.threads[0].node_id}


def test_a_review_that_a_transfer_cuts_off_is_finished_for_the_new_owner(app, repo, model):
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    repo.installation.remove(repo)
    repo.transfer("buyer")

    assert app.wait_for_check(pull).conclusion == "neutral"
    assert len(pull.threads) == 1


def test_a_suspension_stops_a_review_and_its_end_brings_the_check_up_to_date(app, repo, model, github):
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    repo.installation.suspend()
    app.until(lambda: any(call.status == 403 for call in github.calls), "the suspension to be noticed")
    head = pull.push({"tax.py": "VAT = 19\n"})
    repo.installation.unsuspend()
    app.wait_for_check(pull)

    assert [check.conclusion for check in pull.checks] == ["cancelled", "neutral"]
    assert [thread.commit_id for thread in pull.threads] == [head]
