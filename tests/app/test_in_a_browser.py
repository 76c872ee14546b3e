"""The whole way in Chromium: from an empty data folder to changing what the votes taught."""

import re
from itertools import product
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.model import finding
from tests.support.services import chromium
from tests.support.setup import browser_url, set_up, unconfigured

HTML = '<img src=x onerror="console.error(1)">'
NIT = finding(
    severity="minor",
    confidence=0.9,
    category="design",
    title=f"Extract the division into a helper {HTML}",
    message="The arithmetic would read better in a helper. <script>console.error(2)</script>",
)


def wait_for(app, page, text, path):
    """Opens `path` once it says `text`. Until then it is only requested, which costs less than rendering it."""

    def says_it():
        if text in " ".join(re.sub("<[^>]+>", " ", page.request.get(path).text()).split()):
            return True
        return page.wait_for_timeout(200)

    app.until(says_it, f"{path} to say {text}")
    page.goto(path)
    expect(page.get_by_text(text).first).to_be_attached()


@pytest.mark.unmigrated
def test_from_set_up_to_changing_a_lesson(stopped_app, repo, model):
    app, errors = unconfigured(stopped_app).start(), []
    model.findings = [NIT]
    with chromium() as browser:
        page = browser.new_page(base_url=browser_url(app), permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(90_000)  # on a busy machine, set-up's first import of the SDK is slow
        page.on("console", lambda message: message.type == "error" and errors.append((message.text, message.location)))
        page.on("pageerror", errors.append)

        def open_newest_review():
            page.get_by_role("link", name="Reviews", exact=True).click()
            page.locator("tbody a").first.click()

        set_up(page, app)
        wait_for(app, page, "Ready for the first review", "/")
        team = page.get_by_role("link", name=repo.full_name).get_attribute("href")

        pulls = [app.review(repo) for _ in range(3)]
        open_newest_review()
        expect(page.locator("article h3")).to_contain_text(HTML)
        expect(page.locator("article")).to_contain_text("<script>console.error(2)</script>")
        expect(page.locator("main img, main script")).to_have_count(0)

        for pull in pulls:
            pull.threads[0].react("👎")
        wait_for(app, page, "Evidence: 3 voted down", team)
        assert app.review(repo).threads == []
        open_newest_review()
        expect(page.get_by_role("heading", name="Silent, because its only finding was suppressed")).to_be_visible()
        review = page.url
        page.get_by_role("link", name="See this lesson").click()
        expect(page.locator("#lessons h3")).to_contain_text(HTML)
        expect(page.locator("main img, main script")).to_have_count(0)
        expect(page.get_by_text("Silenced: 1 finding")).to_be_visible()

        page.get_by_text("Edit", exact=True).click()
        page.get_by_label("What the team does not want").fill("Leave short arithmetic inline.")
        page.get_by_label("Paths").fill("billing/\n*.py")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#lessons h3")).to_have_text("Active Leave short arithmetic inline.")

        page.set_viewport_size({"width": 360, "height": 700})
        for path in (review, "/", team):
            page.goto(path)
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == 360, f"{path} is wider than a phone"
            expect(page.get_by_role("columnheader", name="Cost")).to_be_visible()
        expect(page.get_by_role("columnheader", name="Precision")).to_be_visible()
        page.reload()
        page.get_by_text("Values").first.press("Enter")
        expect(page.get_by_role("listitem").filter(has_text="4 reviews, 3 with findings")).to_be_visible()

        page.get_by_role("button", name="Switch off").press("Enter")
        expect(page.get_by_role("button", name="Switch on")).to_be_visible()
        assert len(app.review(repo).threads) == 1
        stats = app.keeneye("stats", "--team", repo.full_name, "--format", "json", exits=0).json
        assert (stats["precision"]["dismissed"], stats["suggested_exemplars"]) == (3, [])

        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("/login")
        page.goto(team)
        page.get_by_text("Use the admin token").click()
        page.get_by_label("Admin token").fill(Path(app.env["KEENEYE_DATA_DIR"], "admin-token").read_text().strip())
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Switch on").click()
        expect(page.get_by_role("button", name="Switch off")).to_be_visible()
        assert app.review(repo).threads == []

        page.get_by_text("Turn it into an exemplar").click()
        page.context.route("**/new/main?*", lambda route: route.fulfill(body="GitHub's editor"))
        page.get_by_role("link", name="Create review-exemplars.yaml").click()
        page.wait_for_url("**/new/main?*")
        filled = httpx.URL(page.url).params
        page.goto(team)
        assert page.evaluate("navigator.clipboard.readText()") == filled["value"]
        repo.commit({filled["filename"]: filled["value"]})
        app.review(repo)
        wait_for(app, page, "Its reviews follow 1 exemplar besides", team)
        expect(page.get_by_text("Turn it into an exemplar")).to_have_count(0)
    assert errors == []


def test_two_people_sign_in_with_github_and_each_has_only_their_own_repository(stopped_app, github, model):
    stopped_app.env |= github.oauth.enable(browser_url(stopped_app)) | {"KEENEYE_POLL_SECONDS": "2"}
    app, model.findings = stopped_app.start(), [finding(confidence=0.3)]
    repos = {"ana": github.create_repo(), "ben": github.create_repo(owner="globex")}
    links, pages, pulls, teams, costs = {}, {}, {}, {}, {}
    for login, repo in repos.items():
        repo.grant(login, "write")
        links[login] = app.review(repo, title=f"A change for {login}").check.details_url

    with chromium() as browser:
        for login, repo in repos.items():
            page = pages[login] = browser.new_page(base_url=browser_url(app))
            page.goto(links[login])
            page.get_by_role("link", name="Sign in with GitHub").click()
            page.get_by_label("Username").fill(login)
            page.get_by_role("button", name="Authorize").click()
            expect(page.get_by_role("heading", name=f"A change for {login}")).to_be_visible()
            assert page.url == links[login]
            page.get_by_role("link", name="See where the pull request stands").click()
            page.wait_for_url("/pulls/*")
            pulls[login], costs[login] = page.url, page.locator("tfoot td").inner_text()
            page.get_by_role("link", name=repo.full_name).click()
            page.wait_for_url("/repositories/*")
            teams[login] = page.url

        for login, other, periods in (("ana", "ben", ["period=7d"]), ("ben", "ana", ["period=90d", ""])):
            page = pages[login]
            for query, path in product(periods, ("/repositories", "/reviews", "/")):
                page.goto(f"{path}?{query}")
                expect(page.locator("main")).to_contain_text(repos[login].full_name)
                assert repos[other].full_name not in page.content()
                figures = page.locator(".figure, .headline strong").filter(has_text="$")
                assert set(figures.all_inner_texts()) == {costs[login]}
            expect(page.locator(".headline").first).to_have_text("1 0 with findings")
            their_reviews = f"/reviews?period=7d&repository={teams[other].rpartition('/')[2]}"
            for address in (links[other], pulls[other], teams[other], their_reviews):
                theirs, missing = page.request.get(address), page.request.get(f"{address}999")
                assert (theirs.status, theirs.text()) == (404, missing.text())
            assert page.request.get("/jobs").status == 403

        (ana, ben), hidden = pages.values(), repos["ana"].full_name
        for sought, found in (("#1", 1), (f"{hidden}#1", 0), (f"https://github.com/{hidden}/pull/1", 0)):
            ben.goto(f"/reviews?{urlencode({'q': sought})}")
            expect(ben.locator("tbody tr")).to_have_count(found)
            expect(ben.get_by_text("No review matches")).to_have_count(1 - found)
        for action in (f"{links['ana']}/mark", f"{teams['ana']}/undo"):
            ben.goto(pulls["ben"])
            mark = ben.get_by_role("button", name="Mark as real")
            mark.evaluate("(button, action) => button.form.action = action", action)
            mark.click()
            expect(ben.get_by_text("There is no such")).to_be_visible()

        ana.goto(links["ana"])
        ana.get_by_role("button", name="Mark as real").click()
        expect(ana.get_by_role("button", name="Take back")).to_be_visible()
        ben.goto(links["ben"])
        expect(ben.get_by_role("button", name="Mark as real")).to_be_visible()

        github.oauth.revoke("ben")
        ben.reload()
        expect(ben.get_by_role("link", name="Sign in with GitHub")).to_be_visible()
    assert not any(token.access in app.log for token in github.oauth.issued)
