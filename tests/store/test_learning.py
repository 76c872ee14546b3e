import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from bot.domain.errors import InputError
from bot.domain.events import Event, with_distinct_ids
from bot.domain.tasks import Access, RepositoryRef
from bot.learning.learned import MAX_EXAMPLES, Calibration, Learned
from bot.learning.votes import MAX_RECENT_CASES
from bot.store import event_log, learning, repositories, tables
from bot.store.database import open_database
from tests.support.cases import replay, stored_cases

START = datetime(2026, 1, 1, tzinfo=UTC)
TEAM = "acme/shop"


def event(kind, result, rule="design", minute=0, team=TEAM, **payload):
    payload |= {"result_id": result, "rule_id": rule}
    return Event(type=kind, team_id=team, timestamp=START + timedelta(minutes=minute), payload=payload)


def found(result, **more):
    usual = {"severity": "minor", "confidence": 0.6, "file_type": ".py", "start_line": 1, "end_line": 1}
    return event("finding_created", result, **usual | {"message": "Extract a function"} | more)


def voted(result, verdict="noise", **more):
    return event("feedback_received", result, **{"finding_index": 0, "verdict": verdict} | more)


def rated(count, verdict="noise", **more):
    results = [f"{more.get('rule', '')}{n}" for n in range(count)]
    return [each for n, r in enumerate(results) for each in (found(r, **more), voted(r, verdict, minute=n, **more))]


def random_log(seed, size):
    """With repeats, votes before their findings, equal times, and findings that contest an index."""
    rng, log = random.Random(seed), []
    for _ in range(size):
        result, index = rng.choice("aAbBé_") + str(rng.randrange(4)), rng.randrange(3)
        about = {"rule": rng.choice(["design", "Design", "style", f"rare{rng.randrange(9)}"])}
        about |= {"minute": rng.randrange(30), "team": rng.choice([TEAM, "other/app"])}
        verdict = rng.choice(["useful", "wrong", "withdrawn", *["noise"] * 9])
        outcome = rng.choice(["merged_after_fix", "merged_unchanged", "dismissed"])
        choices = [
            found(result, finding_index=rng.choice([None, index]), confidence=rng.random(), **about),
            voted(result, verdict, finding_index=index, actor=rng.choice("xyz"), **about),
            event("outcome_observed", result, finding_index=index, outcome_type=outcome, **about),
        ]
        log.append(rng.choice(choices + log[-1:]))
    return log


async def add(db, arrived, team=TEAM):
    async with db.write() as tx:
        return await event_log.append(tx, await repositories.get_or_create_team(tx, team), arrived)


async def learned(db):
    cases, profiles = [], []
    async with db.read() as tx:
        for name in await repositories.team_names(tx):
            team = await repositories.find_team(tx, name)
            cases += await stored_cases(tx, name)
            profiles += await learning.rule_profiles(tx, team)
    return cases, profiles


async def derived_rows(db):
    async with db.read() as tx:
        return [
            (await tx.execute(select(table).order_by(*table.primary_key))).all()
            for table in (tables.cases, tables.recent_cases, tables.profiles)
        ]


async def calibration(db, team=TEAM, **options):
    async with db.read() as tx:
        return await learning.calibration(tx, team, **options)


async def describe(db, github_id, name):
    ref = RepositoryRef(github_id=github_id, name=name, installation_id=1)
    async with db.write() as tx:
        await repositories.upsert(tx, ref, Access.GRANTED)
        return (await repositories.get_or_create(tx, ref)).id


async def find(db, name):
    async with db.read() as tx:
        return await repositories.find_team(tx, name)


@pytest.mark.parametrize(("database_url", "seed"), [("sqlite", 1), ("postgres", 2)], indirect=["database_url"])
async def test_a_log_gives_the_same_rows_as_it_arrives_when_rebuilt_and_when_replayed(db, seed):
    log = random_log(seed, 400)
    for start in range(0, len(log), 25):
        for team in (TEAM, "other/app"):
            await add(db, [each for each in log[start : start + 25] if each.team_id == team], team)
    rows, replayed = await derived_rows(db), replay(log)
    assert await learned(db) == replayed
    assert [row.suppress_below for row in rows[2]] == [profile.suppress_below for profile in replayed.profiles]

    async with db.write() as tx:
        await tx.execute(update(tables.profiles).values(noise=99))
        await event_log.rebuild(tx)
    assert await derived_rows(db) == rows


async def test_a_repeated_event_counts_once_and_takes_no_number(db):
    twins = list(with_distinct_ids([found("r"), found("r")]))
    assert await add(db, twins + twins) == 2
    assert await add(db, [*twins, found("r", message="Third")]) == 1
    async with db.read() as tx:
        cases = await stored_cases(tx, TEAM)
    assert [case.id for case in cases] == ["r:0", "r:1", "r:2"]
    assert cases[2].message == "Third"


async def test_concurrent_writers_lose_nothing_and_make_one_team(db, settings):
    batches = [[found("r", minute=n), voted("r", actor=f"user{n}"), found("same")] for n in range(8)]
    async with open_database(settings) as other:
        writers = [add((db, other)[n % 2], batch, (TEAM, TEAM.upper())[n // 4]) for n, batch in enumerate(batches)]
        assert sum(await asyncio.gather(*writers)) == 17
    cases, [profile] = await learned(db)
    assert [case.id for case in cases] == [*(f"r:{n}" for n in range(8)), "same:0"]
    assert (len(cases[0].votes), profile.total_findings) == (8, 9)


async def test_a_team_learns_from_the_newest_ratings_and_a_withdrawal_brings_an_older_one_back(db):
    results = [f"{'aB'[n % 2]}{n}" for n in range(MAX_RECENT_CASES + 350)]  # more than a page, all rated at one instant
    log = [each for result in results for each in (found(result), voted(result))]
    await add(db, log)
    log.append(voted(max(results), "withdrawn", minute=1))
    await add(db, log[-1:])
    async with db.write() as tx:
        team = await repositories.get_or_create_team(tx, TEAM)
        await learning.add_decisions(tx, team, 3)
        await learning.add_decisions(tx, team, 4)
        lessons = await learning.learned(tx, team)
    assert lessons == Learned.of({"design": 0.61}, replay(log).cases, earlier_decisions=7)


async def test_a_client_draws_the_same_lessons_from_the_answer(db):
    for team in (TEAM, *(f"owner{n}/app" for n in range(4))):
        await add(db, rated(12), team)
    sent = (await calibration(db, limit=MAX_EXAMPLES)).model_dump_json()
    theirs = Calibration.model_validate_json(sent).to_learned()
    async with db.read() as tx:
        ours = await learning.learned(tx, await repositories.find_team(tx, TEAM))
    assert (theirs.thresholds, theirs.priors) == (ours.thresholds, ours.priors) == ({"design": 0.61}, {"design": 1})
    assert [each.case_id for each in theirs.rated] == [each.case_id for each in ours.rated]


async def test_a_rule_that_few_owners_use_is_told_only_to_those_who_know_it(db):
    await add(db, rated(2, rule="acme-secret"))
    assert list((await calibration(db)).cross_org_signals) == ["acme-secret"]
    assert not (await calibration(db, "new/team")).cross_org_signals
    assert (await calibration(db, "new/team", rules=["acme-secret"])).cross_org_signals["acme-secret"].warning


async def test_a_repository_takes_over_what_was_uploaded_under_its_name_and_keeps_it_when_renamed(db):
    await add(db, rated(1))
    team = await describe(db, 7, "Acme/Shop")
    await describe(db, 7, "acme/store")
    assert [await find(db, name) for name in ("ACME/shop", "acme/Store", "acme/other")] == [team, team, None]
    [case], [profile] = await learned(db)
    assert case.team_id == profile.team_id == "acme/store"


async def test_a_former_name_leads_to_the_repository_that_takes_it_next(db):
    first = await describe(db, 7, TEAM)
    await describe(db, 7, "acme/store")
    second = await describe(db, 8, "Acme/Shop")
    third = await describe(db, 9, "ACME/shop")
    assert len({first, second, third}) == 3
    names = "acme/store", f"acme/shop@{second}", TEAM
    assert [await find(db, name) for name in names] == [first, second, third]


async def test_a_team_needs_a_name(db):
    with pytest.raises(InputError, match="1 to 300 characters"):
        await add(db, [], team="")
