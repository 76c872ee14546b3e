"""A round's journal: what it gives back, and when it goes."""

import math
from datetime import timedelta

import pytest

from bot.cli.database import back_up, restore
from bot.domain.intent import Intent
from bot.domain.report import Report, StageUsage, TokenCounts, Verdict
from bot.domain.tasks import Access, RepositoryRef
from bot.llm.budget import ModelCall
from bot.llm.model import Reply
from bot.settings import Settings
from bot.store import pulls, repositories, retention, review_runs, spending
from bot.store.database import migrate, now, open_database, open_for_schema_change
from bot.store.review_runs import CallPurpose, JournalInputs
from tests.store.test_retention import carry_out
from tests.support.stored import places_of

RESERVED = ModelCall(
    "digest", StageUsage(stage="find", model="any", calls=1, tokens=TokenCounts(), dollars=0.4, seconds=0)
)
CONTENT = [{"type": "tool_use", "input": {"z": "PRIVATE é\0", "a": math.inf}}]
ANSWERED = ModelCall("digest", RESERVED.usage.but(dollars=0.1), Reply(CONTENT, "tool_use"))


async def begin_call(tx, run, purpose=CallPurpose.REVIEW):
    reservation = await spending.reserve(tx, 1, 1, RESERVED.usage.dollars, outsider=False)
    await review_runs.begin_call(tx, run.id, purpose, reservation, RESERVED)
    return reservation


@pytest.fixture
async def run(db):
    """With one call that was answered."""
    async with db.write() as tx:
        repository = await repositories.get_or_create(
            tx, RepositoryRef(github_id=1, name="acme/shop", installation_id=1)
        )
        run = await review_runs.begin(tx, (await pulls.get_or_create(tx, repository.id, 1)).id, 1, "head", "main")
        await review_runs.pin_inputs(tx, run.id, JournalInputs(intent=Intent(description="PRIVATE"), checks=()))
        await review_runs.end_call(tx, await begin_call(tx, run), ANSWERED)
    assert await places_of("PRIVATE", db) == {"journal_calls.reply", "journal_inputs.inputs"}
    return run


async def test_a_call_counts_as_it_ended_or_else_at_its_reservation(db, run):
    async with db.write() as tx:
        await review_runs.end_call(tx, await begin_call(tx, run), None)
        await begin_call(tx, run)
        await begin_call(tx, run, CallPurpose.BACKTEST)

        assert await review_runs.journaled_calls(tx, run.id, CallPurpose.REVIEW) == [ANSWERED, RESERVED]
        assert await review_runs.journaled_calls(tx, run.id, CallPurpose.BACKTEST) == [RESERVED]


@pytest.mark.parametrize("end", [{"report": Report(verdict=Verdict.INCOMPLETE)}, {"finished_at": now()}])
async def test_it_goes_when_the_round_ends_and_a_late_answer_does_not_bring_it_back(db, run, end):
    async with db.write() as tx:
        late = await begin_call(tx, run)
        await review_runs.amend(tx, run, **end)
        await review_runs.end_call(tx, late, ANSWERED)

    assert await places_of("PRIVATE", db) == set()


async def test_it_expires(db, run):
    await carry_out(db, retention.expiry_sweeps(now() - timedelta(days=1)))
    assert len(await places_of("PRIVATE", db)) == 2
    await carry_out(db, retention.expiry_sweeps(now()))
    assert await places_of("PRIVATE", db) == set()


async def test_it_is_purged(db, run):
    async with db.write() as tx:
        await repositories.set_access(tx, 1, None, Access.REMOVED)
    await carry_out(db, retention.purge_sweeps(now()))
    assert await places_of("PRIVATE", db) == set()


async def test_a_backup_from_before_the_journal_restores(settings, tmp_path):
    old = Settings(data_dir=tmp_path / "old")
    async with open_for_schema_change(old) as tx:
        await tx.run_sync(migrate, "0001")
        await tx.exec_driver_sql("INSERT INTO counters VALUES ('reviews', '[\"KEPT\"]', 1)")
    await back_up(old, tmp_path / "backup")
    await restore(settings, tmp_path / "backup")

    async with open_database(settings) as db:
        assert await places_of("KEPT", db) == {"counters.labels"}
