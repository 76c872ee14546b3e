"""Failed jobs, and having them done again or given up."""

from starlette.responses import Response

from bot.store import jobs, listings
from bot.web.dashboard.request import PageRequest, go_to


async def list_all(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        return request.list_page("jobs", await listings.troubled_jobs(tx, request.scope, *request.window))


async def retry(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        retried = await jobs.retry(tx, request.id)
    request.wake()
    return go_to(f"/jobs?retried={'yes' if retried else 'no'}")


async def dismiss(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        dismissed = await jobs.dismiss(tx, request.id)
    return go_to(f"/jobs?dismissed={'yes' if dismissed else 'no'}")
