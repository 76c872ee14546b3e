"""Counts ratings by rule: what one team has made of it, and how noisy it is across teams.

Only numbers cross from one team to another.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from operator import add, sub
from typing import NamedTuple

from pydantic import BaseModel

from bot.domain.events import Vote
from bot.domain.finding import Category
from bot.domain.phrases import count
from bot.learning.votes import Case

_MILLION = 1_000_000

MIN_OWNERS = 5
MAX_OWNER_WEIGHT = 5
"""From this many rated findings on, every owner weighs the same."""


@dataclass(frozen=True)
class Tally:
    """The counts of one rule's cases.

    They are whole numbers, so that `tally - Tally.of(old) + Tally.of(new)` is exactly what a rebuild gives.
    """

    findings: int = 0
    useful: int = 0
    noise: int = 0
    wrong: int = 0
    votes: int = 0
    useful_confidence: int = 0
    """A sum, in millionths."""
    noise_confidence: int = 0
    """The same, of noise and wrong together."""

    @classmethod
    def of(cls, case: Case | None) -> "Tally":
        if case is None or case.found_at is None:
            return cls()
        verdict = rating.verdict if (rating := case.rating) else None
        confidence = round(case.confidence * _MILLION)
        return cls(
            findings=1,
            useful=int(verdict is Vote.USEFUL),
            noise=int(verdict is Vote.NOISE),
            wrong=int(verdict is Vote.WRONG),
            votes=len(case.standing_votes),
            useful_confidence=confidence if verdict is Vote.USEFUL else 0,
            noise_confidence=confidence if verdict in (Vote.NOISE, Vote.WRONG) else 0,
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(*map(sub, vars(self).values(), vars(other).values()))

    @property
    def dismissed(self) -> int:
        return self.noise + self.wrong

    @property
    def rated(self) -> int:
        return self.useful + self.dismissed


class RuleProfile(BaseModel, frozen=True):
    team_id: str
    rule_id: str
    total_findings: int
    useful_count: int
    noise_count: int
    wrong_count: int
    noise_rate: float
    mean_useful_conf: float | None
    """None, like the next two, when there is nothing to take the mean of."""
    mean_noise_conf: float | None
    conf_calibration: float | None
    suppress_below: float
    last_updated: datetime

    @classmethod
    def of(cls, team_id: str, rule_id: str, tally: Tally, threshold: float, last_updated: datetime) -> "RuleProfile":
        """Builds a profile from a tally. `last_updated` is the latest update of the rule's cases."""
        useful = round(tally.useful_confidence / tally.useful / _MILLION, 4) if tally.useful else None
        noise = round(tally.noise_confidence / tally.dismissed / _MILLION, 4) if tally.dismissed else None
        return cls(
            team_id=team_id,
            rule_id=rule_id,
            total_findings=tally.findings,
            useful_count=tally.useful,
            noise_count=tally.noise,
            wrong_count=tally.wrong,
            noise_rate=round(tally.noise / tally.findings, 4) if tally.findings else 0,
            mean_useful_conf=useful,
            mean_noise_conf=noise,
            conf_calibration=None if useful is None or noise is None else round(useful - noise, 4),
            suppress_below=threshold,
            last_updated=last_updated,
        )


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
    """Returns how noisy each rule is across teams. `known` are the rules that the asking team has used or named.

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
    """Returns the noise rates that rest on enough owners, by rule."""
    return {signal.rule_id: signal.global_noise_rate for signal in signals if not signal.warning}


def _signal(rule: str, owners: list[Tally], teams: int, now: datetime) -> Signal:
    weights = [min(owner.rated, MAX_OWNER_WEIGHT) for owner in owners]
    noise = sum(weight * owner.dismissed / owner.rated for weight, owner in zip(weights, owners, strict=True))
    warning = f"From only {count(len(owners), 'owner')}; it counts from {MIN_OWNERS}."
    return Signal(
        rule_id=rule,
        global_noise_rate=round(noise / sum(weights), 4),
        total_teams=teams,
        total_feedback_events=sum(owner.votes for owner in owners),
        warning=warning if len(owners) < MIN_OWNERS else None,
        computed_at=now,
    )
