"""Gathering what `keeneye stats` shows."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from bot.changes.checkout import Checkout, NotARepository
from bot.changes.local import worktree_snapshot
from bot.changes.process import GitError
from bot.cli.database import transact
from bot.cli.teams import team_of
from bot.domain.errors import InputError
from bot.learning.cases import Case
from bot.learning.insights import Insights, Period, insights
from bot.learning.profiles import RuleProfile
from bot.learning.suggestions import Suggestion, suggestions
from bot.policy.load import load_policy
from bot.settings import Settings
from bot.store import exemptions, learning, repositories
from bot.store.database import Tx

_BY_WEEK_UP_TO = timedelta(weeks=12)


class Stats(Insights, frozen=True):
    team_id: str
    profiles: list[RuleProfile]
    suggested_exemplars: list[Suggestion]


class Found(NamedTuple):
    stats: Stats
    teams: list[str]
    """Every team in the database."""


def gather(given: str | None) -> Found:
    here, checkout = team_of(Path(), given), _checkout()

    async def read(tx: Tx) -> tuple[str, list[str], list[Case], list[RuleProfile], frozenset[str]]:
        teams = await repositories.team_names(tx)
        team = teams[0] if len(teams) == 1 and given is None and checkout is None else here
        if (known := await repositories.find_team(tx, team)) is None:
            return team, teams, [], [], frozenset()
        cases = [case async for case in learning.cases(tx, known)]
        return team, teams, cases, await learning.profiles(tx, known), (await exemptions.of_team(tx, known)).cases

    team, teams, cases, profiles, undone = transact(Settings.from_environment(), read)
    found = insights(cases, _period(cases), undone)
    suggested = list(suggestions(found.clusters, _own_exemplars(checkout))) if found.clusters else []
    return Found(Stats(**dict(found), team_id=team, profiles=profiles, suggested_exemplars=suggested), teams)


def _checkout() -> Checkout | None:
    try:
        return Checkout.find(Path())
    except (NotARepository, GitError):  # with --team, no git is needed
        return None


def _period(cases: Sequence[Case]) -> Period:
    times = [case.found_at for case in cases if case.found_at]
    return "month" if times and max(times) - min(times) > _BY_WEEK_UP_TO else "week"


def _own_exemplars(checkout: Checkout | None) -> list[str]:
    if checkout is None or checkout.root is None:
        return []
    try:
        with worktree_snapshot(checkout.folder) as files:
            return [exemplar.id for exemplar in load_policy(files, ()).exemplars if not exemplar.builtin]
    except GitError as error:
        raise InputError(str(error)) from error
