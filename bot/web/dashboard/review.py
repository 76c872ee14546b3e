"""The reviews, how each came to its result, and marking a suppressed finding as real."""

from typing import Any

from sqlalchemy import Row
from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.domain.report import Report
from bot.lifecycle.posting import posting_of
from bot.review.learning import LEARNED
from bot.store import listings, marks, pulls, threads
from bot.store.listings import Result
from bot.web.dashboard.journey import journey
from bot.web.dashboard.request import PageRequest, found, go_to, whole_number

MOST_ROUNDS = 10


async def list_all(request: PageRequest) -> Response:
    named, number = _sought(request.asked("q"))
    result = next((each for each in Result if each == request.asked("result")), None)
    only = whole_number(request.asked("repository"), digits=18)
    async with request.db.read() as tx:
        repository = found(await listings.repository(tx, request.scope, only), "repository") if only else None
        rows = await listings.reviews(
            tx, request.scope, *request.window, repository_id=only, named=named, number=number, result=result
        )
    return request.list_page("reviews", rows, results=list(Result), repository=repository)


async def show(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        review = found(await listings.review(tx, request.scope, request.id), "review")
        report, team = _report(review), review.repository_id
        known = await threads.of_pull(tx, review.pull_id) if report else []
        return request.page(
            "review",
            review=review,
            report=report,
            posting=posting_of(report) if report else None,
            threads={thread.finding.id: thread for thread in known if thread.tracked.ratings},
            marked=await marks.marked(tx, team, review.number, report.suppressed if report else ()),
            override=await pulls.override_of(tx, review.pull_id, review.head),
            rounds=await listings.reviews(tx, request.scope, MOST_ROUNDS, repository_id=team, number=review.number),
            journey=journey,
            learned=LEARNED,
        )


async def mark(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        review = found(await listings.review(tx, request.scope, request.id), "review")
        report = found(_report(review), "finding")
        finding = found(next((f for f in report.suppressed if f.id in request.sent("finding")), None), "finding")
        real = request.sent("real") != ["no"]
        if real and any(
            it.finding.id == finding.id and it.tracked.ratings for it in await threads.of_pull(tx, review.pull_id)
        ):
            raise HTTPException(409, "Another review of this pull request made this finding. Rate it on GitHub.")
        await marks.mark(tx, review.repository_id, review.number, finding, real, request.viewer.login)
    return go_to(f"/reviews/{request.id}#suppressed-{finding.id}")


def _report(review: Row[Any]) -> Report | None:
    return Report.model_validate(review.report) if review.report else None


def _sought(text: str) -> tuple[str, int | None]:
    """Part of a repository's name and a pull request's number, from `shop`, `#12`, `shop#12` or its address."""
    if "/pull/" in text:
        repository, _, rest = text.partition("/pull/")
        text = f"{'/'.join(repository.split('/')[-2:])}#{rest.partition('/')[0].partition('#')[0].partition('?')[0]}"
    named, _, digits = text.rpartition("#")
    number = whole_number(digits, digits=9)
    return (text, None) if number is None else (named.strip(), number)
