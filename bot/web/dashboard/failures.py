"""Failed jobs, and having them done again."""

from starlette.responses import Response

from bot.store import jobs, listings
from bot.web.dashboard.visit import Visit, go_to


async def list_all(visit: Visit) -> Response:
    async with visit.db.read() as tx:
        return visit.list_page("jobs", await listings.troubled_jobs(tx, *visit.window))


async def retry(visit: Visit) -> Response:
    async with visit.db.write() as tx:
        retried = await jobs.retry(tx, visit.id)
    visit.wake()
    return go_to(f"/jobs?retried={'yes' if retried else 'no'}")
