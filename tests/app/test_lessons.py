"""`/keeneye lessons`, and lessons across a restore."""

from bot.store import lessons
from tests.support.lessons import lessons_of, write_lessons
from tests.support.model import finding
from tests.support.past import NIT
from tests.support.sample import FILE


async def ask(bot, pull):
    pull.comment("/keeneye lessons")
    await bot.settle()
    return pull.next_reply().body


async def test_the_command_shows_each_lesson_with_its_evidence_and_what_it_silenced(bot, repo, model):
    model.findings = [finding(**NIT)]
    pulls = [await bot.review(repo) for _ in range(3)]
    assert "no lessons here yet" in await ask(bot, pulls[0])
    for pull in pulls:
        pull.threads[0].reply("/keeneye wrong we keep it inline, @everyone <img src=x>")
    await bot.settle()
    await write_lessons(bot.worker.settings, bot.worker.db)
    await bot.start_from(await bot.back_up())
    quiet = await bot.review(repo)
    quiet.comment("/keeneye review full")
    await bot.settle()
    [lesson] = await lessons_of(bot.worker.db)
    async with bot.worker.db.write() as tx:
        await lessons.change(tx, 1, lesson.id, lambda it: it.edit("No </details> helpers, @everyone.", ["billing/"]))

    said = await ask(bot, quiet)

    assert quiet.threads == []
    assert f"`{lesson.id}` · Active · `billing/`" in said
    assert all(part in said for part in ("3 👎, 0 👍", "we keep it inline", *(pull.threads[0].url for pull in pulls)))
    assert all(part in said for part in ("Silenced 1 finding", f"`{FILE}`, on [#{quiet.number}]"))
    assert [part for part in (" @everyone", " <img", "No </details>") if part in said] == []
