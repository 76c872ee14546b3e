"""A team's cases and profiles: as the store holds them, and worked out in memory from a log, to compare with."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import select

from bot.domain.events import Event, numbered
from bot.learning.profiles import RuleProfile, Tally
from bot.learning.thresholds import suppress_below
from bot.learning.votes import Case, apply_event, case_key
from bot.store import event_log, repositories, tables


class ReplayedLog(NamedTuple):
    cases: list[Case]
    profiles: list[RuleProfile]


def replay(events: Iterable[Event]) -> ReplayedLog:
    """Builds the cases and profiles of every team in a log of events."""
    once: dict[tuple[str, str], Event] = {}
    for event in events:
        once.setdefault((event.team_id, event.event_id), event)
    by_key: dict[tuple[str, str, int], Case] = {}
    for event in numbered(once.values(), Counter()):
        if key := case_key(event):
            by_key[key] = apply_event(by_key.get(key), event)
    cases = [by_key[key] for key in sorted(by_key)]
    return ReplayedLog(cases, profiles(cases))


def profiles(cases: Iterable[Case]) -> list[RuleProfile]:
    """Returns a profile for each team and rule, sorted by both."""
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


async def stored_cases(tx, team):
    """Returns all of a team's cases, in order of `result_id` and `finding_index`."""
    known, c = await repositories.find_team(tx, team), tables.cases.c
    query = select(c.document).where(c.repository_id == known).order_by(c.result_id, c.finding_index)
    return [event_log.case_of(document, team) for document in await tx.scalars(query)]
