"""Reserves and records what each repository spends on the model, so that the daily caps hold across all workers."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import func, insert, select, true, update

from bot.domain.report import Interruption
from bot.llm.model import ModelError
from bot.settings import Settings
from bot.store import repositories
from bot.store.database import Tx, now
from bot.store.tables import spending

OUTSIDERS_SHARE = 0.1
FULL_REVIEWS_PER_PULL = 4
NO_PULL = 0
"""In place of a pull request's id, for writing lessons."""
TERMINAL = -1
"""Likewise, for a review on the command line. The daily caps do not cover those."""
_PULL_IS_SPENT = "This would pass the ${:.2f} a day that one pull request may cost."
_DAY_IS_SPENT = "This would pass the repository's daily cap of ${:.2f} (KEENEYE_MAX_DOLLARS_PER_DAY)."
_SHARE_IS_SPENT = (
    "This would pass the ${:.2f} a day that is set aside for authors without write access. "
    "A maintainer can lift that for this pull request by commenting `/keeneye review`."
)


@dataclass(frozen=True)
class SpendTotal:
    spent: float
    reserved: float
    """By calls that are still running, most of which will cost far less."""


async def reserve_within_caps(
    tx: Tx,
    settings: Settings,
    repository_id: int,
    pull_id: int,
    dollars: float,
    outsider: bool,
    round_id: int | None = None,
) -> int | None:
    """Reserves a call's cost and returns the reservation, or None if there may be room once the running calls end.

    Raises ModelError if a cap is spent. Neither one pull request nor outsiders can use all of the day's.
    """
    limits = [
        (settings.max_dollars_per_day, _DAY_IS_SPENT),
        (settings.max_dollars_per_review * FULL_REVIEWS_PER_PULL, _PULL_IS_SPENT),
        (settings.max_dollars_per_day * OUTSIDERS_SHARE if outsider else math.inf, _SHARE_IS_SPENT),
    ]
    found = await totals(tx, repository_id, pull_id, settings.rate_limit_seconds + settings.model_timeout_seconds)
    for total, (limit, message) in zip(found, limits, strict=True):
        if total.spent + dollars > limit:
            raise ModelError(message.format(limit), interruption=Interruption.DAILY_CAP)
        if total.spent + total.reserved + dollars > limit:
            return None
    return await reserve(tx, repository_id, pull_id, dollars, outsider, round_id)


async def reserve(
    tx: Tx, repository_id: int, pull_id: int, dollars: float, outsider: bool, round_id: int | None = None
) -> int:
    values = {"repository_id": repository_id, "pull_id": pull_id, "dollars": dollars, "outsider": outsider}
    new = insert(spending).values(round_id=round_id, settled=False, created_at=now(), **values)
    return int((await tx.execute(new.returning(spending.c.id))).scalar_one())


async def settle(tx: Tx, reservation: int, dollars: float) -> bool:
    """Replaces a reservation with the real cost.

    Returns False if that was done already: a commit can succeed and still be reported as failed.
    """
    unsettled = update(spending).where(spending.c.id == reservation, ~spending.c.settled)
    return bool((await tx.execute(unsettled.values(dollars=dollars, settled=True))).rowcount)


async def add_terminal_review(tx: Tx, repository_id: int, dollars: float) -> None:
    await settle(tx, await reserve(tx, repository_id, TERMINAL, dollars, outsider=False), dollars)


async def totals(tx: Tx, repository_id: int, pull_id: int, max_call_seconds: float) -> list[SpendTotal]:
    """Returns today's spending by the repository, by the pull request, and by outsiders.

    Nobody else can reserve until the transaction ends.
    """
    await repositories.lock(tx, repository_id)
    # What a dead worker reserved may have been spent.
    running = ~spending.c.settled & (spending.c.created_at > now() - timedelta(seconds=max_call_seconds))
    sums = [
        func.coalesce(func.sum(spending.c.dollars).filter(part & state), 0.0)
        for part in (true(), spending.c.pull_id == pull_id, spending.c.outsider)
        for state in (~running, running)
    ]
    todays = (spending.c.repository_id == repository_id) & (spending.c.created_at >= today())
    row = (await tx.execute(select(*sums).where(todays, spending.c.pull_id != TERMINAL))).one()
    return list(map(SpendTotal, row[::2], row[1::2]))


def today() -> datetime:
    return datetime.combine(now().date(), time(), UTC)


def tomorrow() -> datetime:
    return today() + timedelta(days=1)
