"""The main job: a pull request is opened, reviewed, and rated."""

import asyncio
import json
import re

from tests.support.app import everywhere
from tests.support.model import finding
from tests.support.sample import BUGGY, CHANGE, FILE, bugs


def export(app, *options):
    return [json.loads(line) for line in app.keeneye("events", "export", *options, exits=0).stdout.splitlines()]


def payloads(events, kind):
    return [event["payload"] for event in events if event["type"] == kind]


@everywhere
def test_a_pull_request_is_reviewed_and_a_thumbs_down_is_recorded_once(stopped_app, repo, github):
    app = stopped_app.start()  # a shared one would go on polling through the tests below
    pull = repo.open_pull()
    assert app.wait_for_check(pull).conclusion == "neutral"
    [review], [thread] = pull.reviews, pull.threads
    assert (review.state, review.commit_id) == ("COMMENTED", pull.head_sha)
    assert (thread.path, thread.line, thread.side) == (FILE, 10, "RIGHT")
    calls = [call for call in github.api_calls if not call.matches("Threads")]  # the first poll may come at once
    assert calls[-1].matches("PATCH .*/check-runs/.*")

    thread.react("👎")
    assert "`maria` gave it a 👎" in app.wait_for_check(pull, "success").summary
    github.wait_for_poll()

    events = export(app)
    assert {event["team_id"] for event in events} == {repo.full_name}
    [analysis], [created] = payloads(events, "analysis_completed"), payloads(events, "finding_created")
    result = {"result_id": analysis["result_id"]}
    assert analysis == result | {
        "rule_ids": ["logic-error"],
        "file_types": [".py"],
        "finding_count": 1,
        "provider": "anthropic",
        "model": "claude-sonnet-5-6",
        "persona": "code-reviewer",
    }
    named = result | {"finding_index": 0, "rule_id": "logic-error"}
    assert created.items() >= (named | {"severity": "major", "confidence": 0.9, "start_line": 10}).items()
    place = {"file": FILE, "pull": pull.number, "url": pull.threads[0].url}
    assert payloads(events, "feedback_received") == [named | place | {"verdict": "noise", "actor": "maria"}]
    assert len(pull.checks) == len(pull.reviews) == 1


async def test_a_comment_says_what_goes_wrong_and_when_and_folds_the_trace_away(bot, repo, model):
    model.findings = [finding(suggestion="    return due // max(months, 1)")]
    pull = await bot.review(repo)

    before, prompt, after = re.split(r"```text\n(.*)```", pull.threads[0].body.rpartition("\n\n<!--")[0], flags=re.S)
    assert "> billing/invoice.py:10\n" in prompt
    assert f"{before}PROMPT{after}".split("\n\n") == [
        "**🟠 Major: A plan of zero months raises ZeroDivisionError**",
        "`plan_months` gives 0 when the field is left out, and `instalment` divides by it.",
        "**When:** A customer sends the form without months, and the request fails.",
        "```suggestion\n    return due // max(months, 1)\n```",
        "<details>\n<summary>How I traced it</summary>",
        "plan_months() returns its default of 0, which reaches the division in instalment().",
        "Category `logic-error`, confidence 90%.",
        "</details>",
        "<details>\n<summary>Prompt for a coding agent</summary>",
        "PROMPT",
        "</details>",
        "<sub>Useful? React with 👍 or 👎. To ask about it or to disagree, just reply.</sub>",
    ]
    assert f"({repo.url}/commit/{pull.head_sha}) and have 1 major finding." in pull.reviews[0].body


async def test_the_check_shows_findings_structure_what_was_held_back_and_the_cost(bot, repo, model):
    doubt = finding(confidence=0.3, category="design", title="Rounding drops cents", message="The remainder is lost.")
    model.findings = [finding(), doubt]
    long_file = "".join(f"RATE_{n} = {n}\n" for n in range(400))
    pull = await bot.review(repo, CHANGE | {"billing/rates.py": long_file, "uv.lock": "version = 1\n"})

    [thread], check = pull.threads, pull.check
    assert (check.name, check.title) == ("Keeneye", "1 major finding; 1 serious finding suppressed")
    assert f"ZeroDivisionError · [`{FILE}:10`]({thread.url})" in check.summary
    assert check.summary.startswith("**What it does:** Adds instalment plans.")
    sections = dict(section.strip().split("\n\n", 1) for section in check.text.split("### ")[1:])
    assert "`billing/rates.py`" in sections["Structural analysis"]
    assert "Rounding drops cents" in sections["Suppressed"]
    assert "below 0.5" in sections["Suppressed"]
    assert sections["Skipped files"] == "- `uv.lock`: lock file"
    assert sections["Cost"].startswith("$0.0")
    assert "2 model calls" in sections["Cost"]


async def test_a_clean_change_gets_no_review_and_each_push_gets_its_own_check_and_repeats_no_comment(bot, repo):
    pull = await bot.review(repo, {"billing/tax.py": "RATE = 20\n"})
    assert (pull.check.conclusion, pull.check.title, pull.reviews) == ("success", "No findings", [])
    assert pull.head_sha[:7] in pull.check.summary

    head = pull.push(CHANGE)
    await bot.settle()
    assert pull.check.conclusion == "neutral"
    assert [review.commit_id for review in pull.reviews] == [head]

    pull.push({FILE: f"# Billing.\n{BUGGY}"})
    await bot.settle()
    assert (pull.check.conclusion, len(pull.threads)) == ("neutral", 1)
    assert f"{FILE}:11" in pull.check.summary
    assert [check.head_sha for check in pull.checks] == pull.heads


async def test_a_push_made_while_it_was_closed_is_reviewed_on_reopening(bot, repo):
    pull = await bot.review(repo, {"billing/tax.py": "RATE = 20\n"})
    pull.close()
    await bot.settle()
    pull.push(CHANGE)
    bot.withhold()  # GitHub tells of no push to a closed pull request
    pull.reopen()
    await bot.settle()

    assert pull.check.conclusion == "neutral"
    assert len(pull.threads) == 1


async def test_a_review_that_a_push_overtakes_posts_nothing_and_leaves_no_check_running(bot, repo, model):
    slow = model.hold("find")
    pull = repo.open_pull()
    reviewing = asyncio.create_task(bot.settle())
    await asyncio.to_thread(slow.wait_until_reached)
    head = pull.push({FILE: f"# Billing.\n{BUGGY}"})
    slow.release()
    await reviewing

    assert [check.conclusion for check in pull.checks] == ["cancelled", "neutral"]
    assert [(thread.commit_id, thread.line) for thread in pull.threads] == [(head, 11)]


async def test_a_review_takes_at_most_twelve_api_calls_whatever_its_size(bot, github, model):
    await bot.review(github.create_repo())  # and a poll, which has a token of its own, for the whole installation
    for size in (1, 150):
        files, findings = bugs(size)
        model.findings = findings[:20]
        repo = github.create_repo()
        github.calls.clear()
        pull = await bot.review(repo, files)
        assert f"I reviewed {size} file" in pull.check.summary
        assert len(pull.threads) == min(size, 15)
        calls = [c for c in github.api_calls if repo.full_name in c.path or str(repo.installation.id) in c.path]
        assert 0 < len(calls) <= 12


def test_closing_stops_a_running_review_and_reopening_starts_it_again(app, repo, model):
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    pull.close()
    assert app.wait_for_check(pull).conclusion == "cancelled"
    assert pull.reviews == []

    pull.reopen()
    assert app.wait_for_check(pull).conclusion == "neutral"
    assert len(pull.reviews) == 1


def test_an_overtaken_review_is_stopped_and_the_newer_head_can_be_asked_for_again(app, repo, model):
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    head = pull.push({FILE: f"# Billing.\n{BUGGY}"})
    app.wait_for_check(pull)
    slow.release()
    pull.comment("/keeneye review full")
    app.wait_for_check(pull)

    assert [check.conclusion for check in pull.checks] == ["cancelled", "neutral", "neutral"]
    assert [thread.commit_id for thread in pull.threads] == [head]
    assert len(model.asked("find")) == 3


def test_one_teams_events_are_exported_even_with_text_that_postgresql_would_refuse(app, repo, github, model):
    model.findings = [finding(title="A NUL \0 in the título", message="And \0 here.")]
    app.review(github.create_repo())
    [thread] = app.review(repo, title="A NUL \0 in the title").threads
    events = export(app, "--team", repo.full_name)

    assert [event["team_id"] for event in events] == [repo.full_name] * 2
    assert "in the título" in thread.body
    assert "in the título" in payloads(events, "finding_created")[0]["message"]
