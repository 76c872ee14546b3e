"""Learning in the local database: reviews, votes, statistics and the back-test."""

import re

import pytest

from bot.cli.teams import team_at, team_of
from tests.review.test_house_rules import breach, rule
from tests.support import sample
from tests.support.model import finding, http_error, verdict
from tests.support.model.lessons import is_writing
from tests.support.past import NIT, exported, history, lines
from tests.support.repos import Checkout

EXEMPLAR = """\
exemplars:
  - id: short-functions-are-fine
    type: false-positive
    category: design
    diff: "+ return due // months"
    verdict: Do not ask to extract a function.
    principle: signal-over-noise
"""


@pytest.fixture
def shop(keeneye):
    checkout = keeneye.branch()
    checkout.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    return checkout


def teach(keeneye, past):
    keeneye("events", "import", "-", stdin=lines(past), exits=0)


@pytest.mark.parametrize(
    ("url", "team"),
    [
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("https://user:secret@ghe.example.com:8443/acme/shop.js/", "acme/shop.js"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "acme/shop"),
        ("https://dev.azure.com/org/acme/_git/shop", "acme/shop"),
        ("https://user:secret@example.com/shop.git", None),
        ("file:///srv/acme/shop.git", None),
        ("C:/src/acme/shop", None),
        ("../acme/shop", None),
        ("", None),
    ],
)
def test_the_team_is_the_repository_that_origin_names(url, team):
    assert team_at(url) == team


def test_without_a_remote_a_checkout_and_its_worktrees_are_one_team(tmp_path):
    first, second = Checkout(tmp_path / "a/shop"), Checkout(tmp_path / "b/shop")
    first.commit(sample.BASE)
    second.commit(sample.BASE)
    first.git("worktree", "add", str(tmp_path / "linked"))
    one, below, linked, other = (team_of(tmp_path / p, None) for p in ("a/shop", "a/shop/billing", "linked", "b/shop"))
    assert one == below == linked != other


def test_stats_give_what_the_reviews_cost(keeneye, shop):
    paid = sum(keeneye("review", "--format", "json", exits=0).json["usage"]["dollars"] for _ in range(2))
    total = keeneye("stats", "--format", "json").json["cost"]["total"]
    assert total["dollars"] == total["terminal"] == pytest.approx(paid, abs=1e-6)
    assert re.search(r"Cost\s+\d{4}-\d\d +(\$[\d.]+)  reviews in a terminal \1", keeneye("stats", exits=0).stdout)


def test_a_finding_is_rated_by_the_command_that_the_review_prints(keeneye, shop):
    [name] = re.findall(r"keeneye feedback (\w+) useful", keeneye("review", exits=0).stdout)
    keeneye("feedback", name[:4], "wrong", "--reason", "months is never 0", exits=0)
    analysis, created, vote = exported(keeneye)
    assert (analysis["team_id"], created["payload"]["file"]) == ("acme/shop", sample.FILE)
    assert vote["payload"]["reason"] == "months is never 0"
    assert keeneye("stats", "--format", "json").json["profiles"][0]["wrong_count"] == 1
    keeneye("feedback", name, "withdrawn", exits=0)
    assert keeneye("stats", "--format", "json").json["profiles"][0]["wrong_count"] == 0
    assert "No recent finding" in keeneye("feedback", "zzzz", "noise", exits=2).stderr


def test_a_finding_counts_once_for_each_branch(keeneye, shop, model):
    keeneye("review", exits=0)
    model.findings = [finding(title="Zero months divides by zero")]
    shop.commit({"notes.py": "n = 1\n"})
    keeneye("review", exits=0)
    assert len(exported(keeneye, "finding_created")) == 1
    shop.branch("other")
    keeneye("review", exits=0)
    assert len(exported(keeneye, "finding_created")) == 2


def test_votes_silence_a_finding_for_their_team_alone_and_it_can_still_be_rated(keeneye, shop, model):
    teach(keeneye, history(["noise"] * 3))
    model.findings = [finding(**NIT)]
    for flag in ("--no-model", "--dry-run"):
        keeneye("review", flag, exits=0)
    assert model.requests == []
    report = keeneye.report()
    [silenced] = report["suppressed"]
    assert (report["findings"], len(silenced["precedents"])) == ([], 3)
    assert report["usage"]["calls"] == len(model.requests)
    assert len(exported(keeneye, "finding_created")) == 3
    keeneye.report()
    assert sum(map(is_writing, model.asked("lessons"))) == 1

    keeneye("feedback", silenced["id"], "useful", exits=0)
    [lesson] = keeneye("stats", "--format", "json").json["lessons"]
    assert (lesson["id"], lesson["state"], lesson["silenced"]["total"]) == (silenced["lesson"], "weakening", 1)
    assert keeneye.report("--team", "other/shop")["findings"]


def test_a_lesson_is_read_and_switched_off_in_a_terminal(keeneye, shop, model):
    teach(keeneye, history(["noise"] * 3, reason="We keep it [red]inline.\x1b[2J"))
    model.findings = [finding(**NIT)]
    name = keeneye.report()["suppressed"][0]["lesson"]
    shown = " ".join(keeneye("stats", exits=0).stdout.split())
    assert f"{name} Don't say: Extract a function active; all files Voted down: 3 findings" in shown
    assert 'https://github.com/acme/shop/pull/2 "We keep it [red]inline.\\x1b[2J"' in shown
    assert f"Silenced: 1 finding Extract a function {sample.FILE}" in shown

    assert "`keeneye stats`" in keeneye("lessons", "off", "nothing", exits=2).stderr
    keeneye("lessons", "off", name, "--team", "other/shop", exits=2)
    assert "is off: Don't say" in keeneye("lessons", "off", name.upper(), exits=0).stdout
    assert keeneye.report()["findings"]
    keeneye("lessons", "on", name, exits=0)
    assert keeneye.report()["findings"] == []


def test_a_review_goes_on_when_its_lessons_cannot_be_written_and_the_next_does_not_pay_again(keeneye, shop, model):
    teach(keeneye, history(["noise"] * 3))
    model.findings = [finding(**NIT)]
    model.on("lessons", "I see no pattern.")
    assert "stay as they were" in keeneye("review", exits=0).stderr
    assert keeneye.report()["findings"]
    assert len(model.asked("lessons")) == 1


def test_the_setting_of_an_embedding_model_is_ignored(keeneye, shop):
    assert keeneye.report(env={"KEENEYE_EMBEDDING_MODEL": "Xenova/all-MiniLM-L6-v2"})["findings"]


def test_no_lesson_applies_when_learning_is_off(keeneye, model):
    keeneye.branch(config="learning: false\n")
    teach(keeneye, history(["noise"] * 6))
    model.findings = [finding(**NIT)]
    assert keeneye.report("--team", "acme/shop")["findings"]
    assert "lessons" not in model.stages


def test_a_broken_database_is_a_warning_and_the_quick_modes_never_open_it(keeneye, shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    (folder / "keeneye.db").write_text("not a database, " * 100)
    env = {"KEENEYE_DATA_DIR": folder}
    done = keeneye("review", env=env, exits=0)
    assert (finding()["title"] in done.stdout, "keeneye feedback" in done.stdout) == (True, False)
    assert "not recorded" in done.stderr
    for flag in ("--no-model", "--dry-run"):
        assert "Warning" not in keeneye("review", flag, env=env, exits=0).stderr


def test_stats_say_what_to_do_when_there_is_nothing(keeneye, shop):
    teach(keeneye, history(["noise"], team="other/shop"))
    shown = keeneye("stats", exits=0).stdout
    assert all(part in shown for part in ("No findings", "acme/shop", "keeneye review", "other/shop"))
    assert keeneye("stats", "--format", "json", exits=0).json["precision"]["value"] is None


def test_stats_suggest_an_exemplar_that_can_be_pasted_once(keeneye, shop):
    teach(
        keeneye,
        history(["noise"] * 6, code_snippet='if a:\n\treturn "[red]: #\x1b[2J"', reason="we: like it #so")
        + history(["useful"] * 18, rule_id="logic-error", severity="critical", message="It crashes")
        + history(["noise"] * 3, rule_id="E501", message="Line too long"),
    )
    keeneye("review", exits=0)
    shown = keeneye("stats", exits=0).stdout
    assert all(part in shown for part in ("18 of 27", "6 of 6 dismissed", "below 0.86", "Justified"))
    assert "\x1b" not in shown
    before = keeneye("stats", "--format", "json").json
    keeneye("events", "rebuild", exits=0)
    assert keeneye("stats", "--format", "json").json == before
    assert [each["voted_down"] for each in before["suggested_exemplars"]] == [6]
    shop.write({"review-exemplars.yaml": shown[shown.index("\nexemplars:") :]})
    assert "No problems" in keeneye("check", exits=0).stdout
    assert "exemplars:" not in keeneye("stats", exits=0).stdout


def test_the_back_test_lists_what_new_exemplars_would_silence(keeneye, shop, model):
    assert "nothing to back-test" in keeneye("check", "--backtest", exits=0).stdout
    shop.write({"review-exemplars.yaml": EXEMPLAR})
    assert "nothing to replay" in keeneye("check", "--backtest", exits=0).stdout
    teach(keeneye, history(["noise", "noise", "useful"]))
    model.always("meta-review", lambda asked: verdict("reject" if "short-functions" in asked.text else "confirm"))
    shown = keeneye("check", "--backtest", exits=0).stdout
    assert "silenced 2 that you voted down, and 1 that you voted up" in shown
    assert all(f"https://github.com/acme/shop/pull/{n}" in shown for n in range(3))
    model.always("meta-review", http_error(404))
    assert "could not be run" in keeneye("check", "--backtest", exits=3).stdout


def test_the_back_test_knows_the_file_and_severity_of_what_was_rated(keeneye, shop, model):
    shop.write({"review-exemplars.yaml": f"{EXEMPLAR}    paths: [jobs/]\n"})
    past = history(["noise"], file="jobs/send.py") + history(["noise"], rule_id="style")
    past += history(["noise"], rule_id="naming", file="jobs/send.py", severity="critical")
    teach(keeneye, past)
    model.always("meta-review", lambda asked: verdict("reject" if "short-functions" in asked.text else "confirm"))
    shown = keeneye("check", "--backtest", exits=0).stdout
    assert "would have silenced 1 that you voted down" in shown
    assert "Not replayed: 1 similar finding, since the exemplars have `paths`" in shown
    assert "Not replayed: 1 similar finding, since no exemplar can overrule a critical" in shown


def test_the_back_test_tries_a_new_house_rule_on_merged_changes(keeneye, shop, model):
    shop.commit()
    shop.switch("main")
    shop.commit(sample.CHANGE, "Add instalments (#7)")
    shop.commit({"jobs/send.py": "x = 1\n"}, "Send (#8)")
    shop.write(rule(paths="web/"))
    assert "apply to no reviewable file" in keeneye("check", "--backtest", exits=0).stdout
    shop.write(rule())
    model.findings = [breach(), finding(title="Another matter"), breach(quote="invented()", cue="months")]
    shown = keeneye("check", "--backtest", exits=0).stdout
    assert "In 1 recently merged pull request, the new house rules would have raised 1 finding" in shown
    assert re.search(rf"Add instalments \(#7\)\s+major  {sample.FILE}:10", shown)
    model.on("find", http_error(404))
    assert "The replay stopped early" in keeneye("check", "--backtest", exits=3).stdout


def test_options_that_would_do_nothing_are_refused(keeneye, shop):
    assert "--server" in keeneye("review", "--share-code", exits=2).stderr
    assert "--backtest" in keeneye("check", "--team", "acme/shop", exits=2).stderr
    assert "acme/shop" in keeneye("stats", "--team", "../..", exits=2).stderr
