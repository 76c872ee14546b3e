from itertools import permutations

import pytest

from bot.domain.events import Vote
from bot.domain.gates import Gates
from bot.lifecycle.decisions import Commanded, Opinion, Reacted, Replied, decide, dismissal_of
from bot.lifecycle.findings import Found, Shown
from tests.lifecycle.samples import BASIS, CRITICAL, MAJOR, MINOR, at, bug, shown


def says(user, minute, verb, reason=""):
    thumbs = {"👍": Vote.USEFUL, "👎": Vote.NOISE}
    return user, Reacted(thumbs[verb], at(minute)) if verb in thumbs else Commanded(verb, reason, at(minute))


def dismisser(tracked, decisions, fail_on=MAJOR):
    opinions = {}
    for user, decision in decisions:
        opinions[user] = decide(opinions.get(user, Opinion(login=user)), decision)
    dismissal = dismissal_of(tracked, opinions, "author", Gates(fail_on))
    return dismissal and dismissal.login


CASES = {
    "a maintainer's thumb": ([says("maria", 2, "👎")], "maria"),
    "a maintainer's bare command": ([says("maria", 2, "dismiss")], "maria"),
    "the author's thumb": ([says("author", 2, "👎")], None),
    "the author's thumb and a reply": ([says("author", 2, "👎"), ("author", Replied("No.", at(3)))], None),
    "the author's bare command": ([says("author", 2, "wrong")], None),
    "the author's bare command and a reply": ([says("author", 2, "wrong"), ("author", Replied("True.", at(1)))], None),
    "reopened for good": ([says("maria", 2, "wrong"), says("author", 3, "reopen"), says("author", 4, "wrong")], None),
    "the author's reason": ([says("author", 2, "wrong", "never empty")], "author"),
    "reopened": ([says("author", 2, "dismiss", "later"), says("maria", 3, "reopen")], None),
    "reopened by themselves": ([says("maria", 2, "👎"), says("maria", 3, "reopen")], None),
    "another's thumb up": ([says("omar", 2, "wrong"), says("maria", 3, "👍")], None),
    "their own thumb up": ([says("maria", 2, "wrong"), says("maria", 3, "👍")], None),
    "an older thumb up": ([says("maria", 2, "👍"), says("omar", 3, "wrong")], "omar"),
    "a tie": ([says("omar", 2, "wrong"), says("maria", 2, "reopen")], None),
    "dismissed again": ([says("omar", 2, "wrong"), says("maria", 3, "reopen"), says("omar", 4, "dismiss")], "omar"),
}


@pytest.mark.parametrize(("decisions", "by"), CASES.values(), ids=CASES)
def test_who_dismisses_a_serious_finding_in_whatever_order_it_is_heard(decisions, by):
    assert {dismisser(shown(), order) for order in permutations(decisions)} == {by}


@pytest.mark.parametrize(("fail_on", "by"), [(None, "author"), (MAJOR, "author"), (MINOR, None)])
def test_an_authors_thumb_dismisses_only_a_lesser_finding(fail_on, by):
    assert dismisser(shown(MINOR), [says("author", 2, "👎")], fail_on) == by


@pytest.mark.parametrize(("minute", "by"), [(2, None), (6, "maria")])
def test_a_dismissal_covers_only_the_severity_that_was_shown(minute, by):
    risen = shown(MINOR, Found(bug(CRITICAL), BASIS), Shown(at(5)))
    assert dismisser(risen, [says("maria", minute, "dismiss")]) == by


def test_no_dismissal_covers_a_rise_that_is_not_shown_yet():
    assert dismisser(shown(MINOR, Found(bug(MAJOR), BASIS)), [says("maria", 9, "dismiss")]) is None
