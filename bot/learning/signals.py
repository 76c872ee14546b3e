"""How noisy each rule is across teams. Only numbers cross from one team to another."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel

from bot.domain.finding import Category
from bot.domain.phrases import count
from bot.learning.profiles import Tally

MIN_OWNERS = 5
FULL_SAY = 5
"""From this many rated findings on, every owner weighs the same."""


class Contribution(NamedTuple):
    source: str
    """A team as `owner/name`, or an owner whose teams were added up."""
    rule_id: str
    tally: Tally
    teams: int = 1
    """How many teams with a rated finding `tally` covers."""


class Signal(BaseModel, frozen=True):
    rule_id: str
    global_noise_rate: float
    """Noise and wrong, over the findings that were rated."""
    total_teams: int
    total_feedback_events: int
    """The votes that stand."""
    warning: str | None
    computed_at: datetime


def signals(contributions: Iterable[Contribution], now: datetime, known: Collection[str] = ()) -> dict[str, Signal]:
    """By rule. `known` are the rules that the asking team has used or named.

    A rule's id is text that someone wrote, so one that few owners use is told only to those who know it.
    """
    by_rule: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    teams: Counter[str] = Counter()
    for each in contributions:
        if each.tally.rated:
            by_rule[each.rule_id][each.source.partition("/")[0].casefold()] += each.tally
            teams[each.rule_id] += each.teams
    public = {*known, *Category}
    return {
        rule: _signal(rule, list(owners.values()), teams[rule], now)
        for rule, owners in sorted(by_rule.items())
        if len(owners) >= MIN_OWNERS or rule in public
    }


def priors(signals: Iterable[Signal]) -> dict[str, float]:
    """The noise rates that count."""
    return {signal.rule_id: signal.global_noise_rate for signal in signals if not signal.warning}


def _signal(rule: str, owners: list[Tally], teams: int, now: datetime) -> Signal:
    says = [min(owner.rated, FULL_SAY) for owner in owners]
    noise = sum(say * owner.dismissed / owner.rated for say, owner in zip(says, owners, strict=True))
    warning = f"From only {count(len(owners), 'owner')}; it counts from {MIN_OWNERS}."
    return Signal(
        rule_id=rule,
        global_noise_rate=round(noise / sum(says), 4),
        total_teams=teams,
        total_feedback_events=sum(owner.votes for owner in owners),
        warning=warning if len(owners) < MIN_OWNERS else None,
        computed_at=now,
    )
