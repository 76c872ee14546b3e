"""From maintainers' own inline comments to a house rule that they can commit."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from bot.domain.tasks import Access
from bot.settings import Settings
from bot.store import proposals, repositories, retention
from bot.store.database import now
from bot.web.app import create_app
from tests.learning.test_proposals import SENTENCE, group, groups
from tests.store.test_retention import carry_out
from tests.support.deployment import next_second
from tests.support.github.records import AUTHOR
from tests.support.lessons import write_lessons
from tests.support.model import finding, say
from tests.support.sample import CHANGE, CONFIG, FILE
from tests.support.stored import places_of
from tests.web.test_dashboard import TOKEN, browser, fields, sign_in

ASKS = ["Use `split_cents` here.", "@devi this loses the remainder <img src=x>", "No floor division on money, please."]


async def recorded(bot):
    await bot.settle()
    async with bot.worker.db.read() as tx:
        return [each.body for each in await proposals.comments(tx, 1)][::-1]


async def learn(bot, after_polls=5):
    await bot.settle()
    await write_lessons(bot.worker.settings, bot.worker.db, after_polls)


async def ask(bot, pull, command="lessons"):
    pull.comment(f"/keeneye {command}")
    await bot.settle()
    return pull.next_reply().body


@pytest.fixture
async def asked(bot, repo, model):
    """Three comments on two pull requests, from which a rule has been proposed."""
    model.findings = []
    pulls = [await bot.review(repo), await bot.review(repo)]
    comments = [pulls[n // 2].comment_on(FILE, 10, body) for n, body in enumerate(ASKS)]
    model.always("lessons", groups(group("C1 C2 C3", paths=["billing/"])))
    await learn(bot, after_polls=0)
    assert not model.asked("lessons")
    await learn(bot)
    return comments


async def test_only_a_maintainers_own_remark_where_keeneye_was_silent_is_kept_and_no_secret(bot, repo):
    repo.grant(AUTHOR, "write")
    secret = "Xk29" + "fjq8LmZ04pWv7Rtb"
    pull = repo.open_pull(CHANGE | {"deploy.env": f"DB_PASSWORD={secret}\n" + "A=1\n" * 5})
    early = pull.comment_on(FILE, 1, "Before the review had run.")
    await bot.worker.attempt("record")
    await bot.settle()
    pull.comment_on(FILE, 9, "Beside the finding.")
    pull.comment_on("README.md", 1, "In a file that was not reviewed.")
    pull.comment_on(FILE, 1, "The author explains.", by=AUTHOR)
    pull.comment_on(FILE, 1, "A stranger asks.", by="stranger")
    pull.comment_on(FILE, 1, "A bot asks.", by="linter[bot]")
    pull.comment_on(FILE, 1, "/keeneye resume")
    early.reply("A reply.")
    pull.comment_on(FILE, 2, f"> quoted\n\n@devi rotate ghp_{'a1B2' * 9}")
    pull.comment_on("deploy.env", 6, "Sort these.")
    assert await recorded(bot) == ["Before the review had run.", "@devi rotate [redacted]", "Sort these."]
    assert "maintainer_comments.document" in await places_of("DB_PASSWORD", bot.worker.db)
    assert "maintainer_comments.document" not in await places_of(secret, bot.worker.db)


async def test_nothing_is_kept_where_learning_is_off(bot, repo):
    repo.commit({CONFIG: "learning: false"})
    (await bot.review(repo)).comment_on(FILE, 1, ASKS[0])
    assert await recorded(bot) == []


async def test_edits_and_deletions_count_in_any_order_of_arrival(bot, repo):
    pull = await bot.review(repo)
    edited, deleted = pull.comment_on(FILE, 1, "First."), pull.comment_on(FILE, 2, "Regretted.")
    created = bot.withhold()
    await next_second()
    edited.edit("Second.")
    deleted.delete()
    await bot.settle()
    await bot.deliver(created)
    assert await recorded(bot) == ["Second."]


async def test_the_link_commits_the_rule_which_is_then_enforced_and_not_proposed_again(bot, repo, model, asked):
    pull = asked[0].issue
    said = await ask(bot, pull)
    assert SENTENCE in said
    assert " <img" not in said
    assert all(comment.url in said for comment in asked)
    model.findings = [finding(evidence={}, severity="suggestion", exemplar="split-cents")]
    assert not (await bot.review(repo)).threads

    link = parse_qs(urlsplit(re.search(r"\[Create .*?\]\((.*?)\)", said)[1]).query)
    repo.commit({link["filename"][0]: link["value"][0].replace("id: split-cents", "id: renamed")})
    model.findings = [finding(evidence={}, severity="suggestion", exemplar="renamed")]
    [thread] = (await bot.review(repo)).threads
    assert "rule `renamed`" in thread.body
    assert "Proposed" not in await ask(bot, pull)


async def test_a_declined_rule_stays_declined_after_a_restore_and_more_comments(bot, model, asked):
    pull = asked[0].issue
    assert "Give the id" in await ask(bot, pull, "decline other")
    assert "will not propose `split-cents`" in await ask(bot, pull, "decline `split-cents`")
    await bot.start_from(await bot.back_up())
    for comment in asked:
        comment.issue.comment_on(FILE, 10, "Again: `split_cents`.")
    await learn(bot)
    assert "## split-cents (declined)" in model.asked("lessons")[1].text
    assert "Proposed" not in await ask(bot, pull)


async def test_a_proposal_outlasts_no_decision_but_not_its_evidence(bot, model, asked):
    pull = asked[0].issue
    model.always("lessons", say("Hard to say."))
    pull.comment_on(FILE, 1, "Nice.")
    await learn(bot)
    await learn(bot)
    assert (len(model.asked("lessons")), SENTENCE in await ask(bot, pull)) == (2, True)
    asked[2].delete()
    await bot.settle()
    assert "Proposed" not in await ask(bot, pull)


async def test_the_terminal_and_the_dashboard_show_it(bot, repo, asked, keeneye):
    folder, shop = bot.worker.settings.data_dir, keeneye.branch()
    shown = keeneye("stats", "--team", repo.full_name, env={"KEENEYE_DATA_DIR": folder}, exits=0).stdout
    assert all(comment.url in shown for comment in asked)
    shop.write({"review-exemplars.yaml": shown[shown.index("\nexemplars:") :]})
    assert "No problems" in keeneye("check", exits=0).stdout
    assert "split-cents" not in keeneye("stats", "--team", repo.full_name, env={"KEENEYE_DATA_DIR": folder}).stdout

    async with browser(create_app(Settings(data_dir=folder, admin_token=TOKEN), bot.worker.db, lambda: None)) as http:
        await sign_in(http)
        page = (await http.get("/repositories/1")).text
        assert ("value=exemplars" in page, "<img src=x" in page) == (True, False)
        [form] = re.findall(r'(?s)action="/repositories/1/proposals/decline".*?</form>', page)
        assert (await http.post("/repositories/1/proposals/decline", data=fields(form))).status_code == 303
        assert "split-cents" not in (await http.get("/repositories/1")).text


@pytest.mark.parametrize("how", ["expired", "purged"])
async def test_comments_and_proposals_go_with_the_rest_of_the_data(bot, asked, how):
    db, later = bot.worker.db, now() + timedelta(days=1)
    assert {"maintainer_comments.document", "house_rules.document"} <= await places_of("split_cents", db)
    if how == "purged":
        async with db.write() as tx:
            ref = await repositories.last_known(tx, asked[0].issue.repo.id)
            await repositories.set_access(tx, ref.installation_id, None, Access.REMOVED)
    await carry_out(db, (retention.purge_sweeps if how == "purged" else retention.expiry_sweeps)(later))
    assert await places_of("split_cents", db) == set()
