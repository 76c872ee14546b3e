"""Where a terminal's events are kept and its lessons come from: the local database, or a server."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from bot.cli.console import warn
from bot.cli.teams import checkout_at, team_of
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.learning.learned import Learned
from bot.learning.lessons import LessonSummary
from bot.learning.stats import Stats
from bot.llm.budget import Meter
from bot.settings import Settings


class RecordedCounts(NamedTuple):
    """Counts of events."""

    new: int | None = None
    """A server does not say."""
    waiting: int = 0
    refused: int = 0


class Backend(Protocol):
    """The local database or a server. Its methods raise InputError when it cannot be used."""

    @property
    def server(self) -> str | None: ...

    def learned(self, team: str) -> Learned: ...

    async def write_lessons(self, team: str, meter: Meter) -> None:
        """Has the model take in the team's new votes, unless that is a server's job."""

    def switch_lesson(self, team: str, lesson_id: str, off: bool) -> LessonSummary | None:
        """Switches a lesson off or on and returns it, or None if the team has no such lesson."""

    def stats(self, team: str) -> Stats: ...

    def teams(self) -> list[str]:
        """Returns the names of the teams that it can list. A server lists none."""

    def shareable(self, event: Event) -> Event:
        """Returns as much of the event as may be recorded here."""

    def record(self, events: Sequence[Event]) -> RecordedCounts: ...

    def add_decisions(self, team: str, count: int) -> None: ...

    def add_cost(self, team: str, dollars: float) -> None: ...


def open_backend(settings: Settings, server: str | None, share_code: bool = False) -> Backend:
    """Returns the server's backend if one is named, and else the local one. Each is imported only when needed."""
    if server is not None:
        from bot.cli.backends.server import ServerBackend

        return ServerBackend(settings, server, share_code)
    if share_code:
        raise InputError("--share-code says what a server may be sent. Add --server, or leave it out.")
    from bot.cli.backends.local import LocalBackend

    return LocalBackend(settings)


def learned_by(backend: Backend, team: str) -> Learned:
    """Returns what the team has taught, or else warns and returns nothing learned."""
    try:
        return backend.learned(team)
    except InputError as error:
        warn(f"Going on without this team's lessons. {error}")
        return Learned()


def resolve_team(backend: Backend, given: str | None) -> str:
    """Finds the team as a review does. Outside a checkout, a database's only team is taken."""
    teams = backend.teams() if given is None and checkout_at(Path()) is None else []
    return teams[0] if len(teams) == 1 else team_of(Path(), given)


def location_of(backend: Backend) -> str:
    return f"at {backend.server}" if backend.server else "in the local database"
