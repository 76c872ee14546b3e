"""The backend that keeps a terminal's events and lessons in this machine's database."""

from collections.abc import Sequence
from itertools import groupby

from bot.cli.backends import RecordedCounts
from bot.cli.database import explaining_database_errors, transact
from bot.domain.events import Event
from bot.learning.learned import Learned
from bot.learning.lessons import LessonSummary
from bot.learning.stats import Stats
from bot.llm.budget import Meter
from bot.settings import Settings
from bot.store import event_log, learning, reports, repositories, spending
from bot.store.database import Tx, open_database
from workers.runtime.lesson_writer import rewrite_lessons


class LocalBackend:
    server = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def learned(self, team: str) -> Learned:
        async def read(tx: Tx) -> Learned:
            known = await repositories.find_team(tx, team)
            return Learned() if known is None else await learning.learned(tx, known)

        return transact(self._settings, read)

    async def write_lessons(self, team: str, meter: Meter) -> None:
        with explaining_database_errors(self._settings):
            async with open_database(self._settings) as db:
                async with db.read() as tx:
                    known = await repositories.find_team(tx, team)
                if known is not None:
                    await rewrite_lessons(self._settings, db, known, meter)

    def switch_lesson(self, team: str, lesson_id: str, off: bool) -> LessonSummary | None:
        return transact(self._settings, lambda tx: learning.switch_lesson(tx, team, lesson_id, off), writes=True)

    def stats(self, team: str) -> Stats:
        return transact(self._settings, lambda tx: reports.team_stats(tx, team))

    def teams(self) -> list[str]:
        return transact(self._settings, repositories.team_names)

    def shareable(self, event: Event) -> Event:
        return event

    def record(self, events: Sequence[Event]) -> RecordedCounts:
        async def append(tx: Tx) -> RecordedCounts:
            new = 0
            for team, group in groupby(sorted(events, key=_team), key=_team):
                new += await event_log.append(tx, await repositories.get_or_create_team(tx, team), list(group))
            return RecordedCounts(new=new)

        return transact(self._settings, append, writes=True) if events else RecordedCounts(new=0)

    def add_decisions(self, team: str, count: int) -> None:
        async def add(tx: Tx) -> None:
            await learning.add_decisions(tx, await repositories.get_or_create_team(tx, team), count)

        transact(self._settings, add, writes=True)

    def add_cost(self, team: str, dollars: float) -> None:
        async def add(tx: Tx) -> None:
            await spending.add_terminal_review(tx, await repositories.get_or_create_team(tx, team), dollars)

        transact(self._settings, add, writes=True)


def _team(event: Event) -> str:
    return event.team_id
