"""`keeneye doctor`."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bot.cli.doctor import checks
from bot.cli.doctor.github import about_clock
from bot.cli.doctor.results import ok
from bot.settings import Settings
from bot.store.database import open_database
from tests.support.app import Backend, only_on
from tests.support.cli import EXECUTABLE
from tests.support.processes import free_port
from tests.support.server import Server

pytestmark = pytest.mark.first_run


@pytest.fixture
def github_server():
    """Out of the sight of the shared apps, which would replay the failed deliveries."""
    with Server() as server:
        yield server


@pytest.fixture
def doctor(keeneye, github):
    keeneye.env |= github.env
    github.webhooks.listed = True
    return lambda *options, exits=1, **env: keeneye("doctor", "--format", "json", *options, env=env, exits=exits)


def said(outcome, status):
    """By check, all that it says with this status."""
    found = {}
    for result in outcome.json["checks"]:
        if result["status"] == status:
            found[result["check"]] = f"{found.get(result['check'], '')}{result['detail']} {result['fix']} "
    return found


@only_on(Backend("arq", "postgres"))
def test_a_healthy_installation_passes_until_its_worker_stops(stopped_app, repo, github):
    github.webhooks.listed = True
    stopped_app.env |= github.oauth.enable(stopped_app.url)
    github.webhooks.config["url"] = f"{stopped_app.url}/webhook"
    app = stopped_app.start()
    repo.installation.grant(contents="write")
    app.until(lambda: "worker is ready" in app.log, "the worker")
    app.review(repo, draft=True)
    healthy = app.keeneye("doctor", "--format", "json", exits=0)
    assert healthy.json["healthy"]
    assert set(said(healthy, "ok")) | {"disk", "webhook"} == {
        *("settings", "app", "installations", "webhook", "deliveries", "review model", "meta model"),
        *("git", "database", "redis", "workers", "disk", "clock", "sign-in", "public url", "keys in use"),
    }

    stale = app.keeneye("doctor", "--format", "json", env={"KEENEYE_WEBHOOK_SECRET": "newer"}, exits=1)
    assert "If you changed KEENEYE_WEBHOOK_SECRET, restart" in said(stale, "failed")["public url"]
    assert "signature" not in app.log

    # The address was corrected on GitHub alone, by someone who has never set a variable.
    stored = {"public_url": f"http://127.0.0.1:{free_port()}", "anthropic_api_key": "revoked"}
    Path(app.env["KEENEYE_DATA_DIR"], "credentials.json").write_text(json.dumps(stored))
    unset = {"KEENEYE_PUBLIC_URL": None, "ANTHROPIC_API_KEY": None}
    moved = app.keeneye("doctor", "--format", "json", env=unset, exits=1)
    assert said(moved, "failed")["public url"].endswith(f"Set the public URL on the Settings page to {app.url} ")
    assert "Check the Anthropic API key on the Settings page" in said(moved, "failed")["review model"]
    assert f"{stored['public_url']}/webhook" not in moved.output

    app.stop()
    text = app.keeneye("doctor", env={"PATH": os.defpath}, exits=1).stdout
    assert "No worker is alive" in text
    assert f"Fix:Start`{EXECUTABLE}worker`." in "".join(text.split())
    assert "\n1 failed, " in text


def test_many_faults_are_each_named_with_their_fix_and_without_a_secret(doctor, repo, github, tmp_path):
    repo.installation.permissions["checks"] = "read"
    github.events.remove("merge_group")
    github.installation("dormant").suspend()
    github.webhooks.attempts[-1].status = 401
    github.webhooks.config |= {"url": "https://me:hunter2-hook@old.example.com/hunter2", "content_type": "form"}
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.20.1")
    (tmp_path / "git").chmod(0o755)
    outcome = doctor(
        ANTHROPIC_API_KEY="hunter2-model",
        KEENEYE_DATABASE_URL=f"postgresql://me:hunter2-db@127.0.0.1:{free_port()}/x?password=hunter2-query",
        KEENEYE_REDIS_URL="redis://:hunter2/redis@127.0.0.1",
        KEENEYE_PUBLIC_URL=(dead := f"http://127.0.0.1:{free_port()}"),
        KEENEYE_DATA_DIR=tmp_path / "git" / "data",
        KEENEYE_CLIENT_ID="Iv1.another",
        KEENEYE_CLIENT_SECRET="hunter2-client",
        PATH=tmp_path,
    )

    failed, warned = said(outcome, "failed"), said(outcome, "warning")
    for check, words in {
        "app": "not subscribed to merge_group",
        "installations": "acme lacks checks: write",
        "webhook": "JSON",
        "public url": "correct KEENEYE_PUBLIC_URL",
        "deliveries": "KEENEYE_WEBHOOK_SECRET",
        "sign-in": "Set KEENEYE_CLIENT_ID to Iv23liKeeneyeAtAcme",
        "review model": "ANTHROPIC_API_KEY",
        "meta model": "ANTHROPIC_API_KEY",
        "git": "2.32 or newer",
        "database": "KEENEYE_DATABASE_URL",
        "redis": "percent-encode",
        "disk": "KEENEYE_DATA_DIR",
    }.items():
        assert words in failed[check]
    assert "dormant is suspended" in warned["installations"]
    assert f"{dead}/webhook" in warned["webhook"]
    assert "hunter2" not in outcome.output


def test_missing_routes_and_a_first_start_are_no_failure_and_nothing_is_created(doctor, keeneye, github):
    github.fail("GET /app/(installations|hook/.*)", 404, times=3)
    outcome = doctor(exits=0)

    assert set(said(outcome, "unchecked")) == {
        "installations",
        "webhook",
        "deliveries",
        "workers",
        "public url",
        "keys in use",
    }
    assert "no tables yet" in said(outcome, "warning")["database"]
    assert said(outcome, "warning")["sign-in"].endswith(
        f"At {github.url}/organizations/acme/settings/apps/keeneye-at-acme add the callback URL "
        "https://HOST/login/github/callback and generate a client secret. Then set KEENEYE_CLIENT_ID to "
        "Iv23liKeeneyeAtAcme, KEENEYE_CLIENT_SECRET to that secret, KEENEYE_PUBLIC_URL to https://HOST "
        "and restart the server. "
    )
    assert not Path(keeneye.env["KEENEYE_DATA_DIR"]).exists()
    assert {call.method for call in github.calls} == {"GET"}


async def test_workers_that_wait_for_set_up_are_not_called_missing(tmp_path):
    settings = Settings(data_dir=tmp_path)
    async with open_database(settings):
        [result] = [result async for result in checks._check_workers(settings)]

    assert (result.status, result.fix) == ("unchecked", None)
    assert "once there is an App" in result.detail


def test_a_rejected_key_fails_once_a_hang_is_cut_short_and_a_newer_database_is_left_alone(doctor, github, tmp_path):
    file = tmp_path / "a #1.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    before = file.read_bytes()
    github.hang("GET /app/hook/config")
    outcome = doctor("--timeout", "6", KEENEYE_APP_ID="1", KEENEYE_DATABASE_URL=f"sqlite:///{file}")

    failed = said(outcome, "failed")
    assert "KEENEYE_APP_ID" in failed["app"]
    assert "No answer within 6 s" in failed["webhook"]
    assert "newer Keeneye" in failed["database"]
    assert {"installations", "deliveries"} <= set(said(outcome, "unchecked"))
    assert "clock" in said(outcome, "ok")
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)


def test_bad_settings_are_all_reported_and_no_service_is_asked(doctor, github, model):
    outcome = doctor(KEENEYE_MAX_JOBS="many", KEENEYE_REDIS_URL="hunter2")

    assert all(name in said(outcome, "failed")["settings"] for name in ("KEENEYE_MAX_JOBS", "KEENEYE_REDIS_URL"))
    assert "hunter2" not in outcome.output
    assert github.calls == model.requests == []


@pytest.mark.parametrize(
    ("theirs", "status", "words"),
    [(15, "ok", "agrees"), (-30, "warning", "30 s ahead"), (200, "failed", "180 s behind")],
)
def test_a_wrong_clock_is_told_from_a_slow_answer(theirs, status, words):
    asked = datetime.now(UTC)
    result = about_clock(asked, asked + timedelta(seconds=theirs), asked + timedelta(seconds=20))

    assert result.status == status
    assert words in result.detail


async def test_a_long_error_is_not_cut_in_the_middle_of_a_secret():
    async def broken():
        yield ok("So far.")
        raise RuntimeError(f"{'.' * 290}hunter2-hunter2-hunter2")

    _, result = await checks._run_all({"broken": broken()}, 60, ["hunter2-hunter2-hunter2"])
    assert result.detail.endswith("[redacted]")
