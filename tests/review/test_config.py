"""What the settings in keeneye.yaml do to a review."""

import re

from tests.support import sample
from tests.support.model import USUAL, call, finding, report, verdict

READ = call("read_file", path="README.md")


def efforts(model):
    return {request.body["output_config"]["effort"] for request in model.requests}


def test_quick_effort_reads_nothing_but_the_prepared_context(review, model):
    model.on("find", READ, USUAL)
    assert len(review(config="effort: quick").findings) == 1
    assert ("# Billing" in model.shown(), efforts(model)) == (False, {"low"})


def test_an_empty_config_means_standard_effort_which_may_use_the_tools(review, model):
    model.on("find", READ, USUAL)
    result = review(config="", base={"review-exemplars.yaml": ""})
    assert (len(result.findings), result.policy.problems) == (1, ())
    assert (model.stages, "# Billing" in model.shown(), efforts(model)) == (["find", "find"], True, {"medium"})


def test_deep_effort_merges_what_two_finders_report(review, model):
    reworded = finding(line=8, quote="def instalment(invoice, months):", title="Callers pass 0", message="Check it.")
    only_one_saw = finding(file="README.md", line=1, quote="# Billing", title="Undocumented", message="Describe it.")
    only_one_saw["evidence"] = None

    def by_lens(request):
        tracing = "Your lenses are 1" in request.prompt
        return report(finding(confidence=0.95)) if tracing else report(finding(), reworded, only_one_saw)

    model.always("find", by_lens)
    model.on("meta-review", verdict("reject"))
    result = review(config="effort: deep")
    assert [found.title for found in result.findings] == [finding()["title"], "Undocumented"]
    assert ["the same problem" in found.reason for found in result.suppressed] == [True, True]
    first, second = model.asked("find")
    assert second.usage["cache_read_input_tokens"] > 0.95 * first.usage["cache_creation_input_tokens"]
    assert efforts(model) == {"high"}


def test_structure_sets_the_three_limits_and_never_gates(review, model):
    model.findings = []
    config = "fail_on: suggestion\nstructure: {complexity: 1, lines: 2, imports: 2}"
    result = review({"a.py": "import os\nimport re\nx = 1\n"}, config=config)
    assert result.verdict == "pass"
    assert {flag.rule for flag in result.structural} == {"high-complexity", "large-file", "high-coupling"}
    assert all(flag.message in model.shown() for flag in result.structural)


def test_ci_covers_leaves_lesser_findings_to_ci_for_those_paths(review, model):
    mistyped = finding(category="types", severity="minor")
    model.findings = [mistyped, mistyped | {"file": "job.py", "line": 1}]
    result = review(sample.CHANGE | {"job.py": finding()["quote"]}, config="ci: {covers: {types: [billing/]}}")
    assert [found.file for found in result.findings] == ["job.py"]
    assert [(found.file, found.stage) for found in result.suppressed] == [(sample.FILE, "threshold")]
    assert re.search(rf"^- types: .* on {sample.FILE}$", model.shown(), re.M)
