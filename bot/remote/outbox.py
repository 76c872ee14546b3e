"""Batches of events that wait on disk until their server has taken them."""

import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from bot.atomic import write_atomically
from bot.domain.events import LARGEST_BATCH, Event
from bot.remote.client import BatchRefused, KeyRefused, Server, ServerError

_LARGEST_BYTES = 900_000
"""Proxies commonly refuse a body of more than a megabyte."""
_PATIENCE_SECONDS = 30


class _Waiting(BaseModel, frozen=True):
    server: str
    team_id: str
    events: list[Event]


@dataclass
class Delivery:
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
            waiting = _Waiting(server=server, team_id=batch[0].team_id, events=batch)
            write_atomically(self._folder / f"{stamp}-{number:06}.json", waiting.model_dump_json())

    def waiting(self) -> Counter[str]:
        """How many events wait for each server."""
        counts: Counter[str] = Counter()
        for _, batch in self._oldest_first():
            counts[batch.server] += len(batch.events)
        return counts

    def deliver(self, server: Server) -> Delivery:
        """One process delivers at a time, so that batches arrive in their order."""
        if not self._folder.is_dir():
            return Delivery()
        try:
            with FileLock(self._folder / "delivery.lock", timeout=_PATIENCE_SECONDS):
                return self._deliver(server)
        except Timeout:
            self._warn("Another process is still delivering events.")
            return Delivery(waiting=self.waiting()[server.url])

    def _deliver(self, server: Server) -> Delivery:
        delivery, shut_out = Delivery(), set[str]()
        for path, batch in self._oldest_first():
            if batch.server != server.url:
                continue
            delivery.waiting += len(batch.events)
            if delivery.outage or batch.team_id in shut_out:
                continue
            try:
                server.upload(batch.team_id, batch.events)
            except BatchRefused as error:
                self._set_aside(path, str(error))
                delivery.waiting -= len(batch.events)
                delivery.refused += len(batch.events)
            except KeyRefused as error:
                self._warn(str(error))
                shut_out.add(batch.team_id)
            except ServerError as error:
                delivery.outage = str(error)
            else:
                path.unlink(missing_ok=True)
                delivery.waiting -= len(batch.events)
                delivery.delivered += len(batch.events)
        return delivery

    def _oldest_first(self) -> Iterator[tuple[Path, _Waiting]]:
        for path in sorted(self._folder.glob("*.json")):
            try:
                batch = _Waiting.model_validate_json(path.read_bytes())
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
            if batch and (len(batch) == LARGEST_BATCH or size + length > _LARGEST_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(event)
            size += length
        yield batch
