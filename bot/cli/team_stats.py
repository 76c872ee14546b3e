"""Gathering what `keeneye stats` shows."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from bot.calibration.cases import Case
from bot.calibration.clusters import Cluster
from bot.calibration.insights import Insights, Period, insights
from bot.calibration.profiles import RuleProfile
from bot.changes.checkout import Checkout, NotARepository
from bot.changes.local import worktree_snapshot
from bot.changes.process import GitError
from bot.cli.local_ledger import transact
from bot.cli.teams import team_of
from bot.domain.errors import InputError
from bot.domain.finding import Category
from bot.domain.redaction import redact
from bot.policy.drafting import draft_false_positive
from bot.policy.exemplar_file import builtin_exemplars
from bot.policy.exemplars import Exemplar, to_yaml
from bot.policy.load import load_policy
from bot.settings import Settings
from bot.store import learning, repositories
from bot.store.database import Tx

_BY_WEEK_UP_TO = timedelta(weeks=12)


class Suggestion(BaseModel, frozen=True):
    voted_down: int
    yaml: str
    """An entry to paste under `exemplars:`."""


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

    async def read(tx: Tx) -> tuple[str, list[str], list[Case], list[RuleProfile]]:
        teams = await repositories.team_names(tx)
        team = teams[0] if len(teams) == 1 and given is None and checkout is None else here
        if (known := await repositories.find_team(tx, team)) is None:
            return team, teams, [], []
        return team, teams, [case async for case in learning.cases(tx, known)], await learning.profiles(tx, known)

    team, teams, cases, profiles = transact(Settings.from_environment(), read)
    found = insights(cases, _period(cases))
    suggestions = list(_suggestions(found.clusters, _bank(checkout))) if found.clusters else []
    return Found(Stats(**dict(found), team_id=team, profiles=profiles, suggested_exemplars=suggestions), teams)


def _checkout() -> Checkout | None:
    try:
        return Checkout.find(Path())
    except NotARepository:
        return None


def _period(cases: Sequence[Case]) -> Period:
    times = [case.found_at for case in cases if case.found_at]
    return "month" if times and max(times) - min(times) > _BY_WEEK_UP_TO else "week"


def _bank(checkout: Checkout | None) -> Sequence[Exemplar]:
    if checkout is None or checkout.root is None:
        return builtin_exemplars()
    try:
        with worktree_snapshot(checkout.folder) as files:
            return load_policy(files, ()).exemplars
    except GitError as error:
        raise InputError(str(error)) from error


def _suggestions(clusters: Sequence[Cluster], bank: Sequence[Exemplar]) -> Iterator[Suggestion]:
    """An exemplar needs code and one of our categories. One that has been pasted is not suggested again."""
    pasted = {exemplar.id.casefold() for exemplar in bank if not exemplar.builtin}
    taken = {exemplar.id for exemplar in bank if exemplar.builtin}
    for cluster in clusters:
        case = cluster.representative
        if case.rule_id not in list(Category) or not (case.code_snippet.strip() and case.message.strip()):
            continue
        code, title = redact(case.code_snippet).expandtabs(4), redact(case.message)
        reason = redact(cluster.reasons[0]) if cluster.reasons else ""
        draft = draft_false_positive(Category(case.rule_id), title, case.file, code, reason)
        names = (draft.id, *(f"{draft.id}-{number}" for number in range(2, len(taken) + 3)))
        name = next(name for name in names if name not in taken)
        taken.add(name)
        if name not in pasted:
            yield Suggestion(voted_down=cluster.count, yaml=to_yaml(draft.model_copy(update={"id": name})))
