"""The commands that take `--server`, against a real server."""

import json

import pytest

from tests.support import sample
from tests.support.model import finding
from tests.support.past import NIT, exported, history, lines
from tests.support.server import Server, json_response
from tests.support.setup import unconfigured


@pytest.fixture
def server(stopped_app, keeneye):
    """Not yet started. `keeneye` stands in a checkout of acme/shop, and has that team's key."""
    keeneye.branch().git("remote", "add", "origin", "https://github.com/acme/shop")
    keeneye.env["KEENEYE_API_KEY"] = stopped_app.keeneye("keys", "create", "acme/shop", exits=0).stdout.strip()
    return stopped_app


def lessons(keeneye, server):
    return keeneye("stats", "--server", server.url, "--format", "json", exits=0).json["lessons"]


def test_a_review_and_its_vote_wait_for_the_server_and_arrive_without_code(keeneye, server, tmp_path_factory):
    done = keeneye("review", "--server", server.url, "--format", "json", exits=0)
    assert "2 events will wait" in done.stderr
    assert "on disk" in keeneye("feedback", done.json["findings"][0]["id"], "noise", exits=0).stdout
    keeneye("events", "flush", exits=3)
    server.start()
    assert "does not accept" in keeneye("events", "flush", env={"KEENEYE_API_KEY": "wrong"}, exits=3).stderr
    keeneye("events", "flush", exits=0)
    assert "No events are waiting" in keeneye("events", "flush", exits=0).stdout
    keeneye("review", "--server", server.url, env={"KEENEYE_DATA_DIR": tmp_path_factory.mktemp("ci")}, exits=0)
    events = exported(server.keeneye)
    assert [event["type"] for event in events] == ["analysis_completed", "finding_created", "feedback_received"]
    assert [word for word in ("months", "invoice", "topic") if word in json.dumps(events)] == []
    assert exported(keeneye) == []


def test_shared_code_teaches_lessons(keeneye, server, model):
    remote = "--server", server.start().url
    past = history(["noise"] * 3, rule_id="testing", reason="see total()")
    keeneye("events", "import", "-", *remote, stdin=lines(past), exits=0)
    assert [word for word in ("months", "Extract", "total", "pull") if word in str(exported(server.keeneye))] == []
    keeneye("events", "import", "-", *remote, "--share-code", stdin=lines(history(["noise"] * 3)), exits=0)
    server.until(lambda: lessons(keeneye, server), "a lesson")
    model.findings = [finding(), finding(**NIT)]
    report = keeneye.report(*remote, "--share-code")
    assert [each["title"] for each in report["suppressed"]] == [NIT["title"]]
    shared = exported(server.keeneye, "finding_created")[-1]["payload"]
    assert (shared["file"], shared["code_snippet"].strip()) == (sample.FILE, finding()["quote"])


def test_a_server_without_an_app_writes_lessons_which_a_key_can_use_and_switch_off(keeneye, server, model):
    unconfigured(server).env |= model.env
    remote = "--server", server.start().url
    keeneye("events", "import", "-", *remote, "--share-code", stdin=lines(history(["noise"] * 3)), exits=0)
    [lesson] = server.until(lambda: lessons(keeneye, server), "a lesson")
    model.findings = [finding(**NIT | {"severity": "suggestion"})]
    assert keeneye.report(*remote)["suppressed"][0]["lesson"] == lesson["id"]
    [silenced] = lessons(keeneye, server)[0]["silenced"]["newest"]
    assert (silenced["title"], silenced["file"]) == ("", "")
    assert "Silenced: 1 finding" in keeneye("stats", *remote, exits=0).stdout

    assert "does not accept" in keeneye("lessons", "off", lesson["id"], *remote, "--team", "x/y", exits=2).stderr
    assert "has no lesson" in keeneye("lessons", "off", "nothing", *remote, exits=2).stderr
    keeneye("lessons", "off", lesson["id"], *remote, exits=0)
    assert keeneye.report(*remote)["findings"]


def test_a_server_from_before_lessons_still_serves_reviews(keeneye):
    def answer(request):
        if request.path.startswith("/v1/calibration/"):
            return json_response(200, {"team_thresholds": {}, "cross_org_signals": {}})
        return json_response(202 if request.path == "/v1/events/batch" else 404, {})

    keeneye.branch()
    keeneye.env["KEENEYE_API_KEY"] = "key"
    with Server() as old:
        old.answer = answer
        assert "Warning" not in keeneye("review", "--server", old.url, exits=0).stderr
        assert "upgrade" in keeneye("stats", "--server", old.url, exits=2).stderr


def test_a_missing_key_stops_the_review_before_it_costs_anything(keeneye, model):
    keeneye.branch()
    assert "KEENEYE_API_KEY" in keeneye("review", "--server", model.url, exits=2).stderr
    assert model.requests == []


@pytest.mark.first_run
def test_a_flush_does_not_guess_which_server_the_key_is_for(keeneye, server):
    for url in (server.url, f"{server.url}/other"):
        keeneye("events", "import", "-", "--server", url, stdin=lines(history(["noise"])), exits=3)
    assert "--server" in keeneye("events", "flush", exits=2).stderr
    assert keeneye.data_folder_mode == 0o700
