"""What a running App keeps, and for how long."""

import asyncio
import os
import shutil
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from bot.store.database import now, open_database
from bot.store.tables import jobs
from tests.support.app import Backend, only_on
from tests.support.model import finding
from tests.support.sample import BUGGY, CONFIG, FILE, FIX
from tests.support.stored import everything, places_of

MARK = "zanzibar"


@pytest.fixture
async def db(stopped_app):
    async with open_database(stopped_app.storage) as opened:
        yield opened


async def until_idle(db):
    """When all that is left are the repeating jobs, and the expiry job is waiting for its next turn."""
    resting = (jobs.c.kind != "expire") | (jobs.c.due_at > now() + timedelta(minutes=30))
    query = select(jobs).where(jobs.c.state.in_(["queued", "running"]), ~((jobs.c.key == jobs.c.lane) & resting))
    for _ in range(900):
        async with db.read() as tx:
            if not (busy := (await tx.execute(query)).all()):
                return
        await asyncio.sleep(0.05)
    raise AssertionError(busy)


async def let_an_hour_pass(db):
    await until_idle(db)
    async with db.write() as tx:
        await tx.execute(update(jobs).where(jobs.c.kind == "expire").values(due_at=now()))
    await until_idle(db)


@only_on(Backend(), Backend(database="postgres"))
async def test_text_expires_when_a_pull_request_is_closed_and_the_rest_goes_with_the_app(stopped_app, db, repo, model):
    stopped_app.env |= {"KEENEYE_RETENTION_DAYS": "1e-9", "KEENEYE_PURGE_AFTER_DAYS": "0"}
    app = stopped_app.start()
    repo.commit({CONFIG: "fail_on: major"})
    code = f"return due // months  # {MARK}"
    change = {FILE: BUGGY.replace("return due // months", code), f"{MARK}.py": "x = 1\n"}
    model.findings, model.reply_text = [finding(quote=code, title=f"Zero months in {MARK}")], f"Because of {MARK}."
    repo.git.commit_to(f"refs/heads/{MARK}", repo.git.tip("main"), {})
    await until_idle(db)
    pull = app.review(repo, change, title=f"Sell in {MARK}", base=MARK)
    pull.threads[0].reply(f"/keeneye why in {MARK}?")
    pull.next_reply()
    pull.threads[0].reply(f"/keeneye wrong not in {MARK}")
    app.wait_for_check(pull, "success")
    pull.comment(f"/keeneye override {MARK} is waiting")
    app.wait_for_check(pull, "success")
    of_the_pull = {"pulls.title", "threads.finding", "threads.shown", "opinions.reason"}
    of_the_pull |= {"overrides.reason", "overrides.base_branch"}
    of_the_pull |= {"rounds.report", "rounds.patches", "rounds.base_branch"}
    assert await places_of(MARK, db) >= of_the_pull | {"jobs.task", "events.payload", "cases.document"}

    # While it is open, it remembers what was read and what was dismissed.
    await let_an_hour_pass(db)
    assert await places_of(MARK, db) == of_the_pull
    pull.push({})
    assert "marked it wrong" in app.wait_for_check(pull, "success").summary
    await let_an_hour_pass(db)
    before = await everything(db)
    assert [(row["report"] is None, row["findings"]) for row in before["rounds"]] == [(True, 1), (False, 0)]

    pull.close()
    await let_an_hour_pass(db)
    assert await places_of(MARK, db) == set()
    assert (await everything(db))["profiles"] == before["profiles"]
    assert model.stages == ["find", "reply"]

    pull.reopen()
    app.wait_for_check(pull, "failure")
    pull.threads[-1].react("👎")
    app.wait_for_check(pull, "success")

    repo.installation.uninstall()
    await let_an_hour_pass(db)
    left = {table for table, rows in (await everything(db)).items() if rows}
    assert left <= {"jobs", "workers", "counters", "delivery_log", "webhook_health"}
    assert await places_of(repo.full_name, db) == set()
    assert "Traceback" not in app.log


async def test_mirrors_make_room_and_a_backup_of_the_running_server_carries_on(
    stopped_app, db, github, repo, model, tmp_path
):
    app, settings, crowded = stopped_app, stopped_app.storage, github.create_repo()
    # A disk that has no room for a fetch while the other repository has a mirror.
    (tmp_path / "git").write_text(
        f'#!/bin/sh\nif [ "$1" = fetch ] && [ "$GIT_DIR" = "{settings.mirror_of(repo.id)}" ] '
        f'&& [ -e "{settings.mirror_of(crowded.id)}" ]; then\n'
        f'  echo "fatal: write error: No space left on device" >&2; exit 128\nfi\nexec {shutil.which("git")} "$@"\n'
    )
    (tmp_path / "git").chmod(0o755)
    app.env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    purged = settings.mirror_of(404)
    purged.mkdir(parents=True)
    (purged / "in-use").touch()
    app.start().review(crowded)
    await until_idle(db)
    assert (purged.exists(), settings.mirror_of(crowded.id).exists()) == (False, True)
    pull = app.review(repo)
    assert (len(pull.threads), settings.mirror_of(crowded.id).exists(), "failed" in app.log) == (1, False, False)

    await until_idle(db)
    assert "Saved" in app.keeneye("data", "backup", tmp_path / "backup", exits=0).stderr
    app.kill()
    app.env |= {"KEENEYE_DATA_DIR": str(tmp_path / "new"), "KEENEYE_DATABASE_URL": None}
    app.keeneye("data", "restore", tmp_path / "backup", exits=0)
    app.env["KEENEYE_MIRROR_BUDGET_GB"] = "1e-9"
    app.start()
    slow, mirror = model.hold("find"), app.storage.mirror_of(repo.id)
    pull.push(FIX)
    slow.wait_until_reached()
    (idle := mirror.with_name(f"{crowded.id}.git")).mkdir()
    app.until(lambda: not idle.exists(), "a trim")
    assert (mirror / "HEAD").exists()
    slow.release()
    app.wait_for_check(pull)
    assert (len(pull.threads), model.stages[-1]) == (1, "recheck")
    app.until(lambda: not mirror.exists(), "the mirror to go once it is idle")


@only_on(Backend())
async def test_nothing_is_kept_of_the_repositories_of_an_owner_who_is_not_allowed(stopped_app, db, repo, github):
    stopped_app.env["KEENEYE_ALLOWED_OWNERS"] = "acme"
    stopped_app.start()
    for installation in (github.create_repo(owner="strangers").installation, repo.installation):
        installation.unsuspend()  # an event that names no repository
    await until_idle(db)

    names = [row["name"] for row in (await everything(db))["repositories"]]
    assert (repo.full_name in names, any("strangers" in name for name in names)) == (True, False)
