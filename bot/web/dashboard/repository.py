"""The repositories, what each has taught, and undoing that."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.domain.report import PolicyStatus
from bot.github.messages.links import ExemplarFile
from bot.learning.cases import Case
from bot.learning.insights import confidence_bands
from bot.learning.profiles import RuleProfile
from bot.learning.suggestions import is_committed, suggestions
from bot.policy.config import Config
from bot.policy.organisation import Organisation, combine
from bot.policy.places import EXEMPLARS_PATH
from bot.policy.provenance import settings_of
from bot.store import activity, exemptions, learning, lesson_backlog, listings, proposals, threads
from bot.store.exemptions import Kind
from bot.store.repositories import organisation_of
from bot.web.dashboard.charts import Chart, Label, Share, shares
from bot.web.dashboard.request import PageRequest, found, go_to
from bot.web.dashboard.trends import trends

MOST_RULES = 50
MOST_REVIEWS = 5


class Threshold(NamedTuple):
    rule: str
    in_reviews: float
    for_other_tools: float
    evidence: Sequence[Case]


async def list_all(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        return request.list_page(
            "repositories",
            await listings.repositories_by_name(tx, request.scope, request.period, *request.window, request.asked("q")),
        )


async def show(request: PageRequest) -> Response:
    scope, period = request.scope, request.period
    async with request.db.read() as tx:
        repository = found(await listings.repository(tx, request.scope, request.id), "repository")
        profiles, recent = await learning.profiles(tx, request.id), await learning.recent(tx, request.id)
        exempt = await exemptions.of_team(tx, request.id)
        status = await listings.policy_status(tx, request.scope, request.id)
        organisation = await organisation_of(tx, repository.id)
        config, sources = combine(Config.model_validate(repository.last_good_config or {}), organisation)
        listed = await learning.lesson_list(tx, request.id)
        branch = await listings.usual_base_branch(tx, request.scope, request.id)
        reviews = await listings.reviews(tx, scope, MOST_REVIEWS, repository_id=request.id, period=period)
        rules = await activity.by_rule(tx, scope, period, request.id)
        rated = await activity.rated_cases(tx, scope, period, request.id)
        stored = {
            "backlog": await lesson_backlog.of_repository(tx, request.id),
            "proposals": await proposals.of_team(tx, request.id),
            "undoings": await exemptions.undoings(tx, request.id),
            "undone_cases": await learning.cases_named(tx, request.id, exempt.cases),
            "trends": await trends(tx, scope, period, request.settings.max_dollars_per_day, request.id),
            "ever_reviewed": bool(reviews or await listings.reviews(tx, scope, 1, repository_id=request.id)),
            "statuses": await threads.statuses(tx, {review.pull_id for review in reviews}),
        }
    drafted = await asyncio.to_thread(list, suggestions(listed.lessons, recent, status.exemplars))
    # An earlier release's report names no file.
    file = status.exemplars_file or (EXEMPLARS_PATH if status.exemplars else None)
    heeded = [case for case in recent if case.id not in exempt.cases]
    return request.page(
        "repository",
        repository=repository,
        reviews=reviews,
        rules=rules[:MOST_RULES],
        rule_count=len(rules),
        suppress_below={each.rule_id: each.suppress_below for each in profiles},
        exempt=exempt,
        last_read=status,
        config=config,
        organisation=organisation,
        policy=settings_of(
            config, sources, withheld=not request.viewer.is_admin and _is_withheld(organisation, status)
        ),
        lessons=listed.lessons,
        is_committed=is_committed,
        suggestions={each.lesson: each for each in drafted},
        exemplar_file=ExemplarFile(branch or "main", file),
        thresholds=list(_thresholds(profiles, listed.review_thresholds, heeded)),
        confidence=await asyncio.to_thread(_confidence, rated),
        **stored,
    )


async def undo(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        known = _named(request, Kind.RULE)[1] & await learning.rules(tx, request.id)
        await exemptions.undo(tx, request.id, Kind.RULE, found(known or None, "threshold"))
    return go_to(f"/repositories/{request.id}#thresholds")


async def redo(request: PageRequest) -> Response:
    kind, names = _named(request, *Kind)
    async with request.db.write() as tx:
        await exemptions.redo(tx, request.id, kind, names)
        await lesson_backlog.add_votes(tx, request.id, len(names) if kind is Kind.CASE else 0)
    return go_to(f"/repositories/{request.id}#{'lessons' if kind is Kind.CASE else 'thresholds'}")


def _named(request: PageRequest, *kinds: Kind) -> tuple[Kind, set[str]]:
    for kind in kinds:
        if names := request.sent(kind):
            return kind, set(names)
    raise HTTPException(400, "The form names nothing to undo or redo, so nothing was changed.")


def _is_withheld(organisation: Organisation | None, status: PolicyStatus) -> bool:
    """Whether to hide a private policy's own words. They are shown once a review here was free to show this version."""
    if organisation is None or not organisation.is_withheld_from(public=True):
        return False
    followed = status.organisation
    return not followed or followed.withheld or followed.commit != organisation.commit


def _thresholds(
    profiles: Sequence[RuleProfile], in_reviews: Mapping[str, float], heeded: Sequence[Case]
) -> Iterator[Threshold]:
    for profile in profiles:
        rule, ours = profile.rule_id, in_reviews.get(profile.rule_id, 0)
        if highest := max(profile.suppress_below, ours):
            evidence = [case for case in heeded if case.rule_id == rule and case.confidence < highest]
            yield Threshold(rule, ours, profile.suppress_below, evidence)


def _confidence(rated: Sequence[Case]) -> Chart:
    measured = []
    for band in confidence_bands([(case, rating) for case in rated if (rating := case.rating)]):
        useful, voted = band.voted_useful.accepted, band.voted_useful.accepted + band.voted_useful.dismissed
        measured.append(Share(band.stated, useful, voted, f"Confidence {band.stated:.2f}: {useful} of {voted} useful"))
    return shares(measured, [Label(percent, f"{percent / 100:g}") for percent in range(0, 101, 25)])
