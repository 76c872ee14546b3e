import json

import pytest

from bot.review.tools import read_findings, read_rulings
from tests.support import sample
from tests.support.model import USUAL, call, finding, report

GOOD = finding(title="The good one", message="Nothing rounds.", line=9, quote="due = amount_due(invoice)")


def read(*findings):
    return read_findings([{"summary": "Adds plans.", "findings": list(findings)}])


@pytest.mark.parametrize(
    ("said", "understood"),
    [
        ({"severity": " Major", "category": "LOGIC_ERROR"}, {"severity": "major", "category": "logic-error"}),
        ({"line": "L10-12", "endLine": "none"}, {"line": 10, "end_line": None}),
        ({"line": "near the end"}, {"line": 1}),
        ({"line": 0, "endLine": None, "suggestion": None}, {"line": 1, "suggestion": None}),
        ({"confidence": "0.75"}, {"confidence": 0.75}),
        ({"title": "Two\n lines", "message": "a\0b 💥"}, {"title": "Two lines", "message": "ab 💥"}),
        ({"id": "mine", "tags": ["critical-confirmed"], "stage": "ground"}, {"id": "", "tags": (), "stage": None}),
    ],
)
def test_a_finding_is_read_as_it_was_meant(said, understood):
    [found] = read(finding(**said)).findings
    assert {name: getattr(found, name) for name in understood} == understood


@pytest.mark.parametrize(
    "bad",
    [
        *(finding(confidence=value) for value in (90, -1, float("nan"), "high", None)),
        *(finding(severity="blocker"), finding(category=["bug"]), finding(title=""), finding(quote=7)),
        *(finding(evidence="I read it"), finding(file={"path": "a.py"}), "a sentence", None, [finding()]),
    ],
)
def test_a_malformed_finding_costs_no_other(bad):
    answer = read(bad, GOOD)
    assert [found.title for found in answer.findings] == [GOOD["title"]]
    assert [problem.partition(":")[0] for problem in answer.malformed] == ["findings[1]"]


def test_findings_may_come_as_a_json_string_and_in_several_calls():
    answer = read_findings([{"summary": None, "findings": json.dumps([GOOD])}, {"summary": "b", "findings": [GOOD]}])
    assert (len(answer.findings), answer.brief.summary, answer.malformed) == (2, "b", [])


@pytest.mark.parametrize("findings", [None, 3, {"title": "x"}, "[{", pytest.param("[" * 100_000, id="deep")])
def test_findings_that_are_no_list_are_not_an_empty_list(findings):
    assert read_findings([{"findings": findings}]).malformed


def test_a_malformed_verdict_is_no_verdict_and_the_first_on_a_finding_counts():
    verdicts = [
        *({"id": " f1", "decision": "Confirm"}, {"id": "F1", "decision": "reject"}),
        *({"id": "F2", "decision": "maybe"}, {"id": None, "decision": "reject"}, "F3"),
    ]
    rulings = read_rulings([{"verdicts": verdicts}, {"verdicts": 7}, {}])
    assert {name: ruling.decision for name, ruling in rulings.items()} == {"F1": "confirm"}


def test_a_malformed_finding_goes_back_with_its_fault_and_counts_once_corrected(review, model):
    model.on("find", report(GOOD, finding(confidence=90)), report(finding()))
    result = review()
    assert "confidence" in model.requests[1].tool_errors[0]
    assert (len(result.findings), result.verdict) == (2, "pass")


@pytest.mark.parametrize("second", [report(finding(confidence=90)), report(), report(GOOD)])
def test_a_malformed_finding_that_never_comes_right_leaves_the_review_incomplete(review, model, second):
    model.on("find", report(GOOD, finding(confidence=90)), second)
    result = review()
    assert [found.title for found in result.findings] == [GOOD["title"]]
    assert (result.verdict, [file.file for file in result.coverage.unread]) == ("incomplete", [sample.FILE])


def test_broken_findings_cannot_be_taken_back_with_an_empty_list(review, model):
    model.on("find", call("report_findings", summary="", findings='[{"title": "Divides by'), report())
    assert review().verdict == "incomplete"


def test_a_model_that_forgot_the_list_may_still_say_that_it_is_empty(review, model):
    model.findings = []
    model.on("find", call("report_findings", summary="Fine."), USUAL)
    assert review().verdict == "pass"
