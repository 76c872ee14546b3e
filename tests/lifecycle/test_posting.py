from dataclasses import replace

import pytest

from bot.domain.finding import Severity
from bot.domain.gates import Gates
from bot.lifecycle.decisions import Dismissal, ThreadResolution, ThreadResolver
from bot.lifecycle.posting import is_folded, plan_publishing
from bot.lifecycle.states import Cleared, CodeChanged, Found, Rejected
from bot.lifecycle.tracking import TrackedFinding
from tests.lifecycle.samples import BASIS, CRITICAL, MAJOR, MINOR, SUGGESTION, after, bug, shown


@pytest.mark.parametrize(
    ("comment_on", "fail_on", "in_reviewed_code", "folded"),
    [
        (MINOR, None, False, [SUGGESTION]),
        (MINOR, CRITICAL, False, [SUGGESTION]),
        (MINOR, SUGGESTION, False, []),
        (SUGGESTION, None, False, []),
        (CRITICAL, None, False, [MAJOR, MINOR, SUGGESTION]),
        (CRITICAL, MAJOR, False, [MINOR, SUGGESTION]),
        (MINOR, None, True, [MINOR, SUGGESTION]),
        (MINOR, MINOR, True, [SUGGESTION]),
    ],
)
def test_what_is_folded(comment_on, fail_on, in_reviewed_code, folded):
    findings = [bug(severity, in_reviewed_code=in_reviewed_code) for severity in Severity]
    assert [each.severity for each in findings if is_folded(each, Gates(fail_on, comment_on))] == folded


NEW = TrackedFinding(1, shown(), "round")
POSTED = replace(NEW, url="url", comment_id=7, shown=NEW.heading)
RESOLVED = replace(
    POSTED,
    resolution=ThreadResolution(by=ThreadResolver(user_id="1", login="maria")),
    dismissal=Dismissal("maria", "resolve"),
)
RISEN = shown(MAJOR, Found(bug(CRITICAL), BASIS))
PLANS = {
    "new": (NEW, ["post"]),
    "new and folded": (replace(NEW, lifecycle=shown(SUGGESTION)), ["mention"]),
    "refuted": (replace(NEW, lifecycle=after(Rejected(bug(), BASIS))), []),
    "posted": (POSTED, []),
    "due": (replace(POSTED, lifecycle=shown(MAJOR, CodeChanged())), []),
    "fixed": (
        replace(POSTED, lifecycle=shown(MAJOR, CodeChanged(), Cleared(bug(), BASIS, "abc"))),
        ["edit", "resolve"],
    ),
    "dismissed": (replace(POSTED, dismissal=Dismissal("maria", "wrong")), ["edit"]),
    "risen": (replace(POSTED, lifecycle=RISEN), ["announce", "edit"]),
    "dismissed in a review's body": (replace(POSTED, comment_id=None, dismissal=Dismissal("maria", "wrong")), ["note"]),
    "an edit went unanswered": (replace(POSTED, shown=None), ["edit", "unresolve"]),
    "the same, in a thread that a person resolved": (replace(RESOLVED, shown=None), ["edit"]),
    "risen in such a thread": (replace(RESOLVED, lifecycle=RISEN, dismissal=None), ["announce", "edit", "unresolve"]),
}


@pytest.mark.parametrize(("thread", "steps"), PLANS.values(), ids=PLANS)
def test_what_github_is_told(thread, steps):
    assert [step for step, threads in vars(plan_publishing([thread], Gates(MAJOR))).items() if threads] == steps
