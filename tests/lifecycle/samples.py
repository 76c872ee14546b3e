"""Short ways to write a finding's states."""

from datetime import UTC, datetime, timedelta

from bot.domain.finding import Finding, Severity
from bot.lifecycle.states import Found, Shown, apply, track

CRITICAL, MAJOR, MINOR, SUGGESTION = Severity
BASIS = {"a.py": "1"}


def at(minute):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)


def bug(severity=MAJOR, **changes):
    text = dict.fromkeys(("id", "title", "message", "quote"), "bug")
    fields = {"severity": severity, "confidence": 0.9, "category": "logic-error", "file": "a.py", "line": 1}
    return Finding(**text | fields | changes)


def after(first, *events):
    tracked = track(first)
    for event in events:
        tracked = apply(tracked, event)
    return tracked


def shown(severity=MAJOR, *later, **changes):
    """Found, and on the pull request from minute 1."""
    return after(Found(bug(severity, **changes), BASIS), Shown(at(1)), *later)
