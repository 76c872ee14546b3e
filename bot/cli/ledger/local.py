"""Learning in the database of this machine."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from bot.calibration.lessons import Lessons
from bot.cli.ledger import Recorded
from bot.domain.errors import InputError
from bot.domain.events import Event
from bot.domain.redaction import redact
from bot.settings import Settings
from bot.store import events as log
from bot.store import learning, repositories
from bot.store.database import DATABASE_ERRORS, Tx, open_database

_Result = TypeVar("_Result")


def transact(settings: Settings, work: Callable[[Tx], Awaitable[_Result]], *, writes: bool = False) -> _Result:
    async def run() -> _Result:
        async with open_database(settings) as db, db.write() if writes else db.read() as tx:
            return await work(tx)

    try:
        return asyncio.run(run())
    except DATABASE_ERRORS as error:
        cause = redact(str(error.orig if isinstance(error, DBAPIError) else error), settings.secrets)
        raise InputError(f"The database failed: {cause}. Check it, and try again.") from error


class LocalLedger:
    server = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def lessons(self, team: str) -> Lessons:
        async def read(tx: Tx) -> Lessons:
            known = await repositories.find_team(tx, team)
            return Lessons() if known is None else await learning.lessons(tx, known)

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
