"""Gathering a team's statistics."""

import asyncio

from sqlalchemy import Text, cast, select

from bot.domain.period import calendar_months
from bot.domain.spend import Spend
from bot.learning.stats import Cost, Stats, stats_of
from bot.store import activity, learning, listings, proposals, repositories
from bot.store.database import Tx, now
from bot.store.scope import EVERYTHING
from bot.store.tables import cases


async def of_team(tx: Tx, team: str, max_findings: int | None = None) -> Stats:
    """With `max_findings`, the figures rest on so many of the newest findings. The profiles always count all."""
    if (known := await repositories.find_team(tx, team)) is None:
        return stats_of(team)
    c = cases.c
    query = select(cast(c.document, Text)).where(c.repository_id == known, c.found_at.is_not(None))
    newest = query.order_by(c.found_at.desc(), c.result_id, c.finding_index).limit(max_findings)
    found = await learning.parse_cases((await tx.scalars(newest)).all(), team)
    profiles = await learning.profiles(tx, known)
    lessons = (await learning.lesson_list(tx, known)).lessons
    stats = await asyncio.to_thread(stats_of, team, found, profiles, lessons)
    stats = stats.model_copy(
        update={"proposed_rules": await proposals.of_team(tx, known), "cost": await _cost(tx, known)}
    )
    return stats.without_committed((await listings.policy_status(tx, EVERYTHING, known)).exemplars)


async def _cost(tx: Tx, repository_id: int) -> Cost | None:
    months = reversed(calendar_months(now().date()))
    spent = {month.key: await activity.spend(tx, EVERYTHING, month, repository_id) for month in months}
    by_month = {month: each for month, each in spent.items() if each.dollars}
    return Cost(total=Spend.total(by_month.values()), by_month=by_month) if by_month else None
