"""The reviews, how each came to its result, and marking a suppressed finding as real."""

import re

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.store import activity, listings, marks, pulls, repositories, threads
from bot.store.listings import Result
from bot.web.dashboard.pull import about_review
from bot.web.dashboard.request import PageRequest, found, go_to, whole_number

_PULL_URL = re.compile(r"([^/]+/[^/]+)/pulls?/([0-9]{1,9})(?![0-9])")


async def list_all(request: PageRequest) -> Response:
    named, number = _sought(request.asked("q"))
    result = next((each for each in Result if each == request.asked("result")), None)
    only = whole_number(request.asked("repository"), digits=18)
    period = request.period if request.asked("period") else None
    async with request.db.read() as tx:
        repository = found(await listings.repository(tx, request.scope, only), "repository") if only else None
        rows: listings.Rows = []
        if number is None or not re.fullmatch(".+/.+", named):
            rows = await listings.reviews(
                tx,
                request.scope,
                *request.window,
                repository_id=only,
                named=named,
                number=number,
                result=result,
                period=period,
            )
        elif pull_id := await listings.pull_named(tx, request.scope, named, number):
            return go_to(f"/pulls/{pull_id}")
        unfiltered = not (request.asked("q") or result)
        return request.list_page(
            "reviews",
            rows,
            results=list(Result),
            repository=repository,
            statuses=await threads.statuses(tx, {row.pull_id for row in rows}),
            spend=await activity.spend(tx, request.scope, period, only) if period and unfiltered else None,
        )


async def show(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        review = found(await listings.review(tx, request.scope, request.id), "review")
        override = await pulls.override_of(tx, review.pull_id, review.head)
        return request.page("review", override=override, **await about_review(tx, review))


async def mark(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        review = found(await listings.review(tx, request.scope, request.id), "review")
        await repositories.lock(tx, review.repository_id)
        given = await marks.of_pull(tx, review.repository_id, review.pull_id, review.number)
        known = [*(each.finding for each in given.suppressions), *(thread.finding for thread in given.reported)]
        finding = found(next((each for each in known if each.id in request.sent("finding")), None), "finding")
        if request.sent("real") == ["no"]:
            await marks.take_back(tx, given, finding)
        elif given.allows(finding):
            await marks.mark(tx, given, finding, request.viewer.login)
        else:
            raise HTTPException(409, "This repeats another finding of the pull request. Rate that one instead.")
    page = f"/pulls/{review.pull_id}" if request.sent("from") == ["pulls"] else f"/reviews/{request.id}"
    return go_to(f"{page}#suppressed-{finding.id}")


def _sought(text: str) -> tuple[str, int | None]:
    """A repository's name or part of it, and a pull request's number, from `shop`, `#12`, `shop#12` or an address."""
    if address := _PULL_URL.search(text):
        return address[1], int(address[2])
    named, _, digits = text.rpartition("#")
    number = whole_number(digits.strip(), digits=9)
    return (text, None) if number is None else (named.strip(), number)
