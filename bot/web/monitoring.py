"""`/healthz`, `/readyz` and Prometheus's `/metrics`.

Every metric comes from the database, so all servers report the same.
"""

import asyncio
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
from bot.settings import Settings
from bot.store import counters, rate_limits
from bot.store.counters import SECONDS_BUCKETS, CounterName, LabelValues
from bot.store.database import DATABASE_ERRORS, Database
from bot.store.queue import QueueHealth, queue_health
from bot.web.access import is_admin

READY_TIMEOUT_SECONDS = 3


@dataclass(frozen=True)
class Health:
    settings: Settings
    db: Database

    def routes(self) -> list[Route]:
        return [Route("/healthz", self._alive), Route("/readyz", self._ready)]

    async def _alive(self, request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def _ready(self, request: Request) -> Response:
        """Answers 200 if there is an App and the database answers. Webhooks need no Redis, so it is not asked."""
        if self.settings.missing_app_settings:
            return PlainTextResponse("There is no GitHub App yet. The server's log has a link to set-up.\n", 503)
        try:
            async with asyncio.timeout(READY_TIMEOUT_SECONDS):
                await self.db.ping()
        except DATABASE_ERRORS:  # a TimeoutError is one of them
            return PlainTextResponse("The database is not answering.\n", 503)
        return PlainTextResponse("ok\n")


@dataclass(frozen=True)
class MetricsEndpoint:
    db: Database
    admin_token: SecretStr

    def routes(self) -> list[Route]:
        return [Route("/metrics", self._scrape)]

    async def _scrape(self, request: Request) -> Response:
        if not await is_admin(request, self.admin_token):
            refusal = "Send `Authorization: Bearer` with the admin token.\n"
            return PlainTextResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})
        try:
            async with self.db.read() as tx:
                collector = _Collector(await counters.read(tx), await queue_health(tx), await rate_limits.remaining(tx))
        except DATABASE_ERRORS:
            return PlainTextResponse("The database is not answering.\n", 503)
        return Response(generate_latest(collector), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collector(Collector):
    totals: Mapping[str, Mapping[LabelValues, float]]
    queue: QueueHealth
    remaining: Mapping[tuple[int, str], int]

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges()
        # A series that began at 1 would hide its first increase, so those that can be known start at 0.
        yield self._counter(CounterName.REVIEWS, "Completed checks.", ["verdict"], *Verdict, "skipped")
        yield self._counter(CounterName.VOTES, "Votes on findings.", ["verdict"], *Vote)
        yield self._counter(CounterName.TOKENS, "The model's tokens.", ["stage", "model", "kind"])
        yield self._counter(CounterName.DOLLARS, "What the model cost.", ["stage", "model"])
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

    def _counter(self, name: CounterName, description: str, labels: list[str], *known: str) -> Metric:
        family = CounterMetricFamily(f"keeneye_{name}", description, labels=labels)
        zeros: dict[LabelValues, float] = {(value,): 0 for value in known}
        for values, total in {**zeros, **self.totals[name]}.items():
            family.add_metric(values, total)
        return family

    def _stage_times(self) -> Metric:
        family = HistogramMetricFamily("keeneye_stage_seconds", "A stage's time in one review.", labels=["stage"])
        runs = self.totals[CounterName.STAGE_RUNS]
        for (stage,), seconds in self.totals[CounterName.STAGE_SECONDS].items():
            counts = accumulate(runs.get((stage, str(bound)), 0) for bound in SECONDS_BUCKETS)
            family.add_metric([stage], list(zip(map(floatToGoString, SECONDS_BUCKETS), counts, strict=True)), seconds)
        return family
