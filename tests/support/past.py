"""A team's past, as the events that `keeneye events import` takes."""

import json

NIT = {
    "category": "design",
    "severity": "minor",
    "confidence": 0.85,
    "title": "Extract a function",
    "message": "This calculation would read better as a named helper.",
}
"""`finding(**NIT)` is what `history` votes on by default."""


def history(verdicts, team="acme/shop", reason=None, **finding):
    """One finding and one vote for each verdict."""
    created = {
        "rule_id": "design",
        "severity": NIT["severity"],
        "confidence": NIT["confidence"],
        "file_type": ".py",
        "start_line": 1,
        "end_line": 1,
        "message": NIT["title"],
        "explanation": NIT["message"],
        "code_snippet": "return due // months",
    } | finding
    events = []
    for number, verdict in enumerate(verdicts):
        about = {"result_id": f"{created['rule_id']}-{number}", "finding_index": 0, "rule_id": created["rule_id"]}
        vote = {"verdict": verdict, "reason": reason, "url": f"https://github.com/{team}/pull/{number}"}
        for kind, payload in (("finding_created", created), ("feedback_received", vote)):
            events.append({"type": kind, "team_id": team, "timestamp": "2025-03-02T10:00Z", "payload": about | payload})
    return events


def lines(events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def exported(keeneye, kind=None):
    events = map(json.loads, keeneye("events", "export", exits=0).stdout.splitlines())
    return [event for event in events if kind in (None, event["type"])]
