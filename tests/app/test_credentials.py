"""A committed credential over the life of a pull request."""

import asyncio

from tests.support.credentials import made_up
from tests.support.model import finding, report, verdict
from tests.support.sample import CONFIG
from tests.support.stored import places_of

GITHUB, SLACK = made_up("github"), made_up("slack")
FILE = "billing/client.py"


async def push(bot, pull, files):
    pull.push(files)
    await bot.settle()
    return pull.check.conclusion


async def test_it_follows_its_line_and_closes_when_the_value_is_gone(bot, repo, model):
    model.findings = []
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo, {FILE: GITHUB.text})
    [thread] = pull.threads
    assert (pull.check.conclusion, "history keeps it" in thread.body) == ("failure", True)

    assert await push(bot, pull, {FILE: None, "billing/api.py": f"import os\n\n{GITHUB.text}"}) == "failure"
    assert "billing/api.py:3" in pull.check.summary
    assert await push(bot, pull, {"billing/api.py": 'client = Client(os.environ["TOKEN"])\n'}) == "success"
    assert "Fixed in" in thread.body
    assert "Rotate" in thread.body
    assert await push(bot, pull, {FILE: GITHUB.text}) == "failure"
    assert pull.threads == [thread]
    assert "recheck" not in model.stages
    assert GITHUB.secret not in "".join(request.text for request in model.requests) + thread.body


async def test_a_dismissal_covers_only_that_value(bot, repo, model):
    model.findings = []
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo, {FILE: GITHUB.text})
    pull.threads[0].reply("/keeneye dismiss It was revoked last year.")
    await bot.settle()
    assert await push(bot, pull, {FILE: f"import os\n{GITHUB.text}"}) == "success"
    assert (
        await push(bot, pull, {FILE: f"import os\n{GITHUB.text.replace(GITHUB.secret, GITHUB.secret[::-1])}"})
        == "failure"
    )


async def test_one_in_a_lock_file_alone_fails_the_check(bot, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    lock = made_up("url-in-lock-file")
    pull = await bot.review(repo, {lock.path: lock.text})
    assert (pull.check.conclusion, len(pull.threads)) == ("failure", 1)


async def test_a_finding_with_a_redacted_quote_is_followed_and_not_taken_for_fixed(bot, repo, model):
    line = 'connect(password="swordfish")'
    words = {"title": "The password is hard-coded", "message": "It is `swordfish`.", "suggestion": None}
    model.on("find", report(finding(file=FILE, line=1, quote=line, category="security", **words)), report())
    repo.commit({CONFIG: "fail_on: major"})
    pull = await bot.review(repo, {FILE: f"{line}\n"})
    model.on("recheck", verdict("reject", reason="It no longer uses swordfish."))

    assert await push(bot, pull, {FILE: f"import os\n\n{line}\n"}) == "failure"
    assert f"{FILE}:3" in pull.check.summary
    assert "swordfish" not in pull.threads[0].body + pull.check.summary
    assert await places_of("swordfish", bot.worker.db) == set()


async def test_the_journal_of_a_review_under_way_holds_no_secret(bot, repo, model):
    line = 'connect(password="swordfish")'
    model.on("find", report(finding(file=FILE, line=1, quote=line)))
    sweep = model.hold("sweep")
    repo.open_pull({FILE: f"{line}\n"}, body=f"Replaces {GITHUB.text}")
    reviewing = asyncio.create_task(bot.settle())
    await asyncio.to_thread(sweep.wait_until_reached)
    places = [await places_of(word, bot.worker.db) for word in ("Replaces", "swordfish", GITHUB.secret)]
    sweep.release()
    await reviewing
    assert [bool(each) for each in places] == [True, False, False]
