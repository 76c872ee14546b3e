"""Keeps totals that only grow, in the database, so that any server can report those of all workers."""

import json
from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum

from sqlalchemy import select

from bot.domain.report import StageUsage, Usage
from bot.store.database import Tx, dialect_insert
from bot.store.tables import counters

WHOLE_REVIEW = "all"
SECONDS_BUCKETS = (1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, float("inf"))


class CounterName(StrEnum):
    REVIEWS = "reviews"  # by verdict
    VOTES = "votes"  # by verdict
    TOKENS = "tokens"  # by stage, model and kind
    DOLLARS = "dollars"  # by stage and model
    STAGE_SECONDS = "stage_seconds"  # by stage
    STAGE_RUNS = "stage_runs"  # by stage, and the first of SECONDS_BUCKETS that holds the run


LabelValues = tuple[str, ...]
Amounts = Mapping[tuple[CounterName, LabelValues], float]


async def add(tx: Tx, amounts: Amounts) -> None:
    """Adds to the totals. Call it last in a transaction: every worker waits while these rows are locked."""
    rows = [
        {"name": name, "labels": json.dumps(labels), "value": value}
        for (name, labels), value in sorted(amounts.items())  # one order for all, so that no two can deadlock
    ]
    if rows:
        new = dialect_insert(tx, counters)
        total = {"value": counters.c.value + new.excluded.value}
        await tx.execute(new.on_conflict_do_update(index_elements=["name", "labels"], set_=total), rows)


async def read(tx: Tx) -> defaultdict[str, dict[LabelValues, float]]:
    found = defaultdict[str, dict[LabelValues, float]](dict)
    for row in await tx.execute(select(counters).order_by(counters.c.labels)):
        found[row.name][tuple(json.loads(row.labels))] = row.value
    return found


def increment(name: CounterName, verdict: str) -> Amounts:
    return {(name, (verdict,)): 1}


def timings(usage: Usage) -> Amounts:
    by_stage = defaultdict[str, float](float, {WHOLE_REVIEW: usage.seconds})
    for used in usage.stages:
        by_stage[used.stage] += used.seconds
    amounts: dict[tuple[CounterName, LabelValues], float] = {}
    for stage, seconds in by_stage.items():
        bucket = next(bound for bound in SECONDS_BUCKETS if seconds <= bound)
        amounts |= {(CounterName.STAGE_SECONDS, (stage,)): seconds, (CounterName.STAGE_RUNS, (stage, str(bucket))): 1}
    return amounts


def cost(call: StageUsage) -> Amounts:
    tokens: Amounts = {(CounterName.TOKENS, (call.stage, call.model, kind)): count for kind, count in call.tokens}
    return {**tokens, (CounterName.DOLLARS, (call.stage, call.model)): call.dollars}
