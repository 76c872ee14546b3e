"""Set-up over plain HTTP. The dashboard's test takes the same path in a real browser."""

import asyncio
import html
import json
import os
import re
import sqlite3
import stat
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pydantic import SecretStr
from sqlalchemy import NullPool
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette
from starlette.testclient import TestClient

from bot.settings import Settings
from bot.store.database import Database, database_url, open_database
from bot.web.dashboard.session import COOKIE
from bot.web.setup.form import SetupForm
from bot.web.setup.wizard import Wizard
from tests.support.github.records import APP_ID, CLIENT_SECRET
from tests.support.server import Response, Server
from tests.support.setup import APP_VARIABLES, setup_link, unconfigured


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
        yield client


@pytest.fixture
def elsewhere():
    """Another server than Keeneye, which says yes to everything."""
    with Server() as server:
        server.answer = lambda request: Response(200, b"Welcome to nginx")
        yield server.url


def problems(page):
    return {name: html.unescape(text) for name, text in re.findall(r'id="(\w+)-problem">([^<]*)', page.text)}


def attribute(page, pattern):
    return html.unescape(re.search(pattern + '="([^"]*)"', page.text)[1])


def repositories(app):
    with closing(sqlite3.connect(Path(app.env["KEENEYE_DATA_DIR"]) / "keeneye.db")) as db:
        return {name for (name,) in db.execute("select name from repositories where active")}


def create_on_github(client, page):
    """Presses both buttons, and returns the address to which GitHub sends the browser back."""
    asked = client.post(attribute(page, "action"), data={"manifest": attribute(page, 'name="manifest" value')})
    return client.post(asked.url.join(attribute(asked, "action")), follow_redirects=False).headers["location"]


def test_from_an_empty_folder_to_a_first_review(stopped_app, github, repo, model, client):
    del unconfigured(stopped_app).env["KEENEYE_GITHUB_API_URL"]
    app = stopped_app.start()
    data, link = Path(app.env["KEENEYE_DATA_DIR"]), app.url + setup_link(app)
    answers = {"public_url": app.url, "owner": "acme", "github_api_url": github.url, "anthropic_api_key": model.api_key}

    for address in ("/setup", "/setup?token=", "/setup?token=é", "/setup/created?code=abc&state=guess"):
        assert client.get(app.url + address).status_code == 403
    assert client.post(f"{app.url}/setup", data=answers).status_code == 403
    assert f"--url http://localhost:{app.port}" in client.get(link).text

    page = client.post(link, data=answers | {"owner": '"><b>', "public_url": f"{app.url}/x", "anthropic_api_key": ""})
    assert problems(page).keys() == {"owner", "public_url", "anthropic_api_key"}
    assert attribute(page, 'name="owner"[^>]* value') == '"><b>'
    page = client.post(link, data=answers | {"owner": "acne", "anthropic_api_key": "sk-ant-revoked"})
    assert problems(page).keys() == {"owner", "anthropic_api_key"}
    assert "rejected the key. Copy it again" in problems(page)["anthropic_api_key"]

    page = client.post(link, data=answers)
    assert page.headers["content-security-policy"].endswith(f"form-action 'self' {github.url}")
    way_back = create_on_github(client, page)
    manifest = github.registration.manifest
    assert (github.registration.owner, manifest["hook_attributes"]["url"]) == ("acme", f"{app.url}/webhook")
    assert (manifest["default_permissions"], manifest["public"]) == (github.permissions, False)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (data / "setup").iterdir()} == {0o600}

    app.restart()
    assert client.get(link).status_code == 200
    code = httpx.URL(way_back).params["code"]
    assert client.get(f"{app.url}/setup/created?code={code}&state=forged").status_code == 403
    github.fail("POST /app-manifests/.*", 502)
    page = client.get(way_back)
    assert "Reload this page" in page.text
    assert code not in page.text
    page = client.get(way_back)
    assert str(data / "admin-token") in page.text
    assert stat.S_IMODE((data / "credentials.json").stat().st_mode) == 0o600
    assert not (data / "setup").exists()
    assert "Set-up is done" in client.get(way_back).text
    strangers = [app.request("GET", address.removeprefix(app.url)) for address in (link, way_back, "/readyz")]
    assert [answer.status_code for answer in strangers] == [403, 403, 200]

    with github.webhooks.held():  # the dashboard must not have to wait for the webhook
        installed = client.post(attribute(page, 'class="button" href'), follow_redirects=False)
    assert client.get(installed.headers["location"], follow_redirects=False).headers["location"] == "/"
    assert repositories(app) == {repo.full_name}
    added = github.create_repo(owner="globex")
    added.installation.announce_creation()
    app.until(lambda: added.full_name in repositories(app), "the repository that a webhook announced")

    pull = app.review(repo)
    assert pull.threads
    client.cookies.clear()
    assert client.get(pull.check.details_url).url.path == "/login"
    authorize = client.get(f"{app.url}/login/github", params={"next": "/reviews/1"}).url
    assert client.post(authorize, data={"login": "devi"}).url == pull.check.details_url
    for secret in (code, CLIENT_SECRET, model.api_key, github.webhooks.secret, "PRIVATE KEY"):
        assert secret not in app.log


def test_an_existing_app_is_verified_and_brings_its_repositories(stopped_app, github, repo, model, client, elsewhere):
    unconfigured(stopped_app).env |= model.env | {"KEENEYE_APP_ID": APP_ID, "KEENEYE_ALLOWED_OWNERS": "acme initech"}
    github.create_repo(owner="globex")
    github.create_repo(owner="initech").installation.suspend()
    github.permissions["checks"] = "read"
    app = stopped_app.start()
    link, key = app.url + setup_link(app), github.env["KEENEYE_PRIVATE_KEY"]
    answers = {"public_url": elsewhere, "private_key": key, "webhook_secret": github.webhooks.secret, "app_id": "7"}

    form = client.get(link).text
    assert re.findall(r"Fixed by <code>(\w+)", form) == [
        "KEENEYE_APP_ID",
        "ANTHROPIC_API_KEY",
        "KEENEYE_GITHUB_API_URL",
    ]
    assert model.api_key not in form
    not_rsa = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    for wrong in (key[:200], not_rsa):
        assert problems(client.post(link, data=answers | {"private_key": wrong, "public_url": app.url})).keys() == {
            "private_key"
        }
    github.fail("GET /app", 401)
    page = client.post(link, data=answers)
    assert "does not accept this App ID" in problems(page)["app_id"]

    page = client.post(link, data=answers)
    assert "did not lead back to this server" in problems(page)["public_url"]
    assert f"grant checks: write; set the webhook URL to {elsewhere}/webhook" in problems(page)["app_id"]
    assert client.get(f"{app.url}/readyz").status_code == 503

    page = client.post(link, data=answers | {"despite": attribute(page, 'name="despite" value')})
    assert "Keeneye is not ready yet" in page.text
    assert "The App does not ask for <code>checks: write</code>" in page.text
    assert repositories(app) == {repo.full_name}
    stored = json.loads((Path(app.env["KEENEYE_DATA_DIR"]) / "credentials.json").read_text())
    assert stored.keys() == {"public_url", "github_api_url", "private_key", "webhook_secret"}

    github.fail("GET /app/installations", 403)
    assert "keeneye doctor" in client.get(f"{app.url}/setup/installed").text
    asked = len(github.calls_to("GET /app/installations"))
    assert [app.request("GET", path).status_code for path in ("/setup/install", "/setup/installed")] == [303, 303]
    assert len(github.calls_to("GET /app/installations")) == asked


@dataclass
class Visit:
    """Set-up in this process, where the disk can be broken under it."""

    settings: Settings
    browser: TestClient
    link: str

    def go_to_github(self, client, public_url, owner=""):
        answers = {"public_url": public_url, "owner": owner}
        warned = self.browser.post(self.link, data=answers, follow_redirects=True)
        answers["despite"] = attribute(warned, 'name="despite" value')
        return create_on_github(client, self.browser.post(self.link, data=answers, follow_redirects=True))

    @property
    def stored(self):
        return json.loads(self.settings.credentials_file.read_text())


@pytest.fixture
def visit(github, model, monkeypatch, tmp_path):
    async def migrate(settings):
        async with open_database(settings):
            pass

    def begin(**variables):
        for name in APP_VARIABLES:
            monkeypatch.delenv(name, raising=False)
        fakes = model.env | {"KEENEYE_GITHUB_API_URL": github.api_url, "KEENEYE_DATA_DIR": str(tmp_path)}
        for name, value in (fakes | variables).items():
            monkeypatch.setenv(name, value)
        settings = Settings.from_environment()
        asyncio.run(migrate(settings))
        db = Database(create_async_engine(database_url(settings), poolclass=NullPool))  # each request has its own loop
        site = Starlette(routes=Wizard(settings, db, SecretStr("admin")).routes())
        origin = "https://proxy.test"
        browser = TestClient(site, origin, follow_redirects=False, headers={"Origin": origin})
        return Visit(settings, browser, f"/setup?token={(tmp_path / 'setup/token').read_text()}")

    return begin


def test_the_key_is_never_lost_or_replaced(visit, github, client, elsewhere):
    visit = visit()
    late, first, second = (visit.go_to_github(client, elsewhere, "maria") for _ in range(3))
    assert first.startswith("https://proxy.test/setup/created?")

    github.registration.codes.remove(httpx.URL(late).params["code"])
    assert "give it a new private key" in visit.browser.get(late).text
    assert visit.browser.get(late).status_code == 403

    visit.settings.credentials_file.mkdir()
    assert "the server holds the only copy" in visit.browser.get(first).text
    visit.settings.credentials_file.rmdir()
    assert visit.browser.get(first).status_code == 303
    assert visit.stored["private_key"] == github.env["KEENEYE_PRIVATE_KEY"]

    assert "Set-up is done" in visit.browser.get(second).text
    assert github.registration.codes == {httpx.URL(second).params["code"]}


def test_only_the_browser_that_finished_is_signed_in_by_a_repeat(visit, client, elsewhere):
    visit = visit()
    way_back = visit.go_to_github(client, elsewhere)
    first, repeat = visit.browser.get(way_back), visit.browser.get(way_back)
    assert [answer.status_code for answer in (first, repeat)] == [303, 303]
    assert repeat.cookies[COOKIE]

    visit.browser.cookies.delete(COOKIE)
    os.utime(visit.settings.data_dir / "setup.receipt", (0, 0))
    assert visit.browser.get(way_back).status_code == 403
    os.utime(visit.settings.data_dir / "setup.receipt")
    visit.browser.cookies.clear()
    assert [visit.browser.get(way_back).status_code, visit.browser.post(visit.link).status_code] == [403, 403]


def test_a_typed_secret_is_shown_only_to_the_browser_that_typed_it(visit, github, elsewhere):
    visit, key = visit(), github.env["KEENEYE_PRIVATE_KEY"]
    link, draft = f"{visit.link}&app=existing", visit.link.replace("/setup", "/setup/draft")
    visit.browser.get(link)
    assert visit.browser.post("/setup/draft?token=guess", data={"app_id": "1"}).status_code == 403
    visit.browser.post(draft, data={"app_id": APP_ID, "private_key": key, "webhook_secret": "hunter2"})
    assert "hunter2" in visit.browser.get(link).text

    visit.browser.cookies.clear()
    visit.browser.get(link)
    answers = {"public_url": elsewhere, "private_key": "", "webhook_secret": ""}
    page = visit.browser.post(link, data=answers, follow_redirects=True)
    assert ("hunter2" in page.text, "PRIVATE KEY" in page.text, str(APP_ID) in page.text) == (False, False, True)
    visit.browser.post(link, data=answers | {"despite": attribute(page, 'name="despite" value')})
    assert visit.stored["webhook_secret"] == "hunter2"
    assert visit.browser.post(draft, data={"app_id": "1"}).status_code == 403
    assert not (visit.settings.data_dir / "setup").exists()


@pytest.mark.parametrize("variables", [{}, {"KEENEYE_WEBHOOK_SECRET": '"the-operators"\n'}], ids=["none", "variable"])
def test_github_is_told_a_webhook_secret_that_it_did_not_choose(visit, github, client, elsewhere, variables):
    github.registration.gives_secret, before = bool(variables), github.webhooks.secret
    visit = visit(**variables)
    assert visit.browser.get(visit.go_to_github(client, elsewhere)).status_code == 303
    assert visit.stored["webhook_secret"] == github.webhooks.secret != before
    assert github.webhooks.secret in Settings.from_environment().webhook_secrets
    assert not variables or github.webhooks.secret == "the-operators"


def test_the_app_is_kept_when_its_secret_cannot_be_set(visit, github, client, elsewhere):
    github.registration.gives_secret, visit = False, visit()
    github.fail("PATCH /app/hook/config", 500)
    page = visit.browser.get(visit.go_to_github(client, elsewhere))
    assert 'href="/settings"' in page.text
    assert visit.stored["webhook_secret"] not in page.text


@pytest.mark.parametrize(
    ("field", "typed", "understood"),
    [
        ("github_api_url", "", "https://api.github.com"),
        ("github_api_url", "https://github.com/acme", "https://api.github.com"),
        ("github_api_url", "acme.ghe.com", "https://api.acme.ghe.com"),
        ("github_api_url", "https://git.acme.test:8443/api/v3/", "https://git.acme.test:8443/api/v3"),
        ("github_api_url", "http://git.acme.test", None),
        ("github_api_url", "https://git.acme.test; script-src *", None),
        ("public_url", " bot.acme.test/webhook ", "https://bot.acme.test"),
        ("public_url", "http://localhost:8000", None),
        ("public_url", "https://192.168.1.4", None),
        ("public_url", "https://bot.acme.test:99999", None),
    ],
)
def test_addresses_are_read_as_people_write_them(field, typed, understood):
    """Reading the form asks nothing of the network."""
    answers = {"public_url": "https://bot.acme.test", "anthropic_api_key": "key", field: typed}
    form = SetupForm(Settings(), {}, existing=False, typed=answers)
    form.read()
    assert form.errors.keys() == (set() if understood else {field})
    assert not understood or form.values[field] == understood
