"""The events in an export, or every reason why it is not one."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from bot.cli.formats.documents import Document, refusal
from bot.domain.errors import InputError
from bot.domain.events import Event, SentEvent, problems, told_apart

_MOST_GATHERED = 10_000
"""The problems after which a file is plainly not an export."""


def exported_events(documents: Sequence[Document], team: str | None) -> list[Event]:
    events: list[Event] = []
    found: list[str] = []
    teams = set()
    for place, value in (entry for document in documents for entry in _entries(document)):
        if len(found) > _MOST_GATHERED:
            raise refusal(found, all_counted=False)
        if not isinstance(value, dict):
            found.append(f"{place}: An event must be a JSON object, as `keeneye events export` prints them.")
            continue
        teams.add(str(value.get("team_id", team)))
        try:
            events.append(SentEvent.model_validate(value | ({"team_id": team} if team else {})))
        except ValidationError as error:
            found += (f"{place}: {problem}" for problem in problems(error))
    if found:
        raise refusal(found)
    if team and len(teams) > 1:
        raise InputError(f"--team would merge the {len(teams)} teams of this file. Export one team, or leave it out.")
    return list(told_apart(events))


def _entries(document: Document) -> Iterator[Document]:
    """Besides a lone event: a list of them, or the body of a batch."""
    place, value = document
    listed = value.get("events") if isinstance(value, dict) and "payload" not in value else value
    if isinstance(listed, list):
        yield from (Document(f"{place}: event {number}", entry) for number, entry in enumerate(listed, 1))
    else:
        yield document
