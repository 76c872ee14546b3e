"""A finding that is rated down in a terminal stops gating on its branch."""

import shutil

import pytest

from tests.support.cli import Keeneye
from tests.support.credentials import made_up
from tests.support.model import ScriptedModel, finding, http_error, verdict
from tests.support.repos import Checkout
from tests.support.sample import BUGGY, FILE

GATE = "--fail-on", "major"
OTHER_WORDS = {
    "title": "Crash on an empty schedule",
    "message": "Nothing stops a caller from passing nought.",
    "evidence": {"failureScenario": "Somebody picks no period, and gets a server error."},
}


@pytest.fixture
def checkout(keeneye):
    return keeneye.branch()


@pytest.fixture(scope="module")
def original(model_server, tmp_path_factory, one_authority):
    """A checkout and a data folder to copy, and the id of the finding that was rated down in them."""
    model, folder = ScriptedModel(model_server), tmp_path_factory.mktemp("checkout")
    keeneye = Keeneye(tmp_path_factory.mktemp("home"), model.env | {"SSL_CERT_FILE": one_authority}, folder)
    keeneye.branch().git("remote", "add", "origin", "git@github.com:acme/shop.git")
    [found] = keeneye.report(*GATE, exits=1)["findings"]
    done = keeneye("feedback", found["id"], "wrong", "--reason", "months is never 0", exits=0)
    assert "is dismissed on topic" in done.stdout
    assert not model.finish()
    return folder, keeneye.env["KEENEYE_DATA_DIR"], found["id"]


@pytest.fixture
def rated(original, keeneye):
    folder, data, name = original
    shutil.copytree(folder, keeneye.cwd, dirs_exist_ok=True)
    shutil.copytree(data, keeneye.env["KEENEYE_DATA_DIR"], dirs_exist_ok=True)
    return name


def test_it_is_shown_as_dismissed_on_its_own_branch_until_it_is_rated_useful(keeneye, model, rated):
    checkout = Checkout(keeneye.cwd)
    checkout.commit({FILE: f"\n\n\n{BUGGY}"})
    shown = keeneye("review", *GATE, exits=0).stdout
    assert all(said in shown for said in ("Dismissed (1)", f"major, logic-error, id {rated}", "months is never 0"))
    assert model.stages == ["find"]

    checkout.branch("other")
    keeneye("review", *GATE, exits=1)
    keeneye("feedback", rated, "useful", exits=0)
    keeneye("review", *GATE, "--head", "topic", exits=1)


@pytest.mark.parametrize("category", ["logic-error", "error-handling"])
def test_in_other_words_it_keeps_its_id_if_the_model_recognises_it(keeneye, model, rated, category):
    model.findings = [finding(category=category, **OTHER_WORDS)]
    model.on("meta-review", verdict("reject"))

    [dismissed] = keeneye.report(*GATE, "--fresh")["suppressed"]
    assert (dismissed["id"], dismissed["tags"], dismissed["severity"]) == (rated, ["dismissed"], "major")


@pytest.mark.parametrize("answer", [verdict("confirm"), http_error(404)], ids=["another", "no answer"])
def test_what_may_be_another_problem_on_the_same_line_gates_under_its_own_id(keeneye, model, rated, answer):
    model.findings = [finding(**OTHER_WORDS)]
    model.on("meta-review", answer)

    [found] = keeneye.report(*GATE, "--fresh", exits=1)["findings"]
    assert found["id"] != rated


def test_it_gates_again_at_a_higher_severity(keeneye, model, rated):
    model.findings = [finding(severity="critical")]
    keeneye("review", *GATE, "--fresh", exits=1)


def test_a_credential_is_dismissed_by_its_value_with_or_without_the_model(keeneye, checkout, model):
    model.findings = []
    checkout.commit({"a.py": made_up("github").text})
    [found] = keeneye.report(*GATE, exits=1)["findings"]
    keeneye("feedback", found["id"], "wrong", exits=0)
    keeneye("review", *GATE, exits=0)
    keeneye("review", *GATE, "--no-model", exits=0)

    checkout.commit({"a.py": made_up("private-key").text})
    keeneye("review", *GATE, "--no-model", exits=1)


def test_without_a_branch_nothing_is_dismissed(keeneye, checkout):
    checkout.git("switch", "--detach")
    [found] = keeneye.report(*GATE, exits=1)["findings"]
    assert "still gates" in keeneye("feedback", found["id"], "noise", exits=0).stdout
    keeneye("review", *GATE, exits=1)


def test_it_needs_no_answer_from_the_server_that_the_vote_goes_to(keeneye, checkout, stopped_app):
    keeneye.env["KEENEYE_API_KEY"] = "a-key"
    remote = *GATE, "--server", stopped_app.url
    [found] = keeneye.report(*remote, exits=1)["findings"]
    keeneye("feedback", found["id"], "noise", exits=0)
    keeneye("review", *remote, exits=0)
