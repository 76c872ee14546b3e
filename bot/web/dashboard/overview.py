"""The first page."""

from starlette.responses import Response

from bot.store import listings, threads
from bot.web.dashboard.request import PageRequest
from bot.web.dashboard.trends import trends

SHOWN = 8


async def show(request: PageRequest) -> Response:
    scope, period = request.scope, request.period
    async with request.db.read() as tx:
        reviews = await listings.reviews(tx, scope, SHOWN, period=period)
        return request.page(
            "overview",
            trends=await trends(tx, scope, period, request.settings.max_dollars_per_day),
            total=await listings.count_repositories(tx, scope),
            repositories=await listings.repositories_by_use(tx, scope, period, SHOWN),
            reviews=reviews,
            ever_reviewed=bool(reviews or await listings.reviews(tx, scope, 1)),
            statuses=await threads.statuses(tx, {review.pull_id for review in reviews}),
        )
