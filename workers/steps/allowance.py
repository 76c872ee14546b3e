"""Holding a pull request's model calls to its repository's daily caps."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.llm.meter import Call, Meter
from bot.review.redaction import holds_secret
from bot.store import counters, journal, spending
from bot.store.database import DATABASE_ERRORS
from bot.store.journal import Purpose
from workers.steps.desk import Desk
from workers.work import LeaseLostError

LOOK_AGAIN_SECONDS = 0.5


@dataclass(frozen=True)
class Journal:
    """Where a meter's calls are stored, in the same transactions as their cost."""

    round_id: int
    purpose: Purpose
    earlier: Sequence[Call]


def open_meter(desk: Desk, outsider: bool, cap: float = math.inf, journal: Journal | None = None) -> Meter:
    settings, allowance = desk.work.settings, _DailyAllowance(desk, outsider, journal)
    cap, earlier = min(cap, settings.max_dollars_per_review), journal.earlier if journal else ()
    return Meter(desk.work.services.model, cap, settings.model_prices, allowance, earlier)


@dataclass(frozen=True)
class _DailyAllowance:
    desk: Desk
    outsider: bool
    journal: Journal | None

    async def reserve(self, call: Call) -> int:
        while True:  # the calls that hold the room may be in other processes, so there is no event to wait for
            try:
                reservation = await self._try_to_reserve(call)
            except DATABASE_ERRORS:
                await self.desk.work.wait_for_database()
                reservation = await self._try_to_reserve(call)
            if reservation:
                return reservation
            await asyncio.sleep(LOOK_AGAIN_SECONDS)

    async def settle(self, reservation: int, call: Call | None) -> None:
        """A reply for the journal waits for the database. Whatever is not settled stays reserved."""
        holds = await asyncio.to_thread(holds_secret, call.reply.content if call and call.reply else None)
        if call and holds:
            call = replace(call, reply=None)  # the API takes back no edited reply, so it would be asked for again
        try:
            await self._settle(reservation, call)
        except DATABASE_ERRORS:
            if self.journal and call and call.reply:
                with suppress(LeaseLostError):
                    await self.desk.work.wait_for_database()
                with suppress(*DATABASE_ERRORS):
                    await self._settle(reservation, call)

    async def _settle(self, reservation: int, call: Call | None) -> None:
        """Also when the job is no longer ours, since the money is spent all the same."""
        async with self.desk.work.services.db.write() as tx:
            if await spending.settle(tx, reservation, call.usage.dollars if call else 0):
                if self.journal:
                    await journal.end_call(tx, reservation, call)
                await counters.add(tx, counters.cost(call.usage) if call else {})

    async def _try_to_reserve(self, call: Call) -> int | None:
        """None if there may be room once the running calls have ended. Only the job's holder can begin a call."""
        settings, repository, pull = self.desk.work.settings, self.desk.repository.id, self.desk.known.id
        async with self.desk.work.write() as tx:
            reservation = await spending.reserve_within_caps(
                tx,
                settings,
                repository,
                pull,
                call.usage.dollars,
                self.outsider,
                self.journal.round_id if self.journal else None,
            )
            if reservation and self.journal:
                await journal.begin_call(tx, self.journal.round_id, self.journal.purpose, reservation, call)
            return reservation
