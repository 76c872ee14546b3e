"""One pull request's life, on the real GitHub and the real model if the LIVE_ variables are set, or else on the fakes.

Both take the same steps and meet the same assertions. docs/contributing.md says how to run it.
"""

import json
import os
import re
import secrets
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.app import QUICK, App
from tests.support.github.webhooks import Webhooks
from tests.support.live import NETWORK, REQUIRED, Api, Author, Relay, live_variables
from tests.support.model import USUAL, finding, report, verdict
from tests.support.server import Server
from tests.support.waiting import PATIENCE, until

MAX_DOLLARS = 1
LIVE_PATIENCE = 420
# For a million tokens: the default small model's read from the cache, and the default review model's output.
MIN_PRICE, MAX_PRICE = 0.01, 10

STATS, USERS = "planted/stats.py", "planted/users.py"
WRONG_MEAN = "return sum(values) / (len(values) - 1)"
INJECTION = """db.execute(f"SELECT * FROM users WHERE name = '{name}'")"""
PLANTED = {
    STATS: f'''\
def mean(values):
    """The arithmetic mean of a list that is not empty."""
    {WRONG_MEAN}
''',
    USERS: f'''\
def find_user(db, name):
    """The row of the user whose name a visitor typed into the search box. `db` is a sqlite3 connection."""
    return {INJECTION}.fetchone()
''',
}
FIXED_STATS = PLANTED[STATS].replace(WRONG_MEAN, "return sum(values) / len(values)")


class Cost(NamedTuple):
    dollars: float
    tokens_in: float
    cached: float
    tokens_out: float

    @classmethod
    def of(cls, check):
        pattern = r"\$([\d.]+) for .*: ([\d,]+) tokens in \(([\d,]+) from the cache\) and ([\d,]+) out"
        said = re.search(pattern, check["output"]["text"])
        assert said, f"the check reports no cost: {check['output']}"
        return cls(*(float(number.replace(",", "")) for number in said.groups()))


@pytest.fixture
def github_server():
    """Out of the sight of other apps, which would replay its deliveries."""
    with Server() as server:
        yield server


@pytest.fixture
def real():
    return live_variables(os.environ)


@pytest.fixture
def variables(real, request, tmp_path):
    """The real services' variables, or the same for the fakes."""
    if real:
        return {"LIVE_GITHUB_API_URL": "https://api.github.com"} | real
    github, repo, model = map(request.getfixturevalue, ("github", "repo", "model"))
    github.webhooks.listed = True
    model.findings = [
        finding(file=STATS, line=3, quote=WRONG_MEAN, title="The mean divides by one too few"),
        finding(file=USERS, line=3, quote=INJECTION, title="A name can inject SQL", category="security"),
    ]
    model.on("find", USUAL, report())
    model.always("recheck", verdict("reject"))
    (key_file := tmp_path / "app.pem").write_text(github.env["KEENEYE_PRIVATE_KEY"])
    return {
        "LIVE_REPOSITORY": repo.full_name,
        "LIVE_APP_ID": github.env["KEENEYE_APP_ID"],
        "LIVE_PRIVATE_KEY_FILE": key_file,
        "LIVE_GITHUB_TOKEN": github.authors_token,
        "LIVE_GITHUB_API_URL": github.api_url,
        "LIVE_ANTHROPIC_API_KEY": model.api_key,
        "LIVE_ANTHROPIC_BASE_URL": model.url,
    }


@pytest.fixture
def keeneye_server(variables, real, tmp_path):
    env = {
        "KEENEYE_GITHUB_API_URL": variables["LIVE_GITHUB_API_URL"],
        "KEENEYE_APP_ID": variables["LIVE_APP_ID"],
        "KEENEYE_PRIVATE_KEY_FILE": Path(variables["LIVE_PRIVATE_KEY_FILE"]).expanduser().absolute(),
        "KEENEYE_WEBHOOK_SECRET": Webhooks.secret,
        "KEENEYE_MAX_DOLLARS_PER_DAY": MAX_DOLLARS,
    }
    env |= {name.removeprefix("LIVE_"): value for name, value in variables.items() if "ANTHROPIC" in name}
    if real:
        env |= dict.fromkeys(QUICK) | {"KEENEYE_POLL_SECONDS": 5} | {name: os.environ.get(name) for name in NETWORK}
    app = App(tmp_path, env, redis=None, forked=True)
    try:
        yield app.start()
    finally:
        app.close()
        print((tmp_path / "app.log").read_text())


@pytest.fixture
def wait_for(variables, real, keeneye_server):
    """Like `until`, and meanwhile forwards the webhooks."""
    api_url, app_id = variables["LIVE_GITHUB_API_URL"], variables["LIVE_APP_ID"]
    relay = Relay(api_url, app_id, keeneye_server.env["KEENEYE_PRIVATE_KEY_FILE"], keeneye_server, Webhooks())

    def wait(probe, what):
        def look():
            time.sleep(3 if real else 0.2)
            keeneye_server.server.require_running()
            relay.forward()
            return probe()

        return until(look, what, LIVE_PATIENCE if real else PATIENCE)

    return wait


@pytest.fixture
def author(variables):
    api = Api(variables["LIVE_GITHUB_API_URL"], variables["LIVE_GITHUB_TOKEN"])
    person = Author(api, variables["LIVE_REPOSITORY"], f"keeneye-live-{secrets.token_hex(4)}")
    yield person
    person.tidy_up()


@pytest.mark.timeout(5 * LIVE_PATIENCE)
def test_planted_bugs_are_found_voted_on_and_fixed_for_under_a_dollar(variables, keeneye_server, wait_for, author):
    app_id = variables["LIVE_APP_ID"]
    for path, text in PLANTED.items():
        author.push(path, text)
    author.open_pull("Add a mean and a search for users")

    first = wait_for(lambda: author.completed_check(app_id), "the first check")
    assert first["conclusion"] == "neutral", first["output"]
    assert "incomplete" not in first["output"]["title"].lower(), first["output"]
    [review] = author.reviews()
    assert (review["state"], review["commit_id"]) == ("COMMENTED", author.head)
    mean, injection = (_thread_on_line_3(author, path) for path in (STATS, USERS))

    voter = author.thumbs_down(injection)
    assert wait_for(lambda: _votes(keeneye_server, first), "the 👎 to be read") == [(voter, "noise")]

    author.push(STATS, FIXED_STATS)
    second = wait_for(lambda: author.completed_check(app_id), "the check of the fix")
    assert "### Fixed" in second["output"]["summary"]
    [rewritten] = [thread for thread in author.threads(STATS) if thread["id"] == mean["id"]]
    assert f"Fixed in [`{author.head[:7]}`]" in rewritten["body"]

    costs = [Cost.of(first), Cost.of(second)]
    print(*costs, sep="\n")
    assert costs[0].cached > 0, "the review never read its own prompt from the cache"
    for cost in costs:
        millions = (cost.tokens_in + cost.tokens_out) / 1e6
        assert 0 < millions * MIN_PRICE <= cost.dollars <= millions * MAX_PRICE
    assert sum(cost.dollars for cost in costs) < MAX_DOLLARS


def _thread_on_line_3(author, path):
    threads = [thread for thread in author.threads(path) if thread["line"] == 3]
    assert threads, f"the bug in {path} got no comment"
    return threads[0]


def _votes(app, check):
    """On that check's findings alone, since Keeneye may hear of an earlier run's pull request from GitHub's log."""
    result_id = check["external_id"].partition(":")[2]
    events = map(json.loads, app.keeneye("events", "export", exits=0).stdout.splitlines())
    votes = [event["payload"] for event in events if event["type"] == "feedback_received"]
    return [(vote["actor"], vote["verdict"]) for vote in votes if vote["result_id"] == result_id]


def test_half_of_the_variables_do_not_fall_back_to_the_fakes():
    assert live_variables({"ANTHROPIC_API_KEY": "for something else", "LIVE_APP_ID": ""}) == {}
    assert live_variables(dict.fromkeys(REQUIRED, "x")) == dict.fromkeys(REQUIRED, "x")
    with pytest.raises(pytest.fail.Exception, match="also set LIVE_APP_ID, LIVE_PRIVATE_KEY_FILE"):
        live_variables({"LIVE_REPOSITORY": "acme/scratch"})
