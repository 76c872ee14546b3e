"""Where a terminal's events are kept and its lessons come from: the local database, or a server."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from bot.cli.notices import warn
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.learning.learned import Learned
from bot.settings import Settings


class Recorded(NamedTuple):
    """Counts of events."""

    new: int | None = None
    """A server does not say."""
    waiting: int = 0
    refused: int = 0


class Ledger(Protocol):
    """Its methods raise InputError when it cannot be used."""

    @property
    def server(self) -> str | None: ...

    def learned(self, team: str) -> Learned: ...

    def shareable(self, event: Event) -> Event:
        """As much of the event as may be recorded here."""

    def record(self, events: Sequence[Event]) -> Recorded: ...

    def add_decisions(self, team: str, count: int) -> None: ...


def open_ledger(settings: Settings, server: str | None, share_code: bool = False) -> Ledger:
    """Each kind imports a large library that the other does not need."""
    if server is not None:
        from bot.cli.ledger.server import ServerLedger

        return ServerLedger(settings, server, share_code)
    if share_code:
        raise InputError("--share-code says what a server may be sent. Add --server, or leave it out.")
    from bot.cli.ledger.local import LocalLedger

    return LocalLedger(settings)


def learned_by(ledger: Ledger, team: str) -> Learned:
    try:
        return ledger.learned(team)
    except InputError as error:
        warn(f"Going on without this team's lessons. {error}")
        return Learned()


def place_of(ledger: Ledger) -> str:
    return f"at {ledger.server}" if ledger.server else "in the local database"
