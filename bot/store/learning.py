"""Reads what a team has taught, less what was undone on the dashboard, and the signals from all teams.

No event records an undoing, so a rebuild leaves those exemptions alone.
"""

import asyncio
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Table, Text, cast, delete, select, update

from bot.domain.events import storable
from bot.learning.learned import DEFAULT_EXAMPLES, Calibration, Exempt, Learned, Threshold, recent_examples
from bot.learning.lessons import LessonList, LessonSummary, summarise
from bot.learning.profiles import Contribution, RuleProfile, Signal, Tally, priors, signals
from bot.learning.thresholds import is_security_scanner
from bot.learning.votes import Case
from bot.store import event_log, lessons, tables
from bot.store.database import Tx, dialect_insert, now
from bot.store.repositories import find_team, team_name
from bot.store.tables import exemptions, profiles, recent_cases, repos

MAX_CASES = 5_000
"""Of all rules together. Only a team that uploads another tool's many rules can reach it."""
MAX_CASES_PARSED_INLINE = 100
"""More are parsed in a thread, since this event loop may also have webhooks to acknowledge."""


@dataclass(frozen=True)
class CrossTeamSignals:
    """What every team's votes said about each rule, at one moment."""

    public: dict[str, Signal]
    rare: dict[str, Signal]
    """Shown only to a team that knows the rule's id already."""
    size: int
    """How many profiles were read."""
    taken_at: datetime

    def visible_to(self, known: Collection[str]) -> dict[str, Signal]:
        return self.public | {rule: self.rare[rule] for rule in known if rule in self.rare}


class ExemptionKind(StrEnum):
    RULE = "rule"
    CASE = "case"


class ExemptionGroup(NamedTuple):
    kind: ExemptionKind
    at: datetime
    subjects: list[str]


async def learned(tx: Tx, repository_id: int) -> Learned:
    """Returns all that a review needs of what a team has taught."""
    team = (await tx.execute(select(repos).where(repos.c.id == repository_id))).one()
    return Learned.of(
        await _thresholds(tx, repository_id),
        await _recent(tx, repository_id, team.name, MAX_CASES),
        priors((await cross_team_signals(tx)).public.values()),
        team.decisions,
        await exemptions_of(tx, repository_id),
        await lessons.stored(tx, repository_id),
        await lessons.were_written(tx, repository_id),
    )


async def calibration(
    tx: Tx,
    team: str,
    rules: Collection[str] | None = None,
    file_type: str | None = None,
    limit: int = DEFAULT_EXAMPLES,
    cross_team: CrossTeamSignals | None = None,
) -> Calibration:
    """Returns a team's thresholds and examples, and all teams' signals, for these rules or else for all.

    An unknown team gets the signals alone. `cross_team` saves reading them again.
    """
    thresholds, rated = {}, []
    if repository_id := await find_team(tx, team):
        wanted: list[ColumnElement[bool]] = [recent_cases.c.has_message]
        if rules:
            wanted.append(recent_cases.c.rule_id.in_(storable(list(rules))))
        if file_type:
            wanted.append(recent_cases.c.file_type == storable(file_type))
        exempt = await exemptions_of(tx, repository_id)
        thresholds = await _in_force(tx, repository_id, await _thresholds(tx, repository_id), exempt)
        if exempt.cases:
            wanted.append(_id_in(recent_cases).not_in(_exempt_subjects(repository_id, ExemptionKind.CASE)))
        rated = await _recent(tx, repository_id, team, limit, *wanted)
    visible = (cross_team or await cross_team_signals(tx)).visible_to(rules or thresholds)
    return Calibration(
        team_thresholds={
            rule: Threshold(suppress_below=value) for rule, value in thresholds.items() if not rules or rule in rules
        },
        cross_org_signals={rule: signal for rule, signal in visible.items() if not rules or rule in rules},
        few_shot_examples=recent_examples(rated, file_type),
    )


async def lesson_list(tx: Tx, repository_id: int) -> LessonList:
    """Returns the repository's lessons in every state, with their evidence as it is now."""
    rated, exempt = await recent_rated(tx, repository_id), await exemptions_of(tx, repository_id)
    stored, written = await lessons.stored(tx, repository_id), await lessons.were_written(tx, repository_id)
    weighed = await asyncio.to_thread(Learned.of, {}, rated, exempt=exempt, lessons=stored, lessons_written=written)
    return LessonList(
        lessons=summarise(weighed.lessons, await lessons.silenced_by(tx, repository_id)),
        review_thresholds=dict(weighed.review_thresholds),
    )


async def switch_lesson(tx: Tx, team: str, lesson_id: str, off: bool) -> LessonSummary | None:
    """Returns the lesson as it now is, or None if the team has no such lesson."""
    known = await find_team(tx, team)
    if known is None or not await lessons.change(tx, known, lesson_id, lambda lesson: lesson.switch(off)):
        return None
    return next(each for each in (await lesson_list(tx, known)).lessons if each.id == storable(lesson_id))


async def add_decisions(tx: Tx, repository_id: int, count: int) -> None:
    if count:
        ours = repos.c.id == repository_id
        await tx.execute(update(repos).where(ours).values(decisions=repos.c.decisions + count))


async def rule_profiles(tx: Tx, repository_id: int) -> list[RuleProfile]:
    """Returns a team's profiles in order of rule. A threshold is the one in force, after any exemptions."""
    team = await team_name(tx, repository_id)
    query = select(profiles).where(profiles.c.repository_id == repository_id).order_by(profiles.c.rule_id)
    rows, exempt = (await tx.execute(query)).all(), await exemptions_of(tx, repository_id)
    in_force = await _in_force(tx, repository_id, {row.rule_id: row.suppress_below for row in rows}, exempt)
    return [
        RuleProfile.of(team, row.rule_id, event_log.tally_of(row), in_force[row.rule_id], row.last_updated)
        for row in rows
    ]


async def rule_ids(tx: Tx, repository_id: int) -> set[str]:
    return set(await _thresholds(tx, repository_id))


async def recent_rated(tx: Tx, repository_id: int) -> list[Case]:
    """Returns the rated cases that the team learns from, newest first."""
    return await _recent(tx, repository_id, await team_name(tx, repository_id), MAX_CASES)


async def cases_by_id(tx: Tx, repository_id: int, ids: Collection[str]) -> list[Case]:
    """Returns the team's cases that have one of these ids."""
    team, c = await team_name(tx, repository_id), tables.cases.c
    query = select(c.document).where(c.repository_id == repository_id, _id_in(tables.cases).in_(storable(list(ids))))
    results = storable([name.rpartition(":")[0] for name in ids])  # so that the key is used
    return [event_log.case_of(each, team) for each in await tx.scalars(query.where(c.result_id.in_(results)))]


async def parse_cases(documents: Sequence[str], team: str) -> list[Case]:
    def parse() -> list[Case]:
        return [event_log.case_of(json.loads(each), team) for each in documents]

    return parse() if len(documents) <= MAX_CASES_PARSED_INLINE else await asyncio.to_thread(parse)


async def cross_team_signals(tx: Tx) -> CrossTeamSignals:
    """Sums up every team's rule profiles, which takes time in proportion to the number of teams."""
    p = profiles.c
    query = select(repos.c.name, p.rule_id, p.useful, p.noise, p.wrong, p.votes).join_from(profiles, repos)
    rows = (await tx.execute(query.where(p.useful + p.noise + p.wrong > 0))).all()
    return await asyncio.to_thread(_summed, rows, now())


async def exemptions_of(tx: Tx, repository_id: int) -> Exempt:
    undone = await exemption_groups(tx, repository_id)
    rules, cases = (
        frozenset(name for each in undone if each.kind is kind for name in each.subjects) for kind in ExemptionKind
    )
    return Exempt(rules=rules, cases=cases)


async def exemption_groups(tx: Tx, repository_id: int) -> list[ExemptionGroup]:
    """Returns a team's exemptions, grouped as they were made, newest first."""
    c = exemptions.c
    query = select(exemptions).where(c.repository_id == repository_id).order_by(c.created_at.desc(), c.subject)
    groups: dict[tuple[ExemptionKind, datetime], list[str]] = {}
    for row in await tx.execute(query):
        groups.setdefault((ExemptionKind(row.kind), row.created_at), []).append(row.subject)
    return [ExemptionGroup(kind, at, names) for (kind, at), names in groups.items()]


async def add_exemptions(tx: Tx, repository_id: int, kind: ExemptionKind, names: Collection[str]) -> None:
    shared = {"repository_id": repository_id, "kind": kind, "created_at": now()}
    await tx.execute(
        dialect_insert(tx, exemptions).on_conflict_do_nothing(), [shared | {"subject": name} for name in names]
    )


async def remove_exemptions(tx: Tx, repository_id: int, kind: ExemptionKind, names: Collection[str]) -> None:
    c = exemptions.c
    await tx.execute(delete(exemptions).where(c.repository_id == repository_id, c.kind == kind, c.subject.in_(names)))


def _exempt_subjects(repository_id: int, kind: ExemptionKind) -> Select[Any]:
    return select(exemptions.c.subject).where(exemptions.c.repository_id == repository_id, exemptions.c.kind == kind)


def _summed(rows: Sequence[Sequence[Any]], at: datetime) -> CrossTeamSignals:
    every = [
        Contribution(team, rule, Tally(useful=useful, noise=noise, wrong=wrong, votes=votes))
        for team, rule, useful, noise, wrong, votes in rows
    ]
    public = signals(every, at)
    rest = [each for each in every if each.rule_id not in public]
    return CrossTeamSignals(public, signals(rest, at, known={each.rule_id for each in rest}), len(rows), at)


def _id_in(table: Table) -> ColumnElement[str]:
    """Returns the SQL for `Case.id`."""
    return table.c.result_id + ":" + cast(table.c.finding_index, Text)


async def _thresholds(tx: Tx, repository_id: int) -> dict[str, float]:
    c = profiles.c
    query = select(c.rule_id, c.suppress_below).where(c.repository_id == repository_id).order_by(c.rule_id)
    return {row.rule_id: row.suppress_below for row in await tx.execute(query)}


async def _in_force(tx: Tx, repository_id: int, stored: Mapping[str, float], exempt: Exempt) -> dict[str, float]:
    in_force = exempt.in_force(stored, await recent_rated(tx, repository_id) if exempt.cases else [])
    scanned = await _scanners_rules(tx, repository_id, [rule for rule, threshold in in_force.items() if threshold])
    return in_force | dict.fromkeys(scanned, 0)


async def _scanners_rules(tx: Tx, repository_id: int, rules: Collection[str]) -> set[str]:
    """Returns the rules that an import shows to be a security scanner's, though their findings may not say so."""
    if not rules:
        return set()
    r, e = recent_cases.c, tables.events.c
    tool = select(e.payload["provider"].as_string()).where(e.repository_id == repository_id, e.event_id == r.result_id)
    query = select(r.rule_id, tool.scalar_subquery()).where(r.repository_id == repository_id, r.rule_id.in_(rules))
    return {rule for rule, name in await tx.execute(query.distinct()) if is_security_scanner(name or "")}


async def _recent(tx: Tx, repository_id: int, team: str, limit: int, *wanted: ColumnElement[bool]) -> list[Case]:
    r, c = recent_cases.c, tables.cases.c
    # A subquery rather than a join, so that no planner is tempted to read all of a large team's cases.
    document = select(cast(c.document, Text)).where(
        c.repository_id == r.repository_id, c.result_id == r.result_id, c.finding_index == r.finding_index
    )
    query = (
        select(document.scalar_subquery())
        .select_from(recent_cases)
        .where(r.repository_id == repository_id, *wanted)
        .order_by(r.rated_at.desc(), r.result_id.desc(), r.finding_index.desc())
        .limit(limit)
    )
    return await parse_cases((await tx.scalars(query)).all(), team)
