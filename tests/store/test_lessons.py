"""The job that writes lessons, and their life in the database."""

import asyncio
import os
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import delete, func, select

from bot.cli.database import back_up, restore
from bot.domain.events import Event
from bot.domain.tasks import Access, RepositoryRef
from bot.policy.config import Config
from bot.settings import Settings
from bot.store import backup, event_log, learning, lessons, repositories, retention, spending, tables
from bot.store.database import now, open_database
from tests.support.lessons import lessons_of, silencing, write_lessons
from tests.support.model import http_error
from tests.support.model.lessons import lesson
from tests.support.model.lessons import lessons as written
from tests.support.past import NIT, history
from tests.support.stored import places_of

SHOP = RepositoryRef(github_id=7, name="acme/shop", installation_id=1)
SENTENCE = f"Don't say: {NIT['title']}"
A_DAY = 24 * 60
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def settings(database_url, tmp_path, model):
    with patch.dict(os.environ, model.env, clear=True):
        return Settings(database_url=database_url, data_dir=tmp_path)


@pytest.fixture(autouse=True)
async def shop(db):
    async with db.write() as tx:
        await repositories.get_or_create(tx, SHOP)


async def arrive(db, past, repository_id=1):
    async with db.write() as tx:
        await event_log.append(tx, repository_id, [Event.model_validate(event) for event in past])


async def carry_out(db, sweeps):
    async with db.write() as tx:
        for sweep in sweeps:
            while rows := (await tx.execute(sweep.find)).all():
                await sweep.clear(tx, rows)


async def spent(db):
    async with db.read() as tx:
        return await tx.scalar(select(func.sum(tables.spending.c.dollars)).where(tables.spending.c.settled))


async def test_a_batch_of_votes_costs_one_request_once_it_is_complete(settings, db, model):
    past = history(["noise"] * 4, reason="We keep it inline.")
    await arrive(db, past[:6])
    await write_lessons(settings, db, after_polls=4)
    await arrive(db, past)
    await write_lessons(settings, db, after_polls=4)
    assert model.requests == []

    await asyncio.gather(write_lessons(settings, db), write_lessons(settings, db, after_polls=0))
    await arrive(db, past)
    async with db.write() as tx:
        await event_log.rebuild(tx)
    await write_lessons(settings, db, after_polls=A_DAY)

    [found] = await lessons_of(db)
    assert (found.sentence, len(found.supporting), found.reasons) == (SENTENCE, 4, ["We keep it inline."])
    assert model.stages == ["lessons"]
    assert await spent(db) > 0


@on_sqlite
async def test_a_busy_teams_single_vote_waits_for_more_but_only_for_a_day(settings, db, model):
    past = history(["noise"] * 41)
    await arrive(db, past[:-2])
    await write_lessons(settings, db)
    await arrive(db, past)
    await write_lessons(settings, db, after_polls=A_DAY - 1)
    assert len(model.requests) == 1
    await write_lessons(settings, db, after_polls=1)
    assert len(model.requests) == 2


async def test_nothing_is_asked_without_evidence_learning_or_an_installation(settings, db, model):
    await arrive(db, history(["noise", "noise", "useful", "useful"]))
    await write_lessons(settings, db)
    await arrive(db, history(["noise"] * 3, rule_id="testing", message="Add a test"))
    for learns, access in ((False, Access.GRANTED), (True, Access.SUSPENDED), (True, Access.GRANTED)):
        assert model.requests == []
        async with db.write() as tx:
            await repositories.save_config(tx, 1, Config(learning=learns))
            await repositories.upsert(tx, SHOP, access)
        await write_lessons(settings, db)
    assert [each.sentence for each in await lessons_of(db)] == ["Don't say: Add a test"]


@on_sqlite
@pytest.mark.parametrize("failure", ["I would rather not.", http_error(404)], ids=["prose", "error"])
async def test_without_a_decision_the_lessons_stay_and_the_next_tries_grow_apart(settings, db, model, failure):
    await arrive(db, history(["noise"] * 3))
    await write_lessons(settings, db)
    before = await lessons_of(db)
    await arrive(db, history(["noise"] * 3, rule_id="testing", message="Add a test"))
    model.on("lessons", failure, failure)
    asked = []
    for polls in (5, 14, 1, 59):
        await write_lessons(settings, db, after_polls=polls)
        asked.append(len(model.requests))
    assert (asked, await lessons_of(db)) == ([2, 2, 3, 3], before)
    await write_lessons(settings, db, after_polls=1)
    assert len(await lessons_of(db)) == 2


@on_sqlite
async def test_votes_in_which_the_model_finds_no_lesson_silence_no_category(settings, db, model):
    past = history(["noise"] * 8)
    model.on("lessons", "I would rather not.", written())
    silenced = []
    for arrived, polls in ((past[:2], 5), (past, 5), (past, 15)):
        await arrive(db, arrived)
        await write_lessons(settings, db, after_polls=polls)
        async with db.read() as tx:
            thresholds = (await learning.learned(tx, 1)).review_thresholds
            assert (await learning.lesson_list(tx, 1)).review_thresholds == thresholds
        silenced.append(list(thresholds))
    assert silenced == [[], ["design"], []]


@on_sqlite
async def test_a_spent_cap_puts_off_only_its_own_repositorys_lessons(settings, db, model):
    async with db.write() as tx:
        await spending.settle(tx, await spending.reserve(tx, 1, 1, 0, False), settings.max_dollars_per_day)
        other = await repositories.get_or_create_team(tx, "other/site")
    await arrive(db, history(["noise"] * 3))
    await arrive(db, history(["noise"] * 3, team="other/site", message="Rename it"), other)
    await write_lessons(settings, db)
    assert [len(await lessons_of(db, team)) for team in (1, other)] == [0, 1]
    assert NIT["title"] not in model.shown("lessons")

    async with db.write() as tx:
        await tx.execute(delete(tables.spending))
    await write_lessons(settings, db, after_polls=15)
    assert [each.sentence for each in await lessons_of(db)] == [SENTENCE]


async def test_an_edit_and_a_vote_that_come_while_the_model_writes_are_kept(settings, db, model):
    past = history(["noise"] * 5)
    await arrive(db, past[:6])
    await write_lessons(settings, db)
    [first] = await lessons_of(db)
    await arrive(db, past[:8])
    hold = model.hold("lessons", written(lesson("The model's words.", ["V1", "V2", "V3", "V4"], id=first.id)))
    writing = asyncio.create_task(write_lessons(settings, db))
    await asyncio.to_thread(model.wait_for, "lessons", 2)
    async with db.write() as tx:
        await lessons.change(tx, 1, first.id, lambda it: it.edit("My words.", ["shop/"]).switch(off=True))
    await arrive(db, past)
    hold.release()
    await writing

    for evidence in (4, 5):
        [kept] = await lessons_of(db)
        assert (kept.sentence, kept.paths, kept.off, len(kept.supporting)) == ("My words.", ("shop/",), True, evidence)
        await write_lessons(settings, db)


@pytest.mark.parametrize(
    ("database_url", "undone", "in_force"),
    [("postgres", [], 1), ("sqlite", ["design-0:0", "design-1:0", "design-2:0"], 0)],
    indirect=["database_url"],
)
async def test_after_an_upgrade_old_votes_lead_to_lessons_unless_they_were_undone(
    settings, db, tmp_path, undone, in_force
):
    await arrive(db, history(["noise"] * 3))
    async with db.write() as tx:
        if undone:
            await learning.add_exemptions(tx, 1, learning.ExemptionKind.CASE, undone)
    await back_up(settings, file := tmp_path / "backup")
    as_of_the_first_release(file)

    upgraded = settings.model_copy(update={"database_url": None, "data_dir": tmp_path / "upgraded"})
    await restore(upgraded, file)
    async with open_database(upgraded) as new:
        await write_lessons(upgraded, new, after_polls=0)
        assert sum(each.in_force for each in await lessons_of(new)) == in_force


def as_of_the_first_release(file):
    """Leaves a backup the tables of learning, without the one column that they have gained since."""
    header, kept = backup.verified_header(file), ("repositories", "events", "exemptions", "profiles")
    pages = [page for page in backup.read_pages(file) if page.table in kept or page.table.endswith("cases")]
    for page in (page for page in pages if page.table == "repositories"):
        newer = page.columns.index("lessons_written_at")
        for values in (page.columns, *page.rows):
            del values[newer]
    file.unlink()
    backup.save(file, header.model_copy(update={"revision": "0001"}), pages)


async def test_a_lesson_follows_its_repository_and_is_purged_with_it(settings, db):
    await arrive(db, history(["noise"] * 3))
    await write_lessons(settings, db)
    [found] = await lessons_of(db)
    await arrive(db, [silencing(found.id, "Make it a helper")])
    moved = RepositoryRef(github_id=7, name="buyer/store", installation_id=2)
    async with db.write() as tx:
        await repositories.upsert(tx, moved, Access.GRANTED)
        successor = await repositories.get_or_create(tx, SHOP.model_copy(update={"github_id": 8}))
    assert ([each.id for each in await lessons_of(db)], await lessons_of(db, successor.id)) == ([found.id], [])

    async with db.write() as tx:
        await repositories.upsert(tx, moved, Access.REMOVED)
    await carry_out(db, retention.purge_sweeps(now() + timedelta(days=1)))
    assert await places_of(found.id, db) == set()


async def test_expiry_takes_the_words_of_findings_and_leaves_the_lesson_and_its_counts(settings, db, model):
    await arrive(db, history(["noise"] * 3, file="shop/secret_cart.py", message="A secret", reason="Our secret"))
    model.on("lessons", written(lesson("Leave helpers alone.", ["V1", "V2", "V3"], paths=["shop/"])))
    await write_lessons(settings, db)
    [found] = await lessons_of(db)
    later = "2025-03-04T10:00Z"
    await arrive(db, [silencing(found.id, "A secret"), silencing(found.id, "Again", timestamp=later)])
    await arrive(db, [silencing(found.id, "Another secret", number=2, timestamp=later)])
    assert [each.title for each in (await lessons_of(db))[0].silenced.newest] == ["Another secret", "A secret"]

    await carry_out(db, retention.expiry_sweeps(now()))

    [kept] = await lessons_of(db)
    assert (kept.sentence, kept.state, len(kept.supporting), kept.silenced.total) == (found.sentence, "active", 3, 2)
    assert await places_of("secret", db) == set()
