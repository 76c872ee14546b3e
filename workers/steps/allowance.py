"""A repository's daily cap on model spending. Neither one pull request nor outsiders can use all of it."""

import asyncio
import math
from contextlib import suppress
from dataclasses import dataclass

from bot.domain.report import Interruption, StageUsage
from bot.llm.meter import Meter
from bot.llm.model import ModelError
from bot.store import counters, spending
from bot.store.database import DATABASE_ERRORS
from workers.steps.desk import Desk

OUTSIDERS_SHARE = 0.1
FULL_REVIEWS_A_PULL_REQUEST = 4
LOOK_AGAIN_SECONDS = 0.5


def open_meter(desk: Desk, outsider: bool, cap: float = math.inf) -> Meter:
    settings = desk.work.settings
    allowance = _DailyAllowance(desk, outsider)
    return Meter(desk.work.services.model, min(cap, settings.max_dollars_per_review), settings.model_prices, allowance)


@dataclass(frozen=True)
class _DailyAllowance:
    desk: Desk
    outsider: bool

    async def reserve(self, most: float) -> int:
        while True:  # the calls that hold the room may be in other processes, so there is no event to wait for
            try:
                reservation = await self._try_to_reserve(most)
            except DATABASE_ERRORS:
                await self.desk.work.wait_for_database()
                reservation = await self._try_to_reserve(most)
            if reservation:
                return reservation
            await asyncio.sleep(LOOK_AGAIN_SECONDS)

    async def settle(self, reservation: int, call: StageUsage | None) -> None:
        # Also when the job is no longer ours, since the money is spent all the same. If the database is away,
        # the reservation stands, which is better than losing the answer.
        with suppress(*DATABASE_ERRORS):
            async with self.desk.work.services.db.write() as tx:
                await spending.settle(tx, reservation, call.dollars if call else 0)
                await counters.add(tx, counters.cost(call) if call else {})

    async def _try_to_reserve(self, most: float) -> int | None:
        """None if there may be room once the running calls have ended."""
        settings, repository, pull = self.desk.work.settings, self.desk.repository.id, self.desk.known.id
        limits = [
            (settings.max_dollars_per_day, _DAY_IS_SPENT),
            (settings.max_dollars_per_review * FULL_REVIEWS_A_PULL_REQUEST, _PULL_IS_SPENT),
            (settings.max_dollars_per_day * OUTSIDERS_SHARE if self.outsider else math.inf, _SHARE_IS_SPENT),
        ]
        async with self.desk.work.services.db.write() as tx:
            totals = await spending.totals(tx, repository, pull, settings.model_timeout_seconds)
            for total, (limit, message) in zip(totals, limits, strict=True):
                if total.spent + most > limit:
                    raise ModelError(message.format(limit), interruption=Interruption.DAILY_CAP)
                if total.spent + total.reserved + most > limit:
                    return None
            return await spending.reserve(tx, repository, pull, most, self.outsider)


_PULL_IS_SPENT = "This would pass the ${:.2f} a day that one pull request may cost."
_DAY_IS_SPENT = "This would pass the repository's daily cap of ${:.2f} (KEENEYE_MAX_DOLLARS_PER_DAY)."
_SHARE_IS_SPENT = (
    "This would pass the ${:.2f} a day that is set aside for authors without write access. "
    "A maintainer can lift that for this pull request by commenting `/keeneye review`."
)
