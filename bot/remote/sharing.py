"""What may leave this machine when code may not."""

from bot.domain.events import Event

# A list of what goes, so that a field added later stays behind. Titles, explanations and reasons all quote code.
_WITHOUT_CODE = frozenset(
    {"result_id", "rule_ids", "file_types", "finding_count", "provider", "model", "persona"}
    | {"finding_index", "rule_id", "severity", "confidence", "file_type", "start_line", "end_line", "security"}
    | {"verdict", "actor", "outcome_type", "time_to_resolve_ms", "lesson"}
)


def without_code(event: Event) -> Event:
    """It keeps its id. A finding must have a message, so that is emptied."""
    payload = {name: value for name, value in event.payload.items() if name in _WITHOUT_CODE}
    if event.silenced:
        payload["silenced_by_lessons"] = [each | {"title": "", "file": ""} for each in event.silenced]
    return event.model_copy(update={"payload": payload | ({"message": ""} if "message" in event.payload else {})})
