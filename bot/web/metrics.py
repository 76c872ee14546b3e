"""`/metrics`, for Prometheus. Every figure comes from the database, so all servers report the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.domain.events import Vote
from bot.domain.report import Verdict
from bot.store import counters, rate_limits
from bot.store.counters import SECONDS_BUCKETS, Counter, Labels
from bot.store.database import DATABASE_ERRORS, Database
from bot.store.queue_health import QueueHealth, queue_health
from bot.web.access import is_admin


@dataclass(frozen=True)
class Metrics:
    db: Database
    admin_token: SecretStr

    def routes(self) -> list[Route]:
        return [Route("/metrics", self._scrape)]

    async def _scrape(self, request: Request) -> Response:
        if not is_admin(request, self.admin_token):
            refusal = "Send `Authorization: Bearer` with the admin token.\n"
            return PlainTextResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})
        try:
            async with self.db.read() as tx:
                figures = _Figures(await counters.read(tx), await queue_health(tx), await rate_limits.remaining(tx))
        except DATABASE_ERRORS:
            return PlainTextResponse("The database is not answering.\n", 503)
        return Response(generate_latest(figures), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Figures(Collector):
    totals: Mapping[str, Mapping[Labels, float]]
    queue: QueueHealth
    remaining: Mapping[tuple[int, str], int]

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges()
        # A series that began at 1 would hide its first increase, so those that can be known start at 0.
        yield self._counter(Counter.REVIEWS, "Completed checks.", ["verdict"], *Verdict, "skipped")
        yield self._counter(Counter.VOTES, "Votes on findings.", ["verdict"], *Vote)
        yield self._counter(Counter.TOKENS, "The model's tokens.", ["stage", "model", "kind"])
        yield self._counter(Counter.DOLLARS, "What the model cost.", ["stage", "model"])
        yield self._stage_times()

    def _gauges(self) -> Iterator[Metric]:
        queue = self.queue
        yield GaugeMetricFamily("keeneye_queue_age_seconds", "The longest present wait.", queue.longest_wait_seconds)
        yield GaugeMetricFamily("keeneye_workers", "Processes that run jobs.", queue.workers)
        jobs = GaugeMetricFamily("keeneye_jobs", "Jobs in the inbox.", labels=["state"])
        for state, count in (("waiting", queue.waiting), ("running", queue.running), ("failed", queue.failed)):
            jobs.add_metric([state], count)
        yield jobs
        limits = GaugeMetricFamily(
            "keeneye_rate_limit_remaining", "What is left of GitHub's limit.", labels=["installation", "resource"]
        )
        for (installation, resource), left in self.remaining.items():
            limits.add_metric([str(installation), resource], left)
        yield limits

    def _counter(self, name: Counter, meaning: str, labels: list[str], *known: str) -> Metric:
        family = CounterMetricFamily(f"keeneye_{name}", meaning, labels=labels)
        zeros: dict[Labels, float] = {(value,): 0 for value in known}
        for values, total in {**zeros, **self.totals[name]}.items():
            family.add_metric(values, total)
        return family

    def _stage_times(self) -> Metric:
        family = HistogramMetricFamily("keeneye_stage_seconds", "A stage's time in one review.", labels=["stage"])
        runs = self.totals[Counter.STAGE_RUNS]
        for (stage,), seconds in self.totals[Counter.STAGE_SECONDS].items():
            counts = accumulate(runs.get((stage, str(bound)), 0) for bound in SECONDS_BUCKETS)
            family.add_metric([stage], list(zip(map(floatToGoString, SECONDS_BUCKETS), counts, strict=True)), seconds)
        return family
