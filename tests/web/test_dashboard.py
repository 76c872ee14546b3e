"""The dashboard over HTTP. tests/app/test_in_a_browser.py drives it in Chromium."""

import html
import os
import re
import time
from datetime import timedelta
from unittest.mock import patch

import httpx
import pytest
from sqlalchemy import select, update

from bot.domain import phrases
from bot.domain.events import Event
from bot.domain.finding import Finding, Severity, Stage
from bot.domain.report import Coverage, KeyFile, PolicyStatus, Report, Usage
from bot.domain.stats import calendar_months
from bot.domain.tasks import RepositoryRef, ReviewPull
from bot.policy.config import Config, OrganisationConfig
from bot.policy.exemplars import draft_exemplar
from bot.policy.files import parse_policy_files
from bot.policy.organisation import Organisation
from bot.settings import Settings
from bot.store import (
    auth,
    event_log,
    learning,
    lessons,
    pulls,
    queue,
    repositories,
    retention,
    review_runs,
    spending,
    tables,
)
from bot.store.database import now
from bot.web.access import MAX_ADDRESSES, MAX_ATTEMPTS, WINDOW_SECONDS, LoginThrottle, TooManyAttemptsError
from bot.web.app import create_app
from bot.web.dashboard.request import MAX_FORM_BYTES, PAGE_SIZE
from tests.support.lessons import lessons_of, silencing, write_lessons
from tests.support.past import NIT, history
from tests.support.schema import open_migrated

TOKEN = "0123456789abcdef" * 2
SHOP = RepositoryRef(github_id=7, name="acme/shop", installation_id=1)
FOUND = Finding(id="f1", file="shop/cart.py", line=3, quote="return due // months", **NIT)
READ = Report(verdict="pass", coverage=Coverage(reviewed=("shop/cart.py",)), usage=Usage(calls=1, dollars=0.25))
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def settings(database_url, tmp_path, model):
    with patch.dict(os.environ, model.env, clear=True):
        return Settings(database_url=database_url, data_dir=tmp_path, admin_token=TOKEN)


@pytest.fixture
async def db(settings):
    async with open_migrated(settings) as database:
        async with database.write() as tx:
            await repositories.get_or_create(tx, SHOP)
        yield database


@pytest.fixture
def woken():
    return []


@pytest.fixture
async def admin(settings, db, woken):
    async with browser(create_app(settings, db, lambda: woken.append(True))) as http:
        await sign_in(http)
        yield http


def browser(site, address="192.0.2.1"):
    transport = httpx.ASGITransport(site, client=(address, 1))
    return httpx.AsyncClient(transport=transport, base_url="https://keeneye.test")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def fields(form):
    sent = {}
    for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form):
        sent.setdefault(name, []).append(html.unescape(value))
    return sent


async def sign_in(http, token=TOKEN, **query):
    return await http.post("/login", params=query, data=fields((await http.get("/login")).text) | {"token": token})


async def form_of(http, path, button, number=0):
    forms = re.findall(r'<form method="post" action="([^"]+)"(.*?)</form>', (await http.get(path)).text, re.DOTALL)
    return [{"url": action, "data": fields(form)} for action, form in forms if f">{button}</button>" in form][number]


async def press(http, path, button, number=0):
    assert (await http.post(**await form_of(http, path, button, number))).status_code == 303


async def words(http, path):
    response = await http.get(path)
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())


async def add_round(db, number, **state):
    async with db.write() as tx:
        begun = await review_runs.begin(tx, (await pulls.get_or_create(tx, 1, number)).id, 1, "c0ffee0" * 5, "main")
        await review_runs.amend(tx, begun, finished_at=None, **state)
    return f"/reviews/{begun.id}"


async def teach(db, past):
    async with db.write() as tx:
        await event_log.append(tx, 1, [Event.model_validate(event) for event in past])


@on_sqlite
async def test_only_the_admin_gets_in_and_only_through_our_own_forms(settings, db):
    site = create_app(settings, db, lambda: None)
    async with browser(site) as http, browser(site) as other:
        for path in ("/", "/repositories", "/repositories/1", "/reviews", "/reviews/1", "/pulls/1", "/jobs"):
            assert (await http.get(path)).headers["location"].startswith("/login")
            assert (await http.get(path, headers=bearer("wrong"))).status_code == 401
        assert "acme/shop" in (await http.get("/", headers=bearer(TOKEN))).text
        assert (await http.post("/login", data={"token": TOKEN})).status_code == 403
        assert "Open the set-up link" in await words(http, "/login")
        assert "not the admin token" in (await sign_in(http, "wrong")).text
        for elsewhere in ("//other.test", "/\\other.test", "https://other.test", "/\t/other.test"):
            assert (await sign_in(http, next=elsewhere)).headers["location"] == "/"
        assert (await sign_in(http, next="/?period=7d")).headers["location"] == "/?period=7d"
        entered = await sign_in(http, next="/reviews?q=%2312")
        assert entered.headers["location"] == "/reviews?q=%2312"
        assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(entered.headers["set-cookie"].split("; "))
        assert "default-src 'none'" in (await http.get("/")).headers["content-security-policy"]

        await sign_in(other)
        foreign = (await form_of(other, "/", "Sign out"))["data"]
        changes = [f"/repositories/1/{form}" for form in ("undo", "redo", "lessons/edit", "lessons/switch")]
        for path in ("/logout", *changes, "/reviews/1/mark", "/jobs/1/retry", "/jobs/1/dismiss"):
            for attempt in ({}, {"data": foreign}, {"headers": bearer(TOKEN)}):
                assert (await http.post(path, **attempt)).status_code == 403
        for path in ("/login", "/logout"):
            assert (await http.post(path, data={"csrf": "x" * MAX_FORM_BYTES})).status_code == 413

        copied = {"Cookie": f"keeneye_session={http.cookies['keeneye_session']}"}
        async with browser(create_app(settings, db, lambda: None)) as second_server:
            assert (await second_server.get("/", headers=copied)).status_code == 200
            await press(http, "/", "Sign out")
            assert (await second_server.get("/", headers=copied)).status_code == 303
        assert (await http.get("/")).status_code == 303
        async with browser(create_app(settings.model_copy(update=rotated("new")), db, lambda: None)) as later:
            later.cookies = other.cookies
            assert (await later.get("/")).status_code == 303


def rotated(token):
    return {"admin_token": Settings(admin_token=token).admin_token}


@on_sqlite
@pytest.mark.parametrize(("token", "beside_a_guesser"), [(TOKEN, 200), ("short", 429)])
async def test_guessing_is_limited_by_address(settings, db, token, beside_a_guesser):
    site = create_app(settings.model_copy(update=rotated(token)), db, lambda: None)
    async with db.write() as tx:
        _, key = await auth.create_key(tx, 1)
    paths = "/", "/metrics", "/v1/calibration/acme/shop"
    async with browser(site) as guesser, browser(site, "192.0.2.2") as elsewhere:
        for _ in range(MAX_ATTEMPTS // 4):
            assert {(await guesser.get(path, headers=bearer("wrong"))).status_code for path in paths} == {401}
            assert (await sign_in(guesser, "wrong")).status_code == 403
        assert (await sign_in(guesser, "wrong")).status_code == 429
        for path in paths:
            refused = await guesser.get(path, headers=bearer("wrong"))
            assert refused.status_code == 429
            assert 0 < int(refused.headers["retry-after"]) <= WINDOW_SECONDS
            assert (await guesser.get(path, headers=bearer(token))).status_code == beside_a_guesser
            assert (await elsewhere.get(path, headers=bearer(token))).status_code == 200
        assert (await guesser.get(paths[-1], headers=bearer(key))).status_code == 200


async def test_the_limit_ends_and_its_memory_is_bounded(monkeypatch):
    throttle, clock = LoginThrottle(), [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])

    async def exhaust():
        for number in range(MAX_ATTEMPTS):
            await throttle.check(f"2001:db8::{number}")
            await throttle.count(f"2001:db8::{number}")
        with pytest.raises(TooManyAttemptsError):
            await throttle.check("2001:db8::ffff")

    await exhaust()
    clock[0] += WINDOW_SECONDS
    await exhaust()
    for number in range(MAX_ADDRESSES):
        await throttle.count(f"client-{number}")
    await exhaust()


async def test_an_undone_threshold_is_gone_for_reviews_and_the_api_until_it_is_redone(admin, db):
    await teach(db, history(["noise"] * 12, reason="We keep it <b>inline</b>."))

    async def thresholds():
        async with db.write() as tx:
            await event_log.rebuild(tx)
            learned, remote = await learning.learned(tx, 1), await learning.calibration(tx, SHOP.name)
            assert (await learning.lesson_list(tx, 1)).review_thresholds == learned.review_thresholds
        return remote.team_thresholds["design"].suppress_below

    page = "/repositories/1"
    assert await thresholds() == 0.86
    said = await words(admin, page)
    assert "12 of the 12 rated findings under it were noise" in said
    assert "We keep it <b>inline</b>." in said

    undo = await form_of(admin, page, "Undo")
    assert [(await admin.post(**undo)).status_code for _ in range(2)] == [303, 303]
    assert await thresholds() == 0
    await press(admin, page, "Redo")
    assert await thresholds() == 0.86

    for wrong, status in (({"rule": "no\0thing"}, 404), ({}, 400)):
        assert (await admin.post(undo["url"], data={"csrf": undo["data"]["csrf"]} | wrong)).status_code == status


@on_sqlite
async def test_ratings_that_were_undone_teach_a_lesson_only_once_they_are_redone(admin, db, settings):
    await teach(db, history(["noise"] * 3))
    async with db.write() as tx:
        await learning.add_exemptions(tx, 1, learning.ExemptionKind.CASE, [f"design-{number}:0" for number in range(3)])
    await write_lessons(settings, db)
    assert "No lessons yet" in await words(admin, "/repositories/1")
    await press(admin, "/repositories/1", "Redo")
    await write_lessons(settings, db)
    assert "Active Don't say: Extract a function" in await words(admin, "/repositories/1")


async def test_a_lesson_is_shown_with_its_evidence_and_can_be_switched_and_edited(admin, db, settings):
    await teach(db, history(["noise"] * 3, reason="We keep it <b>inline</b>.", file="shop/<i>.py"))
    page = "/repositories/1"
    assert "3 new votes will be read" in await words(admin, page)
    await write_lessons(settings, db)
    [lesson] = await lessons_of(db)
    await teach(db, [silencing(lesson.id, "Make it a <u>helper</u>", number=12)])
    said = await words(admin, page)
    assert f"Active Don't say: Extract a function All files · {lesson.id} Switch off Evidence: 3 voted down" in said
    assert "shop/<i>.py · 2 Mar 2025 · “We keep it <b>inline</b>.”" in said
    assert "Silenced: 1 finding Make it a <u>helper</u> shop/cart.py · #12" in said
    assert 'href="https://github.com/acme/shop/pull/2"' in (await admin.get(page)).text

    off = await form_of(admin, page, "Switch off")
    assert [(await admin.post(**off)).status_code for _ in range(2)] == [303, 303]
    assert (await lessons_of(db))[0].state == "off"
    await press(admin, page, "Switch on")

    form = await form_of(admin, page, "Save")

    async def save(url=form["url"], **typed):
        return await admin.post(url, data=form["data"] | {"sentence": "Leave <b>helpers</b> be.", "paths": ""} | typed)

    for typed, cause in (({"paths": "*.{js,ts}"}, "has braces"), ({"sentence": "x" * 301}, "1 to 300 characters")):
        refused = await save(**typed)
        assert refused.status_code == 422
        assert all(part in refused.text for part in (cause, *typed.values()))
    assert [(await save(lesson="no\0ne")).status_code, (await save("/repositories/2/lessons/edit")).status_code] == [
        404
    ] * 2
    assert (await save(paths=" ./shop/ \r\n\r\n*.py\r\n")).status_code == 303
    assert f"Active Leave <b>helpers</b> be. /shop/ *.py · {lesson.id} · edited" in await words(admin, page)


@on_sqlite
@pytest.mark.parametrize("code", ['if a:\n\treturn "#\x1b"', ""], ids=["with code", "without"])
async def test_one_link_turns_a_lesson_into_an_exemplar_which_is_then_not_suggested_again(admin, db, settings, code):
    await teach(db, history(["noise"] * 3, reason="we: like it #so", code_snippet=code))
    await write_lessons(settings, db)
    async with db.write() as tx:
        await lessons.change(tx, 1, (await lessons_of(db))[0].id, lambda it: it.edit("No: helpers.", ["*.py"]))

    async def link():
        found = re.findall(r'href="([^"]*)" data-also-copies', (await admin.get("/repositories/1")).text)
        return found and httpx.URL(html.unescape(found[0]))

    new = await link()
    files = parse_policy_files({new.params["filename"]: new.params["value"].encode()})
    [exemplar] = files.exemplars
    assert (new.path, files.problems, exemplar.paths) == ("/acme/shop/new/main", (), ("*.py",))
    assert exemplar.verdict == 'No: helpers. A maintainer said: "we: like it #so"'

    policy = PolicyStatus(exemplars=("another",), exemplars_file=".github/review-exemplars.yml")
    await add_round(db, 1, report=READ.but(policy=policy), patches={})
    assert (await link()).path == "/acme/shop/edit/main/.github/review-exemplars.yml"
    await add_round(db, 2, report=READ.but(policy=policy.but(exemplars=(exemplar.id,))), patches={})
    assert not await link()
    assert "committed as an exemplar" in await words(admin, "/repositories/1")
    from_a_finding = draft_exemplar(FOUND, is_real=False, reason="")
    await add_round(db, 3, report=READ.but(policy=policy.but(exemplars=(from_a_finding.id,))), patches={})
    assert not await link()


async def test_marking_a_finding_as_real_teaches_once_and_can_be_taken_back(admin, db):
    await teach(db, history(["noise"] * 3))
    report = READ.but(suppressed=(FOUND.suppress(Stage.THRESHOLD, "It resembles 3 findings."),))
    first, again, other = [await add_round(db, number, report=report) for number in (1, 1, 2)]

    async def taught():
        async with db.write() as tx:
            await event_log.rebuild(tx)
            [profile] = await learning.rule_profiles(tx, 1)
            return profile.total_findings, profile.useful_count

    forms = [await form_of(admin, path, "Mark as real") for path in (first, first, again)]
    assert {(await admin.post(**form)).status_code for form in forms} == {303}
    assert await taught() == (4, 1)
    await press(admin, again, "Take back")
    assert await taught() == (4, 0)
    for path in (first, other):
        await press(admin, path, "Mark as real")
    assert await taught() == (5, 2)


async def test_every_silence_is_explained_and_the_figures_add_up(admin, db):
    dropped = FOUND.suppress(Stage.META_REVIEW, "The caller checks it.")
    explained = {
        "The pull request was a draft": {"skipped": "draft"},
        "has not finished": {},
        "the model found nothing": {"report": READ},
        "nothing was new": {"report": READ.but(usage=Usage())},
        "nothing to review": {"report": Report(verdict="pass")},
        "incomplete The model is away.": {"report": Report(verdict="incomplete", failures=("The model is away.",))},
        "repeats passed learning not needed meta-review suppressed second-look not reached": {
            "report": READ.but(suppressed=(dropped,))
        },
        "1 open finding": {"report": READ.but(findings=(FOUND,))},
    }
    for number, (reason, state) in enumerate(explained.items(), 1):
        assert reason in await words(admin, path := await add_round(db, number, **state))
    past = history(["useful", "useful", "useful", "noise"])
    for event, outcome in zip(past[1::2], ("merged_after_fix", "merged_unchanged"), strict=False):
        past.append(event | {"type": "outcome_observed", "payload": event["payload"] | {"outcome_type": outcome}})
    await teach(db, [event | {"timestamp": now()} for event in past])
    async with db.write() as tx:
        for team, dollars in ((1, 20), (1, 5), (await repositories.get_or_create_team(tx, "other/100%"), 1.5)):
            await spending.reserve(tx, team, 1, dollars, outsider=False)
        await tx.execute(update(tables.pulls).where(tables.pulls.c.number == number).values(closed_at=now()))
        sweep = next(retention.expiry_sweeps(now() + timedelta(days=1)))
        await sweep.clear(tx, (await tx.execute(sweep.find)).all())

    assert "The details have expired" in await words(admin, path)
    overview = await words(admin, "/")
    for figure in ("6 reviews, 1 with findings, 1 incomplete", "$26.50, $25.00 in one repository", "1 of 2 fixed"):
        assert figure in overview
    assert "acme/shop 75% of 4 $25.00" in overview
    assert "Spend Last 30 days $25.00" in await words(admin, "/repositories/1")
    assert "acme/shop" not in await words(admin, "/repositories?q=%25")

    async def listed(**query):
        return re.findall(r"acme/shop#(\d+)", (await admin.get("/reviews", params=query)).text)

    assert await listed(result="skipped") == ["1"]
    assert await listed(q="SHOP#3") == ["3"]
    assert await listed(q="\0" + "9" * 30, page="9" * 30) == await listed(repository=2) == []
    for _ in range(PAGE_SIZE - 6):
        await add_round(db, 99)
    assert await listed(page=2) == ["2", "1"]
    assert 'href="?q=shop&amp;page=2"' in (await admin.get("/reviews?q=shop")).text
    for missing in ("/reviews/999", f"/reviews/{10**30}", "/repositories/x", f"/repositories/{2**40}"):
        assert (await admin.get(missing)).status_code == 404


async def test_a_failed_job_shows_its_cause_and_is_retried_once(admin, db, woken):
    async with db.write() as tx:
        await queue.add(tx, "delivery", ReviewPull(repository=SHOP, number=12))
        [ticket] = await queue.due(tx, 1)
        await queue.finish(tx, await queue.claim(tx, ticket, 60), "GitHub said <no>.")
    assert "Review · acme/shop #12 Job 1 · failed just now Retry Dismiss GitHub said <no>." in await words(
        admin, "/jobs"
    )

    retry = await form_of(admin, "/jobs", "Retry")
    first, second = [(await admin.post(**retry)).headers["location"] for _ in range(2)]

    assert "queued again" in await words(admin, first)
    assert "retried already" in await words(admin, second)
    assert "No failed jobs" in await words(admin, "/jobs")
    async with db.read() as tx:
        assert sorted(await tx.scalars(select(tables.jobs.c.state))) == ["queued", "retried"]
    assert woken


@on_sqlite
async def test_folded_findings_are_shown_apart_and_left_out_of_the_lists(admin, db):
    major, nit = FOUND.but(severity=Severity.MAJOR), FOUND.but(id="f2", severity=Severity.SUGGESTION, title="Name it")
    both = await add_round(db, 1, report=READ.but(findings=(major, nit), comment_on=Severity.MINOR))
    alone = await add_round(db, 2, report=READ.but(findings=(nit,), comment_on=Severity.MINOR))

    assert "1 open finding, 1 folded" in await words(admin, both)
    page = await words(admin, alone)
    assert all(part in page for part in ("Silent, with 1 finding folded", "Name it shop/cart.py:3 · f2", nit.message))
    assert re.findall(r"(\d+) findings?", await words(admin, "/reviews")) == ["1"]


@on_sqlite
async def test_a_review_and_its_pull_request_show_the_whole_brief_as_text(admin, db):
    first = KeyFile(file="shop/<b>.py", reason="It rounds <i>.")
    await add_round(db, 1, report=READ.but(summary="Splits <u>.", departures=("Drops <s>.",), read_first=(first,)))
    for path in ("/reviews/1", "/pulls/1"):
        brief = "Splits <u>. Differs from its description Drops <s>. Read first shop/<b>.py : It rounds <i>."
        assert brief in await words(admin, path)
        assert "https://github.com/acme/shop/pull/1/files#diff-" in (await admin.get(path)).text


async def test_a_repositorys_page_says_where_each_setting_came_from(admin, db):
    shared = OrganisationConfig(fail_on="major", effort="deep", enforce=["fail_on"])
    async with db.write() as tx:
        await repositories.save_config(tx, 1, Config(fail_on="never", drafts=True))
        await repositories.save_organisation(tx, SHOP, Organisation(name="acme/.keeneye", config=shared))
    page = re.sub(r"<[^>]+>", " ", (await admin.get("/repositories/1")).text)

    for row in ("fail_on major enforced by the organisation", "effort deep the organisation", "drafts true this repo"):
        assert row in " ".join(page.split())


async def test_a_pull_requests_address_finds_that_one_only(admin, db):
    await add_round(db, 1, report=READ)
    async with db.write() as tx:
        await repositories.get_or_create(tx, RepositoryRef(github_id=8, name="acme/shop-api", installation_id=1))
        for number in (1, 2):
            await pulls.get_or_create(tx, 2, number)

    url = "https://github.com/acme/shop/pull/1"
    for typed in (url, f"{url}/files?w=1", f"{url}#discussion_r2", "github.com/ACME/Shop/pull/1/", " acme/shop #1"):
        assert (await admin.get("/reviews", params={"q": typed})).headers["location"] == "/pulls/1"
    for typed in ("acme/shop#2", "cme/shop#1", f"{url}1"):
        assert "No review matches" in (await admin.get("/reviews", params={"q": typed})).text
    assert "It has had no review" in await words(admin, "/pulls/2")


async def test_all_of_a_pages_figures_are_about_the_chosen_period(admin, db):
    last_month = calendar_months(now().date())[1]
    moments = {last_month.start: "useful", last_month.end - timedelta(seconds=1): "useful", last_month.end: "noise"}
    past = history(list(moments.values()))
    for number, at in enumerate(moments):
        await add_round(db, number + 1, report=READ, created_at=at)
        await teach(db, [event | {"timestamp": at} for event in past[2 * number : 2 * number + 2]])
    async with db.write() as tx:
        paid = [(1, 1, 1, last_month.start), (spending.NO_PULL, None, 2, last_month.start), (3, 3, 4, last_month.end)]
        for pull, round_id, dollars, at in paid:
            row = await spending.reserve(tx, 1, pull, dollars, False, round_id)
            await tx.execute(update(tables.spending).where(tables.spending.c.id == row).values(created_at=at))

    asked, name = f"?period={last_month.key}", last_month.name
    for path, row in (("/", "acme/shop 100% of 2 $3.00"), ("/repositories/1", "design 2 useful, 0 not")):
        page = await words(admin, path + asked)
        for figure in (f"Reviews {name} 2", f"Spend {name} $3.00", f"Precision {name} 100% of 2", row):
            assert figure in page
        assert f"Values 1 {last_month.first:%b}: $3.00 Reviews $1.00 Lessons and house rules $2.00" in page
        assert "acme/shop#3" not in page
    assert "acme/shop 100% of 2 $3.00" in await words(admin, f"/repositories{asked}")
    assert "Lessons and house rules $2.00 In all $3.00" in await words(admin, f"/reviews{asked}")
    refused = await admin.get("/?period=1999-13")
    assert (refused.status_code, "one of the last 13 months" in refused.text) == (400, True)

    cost = (await admin.get("/v1/stats/acme/shop", headers=bearer(TOKEN))).json()["cost"]
    assert [month["dollars"] for month in cost["by_month"].values()] == [3, 4]
    assert cost["total"] == {"dollars": 7, "reviews": 5, "superseded": 0, "replies": 0, "lessons": 2, "terminal": 0}


async def test_a_job_that_cannot_succeed_gives_its_cause_on_its_pages_and_can_be_dismissed(admin, db):
    review = await add_round(db, 12)
    async with db.write() as tx:
        await pulls.get_or_create(tx, 1, 13)
        for number in (12, 13):
            await queue.add(tx, f"delivery-{number}", ReviewPull(repository=SHOP, number=number))
            [ticket] = await queue.due(tx, 1)
            await queue.finish(tx, await queue.claim(tx, ticket, 60), "GitHub said <no>.")

    for _ in range(2):
        await press(admin, "/jobs", "Dismiss")
        for path in (review, "/pulls/1"):
            assert "review failed GitHub said <no>." in await words(admin, path)
        assert "could not begin. GitHub said <no>." in await words(admin, "/pulls/2")
    assert "No failed jobs" in await words(admin, "/jobs")
    assert "acme/shop#12" in await words(admin, "/reviews?result=failed")


@on_sqlite
async def test_an_unknown_address_gets_a_page_and_under_the_api_json(admin):
    for path in ("/nowhere", "/reviews/1/nothing", "/static/none.css"):
        missing = await admin.get(path)
        assert (missing.status_code, "Go to the overview" in missing.text) == (404, True)
    missing = await admin.get("/v1/nowhere")
    assert (missing.status_code, "no such route" in missing.json()["error"]) == (404, True)


def test_a_small_cost_is_never_shown_as_nothing():
    shown = {0: "$0.00", 0.00049: "<$0.001", 0.0005: "$0.001", 0.042: "$0.042", 1234.5: "$1,234.50"}
    assert {amount: phrases.dollars(amount) for amount in shown} == shown
