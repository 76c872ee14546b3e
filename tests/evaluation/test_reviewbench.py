"""Running ReviewBench from a clone of it, and entering it. The benchmark here is made up."""

import json
import re

import pytest

from tests.evaluation.shop import judge
from tests.support.model import call, finding, http_error, report, verdicts
from tests.support.repos import Checkout
from tests.support.sample import BASE, BUGGY, CALLER_FILE, FILE

LOCK = "uv.lock"


def golden(issue, label="tp", severity="low", category="correctness", file=FILE, line=10):
    return {
        "file": file,
        "start_line": line,
        "end_line": line,
        "message": f"It has the {issue}-issue.",
        "tp_fp": label,
        "severity": severity,
        "category": category,
    }


def about(*issues, **changes):
    title = " and ".join(f"{issue}-issue" for issue in issues)
    return finding(title=title, message="Mend it.", evidence={"failureScenario": " ".join(issues)}) | changes


def matcher(request):
    """Remarks match if they name the same issue."""
    if "report_matches" not in request.tools:
        return judge(request)
    remarks = {
        name: set(re.findall(r"\w+-issue", text))
        for name, text in re.findall(r"^([FG]\d+), at .*\n> (.*)", request.prompt, re.M)
    }
    matches = [
        {"id": name, "reason": "Read.", "same_as": [g for g in remarks if g[0] == "G" and remarks[g] & issues]}
        for name, issues in remarks.items()
        if name[0] == "F"
    ]
    return call("report_matches", matches=matches)


class Bench:
    """One pull request, whose base branch has moved on since it forked."""

    def __init__(self, folder, keeneye):
        self.keeneye, self.clone, self.out = keeneye, folder / "bench", folder / "out"
        self.repo = repo = Checkout(folder / "shop")
        repo.commit(BASE)
        repo.branch("topic")
        repo.commit({FILE: BUGGY})
        head = repo.commit({LOCK: "version = 1\n"})
        repo.git("switch", "main")
        base = repo.commit({"later.py": "LATER = 1\n"})
        self.pull = {"repo": str(repo.path), "nwo": "acme/shop", "pr_number": 7, "base": base, "head": head}
        self.pull |= {"title": "Pay by instalments", "body": None}
        self.golden_file = self.clone / f"golden/acme_shop_7-{head[:8]}.json"
        for name in ("corpus", "golden"):
            (self.clone / name).mkdir(parents=True)
        (self.clone / "corpus/manifest.json").write_text(json.dumps([self.pull]))

    def label(self, *findings):
        self.golden_file.write_text(json.dumps({"findings": findings}))

    def run(self, *options, exits=0):
        __tracebackhide__ = True
        return self.keeneye("eval", "run", "--reviewbench", self.clone, "--out", self.out, *options, exits=exits)

    def scores(self, *options):
        self.run(*options)
        return self.keeneye("eval", "report", self.out / "reviewbench", "--format", "json", exits=0).json

    def enter(self, exits=0, **env):
        (pr := self.clone / "pr.json").write_text(json.dumps(self.pull))
        env |= {"RB_PR_JSON": pr, "RB_OUT": self.out, "RB_AGENT": "ours"}
        return self.keeneye("eval", "enter", "--repo", self.repo.path, env=env, exits=exits)


@pytest.fixture
def bench(tmp_path, keeneye, model):
    model.findings = [about("zero")]
    model.always("judge", matcher)
    return Bench(tmp_path, keeneye)


def share(part, whole):
    return {"part": part, "whole": whole}


def test_findings_are_scored_by_the_benchmarks_rules(bench, model):
    bench.label(
        golden("zero", severity="high"),
        golden("rounding", "fp"),
        golden("sign"),
        golden("untested", category="testing"),
        golden("overflow"),
    )
    model.on(
        "find",
        report(
            about("zero"),
            about("sign", "rounding", severity="minor"),  # takes the label of the first golden one
            about("zero", severity="minor", line=9, quote="due = amount_due(invoice)") | {"message": "A trifle."},
        ),
    )
    model.on("sweep", report(about("untested", severity="suggestion")))

    [scores] = bench.scores()["settings"]

    assert scores["grounded"] == {"recall": share(3, 4), "precision": share(2, 3), "f1": 0.7059}
    assert (scores["augmentedPrecision"], scores["augmentedRecall"]) == (share(2, 4), share(3, 4))
    assert scores["bySeverity"]["high"]["recall"] == scores["byCategory"]["testing"]["recall"] == share(1, 1)
    assert scores["byPass"]["sweep"]["recall"] == share(1, 4)
    assert (scores["comments"]["median"], scores["comments"]["worthReading"]) == (3, share(2, 3))
    assert scores["roundTrips"]["median"] == 2
    page = (bench.out / "reviewbench/report.md").read_text()
    assert "| default | 4 | 75% (3 of 4) | 67% (2 of 3) | 71 |" in page


def test_each_miss_is_traced_to_its_cause(bench, model):
    bench.label(
        golden("found"),
        golden("doubted"),
        golden("twice"),
        golden("elsewhere"),
        golden("unnoticed"),
        golden("lock", file=LOCK, line=1),
    )
    twin = finding(title="Zero months make the division raise an error and fail the whole request: found-issue")
    model.findings = [
        twin,
        twin | {"title": twin["title"].replace("found", "twice"), "confidence": 0.85},
        about("doubted", confidence=0.3),
    ]
    model.on("sweep", report(about("elsewhere", file=CALLER_FILE, line=4, quote="def plan_months(form):")))

    [scores] = bench.scores()["settings"]

    causes = ["dropped by a stage", "merged", "raised in another file", "shown and not raised", "not shown"]
    assert scores["misses"] == dict.fromkeys(causes, 1)
    assert scores["grounded"]["recall"] == share(1, 6)
    _, unmerged, merged = (set(re.findall(r"(found|twice)-issue", asked.text)) for asked in model.asked("judge"))
    assert (unmerged, merged) == ({"found"}, {"twice"})


def test_the_review_sees_the_pull_request_alone_and_only_the_matcher_sees_golden_findings(bench, model):
    bench.label(golden("zero", severity="high"))

    bench.run()

    matching, truth = model.asked("judge")
    assert "Pay by instalments" in model.shown()
    assert "later.py" not in model.shown()
    assert ["It has the zero" in text for text in (model.shown(), matching.text, truth.text)] == [False, True, False]
    assert not re.search(r"\b(tp|high|major|default)\b", matching.text)


def test_the_agent_has_the_description_and_the_tools_and_none_of_the_pipeline(bench, model):
    bench.label(golden("zero"), golden("default", file=CALLER_FILE, line=5))
    comment = {"file": FILE, "line": 10, "description": "The zero-issue."}
    model.on("find", call("read_file", path=CALLER_FILE), call("report_review", comments=[comment]))

    [scores] = bench.scores("--setting", "agent")["settings"]

    first, second = model.asked("find")
    assert (first.system, "Pay by instalments" in first.prompt) == ("", True)
    assert "def plan_months" in second.tool_results[0]
    assert (scores["grounded"]["recall"], scores["misses"]["shown and not raised"]) == (share(1, 2), 1)


def test_the_meta_review_is_tried_on_true_and_false_golden_findings(bench, model):
    bench.label(golden("a"), golden("b", "fp"), golden("c", "fp", severity="medium"))
    model.on("meta-review", verdicts(F1="confirm", F2="reject", F3="confirm"))

    *_, of_all = bench.scores("--setting", "meta-review")["metaReview"]

    assert (of_all["true"], of_all["false"]) == (share(0, 1), share(1, 2))
    assert model.stages == ["meta-review"]


def test_a_review_that_is_not_scored_yet_is_no_miss(bench):
    bench.label(golden("zero"))

    [scores] = bench.scores("--no-judge")["settings"]

    assert (scores["notScored"], scores["grounded"]["recall"]) == (1, share(0, 0))


def test_bad_input_is_named_before_anything_is_spent(bench, model):
    assert bench.golden_file.name in bench.run(exits=2).stderr
    bench.label(golden("zero", label="maybe"))
    assert "findings.0.tp_fp" in bench.run(exits=2).stderr
    assert "root of a clone" in bench.keeneye("eval", "cases", "--reviewbench", bench.repo.path, exits=2).stderr
    assert "Add --reviewbench" in bench.keeneye("eval", "run", "--setting", "meta-review", exits=2).stderr
    assert not model.requests


def test_a_folder_holds_one_benchmark(bench):
    bench.label(golden("zero"))
    bench.run()

    refused = bench.keeneye("eval", "run", "--out", bench.out, "--name", "reviewbench", exits=2)

    assert "another benchmark" in refused.stderr


def test_an_entrant_writes_every_finding_in_the_contracts_form(bench, model):
    model.findings = [
        about("zero"),
        about("untested", severity="suggestion", line=9, quote="due = amount_due(invoice)"),
    ]

    done = bench.enter(
        RB_CONFIG_EFFORT="quick", RB_MODEL_BASE_URL=f"{model.url}/v1", ANTHROPIC_BASE_URL=model.url + "/unused"
    )

    assert "model=claude-sonnet-5-6 effort=quick" in done.stdout
    assert json.loads(bench.out.read_text()) == {
        "pr": {key: bench.pull[key] for key in ("repo", "pr_number", "base", "head")},
        "agent": "ours",
        "findings": [
            {"file": FILE, "start_line": line, "end_line": line, "message": f"{title}. Mend it.", "producer": "ours"}
            for line, title in ((10, "zero-issue"), (9, "untested-issue"))
        ],
    }


def test_an_entrant_whose_model_fails_submits_nothing(bench, model):
    model.on("find", http_error(401))

    assert "rejected" in bench.enter(exits=3).stderr
    assert not bench.out.exists()
