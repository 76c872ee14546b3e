from itertools import permutations

import pytest

from bot.domain.events import Vote
from bot.domain.finding import CREDENTIAL, Proof
from bot.domain.gates import Gates
from bot.lifecycle.decisions import (
    Commanded,
    MaintainerVote,
    Reacted,
    Replied,
    Stance,
    Statement,
    ThreadResolution,
    ThreadResolver,
    decide,
    dismissal_of,
    reinstated,
)
from bot.lifecycle.states import Cleared, Conceded, Found, PushKind, Shown, concede, is_due
from bot.lifecycle.tracking import TrackedFinding, record_of
from tests.lifecycle.samples import BASIS, CRITICAL, MAJOR, MINOR, at, bug, shown


def says(user, minute, verb, reason=""):
    thumbs = {"👍": Vote.USEFUL, "👎": Vote.NOISE}
    if verb in list(Stance):
        return user, Statement(stance=verb, text=f"{verb} at {minute}", at=at(minute))
    return user, Reacted(thumbs[verb], at(minute)) if verb in thumbs else Commanded(verb, reason, at(minute))


def opinions_after(decisions):
    opinions = {}
    for user, decision in decisions:
        opinions[user] = decide(opinions.get(user, MaintainerVote(login=user)), decision)
    return opinions


def dismisser(tracked, decisions, fail_on=MAJOR, resolved_by=None, unresolved_at=None):
    by = resolved_by and ThreadResolver(user_id=resolved_by, login=resolved_by)
    resolution = ThreadResolution(by=by, unresolved_at=unresolved_at)
    dismissal = dismissal_of(tracked, opinions_after(decisions), resolution, "author", Gates(fail_on))
    return dismissal and dismissal.login


CASES = {
    "a maintainer's thumb": ([says("maria", 2, "👎")], "maria"),
    "a maintainer's bare command": ([says("maria", 2, "dismiss")], "maria"),
    "the author's thumb": ([says("author", 2, "👎")], None),
    "the author's thumb and a reply": ([says("author", 2, "👎"), ("author", Replied("No.", at(3)))], None),
    "words alone": ([says("maria", 2, "disagrees"), says("author", 2, "unwanted")], None),
    "the author's bare command": ([says("author", 2, "wrong")], None),
    "the author's bare command and a reply": ([says("author", 2, "wrong"), ("author", Replied("True.", at(1)))], None),
    "reopened for good": ([says("maria", 2, "wrong"), says("author", 3, "reopen"), says("author", 4, "wrong")], None),
    "the author's reason": ([says("author", 2, "wrong", "never empty")], "author"),
    "reopened": ([says("author", 2, "dismiss", "later"), says("maria", 3, "reopen")], None),
    "reopened by themselves": ([says("maria", 2, "👎"), says("maria", 3, "reopen")], None),
    "another's thumb up": ([says("omar", 2, "wrong"), says("maria", 3, "👍")], None),
    "a thumb up against a thumb down": ([says("omar", 2, "👎"), says("maria", 3, "👍")], None),
    "another's reopen of a command": ([says("omar", 2, "wrong"), says("maria", 3, "reopen")], None),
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


BALLOTS = {
    "disagreeing": ([(2, "disagrees")], Vote.WRONG, "disagrees at 2"),
    "not caring": ([(2, "unwanted")], Vote.NOISE, "unwanted at 2"),
    "no view": ([(2, "defers"), (3, "asks"), (4, "aside")], None, ""),
    "a change of mind": ([(2, "disagrees"), (3, "agrees")], Vote.USEFUL, "agrees at 3"),
    "putting off what they agreed with": ([(2, "agrees"), (3, "defers")], Vote.USEFUL, "agrees at 2"),
    "putting off what they had disputed": ([(2, "disagrees"), (3, "defers")], None, ""),
    "disputing what they had put off": ([(2, "defers"), (3, "disagrees")], Vote.WRONG, "disagrees at 3"),
    "words after a thumb": ([(2, "👍"), (3, "disagrees")], Vote.WRONG, "disagrees at 3"),
    "a thumb against their words": ([(2, "disagrees"), (3, "👍")], Vote.USEFUL, ""),
    "a thumb with their words": ([(2, "disagrees"), (3, "👎")], Vote.WRONG, "disagrees at 2"),
    "a command after words": ([(2, "unwanted"), (3, "wrong", "never 0")], Vote.WRONG, "never 0"),
    "their own reopen": ([(2, "dismiss", "a nit"), (2, "unwanted"), (3, "reopen")], None, ""),
}


@pytest.mark.parametrize(("said", "vote", "reason"), BALLOTS.values(), ids=BALLOTS)
def test_a_person_has_one_vote_in_whatever_order_they_are_heard(said, vote, reason):
    orders = permutations(says("maria", *each) for each in said)
    assert {opinions_after(order)["maria"].vote_and_reason for order in orders} == {(vote, reason)}


def test_taking_a_thumb_away_leaves_what_they_said():
    said = [says("maria", 2, "disagrees"), says("maria", 3, "👍"), ("maria", Reacted(None, None))]
    assert opinions_after(said)["maria"].vote is Vote.WRONG


@pytest.mark.parametrize("first_reason", [[], [("maria", Replied("Good catch.", at(2)))]], ids=["none", "one"])
def test_a_reply_that_is_heard_before_its_thumb_explains_that_thumb(first_reason):
    said = [*first_reason, says("maria", 2, "👍"), ("maria", Replied("It is checked.", at(3))), says("maria", 3, "👎")]
    assert opinions_after(said)["maria"].vote_and_reason == (Vote.NOISE, "It is checked.")


RESTORED = {
    "a maintainer's command": (shown(), [says("maria", 2, "wrong")], "maria"),
    "the author's reason": (shown(), [says("author", 2, "wrong", "never empty")], "author"),
    "a reopening, with the thumb still there": (shown(), [says("maria", 2, "👎"), says("author", 3, "reopen")], None),
    "a reopening of their own": (shown(), [says("maria", 2, "dismiss"), says("maria", 3, "reopen")], None),
    "a dismissal after a reopening": (shown(), [says("maria", 2, "reopen"), says("maria", 3, "dismiss")], "maria"),
    "a dismissal before a rise": (
        shown(MAJOR, Found(bug(CRITICAL), BASIS), Shown(at(5))),
        [says("maria", 2, "dismiss")],
        None,
    ),
}


@pytest.mark.parametrize(("tracked", "decisions", "by"), RESTORED.values(), ids=RESTORED)
def test_a_comments_record_makes_up_for_whatever_a_backup_lacks(tracked, decisions, by):
    record = record_of(TrackedFinding(1, tracked, "", opinions_after(decisions)))
    for kept in (decisions[:count] for count in range(len(decisions) + 1)):
        missing = [(user, decision) for user, _, decision in record.decisions_missing_from(opinions_after(kept))]
        assert dismisser(record.tracked, [*kept, *missing]) == by


RESOLVINGS = {
    "a maintainer's": ("maria", [], "maria"),
    "a maintainer's, with a thumb up": ("maria", [says("omar", 9, "👍")], "maria"),
    "reopened since": ("maria", [says("omar", 9, "reopen")], None),
    "reopened in the second in which it was seen unresolved": ("maria", [says("omar", 5, "reopen")], None),
    "reopened before": ("maria", [says("omar", 3, "reopen")], "maria"),
    "the author's, bare": ("author", [], None),
    "the author's, who disagrees": ("author", [says("author", 2, "disagrees"), says("author", 3, "asks")], "author"),
    "the author's, who puts it off": ("author", [says("author", 9, "defers")], "author"),
    "the author's, who came round": ("author", [says("author", 2, "disagrees"), says("author", 3, "agrees")], None),
    "the author's, with another's words": ("author", [says("maria", 2, "disagrees")], None),
    "the author's, last word unread": ("author", [says("author", 2, "defers"), ("author", Replied("x", at(3)))], None),
    "the author's, overruled": ("author", [says("author", 2, "disagrees"), says("maria", 3, "👍")], None),
}


@pytest.mark.parametrize(("user", "decisions", "by"), RESOLVINGS.values(), ids=RESOLVINGS)
def test_whose_resolving_closes_a_serious_finding(user, decisions, by):
    assert {dismisser(shown(), order, MAJOR, user, at(5)) for order in permutations(decisions)} == {by}


@pytest.mark.parametrize(("unresolved_at", "by"), [(None, None), (at(4), None), (at(6), "maria")])
@pytest.mark.parametrize(
    "events", [[Found(bug(CRITICAL), BASIS)], [Cleared(bug(), BASIS, "c"), Found(bug(), BASIS)]], ids=["risen", "back"]
)
def test_a_resolving_covers_a_change_only_if_it_is_known_to_be_later(events, unresolved_at, by):
    assert dismisser(shown(MAJOR, *events, Shown(at(5))), [], MAJOR, "maria", unresolved_at) == by


@pytest.mark.parametrize(("minute", "by"), [(4, None), (6, "author")])
def test_the_authors_reason_for_resolving_must_be_later_than_a_rise(minute, by):
    risen = shown(MAJOR, Found(bug(CRITICAL), BASIS), Shown(at(5)))
    assert dismisser(risen, [says("author", minute, Stance.DEFERS)], MAJOR, "author", at(7)) == by


PROOF = Proof(file="guard.py", quote="if not months: raise")


@pytest.mark.parametrize(
    ("severity", "fail_on", "proof", "stays_open"),
    [(MAJOR, None, None, True), (MINOR, MINOR, None, True), (MINOR, MAJOR, None, False), (MAJOR, MAJOR, PROOF, False)],
)
def test_conceding_a_serious_finding_takes_a_checked_quote(severity, fail_on, proof, stays_open):
    assert (
        concede(shown(severity), Conceded(bug(severity, proof=proof), BASIS, at(2)), Gates(fail_on)).is_open
        is stays_open
    )


def test_a_credential_is_never_conceded():
    assert concede(shown(tags=[CREDENTIAL]), Conceded(bug(proof=PROOF), BASIS, at(2)), Gates(None)).is_open


def test_a_finding_that_was_withdrawn_without_a_quote_is_ruled_on_once_it_would_gate():
    withdrawn = concede(shown(MINOR), Conceded(bug(MINOR), BASIS, at(2)), Gates(MAJOR))
    assert [is_due(withdrawn, BASIS, PushKind.NOTHING, Gates(gate)) for gate in (MAJOR, MINOR)] == [False, True]


@pytest.mark.parametrize(("minute", "is_open"), [(2, False), (3, True), (4, True)])
def test_only_a_later_reopen_takes_a_withdrawal_back(minute, is_open):
    withdrawn = concede(shown(), Conceded(bug(proof=PROOF), BASIS, at(3)), Gates(MAJOR))
    assert reinstated(withdrawn, opinions_after([says("maria", minute, "reopen")])).is_open is is_open
