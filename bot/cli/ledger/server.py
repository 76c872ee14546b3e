"""Learning on a Keeneye server. Events go by way of the outbox, so none is lost while the server is down."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from bot.atomic import write_atomically
from bot.cli.data_folder import make_data_folder, using_data_folder
from bot.cli.ledger import Recorded
from bot.cli.notices import warn
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.domain.phrases import count
from bot.learning.learned import Learned
from bot.remote.client import Server, ServerError
from bot.remote.outbox import Delivery, Outbox
from bot.remote.sharing import without_code
from bot.settings import Settings


def outbox_of(settings: Settings) -> Outbox:
    return Outbox(settings.data_dir / "outbox", warn)


class ServerLedger:
    def __init__(self, settings: Settings, url: str, share_code: bool = False) -> None:
        self._server = Server(url, settings.api_key.get_secret_value() if settings.api_key else "")
        self._outbox = outbox_of(settings)
        self._folder = settings.data_dir
        self._share_code = share_code

    @property
    def server(self) -> str:
        return self._server.url

    def learned(self, team: str) -> Learned:
        try:
            return self._server.calibration(team).to_learned(_number_in(self._counter(team)))
        except ServerError as error:
            raise InputError(str(error)) from error

    def shareable(self, event: Event) -> Event:
        return event if self._share_code else without_code(event)

    def record(self, events: Sequence[Event]) -> Recorded:
        make_data_folder(self._folder)
        with using_data_folder():
            self._outbox.put(self.server, events)
        delivery = self.flush()
        return Recorded(waiting=delivery.waiting, refused=delivery.refused)

    def flush(self) -> Delivery:
        with using_data_folder():
            delivery = self._outbox.deliver(self._server)
        if delivery.waiting:
            left = (
                f"{count(delivery.waiting, 'event')} will wait on disk for `keeneye events flush` or the next review."
            )
            warn(f"{delivery.outage} {left}" if delivery.outage else left)
        return delivery

    def add_decisions(self, team: str, count: int) -> None:
        """The server counts only its own reviews' decisions, so this machine keeps count of the rest."""
        counter = self._counter(team)
        with using_data_folder(), FileLock(self._folder / "decisions.lock", timeout=10):
            write_atomically(counter, str(_number_in(counter) + count))

    def _counter(self, team: str) -> Path:
        return self._folder / "decisions" / hashlib.sha256(f"{self.server}\n{team}".encode()).hexdigest()[:16]


def _number_in(path: Path) -> int:
    try:
        return int(path.read_bytes())
    except (OSError, ValueError):
        return 0
