"""Reading what a team has taught."""

import asyncio
import json
from collections.abc import AsyncIterator, Collection, Mapping, Sequence

from sqlalchemy import ColumnElement, Table, Text, cast, select, tuple_, update

from bot.domain.event_payloads import storable
from bot.learning.answer import DEFAULT_EXAMPLES, Calibration, Threshold
from bot.learning.cases import Case
from bot.learning.examples import offered
from bot.learning.learned import Exempt, Learned
from bot.learning.profiles import RuleProfile
from bot.learning.signals import priors
from bot.learning.summaries import LessonList, LessonSummary, summarise
from bot.learning.thresholds import is_security_scanner
from bot.store import derived, events, exemptions, lessons, tables
from bot.store.database import Tx
from bot.store.repositories import find_team, lock, team_name
from bot.store.signals import Survey, survey
from bot.store.tables import recent_cases, repositories

MAX_CASES = 5_000
"""Of all rules together. Only a team that uploads another tool's many rules can reach it."""
FEW_CASES = 100
"""More are parsed in a thread, since this event loop may also have webhooks to acknowledge."""


async def learned(tx: Tx, repository_id: int) -> Learned:
    team = (await tx.execute(select(repositories).where(repositories.c.id == repository_id))).one()
    return Learned.of(
        await _thresholds(tx, repository_id),
        await _recent(tx, repository_id, team.name, MAX_CASES),
        priors((await survey(tx)).public.values()),
        team.decisions,
        await exemptions.of_team(tx, repository_id),
        await lessons.stored(tx, repository_id),
        await lessons.were_written(tx, repository_id),
    )


async def lesson_list(tx: Tx, repository_id: int) -> LessonList:
    """Returns the repository's lessons in every state, with their evidence as it is now."""
    rated, exempt = await recent(tx, repository_id), await exemptions.of_team(tx, repository_id)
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
        ours = repositories.c.id == repository_id
        await tx.execute(update(repositories).where(ours).values(decisions=repositories.c.decisions + count))


async def profiles(tx: Tx, repository_id: int) -> list[RuleProfile]:
    """By rule. A threshold is the one in force, after what an admin has undone."""
    team, table = await team_name(tx, repository_id), tables.profiles
    query = select(table).where(table.c.repository_id == repository_id).order_by(table.c.rule_id)
    rows, exempt = (await tx.execute(query)).all(), await exemptions.of_team(tx, repository_id)
    in_force = await _in_force(tx, repository_id, {row.rule_id: row.suppress_below for row in rows}, exempt)
    return [
        RuleProfile.of(team, row.rule_id, derived.tally_of(row), in_force[row.rule_id], row.last_updated)
        for row in rows
    ]


async def rules(tx: Tx, repository_id: int) -> set[str]:
    return set(await _thresholds(tx, repository_id))


async def recent(tx: Tx, repository_id: int) -> list[Case]:
    """The rated cases that the team learns from, newest first."""
    return await _recent(tx, repository_id, await team_name(tx, repository_id), MAX_CASES)


async def cases(tx: Tx, repository_id: int) -> AsyncIterator[Case]:
    """All of them, by `result_id` and `finding_index`."""
    team, c = await team_name(tx, repository_id), tables.cases.c
    query = select(tables.cases).where(c.repository_id == repository_id).order_by(c.result_id, c.finding_index)
    query, last = query.limit(events.PAGE), ("", 0)
    while rows := (await tx.execute(query.where(tuple_(c.result_id, c.finding_index) > last))).all():
        for row in rows:
            yield derived.case_of(row.document, team)
        last = rows[-1].result_id, rows[-1].finding_index


async def case(tx: Tx, repository_id: int, result_id: str, index: int) -> Case | None:
    if not 0 <= index < 2**31:
        return None
    c = tables.cases.c
    key = c.repository_id == repository_id, c.result_id == storable(result_id), c.finding_index == index
    document = await tx.scalar(select(c.document).where(*key))
    return derived.case_of(document, await team_name(tx, repository_id)) if document else None


async def cases_named(tx: Tx, repository_id: int, ids: Collection[str]) -> list[Case]:
    """Those of the ids that the team has."""
    team, c = await team_name(tx, repository_id), tables.cases.c
    query = select(c.document).where(c.repository_id == repository_id, _id_in(tables.cases).in_(storable(list(ids))))
    results = storable([name.rpartition(":")[0] for name in ids])  # so that the key is used
    return [derived.case_of(each, team) for each in await tx.scalars(query.where(c.result_id.in_(results)))]


async def calibration(
    tx: Tx,
    team: str,
    rules: Collection[str] | None = None,
    file_type: str | None = None,
    limit: int = DEFAULT_EXAMPLES,
    others: Survey | None = None,
) -> Calibration:
    """No `rules` means all. An unknown team gets the signals alone. `others` saves taking a new survey."""
    thresholds, rated = {}, []
    if repository_id := await find_team(tx, team):
        wanted: list[ColumnElement[bool]] = [recent_cases.c.has_message]
        if rules:
            wanted.append(recent_cases.c.rule_id.in_(storable(list(rules))))
        if file_type:
            wanted.append(recent_cases.c.file_type == storable(file_type))
        exempt = await exemptions.of_team(tx, repository_id)
        thresholds = await _in_force(tx, repository_id, await _thresholds(tx, repository_id), exempt)
        if exempt.cases:
            wanted.append(_id_in(recent_cases).not_in(exemptions.subjects(repository_id, exemptions.Kind.CASE)))
        rated = await _recent(tx, repository_id, team, limit, *wanted)
    signals = (others or await survey(tx)).told_to(rules or thresholds)
    return Calibration(
        team_thresholds={
            rule: Threshold(suppress_below=value) for rule, value in thresholds.items() if not rules or rule in rules
        },
        cross_org_signals={rule: signal for rule, signal in signals.items() if not rules or rule in rules},
        few_shot_examples=offered(rated, file_type),
    )


async def rebuild(tx: Tx) -> None:
    """Derives every case and profile from the log again."""
    for repository_id in (await tx.scalars(select(repositories.c.id).order_by(repositories.c.id))).all():
        await lock(tx, repository_id)
        await derived.clear(tx, repository_id)
        async for page in events.pages(tx, repository_id):
            await derived.absorb(tx, repository_id, page)


def _id_in(table: Table) -> ColumnElement[str]:
    """As `Case.id`."""
    return table.c.result_id + ":" + cast(table.c.finding_index, Text)


async def _thresholds(tx: Tx, repository_id: int) -> dict[str, float]:
    c = tables.profiles.c
    query = select(c.rule_id, c.suppress_below).where(c.repository_id == repository_id).order_by(c.rule_id)
    return {row.rule_id: row.suppress_below for row in await tx.execute(query)}


async def _in_force(tx: Tx, repository_id: int, stored: Mapping[str, float], exempt: Exempt) -> dict[str, float]:
    in_force = exempt.in_force(stored, await recent(tx, repository_id) if exempt.cases else [])
    scanned = await _scanners_rules(tx, repository_id, [rule for rule, threshold in in_force.items() if threshold])
    return in_force | dict.fromkeys(scanned, 0)


async def _scanners_rules(tx: Tx, repository_id: int, rules: Collection[str]) -> set[str]:
    """Those that an import shows to be a security scanner's, though its findings may not say so themselves."""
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


async def parse_cases(documents: Sequence[str], team: str) -> list[Case]:
    def parse() -> list[Case]:
        return [derived.case_of(json.loads(each), team) for each in documents]

    return parse() if len(documents) <= FEW_CASES else await asyncio.to_thread(parse)
