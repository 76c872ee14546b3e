"""Learning in the database of this machine."""

from collections.abc import Sequence
from itertools import groupby

from bot.cli.database import transact
from bot.cli.ledger import Recorded
from bot.domain.events import Event
from bot.learning.learned import Learned
from bot.settings import Settings
from bot.store import events as log
from bot.store import learning, repositories
from bot.store.database import Tx


class LocalLedger:
    server = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def learned(self, team: str) -> Learned:
        async def read(tx: Tx) -> Learned:
            known = await repositories.find_team(tx, team)
            return Learned() if known is None else await learning.learned(tx, known)

        return transact(self._settings, read)

    def shareable(self, event: Event) -> Event:
        return event

    def record(self, events: Sequence[Event]) -> Recorded:
        async def append(tx: Tx) -> Recorded:
            new = 0
            for team, group in groupby(sorted(events, key=_team), key=_team):
                new += await log.append(tx, await repositories.team(tx, team), list(group))
            return Recorded(new=new)

        return transact(self._settings, append, writes=True) if events else Recorded(new=0)

    def add_decisions(self, team: str, count: int) -> None:
        async def add(tx: Tx) -> None:
            await learning.add_decisions(tx, await repositories.team(tx, team), count)

        transact(self._settings, add, writes=True)


def _team(event: Event) -> str:
    return event.team_id
