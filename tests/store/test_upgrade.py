"""Findings, decisions and overrides that the first release stored."""

from datetime import datetime, timedelta
from typing import NamedTuple

import pytest
from sqlalchemy import MetaData, select

from bot.domain.finding import Severity
from bot.domain.gates import Gates
from bot.domain.report import Report, Verdict
from bot.lifecycle.conclusion import Conclusion, PullStatus
from bot.lifecycle.decisions import Dismissal
from bot.lifecycle.posting import plan_publishing
from bot.lifecycle.states import Due, Fixed, Lowered, Open
from bot.lifecycle.tracking import FindingStatus
from bot.settings import Settings
from bot.store import findings, pulls, tables
from bot.store.database import migrate, open_database, open_for_schema_change
from tests.support.sample import CALLER_FILE, GUARD, finding
from tests.support.schema import run_in_own_loop

THEN, HEAD = datetime.fromisoformat("2025-03-02T10:00"), "a" * 40
LOWERED = {"tags": ["critical-downgraded"], "proof": {"file": CALLER_FILE, "quote": GUARD}}
STORED = {
    "open": ({}, {}),
    "fixed": ({}, {"fixed_in": HEAD, "fixed_at": THEN, "shown_fixed": True}),
    "fixed, not yet edited": ({}, {"fixed_in": HEAD, "fixed_at": THEN, "shown_fixed": None}),
    "lowered": (LOWERED, {}),
    "lowered, guard gone": (LOWERED | {"proof": None}, {}),
    "due": ({"tags": ["recheck-due", "adrift"]}, {}),
    "wrong": ({}, {}),
    "thumbed down": ({}, {}),
}
CONFIG = {"fail_on": None, "effort": "deep", "max_comments": 15, "ci": {"covers": None, "wait_seconds": 0}}
KEYS = {name: key for key, name in enumerate(STORED, 1)}


def fill(connection):
    migrate(connection, to="0001")
    (schema := MetaData()).reflect(connection)

    def add(table, **row):
        connection.execute(schema.tables[table].insert(), row)

    add("repositories", id=1, name="acme/shop", active=True, decisions=0, last_good_config=CONFIG)
    add("pulls", id=1, repository_id=1, number=7, title="Plans", sponsored=False, expired=False)
    for key, base in enumerate(("develop", "main"), 1):
        add("rounds", id=key, pull_id=1, result_id=f"r{key}", job_id=key, head=HEAD, base_branch=base, created_at=THEN)
    add("overrides", pull_id=1, head=HEAD, login="maria", reason="it is urgent")
    for name, (details, columns) in STORED.items():
        key, document = KEYS[name], finding(id=name, **details)
        row = {"id": key, "pull_id": 1, "finding_id": name, "finding": document, "finding_index": key}
        posted = {"url": f"https://github.com/c/{key}", "comment_id": key, "shown_fixed": False}
        add("threads", result_id="r1", created_at=THEN, **row | posted | columns)
    said = {"user_id": "U_1", "login": "maria", "last_reply": "", "revision": 1}
    add("opinions", thread_id=KEYS["wrong"], command="wrong", reason="it is checked", decided_at=THEN, **said)
    add("opinions", thread_id=KEYS["thumbed down"], reaction="noise", reason="", **said)


class Upgraded(NamedTuple):
    findings: dict
    """By name."""
    override: object
    config: dict


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def upgraded(request, tmp_path_factory):
    async def upgrade(settings):
        async with open_for_schema_change(settings) as tx:
            await tx.run_sync(fill)
        async with open_database(settings) as db, db.read() as tx:
            found = {it.finding.id: it for it in await findings.of_pull(tx, 1)}
            config = await tx.scalar(select(tables.repos.c.last_good_config))
            return Upgraded(found, await pulls.override_of(tx, 1, HEAD), config)

    url = request.getfixturevalue("postgres").create_database() if request.param == "postgres" else None
    return run_in_own_loop(upgrade(Settings(database_url=url, data_dir=tmp_path_factory.mktemp("upgraded"))))


def test_each_finding_keeps_its_state_and_its_dismissal(upgraded):
    found = upgraded.findings
    is_open, lowered, fixed = Open(basis=None), Lowered(basis=None), Fixed(basis=None, commit=HEAD)

    assert {name: (it.lifecycle.state, it.lifecycle.claimed, it.status) for name, it in found.items()} == {
        "open": (is_open, Severity.MAJOR, FindingStatus.OPEN),
        "fixed": (fixed, Severity.MAJOR, FindingStatus.FIXED),
        "fixed, not yet edited": (fixed, Severity.MAJOR, FindingStatus.FIXED),
        "lowered": (lowered, Severity.CRITICAL, FindingStatus.OPEN),
        "lowered, guard gone": (Due(was=lowered), Severity.CRITICAL, FindingStatus.OPEN),
        "due": (Due(was=is_open), Severity.MAJOR, FindingStatus.OPEN),
        "wrong": (is_open, Severity.MAJOR, FindingStatus.DISMISSED),
        "thumbed down": (is_open, Severity.MAJOR, FindingStatus.DISMISSED),
    }
    assert found["wrong"].dismissal == Dismissal("maria", "wrong", "it is checked")
    assert (found["due"].finding.tags, found["lowered"].finding.proof.quote) == ((), GUARD)


def test_nothing_is_posted_again_and_only_outdated_comments_are_edited(upgraded):
    planned = plan_publishing(list(upgraded.findings.values()), Gates(Severity.MAJOR))

    assert (planned.post, planned.announce) == ((), ())
    assert {it.finding.id for it in planned.edit} == {"fixed, not yet edited", "wrong", "thumbed down"}


def test_an_override_goes_on_covering_the_findings_against_its_heads_latest_base(upgraded):
    found, override = upgraded.findings, upgraded.override
    report = Report(verdict=Verdict.FAIL, fail_on=Severity.MAJOR)

    assert (override.login, override.reason, override.base_branch) == ("maria", "it is urgent", "main")
    assert PullStatus(report, list(found.values()), "main").conclusion is Conclusion.FAILURE
    assert PullStatus(report, list(found.values()), "main", override=override).conclusion.passes


def test_a_stored_config_keeps_only_what_was_set_so_that_an_organisations_defaults_apply(upgraded):
    assert upgraded.config == {"effort": "deep"}


@pytest.mark.unmigrated
async def test_earlier_calls_are_put_down_to_their_review_and_resumptions_are_one(settings):
    def fill_with_calls(connection):
        fill(connection)
        (schema := MetaData()).reflect(connection)
        hours = [THEN + timedelta(hours=number) for number in range(6)]
        rounds = schema.tables["rounds"]
        connection.execute(rounds.update().values(job_id=1, finished_at=hours[1]))
        connection.execute(rounds.update().where(rounds.c.id == 2).values(created_at=hours[2], finished_at=hours[4]))
        call = {"repository_id": 1, "pull_id": 1, "dollars": 1, "outsider": False, "settled": True}
        connection.execute(schema.tables["spending"].insert(), [call | {"created_at": hours[n]} for n in (0, 3, 5)])

    async with open_for_schema_change(settings) as tx:
        await tx.run_sync(fill_with_calls)
    async with open_database(settings) as db, db.read() as tx:
        assert list(await tx.scalars(select(tables.rounds.c.resumed_in).order_by("id"))) == [2, None]
        assert list(await tx.scalars(select(tables.spending.c.round_id).order_by("id"))) == [2, 2, None]
