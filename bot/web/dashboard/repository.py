"""The repositories, what each has taught, and undoing that."""

import asyncio
from collections.abc import Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.domain.report import PolicyStatus
from bot.learning.cases import Case, recently_rated
from bot.learning.clusters import noise_clusters
from bot.learning.insights import confidence_bands
from bot.learning.learned import Exempt, Learned
from bot.learning.profiles import RuleProfile
from bot.learning.suggestions import suggestions
from bot.learning.suppressions import suppressions
from bot.policy.config import Config
from bot.store import exemptions, learning, listings
from bot.store.exemptions import Kind
from bot.web.dashboard.charts import Chart, Label, Share, shares
from bot.web.dashboard.policy import settings_of
from bot.web.dashboard.trends import trends
from bot.web.dashboard.visit import Visit, found, go_to

MOST_RULES = 50
MOST_REVIEWS = 5


async def list_all(visit: Visit) -> Response:
    async with visit.db.read() as tx:
        return visit.list_page("repositories", await listings.repositories_by_name(tx, *visit.window, visit.asked("q")))


async def show(visit: Visit) -> Response:
    async with visit.db.read() as tx:
        repository = found(await listings.repository(tx, visit.id), "repository")
        profiles, recent = await learning.profiles(tx, visit.id), await learning.recent(tx, visit.id)
        exempt = await exemptions.of_team(tx, visit.id)
        status = await listings.policy_status(tx, visit.id)
        config = Config.model_validate(repository.last_good_config or {})
        stored = {
            "undoings": await exemptions.undoings(tx, visit.id),
            "undone_cases": await learning.cases_named(tx, visit.id, exempt.cases),
            "trends": await trends(tx, visit.settings.max_dollars_per_day, visit.id),
            "reviews": await listings.reviews(tx, MOST_REVIEWS, repository_id=visit.id),
        }
    return visit.page(
        "repository",
        repository=repository,
        profiles=sorted(profiles, key=lambda each: (-each.suppress_below, -each.total_findings))[:MOST_RULES],
        rules=len(profiles),
        exempt=exempt,
        last_read=status,
        config=config,
        policy=settings_of(config),
        **stored,
        **await asyncio.to_thread(_learned, profiles, recent, exempt, status),
    )


async def undo(visit: Visit) -> Response:
    kind, names = _lesson(visit)
    async with visit.db.write() as tx:
        found(await listings.repository(tx, visit.id), "repository")
        if kind is Kind.CASE:
            known = {case.id for case in await learning.cases_named(tx, visit.id, names)}
        else:
            known = names & await learning.rules(tx, visit.id)
        await exemptions.undo(tx, visit.id, kind, found(known or None, "lesson"))
    return go_to(f"/repositories/{visit.id}#learned")


async def redo(visit: Visit) -> Response:
    async with visit.db.write() as tx:
        await exemptions.redo(tx, visit.id, *_lesson(visit))
    return go_to(f"/repositories/{visit.id}#learned")


def _lesson(visit: Visit) -> tuple[Kind, set[str]]:
    for kind in Kind:
        if names := visit.sent(kind):
            return kind, set(names)
    raise HTTPException(400, "The form names no rule and no finding, so nothing was changed.")


def _learned(
    profiles: Sequence[RuleProfile], recent: Sequence[Case], exempt: Exempt, status: PolicyStatus
) -> dict[str, Any]:
    lessons = Learned.of({each.rule_id: each.suppress_below for each in profiles}, recent, exempt=exempt)
    clusters = noise_clusters(case for case in recent if case.id not in exempt.cases)
    return {
        "suppressions": suppressions(lessons, recent),
        "suggestions": list(suggestions(clusters, status.exemplars)),
        "confidence": _confidence(recent),
    }


def _confidence(recent: Sequence[Case]) -> Chart:
    measured = []
    for band in confidence_bands(recently_rated(recent)):
        useful, voted = band.voted_useful.accepted, band.voted_useful.accepted + band.voted_useful.dismissed
        measured.append(Share(band.stated, useful, voted, f"Confidence {band.stated:.2f}: {useful} of {voted} useful"))
    return shares(measured, [Label(percent, f"{percent / 100:g}") for percent in range(0, 101, 25)])
