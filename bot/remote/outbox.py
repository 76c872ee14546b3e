"""Events on their way to a server: stripped of code if that may not leave, and kept on disk until it takes them."""

import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from bot.atomic import write_atomically
from bot.domain.events import MAX_BATCH_EVENTS, Event
from bot.remote.client import BatchRefusedError, KeyRefusedError, ServerClient, ServerError

_MAX_BATCH_BYTES = 900_000
"""Proxies commonly refuse a body of more than a megabyte."""
_LOCK_TIMEOUT_SECONDS = 30

# A list of what goes, so that a field added later stays behind. Titles, explanations and reasons all quote code.
_WITHOUT_CODE = frozenset(
    {"result_id", "rule_ids", "file_types", "finding_count", "provider", "model", "persona"}
    | {"finding_index", "rule_id", "severity", "confidence", "file_type", "start_line", "end_line", "security"}
    | {"verdict", "actor", "outcome_type", "time_to_resolve_ms", "lesson"}
)


class _QueuedBatch(BaseModel, frozen=True):
    server: str
    team_id: str
    events: list[Event]


@dataclass
class DeliveryResult:
    """Counts of events."""

    delivered: int = 0
    waiting: int = 0
    refused: int = 0
    outage: str | None = None


class Outbox:
    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder = folder
        self._warn = warn

    def put(self, server: str, events: Iterable[Event]) -> None:
        stamp = f"{time.time_ns():020}-{secrets.token_hex(4)}"
        for number, batch in enumerate(_batches(events)):
            waiting = _QueuedBatch(server=server, team_id=batch[0].team_id, events=batch)
            write_atomically(self._folder / f"{stamp}-{number:06}.json", waiting.model_dump_json())

    def waiting(self) -> Counter[str]:
        """Returns how many events wait for each server."""
        counts: Counter[str] = Counter()
        for _, batch in self._oldest_first():
            counts[batch.server] += len(batch.events)
        return counts

    def deliver(self, server: ServerClient) -> DeliveryResult:
        """Uploads the batches that wait for this server.

        One process does so at a time, so that they keep their order.
        """
        if not self._folder.is_dir():
            return DeliveryResult()
        try:
            with FileLock(self._folder / "delivery.lock", timeout=_LOCK_TIMEOUT_SECONDS):
                return self._deliver(server)
        except Timeout:
            self._warn("Another process is still delivering events.")
            return DeliveryResult(waiting=self.waiting()[server.url])

    def _deliver(self, server: ServerClient) -> DeliveryResult:
        delivery, refused_teams = DeliveryResult(), set[str]()
        for path, batch in self._oldest_first():
            if batch.server != server.url:
                continue
            delivery.waiting += len(batch.events)
            if delivery.outage or batch.team_id in refused_teams:
                continue
            try:
                server.upload(batch.team_id, batch.events)
            except BatchRefusedError as error:
                self._set_aside(path, str(error))
                delivery.waiting -= len(batch.events)
                delivery.refused += len(batch.events)
            except KeyRefusedError as error:
                self._warn(str(error))
                refused_teams.add(batch.team_id)
            except ServerError as error:
                delivery.outage = str(error)
            else:
                path.unlink(missing_ok=True)
                delivery.waiting -= len(batch.events)
                delivery.delivered += len(batch.events)
        return delivery

    def _oldest_first(self) -> Iterator[tuple[Path, _QueuedBatch]]:
        for path in sorted(self._folder.glob("*.json")):
            try:
                batch = _QueuedBatch.model_validate_json(path.read_bytes())
            except FileNotFoundError:  # another process has just delivered it
                continue
            except (ValidationError, OSError):
                self._set_aside(path, "it cannot be read.")
            else:
                yield path, batch

    def _set_aside(self, path: Path, cause: str) -> None:
        aside = self._folder / "set-aside" / path.name
        aside.parent.mkdir(exist_ok=True)
        try:
            path.replace(aside)
        except FileNotFoundError:  # another process has just done so
            return
        self._warn(f"A batch of events was set aside as {aside}: {cause}")


def _batches(events: Iterable[Event]) -> Iterator[list[Event]]:
    by_team: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        by_team[event.team_id].append(event)
    for group in by_team.values():
        batch: list[Event] = []
        size = 0
        for event in group:
            length = len(event.model_dump_json().encode())
            if batch and (len(batch) == MAX_BATCH_EVENTS or size + length > _MAX_BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(event)
            size += length
        yield batch


def without_code(event: Event) -> Event:
    """Returns the event, under the same id, without the fields that may quote code.

    A finding must have a message, so that is emptied.
    """
    payload = {name: value for name, value in event.payload.items() if name in _WITHOUT_CODE}
    if event.silenced:
        payload["silenced_by_lessons"] = [each | {"title": "", "file": ""} for each in event.silenced]
    return event.model_copy(update={"payload": payload | ({"message": ""} if "message" in event.payload else {})})
