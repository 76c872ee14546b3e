"""The Settings page and the alarm about webhooks, over HTTP. tests/app/test_first_day.py has both in Chromium."""

import json
import re
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest

from bot.settings import Settings
from bot.store import deliveries, queue
from bot.store.database import now, open_database
from bot.store.deliveries import DeliveryStatus
from bot.web.app import create_app
from tests.support.github.api.access import app_key_pem
from tests.support.processes import free_port
from tests.web.test_dashboard import TOKEN, bearer, browser, form_of, words


@pytest.fixture
async def admin(github, model, tmp_path, monkeypatch):
    """Opens a server's pages as its admin. The App's id and key are variables, and the rest is stored."""

    async def start(**variables):
        given = github.env | model.env | {"KEENEYE_DATA_DIR": str(tmp_path), "KEENEYE_ADMIN_TOKEN": TOKEN}
        for name, value in (given | {"KEENEYE_WEBHOOK_SECRET": "", "ANTHROPIC_API_KEY": ""} | variables).items():
            monkeypatch.setenv(name, value)
        stored = {"anthropic_api_key": model.api_key, "webhook_secret": github.webhooks.secret}
        stored["private_key"] = app_key_pem()
        (tmp_path / "credentials.json").write_text(json.dumps(stored | {"anthropic_workspace_id": "wrkspc_old"}))
        settings = Settings.from_environment()
        db = await stack.enter_async_context(open_database(settings))
        http = await stack.enter_async_context(browser(create_app(settings, db, lambda: None)))
        http.headers.update(bearer(TOKEN))
        http.db, http.stored = db, lambda: json.loads(settings.credentials_file.read_text())
        return http

    async with AsyncExitStack() as stack:
        yield start


async def send(http, **fields):
    csrf = (await form_of(http, "/", "Sign out"))["data"]
    return await http.post("/settings", data=csrf | fields)


async def test_a_variable_fixes_its_field_and_a_form_cannot_change_it(admin, model):
    http = await admin(ANTHROPIC_API_KEY=model.api_key)
    page, before = (await http.get("/settings")).text, http.stored()
    assert re.findall(r"Fixed by <code>(\w+)", page) == ["ANTHROPIC_API_KEY", "KEENEYE_PRIVATE_KEY"]
    assert model.api_key not in page

    answer = await send(http, anthropic_api_key="sk-ant-other", app_id="7", webhook_secret="new")
    assert answer.headers["location"] == "/settings?saved=webhook_secret"
    assert http.stored() == before | {"webhook_secret": "new"}


async def test_only_what_was_edited_changes_and_an_emptied_workspace_goes(admin, github):
    http, secret = await admin(), github.webhooks.secret
    stale = {"anthropic_workspace_id": "wrkspc_older", "shown_anthropic_workspace_id": "wrkspc_older"}
    await send(http, webhook_secret="ours-alone", anthropic_api_key="", **stale)
    assert (http.stored()["anthropic_workspace_id"], github.webhooks.secret) == ("wrkspc_old", secret)

    await send(http, anthropic_workspace_id="", shown_anthropic_workspace_id="wrkspc_old")
    assert http.stored().keys() == {"anthropic_api_key", "webhook_secret", "private_key"}


async def test_nothing_is_saved_if_github_rejects_the_key_or_cannot_be_told(admin, github):
    http = await admin(KEENEYE_PRIVATE_KEY="")
    before = http.stored()
    assert "does not accept this key" in (await send(http, private_key=app_key_pem(1))).text
    github.fail("PATCH /app/hook/config", 500)
    answer = await send(http, webhook_secret="typed-once", tell_github="on")
    assert (answer.status_code, "typed-once" in answer.text, http.stored()) == (422, True, before)


async def test_a_dead_address_is_saved_only_after_its_warning(admin, github):
    http, url = await admin(), f"http://127.0.0.1:{free_port()}"
    warned = await send(http, public_url=url, tell_github="on")
    assert "public_url" not in http.stored()

    despite = re.search(r'name="despite" value="(\w+)"', warned.text)[1]
    await send(http, public_url=url, tell_github="on", despite=despite)
    assert (http.stored()["public_url"], github.webhooks.config["url"]) == (url, f"{url}/webhook")


async def test_a_worker_with_other_keys_is_named(admin):
    http = await admin()
    async with http.db.write() as tx:
        await queue.heartbeat(tx, "elsewhere", 60, {"anthropic_api_key": "another"})
    assert "The Anthropic API key on this page is not in use by 1 running worker" in await words(http, "/settings")


async def test_the_alarm_follows_the_newest_webhook_whenever_that_is_heard_of(admin, github, caplog):
    http, good = await admin(), github.webhooks.sign("ping", {})
    for _ in range(3):
        await http.post("/webhook", content=b"{ }", headers=good.headers)
    assert caplog.text.count("refused for its signature") == 1

    async with http.db.write() as tx:
        await deliveries.record_status(tx, DeliveryStatus(now() - timedelta(minutes=1)))
    assert "Webhooks are refused" in await words(http, "/reviews")
    await http.post("/webhook", content=good.body, headers=good.headers)
    assert "Webhooks" not in await words(http, "/reviews")


async def test_a_webhook_secret_in_quotes_is_accepted_and_empty_quotes_are_not_saved(admin, github):
    http, good = await admin(KEENEYE_WEBHOOK_SECRET=f'"{github.webhooks.secret}"\n'), github.webhooks.sign("ping", {})
    assert (await http.post("/webhook", content=good.body, headers=good.headers)).status_code == 200

    http, before = await admin(), github.webhooks.secret
    assert (await send(http, webhook_secret='""', tell_github="on")).status_code == 422
    assert http.stored()["webhook_secret"] == github.webhooks.secret == before


async def test_a_credential_from_a_file_is_fixed_by_its_variable(admin, model, tmp_path):
    (file := tmp_path / "secret").write_text(f"{model.api_key}\n")
    variables = ["ANTHROPIC_API_KEY_FILE", "KEENEYE_WEBHOOK_SECRET_FILE", "KEENEYE_CLIENT_SECRET_FILE"]
    http = await admin(KEENEYE_PRIVATE_KEY="", KEENEYE_CLIENT_SECRET="", **dict.fromkeys(variables, str(file)))
    page, before = (await http.get("/settings")).text, http.stored()
    assert (re.findall(r"Fixed by <code>(\w+)", page), model.api_key in page) == (variables, False)
    await send(http, anthropic_api_key="sk-ant-other", webhook_secret="new")
    assert http.stored() == before

    file.unlink()
    assert "ANTHROPIC_API_KEY_FILE names no file" in (await http.get("/settings")).text


async def test_a_private_key_that_cannot_be_read_is_marked_by_the_check(admin):
    http = await admin(KEENEYE_PRIVATE_KEY="cut short", KEENEYE_PUBLIC_URL=f"http://127.0.0.1:{free_port()}")
    assert 'class="error" id="private_key-problem"' in (await send(http)).text
