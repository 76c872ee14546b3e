"""Resuming, sharing a folder, the ceiling, and the registered protocol."""

import json
from concurrent.futures import ThreadPoolExecutor

from bot.evaluation.spending import total_spent
from tests.evaluation.shop import ON_THE_REFACTOR, Shop, judge
from tests.support.cli import EXECUTABLE
from tests.support.model import USUAL, call, finding, http_error, report
from tests.support.processes import Process


def outcomes(summary):
    return [check["outcome"] for check in summary["thresholds"]]


def test_an_estimate_needs_no_key_and_sends_nothing(shop, model):
    done = shop.run("--estimate", "--repeats", 2, env={"ANTHROPIC_API_KEY": None})

    assert "8 reviews to make" in done.stdout
    assert "ANTHROPIC_API_KEY" in shop.run(env={"ANTHROPIC_API_KEY": None}, exits=2).stderr
    assert not model.requests


def test_commits_are_fetched_on_demand_and_only_once(shop):
    first = shop.run("--arm", "pre-fix", clone=False)
    second = shop.run("--arm", "repaired", clone=False)

    assert "Fetching 1 commit of acme/shop" in first.stderr
    assert "Fetching" not in second.stderr
    assert len(shop.results()) == 2
    assert shop.keeneye.data_folder_mode == 0o700


def test_fetching_a_commit_does_not_cut_an_earlier_case_off_from_its_parent(shop):
    shop.run("--arm", "introduced", "--estimate", clone=False)

    assert "4 reviews to make" in shop.run("--estimate", clone=False).stdout


def test_a_clone_that_lacks_a_commit_is_refused_before_anything_is_spent(shop, model):
    shop.selection["cases"][3]["commit"] = "1" * 40

    assert f"lacks {'1' * 40}" in shop.run(exits=2).stderr
    assert not model.requests


def test_a_killed_run_resumes_where_it_was_and_its_last_request_stays_counted(shop, model, keeneye):
    shop.run("--estimate")
    model.on("find", USUAL)
    second_review = model.hold("find")
    options = ["--selection", "selection.yaml", "--out", shop.out, "--clone", "acme/shop=shop", "--jobs", "1"]
    command = [EXECUTABLE, "eval", "run", *options]
    process = Process(command, shop.folder / "killed.log", forked=True, cwd=shop.folder, env=keeneye.env)
    try:
        second_review.wait_until_reached()
    finally:
        process.kill()
    assert list(shop.results()) == ["pre-fix.default.1"]

    resumed = shop.run()
    shop.run()

    summary = shop.report()
    assert "[3/3] introduced.default.1: reviewed; judged" in resumed.stderr
    assert len(model.asked("find")) == 5
    assert total_spent(shop.out / "spending.jsonl") > summary["reviewDollars"] + summary["judgeDollars"] + 0.3


def test_processes_share_a_folder_and_a_later_one_judges_for_them_all(shop, model):
    slow = model.hold("find")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(shop.run, "--case", "pre-fix", "--no-judge")
        slow.wait_until_reached()
        same = shop.run("--case", "pre-fix", "--no-judge", exits=3)
        shop.run("--case", "introduced", "--setting", "effort=quick", "--no-judge")
        slow.release()
        first.result()

    shop.run("--judge-only")

    summary = shop.report()
    assert "left to another process" in same.stderr
    assert model.stages == ["find", "find", "judge", "judge"]
    assert [row["located"] for row in summary["cases"]] == [1, 1]
    assert abs(total_spent(shop.out / "spending.jsonl") - summary["reviewDollars"] - summary["judgeDollars"]) < 1e-4


def test_a_run_whose_estimate_crosses_the_ceiling_sends_nothing(shop, model):
    assert "would cross the ceiling of $0.50" in shop.run_registered(ceiling=0.5, exits=3).stderr
    assert not model.requests


def test_the_ceiling_stops_a_run_midway_and_a_review_that_it_cut_short_is_not_a_result(shop, model):
    model.on("find", report(), call("list_files").costing(output_tokens=90_000))

    stopped = shop.run("--ceiling", 1, exits=3)

    assert "could cross the ceiling of $1.00" in stopped.stderr
    assert list(shop.results()) == ["pre-fix.default.1"]
    assert len(model.asked("find")) == 2
    shop.run("--ceiling", 2)
    assert len(shop.results()) == 4


def test_the_ceiling_counts_judging_and_the_other_runs_of_the_folder(shop, model):
    model.on("judge", lambda request: judge(request).costing(output_tokens=95_000))
    shop.run("--arm", "pre-fix", "--name", "first", "--ceiling", 1)

    refused = shop.run("--arm", "clean", "--name", "second", "--ceiling", 1, exits=3)

    assert "would cross the ceiling of $1.00. Choose fewer cases, or raise --ceiling." in refused.stderr
    assert model.stages == ["find", "judge"]


def test_parallel_reviews_wait_for_room_under_the_ceiling(shop):
    shop.run("--jobs", 4, "--ceiling", 0.6)

    assert [result["failure"] for result in shop.results().values()] == [None] * 4


def test_a_rejected_key_stops_the_run_and_leaves_no_result(shop, model):
    assert "rejected the key" in shop.run(env={"ANTHROPIC_API_KEY": "wrong"}, exits=3).stderr
    assert (len(model.requests), shop.results()) == (1, {})


def test_a_cloud_that_cannot_be_signed_in_to_stops_the_run_with_the_reason(shop):
    cloud = {"KEENEYE_PROVIDER": "bedrock", "AWS_REGION": "us-east-1", "AWS_PROFILE": "absent"}
    offline = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "ANTHROPIC_BEDROCK_BASE_URL": shop.keeneye.env["ANTHROPIC_BASE_URL"],
    }

    stopped = shop.run("--arm", "clean", env=cloud | offline, exits=3)

    assert "Stopped. There are no working credentials for Amazon Bedrock" in stopped.stderr
    assert shop.results() == {}


def test_a_run_is_not_resumed_with_another_model_or_an_edited_case(shop):
    shop.run("--arm", "introduced")

    assert "--setting model=other" in shop.run(env={"KEENEYE_REVIEW_MODEL": "other"}, exits=2).stderr
    shop.selection["cases"][3]["defects"][0]["places"][0] |= {"first": 45, "last": 45}
    assert "introduced was edited after it was reviewed" in shop.run(exits=2).stderr


def test_a_resumed_run_says_when_it_keeps_reviews_of_older_prompts_or_deleted_cases(shop):
    assert "holds" not in shop.run("--arm", "clean", "--arm", "repaired", "--no-judge").stderr
    older = shop.results()["clean.default.1"] | {"prompts": "0ld"}
    del older["caseDigest"]
    (shop.out / "exploratory/results/clean.default.1.json").write_text(json.dumps(older))
    del shop.selection["cases"][1]

    said = shop.run("--arm", "clean").stderr

    assert "holds 1 review made with other prompts" in said
    assert "holds 1 review of cases that are not in the selection, such as repaired" in said


def test_the_registered_run_reads_each_threshold_and_takes_in_no_other_result(shop, model):
    def only_with_notes(request):
        return USUAL if "A default argument is created once" in request.text else report()

    model.findings = [finding(cue="+10|    return due // months"), ON_THE_REFACTOR]
    shop.run("--arm", "pre-fix")
    model.always("find", only_with_notes)

    shop.run_registered(env={"KEENEYE_REVIEW_MODEL": "other"})

    summary = shop.report("registered")
    assert len(summary["cases"]) == 12
    assert [check["value"] for check in summary["thresholds"][:3]] == [1, 0, 1]
    assert outcomes(summary) == ["met", "met", "missed", "met", "met"]
    assert outcomes(shop.report()) == ["not evaluable"] * 5
    assert {request.model for request in model.requests} == {"claude-sonnet-5-6"}
    assert "another protocol" in shop.run_registered(ceiling=200, exits=2).stderr


def test_an_incomplete_review_leaves_its_thresholds_not_evaluable(shop, model):
    model.on("find", *[USUAL] * 4, http_error(400))

    shop.run_registered(exits=3)

    summary = shop.report("registered")
    assert outcomes(summary) == ["missed", "missed", *["not evaluable"] * 3]
    assert summary["thresholds"][2]["remark"] == "1 review incomplete"


def test_a_review_whose_retrieval_failed_does_not_count_as_on(shop, tmp_path):
    (broken := tmp_path / "site").mkdir()
    (broken / "bm25s.py").write_text("raise ImportError('this install is damaged')\n")

    shop.run_registered(env={"PYTHONPATH": broken}, exits=3, traceback=True)

    summary = shop.report("registered")
    assert [each["setting"] for each in summary["settings"]] == ["default", "retrieval (failed)"]
    assert outcomes(summary) == ["not evaluable"] * 5
    assert summary["thresholds"][0]["remark"] == "2 reviews with a failed retrieval"


def test_a_gain_without_anything_retrieved_is_not_retrievals(tmp_path, keeneye, model):
    shop = Shop(tmp_path, keeneye, pitfall="")
    model.always("judge", judge)
    model.findings = []
    model.on("find", report(), report(finding()))

    shop.run_registered()

    summary = shop.report("registered")
    assert summary["settings"][1]["setting"] == "retrieval (empty)"
    assert summary["settings"][1]["scores"]["recall-pre-fix"]["value"] == 0.5
    assert summary["thresholds"][0]["remark"] == "nothing was retrieved for any case"
