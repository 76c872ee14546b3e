"""A new admin's mistakes in set-up, and changing the keys afterwards, in Chromium."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.app.test_in_a_browser import wait_for
from tests.support.app import Backend, only_on
from tests.support.github.records import APP_ID, CLIENT_ID, CLIENT_SECRET
from tests.support.processes import free_port
from tests.support.server import Server
from tests.support.services import chromium
from tests.support.setup import browser_url, set_up, setup_link, unconfigured

KEY = "Anthropic API key"


@pytest.fixture
def github_server():
    """Out of the sight of the shared apps, which would replay the failed deliveries."""
    with Server() as server:
        yield server


@pytest.fixture
def browser(stopped_app):
    """One profile, whose tabs share their cookies."""
    with chromium() as program:
        profile = program.new_context(base_url=browser_url(stopped_app))
        profile.set_default_timeout(90_000)  # on a busy machine, the first import of the SDK is slow
        yield profile


def press(page, name):
    page.get_by_role("button", name=name).click()
    page.wait_for_load_state()


def fill(page, answers):
    for label, text in answers.items():
        page.get_by_label(label).first.fill(text)


def typed(page, labels):
    return {label: page.get_by_label(label).first.input_value() for label in labels}


def save(page, answers):
    """On the Settings page. Returns all that it then says."""
    page.goto("/settings")
    fill(page, answers)
    press(page, "Check and save")
    return page.locator("main").inner_text()


def dead_url():
    return f"http://127.0.0.1:{free_port()}"


@pytest.mark.unmigrated
def test_no_mistake_in_set_up_loses_anything(stopped_app, browser, github, repo, model):
    github.webhooks.listed, model.workspaces = True, ("wrkspc_shop",)
    repo.installation.permissions["checks"] = "read"
    app, page = unconfigured(stopped_app).start(), browser.new_page()
    link, data = setup_link(app), Path(app.env["KEENEYE_DATA_DIR"])
    answers = {"Public URL": dead_url(), "Account or organisation": "acme", KEY: model.api_key}

    # The tab is closed before any button is pressed.
    page.goto(link)
    fill(page, answers)
    page.close()
    page = browser.new_page()
    app.until(lambda: page.goto(link) and typed(page, answers) == answers, "the form to be filled in again")

    # A look at the other form.
    fill(page, {"Account or organisation": "@acme"})
    answers["Account or organisation"] = "@acme"
    press(page, "use an existing App")
    assert typed(page, [KEY]) == {KEY: model.api_key}
    press(page, "create a new one")
    assert typed(page, answers) == answers

    # The key needs a workspace, and the address is dead. A reload and Back keep both.
    page.get_by_label(KEY).press("Enter")
    expect(page.locator("#anthropic_workspace_id-problem")).to_contain_text("Set this field to the ID", timeout=90_000)
    page.reload()
    fill(page, workspace := {"Workspace ID": "wrkspc_shop"})
    answers |= workspace
    press(page, "Check and continue")
    expect(page.locator("#public_url-problem")).to_contain_text(answers["Public URL"])

    # Going on covers only the warning that was shown.
    answers["Public URL"] = dead_url()
    fill(page, answers)
    press(page, "Go on anyway")
    expect(page.locator("#public_url-problem")).to_contain_text(answers["Public URL"])
    press(page, "Go on anyway")
    expect(page.get_by_role("heading", name="Create the App on GitHub")).to_be_visible()
    page.go_back()
    assert typed(page, answers) == answers
    press(page, "Check and continue")
    press(page, "Go on anyway")

    # Back from GitHub, and starting again.
    press(page, "Continue to GitHub")
    page.go_back()
    page.get_by_role("link", name="Start again").click()
    assert typed(page, answers) == answers
    for button in ("Check and continue", "Go on anyway", "Continue to GitHub"):
        press(page, button)

    # A reload while the last step is under way, so that its first answer is never seen.
    conversion = github.hang("POST /app-manifests/.*")
    with page.expect_request("**/setup/created?*") as way_back:
        page.get_by_role("button", name="Create GitHub App").click(no_wait_after=True)
    conversion.wait_until_reached()
    page.close()
    conversion.release()
    page = browser.new_page()
    page.goto(way_back.value.url)
    page.get_by_role("link", name="Install on GitHub").click()
    press(page, "Install")
    expect(page.get_by_role("heading", name="Keeneye is not ready yet")).to_be_visible()
    expect(page.locator("main")).to_contain_text("acme has not accepted checks: write")
    assert page.goto(way_back.value.url).status == 200
    assert not list(data.glob("setup/*"))

    # The dead address shows on the dashboard, and is corrected there and on GitHub at once.
    assert repo.installation.grant(checks="write").status is None
    page.goto("/setup/installed")
    wait_for(app, page, "Webhooks do not arrive", "/")
    expect(page.get_by_text("Ready for the first review")).to_have_count(0)
    assert "Saved the public URL" in save(page, {"Public URL": app.url})
    assert github.webhooks.config["url"] == f"{app.url}/webhook"
    page.get_by_role("link", name="Repositories").click()
    page.get_by_role("link", name="Install the App").click()
    expect(page.get_by_role("heading", name="Keeneye is ready")).to_be_visible()

    assert app.review(repo).threads
    assert model.api_key not in app.log


def test_an_existing_app_with_a_wrong_secret_and_a_second_click(stopped_app, browser, github, repo, model):
    app, page = unconfigured(stopped_app).start(), browser.new_page()
    github.webhooks.config["url"] = f"{app.url}/webhook"
    page.goto(setup_link(app))
    fill(page, {"Public URL": app.url, KEY: model.api_key})
    press(page, "use an existing App")
    fill(page, {"App ID": str(APP_ID), "Private key": github.env["KEENEYE_PRIVATE_KEY"], "Webhook secret": "mistyped"})

    first = github.hang("GET /app")
    page.evaluate("""() => {
        const button = document.querySelector(".choices button");
        setTimeout(() => button.click(), 0);
        setTimeout(() => button.click(), 1000);
    }""")
    first.wait_until_reached()
    expect(page.get_by_role("heading", name="Keeneye is ready")).to_be_visible(timeout=90_000)
    first.release()

    refused = github.webhooks.send("ping", {})
    assert refused.status == 401
    wait_for(app, page, "Webhooks are refused", "/")
    assert f"{refused.headers['X-GitHub-Delivery']}' was refused for its signature" in app.log
    assert "must equal the webhook secret on the Settings page" in app.log
    page.set_viewport_size({"width": 360, "height": 700})
    said = save(page, {"Webhook secret": "a-new-secret-for-both-sides"})
    assert page.evaluate("document.documentElement.scrollWidth") == 360, "the page is wider than a phone"
    assert ("Saved the webhook secret" in said, "Webhooks are refused" in said) == (True, False)
    assert github.webhooks.secret == "a-new-secret-for-both-sides"
    assert app.review(repo).threads


@only_on(Backend("arq", "postgres"))
def test_keys_are_rotated_from_the_settings_page_without_a_restart(stopped_app, browser, github, repo, model):
    app, page = unconfigured(stopped_app).start(), browser.new_page()
    processes, file = app.processes, Path(app.env["KEENEYE_DATA_DIR"], "credentials.json")
    set_up(page, app)
    assert app.review(repo).threads
    old, before = model.api_key, file.read_text()

    said = save(page, {KEY: "sk-ant-mistyped", "Client secret": "mistyped"})
    assert "rejected the key. Copy it again" in said
    assert "does not accept this client ID with this secret" in said
    assert (typed(page, [KEY]), file.read_text()) == ({KEY: "sk-ant-mistyped"}, before)

    model.api_key, private_key = "sk-ant-the-key-that-replaces-the-first", github.registration.generate_key()
    halted = app.review(repo)
    page.goto("/settings")
    assert "1 review halted" in page.locator("main").inner_text()
    said = save(page, {KEY: model.api_key, "Private key": private_key})
    app.until(lambda: halted.check.title == "1 major finding", "the halted review to go on")
    assert "Saved the Anthropic API key, the private key" in said
    assert not any(secret in page.content() for secret in (model.api_key, CLIENT_SECRET, private_key[40:90]))
    del github.registration.keys[0]
    github.tokens.expire()
    assert app.review(repo).threads
    assert "every check passed" in save(page, {})
    assert json.loads(file.read_text())["client_id"] == CLIENT_ID

    # A comma goes missing in an edit by hand.
    good = file.read_text()
    file.write_text(good.replace(",", "", 1))
    assert app.review(repo).threads
    assert "is not valid JSON at line 3" in save(page, {"Webhook secret": "not-to-be-sent"})
    assert github.webhooks.secret != "not-to-be-sent"
    file.write_text(good)

    # The doctor sees the same keys as the worker, unless a variable gives it another.
    checks = app.keeneye("doctor", "--format", "json", exits=0).json["checks"]
    assert {each["status"] for each in checks if each["check"] in ("keys in use", "public url")} == {"ok"}
    model.api_key = "sk-ant-a-key-that-only-the-doctor-has"
    outcome = app.keeneye("doctor", "--format", "json", env={"ANTHROPIC_API_KEY": model.api_key}, exits=1)
    [failure] = [each for each in outcome.json["checks"] if each["status"] == "failed"]
    assert "ANTHROPIC_API_KEY, is not in use by 1 running worker" in failure["detail"]

    assert app.processes == processes
    assert not any(key in app.log for key in (old, "sk-ant-the-key-that", private_key[40:90]))
