"""What an operator's tools see: readiness, metrics and the log."""

import json
import signal

from prometheus_client.parser import text_string_to_metric_families

from tests.support.app import Backend, only_on

TOKEN = "an-admin-token-for-tests"


def scrape(app):
    text = app.request("GET", "/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).raise_for_status().text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def total(samples, name, **labels):
    return sum(it.value for it in samples if it.name == f"keeneye_{name}" and labels.items() <= it.labels.items())


@only_on(Backend("arq", "postgres"))
def test_the_servers_metrics_cover_workers_that_came_and_went(stopped_app, repo, github, model):
    stopped_app.env |= {"KEENEYE_ADMIN_TOKEN": TOKEN, "KEENEYE_LOG_FORMAT": "json"}
    app = stopped_app.start()
    first = app.review(repo)
    app.workers.pop().stop()
    waiting = repo.open_pull()
    delivery = github.webhooks.last("pull_request.opened").headers["X-GitHub-Delivery"]
    idle = scrape(app)
    assert (total(idle, "workers"), total(idle, "queue_age_seconds") > 0) == (0, True)

    limited = {"x-ratelimit-remaining": "17", "x-ratelimit-resource": "core", "retry-after": "1"}
    github.fail("POST .*/reviews", 403, headers=limited)
    app.start_worker()
    app.wait_for_check(waiting)
    first.threads[0].react("👎")
    app.wait_for_check(first, "success")

    app.until(lambda: total(scrape(app), "reviews_total") == 2, "both reviews to be counted")
    samples = scrape(app)
    assert total(samples, "reviews_total", verdict="pass") == total(samples, "stage_seconds_count", stage="find") == 2
    assert total(samples, "votes_total") == total(samples, "votes_total", verdict="noise") == 1
    assert total(samples, "tokens_total", stage="find", kind="output") > 0 < total(samples, "dollars_total")
    assert total(samples, "rate_limit_remaining", installation=str(repo.installation.id), resource="core") == 17
    assert total(samples, "workers") == 1
    assert app.request("GET", "/metrics").status_code == 401

    about = {"delivery": delivery, "repository": repo.full_name, "pull_request": waiting.number}
    said = [line["message"] for line in map(json.loads, app.log.splitlines()) if about.items() <= line.items()]
    assert {"Recorded", "Job", "Completed"} <= {message.split()[0] for message in said}
    assert TOKEN not in app.log


@only_on(Backend("in-process", "postgres"))
def test_it_is_alive_but_not_ready_while_the_database_is_away(stopped_app, postgres):
    app = stopped_app.start()
    assert app.request("GET", "/readyz").status_code == 200
    postgres.stop()
    try:
        assert [app.request("GET", path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    finally:
        postgres.start()
    assert app.request("GET", "/readyz").status_code == 200


@only_on(Backend(), Backend("arq", "sqlite"))
def test_sigterm_lets_a_job_finish_that_needs_little_more(stopped_app, repo, model):
    stopped_app.env["KEENEYE_SHUTDOWN_SECONDS"] = 60
    app = stopped_app.start()
    slow = model.hold("find")
    pull = repo.open_pull()
    slow.wait_until_reached()
    app.processes[-1].send(signal.SIGTERM)
    app.until(lambda: "Stopping once" in app.log, "the signal to arrive")
    slow.release()

    assert app.processes[-1].stop() == 0
    assert (pull.check.title, model.stages) == ("1 major finding", ["find"])
