"""What people can decide about a finding or a gate, and what their decision does not cover."""

import pytest

from tests.support.deployment import next_second
from tests.support.model import finding, report
from tests.support.sample import CHANGE, CONFIG, bugs

SKIPPED_AUTHOR = "dependabot[bot]"


@pytest.fixture
async def pull(bot, repo):
    """Devi's, with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return await bot.review(repo)


async def test_only_a_command_with_its_own_reason_lets_the_author_dismiss_a_serious_finding(bot, pull):
    [thread] = pull.threads
    thread.react("👎", by="devi")
    thread.resolve(by="devi")
    await bot.settle()

    assert (pull.check.conclusion, "Dismissed" in thread.body) == ("failure", False)
    assert "`/keeneye wrong <reason>`" in pull.check.summary
    assert "not the author's own" in pull.check.summary
    assert "only once you say why" in pull.next_reply().body

    thread.reply("Good catch, I will fix it.", by="devi")
    for verb in ("dismiss", "wrong"):
        thread.reply(f"/keeneye {verb}", by="devi")
        await bot.settle()
        assert pull.check.conclusion == "failure"
        assert f"until you say why: `/keeneye {verb} <reason>`" in pull.next_reply().body

    thread.reply("/keeneye dismiss the form requires months", by="devi")
    await bot.settle()
    assert (pull.check.conclusion, "the form requires months" in thread.body) == ("success", True)


async def test_the_authors_thumb_dismisses_a_finding_that_is_not_serious(bot, repo, model):
    model.findings = [finding(severity="minor")]
    pull = await bot.review(repo)
    pull.threads[0].react("👎", by="devi")
    await bot.settle()

    assert (pull.check.conclusion, "Dismissed, minor" in pull.threads[0].body) == ("success", True)


async def test_a_dismissal_does_not_cover_a_rise(bot, pull, model):
    [thread] = pull.threads
    thread.reply("/keeneye dismiss it is rare")
    await bot.settle()
    model.findings = [finding(severity="critical")]
    pull.comment("/keeneye review full")
    await bot.settle()
    assert (pull.check.conclusion, pull.threads, "Critical" in thread.body) == ("failure", [thread], True)
    assert "This is worse" in pull.next_reply().body

    await next_second()
    thread.reply("/keeneye dismiss it is still rare")
    await bot.settle()
    assert (pull.check.conclusion, "Dismissed, critical" in thread.body) == ("success", True)


async def test_an_override_needs_a_reason_and_covers_only_what_was_shown(bot, pull, model):
    pull.comment("/keeneye override")
    pull.comment("/keeneye override the site is down")
    await bot.settle()
    assert "Give a reason" in pull.next_reply().body
    assert pull.check.conclusion == "success"
    assert "`maria` opened the gate for this commit: the site is down" in pull.check.summary

    risen = finding(severity="critical")
    another = finding(line=9, quote="due = amount_due(invoice)", title="Credit is split too", message="Refund it.")
    for later, threads in ((risen, 1), (another, 2)):
        model.on("find", report(later))
        pull.comment("/keeneye review full")
        await bot.settle()
        assert (pull.check.conclusion, "The override was given before" in pull.check.summary) == ("failure", True)
        assert (len(pull.threads), len(pull.replies)) == (threads, 2)

        await next_second()
        pull.comment("/keeneye override it is still urgent")
        await bot.settle()
        assert pull.check.conclusion == "success"


async def test_an_override_holds_for_one_head_and_none_is_taken_for_a_push_without_a_check(bot, pull, model):
    pull.comment("/keeneye override it is urgent")
    await bot.settle()
    assert pull.check.conclusion == "success"

    pull.push({})
    push = bot.withhold()
    pull.comment("/keeneye override looks fine")
    await bot.settle()
    assert "not started on the newest commit" in pull.next_reply().body

    await bot.deliver(push)
    assert (pull.check.conclusion, model.stages) == ("failure", ["find"])


async def test_an_override_that_arrives_late_does_not_cover_a_later_push(bot, pull, model):
    pull.comment("/keeneye override it is urgent")
    late = bot.withhold()
    await next_second()
    await next_second()
    files, model.findings = bugs(1)
    pull.push(files)
    await bot.settle()
    await bot.deliver(late)

    assert (len(pull.threads), pull.check.conclusion, len(pull.replies) <= 1) == (2, "failure", True)


@pytest.fixture
async def bump(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo, {"VERSION.py": "VERSION = 2\n"}, by=SKIPPED_AUTHOR)
    assert (pull.check.conclusion, model.stages) == ("skipped", [])
    return pull


def push_as(login, pull, files):
    author, pull.author = pull.author, login
    pull.push(files)
    pull.author = author


async def test_a_skipped_authors_pushes_are_reviewed_only_once_a_person_has_pushed(bot, bump, model):
    bump.push({"VERSION.py": "VERSION = 3\n"})
    await bot.settle()
    assert (bump.check.conclusion, model.stages) == ("skipped", [])

    push_as("devi", bump, {"notes.py": "NOTE = 1\n"})
    await bot.settle()
    assert bump.check.conclusion == "success"

    bump.push(CHANGE)
    await bot.settle()
    assert bump.check.conclusion == "failure"


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)], ids=["passed over", "first", "last"])
async def test_a_persons_push_between_two_of_the_bots_is_reviewed(bot, bump, order):
    bump.push({"VERSION.py": "VERSION = 3\n"})
    push_as("devi", bump, CHANGE)
    bump.push({"VERSION.py": "VERSION = 4\n"})
    events = bot.withhold()
    await bot.deliver([events[index] for index in order])

    assert bump.check.conclusion == "failure"


async def test_a_persons_push_whose_event_is_late_does_not_pass_under_the_bots(bot, bump):
    push_as("devi", bump, CHANGE)
    late = bot.withhold()
    bump.push({"VERSION.py": "VERSION = 3\n"})
    await bot.settle()
    meanwhile = bump.check.conclusion
    await bot.deliver(late)

    assert (meanwhile, bump.check.conclusion) == ("failure", "failure")
