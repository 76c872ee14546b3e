"""The backend that uses a Keeneye server. Events go by way of the outbox, so none is lost while it is down."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from bot.atomic import write_atomically
from bot.cli.backends import RecordedCounts
from bot.cli.console import warn
from bot.cli.data_folder import make_data_folder, using_data_folder
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.domain.phrases import count
from bot.learning.learned import Learned
from bot.learning.lessons import LessonSummary
from bot.learning.stats import Stats
from bot.llm.budget import Meter
from bot.remote.client import ServerClient, ServerError
from bot.remote.outbox import DeliveryResult, Outbox, without_code
from bot.settings import Settings


def outbox_of(settings: Settings) -> Outbox:
    return Outbox(settings.data_dir / "outbox", warn)


class ServerBackend:
    def __init__(self, settings: Settings, url: str, share_code: bool = False) -> None:
        self._server = ServerClient(url, settings.api_key.get_secret_value() if settings.api_key else "")
        self._outbox = outbox_of(settings)
        self._folder = settings.data_dir
        self._share_code = share_code

    @property
    def server(self) -> str:
        return self._server.url

    def learned(self, team: str) -> Learned:
        with _as_input_error():
            calibration, listed = self._server.calibration(team), self._server.lessons(team)
        learned = calibration.to_learned(_number_in(self._counter(team)))
        return replace(learned, lessons=listed.lessons, review_thresholds=listed.review_thresholds)

    async def write_lessons(self, team: str, meter: Meter) -> None:
        """Does nothing: the server writes them, with its own model."""

    def switch_lesson(self, team: str, lesson_id: str, off: bool) -> LessonSummary | None:
        with _as_input_error():
            return self._server.switch_lesson(team, lesson_id, off)

    def stats(self, team: str) -> Stats:
        with _as_input_error():
            return self._server.stats(team)

    def teams(self) -> list[str]:
        return []

    def shareable(self, event: Event) -> Event:
        return event if self._share_code else without_code(event)

    def record(self, events: Sequence[Event]) -> RecordedCounts:
        make_data_folder(self._folder)
        with using_data_folder():
            self._outbox.put(self.server, events)
        delivery = self.flush()
        return RecordedCounts(waiting=delivery.waiting, refused=delivery.refused)

    def flush(self) -> DeliveryResult:
        with using_data_folder():
            delivery = self._outbox.deliver(self._server)
        if delivery.waiting:
            left = (
                f"{count(delivery.waiting, 'event')} will wait on disk for `keeneye events flush` or the next review."
            )
            warn(f"{delivery.outage} {left}" if delivery.outage else left)
        return delivery

    def add_decisions(self, team: str, count: int) -> None:
        """Counts the decisions on this machine, since the server counts only those of its own reviews."""
        counter = self._counter(team)
        with using_data_folder(), FileLock(self._folder / "decisions.lock", timeout=10):
            write_atomically(counter, str(_number_in(counter) + count))

    def add_cost(self, team: str, dollars: float) -> None:
        """Does nothing: a server counts only what it has paid for itself."""

    def _counter(self, team: str) -> Path:
        return self._folder / "decisions" / hashlib.sha256(f"{self.server}\n{team}".encode()).hexdigest()[:16]


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        raise InputError(str(error)) from error


def _number_in(path: Path) -> int:
    try:
        return int(path.read_bytes())
    except (OSError, ValueError):
        return 0
