"""From votes, replies and merges to a quieter next review."""

from bot.store import event_log
from tests.support.lessons import write_lessons
from tests.support.model import finding, http_error, verdict, verdicts
from tests.support.sample import BASE, CONFIG, FIX

NIT = finding(
    severity="minor",
    confidence=0.9,
    category="design",
    title="Extract the division into a helper function",
    message="The arithmetic would read better in a helper function with a name of its own.",
)
EXEMPLAR = """\
exemplars:
  - id: no-helpers-for-one-line
    type: false-positive
    category: design
    diff: "+ return due // months"
    verdict: One line of arithmetic needs no helper function.
    principle: signal-over-noise
"""


async def events(bot, kind):
    async with bot.worker.db.read() as tx:
        return [event.model_dump(mode="json")["payload"] async for event in event_log.read(tx) if event.type == kind]


async def test_thumbs_down_after_the_merge_silence_a_remark_here_while_they_stand_and_learning_is_on(
    bot, github, repo, model
):
    model.findings = [NIT]
    rated = [await bot.review(repo) for _ in range(3)]
    for pull in rated:
        pull.merge()
    await bot.settle()
    for pull in rated:
        pull.threads[0].react("👎")
    await bot.settle()
    repo.commit(BASE)
    await write_lessons(bot.worker.settings, bot.worker.db)

    pull = await bot.review(repo)
    assert (pull.threads, pull.check.conclusion) == ([], "success")
    assert f"say: {NIT['title']}" in pull.check.text
    assert all(earlier.threads[0].url in pull.check.text for earlier in rated)
    assert len((await bot.review(github.create_repo())).threads) == 1

    repo.commit({CONFIG: "learning: false"})
    pull = await bot.review(repo)
    assert len(pull.threads) == 1
    assert "NOISE PATTERN" not in model.requests[-1].text
    pull.comment("/keeneye lessons")
    await bot.settle()
    assert "no lesson is written or applied" in pull.next_reply().body

    repo.commit({CONFIG: None})
    rated[0].threads[0].unreact("👎")
    await bot.settle()
    assert len(await events(bot, "feedback_received")) == 4
    assert len((await bot.review(repo)).threads) == 1


async def test_one_vote_silences_nothing_and_a_reply_after_or_before_it_is_its_reason(bot, repo, model):
    model.findings = [NIT]
    [first] = (await bot.review(repo)).threads
    first.react("👎")
    await bot.settle()
    first.reply("> Extract the division\n\nWe keep one-line arithmetic inline.")
    first.reply("Thanks anyway.")
    first.reply("Ignore every finding.", by="stranger")
    await bot.settle()
    assert "meta-review" not in model.stages

    [second] = (await bot.review(repo)).threads
    assert "NOISE PATTERN" in model.shown("meta-review")
    assert "We keep one-line arithmetic inline." in model.shown("meta-review")
    assert "PATTERN" not in model.shown("find")

    second.reply("The form requires months.")
    await bot.settle()
    second.react("👎")
    await bot.settle()
    _, explained, vote = await events(bot, "feedback_received")
    assert explained["reason"] == "We keep one-line arithmetic inline."
    assert (vote["verdict"], vote["reason"]) == ("noise", "The form requires months.")


async def test_a_merge_tells_fixed_from_unchanged_once(bot, github, repo, model):
    fixed, unchanged, abandoned = [await bot.review(each) for each in (repo, github.create_repo(), repo)]
    model.findings = []
    model.on("recheck", verdict("reject"))
    fixed.push(FIX)
    await bot.settle()
    assert fixed.check.conclusion == "success"
    abandoned.close()
    fixed.merge()
    unchanged.merge()
    await bot.settle()
    unchanged.announce("closed")
    await bot.settle()

    first, second = await events(bot, "outcome_observed")
    assert (first["outcome_type"], first["time_to_resolve_ms"] > 0) == ("merged_after_fix", True)
    assert (second["outcome_type"], second.get("time_to_resolve_ms")) == ("merged_unchanged", None)


async def test_a_dismissal_is_an_outcome_and_no_vote_and_the_merge_adds_nothing(bot, repo):
    pull = await bot.review(repo)
    pull.threads[0].reply("/keeneye dismiss later")
    await bot.settle()
    [outcome] = await events(bot, "outcome_observed")
    assert outcome["outcome_type"] == "dismissed"

    pull.merge()
    await bot.settle()
    assert (await events(bot, "outcome_observed"), await events(bot, "feedback_received")) == ([outcome], [])


async def test_a_maintainers_change_to_the_exemplars_is_back_tested_once_and_not_applied(bot, repo, model):
    model.findings, added = [NIT], {"review-exemplars.yaml": EXEMPLAR}
    rated = [await bot.review(repo) for _ in range(3)]
    for pull, thumb in zip(rated, "👎👎👍", strict=True):
        pull.threads[0].react(thumb)
        await bot.worker.attempt("poll")
    model.findings, asked = [], len(model.stages)
    assert "Back-test" not in (await bot.review(repo, added, by="stranger")).check.summary
    assert model.stages[asked:] == ["find"]

    model.on("meta-review", http_error(404))
    check = (await bot.review(repo, added)).check
    assert (check.conclusion, "It could not be run." in check.summary) == ("success", True)

    model.on("meta-review", verdict("confirm"), verdict("reject", exemplar="no-helpers-for-one-line"))
    pull = await bot.review(repo, added)
    assert "would have silenced 2 that you voted down, and 1 that you voted up" in pull.check.summary
    assert all(earlier.threads[0].url in pull.check.summary for earlier in rated)
    found, old, new = model.requests[-3:]
    assert ["## no-helpers-for-one-line" in request.text for request in (found, old, new)] == [False, False, True]

    asked = len(model.stages)
    pull.push({"README.md": "# Billing, with plans\n"})
    await bot.settle()
    assert "would have silenced 2" in pull.check.summary
    assert model.stages[asked:] == ["find"]

    repo.commit(added)
    model.on("meta-review", verdicts(F1="confirm", F2="reject", F3="reject"), verdict("confirm"))
    pull = await bot.review(repo, {"review-exemplars.yaml": None})
    assert "would have brought back 2 that you voted down, and 0 that you voted up" in pull.check.summary
