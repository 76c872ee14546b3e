"""The first page."""

from starlette.responses import Response

from bot.store import listings
from bot.web.dashboard.request import PageRequest
from bot.web.dashboard.trends import trends

SHOWN = 8


async def show(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        return request.page(
            "overview",
            trends=await trends(tx, request.scope, request.settings.max_dollars_per_day),
            total=await listings.count_repositories(tx, request.scope),
            repositories=await listings.repositories_by_use(tx, request.scope, SHOWN),
            reviews=await listings.reviews(tx, request.scope, SHOWN),
        )
