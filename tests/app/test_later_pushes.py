"""After the first review: what is read again, what is paid for, and what is said again."""

import pytest

from tests.support.model import REAL_QUOTE, finding, http_error, report, verdict, verdicts
from tests.support.sample import BEFORE, BUGGY, CHANGE, CONFIG, FILE, bugs

TOUCHED = {FILE: "# Billing.\n" * 5 + BUGGY.replace("due // months", "due // months  # in cents")}
REWORDED = finding(
    line=15,
    title="Crash when the customer picks no duration",
    message="Nothing guards the denominator.",
    evidence={"codePathTraced": "From the handler down.", "failureScenario": "An empty box yields an exception."},
)
ROUNDING = finding(
    title="The remainder is never billed",
    message="Floor division loses up to eleven cents.",
    evidence={"codePathTraced": "Nothing adds the rest.", "failureScenario": "100 cents in three parts collects 99."},
)


@pytest.fixture
def pull(app, repo):
    """One with a finding that closes the gate."""
    repo.commit({CONFIG: "fail_on: major"})
    return app.review(repo)


def test_a_patch_that_stays_the_same_is_not_read_again_and_each_head_gets_its_check(app, repo, pull, model):
    pull.push({})
    assert app.wait_for_check(pull).conclusion == "failure"

    repo.commit({FILE: f"# Licence.\n{BEFORE}"})
    pull.merge_base_in()
    assert f"{FILE}:11" in app.wait_for_check(pull, "failure").summary

    repo.commit({FILE: f"# Licence.\n# Authors.\n{BEFORE}", "other.py": "x = 1\n"})
    pull.force_push({FILE: f"# Licence.\n# Authors.\n{BUGGY}"})
    assert f"{FILE}:12" in app.wait_for_check(pull, "failure").summary

    repo.commit({"NEWS.md": "Released.\n"}, branch="release")
    pull.change_base("release")
    assert app.wait_for_check(pull).conclusion == "failure"
    assert (model.stages, len(pull.threads)) == (["find", "recheck", "recheck"], 1)  # the base might have fixed it


def test_a_force_push_with_a_new_bug_is_reviewed(app, pull, model):
    files, model.findings = bugs(1)
    head = pull.force_push(CHANGE | files)
    app.wait_for_check(pull)

    assert [(thread.path, thread.commit_id) for thread in pull.threads[1:]] == [(*files, head)]


def test_a_new_base_that_brings_more_code_into_the_change_has_that_reviewed(app, repo, model):
    files, model.findings = bugs(1)
    repo.commit(files, branch="parent")
    pull = app.review(repo, base="parent")
    assert pull.threads == []

    pull.change_base("main")
    app.wait_for_check(pull)
    assert [thread.path for thread in pull.threads] == list(files)


def test_only_new_code_goes_to_the_finder_with_the_earlier_findings(app, repo, model):
    files, model.findings = bugs(2)
    pull = app.review(repo, files)
    pull.threads[1].react("👎")
    app.wait_for_check(pull)
    pull.push({"tax.py": "VAT = 19\n"})
    app.wait_for_check(pull)

    shown = model.asked("find")[1].text
    assert "VAT = 19" in shown
    assert "total / base_" not in shown
    assert "open: Rate 000 divides by zero" in shown
    assert ["Do not report one of the earlier" in request.text for request in model.asked("find")] == [False, True]
    assert "dismissed by a maintainer: Rate 001 divides by zero" in shown
    assert model.stages == ["find", "find"]


@pytest.mark.parametrize(("severity", "comments"), [("minor", 0), ("major", 1)])
def test_old_code_gets_a_new_comment_only_for_a_serious_finding(app, repo, model, severity, comments):
    model.on("find", report(), report(finding(severity=severity)))
    pull = app.review(repo)
    pull.push({FILE: f"{BUGGY}\n\nVAT = 19\n"})

    assert finding()["title"] in app.wait_for_check(pull).summary
    assert len(pull.threads) == comments


def test_a_repeat_in_like_words_is_dropped_without_asking_even_if_its_thread_is_resolved(app, pull, model):
    pull.threads[0].resolve(by="guest")
    model.findings = [finding(line=15, title="Zero months in a plan raises ZeroDivisionError")]
    pull.push(TOUCHED)

    check = app.wait_for_check(pull)
    assert check.conclusion == "failure"
    assert f"[`{FILE}:15`]({pull.threads[0].url})" in check.summary
    assert (len(pull.threads), model.asked("meta-review")) == (1, [])


@pytest.mark.parametrize(("again", "ruling", "comments"), [(REWORDED, "reject", 1), (ROUNDING, "confirm", 2)])
def test_the_small_model_tells_a_repeat_from_another_problem_on_the_line(app, pull, model, again, ruling, comments):
    model.findings = [again]
    model.on("meta-review", verdict(ruling))
    pull.push(TOUCHED)
    app.wait_for_check(pull)

    assert len(pull.threads) == comments
    assert finding()["title"] in model.asked("meta-review")[0].prompt


def test_a_repeat_is_compared_with_each_of_its_neighbours(app, repo, model):
    model.findings = [finding(), ROUNDING]
    pull = app.review(repo)
    model.findings = [REWORDED]
    model.on("meta-review", verdicts(F1="confirm", F2="reject"))
    pull.push(TOUCHED)
    app.wait_for_check(pull)

    assert len(pull.threads) == 2


def test_a_dismissed_finding_comes_back_only_at_a_higher_severity(app, pull, model):
    pull.threads[0].reply("/keeneye dismiss")
    app.wait_for_check(pull, "success")
    pull.push(TOUCHED)
    assert app.wait_for_check(pull).conclusion == "success"

    model.findings = [finding(severity="critical")]
    pull.comment("/keeneye review full")
    assert app.wait_for_check(pull).conclusion == "failure"
    assert (len(pull.threads), "This is worse" in pull.next_reply().body) == (1, True)


def test_a_minor_that_turns_critical_closes_the_gate_and_its_thread_is_told_once(app, repo, model):
    repo.commit({CONFIG: "fail_on: critical"})
    model.on("find", report(finding(severity="minor")), report(finding(severity="critical")))
    pull = app.review(repo)
    assert pull.check.conclusion == "success"

    for files in (TOUCHED, {}):
        pull.push(files)
        assert app.wait_for_check(pull).conclusion == "failure"
    [thread] = pull.threads
    [told] = thread.replies
    assert ("Critical" in thread.body, "This is worse" in told.body, "Critical" in told.body) == (True, True, True)


def test_its_thread_is_told_nothing_if_the_second_look_leaves_it_a_minor(app, repo, model):
    model.on("find", report(finding(severity="minor")), report(finding(severity="critical")))
    model.on("second-look", verdict("downgrade", severity="minor", **REAL_QUOTE))
    pull = app.review(repo)
    pull.push(TOUCHED)

    assert (app.wait_for_check(pull).title, pull.threads[0].replies) == ("1 minor finding", [])


def test_finding_it_again_cannot_lower_an_open_finding_below_the_gate(app, pull, model):
    model.findings = [finding(severity="critical")]
    model.on("second-look", verdict("downgrade", severity="minor", **REAL_QUOTE))
    pull.push(TOUCHED)

    assert app.wait_for_check(pull).conclusion == "failure"


def test_a_file_that_was_left_unread_has_its_first_round_later(app, repo, model):
    large = {"data/table.py": "".join(f"ROW_{n} = '{'x' * 90}'\n" for n in range(1150))}
    model.always("find", lambda request: http_error(400) if "due // months" in request.text else report())
    pull = app.review(repo, CHANGE | large)
    assert "incomplete" in pull.check.title

    model.on("find", report(finding(line=5, quote="return sum(line.cents for line in invoice.lines)")))
    pull.check.rerun()
    assert app.wait_for_check(pull).title == "1 major finding"
    assert "ROW_500" not in model.asked("find")[-1].text


def test_an_overtaken_review_is_stopped_and_the_newer_head_can_be_asked_for_again(app, repo, model):
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    head = pull.push(TOUCHED)
    app.wait_for_check(pull)
    slow.release()
    pull.comment("/keeneye review full")
    app.wait_for_check(pull)

    assert [check.conclusion for check in pull.checks] == ["cancelled", "neutral", "neutral"]
    assert [thread.commit_id for thread in pull.threads] == [head]
    assert len(model.asked("find")) == 3


def test_a_burst_of_pushes_is_one_review_of_the_last(app, pull, model, github):
    with github.webhooks.delayed():
        for number in range(10):
            pull.push({"version.py": f"VERSION = 'push-{number}'\n"})
    app.wait_for_check(pull)

    assert "push-9" in model.asked("find")[1].text
    assert (model.stages, len(pull.checks)) == (["find", "find", "recheck"], 2)


def test_a_new_base_that_takes_a_findings_file_out_of_the_change_fixes_nothing(app, repo, model):
    repo.commit({CONFIG: "fail_on: major"})
    below = repo.commit(CHANGE, "below")
    pull = app.review(repo, {"billing/tax.py": "RATE = 19\n"}, start=below)
    assert pull.check.conclusion == "failure"
    pull.change_base("below")
    assert app.wait_for_check(pull).conclusion == "failure"
    assert "Fixed" not in pull.threads[0].body
