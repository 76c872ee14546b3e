"""Runs with known answers, and what the report makes of them."""

from xml.etree import ElementTree

import pytest

from bot.evaluation.quality import macro_average, proportion, rate
from tests.evaluation.shop import FALSE_ALARM, ON_THE_REFACTOR, bugs
from tests.support.model import call, finding, http_error, report, say, stopped
from tests.support.network import tls_front, write_certificate
from tests.support.sample import FILE


def values(setting):
    return {name: (score["value"], score["n"]) for name, score in setting["scores"].items()}


def test_each_arm_is_scored_by_its_own_measure(shop, model):
    again = finding(quote="return due // max(months, 1)")
    model.on("find", report(finding(), FALSE_ALARM), report(again), report(ON_THE_REFACTOR), report(FALSE_ALARM))

    shop.run()

    scored = shop.scores()
    assert values(scored) == {
        "recall-pre-fix": (1, 1),
        "recall-introduced": (0, 1),
        "recurrence": (1, 1),
        "noise": (1, 1),
        "unsupported": (0.75, 4),
    }
    assert scored["localisation"] == {"onItsLines": 1, "near": 0, "elsewhere": 0}
    assert scored["by"]["class"]["groups"]["correctness"]["recall-pre-fix"]["value"] == 1
    assert scored["by"]["language"]["macro"]["noise"]["value"] == 1
    assert len(model.asked("judge")) == 4


def test_the_baseline_gets_a_second_try_and_locates_a_defect_only_from_near_it(shop, model):
    model.on("find", stopped("max_tokens"), bugs(finding(line=30)), bugs(finding(line=31)))

    shop.run("--arm", "introduced", "--setting", "bare", "--repeats", 2)

    scored = shop.scores("bare")
    assert values(scored)["recall-introduced"] == (0.5, 1)
    assert scored["localisation"] == {"onItsLines": 0, "near": 1, "elsewhere": 1}


def test_the_report_says_which_stage_removed_a_true_finding_and_a_false_one(shop, model):
    model.findings = [finding(confidence=0.3), FALSE_ALARM | {"quote": "nowhere = 1", "cue": "due"}]

    shop.run("--arm", "introduced")

    removed = {stage.pop("stage"): {key for key in stage if stage[key]} for stage in shop.scores()["removed"]}
    assert removed["threshold"] == {"describingADefect", "defectsLost"}
    assert removed["ground"] == {"false"}
    aim = shop.report()["aims"][1]
    assert (aim["value"], aim["outcome"]) == (1, "missed")


def test_the_baseline_gets_only_the_diff_and_is_compared_on_the_same_cases(shop, model):
    model.always("find", lambda request: bugs(finding(), FALSE_ALARM) if request.tools == ["report_bugs"] else None)

    shop.run("--arm", "introduced", "--setting", "default", "--setting", "bare")

    pipeline, bare = model.asked("find")
    assert (bare.model, bare.system) == (pipeline.model, "")
    assert "+10|    return due // months" in bare.prompt
    assert [(aim["value"], aim["outcome"]) for aim in shop.report()["aims"][:4]] == [
        (0, "met"),
        (0, "met"),
        (-1, "met"),
        (None, "not evaluable"),
    ]


def test_a_review_that_failed_says_why_and_meets_no_aim(shop, model):
    model.on("find", *[http_error(400)] * 2)

    done = shop.run("--arm", "introduced", "--setting", "default", "--setting", "bare", exits=3)

    assert [aim["outcome"] for aim in shop.report()["aims"]] == ["not evaluable"] * 5
    assert done.stderr.count("refused the request (400)") == 2


def test_the_judge_is_asked_the_very_same_whatever_the_setting_and_whatever_was_suppressed(shop, model):
    model.on("find", report(finding(confidence=0.3), FALSE_ALARM), bugs(finding(), FALSE_ALARM))

    shop.run("--arm", "introduced", "--setting", "retrieval")
    shop.run("--arm", "introduced", "--setting", "bare+model=claude-opus-5-6")

    first, relevance, second = model.asked("judge")
    assert first.body == second.body
    assert "divides by nothing" in first.prompt
    assert "ZeroDivisionError" not in relevance.prompt


def test_effort_and_model_reach_the_request(shop, model):
    shop.run("--arm", "clean", "--setting", "model=vendor/other+effort=quick")

    [request] = model.requests
    assert (request.model, request.body["output_config"]["effort"]) == ("vendor/other", "low")
    assert shop.scores("effort=quick+model=vendor/other")["reviews"] == 1


def test_a_judge_may_read_and_is_sent_back_for_a_finding_that_it_left_out(shop, model):
    model.on("judge", call("read_file", path="billing/plans.py"), call("report_labels", labels=[]), say("Done."))

    shop.run("--arm", "introduced")

    _, read, corrected, _ = model.asked("judge")
    assert "plan_months" in read.tool_results[0]
    assert "F1 had none" in corrected.tool_errors[0]
    assert values(shop.scores())["recall-introduced"] == (1, 1)


def test_a_review_that_could_not_be_judged_is_neither_a_hit_nor_a_miss(shop, model):
    model.on("judge", http_error(400))

    assert "1 review still to judge" in shop.run("--arm", "introduced", exits=3).stderr
    scored = shop.scores()
    assert (scored["scores"], scored["notJudged"]) == ({}, 1)


def test_an_incomplete_review_is_never_clean_and_its_failure_outlives_a_retry(shop, model):
    model.on("find", *[http_error(400)] * 4)

    shop.run(exits=3)
    failed = shop.scores()
    shop.run("--retry-failed")
    retried = shop.scores()

    assert values(failed) == {"recall-pre-fix": (0, 1), "recall-introduced": (0, 1)}
    assert failed["failures"] == retried["retried"] == {"unfinished": 4}
    assert (values(retried)["noise"], retried["failures"]) == ((0, 1), {})


def test_a_timeout_is_counted_as_one(shop, model):
    model.hold("find")

    shop.run("--arm", "clean", env={"KEENEYE_MODEL_TIMEOUT_SECONDS": 2}, exits=3)

    assert shop.scores()["failures"] == {"timeout": 1}


def test_an_untrusted_certificate_stops_the_run_and_is_no_timeout(shop, model, tmp_path):
    with tls_front(model.url, write_certificate(tmp_path / "office.pem")) as gateway:
        stopped = shop.run("--arm", "clean", env={"ANTHROPIC_BASE_URL": gateway, "SSL_CERT_FILE": None}, exits=3)

    assert ("SSL_CERT_FILE" in stopped.output, shop.results()) == (True, {})


def test_relevance_is_scored_apart_from_what_the_review_found(shop, model):
    model.findings = []

    shop.run("--arm", "introduced", "--setting", "retrieval")

    summary = shop.report()
    assert [rank["hit"]["value"] for rank in summary["relevance"]["retrieval"]] == [1, 1, 1]
    assert values(summary["settings"][0])["recall-introduced"] == (0, 1)


def test_published_files_hold_no_code_and_no_local_path_and_suffice_for_the_report(shop, model, keeneye, tmp_path):
    model.findings = [finding(suggestion="    return due // (months or 1)"), finding(file="due // months", cue="due")]
    model.on("find", report(*model.findings))
    shop.run("--arm", "introduced", "--note", "By <b>post</b> | slowly", "--untimed")
    clone = type(shop.repo)(shop.out)
    clone.commit()
    clone.git("clone", "--quiet", ".", str(tmp_path / "published"))

    page = keeneye("eval", "report", tmp_path / "published/exploratory", exits=0).stdout

    published = clone.git("show", "HEAD")
    assert FILE in published
    assert not [text for text in ("due //", "plan_months", str(tmp_path)) if text in published]
    assert "due // months" in (shop.out / "private/exploratory/introduced.default.1.json").read_text()
    assert r"Notes: By \<b\>post\</b\> \| slowly" in page
    assert "| default | 100% (21% to 100%, n=1) |" in page
    assert "| default | 1 | n/a |" in page
    assert "![Recall and recurrence](recall.svg)" in page
    assert "100%, n=1" in ElementTree.parse(tmp_path / "published/exploratory/recall.svg").getroot().itertext()


def test_intervals_agree_with_worked_examples():
    wilson, poisson = proportion([1] * 81 + [0] * 182), rate([0] * 20)

    assert (wilson.low, wilson.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert (poisson.low, poisson.high) == pytest.approx((0, 1.96**2 / 20), abs=1e-4)


def test_a_macro_average_weighs_a_small_group_like_a_large_one():
    average = macro_average([proportion([1] * 9), proportion([0])])

    assert (average.value, average.n) == (0.5, 10)
    assert 0 < average.low < 0.5 < average.high < 1
