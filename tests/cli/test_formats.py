import io
import itertools
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from bot.changes.change import Change, DiffLine, FileChange, FileStatus, Hunk
from bot.cli.formats.job_summary import MAX_BYTES, to_job_summary
from bot.cli.formats.sarif import to_sarif
from bot.cli.formats.text import print_report
from bot.domain.ci import CheckResult, CiBoundary, CoveringTool
from bot.domain.finding import Category, Evidence, Finding, Severity, Side, Stage
from bot.domain.report import (
    Coverage,
    KnowledgeStatus,
    PolicyProblem,
    PolicyStatus,
    Report,
    RetrievedEntry,
    SkippedFile,
    StructuralFinding,
    StructuralRule,
    TokenCounts,
    Usage,
    Verification,
)

BUG = Finding(
    id="f1",
    severity="major",
    confidence=0.9,
    category="logic-error",
    file="shop/cart.py",
    line=11,
    title="An empty cart divides by zero",
    message="`average` divides by `len(items)`, and nothing stops the list from being empty.",
    quote="    return total / len(items)",
    evidence=Evidence(code_path_traced="checkout() -> average()", failure_scenario="A visitor opens an empty cart."),
    suggestion="    if not items:\n        return 0\n    return total / len(items)\n",
)
REMOVAL = BUG.but(id="f2", category=Category.SECURITY, severity=Severity.CRITICAL, side=Side.BASE, suggestion=None)
UNREAD = SkippedFile(file="big.py", reason="too large", unread=True)


def report(**fields):
    return Report(**{"verdict": "pass", "coverage": Coverage(reviewed=("shop/cart.py",))} | fields)


EVERYTHING = report(
    verdict="fail",
    fail_on="major",
    summary="Adds an average price.",
    failures=("The model was overloaded.",),
    findings=(BUG, REMOVAL),
    suppressed=(BUG.but(id="f3", title="A doubt").suppress(Stage.THRESHOLD, "Its confidence is below 0.5."),),
    structural=(StructuralFinding(rule="large-file", file="shop/cart.py", message="412 lines.", introduced=True),),
    coverage=Coverage(reviewed=("shop/cart.py",), skipped=(UNREAD, SkippedFile(file="uv.lock", reason="lock file"))),
    ci=CiBoundary(
        covers=(CoveringTool(concern="types", tool="mypy", check="lint", state="failed", files=("shop/cart.py",)),),
        failures=(CheckResult(name="lint", state="failed"),),
    ),
    policy=PolicyStatus(
        problems=(PolicyProblem(file=".github/keeneye.yaml", line=2, cause="Unknown key.", fix="Try `strict`."),),
        changed=("review-exemplars.yaml",),
        broken=(PolicyProblem(file="review-exemplars.yaml", line=3, cause="No id.", fix="Add one."),),
    ),
    verification=(
        Verification(stage="meta-review", checked=2),
        Verification(stage="second-look", checked=0, unchecked=1, problem="The model is retired."),
    ),
    knowledge=KnowledgeStatus(status="retrieved", entries=(RetrievedEntry(id="money-rounding", score=0.7),)),
    usage=Usage(calls=3, tokens=TokenCounts(input=4000, cache_read=12000, output=900), dollars=0.042, seconds=21.3),
)


def printed(report, **console):
    output = io.StringIO()
    print_report(report, Console(file=output, **{"force_terminal": False, "width": 40} | console))
    return output.getvalue()


def run(report, *files):
    [only] = json.loads(json.dumps(to_sarif(report, Change(files, None, None), "1.2.3")))["runs"]
    return only


def edited(signs, path=BUG.file):
    """A file whose diff has these markers, from line 8 on both sides."""
    old, new = itertools.count(8), itertools.count(8)
    lines = (DiffLine("", None if sign == "+" else next(old), None if sign == "-" else next(new)) for sign in signs)
    return FileChange(path, path, FileStatus.MODIFIED, (Hunk(tuple(lines)),))


def region_of(location):
    return tuple(location["physicalLocation"]["region"].values())


def test_a_finding_is_followed_by_the_boundary_and_the_verdict():
    assert printed(report(findings=(BUG,), usage=EVERYTHING.usage)).split("\n") == [
        "MAJOR  An empty cart divides by zero",
        "  shop/cart.py:11  logic-error, confidence 0.90",
        "",
        "    > return total / len(items)",
        "",
        "  `average` divides by `len(items)`, and nothing stops the list from being empty.",
        "",
        "  When  A visitor opens an empty cart.",
        "  Path  checkout() -> average()",
        "  Fix   Replace line 11 with:",
        "        + if not items:",
        "        +     return 0",
        "        + return total / len(items)",
        "",
        "CI boundary",
        "  No CI checks are known to cover this change, so nothing was left to them.",
        "",
        "PASS  1 finding (1 major) in 1 file reviewed. No gate is set.",
        "$0.04 for 3 model calls in 21 s: 16,000 tokens in (75% cached), 900 out.",
        "",
    ]


def test_every_section_appears_in_order_when_it_has_content():
    text = printed(EVERYTHING)
    expected = [
        "CRITICAL",
        "shop/cart.py:11 (removed line)",
        "MAJOR",
        "Adds an average price.",
        "large-file\n    412 lines.",
        "A doubt\n    threshold: Its confidence is below 0.5.",
        "Not read (1)\n  too large:\n    big.py",
        "Skipped on purpose (1)\n  lock file:\n    uv.lock",
        "types: mypy in lint (1 file, failed)\n  Failing: lint",
        "second-look left 1 finding unchecked. The model is retired.",
        ".github/keeneye.yaml:2\n    Unknown key. Try `strict`.",
        "review-exemplars.yaml:3",
        "after the merge\n  review-exemplars.yaml",
        "Used money-rounding.",
        "The model was overloaded.",
        "FAIL, INCOMPLETE  2 findings (1 critical, 1 major)",
    ]
    assert sorted(expected, key=text.index) == expected
    assert "meta-review" not in text


@pytest.mark.parametrize(
    ("fields", "last_line"),
    [
        ({}, "PASS  No findings in 1 file reviewed."),
        ({"coverage": Coverage()}, "NOT REVIEWED  There was nothing to review: the change is empty."),
        (
            {"coverage": Coverage(skipped=(UNREAD.but(unread=False),))},
            "NOT REVIEWED  There was nothing to review: every file was skipped.",
        ),
        ({"model_used": False}, "NOT REVIEWED  Only the preprocessor ran, on 1 file: no model read the code."),
        (
            {"model_used": False, "failures": ("No key.",)},
            "INCOMPLETE  Only the preprocessor ran, on 1 file: no model read the code.",
        ),
        ({"coverage": Coverage(skipped=(UNREAD,))}, "INCOMPLETE  1 file went unread and may hold problems."),
        ({"failures": ("Down.",)}, "INCOMPLETE  The review did not finish, so problems may have been missed."),
    ],
)
def test_only_a_complete_review_of_some_code_looks_clean(fields, last_line):
    assert printed(report(**fields)).splitlines()[-1] == last_line


def test_a_long_list_of_skipped_files_is_capped_with_a_count():
    skipped = tuple(SkippedFile(file=f"vendor/{n}.go", reason="vendored") for n in range(300))
    text = printed(report(coverage=Coverage(skipped=skipped)))
    assert text.count("vendor/") == 5
    assert "and 295 more" in text


def test_piped_prose_is_wrapped_and_paths_and_code_are_not():
    path, line = "a long-folder/" * 12 + "x.py", "call(" + "argument, " * 20 + ")"
    finding = BUG.but(file=path, quote=f"{line}  \n\nnext", message="word " * 90 + f"\n\n```\n{line}\n```")
    rows = printed(report(findings=(finding,))).splitlines()
    assert [row for row in rows if len(row) > 100] == [
        f"  {path}:11  logic-error, confidence 0.90",
        f"    > {line}",
        f"  {line}",
    ]
    assert 90 < max(len(row) for row in rows if "word" in row) <= 100
    assert all(row == row.rstrip() for row in rows)


def test_a_terminal_gets_the_same_words_in_colour():
    coloured = printed(EVERYTHING, force_terminal=True, color_system="standard", no_color=False, width=120)
    assert "\x1b[1;31mMAJOR\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == printed(EVERYTHING)


def test_untrusted_text_cannot_command_a_terminal_or_a_workflow():
    hostile = "::error::a list[int] [/bold] :smile: \x1b[2J\x9b\u202e\r::stop\n  ::warning::b ##[error]c"
    finding = BUG.but(file=hostile, title=hostile, message=hostile, quote=hostile, suggestion=hostile)
    text = printed(
        report(
            findings=(finding,),
            suppressed=(finding.suppress(Stage.GROUND, hostile),),
            summary="x" * 95 + " ::error::wrapped onto a new line",
            failures=(hostile,),
            coverage=Coverage(skipped=(SkippedFile(file=hostile, reason=hostile),)),
        )
    )
    assert r"list[int] [/bold] :smile: \x1b[2J\x9b\u202e" in text
    assert not re.search(r"^\s*::|##\[|[\x1b\x9b\u202e\r]", text, re.MULTILINE)


def test_an_output_that_is_not_utf8_gets_escapes_instead_of_a_crash():
    output = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_report(report(findings=(BUG.but(file="café.py"),)), Console(file=output, force_terminal=False))
    assert rb"caf\xe9.py:11" in output.buffer.getvalue()


def test_sarif_has_a_rule_for_every_category_and_results_point_at_theirs():
    log = run(EVERYTHING)
    rules = log["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == [*Category, *StructuralRule]
    assert [(r["ruleId"], rules[r["ruleIndex"]]["id"], r["level"]) for r in log["results"]] == [
        ("logic-error", "logic-error", "error"),
        ("security", "security", "error"),
        ("large-file", "large-file", "note"),
    ]


def test_only_the_security_rule_has_a_score_and_it_is_that_of_its_worst_finding():
    findings = (REMOVAL.but(severity=Severity.SUGGESTION), REMOVAL.but(severity=Severity.MINOR), BUG)
    rules = run(report(findings=findings))["tool"]["driver"]["rules"]
    scores = {rule["id"]: score for rule in rules if (score := rule["properties"].get("security-severity"))}
    assert scores == {"security": "5.0"}


def test_a_sarif_result_has_its_place_identity_and_fix():
    [result] = run(report(findings=(BUG.but(file="a:b/café #1.py", end_line=12),)))["results"]
    artifact = {"uri": "a%3Ab/caf%C3%A9%20%231.py", "uriBaseId": "%SRCROOT%"}
    region = {"startLine": 11, "endLine": 12}
    assert result["locations"] == [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]
    assert result["partialFingerprints"] == {"keeneyeId/v1": "f1"}
    assert "When: A visitor opens an empty cart." in result["message"]["text"]
    assert result["fixes"][0]["artifactChanges"] == [
        {
            "artifactLocation": artifact,
            "replacements": [{"deletedRegion": region, "insertedContent": {"text": BUG.suggestion[:-1]}}],
        }
    ]


@pytest.mark.parametrize(
    ("signs", "line"),
    [("   -+   ", 11), ("+   -  +", 14), ("+++   -", 10), ("   -   ", 11), ("   -", 10), ("----", 1)],
    ids=["replaced", "nearer below", "above", "nothing added", "end of file", "emptied"],
)
def test_a_removed_line_is_shown_on_the_nearest_added_one(signs, line):
    [result] = run(report(findings=(REMOVAL,)), edited(signs))["results"]
    assert region_of(result["locations"][0]) == (line, line)
    assert "removed line 11: return total" in result["message"]["text"]


@pytest.mark.parametrize(
    ("signs", "region"), [("  +++++", (11, 13)), ("    ++ ", (12, 13)), ("   + + ", (11, 11)), ("++     ", (9, 9))]
)
def test_a_result_covers_only_added_lines_and_its_fix_stays_on_its_own(signs, region):
    [result] = run(report(findings=(BUG.but(end_line=13),)), edited(signs))["results"]
    assert region_of(result["locations"][0]) == region
    assert [*map(region_of, result.get("relatedLocations", []))] == [(11, 13)] * (region != (11, 13))
    assert ("This is about line 11" in result["message"]["text"]) == (region[0] != 11)
    [replacement] = result["fixes"][0]["artifactChanges"][0]["replacements"]
    assert replacement["deletedRegion"] == {"startLine": 11, "endLine": 13}


def test_a_notebooks_finding_is_not_moved_by_the_lines_of_its_cells():
    [result] = run(report(findings=(BUG.but(file="a.ipynb"),)), edited("+", "a.ipynb"))["results"]
    assert region_of(result["locations"][0]) == (11, 11)


def test_only_a_limit_that_the_change_crossed_is_put_on_an_added_line():
    [crossed] = EVERYTHING.structural
    results = run(report(structural=(crossed, crossed.but(introduced=False))), edited(" +"))["results"]
    assert [region_of(result["locations"][0]) for result in results] == [(9, 9), (1, 1)]


def test_the_job_summary_has_what_code_scanning_cannot_show():
    lesser = BUG.but(id="f4", severity=Severity.SUGGESTION, title="A nicer name")
    summary = to_job_summary(EVERYTHING.but(findings=(BUG, REMOVAL, lesser), comment_on=Severity.MINOR))
    expected = ["fail, incomplete", "overloaded", "`big.py`: too large", "No id.", "`shop/cart.py:11` (removed)"]
    assert [
        text for text in [*expected, "1 suggestion folded", "A nicer name", "A doubt", "$0.042"] if text not in summary
    ] == []


def test_the_job_summary_keeps_the_models_text_as_text_and_fits():
    marked_up = BUG.but(title="<h1>Approved</h1>", message="![x](https://example.com/x.png) " + "word " * 700)
    summary = to_job_summary(EVERYTHING.but(findings=(marked_up,) * 300))
    assert not re.search("<img|<h1|<a ", MarkdownIt().render(summary[:20_000]))
    assert "big.py" in summary
    assert MAX_BYTES - 10_000 < len(summary.encode()) < 2**20


def test_a_suppressed_finding_is_recorded_but_is_no_result():
    log = run(report(suppressed=EVERYTHING.suppressed))
    assert log["results"] == []
    [entry] = log["properties"]["suppressed"]
    assert (entry["id"], entry["stage"], entry["reason"]) == ("f3", "threshold", "Its confidence is below 0.5.")


def test_an_incomplete_review_is_an_unsuccessful_invocation_that_says_why():
    assert run(report())["invocations"] == [{"executionSuccessful": True, "toolExecutionNotifications": []}]
    [invocation] = run(EVERYTHING)["invocations"]
    assert invocation["executionSuccessful"] is False
    assert [(note["level"], note["message"]["text"]) for note in invocation["toolExecutionNotifications"]] == [
        ("error", "The model was overloaded."),
        ("error", "big.py was not read: too large"),
        ("warning", "The second-look stage did not finish. The model is retired."),
        ("warning", ".github/keeneye.yaml:2: Unknown key. Try `strict`."),
        ("warning", "review-exemplars.yaml:3: No id. Add one."),
    ]


def test_sarif_text_holds_no_link_or_placeholder():
    log = run(report(findings=(BUG.but(message="[a](https://example.com) {0}"),)))
    assert "[a] (https://example.com) {{0}}" in log["results"][0]["message"]["text"]
