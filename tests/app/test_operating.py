"""Starting and configuring `keeneye serve` and `keeneye worker`."""

import socket
import time

import pytest

from bot.store import rate_limits
from bot.store.database import open_database
from tests.support.app import Backend, only_on
from tests.support.worker import open_worker

NO_APP = dict.fromkeys(["KEENEYE_APP_ID", "KEENEYE_PRIVATE_KEY", "KEENEYE_WEBHOOK_SECRET"])


@only_on(Backend())
def test_without_credentials_it_starts_refuses_webhooks_and_says_what_to_do(stopped_app, github):
    stopped_app.env |= NO_APP
    app = stopped_app.start()
    github.webhooks.secret = ""

    assert github.webhooks.send("ping", {}).status == 503
    assert "/setup" in app.log
    assert app.stop() == [0]


@pytest.mark.parametrize(
    ("command", "env", "named"),
    [
        ("serve", {"KEENEYE_POLL_SECONDS": "soon"}, "KEENEYE_POLL_SECONDS"),
        ("serve", {"KEENEYE_GITHUB_API_URL": "github.example.com"}, "https://"),
        ("serve", {"KEENEYE_DATABASE_URL": "mysql://root:hunter2@127.0.0.1/db"}, "KEENEYE_DATABASE_URL"),
        ("serve", {"KEENEYE_REDIS_URL": "hunter2"}, "KEENEYE_REDIS_URL"),
        ("serve", {"KEENEYE_PRIVATE_KEY": "hunter2"}, "KEENEYE_PRIVATE_KEY"),
        ("serve", {"KEENEYE_PRIVATE_KEY": None, "KEENEYE_PRIVATE_KEY_FILE": "absent.pem"}, "absent.pem"),
        ("serve --no-worker", {}, "KEENEYE_REDIS_URL"),
        ("worker", {}, "KEENEYE_REDIS_URL"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(keeneye, github, command, env, named):
    port = ["--port", "0"] if "serve" in command else []
    done = keeneye(*command.split(), *port, env=github.env | env, exits=2)

    assert named in done.stderr
    assert "hunter2" not in done.output


def test_a_port_that_is_taken_is_named(keeneye):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in keeneye("serve", "--port", port, exits=2).stderr


@pytest.mark.unmigrated
@only_on(Backend("arq", "sqlite"), Backend("arq", "postgres"))
def test_a_server_and_workers_can_start_together_on_an_empty_database_and_share_the_work(stopped_app, repo, model):
    stopped_app.start_worker()
    app = stopped_app.start()
    app.until(lambda: app.log.count("The worker is ready.") == 2, "both workers")
    pulls = [repo.open_pull() for _ in range(4)]

    assert [app.wait_for_check(pull).conclusion for pull in pulls] == ["neutral"] * 4
    assert [(len(pull.checks), len(pull.reviews)) for pull in pulls] == [(1, 1)] * 4
    assert model.stages == ["find"] * 4
    assert app.stop() == [0, 0, 0]


def test_only_the_allowed_owners_are_served(stopped_app, repo, github):
    stopped_app.env["KEENEYE_ALLOWED_OWNERS"] = "ACME, friends"
    app = stopped_app.start()
    uninvited = github.create_repo(owner="strangers").open_pull()
    assert github.webhooks.last("pull_request").status == 200

    assert len(app.review(repo).threads) == 1
    assert uninvited.checks == []


@pytest.mark.parametrize("enterprise", [True, False], ids=["api/v3/", "root"])
def test_tokens_rest_graphql_git_and_links_all_follow_the_configured_address(stopped_app, repo, github, enterprise):
    github.enterprise = enterprise
    stopped_app.env["KEENEYE_GITHUB_API_URL"] = f"{github.api_url}/"
    pull = stopped_app.start().review(repo)
    pull.threads[0].react("👎")

    assert f"({repo.url}/commit/" in stopped_app.wait_for_check(pull, "success").summary


async def test_a_secret_that_is_a_word_of_the_markers_loses_no_vote(repo, github, model, tmp_path):
    github.webhooks.secret = "finding"
    async with open_worker(github, model, tmp_path) as worker:
        assert "finding" in worker.settings.secrets
        pull = repo.open_pull()
        await worker.attempt("review")
        pull.threads[0].react("👎")
        for kind in ("poll", "refresh"):
            await worker.attempt(kind)

    assert pull.check.conclusion == "success"


async def test_a_write_waits_when_the_installations_allowance_is_used_up(stopped_app, repo, github):
    app = stopped_app.start()
    async with open_database(app.storage) as db, db.write() as tx:  # as another worker would
        while (wait := await rate_limits.reserve_write(tx, repo.installation.id, rate_limits.WRITES, max_wait=60)) < 2:
            pass
        booked_until = time.monotonic() + wait

    assert len(app.review(repo).threads) == 1
    assert github.calls_to("POST .*/check-runs")[0].arrived > booked_until
