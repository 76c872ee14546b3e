"""A maintainer's word that a suppressed finding was real. It teaches as one 👍 does, and lives in the events alone."""

import uuid
from collections.abc import Iterable

from bot.domain.events import Event, EventType, Vote, finding_events
from bot.domain.finding import Finding
from bot.learning.cases import Case
from bot.store import events, learning, repositories
from bot.store.database import Tx

_ACTOR_PREFIX = "dashboard "  # no GitHub login has a space


async def marked(tx: Tx, repository_id: int, pull: int, findings: Iterable[Finding]) -> set[str]:
    """The ids of those that are marked as real."""
    ids = {f"{_result_id(pull, finding)}:0": finding.id for finding in findings}
    return {ids[case.id] for case in await learning.cases_named(tx, repository_id, ids) if _markers(case)}


async def mark(tx: Tx, repository_id: int, pull: int, finding: Finding, real: bool, login: str | None) -> None:
    """Marks it in the name of that person or the admin, or takes anyone's mark back. A repeat changes nothing."""
    team, result_id = await repositories.lock(tx, repository_id), _result_id(pull, finding)
    cases = await learning.cases_named(tx, repository_id, [f"{result_id}:0"])
    markers = [actor for case in cases for actor in _markers(case)]
    if bool(markers) == real:
        return
    [found] = finding_events(team, result_id, [finding])
    vote = {
        "result_id": result_id,
        "finding_index": 0,
        "rule_id": finding.category.value,
        "verdict": Vote.USEFUL if real else Vote.WITHDRAWN,
        "actor": _ACTOR_PREFIX + (f"user {login}" if login else "admin") if real else markers[0],
        "file": finding.file,
    }
    voted = Event(event_id=uuid.uuid4().hex, type=EventType.FEEDBACK_RECEIVED, team_id=team, payload=vote)
    await events.append(tx, repository_id, [found, voted])


def _result_id(pull: int, finding: Finding) -> str:
    """The same in every round of a pull request, so that a finding that was suppressed twice counts once."""
    return f"suppressed-{pull}-{finding.id}"


def _markers(case: Case) -> list[str]:
    return [vote.actor for vote in case.standing_votes if vote.actor and vote.actor.startswith(_ACTOR_PREFIX)]
