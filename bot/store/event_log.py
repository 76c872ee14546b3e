"""The event log, and the cases and rule profiles that are derived from it in the same transaction.

Whoever writes those holds `repositories.lock`.
"""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import Row, Table, delete, func, select

from bot.domain.events import Event, EventType, Vote, numbered
from bot.learning.profiles import Tally
from bot.learning.thresholds import suppress_below
from bot.learning.votes import MAX_RECENT_CASES, Case, apply_event, case_key
from bot.store import lessons
from bot.store.database import Tx, dialect_insert
from bot.store.repositories import find_team, lock
from bot.store.tables import cases, events, profiles, recent_cases, repos

PAGE_SIZE = 1000
_CaseId = tuple[str, str, int]


async def append(tx: Tx, repository_id: int, arrived: Sequence[Event]) -> int:
    """Appends the events that are new to a team's log, and updates its cases and profiles. Returns their number."""
    if not arrived:
        return 0
    team = await lock(tx, repository_id)
    added = 0
    for start in range(0, len(arrived), PAGE_SIZE):
        new = await _unseen(tx, repository_id, arrived[start : start + PAGE_SIZE])
        if not new:
            continue
        new = [event.model_copy(update={"team_id": team}) for event in new]
        results = {event.payload["result_id"] for event in new if event.unnumbered}
        new = list(numbered(new, await _finding_counts(tx, repository_id, team, results)))
        rows = [event.model_dump(exclude={"team_id"}) | {"repository_id": repository_id} for event in new]
        await tx.execute(events.insert(), rows)
        await lessons.add_to_backlog(tx, repository_id, await _update_derived(tx, repository_id, new))
        await lessons.record_silenced(tx, repository_id, new)
        added += len(new)
    return added


async def read(tx: Tx, team: str | None = None) -> AsyncIterator[Event]:
    """Yields one team's events or all, oldest first, each under its team's present name."""
    repository_id = await find_team(tx, team) if team else None
    if team and repository_id is None:
        return
    async for page in _pages(tx, repository_id):
        for event in page:
            yield event


async def rebuild(tx: Tx) -> None:
    """Derives every case and profile from the log again."""
    for repository_id in (await tx.scalars(select(repos.c.id).order_by(repos.c.id))).all():
        await lock(tx, repository_id)
        for table in (cases, recent_cases, profiles):
            await tx.execute(delete(table).where(table.c.repository_id == repository_id))
        async for page in _pages(tx, repository_id):
            await _update_derived(tx, repository_id, page)


def case_row(repository_id: int, case: Case, arrivals: int) -> dict[str, Any]:
    return _identity(repository_id, case) | {
        "arrivals": arrivals,
        "updated_at": case.updated_at,
        "found_at": case.found_at,
        "useful": rating.useful if (rating := case.rating) else None,
        "outcome": case.outcome,
        # Without the team's name, which may change.
        "document": case.model_dump(mode="json", exclude={"team_id"}, exclude_defaults=True),
    }


def recent_row(repository_id: int, case: Case) -> dict[str, Any]:
    return _identity(repository_id, case) | {"file_type": case.file_type, "has_message": bool(case.message)}


def case_of(document: dict[str, Any], team: str) -> Case:
    return Case.model_validate(document | {"team_id": team})


def tally_of(row: Row[Any]) -> Tally:
    return Tally(*(getattr(row, field.name) for field in fields(Tally)))


async def _pages(tx: Tx, repository_id: int | None) -> AsyncIterator[list[Event]]:
    query = select(events, repos.c.name.label("team_id")).join(repos).order_by(events.c.id).limit(PAGE_SIZE)
    if repository_id is not None:
        query = query.where(events.c.repository_id == repository_id)
    last = 0
    while rows := (await tx.execute(query.where(events.c.id > last))).all():
        yield [Event.model_validate(row._asdict()) for row in rows]
        last = rows[-1].id


async def _unseen(tx: Tx, repository_id: int, arrived: Sequence[Event]) -> list[Event]:
    first: dict[str, Event] = {}
    for event in arrived:
        first.setdefault(event.event_id, event)
    query = select(events.c.event_id).where(events.c.repository_id == repository_id, events.c.event_id.in_(first))
    seen = set(await tx.scalars(query))
    return [event for event in first.values() if event.event_id not in seen]


async def _finding_counts(tx: Tx, repository_id: int, team: str, results: Collection[str]) -> Counter[tuple[str, str]]:
    """Counts the findings that each of these results has had, for `numbered`."""
    if not results:
        return Counter()
    query = select(cases.c.result_id, func.sum(cases.c.arrivals)).group_by(cases.c.result_id)
    rows = await tx.execute(query.where(cases.c.repository_id == repository_id, cases.c.result_id.in_(results)))
    return Counter({(team, result): total for result, total in rows})


async def _update_derived(tx: Tx, repository_id: int, new: Sequence[Event]) -> int:
    """Updates cases and profiles with up to a page of new, numbered events, all under the team's present name.

    Returns the number of cases whose votes say something new.
    """
    about = [(key, event) for event in new if (key := case_key(event))]
    if not about:
        return 0
    before, arrivals = await _stored_cases(tx, repository_id, {key for key, _ in about})
    after = dict(before)
    for key, event in about:
        after[key] = apply_event(after.get(key), event)
        arrivals[key] += event.type is EventType.FINDING_CREATED
    await _upsert(tx, cases, [case_row(repository_id, case, arrivals[key]) for key, case in after.items()])
    await _update_profiles(tx, repository_id, [(before.get(key), case) for key, case in after.items()])
    return sum(_vote(before.get(key)) != _vote(case) for key, case in after.items())


async def _stored_cases(tx: Tx, repository_id: int, keys: set[_CaseId]) -> tuple[dict[_CaseId, Case], Counter[_CaseId]]:
    [team], results, indexes = map(set, zip(*keys, strict=True))
    # SQLite would scan for a list of pairs. Two lists let it use the key, at the price of some rows too many.
    query = select(cases).where(
        cases.c.repository_id == repository_id, cases.c.result_id.in_(results), cases.c.finding_index.in_(indexes)
    )
    found, arrivals = {}, Counter[_CaseId]()
    for row in await tx.execute(query):
        if (key := (team, row.result_id, row.finding_index)) in keys:
            found[key], arrivals[key] = case_of(row.document, team), row.arrivals
    return found, arrivals


async def _update_profiles(tx: Tx, repository_id: int, changes: list[tuple[Case | None, Case]]) -> None:
    were: dict[str, list[Case]] = defaultdict(list)
    are: dict[str, list[Case]] = defaultdict(list)
    for old, new in changes:
        for side, case in ((were, old), (are, new)):
            if case and case.found_at:
                side[case.rule_id].append(case)
    rules, ours = were.keys() | are.keys(), profiles.c.repository_id == repository_id
    stored = {row.rule_id: row for row in await tx.execute(select(profiles).where(ours, profiles.c.rule_id.in_(rules)))}

    rows = []
    for rule in sorted(rules):
        row = stored.get(rule)
        tally = sum(map(Tally.of, are[rule]), tally_of(row) if row else Tally())
        tally -= sum(map(Tally.of, were[rule]), Tally())
        threshold = row.suppress_below if row else 0
        if any(case.rating for case in were[rule] + are[rule]):
            threshold = suppress_below(await _refresh_recent(tx, repository_id, rule))
        if not tally.findings:
            await tx.execute(delete(profiles).where(ours, profiles.c.rule_id == rule))
            continue
        if {case.id for case in were[rule]} <= {case.id for case in are[rule]}:
            updated = max([case.updated_at for case in are[rule]] + ([row.last_updated] if row else []))
        else:  # an earlier finding has claimed a case for another rule
            found = cases.c.repository_id == repository_id, cases.c.rule_id == rule, cases.c.arrivals > 0
            updated = (await tx.execute(select(func.max(cases.c.updated_at)).where(*found))).scalar_one()
        key = {"repository_id": repository_id, "rule_id": rule}
        rows.append(key | asdict(tally) | {"suppress_below": threshold, "last_updated": updated})
    await _upsert(tx, profiles, rows)


async def _refresh_recent(tx: Tx, repository_id: int, rule: str) -> list[Case]:
    """Rewrites and returns the list of a rule's cases that its team learns from, so that no reader scans the rest."""
    query = (
        select(cases.c.document)
        .where(cases.c.repository_id == repository_id, cases.c.rule_id == rule, cases.c.rated_at.is_not(None))
        .order_by(cases.c.rated_at.desc(), cases.c.result_id.desc(), cases.c.finding_index.desc())
        .limit(MAX_RECENT_CASES)
    )
    recent = [case_of(document, team="") for document in await tx.scalars(query)]
    listed = recent_cases.c.repository_id == repository_id, recent_cases.c.rule_id == rule
    await tx.execute(delete(recent_cases).where(*listed))
    if recent:
        await tx.execute(recent_cases.insert(), [recent_row(repository_id, case) for case in recent])
    return recent


def _vote(case: Case | None) -> tuple[Vote, str] | None:
    return (rating.verdict, rating.reason) if case and (rating := case.rating) and rating.voted else None


def _identity(repository_id: int, case: Case) -> dict[str, Any]:
    return {
        "repository_id": repository_id,
        "result_id": case.result_id,
        "finding_index": case.finding_index,
        "rule_id": case.rule_id,
        "rated_at": rating.at if (rating := case.rating) else None,
    }


async def _upsert(tx: Tx, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        new = dialect_insert(tx, table)
        rest = {column.name: new.excluded[column.name] for column in table.c if not column.primary_key}
        await tx.execute(new.on_conflict_do_update(index_elements=list(table.primary_key), set_=rest), rows)
