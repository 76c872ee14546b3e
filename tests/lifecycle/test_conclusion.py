import pytest

from bot.domain.report import Coverage, Report
from bot.lifecycle.conclusion import Conclusion, GateOverride, PullStatus, SameHeadPull, SkipReason, conclude_commit
from bot.lifecycle.decisions import Dismissal
from bot.lifecycle.states import Cleared, CodeChanged, Found, FoundLowered, Rejected, Shown
from bot.lifecycle.tracking import TrackedFinding
from tests.lifecycle.samples import BASIS, CRITICAL, MAJOR, MINOR, SUGGESTION, after, at, bug, shown

FAILED = {"failures": ("The model is down.",)}
FIXED = (CodeChanged(), Cleared(bug(), BASIS, "abc"))
LOWERED = after(FoundLowered(bug(MINOR), BASIS, CRITICAL), Shown(at(1)), CodeChanged())
OVERRIDE = GateOverride("maria", "urgent", at(2), "main")


def standing(tracked=None, fail_on=MAJOR, dismissed=False, report=None, base="main", reviewed=("a.py",), **facts):
    coverage = Coverage(reviewed=reviewed)
    report = Report(verdict="pass", fail_on=fail_on, comment_on=MINOR, coverage=coverage, **report or {})
    threads = (
        [TrackedFinding(1, tracked, "", dismissal=Dismissal("maria", "wrong") if dismissed else None)]
        if tracked
        else []
    )
    return PullStatus(report, threads, base, **facts)


CONCLUSIONS = {
    "clean": ({}, "success", "success"),
    "folded": ({"tracked": shown(SUGGESTION)}, "success", "success"),
    "below the gate": ({"tracked": shown(MINOR)}, "success", "neutral"),
    "open": ({"tracked": shown()}, "failure", "neutral"),
    "above the gate": ({"tracked": shown(CRITICAL)}, "failure", "neutral"),
    "open in reviewed code": ({"tracked": shown(in_reviewed_code=True)}, "failure", "neutral"),
    "lesser, in reviewed code": ({"tracked": shown(MINOR, in_reviewed_code=True)}, "success", "success"),
    "open and due": ({"tracked": shown(MAJOR, CodeChanged())}, "failure", "neutral"),
    "dismissed": ({"tracked": shown(), "dismissed": True}, "success", "success"),
    "fixed": ({"tracked": shown(MAJOR, *FIXED)}, "success", "success"),
    "fixed and due": ({"tracked": shown(MAJOR, *FIXED, CodeChanged())}, "action_required", "neutral"),
    "dismissed, but it may rise": ({"tracked": LOWERED, "dismissed": True}, "action_required", "neutral"),
    "incomplete": ({"report": FAILED}, "action_required", "neutral"),
    "nothing to review": ({"reviewed": ()}, "skipped", "skipped"),
    "paused": ({"skipped": SkipReason.PAUSED}, "action_required", "skipped"),
    "a draft": ({"skipped": SkipReason.DRAFT}, "action_required", "skipped"),
    "a skipped author": ({"skipped": SkipReason.AUTHOR}, "skipped", "skipped"),
    "skipped over a finding": ({"skipped": SkipReason.AUTHOR, "tracked": shown()}, "failure", "neutral"),
    "superseded": ({"skipped": SkipReason.SUPERSEDED}, "cancelled", "cancelled"),
    "overridden": ({"tracked": shown(), "report": FAILED, "override": OVERRIDE}, "neutral", "neutral"),
    "overridden while paused": ({"skipped": SkipReason.PAUSED, "override": OVERRIDE}, "skipped", "skipped"),
    "overridden for another base": (
        {"report": FAILED, "override": OVERRIDE, "base": "v2"},
        "action_required",
        "neutral",
    ),
    "found after the override": (
        {"tracked": after(Found(bug(), BASIS), Shown(at(3))), "override": OVERRIDE},
        "failure",
        "neutral",
    ),
    "reopened after the override": (
        {"tracked": shown(MAJOR, *FIXED, Found(bug(), BASIS), Shown(at(3))), "override": OVERRIDE},
        "failure",
        "neutral",
    ),
    "risen after the override": (
        {"tracked": shown(MAJOR, Found(bug(CRITICAL), BASIS), Shown(at(3))), "override": OVERRIDE},
        "failure",
        "neutral",
    ),
}


@pytest.mark.parametrize(("facts", "gated", "ungated"), CONCLUSIONS.values(), ids=CONCLUSIONS)
def test_a_pull_requests_conclusion(facts, gated, ungated):
    assert (standing(**facts).conclusion, standing(fail_on=None, **facts).conclusion) == (gated, ungated)


@pytest.mark.parametrize(
    ("fail_on", "theirs", "conclusion"),
    [
        (MAJOR, Conclusion.FAILURE, "failure"),
        (MAJOR, Conclusion.ACTION_REQUIRED, "action_required"),
        (MAJOR, None, "action_required"),
        (MAJOR, Conclusion.SKIPPED, "success"),
        (None, Conclusion.NEUTRAL, "neutral"),
        (None, None, "success"),
    ],
)
def test_a_commit_gets_the_worst_of_its_pull_requests(fail_on, theirs, conclusion):
    assert conclude_commit(standing(fail_on=fail_on), [SameHeadPull(2, theirs)])[0] == conclusion


def test_serious_findings_that_were_suppressed_are_counted_but_repeats_are_not():
    suppressed = (bug(id="unsure"), bug(id="again", tags=("repeat",)), bug(MINOR, id="small"))
    counted = standing(after(Rejected(bug(), BASIS)), report={"suppressed": suppressed}).seriously_suppressed
    assert counted == {"bug", "unsure"}
