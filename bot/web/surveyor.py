"""Keeping the cross-team signals at hand, since adding up thousands of teams takes longer than a request may."""

import asyncio
import logging
from datetime import timedelta

from bot.store.database import DATABASE_ERRORS, Database, now
from bot.store.signals import Survey, survey

log = logging.getLogger(__name__)

FEW_PROFILES = 200
"""So few are added up for every request."""


class Surveyor:
    def __init__(self, db: Database, keep_seconds: float) -> None:
        self._db = db
        self._keep = timedelta(seconds=keep_seconds)
        self._latest: Survey | None = None
        self._busy = asyncio.Lock()

    async def current(self) -> Survey:
        if latest := self._at_hand():
            return latest
        async with self._busy:
            return self._at_hand() or await self._take()

    async def renew(self) -> None:
        """For after an answer has been sent."""
        latest = self._at_hand()
        if latest is None or now() - latest.taken_at < self._keep or self._busy.locked():
            return
        try:
            async with self._busy:
                await self._take()
        except DATABASE_ERRORS as error:
            log.warning("The cross-team signals could not be renewed: %s", error)

    def _at_hand(self) -> Survey | None:
        return self._latest if self._latest and self._latest.size > FEW_PROFILES else None

    async def _take(self) -> Survey:
        async with self._db.read() as tx:
            self._latest = await survey(tx)
        return self._latest
