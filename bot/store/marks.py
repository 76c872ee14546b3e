"""Records a maintainer's mark that a suppressed finding was real. It teaches as one 👍 does, and lives in the events.

One problem is one case, however many runs of its pull request suppress it, and also once one of them posts it.
"""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import exists, select

from bot.domain.events import Event, EventType, Vote, finding_events
from bot.domain.finding import REPEAT, Finding
from bot.learning.votes import Case
from bot.lifecycle.tracking import TrackedFinding
from bot.review.identity import is_same_problem
from bot.store import event_log, findings, learning, repositories, review_runs
from bot.store.database import Tx
from bot.store.review_runs import Suppression
from bot.store.tables import cases

_ACTOR_PREFIX = "dashboard "  # no GitHub login has a space


class _CaseKey(NamedTuple):
    result_id: str
    finding_index: int = 0


@dataclass(frozen=True)
class Marks:
    """The marks on one pull request's suppressed findings."""

    repository_id: int
    number: int
    suppressions: Sequence[Suppression]
    reported: Sequence[TrackedFinding]
    cases: Mapping[_CaseKey, Case]

    def has(self, finding: Finding) -> bool:
        return any(map(_marked_by, self.cases_of(finding)))

    def allows(self, finding: Finding) -> bool:
        """Whether it may be marked. A repeat, or one that another run reported, is rated where it was reported."""
        return REPEAT not in finding.tags and not self.thread_of(finding)

    def thread_of(self, finding: Finding) -> TrackedFinding | None:
        return next((tracked for tracked in self.reported if is_same_problem(finding, tracked.finding)), None)

    def cases_of(self, finding: Finding) -> list[Case]:
        same = [finding, *(it.finding for it in self.suppressions if is_same_problem(finding, it.finding))]
        keys = [_own_key(self.number, each) for each in same]
        keys += [_reported_key(tracked)] if (tracked := self.thread_of(finding)) else []
        return [self.cases[key] for key in dict.fromkeys(keys) if key in self.cases]


async def of_pull(tx: Tx, repository_id: int, pull_id: int, number: int) -> Marks:
    suppressions = await review_runs.suppressions(tx, pull_id)
    reported = [each for each in await findings.of_pull(tx, pull_id) if each.lifecycle.ratings]
    keys = {_own_key(number, each.finding) for each in suppressions}
    keys |= {_own_key(number, each.finding) for each in reported}
    ids = [f"{result_id}:{index}" for result_id, index in {*keys, *map(_reported_key, reported)}]
    found = await learning.cases_by_id(tx, repository_id, ids)
    return Marks(repository_id, number, suppressions, reported, {_key(case): case for case in found})


async def mark(tx: Tx, marks: Marks, finding: Finding, login: str | None) -> None:
    """Marks a finding as real, in the name of that person or the admin. A repeat changes nothing."""
    if marks.has(finding):
        return
    team = await repositories.lock(tx, marks.repository_id)
    key = next(map(_key, marks.cases_of(finding)), _own_key(marks.number, finding))
    vote = _vote(team, key, finding, Vote.USEFUL, _ACTOR_PREFIX + (f"user {login}" if login else "admin"))
    await event_log.append(tx, marks.repository_id, [*finding_events(team, key.result_id, [finding]), vote])


async def unmark(tx: Tx, marks: Marks, finding: Finding) -> list[str]:
    """Withdraws anyone's mark, and returns whose it was."""
    team = await repositories.lock(tx, marks.repository_id)
    given = [(_key(case), actor) for case in marks.cases_of(finding) for actor in _marked_by(case)]
    await event_log.append(
        tx, marks.repository_id, [_vote(team, key, finding, Vote.WITHDRAWN, by) for key, by in given]
    )
    return [actor for _, actor in given]


async def carry_over(tx: Tx, repository_id: int, pull_id: int, number: int, new: Sequence[Finding]) -> None:
    """Moves the marks of findings that have just been reported to the cases in which GitHub's votes will count."""
    # Not BETWEEN, whose lower bound PostgreSQL does not take with a collation.
    marked_here = (cases.c.result_id >= _prefix(number)) & (cases.c.result_id <= f"{_prefix(number)}~")
    if not new or not await tx.scalar(select(exists().where(cases.c.repository_id == repository_id, marked_here))):
        return
    team = await repositories.lock(tx, repository_id)
    for finding in new:
        marks = await of_pull(tx, repository_id, pull_id, number)
        if (tracked := marks.thread_of(finding)) and (actors := await unmark(tx, marks, finding)):
            await event_log.append(
                tx, repository_id, [_vote(team, _reported_key(tracked), finding, Vote.USEFUL, actors[0])]
            )


def _vote(team: str, key: _CaseKey, finding: Finding, verdict: Vote, actor: str) -> Event:
    vote = key._asdict() | {"rule_id": finding.category.value, "verdict": verdict, "actor": actor, "file": finding.file}
    return Event(event_id=uuid.uuid4().hex, type=EventType.FEEDBACK_RECEIVED, team_id=team, payload=vote)


def _prefix(number: int) -> str:
    return f"suppressed-{number}-"


def _own_key(number: int, finding: Finding) -> _CaseKey:
    return _CaseKey(_prefix(number) + finding.id)


def _reported_key(tracked: TrackedFinding) -> _CaseKey:
    return _CaseKey(tracked.result_id, tracked.finding_index)


def _key(case: Case) -> _CaseKey:
    return _CaseKey(case.result_id, case.finding_index)


def _marked_by(case: Case) -> list[str]:
    return [vote.actor for vote in case.standing_votes if vote.actor and vote.actor.startswith(_ACTOR_PREFIX)]
