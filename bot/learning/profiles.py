"""What one team has made of one rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from operator import add, sub
from typing import NamedTuple

from pydantic import BaseModel

from bot.domain.events import Event, Vote, numbered
from bot.learning.cases import Case, apply, case_key
from bot.learning.thresholds import suppress_below

_MILLION = 1_000_000


@dataclass(frozen=True)
class Tally:
    """Whole numbers only, so that `tally - Tally.of(old) + Tally.of(new)` is exactly what a rebuild gives."""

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
        """`last_updated` is the latest update of the rule's cases."""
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


class Replayed(NamedTuple):
    cases: list[Case]
    profiles: list[RuleProfile]


def replay(events: Iterable[Event]) -> Replayed:
    """Everything that a log says, for every team in it."""
    once: dict[tuple[str, str], Event] = {}
    for event in events:
        once.setdefault((event.team_id, event.event_id), event)
    by_key: dict[tuple[str, str, int], Case] = {}
    for event in numbered(once.values(), Counter()):
        if key := case_key(event):
            by_key[key] = apply(by_key.get(key), event)
    cases = [by_key[key] for key in sorted(by_key)]
    return Replayed(cases, profiles(cases))


def profiles(cases: Iterable[Case]) -> list[RuleProfile]:
    """By team, then by rule."""
    groups: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in cases:
        if case.found_at:
            groups[case.team_id, case.rule_id].append(case)
    return [
        RuleProfile.of(
            team,
            rule,
            sum(map(Tally.of, group), Tally()),
            suppress_below(group),
            max(case.updated_at for case in group),
        )
        for (team, rule), group in sorted(groups.items())
    ]
