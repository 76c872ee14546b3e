import pytest

from bot.domain.gates import Gates
from bot.lifecycle.states import Cleared, CodeChanged, Found, FoundLowered, PushKind, Rejected, is_due
from tests.lifecycle.samples import BASIS, CRITICAL, MAJOR, MINOR, after, bug

CHANGED = CodeChanged()
CLEARED = Cleared(bug(), BASIS, "abc")


def found(severity):
    return Found(bug(severity), BASIS)


def excused(claimed, severity):
    return FoundLowered(bug(severity), BASIS, claimed)


def rejected(severity):
    return Rejected(bug(severity), BASIS)


TRANSITIONS = {
    "found": ([found(MAJOR)], "open", MAJOR, MAJOR),
    "lowered at once": ([excused(CRITICAL, MINOR)], "lowered", MINOR, CRITICAL),
    "refuted at once": ([rejected(MAJOR)], "refuted", MAJOR, MAJOR),
    "its code changes": ([found(MAJOR), CHANGED], "due", MAJOR, MAJOR),
    "confirmed": ([found(MAJOR), CHANGED, found(MAJOR)], "open", MAJOR, MAJOR),
    "fixed": ([found(MAJOR), CHANGED, CLEARED], "fixed", MAJOR, MAJOR),
    "its fix is reverted": ([found(MAJOR), CHANGED, CLEARED, CHANGED, found(MAJOR)], "open", MAJOR, MAJOR),
    "it rises": ([found(MINOR), found(CRITICAL)], "open", CRITICAL, CRITICAL),
    "it never sinks": ([found(MAJOR), found(MINOR)], "open", MAJOR, MAJOR),
    "nor after a fix": ([found(MAJOR), CHANGED, CLEARED, found(MINOR)], "open", MAJOR, MAJOR),
    "its rise is lowered": ([found(MAJOR), excused(CRITICAL, MINOR)], "lowered", MAJOR, CRITICAL),
    "its rise is rejected": ([found(MAJOR), rejected(CRITICAL)], "lowered", MAJOR, CRITICAL),
    "its guard goes": ([excused(CRITICAL, MINOR), CHANGED, found(CRITICAL)], "open", CRITICAL, CRITICAL),
    "a fix keeps the claim": (
        [excused(MAJOR, MINOR), CHANGED, Cleared(bug(MINOR), BASIS, "abc")],
        "fixed",
        MINOR,
        MAJOR,
    ),
    "still refuted": ([rejected(MAJOR), CHANGED, CLEARED], "refuted", MAJOR, MAJOR),
    "what refuted it goes": ([rejected(MAJOR), CHANGED, found(MAJOR)], "open", MAJOR, MAJOR),
    "a rejected repeat fixes nothing": ([found(MAJOR), CHANGED, rejected(CRITICAL)], "due", MAJOR, CRITICAL),
    "nor reopens": ([found(MAJOR), CHANGED, CLEARED, rejected(CRITICAL)], "fixed", MAJOR, CRITICAL),
}


@pytest.mark.parametrize(("events", "state", "severity", "claimed"), TRANSITIONS.values(), ids=TRANSITIONS)
def test_transitions(events, state, severity, claimed):
    tracked = after(*events)
    assert (tracked.state.kind, tracked.finding.severity, tracked.claimed) == (state, severity, claimed)


def test_a_fix_that_is_ruled_again_keeps_its_commit_and_takes_the_new_basis():
    state = after(found(MAJOR), CHANGED, CLEARED, CHANGED, Cleared(bug(), {"b.py": "2"}, "def")).state
    assert (state.commit, state.basis) == ("abc", {"b.py": "2"})


STATES = {
    "gating": [found(MAJOR)],
    "open": [found(MINOR)],
    "untested": [Found(bug(MINOR, category="testing"), BASIS)],
    "lowered": [excused(MAJOR, MINOR)],
    "refuted": [rejected(MAJOR)],
    "fixed": [found(MAJOR), CHANGED, CLEARED],
    "left to CI": [Rejected(bug(), BASIS, by_ci=True)],
    "due": [found(MINOR), CHANGED],
}


@pytest.mark.parametrize(
    ("present", "push", "due"),
    [
        (BASIS, PushKind.NOTHING, ["left to CI", "due"]),
        (BASIS, PushKind.INHERITED, ["gating", "left to CI", "due"]),
        (BASIS, PushKind.UNRELATED, ["gating", "untested", "left to CI", "due"]),
        (BASIS, PushKind.RELATED, list(STATES)),
        ({"a.py": "2"}, PushKind.NOTHING, list(STATES)),
        ({"a.py": ""}, PushKind.NOTHING, list(STATES)),
    ],
)
def test_which_are_due(present, push, due):
    assert [name for name, events in STATES.items() if is_due(after(*events), present, push, Gates(MAJOR))] == due


def test_only_a_serious_finding_that_a_ruling_held_back_is_in_doubt_once_its_code_changes():
    doubted = [name for name, events in STATES.items() if after(*events, CHANGED).is_in_doubt(Gates(MAJOR), False)]
    assert doubted == ["lowered", "refuted", "fixed", "left to CI"]
    assert not after(found(MINOR), CHANGED, Cleared(bug(MINOR), BASIS, "abc"), CHANGED).is_in_doubt(Gates(MAJOR), False)
