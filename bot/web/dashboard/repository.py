"""The pages of repositories and what each has taught, and the forms for its lessons, thresholds and proposed rules."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.domain.report import PolicyStatus
from bot.github.messages.formatting import ExemplarFile
from bot.learning.lessons import MAX_SENTENCE_CHARACTERS, Lesson
from bot.learning.profiles import RuleProfile
from bot.learning.stats import confidence_bands, is_committed, suggestions
from bot.learning.votes import Case
from bot.policy.config import Config, settings_of
from bot.policy.locations import EXEMPLARS_PATH
from bot.policy.organisation import Organisation, combine
from bot.policy.values import BadValueError
from bot.store import findings, learning, lessons, proposals, reports
from bot.store.learning import ExemptionKind
from bot.store.repositories import organisation_of
from bot.web.dashboard.charts import AxisLabel, Chart, Proportion, proportion_chart, trends
from bot.web.dashboard.request import PageRequest, or_404, redirect

MAX_RULES = 50
MAX_REVIEWS = 5


class ThresholdRow(NamedTuple):
    rule: str
    in_reviews: float
    for_other_tools: float
    evidence: Sequence[Case]


async def list_repositories(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        return request.list_page(
            "repositories",
            await reports.repositories_by_name(tx, request.scope, request.period, *request.window, request.query("q")),
        )


async def show_repository(request: PageRequest) -> Response:
    scope, period = request.scope, request.period
    async with request.db.read() as tx:
        repository = or_404(await reports.repository(tx, request.scope, request.id), "repository")
        profiles, recent = await learning.rule_profiles(tx, request.id), await learning.recent_rated(tx, request.id)
        exempt = await learning.exemptions_of(tx, request.id)
        status = await reports.policy_status(tx, request.scope, request.id)
        organisation = await organisation_of(tx, repository.id)
        config, sources = combine(Config.model_validate(repository.last_good_config or {}), organisation)
        listed = await learning.lesson_list(tx, request.id)
        branch = await reports.usual_base_branch(tx, request.scope, request.id)
        reviews = await reports.reviews(tx, scope, MAX_REVIEWS, repository_id=request.id, period=period)
        rules = await reports.findings_by_rule(tx, scope, period, request.id)
        rated = await reports.rated_cases(tx, scope, period, request.id)
        stored = {
            "backlog": await lessons.backlog_of(tx, request.id),
            "proposals": await proposals.of_team(tx, request.id),
            "undoings": await learning.exemption_groups(tx, request.id),
            "undone_cases": await learning.cases_by_id(tx, request.id, exempt.cases),
            "trends": await trends(tx, scope, period, request.settings.max_dollars_per_day, request.id),
            "ever_reviewed": bool(reviews or await reports.reviews(tx, scope, 1, repository_id=request.id)),
            "statuses": await findings.statuses(tx, {review.pull_id for review in reviews}),
        }
    drafted = await asyncio.to_thread(list, suggestions(listed.lessons, recent, status.exemplars))
    # An earlier release's report names no file.
    file = status.exemplars_file or (EXEMPLARS_PATH if status.exemplars else None)
    teaching = [case for case in recent if case.id not in exempt.cases]
    return request.page(
        "repository",
        repository=repository,
        reviews=reviews,
        rules=rules[:MAX_RULES],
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
        thresholds=list(_thresholds(profiles, listed.review_thresholds, teaching)),
        confidence=await asyncio.to_thread(_confidence, rated),
        **stored,
    )


async def undo(request: PageRequest) -> Response:
    """Exempts a rule from its learned threshold."""
    async with request.db.write() as tx:
        known = _exemptions_in_form(request, ExemptionKind.RULE)[1] & await learning.rule_ids(tx, request.id)
        await learning.add_exemptions(tx, request.id, ExemptionKind.RULE, or_404(known or None, "threshold"))
    return redirect(f"/repositories/{request.id}#thresholds")


async def redo(request: PageRequest) -> Response:
    """Takes back the exemption of a rule, or of some cases."""
    kind, names = _exemptions_in_form(request, *ExemptionKind)
    async with request.db.write() as tx:
        await learning.remove_exemptions(tx, request.id, kind, names)
        await lessons.add_to_backlog(tx, request.id, len(names) if kind is ExemptionKind.CASE else 0)
    return redirect(f"/repositories/{request.id}#{'lessons' if kind is ExemptionKind.CASE else 'thresholds'}")


async def switch_lesson(request: PageRequest) -> Response:
    return await _change_lesson(request, lambda lesson: lesson.switch(off=request.form_values("off") == ["yes"]))


async def edit_lesson(request: PageRequest) -> Response:
    """Saves a lesson's sentence and paths. What is refused comes back in the form, with the reason."""
    sentence, paths = " ".join(_field(request, "sentence").split()), _field(request, "paths")
    patterns = [line for line in map(str.strip, paths.splitlines()) if line]
    try:
        return await _change_lesson(request, lambda lesson: lesson.edit(sentence, patterns))
    except ValidationError as error:
        typed = {"lesson_id": _field(request, "lesson"), "sentence": sentence, "paths": paths}
        response = request.page("edit-lesson", problems=_problems(error), **typed)
        response.status_code = 422
        return response


async def decline_proposal(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        or_404(await proposals.decline(tx, request.id, _field(request, "rule")) or None, "proposed rule")
    return redirect(f"/repositories/{request.id}#proposals")


def _exemptions_in_form(request: PageRequest, *kinds: ExemptionKind) -> tuple[ExemptionKind, set[str]]:
    for kind in kinds:
        if names := request.form_values(kind):
            return kind, set(names)
    raise HTTPException(400, "The form names nothing to undo or redo, so nothing was changed.")


def _is_withheld(organisation: Organisation | None, status: PolicyStatus) -> bool:
    """Returns whether to hide a private policy's own words.

    They are shown once a review here was free to show this version.
    """
    if organisation is None or not organisation.is_withheld_from(public=True):
        return False
    followed = status.organisation
    return not followed or followed.withheld or followed.commit != organisation.commit


def _thresholds(
    profiles: Sequence[RuleProfile], in_reviews: Mapping[str, float], teaching: Sequence[Case]
) -> Iterator[ThresholdRow]:
    for profile in profiles:
        rule, ours = profile.rule_id, in_reviews.get(profile.rule_id, 0)
        if highest := max(profile.suppress_below, ours):
            evidence = [case for case in teaching if case.rule_id == rule and case.confidence < highest]
            yield ThresholdRow(rule, ours, profile.suppress_below, evidence)


def _confidence(rated: Sequence[Case]) -> Chart:
    measured = []
    for band in confidence_bands([(case, rating) for case in rated if (rating := case.rating)]):
        useful, voted = band.voted_useful.accepted, band.voted_useful.accepted + band.voted_useful.dismissed
        measured.append(
            Proportion(band.stated, useful, voted, f"Confidence {band.stated:.2f}: {useful} of {voted} useful")
        )
    return proportion_chart(measured, [AxisLabel(percent, f"{percent / 100:g}") for percent in range(0, 101, 25)])


async def _change_lesson(request: PageRequest, how: Callable[[Lesson], Lesson]) -> Response:
    lesson_id = _field(request, "lesson")
    async with request.db.write() as tx:
        or_404(await lessons.change(tx, request.id, lesson_id, how) or None, "lesson")
    return redirect(f"/repositories/{request.id}#lesson-{lesson_id}")


def _field(request: PageRequest, name: str) -> str:
    return "".join(request.form_values(name))


def _problems(error: ValidationError) -> list[str]:
    causes = [each.get("ctx", {}).get("error") for each in error.errors()]
    sentence = f"Say what the team does not want, in 1 to {MAX_SENTENCE_CHARACTERS} characters."
    return [str(cause) if isinstance(cause, BadValueError) else sentence for cause in causes]
