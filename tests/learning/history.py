"""A team's past, written as events."""

from datetime import UTC, datetime, timedelta

from bot.domain.events import Event
from bot.learning.lessons import Lesson, admissible
from tests.support.cases import replay

START = datetime(2026, 1, 1, tzinfo=UTC)
NIT = "Extract a function from this long block"
BUG = "An empty cart divides by zero"


def event(kind, result="r", day=0, team="acme/shop", **payload):
    payload = {"result_id": str(result), "finding_index": 0, "rule_id": "design"} | payload
    return Event(type=kind, team_id=team, timestamp=START + timedelta(days=day), payload=payload)


def found(result="r", **changes):
    usual = {"severity": "minor", "confidence": 0.6, "file_type": ".py", "start_line": 1, "end_line": 1, "message": NIT}
    return event("finding_created", result, **usual | changes)


def vote(verdict, result="r", actor="maria", **changes):
    return event("feedback_received", result, verdict=verdict, actor=actor, **changes)


def outcome(outcome_type, result="r", **changes):
    return event("outcome_observed", result, outcome_type=outcome_type, **changes)


def case(*events):
    [only] = replay(events).cases
    return only


def rated(verdict, times=1, day=0, reason="", **finding):
    """So many cases with one vote each."""
    names = [f"{verdict}-{day}-{number}-{sorted(finding.values(), key=str)}"[:200] for number in range(times)]
    return [case(found(name, day=day, **finding), vote(verdict, name, day=day, reason=reason)) for name in names]


def lesson_from(cases, **fields):
    """A lesson with these cases as its evidence."""
    lesson = Lesson(**{"id": "lesson-1", "sentence": "Don't ask to extract functions."} | fields)
    return lesson.weigh({case.id for case in cases}, admissible(cases))
