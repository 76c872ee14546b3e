"""What the model is told besides the code: CI's results, and what the change is for."""

from tests.support.sample import CONFIG, FILE

CI_LOOKS = "GET .*/status"


def test_failed_checks_statuses_and_annotations_reach_the_model(app, repo, github, model):
    with github.webhooks.delayed():
        pull = repo.open_pull()
        pull.add_check("unit-suite", "failure", [{"path": FILE, "start_line": 10, "message": "test_zero blew up"}])
        pull.add_status("ci/legacy-build", "failure", "The linker gave up")
    app.wait_for_check(pull)

    for told in ("unit-suite", "test_zero blew up", "ci/legacy-build", "The linker gave up"):
        assert told in model.shown()


def test_ci_that_cannot_be_read_does_not_stop_the_review(app, repo):
    repo.installation.revoke("statuses")

    assert app.review(repo).check.title == "1 major finding"


def test_a_review_waits_for_ci_if_asked_to(app, repo, github, model):
    repo.commit({CONFIG: "ci: {wait_seconds: 600}"})
    with github.webhooks.delayed():
        pull = repo.open_pull()
        ci = pull.add_check("unit-suite", None, summary="3 tests failed")
    app.until(lambda: len(github.calls_to(CI_LOOKS)) >= 3, "three looks at CI")
    assert (pull.check.status, model.requests) == ("in_progress", [])

    ci.complete("failure")
    app.wait_for_check(pull)
    assert "3 tests failed" in model.shown()
    assert len(pull.checks) == 1


def test_it_waits_no_longer_than_it_was_asked_to(app, repo, github):
    repo.commit({CONFIG: "ci: {wait_seconds: 1}"})
    with github.webhooks.delayed():
        pull = repo.open_pull()
        pull.add_check("unit-suite", None)

    assert app.wait_for_check(pull).title == "1 major finding"


def test_the_description_and_the_issues_that_it_closes_reach_the_model(app, repo, model):
    wanted, aside = repo.open_issue("Monthly plans", "Between 1 and 12 months."), repo.open_issue("Dark mode")
    app.review(repo, body=f"Pay by the month. Fixes #{wanted.number}, closes #999. See also #{aside.number}.")

    assert "Pay by the month." in model.shown()
    assert "Between 1 and 12 months." in model.shown()
    assert "Dark mode" not in model.shown()
