"""Findings below `comment_on`: listed, but with no comment of their own."""

import math
import re

from bot.store import event_log
from tests.support.model import finding, report, verdict
from tests.support.sample import BUGGY, CHANGE, CONFIG, FILE, FIX, bugs

NIT = finding(severity="suggestion")
POST_REVIEW = "POST .*/reviews"


def folded_part(text):
    return text[re.search(r"<summary>[^<]* folded</summary>", text).start() :]


def first_id(text):
    return re.search(r"`([0-9a-f]{12})`", text)[1]


async def events(bot, kind):
    async with bot.worker.db.read() as tx:
        return [event.payload async for event in event_log.read(tx) if event.type == kind]


async def test_a_suggestion_is_explained_in_the_check_starts_no_review_and_is_closed_by_its_id(bot, repo, model):
    model.findings = [NIT]
    pull = await bot.review(repo)

    assert (pull.check.conclusion, pull.check.title, pull.reviews) == ("success", "1 suggestion folded", [])
    listed = folded_part(pull.check.summary)
    assert all(part in listed for part in (NIT["title"], NIT["message"], f"{FILE}#L10"))
    assert pull.check.summary.count(NIT["title"]) == 1

    pull.comment(f"/keeneye wrong {first_id(pull.check.summary)} The form requires it.")
    await bot.settle()
    assert pull.check.title == "No open findings"
    assert "marked it wrong: The form requires it." in pull.check.summary
    assert [vote["verdict"] for vote in await events(bot, "feedback_received")] == ["wrong"]


async def test_a_review_lists_only_the_folded_findings_that_are_new_and_a_merge_gives_them_no_outcome(bot, repo, model):
    files, findings = bugs(4)
    findings[1]["severity"] = findings[3]["severity"] = "suggestion"
    model.on("find", report(*findings[:2]), report(*findings[2:]))
    pull = await bot.review(repo, dict(list(files.items())[:2]))
    pull.push(files)
    await bot.settle()
    check = pull.check

    assert [re.findall(r"Rate \d+", folded_part(each.body)) for each in pull.reviews] == [["Rate 001"], ["Rate 003"]]
    assert (check.conclusion, check.title) == ("neutral", "2 major findings; 2 suggestions folded")
    assert len(pull.threads) == 2

    pull.merge()
    await bot.settle()
    assert [outcome["finding_index"] for outcome in await events(bot, "outcome_observed")] == [0, 0]  # of each review


async def test_a_finding_that_reaches_the_gate_is_never_folded(bot, repo):
    repo.commit({CONFIG: "comment_on: critical\nfail_on: major"})
    pull = await bot.review(repo)

    assert (pull.check.conclusion, pull.check.title, len(pull.threads)) == ("failure", "1 major finding", 1)


async def test_a_new_gate_uncovers_one_that_a_review_had_listed(bot, repo, model):
    files, [other] = bugs(1)
    model.findings = [NIT, other]
    pull = await bot.review(repo, CHANGE | files)
    pull.threads[0].reply("/keeneye dismiss")
    await bot.settle()
    assert pull.check.conclusion == "success"
    repo.commit({CONFIG: "fail_on: suggestion"})
    pull.comment("/keeneye review")
    await bot.settle()

    assert pull.check.conclusion == "failure"
    assert pull.check.title == "1 suggestion"
    assert [thread.path for thread in pull.threads] == [*files, FILE]


async def test_one_that_turns_critical_gets_a_comment_and_no_reply(bot, repo, model):
    model.on("find", report(NIT), report(finding(severity="critical")))
    pull = await bot.review(repo)
    pull.push({FILE: BUGGY.replace("due // months", "due // months  # in cents")})
    await bot.settle()

    assert pull.check.title == "1 critical finding"
    [thread] = pull.threads
    assert ("Critical" in thread.body, thread.replies) == (True, [])


async def test_once_fixed_it_leaves_the_list(bot, repo, model):
    model.on("find", report(NIT), report())
    model.on("recheck", verdict("reject"))
    pull = await bot.review(repo)
    pull.push(FIX)
    await bot.settle()
    check = pull.check

    assert (check.title, NIT["title"] in check.summary, pull.reviews) == ("No open findings", False, [])


async def test_one_that_was_folded_after_a_refused_review_does_not_pass_for_posted(bot, repo, model, github):
    files, [other] = bugs(1)
    model.findings = [finding(severity="minor"), other]
    refusal = github.fail(POST_REVIEW, 403, times=math.inf, message="The conversation is locked")
    pull = await bot.review(repo, CHANGE | files)
    refusal.times = 0
    for level, paths in (("major", [*files]), ("minor", [*files, FILE])):
        repo.commit({CONFIG: f"comment_on: {level}"})
        pull.push({})
        await bot.settle()
        assert [thread.path for thread in pull.threads] == paths


async def test_a_flood_gives_way_to_the_serious_findings_and_what_is_cut_is_counted(bot, repo, model):
    files, findings = bugs(140, folder="très/" * 20 + "rates", severity="suggestion", message="Très long. " * 300)
    for serious in findings[100:]:
        serious["severity"] = "major"
    model.always("find", lambda asked: report(*(f for f in findings if f["file"] in asked.text)))
    pull = await bot.review(repo, files)

    assert pull.check.title == "40 major findings; 100 suggestions folded"
    assert pull.check.summary.count("Major: Rate") == 40
    for text in (pull.check.summary, pull.reviews[0].body):
        listed = folded_part(text)
        left_out = sum(map(int, re.findall(r"- and (\d+) more", listed)))
        assert listed.count("Suggestion: Rate") + left_out == 100
        assert len(text.encode()) <= 65_000
    assert " more" in folded_part(pull.reviews[0].body)
    assert f"no room to explain {100 - pull.check.summary.count('Très long. ' * 50)} of them" in pull.check.summary
