"""A finding that is rated down in a terminal stops gating on its branch."""

import pytest

from tests.support.credentials import made_up
from tests.support.model import finding, http_error, verdict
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


@pytest.fixture
def rated(keeneye, checkout):
    [found] = keeneye.report(*GATE, exits=1)["findings"]
    done = keeneye("feedback", found["id"], "wrong", "--reason", "months is never 0", exits=0)
    assert "is dismissed on topic" in done.stdout
    return found["id"]


def test_it_is_shown_as_dismissed_on_its_own_branch_until_it_is_rated_useful(keeneye, checkout, model, rated):
    checkout.commit({FILE: f"\n\n\n{BUGGY}"})
    shown = keeneye("review", *GATE, exits=0).stdout
    assert all(said in shown for said in ("Dismissed (1)", f"major, logic-error, id {rated}", "months is never 0"))
    assert model.stages == ["find", "find"]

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
