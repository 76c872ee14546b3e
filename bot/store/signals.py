"""The numbers that cross from one team to another."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select

from bot.learning.profiles import Tally
from bot.learning.signals import Contribution, Signal, signals
from bot.store.database import Tx, now
from bot.store.tables import profiles, repositories


@dataclass(frozen=True)
class Survey:
    """Of every team, at one moment."""

    public: dict[str, Signal]
    rare: dict[str, Signal]
    """Told only to a team that knows the rule's id already."""
    size: int
    """How many profiles were read."""
    taken_at: datetime

    def told_to(self, known: Collection[str]) -> dict[str, Signal]:
        return self.public | {rule: self.rare[rule] for rule in known if rule in self.rare}


async def survey(tx: Tx) -> Survey:
    """Takes time in proportion to the number of teams."""
    p = profiles.c
    query = select(repositories.c.name, p.rule_id, p.useful, p.noise, p.wrong, p.votes).join_from(
        profiles, repositories
    )
    rows = (await tx.execute(query.where(p.useful + p.noise + p.wrong > 0))).all()
    return await asyncio.to_thread(_summed, rows, now())


def _summed(rows: Sequence[Sequence[Any]], at: datetime) -> Survey:
    every = [
        Contribution(team, rule, Tally(useful=useful, noise=noise, wrong=wrong, votes=votes))
        for team, rule, useful, noise, wrong, votes in rows
    ]
    public = signals(every, at)
    rest = [each for each in every if each.rule_id not in public]
    return Survey(public, signals(rest, at, known={each.rule_id for each in rest}), len(rows), at)
