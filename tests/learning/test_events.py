import json
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from bot.domain.events import MAX_TEXT_CHARS, Batch, Event, validation_problems
from tests.support.cases import replay

FINDING = {
    "result_id": "r",
    "rule_id": "no-unused-vars",
    "severity": "warning",
    "confidence": 1,
    "file_type": ".js",
    "start_line": 1,
    "end_line": 1,
    "message": "Unused",
}
VOTE = {"result_id": "r", "finding_index": 0, "rule_id": "x", "verdict": "noise"}


def sent(payload=FINDING, **changes):
    kind = "feedback_received" if "verdict" in payload else "finding_created"
    return {"type": kind, "team_id": "a/b", "timestamp": "2026-01-01T12:00:00", "payload": payload} | changes


def batch(*events):
    return Batch.model_validate({"team_id": "a/b", "events": events}).events


@pytest.mark.parametrize(
    ("event", "place"),
    [
        (sent(VOTE | {"verdict": "meh"}), "payload.verdict"),
        (sent(VOTE | {"finding_index": -1}), "payload.finding_index"),
        (sent(VOTE | {"finding_index": 2**40}), "payload.finding_index"),
        (sent(FINDING | {"confidence": float("nan")}), "payload.confidence"),
        (sent(FINDING | {"confidence": 1.5}), "payload.confidence"),
        (sent(FINDING | {"rule_id": "\0"}), "payload.rule_id"),
        (sent(FINDING | {"result_id": "x" * 301}), "payload.result_id"),
        (sent(FINDING | {"more": [{"deep": float("inf")}]}), "payload"),
        (sent(FINDING | {"more": "x" * 20_000}), "payload"),
        (sent(FINDING | {"more": json.loads("[" * 50 + "]" * 50)}), "payload"),
        (sent(VOTE, type="outcome_observed"), "payload.outcome_type"),
        (sent(type="feedback_recieved"), "type"),
        (sent(team_id="c/d"), "team_id"),
        (sent(timestamp="0001-01-01T00:00:00+05:00"), "timestamp"),
        (sent(VOTE, timestamp="2962-01-01T00:00:00Z"), "timestamp"),
        ({name: value for name, value in sent().items() if name != "timestamp"}, "timestamp"),
    ],
)
def test_a_bad_event_is_named_by_its_place(event, place):
    with pytest.raises(ValidationError) as refusal:
        batch(sent(), event)
    [problem] = validation_problems(refusal.value)
    assert problem.startswith(f"events[1].{place}: ")


def test_extra_fields_are_kept_and_text_is_made_storable():
    [event] = batch(sent(FINDING | {"message": "a\0b\ud83d" + "x" * 9000, "mo\0re": {"why": ["c\0d", None]}}))
    assert event.payload["message"].startswith("ab\ufffd")
    assert len(event.payload["message"]) == MAX_TEXT_CHARS
    assert event.payload["more"] == {"why": ["cd", None]}
    assert Event.model_validate_json(event.model_dump_json()).model_dump() == event.model_dump()


def test_the_same_content_has_the_same_id_however_it_is_spelt():
    respelt = sent(dict(reversed(VOTE.items()), reason=None), timestamp="2026-01-01T14:00:00+02:00", event_id=None)
    first, second, other, named = batch(sent(VOTE), respelt, sent(VOTE | {"actor": "x"}), sent(VOTE, event_id="mine"))
    assert first.timestamp == datetime(2026, 1, 1, 12, tzinfo=UTC)
    assert first.event_id == second.event_id != other.event_id
    assert named.event_id == "mine"


@pytest.mark.parametrize(("given", "persona"), [({}, "code-reviewer"), ({"persona": "linter"}, "linter")])
def test_the_persona_has_a_default(given, persona):
    payload = {"result_id": "r", "rule_ids": [], "file_types": [], "finding_count": 0, "provider": "p", "model": "m"}
    [event] = batch(sent(payload | given, type="analysis_completed"))
    assert event.payload["persona"] == persona


def test_equal_findings_without_an_index_keep_their_places_when_sent_twice():
    events = sent(), sent(), sent(FINDING | {"message": "Third"}), sent(VOTE | {"finding_index": 2})
    cases = replay([*batch(*events), *batch(*events)]).cases
    assert [(case.message, bool(case.rating)) for case in cases] == [
        ("Unused", False),
        ("Unused", False),
        ("Third", True),
    ]
