"""`keeneye review`: what it reviews, what it prints and how it exits."""

import pytest

from tests.support import sample
from tests.support.model import REAL_QUOTE, USUAL, call, finding, http_error, stopped, verdict

TITLE = finding()["title"]


def places(report):
    return [(found["file"], found["line"]) for found in report["findings"]]


@pytest.mark.first_run
def test_results_go_to_standard_output_and_progress_to_standard_error(keeneye, model):
    model.findings = [finding(severity="critical", suggestion="return due // max(months, 1)")]
    keeneye.branch()
    done = keeneye("review", exits=0)
    assert all(part in done.stdout for part in (TITLE, f"{sample.FILE}:10", "max(months, 1)", "PASS", "3 model calls"))
    steps = ("topic against main", "Reviewing 1 file", "Checking 1 finding")
    assert [(step in done.stderr, step in done.stdout) for step in steps] == [(True, False)] * 3
    assert "> Add instalments" in model.shown()


def test_the_report_as_json(keeneye, model):
    model.findings = [finding(), finding(title="A hunch", confidence=0.2)]
    keeneye.branch(sample.CHANGE | {"uv.lock": "version = 1\n"})
    report = keeneye.report()
    assert (report["version"], report["verdict"], report["summary"]) == (1, "pass", "Adds instalment plans.")
    [found], [hunch] = report["findings"], report["suppressed"]
    assert {name: found[name] for name in finding()} == finding(quote="    return due // months")
    assert (found["tags"], found["id"] != hunch["id"]) == ([], True)
    assert f"> {sample.FILE}:10\n> {TITLE}" in found["agentPrompt"]
    assert (hunch["stage"], "0.2" in hunch["reason"]) == ("threshold", True)
    assert report["coverage"]["reviewed"] == [sample.FILE]
    assert [(file["file"], "lock" in file["reason"]) for file in report["coverage"]["skipped"]] == [("uv.lock", True)]
    assert (report["structural"], report["verification"], report["knowledge"]["status"]) == ([], [], "off")
    usage = report["usage"]
    assert (usage["calls"], usage["tokens"]["output"]) == (2, sum(it.usage["output_tokens"] for it in model.requests))
    assert usage["dollars"] > 0


def test_the_brief_is_printed_and_in_the_json(keeneye, model):
    brief = {"departures": ["It charges no fee."], "readFirst": [{"file": "rates.py", "reason": "Check the rounding."}]}
    model.always("find", call("report_findings", summary="Adds plans.", findings=[], **brief))
    keeneye.branch(sample.CHANGE | {"rates.py": "".join(f"RATE_{n} = {n}\n" for n in range(50)), "tax.py": "VAT = 1\n"})
    assert {name: value for name, value in keeneye.report().items() if name in brief} == brief
    printed = keeneye("review", exits=0).stdout
    assert "Differs from its description\n  -  It charges no fee." in printed
    assert "Read first\n  rates.py\n    Check the rounding." in printed


def test_sarif_holds_every_finding_and_is_printed_also_when_the_gate_fails(keeneye, model):
    files, [nit] = sample.bugs(1, severity="suggestion")
    model.findings = [nit, finding()]
    keeneye.branch(sample.CHANGE | files)
    sarif = keeneye("review", "--format", "sarif", "--fail-on", "major", exits=1).json
    result, _ = sarif["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (sarif["version"], result["ruleId"]) == ("2.1.0", "logic-error")
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (sample.FILE, 10)


def test_a_failed_gate_outranks_an_incomplete_review(keeneye):
    keeneye.branch(sample.CHANGE | {"broken.py": bytes(range(256))})
    assert "FAIL, INCOMPLETE" in keeneye("review", "--fail-on", "minor", exits=1).stdout
    assert keeneye.report("--fail-on", "critical", exits=3)["verdict"] == "incomplete"


@pytest.mark.parametrize(
    ("arguments", "env", "named"),
    [
        (["--base", "no-such-branch"], {}, "no-such-branch"),
        (["--diff", "missing.patch"], {}, "missing.patch"),
        ([], {"ANTHROPIC_API_KEY": "“pasted”"}, "ANTHROPIC_API_KEY"),
    ],
)
def test_bad_input_is_named_before_any_model_is_asked(keeneye, model, arguments, env, named):
    keeneye.branch()
    done = keeneye("review", *arguments, env=env, exits=2)
    assert (named in done.stderr, done.stdout, model.requests) == (True, "", [])


def test_uncommitted_work_is_reviewed_but_what_git_ignores_is_out_of_reach(keeneye, model):
    checkout = keeneye.branch({"notes.md": "Plans\n"}, base={".gitignore": ".env\n"})
    checkout.write(sample.CHANGE | {".env": "PASSWORD=hunter2\n"})
    model.on("find", call("read_file", path=".env") + call("search", pattern="PASSWORD"), USUAL)
    assert places(keeneye.report()) == [(sample.FILE, 10)]
    assert "hunter2" not in model.shown()
    assert keeneye.report("--head", "topic")["coverage"]["reviewed"] == ["notes.md"]


def test_a_diff_is_reviewed_in_its_checkout_or_without_one(keeneye, model, tmp_path_factory):
    diff = keeneye.branch().git("diff", "main...topic")
    model.on("find", call("read_file", path="billing/plans.py"), USUAL)
    assert places(keeneye.report("--diff", "-", stdin=diff)) == [(sample.FILE, 10)]
    assert REAL_QUOTE["quote"] in model.requests[1].tool_results[0]

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "change.patch").write_text(diff)
    done = keeneye("review", "--diff", "change.patch", cwd=elsewhere, exits=0)
    assert (f"{sample.FILE}:10" in done.stdout, "only the lines that it shows" in done.stderr) == (True, True)


def test_without_a_model_only_the_preprocessor_runs(keeneye, model):
    keeneye.branch({"long.py": "x = 1\n" * 301})
    text = keeneye("review", "--no-model", "--fail-on", "minor", exits=0).stdout
    assert all(part in text for part in ("301 lines", "no model read the code"))
    assert "PASS" not in text

    report = keeneye.report(env={"ANTHROPIC_API_KEY": None}, exits=3)
    assert (report["verdict"], [flag["rule"] for flag in report["structural"]]) == ("incomplete", ["large-file"])
    assert "ANTHROPIC_API_KEY" in report["failures"][0]
    assert not model.requests


def test_a_rejected_key_is_a_visible_error_and_is_not_printed(keeneye, model):
    keeneye.branch()
    done = keeneye("review", env={"ANTHROPIC_API_KEY": "revoked-key"}, exits=3)
    assert all(part in done.stdout for part in ("INCOMPLETE", "rejected the key", sample.FILE))
    assert ("revoked-key" in done.output, "No findings" in done.output, len(model.requests)) == (False, False, 1)


def test_a_cut_off_answer_is_retried_once_and_never_shown_as_clean(keeneye, model):
    model.always("find", stopped("max_tokens", call("report_findings", findings=[], summary="Adds plans. " * 9)))
    keeneye.branch()
    report = keeneye.report(exits=3)
    assert (report["coverage"]["reviewed"], report["summary"], report["usage"]["calls"]) == ([], "", 2)
    assert "cut off" in report["failures"][0]


def test_a_retired_checking_model_is_disclosed_and_the_finding_still_gates(keeneye, model):
    model.findings = [finding(confidence=0.6)]
    model.on("meta-review", http_error(404))
    keeneye.branch()
    done = keeneye("review", "--fail-on", "major", env={"KEENEYE_META_MODEL": "retired"}, exits=1)
    assert all(part in done.stdout for part in (TITLE, "meta-review left 1 finding unchecked", "KEENEYE_META_MODEL"))
    assert (model.requests[-1].model, "INCOMPLETE" in done.stdout) == ("retired", False)


def test_the_strict_flag_keeps_a_critical_critical(keeneye, model):
    model.findings = [finding(severity="critical")]
    model.on("second-look", verdict("downgrade", severity="minor", **REAL_QUOTE))
    keeneye.branch()
    [found] = keeneye.report("--strict", "--fail-on", "critical", exits=1)["findings"]
    assert (found["severity"], "strict" in found["history"][-1]["note"]) == ("critical", True)


def test_the_operator_sets_the_cap(keeneye, model):
    keeneye.branch()
    done = keeneye("review", env={"KEENEYE_MAX_DOLLARS_PER_REVIEW": "0.01"}, exits=3)
    assert ("spending cap of $0.01" in done.stdout, model.requests) == (True, [])


def test_files_that_vanish_while_the_model_reads_end_the_review_with_the_cause(keeneye, model):
    keeneye.branch(base={"NOTICE": "Shop\n"})

    def look(request):
        for path in list(keeneye.cwd.glob(".git/objects/??/*")):
            path.unlink()
        return call("read_file", path="NOTICE")

    model.on("find", look)
    assert "damaged or removed" in keeneye("review", "--head", "HEAD", exits=2).stderr


def test_a_suggestion_is_one_line_after_the_others_unless_it_is_asked_for(keeneye, model):
    files, [nit] = sample.bugs(1, severity="suggestion", message="A name would say more.")
    model.findings = [nit, finding()]
    keeneye.branch(sample.CHANGE | files)

    text = keeneye("review", exits=0).stdout
    assert text.index(TITLE) < text.index("Folded (1 suggestion)\n  rates/rate_000.py:2  Rate 000 divides by zero  id ")
    assert ("1 finding (1 major) and 1 folded" in text, nit["message"] in text) == (True, False)
    assert nit["message"] in keeneye("review", "--comment-on", "suggestion", exits=0).stdout
    report = keeneye.report()
    assert (report["commentOn"], report["findings"][1]["message"]) == ("minor", nit["message"])
