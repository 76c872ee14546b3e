"""What later pushes make of a finding: fixed, lowered, refuted or open again."""

import pytest

from tests.review.pull import Pull
from tests.support.model import finding, http_error, report, verdict
from tests.support.sample import BUGGY, CALLER, CALLER_FILE, CHANGE, CONFIG, FILE, GUARD, GUARDED_CALLER

GUARDED, UNGUARDED = {CALLER_FILE: GUARDED_CALLER}, {CALLER_FILE: CALLER}
BY_THE_GUARD = {"quote": GUARD, "quoteFile": f"b/{CALLER_FILE}"}  # as a diff names it
OTHER_GUARD = 'int(form.get("months") or 1) or 1'
OTHERWISE_GUARDED = {CALLER_FILE: GUARDED_CALLER.replace(GUARD, OTHER_GUARD)}
BY_THE_OTHER_GUARD = {"quote": OTHER_GUARD, "quoteFile": CALLER_FILE}


@pytest.fixture
def opened(model, tmp_path):
    """Opens a pull request in which the finder finds one thing. After that it reports only what is queued."""

    def opened(found, fail_on="major", base=()):
        model.always("find", report())
        model.on("find", report(found))
        pull = Pull(tmp_path, model, {CONFIG: f"fail_on: {fail_on}", **dict(base)})
        pull.push(CHANGE)
        return pull

    return opened


@pytest.fixture
def fixed(opened, model):
    """Its major finding was fixed in the caller."""
    pull = opened(finding())
    model.on("recheck", verdict("reject", **BY_THE_GUARD))
    assert pull.push(GUARDED) == "pass"
    return pull


@pytest.fixture
def lowered(opened, model):
    """Its critical finding was lowered for a guard in the base branch."""
    model.on("second-look", verdict("downgrade", severity="minor", **BY_THE_GUARD))
    pull = opened(finding(severity="critical"), "critical", GUARDED)
    assert pull.report.verdict == "pass"
    return pull


@pytest.mark.parametrize(
    "quoted", [{"quote": "return due // abs(months)", "quoteFile": FILE}, {}], ids=["quote", "none"]
)
def test_a_wrong_fix_stays_open_and_an_empty_commit_gets_no_second_opinion(opened, model, quoted):
    pull = opened(finding())
    model.on("recheck", verdict("confirm", reason="Zero is still zero.", **quoted))

    assert pull.push({FILE: BUGGY.replace("due // months", "due // abs(months)")}) == "fail"
    assert (pull.push({}), model.stages) == ("fail", [])
    assert "Zero is still zero." in pull.tracked.finding.history[-1].note


def test_a_comment_that_claims_a_fix_is_none(opened, model):
    claim = "# The caller makes sure that months is positive."
    pull = opened(finding())
    model.on("recheck", verdict("reject", quote=claim, quoteFile=FILE))

    assert pull.push({FILE: f"{claim}\n{BUGGY}"}) == "fail"


def test_a_finding_reopens_when_its_fix_is_reverted(fixed):
    assert (fixed.push(UNGUARDED), fixed.tracked.state.kind) == ("fail", "open")


def test_an_unrelated_push_leaves_a_fix_alone_unless_the_finder_reports_the_problem_again(fixed, model):
    assert (fixed.push({"tax.py": "VAT = 19\n"}), model.stages) == ("pass", ["find"])

    model.on("find", report(finding()))
    assert (fixed.push({"tax.py": "VAT = 7\n"}), fixed.tracked.state.kind) == ("fail", "open")


def test_a_fixed_major_that_is_found_again_as_minor_is_still_serious_to_every_stage(fixed, model):
    model.on("find", report(finding(severity="minor", confidence=0.6)))
    model.always("recheck", verdict("reject", **BY_THE_GUARD))
    model.always("meta-review", verdict("reject"))

    assert fixed.push({FILE: f"{BUGGY}\n\nFIRST = instalment(None, 0)\n"}) == "fail"


@pytest.mark.parametrize(("decision", "state"), [("downgrade", "lowered"), ("reject", "fixed")])
def test_another_guard_can_take_the_place_of_the_first(lowered, model, decision, state):
    model.on("recheck", verdict(decision, severity="minor", **BY_THE_OTHER_GUARD))
    lowered.push(OTHERWISE_GUARDED)

    assert (lowered.push({}), model.stages) == ("pass", [])
    assert (lowered.tracked.state.kind, lowered.severities) == (state, ["minor"])


def test_a_recheck_that_fails_neither_raises_a_lowered_finding_nor_lets_it_pass(lowered, model):
    model.on("recheck", http_error(400), verdict("downgrade", severity="minor", **BY_THE_OTHER_GUARD))

    assert lowered.push(OTHERWISE_GUARDED) == "incomplete"
    assert (lowered.push({}), model.stages, lowered.severities) == ("pass", ["recheck"], ["minor"])


def test_a_major_that_only_a_guard_kept_from_turning_critical_rises_when_that_goes(opened, model):
    pull = opened(finding(), "critical", GUARDED)
    model.on("find", report(finding(severity="critical")))
    model.on("second-look", verdict("downgrade", severity="minor", **BY_THE_GUARD))

    assert (pull.push({FILE: f"{BUGGY}\nTRIAL = 0\n"}), pull.severities) == ("pass", ["major"])
    assert (pull.push(UNGUARDED), pull.severities) == ("fail", ["major", "critical"])


def test_a_refuted_major_opens_once_its_guard_goes(opened, model):
    model.on("meta-review", verdict("reject", **BY_THE_GUARD))

    pull = opened(finding(confidence=0.6), base=GUARDED)
    assert pull.report.verdict == "pass"
    assert pull.push(UNGUARDED) == "fail"
