"""The first page."""

from starlette.responses import Response

from bot.store import listings
from bot.web.dashboard.trends import trends
from bot.web.dashboard.visit import Visit

SHOWN = 8


async def show(visit: Visit) -> Response:
    async with visit.db.read() as tx:
        return visit.page(
            "overview",
            trends=await trends(tx, visit.settings.max_dollars_per_day),
            total=await listings.count_repositories(tx),
            repositories=await listings.repositories_by_use(tx, SHOWN),
            reviews=await listings.reviews(tx, SHOWN),
        )
