"""The pages about the server as a whole: the overview, and the failed jobs with their Retry and Dismiss."""

from starlette.responses import Response

from bot.store import findings, queue, reports
from bot.web.dashboard.charts import trends
from bot.web.dashboard.request import PageRequest, redirect

MAX_ROWS = 8


async def show_overview(request: PageRequest) -> Response:
    scope, period = request.scope, request.period
    async with request.db.read() as tx:
        reviews = await reports.reviews(tx, scope, MAX_ROWS, period=period)
        return request.page(
            "overview",
            trends=await trends(tx, scope, period, request.settings.max_dollars_per_day),
            total=await reports.count_repositories(tx, scope),
            repositories=await reports.repositories_by_use(tx, scope, period, MAX_ROWS),
            reviews=reviews,
            ever_reviewed=bool(reviews or await reports.reviews(tx, scope, 1)),
            statuses=await findings.statuses(tx, {review.pull_id for review in reviews}),
        )


async def list_failed_jobs(request: PageRequest) -> Response:
    async with request.db.read() as tx:
        return request.list_page("jobs", await reports.failing_jobs(tx, request.scope, *request.window))


async def retry_job(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        retried = await queue.retry(tx, request.id)
    request.wake()
    return redirect(f"/jobs?retried={'yes' if retried else 'no'}")


async def dismiss_job(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        dismissed = await queue.dismiss(tx, request.id)
    return redirect(f"/jobs?dismissed={'yes' if dismissed else 'no'}")
