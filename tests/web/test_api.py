import json
import os
import stat
import subprocess
import sys
from unittest.mock import patch

import httpx
import jsonschema
import pytest

from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store import auth, event_log, repositories
from bot.store.database import open_database
from bot.web.access import admin_token
from bot.web.api import MAX_UNCACHED_PROFILES
from bot.web.api_schema import MAX_BATCH_BYTES
from bot.web.app import create_app
from tests.support.lessons import write_lessons
from tests.support.schema import open_migrated

TEAM = "acme/shop"
BATCH = "/v1/events/batch"
CALIBRATION = f"/v1/calibration/{TEAM}"
LESSONS = f"/v1/lessons/{TEAM}"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def settings(database_url, tmp_path, model):
    with patch.dict(os.environ, model.env, clear=True):
        return Settings(database_url=database_url, data_dir=tmp_path, admin_token="the-admin-token")


@pytest.fixture
async def db(settings):
    async with open_migrated(settings) as database:
        yield database


@pytest.fixture
async def http(settings, db):
    async with client(settings, db) as admin:
        yield admin


def client(settings, db):
    transport = httpx.ASGITransport(create_app(settings, db, lambda: None))
    return httpx.AsyncClient(transport=transport, base_url="http://keeneye.test", headers=bearer("the-admin-token"))


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def history(count, rule="design", verdict="noise", team=TEAM, **finding):
    def event(kind, n, **payload):
        payload |= {"result_id": f"{rule}-{n}", "rule_id": rule}
        return {"type": kind, "team_id": team, "timestamp": f"2026-01-01T00:{n:02}:00Z", "payload": payload}

    usual = {"severity": "minor", "confidence": 0.6, "file_type": ".py", "start_line": 1, "end_line": 1}
    sent = []
    for n in range(count):
        sent.append(event("finding_created", n, **usual | {"message": f"Nit {n} of {team}"} | finding))
        sent.append(event("feedback_received", n, finding_index=0, verdict=verdict))
    return {"team_id": team, "events": sent}


async def upload(http, batch, **options):
    response = await http.post(BATCH, content=json.dumps(batch), **options)
    assert response.status_code == 202, response.text
    return response.json()


async def ask(http, path=CALIBRATION, **query):
    return (await http.get(path, params=query)).raise_for_status().json()


async def stored(db):
    async with db.read() as tx:
        return [event async for event in event_log.read(tx)], await repositories.team_names(tx)


async def test_uploads_become_thresholds_and_examples_that_a_query_can_narrow(http):
    assert await ask(http) == {"team_thresholds": {}, "cross_org_signals": {}}
    assert await upload(http, history(12)) == {"stored": 24, "duplicates": 0}
    assert await upload(http, history(13)) == {"stored": 2, "duplicates": 24}
    await upload(http, history(6, "no-eval", "useful", file_type=".js", code_snippet="half \ud83d and \0"))

    answer = await ask(http, "/v1/calibration/Acme%2FShop")
    assert answer["team_thresholds"] == {"design": {"suppress_below": 0.61}, "no-eval": {"suppress_below": 0}}
    assert len(answer["few_shot_examples"]) == 10
    assert len((await ask(http, limit=2000))["few_shot_examples"]) == 19

    answer = await ask(http, rules="design, unknown,\0x", limit=2)
    assert list(answer["team_thresholds"]) == list(answer["cross_org_signals"]) == ["design"]
    assert [each["message"] for each in answer["few_shot_examples"]] == [f"Nit {n} of {TEAM}" for n in (12, 11)]
    assert {each["verdict"] for each in (await ask(http, file_type=".js"))["few_shot_examples"]} == {"useful"}
    assert "few_shot_examples" not in await ask(http, file_type=".go\0")


async def test_a_key_opens_its_own_team_only_and_only_until_it_is_revoked(http, db):
    await upload(http, history(1, team="other/app"))
    async with db.write() as tx:
        key_id, key = await auth.create_key(tx, await repositories.get_or_create_team(tx, TEAM))
    await upload(http, history(1, team=TEAM.upper()), headers=bearer(key))
    assert (await http.get(CALIBRATION, headers=bearer(key))).json()["few_shot_examples"]
    before = await stored(db)

    async def statuses(team, authorization):
        headers = {"Authorization": authorization}
        asked = await http.get(f"/v1/calibration/{team}", headers=headers)
        return {asked.status_code, (await http.post(BATCH, json=history(2, team=team), headers=headers)).status_code}

    for team in ("other/app", "new/team"):
        assert await statuses(team, f"Bearer {key}") == {401}
    for wrong in ("", "Bearer", f"Basic {key}", "Bearer the-admin", b"Bearer \xe9", f"Bearer {key[:-64]}{'0' * 64}"):
        assert await statuses(TEAM, wrong) == {401}
    async with db.write() as tx:
        await auth.revoke_key(tx, key_id)
    assert await statuses(TEAM, f"Bearer {key}") == {401}
    assert await stored(db) == before


@on_sqlite
async def test_a_bad_request_is_told_what_is_wrong_and_stores_nothing(http, db):
    misspelt, smuggled, too_many = history(2), history(2), history(1)
    misspelt["events"][3]["payload"]["verdict"] = "nosie"
    smuggled["events"][2]["team_id"] = "other/app"
    too_many["events"] *= 501
    for body, status, words in (
        (json.dumps(misspelt), 422, "events[3].payload.verdict: Input should be 'useful'"),
        (json.dumps(smuggled), 422, "events[2].team_id: must be the batch's"),
        (json.dumps(too_many), 422, "at most 1000"),
        (json.dumps(history(30, confidence=float("nan"))), 422, "30 problems"),
        ("[]", 422, "dictionary"),
        ('{"team_id": ', 400, "line 1 column 13"),
        (b"\xff\xff\xff", 400, "not JSON"),
        ("[" * 200_000, 400, "not JSON"),
        (b" " * (MAX_BATCH_BYTES + 1), 413, "Too Large"),
    ):
        response = await http.post(BATCH, content=body)
        assert (response.status_code, words in response.text) == (status, True), response.text
    assert await stored(db) == ([], [])
    for path, field in ((f"{CALIBRATION}?limit=2001", "limit"), ("/v1/calibration/", "team_id")):
        response = await http.get(path)
        assert (response.status_code, response.json()["problems"][0].split(":")[0]) == (422, field)


@on_sqlite
async def test_other_teams_share_numbers_at_once_and_no_words(http):
    for n in range(5):
        await upload(http, history(2, team=f"owner{n}/app"))
        answer = await ask(http)
        signal = answer["cross_org_signals"]["design"]
        assert (signal["total_teams"], signal["global_noise_rate"], signal["warning"] is None) == (n + 1, 1, n == 4)
    assert "Nit" not in str(answer)
    assert "/app" not in str(answer)


@on_sqlite
async def test_a_large_service_renews_its_signals_after_answering(settings, db, http):
    many = [event for n in range(MAX_UNCACHED_PROFILES + 1) for event in history(1, f"rule{n}")["events"]]
    await upload(http, {"team_id": TEAM, "events": many})
    async with client(settings.model_copy(update={"poll_seconds": 1e-6}), db) as eager:
        assert not (await ask(http, rules="design"))["cross_org_signals"]
        await ask(eager)
        await upload(http, history(1))
        told = [(await ask(server, rules="design"))["cross_org_signals"] for server in (eager, eager, http, http)]
    assert [list(each) for each in told] == [[], ["design"], [], []]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_the_routes_answer_503_while_the_database_is_away(http, postgres):
    await upload(http, history(1))
    postgres.stop()
    try:
        answers = [await http.get(CALIBRATION), await http.post(BATCH, json=history(2))]
    finally:
        postgres.start()
    assert [(each.status_code, each.headers["retry-after"]) for each in answers] == [(503, "30")] * 2
    assert await upload(http, history(2)) == {"stored": 2, "duplicates": 2}


async def test_a_database_server_that_refuses_the_connection_counts_as_away(postgres, tmp_path):
    url = postgres.create_database()
    settings = Settings(database_url=url, data_dir=tmp_path)
    async with open_database(settings) as db, client(settings, db) as http:
        postgres.drop_database(url)
        assert (await http.get(CALIBRATION, headers=bearer("any"))).status_code == 503


@on_sqlite
async def test_a_key_reads_and_switches_only_its_own_teams_lessons(http, db, settings):
    await upload(http, history(3, message="Rename it"))
    await write_lessons(settings, db)
    async with db.write() as tx:
        own, other = [
            bearer((await auth.create_key(tx, await repositories.get_or_create_team(tx, it)))[1])
            for it in (TEAM, "x/y")
        ]
    [lesson] = (await http.get(LESSONS, headers=own)).json()["lessons"]
    assert (lesson["sentence"], lesson["state"], len(lesson["supporting"])) == ("Don't say: Rename it", "active", 3)
    assert (await http.get(f"/v1/stats/{TEAM}", headers=own)).json()["lessons"] == [lesson]
    off = {"id": lesson["id"], "off": True}

    for method, path in (("GET", LESSONS), ("PATCH", LESSONS), ("GET", f"/v1/stats/{TEAM}")):
        assert (await http.request(method, path, json=off, headers=other)).status_code == 401
    assert (await http.get("/v1/lessons/x/y", headers=other)).json()["lessons"] == []
    assert (await http.patch("/v1/lessons/x/y", json=off, headers=other)).status_code == 404
    for body in ("{", "{}", json.dumps(off | {"off": "no"}), json.dumps(off | {"sentence": "Say nothing."})):
        assert (await http.patch(LESSONS, content=body, headers=own)).status_code == 422
    assert (await ask(http, LESSONS))["lessons"] == [lesson]
    assert (await http.patch(LESSONS, json=off, headers=own)).json() == lesson | {"off": True, "state": "off"}
    assert ((await ask(http, "/v1/lessons/no/one"))["lessons"], (await ask(http, "/v1/stats/no/one"))["findings"]) == (
        [],
        0,
    )


async def test_the_openapi_description_fits_what_the_routes_take_and_answer(http, db, settings):
    described = (await http.get("/v1/openapi.json", headers={"Authorization": ""})).json()

    def fits(value, part):
        schema = part["content"]["application/json"]["schema"] | {"components": described["components"]}
        return jsonschema.Draft202012Validator(schema).is_valid(value)

    post, get = described["paths"][BATCH]["post"], described["paths"]["/v1/calibration/{team_id}"]["get"]
    assert fits(history(2), post["requestBody"])
    assert not fits(history(2, verdict="nosie"), post["requestBody"])
    assert fits(await upload(http, history(2)), post["responses"]["202"])
    assert fits(await ask(http), get["responses"]["200"])
    assert [each["name"] for each in get["parameters"]] == ["team_id", "rules", "file_type", "limit"]

    await upload(http, history(3, rule="testing", message="Add a test"))
    await write_lessons(settings, db)
    lessons, stats = (described["paths"][f"/v1/{name}/{{team_id}}"] for name in ("lessons", "stats"))
    listed = await ask(http, LESSONS)
    off = {"id": listed["lessons"][0]["id"], "off": True}
    assert fits(listed, lessons["get"]["responses"]["200"])
    assert fits(off, lessons["patch"]["requestBody"])
    assert fits((await http.patch(LESSONS, json=off)).json(), lessons["patch"]["responses"]["200"])
    assert not fits(listed["lessons"][0] | {"state": "asleep"}, lessons["patch"]["responses"]["200"])
    assert fits(await ask(http, f"/v1/stats/{TEAM}"), stats["get"]["responses"]["200"])


def test_an_admin_token_is_generated_once_and_readable_by_its_owner_alone(tmp_path):
    settings = Settings(data_dir=tmp_path, admin_token=None)
    token = admin_token(settings)
    [path] = tmp_path.iterdir()
    assert (admin_token(settings), path.read_text().strip()) == (token, token.get_secret_value())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        admin_token(settings)


def test_the_server_loads_none_of_the_large_libraries():
    program = "import sys, bot.web.app; print({'anthropic', 'githubkit', 'tree_sitter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
