"""Signing in with GitHub, over HTTP. tests/app/test_in_a_browser.py has two people do it in Chromium."""

import asyncio
import html
import inspect
import logging
import math
import re
from contextlib import AsyncExitStack
from datetime import timedelta

import httpx
import pytest
from pydantic import SecretStr
from sqlalchemy import update
from starlette.routing import Route

from bot.domain.events import Event
from bot.domain.finding import Stage
from bot.domain.report import OrganisationStatus, PolicyStatus
from bot.domain.tasks import RepositoryRef, ReviewPull
from bot.learning.lessons import Lesson
from bot.policy.config import OrganisationConfig
from bot.policy.organisation import Organisation
from bot.settings import Settings
from bot.store import (
    event_log,
    lessons,
    pulls,
    queue,
    reports,
    repositories,
    retention,
    review_runs,
    spending,
    tables,
)
from bot.store.database import now
from bot.web.app import create_app
from bot.web.dashboard import overview
from bot.web.dashboard.guard import DashboardRole, Guard
from bot.web.dashboard.session import COOKIE, MAX_ACCESS_AGE, RECHECK_AFTER, Session
from tests.support.past import history
from tests.support.schema import open_migrated
from tests.support.stored import everything, places_of
from tests.web.test_dashboard import FOUND, READ, TOKEN, bearer, browser, form_of, on_sqlite, press, sign_in, words

OPEN_TO_ALL = {"/healthz", "/readyz", "/v1/openapi.json", "/static", "/login", "/login/github", "/logout"}
TOKEN_ROUTE = "POST .*/login/oauth/access_token"


class Site:
    """Keeneye's pages on one database. Each browser talks to a server of its own."""

    def __init__(self, settings, db, github, stack):
        self.settings, self.db, self.github, self._stack = settings, db, github, stack

    async def browser(self, **changed):
        app = create_app(self.settings.model_copy(update=changed), self.db, lambda: None)
        return await self._stack.enter_async_context(browser(app))

    async def authorize(self, http, login, path="/", **choice):
        """Follows a link to GitHub, and returns the address that GitHub sends the browser back to."""
        page = await http.get(path, follow_redirects=True)
        leaving = await http.get(html.unescape(re.search(r'href="([^"]+)">Sign in with GitHub', page.text)[1]))
        async with httpx.AsyncClient(trust_env=False, verify=False) as outside:
            return (await outside.post(leaving.headers["location"], data={"login": login} | choice)).headers["location"]

    async def signed_in(self, login):
        http = await self.browser()
        assert (await http.get(await self.authorize(http, login))).status_code == 303
        return http

    async def age(self, http, by):
        """As if that much more time had passed since GitHub was asked about this browser's user."""
        session = Session(self.db, http.cookies[COOKIE])
        contents = session.decrypt(await session.read())
        account = contents.user.account.model_copy(update={"checked_at": contents.user.account.checked_at - by})
        await session.save(contents.model_copy(update={"user": contents.user.model_copy(update={"account": account})}))

    async def fill(self, repo):
        """Gives a repository a review, a lesson, spend and a failed job. Its id here and its review's are equal."""
        ref = RepositoryRef(github_id=repo.id, name=repo.full_name, installation_id=repo.installation.id)
        report = READ.but(suppressed=(FOUND.suppress(Stage.THRESHOLD, "It resembles 3 findings."),))
        async with self.db.write() as tx:
            team = (await repositories.get_or_create(tx, ref)).id
            begun = await review_runs.begin(tx, (await pulls.get_or_create(tx, team, 1)).id, 1, "c0ffee0" * 5, "main")
            await review_runs.amend(tx, begun, finished_at=None, report=report)
            past = [Event.model_validate(each | {"timestamp": now()}) for each in history(["noise"] * 6)]
            await event_log.append(tx, team, past)
            await lessons.replace(tx, team, [Lesson(id=f"lesson-{team}", sentence="No helpers.")])
            await spending.reserve(tx, team, 1, 7.0 * team, outsider=False)
            await queue.add(tx, repo.full_name, ReviewPull(repository=ref, number=1))
            [ticket] = await queue.due(tx, 1)
            await queue.finish(tx, await queue.claim(tx, ticket, 60), "It failed.")

    def requests(self, number):
        """Every method of every route, as (its pattern, the method, its path with this number for each id)."""
        for route in create_app(self.settings, self.db, lambda: None).routes:
            for method in sorted(route.methods - {"HEAD"}) if isinstance(route, Route) else ["GET"]:
                yield route.path, method, re.sub(r"\{.*?\}", str(number), route.path)


@pytest.fixture
async def site(database_url, tmp_path, github, repo, monkeypatch):
    for name, value in (github.env | github.oauth.enable("https://keeneye.test")).items():
        monkeypatch.setenv(name, value)
    settings = Settings(database_url=database_url, data_dir=tmp_path, admin_token=TOKEN)
    async with open_migrated(settings) as db, AsyncExitStack() as stack:
        site = Site(settings, db, github, stack)
        await site.fill(repo)
        repo.grant("rita", "read")
        yield site


async def csrf(http):
    return (await form_of(http, "/", "Sign out"))["data"]


async def is_signed_out(http):
    return (await http.get("/")).headers.get("location") == "/login"


@on_sqlite
async def test_every_route_is_closed_to_a_stranger(site):
    stranger = await site.browser()
    for pattern, method, path in site.requests(1):
        if pattern not in OPEN_TO_ALL:
            answer = await stranger.request(method, path)
            turned_away = answer.status_code == 303 and re.match(r"/(login|$)", answer.headers["location"])
            assert turned_away or answer.status_code in (401, 403), f"{method} {path}"


async def test_no_route_tells_that_another_repository_exists_or_changes_it(site, github):
    devi = await site.signed_in("devi")
    form = await csrf(devi) | {"rule": "design", "finding": "f1"}

    async def answers():
        asked = [(method, path) for number in (1, 2) for _, method, path in site.requests(number) if method == "GET"]
        asked += [(method, path) for _, method, path in site.requests(2) if method == "POST"]
        asked += [
            ("GET", f"{path}?q={q}")
            for path in ("/reviews", "/repositories")
            for q in ("globex", "1", "globex/shop%231")
        ]
        asked += [("GET", "/reviews?period=7d")]
        seen = {}
        for method, path in [*asked, ("GET", "/reviews?repository=2")]:
            if path not in OPEN_TO_ALL:
                answer = await devi.request(method, path, data=form if method == "POST" else None)
                seen[method, path] = answer.status_code, answer.headers.get("location"), answer.text
        return seen

    before = await answers()
    hidden = github.create_repo(owner="globex")
    hidden.grant("devi", "none")
    await site.fill(hidden)
    async with site.db.write() as tx:
        await repositories.get_or_create_team(tx, "events/only")
    await site.age(devi, RECHECK_AFTER)
    assert "Spend Last 30 days $7.00" in await words(devi, "/")
    stored = await everything(site.db)

    assert await answers() == before
    assert await everything(site.db) == stored
    assert before["GET", "/reviews/1"][0] == 200
    assert "Spend Last 30 days $21.00" in await words(await site.signed_in("maria"), "/")


@on_sqlite
async def test_a_reader_is_offered_no_form_and_can_send_none(site):
    rita = await site.signed_in("rita")
    form, stored = await csrf(rita) | {"rule": "design", "finding": "f1"}, await everything(site.db)
    for pattern, method, path in site.requests(1):
        if pattern not in OPEN_TO_ALL:
            answer = await rita.request(method, path, data=form if method == "POST" else None)
            assert method == "GET" or answer.status_code in (401, 403), path
            assert set(re.findall('method="post" action="(/[^"]+)"', answer.text)) <= {"/logout", "/login"}, path
    assert await everything(site.db) == stored


@on_sqlite
async def test_a_writer_marks_in_their_own_name_and_jobs_and_settings_stay_with_the_admin(site):
    maria, admin = await site.signed_in("maria"), await site.browser()
    await sign_in(admin)
    await press(maria, "/reviews/1", "Mark as real")
    assert await places_of("dashboard user maria", site.db) >= {"events.payload"}
    await press(admin, "/reviews/1", "Take back")
    assert "Marked as real" not in await words(maria, "/reviews/1")

    for path, part in (("/", "Workers"), ("/", "Jobs")):
        assert part in await words(admin, path)
        assert part not in await words(maria, path)
    retry = await form_of(admin, "/jobs", "Retry")
    assert (await maria.post(retry["url"], data=await csrf(maria))).status_code == 403
    paths = "/jobs", "/metrics", "/v1/calibration/acme/shop", "/setup/install", "/setup/installed"
    assert [(await maria.get(path)).status_code for path in paths] == [403, 401, 401, 303, 303]


@on_sqlite
async def test_a_writers_own_form_does_not_reach_the_lesson_of_a_repository_that_they_only_read(site, github):
    other = github.create_repo()
    other.grant("devi", "read")
    await site.fill(other)
    devi = await site.signed_in("devi")
    assert "No helpers." in await words(devi, "/repositories/2")
    for button in ("Switch off", "Save"):
        form = await form_of(devi, "/repositories/1", button)
        own = form["data"] | {"sentence": "Changed."}
        theirs = own | {"lesson": "lesson-2"}
        attempts = (form["url"], own), (form["url"], theirs), (form["url"].replace("/1/", "/2/"), theirs)
        assert [(await devi.post(url, data=data)).status_code for url, data in attempts] == [303, 404, 403]
    async with site.db.read() as tx:
        left = [(each.sentence, each.off) for team in (1, 2) for each in await lessons.stored(tx, team)]
    assert left == [("Changed.", True), ("No helpers.", False)]


@on_sqlite
@pytest.mark.parametrize("withheld", [True, False, None])
async def test_a_reader_sees_the_policy_but_no_word_that_the_organisation_keeps_private(site, repo, withheld):
    ref = RepositoryRef(github_id=repo.id, name=repo.full_name, installation_id=repo.installation.id)
    config = OrganisationConfig(fail_on="major", ignore=["unannounced/"])
    async with site.db.write() as tx:
        await repositories.save_organisation(tx, ref, Organisation(name="acme/.keeneye", config=config))
        if withheld is not None:
            policy = PolicyStatus(organisation=OrganisationStatus(name="acme/.keeneye", withheld=withheld))
            await review_runs.amend(tx, await review_runs.latest(tx, 1), report=READ.but(policy=policy), patches={})
    rita, admin = await site.signed_in("rita"), await site.browser()
    await sign_in(admin)

    page = await words(rita, "/repositories/1")
    assert "fail_on major the organisation" in page
    assert ("unannounced" in page) == (withheld is False)
    assert "unannounced" in await words(admin, "/repositories/1")


def test_a_route_or_a_listing_cannot_be_written_without_its_guard():
    guard = Guard(None, None)
    for add, path, role in (
        (guard.form, "/repositories/{id}/teach", DashboardRole.READER),
        (guard.form, "/teach", DashboardRole.SIGNED_IN),
        (guard.form, "/lessons/{id}", DashboardRole.WRITER),
        (guard.page, "/repositories/{id}/lessons", DashboardRole.SIGNED_IN),
    ):
        with pytest.raises(ValueError, match=re.escape(path)):
            add(path, role, overview.show_overview)
    for name, query in inspect.getmembers(reports, inspect.iscoroutinefunction):
        # `team_stats` serves the API and the command line, where a key decides the team.
        if query.__module__ == reports.__name__ and name != "team_stats" and not name.startswith("_"):
            assert inspect.signature(query).parameters["scope"].default is inspect.Parameter.empty, name


@on_sqlite
@pytest.mark.parametrize("enterprise", [True, False])
async def test_one_lands_on_the_page_that_was_asked_for_and_never_on_another_site(site, github, enterprise):
    github.enterprise = enterprise
    wanted = {"/reviews?q=%231&result=clean": "/reviews?q=%231&result=clean", "/reviews/1": "/reviews/1"}
    for other in ("//other.test", "/%5Cother.test", "https://other.test", "/%09/other.test"):
        wanted[f"/login?next={other}"] = "/"
    for path, landing in wanted.items():
        http = await site.browser(github_api_url=github.api_url)
        first_tab, _ = await site.authorize(http, "devi", path), await site.authorize(http, "devi")
        assert (await http.get(first_tab)).headers["location"] == landing


@on_sqlite
async def test_a_sign_in_that_fails_says_why_and_gives_no_session(site, github):
    http, other = await site.browser(), await site.browser()

    async def refusal(browser, address):
        answer = await browser.get(address)
        assert answer.status_code in (403, 502)
        assert await is_signed_out(browser)
        return answer.text

    assert "out of date" in await refusal(other, await site.authorize(http, "devi"))
    mine, theirs = [httpx.URL(await site.authorize(each, "devi")) for each in (http, other)]
    assert "has expired" in await refusal(http, mine.copy_set_param("code", theirs.params["code"]))
    assert "cancelled" in await refusal(http, await site.authorize(http, "devi", cancel="yes"))
    assert "sam has no access" in await refusal(http, await site.authorize(http, "sam"))
    github.fail(TOKEN_ROUTE, 502)
    assert "with 502" in await refusal(http, await site.authorize(http, "devi"))
    for change, cause in (
        ({"client_secret": SecretStr("wrong")}, "KEENEYE_CLIENT_SECRET"),
        ({"allowed_owners": frozenset({"globex"})}, "devi has no access"),
    ):
        changed = await site.browser(**change)
        assert cause in await refusal(changed, await site.authorize(changed, "devi"))


@on_sqlite
async def test_lost_access_ends_at_the_next_check(site, github, repo):
    dormant = github.create_repo(owner="globex")
    await site.fill(dormant)
    devi = await site.signed_in("devi")
    mark, asked = await form_of(devi, "/reviews/1", "Mark as real"), len(github.calls)
    assert (await devi.get("/reviews/2")).status_code == 200
    assert len(github.calls) == asked

    repo.grant("devi", "triage")
    dormant.installation.suspend()
    await site.age(devi, RECHECK_AFTER)
    assert (await devi.post(**mark)).status_code == 403
    assert [(await devi.get(f"/reviews/{number}")).status_code for number in (1, 2)] == [200, 404]

    repo.grant("devi", "none")
    await site.age(devi, RECHECK_AFTER)
    assert (await devi.get("/reviews/1")).status_code == 404
    assert "No repositories yet" in await words(devi, "/")


@on_sqlite
async def test_revoking_ends_every_session_at_once_or_without_the_webhook_at_the_next_check(site, github):
    laptop, phone, rita = [await site.signed_in(login) for login in ("devi", "devi", "rita")]
    revoked = github.oauth.revoke("devi")
    assert (await rita.post("/webhook", content=revoked.body, headers=revoked.headers)).status_code == 200
    assert [await is_signed_out(each) for each in (laptop, phone, rita)] == [True, True, False]

    github.oauth.revoke("rita")
    await site.age(rita, RECHECK_AFTER)
    assert await is_signed_out(rita)
    assert (await everything(site.db))["sessions"] == []


async def test_servers_refresh_a_token_once_between_them_and_a_refused_refresh_signs_out(site, github):
    github.oauth.lifetime = 60
    devi, servers = await site.signed_in("devi"), [await site.browser() for _ in range(4)]
    for server in servers:
        server.cookies = devi.cookies
    await site.age(devi, MAX_ACCESS_AGE)

    answers = await asyncio.gather(*(server.get("/reviews/1") for server in servers))
    assert [answer.status_code for answer in answers] == [200] * 4
    assert [token.valid for token in github.oauth.issued] == [False, True]

    github.oauth.issued[-1].refresh = "expired"
    await site.age(devi, RECHECK_AFTER)
    assert await is_signed_out(devi)


@on_sqlite
@pytest.mark.parametrize("lifetime", [60, None])
async def test_while_github_cannot_be_asked_access_lasts_minutes_and_returns_with_it(site, github, lifetime):
    github.oauth.lifetime = lifetime
    devi, leaving = await site.signed_in("devi"), await site.signed_in("devi")
    sign_out = await form_of(leaving, "/", "Sign out")
    outage = github.fail("GET /user/installations", 429, times=math.inf)
    await site.age(devi, RECHECK_AFTER)
    assert (await devi.get("/reviews/1")).status_code == 200

    for each in (devi, leaving):
        await site.age(each, MAX_ACCESS_AGE)
    refused = await devi.get("/reviews/1")
    assert (refused.status_code, "GitHub cannot be asked" in refused.text) == (503, True)
    await leaving.post(**sign_out)
    assert len((await everything(site.db))["sessions"]) == 1
    outage.end()
    assert (await devi.get("/reviews/1")).status_code == 200


@on_sqlite
async def test_tokens_are_in_no_row_and_no_log_and_a_row_is_no_cookie(site, github, caplog):
    caplog.set_level(logging.INFO)
    github.oauth.lifetime = 60
    devi, thief = await site.signed_in("devi"), await site.browser()
    await site.age(devi, RECHECK_AFTER)
    await words(devi, "/")
    for secret in (devi.cookies[COOKIE], *(each for it in github.oauth.issued for each in (it.access, it.refresh))):
        assert not await places_of(secret, site.db)
        assert secret not in caplog.text
    [row] = (await everything(site.db))["sessions"]
    for value in row.values():
        assert (await thief.get("/", headers={"Cookie": f"{COOKIE}={value}"})).status_code == 303


@on_sqlite
async def test_a_session_ends_with_its_time_or_its_app_but_not_with_the_admin_token(site):
    for change, ends in (
        ({"admin_token": SecretStr("new")}, False),
        ({"client_secret": None}, True),
        ({"github_api_url": f"{site.github.url}/other"}, True),
    ):
        later = await site.browser(**change)
        later.cookies = (await site.signed_in("devi")).cookies
        assert await is_signed_out(later) == ends

    old = await site.signed_in("devi")
    async with site.db.write() as tx:
        await tx.execute(update(tables.sessions).values(expires_at=now() - timedelta(seconds=1)))
    assert await is_signed_out(old)
    new, sweep = await site.signed_in("devi"), retention.session_sweep()
    async with site.db.write() as tx:
        await sweep.clear(tx, (await tx.execute(sweep.find)).all())
    assert len((await everything(site.db))["sessions"]) == 1
    assert not await is_signed_out(new)


@on_sqlite
async def test_an_app_without_a_client_secret_is_told_how_to_add_one(site):
    http = await site.browser(client_id=None, client_secret=None, dashboard_url="https://inside.test")
    pages = [await words(http, "/login"), await words(http, "/login/github")]
    http.headers.update(bearer(TOKEN))
    for page in (*pages, await words(http, "/")):
        assert "callback URL https://inside.test/login/github/callback" in page
        assert "Enter both under Settings" in page
