"""Where findings go, and what happens when GitHub will not take them."""

import math
import re

from tests.support.model import REAL_QUOTE, finding, report
from tests.support.sample import BEFORE, BUGGY, CONFIG, FILE, bugs

ELSEWHERE = finding(
    file="billing/plans.py", line=5, quote=REAL_QUOTE["quote"], title="Months may be negative", message="Unchecked."
)


async def test_findings_outside_the_diff_go_in_the_body_with_a_permalink(bot, repo, model):
    above = finding(line=1, quote='"""Invoices, in cents."""', title="Wrong unit", message="Some amounts are euros.")
    model.on("find", report(finding(), above, ELSEWHERE))
    pull = await bot.review(repo)

    [review], [thread] = pull.reviews, pull.threads
    assert thread.line == 10
    assert f"{repo.url}/blob/{pull.head_sha}/{FILE}#L1)" in review.body
    assert f"{repo.url}/blob/{pull.head_sha}/billing/plans.py#L5)" in review.body


async def test_an_anchor_that_only_github_refuses_moves_to_the_body_alone(bot, repo, model, github):
    nearby = finding(line=5, quote=BEFORE.split("\n")[4].strip(), title="Overpaid", message="It can go below nought.")
    model.findings = [finding(), nearby]
    pull = repo.open_pull()
    pull.context_lines = 0
    await bot.settle()

    [review], [thread] = pull.reviews, pull.threads
    assert [call.status for call in github.calls_to("POST .*/reviews")] == [422, 200]
    assert thread.line == 10
    assert "Overpaid" in review.body


async def test_a_byte_that_changes_a_files_guessed_encoding_costs_no_refused_anchor(bot, repo, model, github):
    before, after = (text.replace("in cents", "in ¢").encode() for text in (BEFORE, BUGGY))
    repo.commit({FILE: before})
    # Line 1 keeps its bytes but reads differently, so it is in our hunks and not in git's.
    model.findings = [finding(), finding(line=1, quote='"""Invoices, in', title="Garbled sign", message="Not UTF-8.")]
    pull = await bot.review(repo, {FILE: after + b"# caf\xe9\n"})

    [review], [thread] = pull.reviews, pull.threads
    assert [call.status for call in github.calls_to("POST .*/reviews")] == [200]
    assert thread.line == 10
    assert "Garbled sign" in review.body


async def test_when_every_anchor_is_refused_the_body_holds_the_finding(bot, repo, github):
    github.fail("POST .*/reviews", 422, times=2)
    pull = await bot.review(repo)

    [review] = pull.reviews
    assert pull.threads == []
    assert "ZeroDivisionError" in review.body


async def test_a_leftover_pending_review_is_cleared_away(bot, repo):
    pull = repo.open_pull()
    pull.leave_pending_review()
    await bot.settle()

    assert len(pull.all_reviews) == len(pull.threads) == 1


async def test_a_review_that_github_refuses_is_incomplete_and_the_check_holds_the_finding(bot, repo, github):
    github.fail("POST .*/reviews", 403, times=math.inf, message="The conversation is locked")
    check = (await bot.review(repo)).check

    assert check.title == "Review incomplete; 1 major finding"
    assert "The conversation is locked" in check.summary
    assert "`plan_months` gives 0" in check.summary


async def test_suggestions_apply_cleanly_or_are_not_offered(bot, repo, model):
    offers = {
        "tabs.py": "return due // max(months, 1)",
        "fence.py": '\treturn due // max(months, 1), "```"',
        "same.py": "\treturn due // months",
    }
    model.findings = [finding(file=path, suggestion=offer) for path, offer in offers.items()]
    pull = await bot.review(repo, dict.fromkeys(offers, BUGGY.replace("    ", "\t")))

    bodies = {thread.path: thread.body for thread in pull.threads}
    assert "```suggestion\n\treturn due // max(months, 1)\n```" in bodies["tabs.py"]
    assert f"````suggestion\n{offers['fence.py']}\n````" in bodies["fence.py"]
    assert "```suggestion" not in bodies["same.py"]


async def test_findings_past_max_comments_go_in_the_body_and_still_gate(bot, repo, model):
    repo.commit({CONFIG: "max_comments: 1\nfail_on: major"})
    files, model.findings = bugs(2)
    model.findings[1]["severity"] = "critical"
    pull = await bot.review(repo, files)

    [thread] = pull.threads
    assert "Critical: Rate 001" in thread.body
    assert "Major: Rate 000" in pull.reviews[0].body
    thread.react("👎")
    await bot.settle()
    check = pull.check
    assert (check.conclusion, check.title) == ("failure", "1 major finding")


async def test_a_flood_of_findings_is_cut_to_fit_with_the_most_severe_first(bot, repo, model):
    files, findings = bugs(140, folder="très/" * 20 + "rates", severity="minor", message="Très long. " * 300)
    findings[-1]["severity"] = "major"
    model.always("find", lambda asked: report(*(f for f in findings if f["file"] in asked.text), summary="é " * 40_000))
    pull = await bot.review(repo, files)

    [review] = pull.reviews
    assert pull.check.title == "140 findings: 1 major, 139 minor"
    assert "Rate 139" in pull.threads[0].body
    left_out = int(re.search(r"- and (\d+) more", review.body)[1])
    assert len(pull.threads) + len(re.findall(r"Minor: Rate \d+", review.body)) + left_out == 140
    assert re.search(r"- and \d+ more", pull.check.summary)
