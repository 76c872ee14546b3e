"""What outlasts the loss of the database, which is restored from a backup or from nothing."""

import base64
import re
import zlib

import pytest

from tests.support.deployment import next_second
from tests.support.github.records import Review
from tests.support.model import finding, verdict
from tests.support.sample import BUGGY, CHANGE, CONFIG, FILE, FIX, bugs

FIXED = verdict("reject", quote="return due // max(months, 1)", quoteFile=FILE)


@pytest.fixture(autouse=True)
def gate(repo):
    repo.commit({CONFIG: "fail_on: major"})


async def backup_of(bot, source):
    return await bot.back_up() if source == "a backup" else None


@pytest.mark.parametrize(("source", "max_comments"), [("a backup", 15), ("nothing", 0)], ids=["inline", "in the body"])
async def test_a_finding_that_the_model_does_not_repeat_still_gates_and_can_be_fixed(
    bot, repo, model, source, max_comments
):
    repo.commit({CONFIG: f"fail_on: major\nmax_comments: {max_comments}"})
    pull = await bot.review(repo, {"notes.py": "NOTE = 1\n"})
    backup = await backup_of(bot, source)
    pull.push(CHANGE)
    await bot.settle()
    await bot.start_from(backup)
    model.findings = []
    pull.push({})
    await bot.settle()
    assert (pull.check.conclusion, len(pull.reviews)) == ("failure", 1)

    model.always("recheck", FIXED)
    pull.push(FIX)
    await bot.settle()
    assert (pull.check.conclusion, "### Fixed" in pull.check.summary) == ("success", True)


@pytest.mark.parametrize(("source", "by"), [("a backup", "maria"), ("nothing", "devi")])
async def test_a_dismissal_stands_and_a_repeat_is_not_posted(bot, repo, source, by):
    pull = await bot.review(repo)
    backup = await backup_of(bot, source)
    pull.threads[0].reply("/keeneye wrong the form requires months", by=by)
    await bot.settle()
    await bot.start_from(backup)
    pull.push({})
    await bot.settle()

    assert (pull.check.conclusion, len(pull.reviews)) == ("success", 1)
    assert f"`{by}` marked it wrong: the form requires months" in pull.check.summary


async def test_a_reopening_stands_although_the_thumb_is_still_there(bot, repo):
    pull = await bot.review(repo)
    [thread] = pull.threads
    thread.react("👎")
    await bot.settle()
    backup = await bot.back_up()
    thread.reply("/keeneye reopen", by="devi")
    await bot.settle()
    await bot.start_from(backup)
    pull.push({})
    await bot.settle()

    assert (pull.check.conclusion, "Dismissed" in thread.body) == ("failure", False)


async def rise_and_restore(bot, repo, model, source):
    """A major finding is dismissed before the backup, and becomes critical after it."""
    pull = await bot.review(repo)
    pull.threads[0].reply("/keeneye dismiss it is rare")
    await bot.settle()
    backup = await backup_of(bot, source)
    model.findings = [finding(severity="critical")]
    pull.comment("/keeneye review full")
    await bot.settle()
    assert "This is worse" in pull.next_reply().body
    await bot.start_from(backup)
    model.findings = []
    return pull


@pytest.mark.parametrize("source", ["a backup", "nothing"])
async def test_a_rise_stands_and_is_not_announced_again(bot, repo, model, source):
    pull = await rise_and_restore(bot, repo, model, source)
    pull.push({})
    await bot.settle()

    assert (pull.check.conclusion, pull.check.title, len(pull.replies)) == ("failure", "1 critical finding", 1)


async def test_a_risen_finding_can_be_dismissed_as_the_first_event(bot, repo, model):
    pull = await rise_and_restore(bot, repo, model, "nothing")
    await next_second()
    pull.threads[0].reply("/keeneye dismiss it is still rare")
    await bot.settle()
    pull.push({})
    await bot.settle()

    assert (pull.check.conclusion, len(pull.replies)) == ("success", 1)
    assert "Dismissed, critical" in pull.threads[0].body


@pytest.mark.parametrize(
    ("source", "before", "after", "conclusion"),
    [("nothing", "reopen", "dismiss", "success"), ("a backup", "dismiss", "reopen", "failure")],
)
async def test_a_decision_as_the_first_event_reaches_the_present_heads_check(
    bot, repo, source, before, after, conclusion
):
    pull = await bot.review(repo)
    [thread] = pull.threads
    backup = await backup_of(bot, source)
    thread.reply(f"/keeneye {before}")
    pull.push({})
    await bot.settle()
    await bot.start_from(backup)
    await next_second()
    thread.reply(f"/keeneye {after}")
    await bot.settle()

    assert (pull.check.conclusion, "Dismissed" in thread.body) == (conclusion, after == "dismiss")


async def test_a_fix_that_was_undone_after_the_backup_is_not_announced_again(bot, repo, model):
    pull = await bot.review(repo)
    model.findings = []
    model.on("recheck", FIXED)
    pull.push(FIX)
    await bot.settle()
    backup = await bot.back_up()
    pull.push(CHANGE)
    await bot.settle()
    await bot.start_from(backup)
    pull.threads[0].reply("/keeneye reopen")
    await bot.settle()

    assert (pull.check.conclusion, "Fixed in" in pull.threads[0].body) == ("failure", False)


async def test_a_marker_that_someone_else_pasted_counts_for_nothing(bot, repo, model):
    elsewhere = await bot.review(repo)
    elsewhere.threads[0].reply("/keeneye dismiss")
    pull = await bot.review(repo, {FILE: f"{BUGGY}\n"})
    pasted = elsewhere.threads[0].body
    assert "Dismissed" in pasted
    pull.threads[0].reply(pasted, by="devi")
    pull.comment(pasted, by="devi")
    pull.all_reviews.append(Review(pull, "devi", pasted, pull.head_sha))
    await bot.start_from(None)
    pull.push({})
    await bot.settle()

    assert (pull.check.conclusion, len(pull.threads), "Dismissed" in pull.check.summary) == ("failure", 1, False)
    assert pull.threads[0].url in pull.check.summary


@pytest.mark.parametrize("max_comments", [15, 0], ids=["inline", "in the body"])
async def test_the_marker_holds_no_secret(bot, repo, model, max_comments):
    repo.commit({CONFIG: f"fail_on: major\nmax_comments: {max_comments}"})
    token = "ghp_" + "a1B2" * 9
    leak, code = f"{token} {model.api_key}", f'return due // months or "{token}"'
    evidence = {"codePathTraced": leak, "failureScenario": leak}
    quote = code.replace(token, "[redacted]")
    model.findings = [finding(quote=quote, title=leak, message=leak, suggestion=f"{code}  # 2", evidence=evidence)]
    pull = await bot.review(repo, {FILE: BUGGY.replace("return due // months", code)})
    for thread in pull.threads:
        thread.reply(f"See {leak}")
        thread.reply(f"/keeneye wrong {leak}")
    await bot.settle()

    [packed] = re.findall(r"(\S+) -->\Z", (pull.threads or pull.reviews)[0].body)
    decoded = zlib.decompress(base64.urlsafe_b64decode(packed)).decode()
    assert ("[redacted]" in decoded, token in decoded, model.api_key in decoded) == (True, False, False)


async def test_sixty_findings_that_gate_can_each_be_read_named_and_recovered(bot, repo, model):
    files, found = bugs(60)
    model.findings = [each | {"message": f"{'It divides by zero. ' * 70}End of {each['file']}"} for each in found]
    pull = await bot.review(repo, files)
    bodies = [said.body for said in (*pull.reviews, *pull.threads)]
    read = re.findall(r"End of (\S+)", "\n".join(bodies).replace("\\", ""))
    ids = set(re.findall(r"`([0-9a-f]{12})`", pull.check.summary))
    in_prompts = [thread.path for thread in pull.threads]  # a comment repeats its message for a coding agent
    assert (sorted(read), len(ids), len(pull.threads)) == (sorted([*files, *in_prompts]), 60, 15)
    assert len(ids & set(re.findall(r"/keeneye wrong (\w+)", "".join(bodies)))) == 45
    assert max(len(text.encode()) for text in (*bodies, pull.check.summary, pull.check.text)) < 65_536

    await bot.start_from(None)
    model.findings = []
    pull.push({})
    await bot.settle()
    assert (pull.check.title, len(pull.reviews) + len(pull.threads)) == ("60 major findings", len(bodies))
