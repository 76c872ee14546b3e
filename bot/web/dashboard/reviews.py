"""The pages of reviews and pull requests, each finding's timeline, and marking a suppressed finding as real."""

import re
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row
from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.domain.finding import LEARNED, Finding, Stage
from bot.domain.report import Report
from bot.github.messages.formatting import diff_url
from bot.lifecycle.conclusion import conclude_commit
from bot.lifecycle.posting import posting_of
from bot.lifecycle.tracking import FindingStatus
from bot.review.identity import is_same_problem
from bot.store import findings, marks, pulls, reports, repositories, review_runs, standings
from bot.store.database import Tx
from bot.store.marks import Marks
from bot.store.reports import ReviewResult
from bot.store.review_runs import Suppression
from bot.web.dashboard.request import PageRequest, or_404, redirect, whole_number

MAX_REVIEWS = 200

_PULL_URL = re.compile(r"([^/]+/[^/]+)/pulls?/([0-9]{1,9})(?![0-9])")


class TimelineEntry(NamedTuple):
    stage: Stage
    state: Literal["passed", "suppressed", "not needed", "not checked", "not reached"]
    notes: list[str]


async def list_reviews(request: PageRequest) -> Response:
    named, number = _parse_search(request.query("q"))
    result = next((each for each in ReviewResult if each == request.query("result")), None)
    only = whole_number(request.query("repository"), digits=18)
    period = request.period if request.query("period") else None
    async with request.db.read() as tx:
        repository = or_404(await reports.repository(tx, request.scope, only), "repository") if only else None
        rows: reports.Rows = []
        if number is None or not re.fullmatch(".+/.+", named):
            rows = await reports.reviews(
                tx,
                request.scope,
                *request.window,
                repository_id=only,
                named=named,
                number=number,
                result=result,
                period=period,
            )
        elif pull_id := await reports.pull_named(tx, request.scope, named, number):
            return redirect(f"/pulls/{pull_id}")
        unfiltered = not (request.query("q") or result)
        return request.list_page(
            "reviews",
            rows,
            results=list(ReviewResult),
            repository=repository,
            statuses=await findings.statuses(tx, {row.pull_id for row in rows}),
            spend=await reports.spend(tx, request.scope, period, only) if period and unfiltered else None,
        )


async def show_review(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        review = or_404(await reports.review(tx, request.scope, request.id), "review")
        override = await pulls.override_of(tx, review.pull_id, review.head)
        return request.page("review", override=override, **await _review_context(tx, review))


async def show_pull(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        pull = or_404(await reports.pull(tx, request.scope, request.id), "pull request")
        team, latest = pull.repository_id, await review_runs.latest(tx, pull.id)
        failure = await reports.review_failure(tx, request.scope, pull.id)
        if latest is None:
            return request.page("pull", pull=pull, failure=failure, review=None)
        comment_on = (await repositories.config_of(tx, team)).comment_on
        standing = await standings.of_run(tx, team, latest, comment_on)
        waiting, begun = await standings.same_head_pulls(tx, team, pull.github_id, pull.number, latest.head, comment_on)
        conclusion, twin = conclude_commit(standing, [] if pull.closed_at or not latest.is_current else waiting + begun)
        review = or_404(await reports.review(tx, request.scope, latest.id), "review")
        return request.page(
            "pull",
            pull=pull,
            failure=failure,
            standing=standing,
            conclusion=conclusion if latest.finished_at else None,
            twin=twin,
            history=await reports.reviews(tx, request.scope, MAX_REVIEWS, repository_id=team, number=pull.number),
            **await _review_context(tx, review),
        )


async def mark_finding(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        review = or_404(await reports.review(tx, request.scope, request.id), "review")
        await repositories.lock(tx, review.repository_id)
        pull_marks = await marks.of_pull(tx, review.repository_id, review.pull_id, review.number)
        known = [
            *(each.finding for each in pull_marks.suppressions),
            *(thread.finding for thread in pull_marks.reported),
        ]
        finding = or_404(next((each for each in known if each.id in request.form_values("finding")), None), "finding")
        if request.form_values("real") == ["no"]:
            await marks.unmark(tx, pull_marks, finding)
        elif pull_marks.allows(finding):
            await marks.mark(tx, pull_marks, finding, request.viewer.login)
        else:
            raise HTTPException(409, "This repeats another finding of the pull request. Rate that one instead.")
    page = f"/pulls/{review.pull_id}" if request.form_values("from") == ["pulls"] else f"/reviews/{request.id}"
    return redirect(f"{page}#suppressed-{finding.id}")


async def _review_context(tx: Tx, review: Row[Any]) -> dict[str, Any]:
    """Returns what a page needs to show a review, and its pull request's findings as they stand now."""
    report = Report.model_validate(review.report) if review.report else None
    pull_marks = await marks.of_pull(tx, review.repository_id, review.pull_id, review.number)
    return {
        "review": review,
        "report": report,
        "posting": posting_of(report) if report else None,
        "threads": {thread.finding.id: thread for thread in pull_marks.reported},
        "settled": [thread for thread in pull_marks.reported if thread.status is not FindingStatus.OPEN],
        "silenced": _never_reported(pull_marks),
        "marks": pull_marks,
        "diff_url": diff_url,
        "timeline": _timeline,
        "learned": LEARNED,
    }


def _timeline(finding: Finding) -> list[TimelineEntry]:
    """Returns what each stage did with a finding.

    The later stages leave a note on every finding that they see, so one that left none was not needed.
    """
    entries, stopped = [], False
    for stage in Stage:
        notes = [step.note for step in finding.history if step.stage is stage]
        if stage is finding.stage:
            entries.append(TimelineEntry(stage, "suppressed", [*notes, finding.reason or ""]))
            stopped = True
        elif notes and notes[-1].startswith("Not checked"):
            entries.append(TimelineEntry(stage, "not checked", notes))
        elif notes or (stage.always_runs and not stopped):
            entries.append(TimelineEntry(stage, "passed", notes))
        elif stage not in (Stage.SWEEP, Stage.RECHECK):
            entries.append(TimelineEntry(stage, "not reached" if stopped else "not needed", []))
    return entries


def _never_reported(pull_marks: Marks) -> list[Suppression]:
    """Returns the suppressed findings that no review reported: each problem once, as it was last suppressed."""
    distinct: list[Suppression] = []
    for each in pull_marks.suppressions:
        if pull_marks.allows(each.finding) and not any(is_same_problem(each.finding, it.finding) for it in distinct):
            distinct.append(each)
    return distinct


def _parse_search(text: str) -> tuple[str, int | None]:
    """Returns a repository's name or part of it, and a number, from `shop`, `#12`, `shop#12` or an address."""
    if address := _PULL_URL.search(text):
        return address[1], int(address[2])
    named, _, digits = text.rpartition("#")
    number = whole_number(digits.strip(), digits=9)
    return (text, None) if number is None else (named.strip(), number)
