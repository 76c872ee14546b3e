"""What expiry and purging do to a team's learning."""

from datetime import timedelta

from sqlalchemy import func, select, update

from bot.domain.events import SentEvent
from bot.domain.tasks import Access, RepositoryRef, ReviewPull
from bot.policy.organisation import Organisation
from bot.store import auth, event_log, learning, pulls, queue, repositories, retention, spending, tables
from bot.store.database import now
from tests.learning.history import START, found, outcome, vote
from tests.support.stored import everything, places_of


async def carry_out(db, sweeps, stop_after=None):
    for sweep in list(sweeps)[:stop_after]:
        async with db.write() as tx:
            while rows := (await tx.execute(sweep.find)).all():
                await sweep.clear(tx, rows)


async def test_expired_events_lose_their_text_and_teach_the_same(db):
    said = dict.fromkeys(["message", "explanation", "code_snippet", "file", "anything"], "OLD")
    log = [found("fresh", day=9, message="NEW"), found("late", **said), vote("useful", "late", day=9, reason="NEW")]
    for n in range(30):
        log += [found(n, **said), vote("noise", n, reason="OLD"), outcome("dismissed", n, note="OLD")]
    async with db.write() as tx:
        team = await repositories.get_or_create_team(tx, "acme/shop")
        await event_log.append(tx, team, log)
        before = await learning.rule_profiles(tx, team)
    await carry_out(db, retention.expiry_sweeps(START + timedelta(days=5)))

    assert await places_of("OLD", db) == set()
    assert await places_of("NEW", db) == {"events.payload", "cases.document"}
    expired = await everything(db)
    async with db.write() as tx:
        exported = [SentEvent.model_validate_json(event.model_dump_json()) async for event in event_log.read(tx)]
        assert await event_log.append(tx, team, [*exported, *log]) == 0
        await event_log.rebuild(tx)
        assert await learning.rule_profiles(tx, team) == before
        learned = await learning.learned(tx, team)
    assert learned.thresholds["design"] == before[0].suppress_below == 0.61
    assert await everything(db) == expired


async def test_jobs_and_spending_stay_for_as_long_as_they_are_needed(db):
    ages = [("done", 3), ("done", 9), ("failed", 29), ("failed", 31), ("queued", 500)]
    task = ReviewPull(repository=RepositoryRef(github_id=1, name="acme/shop", installation_id=1), number=1)
    async with db.write() as tx:
        for state, days in ages:
            await queue.add(tx, key := f"{state}-{days}", task)
            ended = {"state": state, "due_at": now() - timedelta(days=days)}
            await tx.execute(update(tables.jobs).where(tables.jobs.c.key == key).values(ended))
        for days in (399, 401):
            row = await spending.reserve(tx, await repositories.get_or_create_team(tx, "acme/shop"), 1, days, False)
            spent = update(tables.spending).where(tables.spending.c.id == row)
            await tx.execute(spent.values(created_at=now() - timedelta(days=days)))
    await carry_out(db, retention.expiry_sweeps(now() - timedelta(days=180)))

    left = await everything(db)
    assert [job["key"] for job in left["jobs"]] == ["done-3", "failed-29", "queued-500"]
    assert [row["dollars"] for row in left["spending"]] == [399]


async def test_only_what_was_uninstalled_long_enough_ago_is_purged(db):
    names = ["gone/shop", "back/shop", "suspended/shop", "recent/shop"]
    refs = [RepositoryRef(github_id=n, name=name, installation_id=n) for n, name in enumerate(names, 1)]
    async with db.write() as tx:
        teams = [(await repositories.get_or_create(tx, ref)).id for ref in refs]
        for team in [*teams, await repositories.get_or_create_team(tx, "uploads/shop")]:
            await event_log.append(tx, team, [found(), vote("noise")])
            await auth.create_key(tx, team, "CI")
            await pulls.get_or_create(tx, team, 1)
        for installation, access in ((1, Access.REMOVED), (2, Access.REMOVED), (3, Access.SUSPENDED)):
            await repositories.set_access(tx, installation, None, access)
        await repositories.upsert(tx, refs[1].model_copy(update={"installation_id": 9}), Access.GRANTED)
        grace = now()
        await repositories.set_access(tx, 4, None, Access.REMOVED)
    before = await everything(db)

    await carry_out(db, retention.purge_sweeps(grace), stop_after=-4)
    async with db.read() as tx:  # a reinstall at this point would begin with nothing
        assert await retention.known_github_ids(tx) == {2, 3, 4}
        assert await repositories.find_team(tx, "gone/shop") is None
        assert await tx.scalar(select(func.count()).where(tables.cases.c.repository_id == teams[0]))
    await carry_out(db, retention.purge_sweeps(grace))

    def of_others(table, rows):
        return [row for row in rows if row["id" if table == "repositories" else "repository_id"] != teams[0]]

    assert await everything(db) == {table: of_others(table, rows) for table, rows in before.items()}


async def test_an_organisations_policy_is_purged_with_its_repository_or_its_installation(db):
    refs = [RepositoryRef(github_id=n, name=f"owner-{n}/shop", installation_id=n) for n in (1, 2, 3)]
    async with db.write() as tx:
        for ref in refs:
            source = ref.model_copy(update={"github_id": ref.github_id + 10, "name": f"{ref.owner}/.keeneye"})
            for each in (ref, source):
                await repositories.get_or_create(tx, each)
            await repositories.save_organisation(tx, ref, Organisation(name=source.name, github_id=source.github_id))
        await repositories.set_access(tx, 1, None, Access.REMOVED)
        await repositories.set_access(tx, 2, [12], Access.REMOVED)
    await carry_out(db, retention.purge_sweeps(now()))

    async with db.read() as tx:
        assert [bool(await repositories.find_organisation(tx, ref)) for ref in refs] == [False, False, True]
