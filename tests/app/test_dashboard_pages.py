"""What the dashboard says of pull requests that the real jobs have worked on."""

import asyncio
import math

import pytest
from sqlalchemy import func, select, update

from bot.domain.phrases import dollars
from bot.store import learning, tables
from bot.store.database import now
from bot.web.app import create_app
from tests.support.model import finding, http_error, report
from tests.support.sample import CONFIG, FIX, bugs
from tests.web.test_dashboard import TOKEN, browser, form_of, press, rotated, sign_in, words

UNSURE = finding(confidence=0.3)


@pytest.fixture
async def admin(bot):
    settings = bot.worker.settings.model_copy(update=rotated(TOKEN))
    async with browser(create_app(settings, bot.worker.db, lambda: None)) as http:
        await sign_in(http)
        yield http


async def spent(bot):
    async with bot.worker.db.read() as tx:
        return dollars(await tx.scalar(select(func.sum(tables.spending.c.dollars))))


async def test_a_silence_is_explained_from_all_rounds(bot, admin, repo, model):
    model.on("find", report(UNSURE), report())
    pull = await bot.review(repo)
    pull.push({"billing/notes.py": "NOTES = []\n"})
    await bot.settle()

    page = await words(admin, "/pulls/1")
    assert all(part in page for part in ("its only finding was suppressed", UNSURE["title"], "The check: success"))
    assert "found nothing new Other reviews of this pull request suppressed 1 finding" in await words(
        admin, "/reviews/2"
    )
    assert (
        (await admin.post(**await form_of(admin, "/pulls/1", "Mark as real")))
        .headers["location"]
        .startswith("/pulls/1#")
    )
    assert "Marked as real" in await words(admin, "/reviews/1")


async def test_every_page_follows_what_became_of_a_finding(bot, admin, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    files, model.findings = bugs(3)
    model.findings[2]["severity"] = "suggestion"
    pull = await bot.review(repo, files)
    page = await words(admin, "/pulls/1")
    assert f"2 open findings, 1 folded The check: {pull.check.conclusion} The gate is closed" in page

    pull.threads[0].reply("/keeneye dismiss We ship it <so>.")
    pull.threads[1].resolve()
    await bot.settle()
    for path in ("/pulls/1", "/reviews/1"):
        page = await words(admin, path)
        assert "No open findings, 1 folded, 2 dismissed" in page
        assert all(part in page for part in ("Dismissed by maria : We ship it <so>.", "Resolved by maria"))
    page = await words(admin, "/pulls/1")
    assert ("The check: success" in page, pull.check.conclusion) == (True, "success")
    assert all(part in page for part in ("Replies and answers", f"In all {await spent(bot)}"))
    for path in ("/", "/reviews", "/repositories/1"):
        assert "Now 2 dismissed $" in await words(admin, path)


async def test_a_marked_finding_counts_once_when_it_is_posted_and_repeated(bot, admin, repo, model):
    async def ratings():
        async with bot.worker.db.read() as tx:
            return [case.rating.useful for case in await learning.recent_rated(tx, 1)]

    async def review_in_full(*found):
        model.findings = list(found)
        pull.comment("/keeneye review full")
        await bot.settle()

    model.findings = [UNSURE]
    pull = await bot.review(repo)
    stale = await form_of(admin, "/reviews/1", "Mark as real")
    await admin.post(**stale)
    await review_in_full(UNSURE | {"category": "error-handling"})
    assert "Marked as real" in await words(admin, "/reviews/2")
    await review_in_full(finding())
    assert await ratings() == [True]
    pull.threads[0].react("👍")
    await review_in_full(finding())

    assert (await admin.post(**stale)).status_code == 409
    for path in ("/pulls/1", "/reviews/1", "/reviews/2", "/reviews/4"):
        assert "Mark as real" not in await words(admin, path)
    assert await ratings() == [True]
    assert "100% of 1 rated finding" in await words(admin, "/")
    pull.threads[0].unreact("👍")
    await bot.settle()
    await press(admin, "/pulls/1", "Take back")
    assert await ratings() == []


@pytest.mark.parametrize("rule", [None, "paused", "author", "draft"])
async def test_a_retry_obeys_the_rules_for_skipping(bot, admin, repo, model, github, rule):
    refusal = github.fail("POST .*/reviews", 404, times=math.inf)
    pull = await bot.review(repo)
    refusal.end()
    match rule:
        case "paused":
            pull.comment("/keeneye pause")
            await bot.settle()
            pull.next_reply()
        case "author":
            repo.commit({CONFIG: "skip_authors: [devi]"})
        case "draft":
            pull.convert_to_draft()
    await bot.settle()
    await press(admin, "/jobs", "Retry")
    await bot.settle()

    assert (pull.check.title.startswith("Not reviewed"), len(pull.threads)) == ((True, 0) if rule else (False, 1))
    assert (await words(admin, "/reviews")).count(f"{repo.full_name}#1") == 1


async def test_a_retry_of_a_review_that_was_asked_for_is_that_review(bot, admin, repo, model, github):
    pull = await bot.review(repo, draft=True)
    refusal = github.fail("POST .*/reviews", 404, times=math.inf)
    pull.comment("/keeneye review")
    await bot.settle()
    refusal.end()
    await press(admin, "/jobs", "Retry")
    await bot.settle()

    assert len(pull.threads) == 1
    assert "1 review, 1 with findings, 0 incomplete" in await words(admin, "/")


async def test_a_resumed_review_is_one_review_and_a_merge_ends_the_promise(bot, admin, repo, model):
    model.always("find", http_error(529, headers={"retry-after-ms": "1"}))
    pull = repo.open_pull()
    for _ in range(2):
        async with bot.worker.db.write() as tx:
            await tx.execute(update(tables.rounds).values(resume_at=now()))
        await bot.worker.attempt("review")
    assert len(pull.checks) == 2
    assert "1 review, 0 with findings, 1 incomplete" in await words(admin, "/")
    assert (await words(admin, "/pulls/1")).count("Commit ") == 1
    assert "went on in a later try" in await words(admin, "/reviews/1")
    assert all("go on by" in said for said in (await words(admin, "/pulls/1"), pull.check.summary))

    pull.merge()
    await bot.settle()
    for said in (await words(admin, "/pulls/1"), await words(admin, "/reviews/2"), pull.check.summary):
        assert "go on by" not in said


async def test_a_superseded_review_shows_what_it_cost(bot, admin, repo, model):
    held = model.hold("sweep")
    pull = repo.open_pull()
    reviewing = asyncio.create_task(bot.worker.attempt("review"))
    await asyncio.to_thread(held.wait_until_reached)
    pull.push(FIX)
    await bot.worker.receive()
    await reviewing
    held.release()
    wasted = await spent(bot)
    await bot.settle()

    assert f"Superseded {wasted} In all {await spent(bot)}" in await words(admin, "/pulls/1")
    assert f"Superseded or cancelled reviews {wasted}" in await words(admin, "/")
    assert f"It had cost {wasted}" in await words(admin, "/reviews/1")
