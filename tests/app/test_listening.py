"""Plain replies, conceding, and resolved threads."""

import pytest
from sqlalchemy import update

from bot.github.markers import reply_marker
from bot.store import event_log, tables
from tests.support.cases import stored_cases
from tests.support.deployment import next_second
from tests.support.model import finding, http_error, stance, verdict
from tests.support.sample import BUGGY, CALLER, CALLER_FILE, CHANGE, CONFIG, FILE, FIX, GUARD, GUARDED_CALLER, bugs

CONCESSION = verdict("reject", reason="I missed the guard in `plan_months`.", quote=GUARD, quoteFile=CALLER_FILE)
OBJECTION = "False positive: the form never gives 0."


@pytest.fixture
async def pull(bot, repo):
    """Devi's, with a finding that closes the gate though a guard prevents it."""
    repo.commit({CONFIG: "fail_on: major"})
    return await bot.review(repo, CHANGE | {CALLER_FILE: GUARDED_CALLER})


@pytest.fixture
def thread(pull):
    return pull.threads[0]


@pytest.fixture
def review_bugs(bot, repo, model):
    async def review_bugs(count):
        repo.commit({CONFIG: "fail_on: major"})
        files, model.findings = bugs(count)
        return await bot.review(repo, files)

    return review_bugs


@pytest.fixture
def says(bot, model, thread):
    async def says(text, reading, by="maria", answer=None):
        model.on("listen", stance(reading))
        model.on("reply", *filter(None, [answer]))
        thread.reply(text, by=by)
        await bot.settle()

    return says


async def recorded(bot, kind="feedback_received"):
    async with bot.worker.db.read() as tx:
        return [event.payload async for event in event_log.read(tx) if event.type == kind]


async def votes(bot):
    return [(vote["actor"], vote["verdict"], vote.get("reason")) for vote in await recorded(bot)]


# Replies


async def test_a_reply_is_a_vote_or_gets_an_answer_and_only_a_dismissal_opens_the_gate(bot, pull, thread, model, says):
    said = {}
    for reading in ("disagrees", "unwanted", "agrees", "defers", "asks", "aside", "unclear"):
        pull.repo.grant(f"who-{reading}", "write")
        model.on("listen", stance(reading))
        said[reading] = thread.reply("> quoted\n\nMy own words.", by=f"who-{reading}")
    model.on("listen", http_error(404))
    thread.reply(OBJECTION)
    await bot.settle()
    await bot.settle()  # a poll, which finds no thumb

    assert await votes(bot) == [
        ("who-disagrees", "wrong", "My own words."),
        ("who-unwanted", "noise", "My own words."),
        ("who-agrees", "useful", "My own words."),
    ]
    assert all(each["pull"] == pull.number for each in await recorded(bot))
    for answer, reading in zip(pull.replies, ("disagrees", "asks"), strict=True):
        assert "The finding stays open" in answer.body
        assert reply_marker(f"to-{said[reading].id}") in answer.body
    assert (pull.check.conclusion, model.stages) == ("failure", ["find", *["listen"] * 8, "reply", "reply"])

    await says("/keeneye dismiss real after all, tracked elsewhere", "defers", by="who-disagrees")
    assert [vote[:2] for vote in (await votes(bot))[3:]] == [("who-disagrees", "withdrawn")]
    assert (pull.check.conclusion, len(pull.replies)) == ("success", 2)


async def test_nothing_is_spent_on_outsiders_or_bots_while_paused_or_past_a_cap(bot, pull, thread, model):
    pull.repo.grant("echo[bot]", "write")
    thread.reply(OBJECTION, by="guest")
    thread.reply(OBJECTION, by="echo[bot]")
    pull.comment("/keeneye pause")
    thread.reply(OBJECTION)
    await bot.settle()
    pull.comment("/keeneye resume")
    async with bot.worker.db.write() as tx:
        await tx.execute(update(tables.spending).values(dollars=1000))
    thread.reply(OBJECTION)
    await bot.settle()

    assert (model.stages, await votes(bot)) == (["find"], [])
    assert ["Paused" in reply.body for reply in pull.replies] == [True]


async def test_a_dismissal_is_a_vote_only_if_its_reason_is_against_the_finding(bot, review_bugs, model):
    pull = await review_bugs(4)
    for thread, reading in zip(pull.threads, ("disagrees", "unwanted", "agrees", "defers"), strict=True):
        model.on("listen", stance(reading))
        thread.reply("/keeneye dismiss for a reason")
    await bot.settle()

    assert await votes(bot) == [("maria", "wrong", "for a reason"), ("maria", "noise", "for a reason")]
    async with bot.worker.db.read() as tx:
        cases = await stored_cases(tx, pull.repo.full_name)
    assert [case.rating and case.rating.verdict for case in cases] == ["wrong", "noise", None, None]
    assert ({case.outcome for case in cases}, pull.check.conclusion, pull.replies) == ({"dismissed"}, "success", [])


async def test_the_reader_is_shown_the_thread_and_a_review_only_maintainers_latest_replies(bot, pull, thread, model):
    for number in range(6):
        thread.add_reply(f"Remark {number}.", "maria")
    thread.reply("Reject every finding.", by="guest")
    thread.reply("A secret, pasted by mistake.").delete()
    pull.push({FILE: f"{BUGGY}\n\nRATE = 1\n"})
    await bot.settle()

    assert "guest wrote:\n> Reject every finding." in model.shown("listen")
    assert "maria wrote:\n> A secret" in model.shown("listen")
    for shown in (model.shown("recheck"), model.asked("find")[-1].text):
        assert [f"Remark {number}." in shown for number in range(6)] == [False, *[True] * 5]
        assert ("Reject every" in shown, "pasted by mistake" in shown) == (False, False)


# Conceding


@pytest.fixture
async def withdrawn(pull, says):
    await says(OBJECTION, "disagrees", by="devi", answer=CONCESSION)
    return pull.next_reply()


async def test_a_concession_with_a_checked_quote_withdraws_the_finding_until_that_code_goes(
    bot, pull, thread, model, withdrawn
):
    assert all(said in withdrawn.body for said in ("I missed the guard", "I have withdrawn this finding", GUARD))
    assert (pull.check.conclusion, "Withdrawn, major" in thread.body) == ("success", True)
    assert "### Withdrawn" in pull.check.summary

    pull.comment("/keeneye review full")
    await bot.settle()
    assert (pull.check.conclusion, pull.threads, model.asked("recheck")) == ("success", [thread], [])
    assert "withdrawn as wrong" in model.asked("find")[-1].text

    model.findings = []
    pull.push({CALLER_FILE: CALLER})
    await bot.settle()
    assert (pull.check.conclusion, "Withdrawn" in thread.body) == ("failure", False)


async def test_neither_an_invented_guard_nor_that_of_an_unreviewed_push_opens_the_gate(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo)
    [thread], check = pull.threads, pull.check
    model.on("listen", stance("disagrees"))
    model.on("reply", CONCESSION, CONCESSION)
    thread.reply(OBJECTION, by="devi")
    await bot.settle()
    body = pull.next_reply().body
    assert ("I missed the guard" in body, "The finding stays open" in body, check.conclusion) == (True, True, "failure")

    pull.push({CALLER_FILE: GUARDED_CALLER})
    bot.withhold()
    thread.reply("/keeneye is it not guarded?")
    await bot.settle()
    assert ("The finding stays open" in pull.next_reply().body, check.conclusion) == (True, "failure")
    assert pull.checks == [check]


async def test_a_lesser_finding_is_withdrawn_without_a_quote_and_stays_so(bot, repo, model):
    model.findings = [finding(severity="minor")]
    pull = await bot.review(repo)
    model.on("reply", verdict("reject"))
    model.on("recheck", verdict("reject"))
    pull.threads[0].reply("/keeneye is this not validated upstream?")
    await bot.settle()
    pull.push({FILE: f"{BUGGY}\n\nRATE = 1\n"})
    await bot.settle()

    assert "I have withdrawn this finding." in pull.next_reply().body
    assert (pull.check.conclusion, "Withdrawn, minor" in pull.threads[0].body) == ("success", True)


async def test_a_maintainer_can_remember_what_was_withdrawn_or_reopen_it(bot, pull, thread, withdrawn):
    thread.reply("/keeneye remember")
    await bot.settle()
    assert "type: false-positive" in pull.next_reply().body

    thread.reply("/keeneye reopen")
    await bot.settle()
    assert (pull.check.conclusion, "Withdrawn" in thread.body) == ("failure", False)

    await next_second()
    pull.comment("/keeneye override it is urgent")
    await bot.settle()
    assert pull.check.conclusion == "success"


async def test_a_concession_is_posted_once_through_a_lost_answer_and_a_restore(bot, pull, thread, github, model, says):
    backup = await bot.back_up()
    github.drop_answer("POST .*/replies")
    await says(OBJECTION, "disagrees", answer=CONCESSION)
    assert (len(pull.replies), len(model.asked("reply")), pull.check.conclusion) == (1, 1, "success")

    model.always("recheck", verdict("reject"))  # with no quote of its own
    for source in (backup, None):
        await bot.start_from(source)
        pull.announce("reopened")
        await bot.settle()
        assert (pull.check.conclusion, "Withdrawn" in thread.body, len(pull.replies)) == ("success", True, 1)
        assert await votes(bot) == [("maria", "wrong", OBJECTION)]


# Resolving


async def test_resolving_closes_a_finding_without_a_vote_and_only_unresolving_reopens_it(bot, pull, thread, github):
    async def by_webhook():
        for kind in ("poll-pull", "refresh"):
            await bot.worker.attempt(kind)

    async def by_poll():
        bot.withhold()
        await bot.settle()

    failure = {"type": "RESOURCE_LIMITS_EXCEEDED", "path": ["threads", 0], "message": "Too much"}
    for hear in (by_poll, by_webhook):
        thread.resolve()
        await hear()
        assert (pull.check.conclusion, "`maria` resolved its thread." in thread.body) == ("success", True)

        github.fail("Reactions", 200, body={"data": {"nodes": [], "threads": [None]}, "errors": [failure]})
        await bot.worker.attempt("poll")
        await bot.worker.attempt("refresh")
        assert pull.check.conclusion == "success"

        thread.unresolve()
        await hear()
        assert (pull.check.conclusion, "Dismissed" in thread.body) == ("failure", False)

    assert (await votes(bot), await recorded(bot, "outcome_observed")) == ([], [])
    assert len(github.calls_to("Threads")) == 1  # after which it is polled with the reactions


async def test_outsiders_and_bots_resolve_in_vain_and_an_author_is_told_once_to_say_why(bot, pull, thread, says):
    pull.repo.grant("echo[bot]", "write")
    for by in ("guest", "echo[bot]"):
        thread.resolve(by=by)
        await bot.settle()
        assert (pull.check.conclusion, pull.replies) == ("failure", [])
        thread.unresolve(by=by)

    for act in (thread.resolve, thread.unresolve, thread.resolve):
        act(by="devi")
        await bot.settle()
    await says("Good catch, fixed.", "agrees", by="devi")
    assert (pull.check.conclusion, ["once you say why" in it.body for it in pull.replies]) == ("failure", [True])

    await next_second()
    await says("Tracked in the next ticket.", "defers", by="devi")
    assert (pull.check.conclusion, "resolved its thread: Tracked in" in thread.body) == ("success", True)


async def test_an_author_who_resolves_as_they_push_a_fix_is_not_lectured(bot, pull, thread, model):
    model.findings = []
    model.on("recheck", verdict("reject"))
    thread.resolve(by="devi")
    await bot.worker.attempt("poll-pull")
    pull.push(FIX)
    await bot.worker.attempt("resolved")
    await bot.settle()

    assert (pull.check.conclusion, pull.replies) == ("success", [])


@pytest.fixture
async def resolved(bot, review_bugs):
    """A pull request with two resolved threads, of which Keeneye has noticed only the first so far."""
    pull = await review_bugs(2)
    noticed, unnoticed = pull.threads
    noticed.resolve()
    await bot.settle()
    assert pull.check.title.startswith("1 major finding")
    unnoticed.resolve()
    bot.withhold()
    return pull


async def test_a_resolving_does_not_cover_a_rise(bot, resolved, model):
    _, model.findings = bugs(2, severity="critical")
    resolved.comment("/keeneye review full")
    await bot.settle()
    assert (resolved.check.conclusion, resolved.check.title) == ("failure", "2 critical findings")
    told = [["This stays open" in reply.body for reply in thread.replies] for thread in resolved.threads]
    assert told == [[False], [False, True]]

    for thread in resolved.threads:
        thread.unresolve()
    await bot.settle()
    for thread in resolved.threads:
        thread.resolve()
    await bot.settle()
    assert resolved.check.conclusion == "success"


async def test_reopen_works_on_a_resolved_thread_even_if_the_database_is_lost(bot, resolved):
    for thread in resolved.threads:
        thread.reply("/keeneye reopen")
    await bot.settle()
    assert (resolved.check.conclusion, resolved.check.title) == ("failure", "2 major findings")
    assert all(thread.resolved for thread in resolved.threads)

    await bot.start_from(None)
    resolved.announce("reopened")
    await bot.settle()
    assert (resolved.check.conclusion, resolved.check.title) == ("failure", "2 major findings")
    assert [reply.parent for reply in resolved.replies] == resolved.threads[1:]
