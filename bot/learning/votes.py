"""Gathers votes and outcomes into cases. A case is one finding of one team, with all that later happened to it."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel

from bot.domain.events import LOCAL_RESULT, Event, EventType, Outcome, Vote

MAX_RECENT_CASES = 200
"""How many of a rule's rated cases a team learns from."""
OUTCOME_WEIGHT = 0.5
MAX_WEIGHT = 2
"""However many people pile on, it is still one finding."""
_PULL_IN_URL = re.compile(r"/pull/(\d+)(?:[#?]|$)")


class CaseRating(NamedTuple):
    verdict: Vote
    """Never `withdrawn`."""
    weight: float
    at: datetime
    reason: str = ""

    @property
    def useful(self) -> bool:
        return self.verdict is Vote.USEFUL

    @property
    def voted(self) -> bool:
        return self.weight > OUTCOME_WEIGHT


class Ballot(BaseModel, frozen=True):
    actor: str
    """Votes that name nobody count as one person's."""
    verdict: Vote
    reason: str = ""
    at: datetime


class Case(BaseModel, frozen=True):
    team_id: str
    result_id: str
    finding_index: int
    rule_id: str
    updated_at: datetime
    found_at: datetime | None = None
    """None while only votes or outcomes have arrived. Until then the case counts for nothing."""
    severity: str = ""
    confidence: float = 0
    file_type: str = ""
    message: str = ""
    explanation: str = ""
    code_snippet: str = ""
    file: str = ""
    url: str = ""
    pull: int = 0
    """The number of its pull request, if an event has named it."""
    lesson: str = ""
    """The id of the lesson that covered it, if it was rated all the same."""
    security: bool = False
    """Its tool or its tags say that it is about security, though its rule's id may not."""
    votes: tuple[Ballot, ...] = ()
    """Each actor's latest."""
    outcome: Outcome | None = None
    outcome_at: datetime | None = None
    time_to_resolve_ms: int | None = None

    @property
    def id(self) -> str:
        """Unique within its team."""
        return f"{self.result_id}:{self.finding_index}"

    @property
    def origin(self) -> str:
        """Its pull request, as `#12`, or what stands for one: a day's work on a local branch, or an upload."""
        in_url = _PULL_IN_URL.search(self.url)
        if number := self.pull or (in_url and in_url[1]):
            return f"#{number}"
        # By the day, or someone who always works on one branch would never teach anything.
        return f"{self.result_id} {self.found_at:%F}" if self.found_at and self.is_local else self.result_id

    @property
    def is_local(self) -> bool:
        return self.result_id.startswith(LOCAL_RESULT)

    @property
    def standing_votes(self) -> list[Ballot]:
        return [vote for vote in self.votes if vote.verdict is not Vote.WITHDRAWN]

    @property
    def rating(self) -> CaseRating | None:
        """The majority's verdict, or without votes what a fix or a dismissal implies. None if there is neither."""
        if self.found_at is None:
            return None
        votes = self.standing_votes
        return _by_votes(votes) if votes else _by_outcome(self)


def case_key(event: Event) -> tuple[str, str, int] | None:
    """Returns the team, `result_id` and `finding_index` of the case that a numbered event is about, if any."""
    if event.type is EventType.ANALYSIS_COMPLETED:
        return None
    return event.team_id, event.payload["result_id"], event.payload["finding_index"]


def apply_event(case: Case | None, event: Event) -> Case:
    """Returns the case with the event taken in. Neither the order of events nor a repeat changes the result."""
    payload = event.payload
    case = case or Case(
        team_id=event.team_id,
        result_id=payload["result_id"],
        finding_index=payload["finding_index"],
        rule_id=payload["rule_id"],
        updated_at=event.timestamp,
    )
    url, pull = _extra(event, "url"), payload.get("pull")
    changes = {
        "updated_at": max(case.updated_at, event.timestamp),
        "rule_id": case.rule_id if case.found_at else min(case.rule_id, payload["rule_id"]),
        # Any event may bring these, since a comment has no address until it is posted.
        "url": max(case.url, url if url.startswith(("https://", "http://")) else ""),
        "file": max(case.file, _extra(event, "file")),
        "pull": max(case.pull, pull if type(pull) is int else 0),
        "lesson": max(case.lesson, _extra(event, "lesson")),
        "security": case.security or payload.get("security") is True,
    }
    return case.model_copy(update=changes | _CHANGES[event.type](case, event))


def recently_rated(cases: Iterable[Case]) -> list[tuple[Case, CaseRating]]:
    """Returns each rule's recent rated cases, newest first: by `rating.at`, `result_id` and `finding_index`."""
    rated = [(case, rating) for case in cases if (rating := case.rating)]
    rated.sort(key=lambda pair: (pair[1].at, pair[0].result_id, pair[0].finding_index), reverse=True)
    kept, taken = [], dict[str, int]()
    for case, rating in rated:
        taken[case.rule_id] = taken.get(case.rule_id, 0) + 1
        if taken[case.rule_id] <= MAX_RECENT_CASES:
            kept.append((case, rating))
    return kept


def firmly_rated(cases: Iterable[Case]) -> list[tuple[Case, CaseRating]]:
    """Returns `recently_rated` without the dismissals that came with no vote: people also dismiss what is real."""
    return [(case, rating) for case, rating in recently_rated(cases) if rating.voted or rating.useful]


def count_pulls(origins: Iterable[tuple[str, str]]) -> int:
    """Counts the pull requests among pairs of `Case.id` and `Case.origin`.

    A case that names no pull request shares that of the other cases of its review.
    """
    pairs = [(case_id.rpartition(":")[0], origin) for case_id, origin in origins]
    named = {result: origin for result, origin in pairs if origin.startswith("#")}
    return len({origin if origin.startswith("#") else named.get(result, origin) for result, origin in pairs})


def _by_votes(votes: list[Ballot]) -> CaseRating | None:
    if len(votes) == 1:
        return CaseRating(votes[0].verdict, 1, votes[0].at, votes[0].reason)
    ups = [vote for vote in votes if vote.verdict is Vote.USEFUL]
    downs = [vote for vote in votes if vote.verdict is not Vote.USEFUL]
    if len(ups) == len(downs):
        return None
    winners = sorted(ups if len(ups) > len(downs) else downs, key=lambda vote: vote.at, reverse=True)
    wrong = 2 * sum(vote.verdict is Vote.WRONG for vote in winners) >= len(winners)
    verdict = Vote.USEFUL if len(ups) > len(downs) else Vote.WRONG if wrong else Vote.NOISE
    reason = next((vote.reason for vote in winners if vote.reason), "")
    return CaseRating(verdict, min(abs(len(ups) - len(downs)), MAX_WEIGHT), winners[0].at, reason)


def _by_outcome(case: Case) -> CaseRating | None:
    if case.outcome_at is None or case.outcome is Outcome.MERGED_UNCHANGED:
        return None
    if case.outcome is Outcome.MERGED_AFTER_FIX:
        return CaseRating(Vote.USEFUL, OUTCOME_WEIGHT, case.outcome_at)
    if case.pull:  # there a dismissal comes with a vote if it is meant as one
        return None
    # A thumb down dismisses its finding, so taking it back takes back the dismissal too.
    if any(withdrawal.at >= case.outcome_at for withdrawal in case.votes):
        return None
    return CaseRating(Vote.NOISE, OUTCOME_WEIGHT, case.outcome_at)


def _found(case: Case, event: Event) -> dict[str, Any]:
    """Returns the changes that a finding's event makes to its case. Of two that claim one index, the earlier holds."""
    names = "rule_id", "severity", "confidence", "file_type", "message", "explanation", "code_snippet"
    new = {"found_at": event.timestamp} | {name: event.payload.get(name, "") for name in names}
    earlier = case.found_at is None or list(new.values()) < [getattr(case, name) for name in new]
    return new if earlier else {}


def _voted(case: Case, event: Event) -> dict[str, Any]:
    def lateness(vote: Ballot) -> tuple[Any, ...]:
        # Within one tick of the clock, a withdrawal or a reason can only have followed its vote.
        return vote.at, vote.verdict is Vote.WITHDRAWN, vote.verdict, vote.reason

    payload = event.payload
    new = Ballot(
        actor=payload.get("actor", ""), verdict=payload["verdict"], reason=payload.get("reason", ""), at=event.timestamp
    )
    latest = {vote.actor: vote for vote in sorted([*case.votes, new], key=lateness)}
    return {"votes": tuple(latest[actor] for actor in sorted(latest))}


def _ended(case: Case, event: Event) -> dict[str, Any]:
    def standing(outcome: Outcome | None, at: datetime | None, took: int | None) -> tuple[Any, ...]:
        # The latest holds, but a merge that says nothing does not erase a dismissal.
        return outcome is not Outcome.MERGED_UNCHANGED, at, outcome, -1 if took is None else took

    new = Outcome(event.payload["outcome_type"]), event.timestamp, event.payload.get("time_to_resolve_ms")
    if case.outcome and standing(*new) <= standing(case.outcome, case.outcome_at, case.time_to_resolve_ms):
        return {}
    return dict(zip(("outcome", "outcome_at", "time_to_resolve_ms"), new, strict=True))


def _extra(event: Event, name: str) -> str:
    value = event.payload.get(name)
    return value if isinstance(value, str) else ""


_CHANGES = {
    EventType.FINDING_CREATED: _found,
    EventType.FEEDBACK_RECEIVED: _voted,
    EventType.OUTCOME_OBSERVED: _ended,
}
