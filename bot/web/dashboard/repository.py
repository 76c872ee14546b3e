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
from bot.policy.organisation import combine
from bot.policy.provenance import settings_of
from bot.store import exemptions, learning, listings
from bot.store.exemptions import Kind
from bot.store.repositories import organisation_of
from bot.web.dashboard.charts import Chart, Label, Share, shares
from bot.web.dashboard.request import PageRequest, found, go_to
from bot.web.dashboard.trends import trends

MOST_RULES = 50
MOST_REVIEWS = 5


async def list_all(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        return request.list_page(
            "repositories", await listings.repositories_by_name(tx, request.scope, *request.window, request.asked("q"))
        )


async def show(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        repository = found(await listings.repository(tx, request.scope, request.id), "repository")
        profiles, recent = await learning.profiles(tx, request.id), await learning.recent(tx, request.id)
        exempt = await exemptions.of_team(tx, request.id)
        status = await listings.policy_status(tx, request.scope, request.id)
        organisation = await organisation_of(tx, repository.id)
        config, sources = combine(Config.model_validate(repository.last_good_config or {}), organisation)
        stored = {
            "undoings": await exemptions.undoings(tx, request.id),
            "undone_cases": await learning.cases_named(tx, request.id, exempt.cases),
            "trends": await trends(tx, request.scope, request.settings.max_dollars_per_day, request.id),
            "reviews": await listings.reviews(tx, request.scope, MOST_REVIEWS, repository_id=request.id),
        }
    return request.page(
        "repository",
        repository=repository,
        profiles=sorted(profiles, key=lambda each: (-each.suppress_below, -each.total_findings))[:MOST_RULES],
        rules=len(profiles),
        exempt=exempt,
        last_read=status,
        config=config,
        organisation=organisation,
        policy=settings_of(config, sources),
        **stored,
        **await asyncio.to_thread(_learned, profiles, recent, exempt, status),
    )


async def undo(request: PageRequest) -> Response:
    kind, names = _lesson(request)
    async with request.db.write() as tx:
        if kind is Kind.CASE:
            known = {case.id for case in await learning.cases_named(tx, request.id, names)}
        else:
            known = names & await learning.rules(tx, request.id)
        await exemptions.undo(tx, request.id, kind, found(known or None, "lesson"))
    return go_to(f"/repositories/{request.id}#learned")


async def redo(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        await exemptions.redo(tx, request.id, *_lesson(request))
    return go_to(f"/repositories/{request.id}#learned")


def _lesson(request: PageRequest) -> tuple[Kind, set[str]]:
    for kind in Kind:
        if names := request.sent(kind):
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
