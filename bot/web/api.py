"""The `/v1` routes: any tool may upload events and ask what its team has taught.

Each team has a rate limit. The cross-team signals are cached, since adding up thousands of teams takes longer than a
request may.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from pydantic import BaseModel, SecretStr, ValidationError
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bot.domain.errors import InputError
from bot.domain.events import Batch, validation_problems
from bot.domain.phrases import count
from bot.domain.text import decode_text, has_more_json_values
from bot.learning.lessons import LessonList
from bot.store import event_log, learning, reports, repositories
from bot.store.database import DATABASE_ERRORS, Database, now
from bot.store.learning import CrossTeamSignals, cross_team_signals
from bot.web.access import ApiCaller, TooManyAttemptsError, identify
from bot.web.api_schema import (
    MAX_BATCH_BYTES,
    MAX_BATCH_VALUES,
    MAX_PROBLEMS,
    MAX_STATS_FINDINGS,
    MAX_SWITCH_BYTES,
    CalibrationQuery,
    Receipt,
    Refusal,
    Switch,
    TeamPath,
    openapi_document,
)

log = logging.getLogger(__name__)

RATE_BURST = 1_000
REQUESTS_PER_SECOND = 20

MAX_UNCACHED_PROFILES = 200
"""Up to this many, the cross-team signals are added up afresh for every request."""

RETRY_SECONDS = 30
_Endpoint = Callable[[Request], Awaitable[Response]]


class Api:
    def __init__(self, db: Database, admin_token: SecretStr, signals_max_age_seconds: float) -> None:
        self._db = db
        self._admin_token = admin_token
        self._signals = CrossTeamCache(db, signals_max_age_seconds)
        self._limiter = TeamRateLimiter()

    def routes(self) -> list[Route]:
        return [
            Route("/v1/events/batch", self._guarded(self._upload), methods=["POST"], max_body_size=MAX_BATCH_BYTES),
            Route("/v1/calibration/{team_id:path}", self._guarded(self._calibration)),
            Route("/v1/lessons/{team_id:path}", self._for_team(self._lessons)),
            Route(
                "/v1/lessons/{team_id:path}",
                self._for_team(self._switch_lesson),
                methods=["PATCH"],
                max_body_size=MAX_SWITCH_BYTES,
            ),
            Route("/v1/stats/{team_id:path}", self._for_team(self._stats)),
            Route("/v1/openapi.json", _openapi),
        ]

    async def _upload(self, request: Request, caller: ApiCaller) -> Response:
        try:
            # Checking a full batch takes long enough to hold up a webhook.
            batch = await asyncio.to_thread(read_batch, await request.body())
        except ClientDisconnect:
            return _answer(400, Refusal(error="The body was cut off."))
        except ValidationError as error:
            return _invalid("No event was stored", error)
        except InputError as error:
            return _answer(422, Refusal(error=f"No event was stored: {error}"))
        except (ValueError, RecursionError) as error:
            return _answer(400, Refusal(error="No event was stored: the body is not JSON.", problems=[str(error)]))
        async with self._db.write() as tx:
            if not await caller.may_access(tx, batch.team_id):
                return _unauthorized()
            stored = await event_log.append(
                tx, caller.team or await repositories.get_or_create_team(tx, batch.team_id), batch.events
            )
        return _answer(202, Receipt(stored=stored, duplicates=len(batch.events) - stored))

    async def _calibration(self, request: Request, caller: ApiCaller) -> Response:
        rules = [rule.strip() for rule in ",".join(request.query_params.getlist("rules")).split(",") if rule.strip()]
        try:
            query = CalibrationQuery.model_validate({**request.query_params, **request.path_params, "rules": rules})
        except ValidationError as error:
            return _invalid("This cannot be answered", error)
        signals = await self._signals.current()
        async with self._db.read() as tx:
            if not await caller.may_access(tx, query.team_id):
                return _unauthorized()
            found = await learning.calibration(
                tx, query.team_id, set(query.rules), query.file_type, query.limit, signals
            )
        response = _answer(200, found)
        response.background = BackgroundTask(self._signals.refresh)
        return response

    async def _lessons(self, request: Request, team: str) -> Response:
        async with self._db.read() as tx:
            known = await repositories.find_team(tx, team)
            return _answer(200, await learning.lesson_list(tx, known) if known else LessonList())

    async def _switch_lesson(self, request: Request, team: str) -> Response:
        try:
            switch = Switch.model_validate_json(await request.body())
        except ClientDisconnect:
            return _answer(400, Refusal(error="The body was cut off."))
        except ValidationError as error:
            return _invalid("No lesson was changed", error)
        async with self._db.write() as tx:
            lesson = await learning.switch_lesson(tx, team, switch.id, switch.off)
        return _answer(200, lesson) if lesson else _answer(404, Refusal(error="This team has no such lesson."))

    async def _stats(self, request: Request, team: str) -> Response:
        async with self._db.read() as tx:
            return _answer(200, await reports.team_stats(tx, team, MAX_STATS_FINDINGS))

    def _for_team(self, handle: Callable[[Request, str], Awaitable[Response]]) -> _Endpoint:
        """Guards a route whose path names a team, to which the caller's key must give access."""

        async def checked(request: Request, caller: ApiCaller) -> Response:
            try:
                team = TeamPath.model_validate(request.path_params).team_id
            except ValidationError as error:
                return _invalid("This cannot be answered", error)
            async with self._db.read() as tx:
                allowed = await caller.may_access(tx, team)
            return await handle(request, team) if allowed else _unauthorized()

        return self._guarded(checked)

    def _guarded(self, handle: Callable[[Request, ApiCaller], Awaitable[Response]]) -> _Endpoint:
        """Wraps a route so that it turns away a stranger, or a team that asks too fast, before reading the body."""

        async def endpoint(request: Request) -> Response:
            try:
                caller = await identify(request, self._admin_token, self._db)
                if caller and caller.team is not None and not self._limiter.allows(caller.team):
                    return _too_fast()
                return await handle(request, caller) if caller else _unauthorized()
            except TooManyAttemptsError as refused:
                return _answer(429, Refusal(error=refused.detail), dict(refused.headers or {}))
            except DATABASE_ERRORS as error:
                log.warning("%r could not be answered: %s", request.url.path, error)
                refusal = Refusal(error="Keeneye's database is away. Send this again later.")
                return _answer(503, refusal, {"Retry-After": str(RETRY_SECONDS)})

        return endpoint


def read_batch(body: bytes) -> Batch:
    """Parses and validates the body of an upload."""
    text = decode_text(body)
    if has_more_json_values(text, MAX_BATCH_VALUES):
        raise InputError(f"the body holds over {MAX_BATCH_VALUES:,} JSON values. Send smaller batches.")
    # Pydantic's own parser would refuse a whole batch over half an emoji, which is what cutting text in UTF-16 leaves.
    return Batch.model_validate(json.loads(text))


class TeamRateLimiter:
    """Lets each team make RATE_BURST requests at once and then REQUESTS_PER_SECOND, in this process alone.

    `limits` has no token bucket, and one long window would refuse everything for most of a minute. So a request passes
    if it keeps to the rate, or if the team has had less than a burst in the time that the rate takes to pay for one.
    """

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())
        self._rate = RateLimitItemPerSecond(REQUESTS_PER_SECOND)
        # This one only counts. It has room for a burst, and for the steady requests after it.
        self._served = RateLimitItemPerSecond(2 * RATE_BURST, RATE_BURST // REQUESTS_PER_SECOND)

    def allows(self, team: int) -> bool:
        """Counts a request and returns True, or else returns False. A refused request costs nothing."""
        key = str(team)
        served = self._served.amount - self._limiter.get_window_stats(self._served, key).remaining
        if not self._limiter.hit(self._rate, key) and served >= RATE_BURST:
            return False
        self._limiter.hit(self._served, key)
        return True


class CrossTeamCache:
    """Caches the cross-team signals. Stale ones are served while new ones load, so only a first request waits."""

    def __init__(self, db: Database, max_age_seconds: float) -> None:
        self._db = db
        self._max_age = timedelta(seconds=max_age_seconds)
        self._latest: CrossTeamSignals | None = None
        self._lock = asyncio.Lock()

    async def current(self) -> CrossTeamSignals:
        if latest := self._cached():
            return latest
        async with self._lock:
            return self._cached() or await self._load()

    async def refresh(self) -> None:
        """Reloads the signals if they are stale. It runs after an answer has been sent."""
        latest = self._cached()
        if latest is None or now() - latest.taken_at < self._max_age or self._lock.locked():
            return
        try:
            async with self._lock:
                await self._load()
        except DATABASE_ERRORS as error:
            log.warning("The cross-team signals could not be renewed: %s", error)

    def _cached(self) -> CrossTeamSignals | None:
        return self._latest if self._latest and self._latest.size > MAX_UNCACHED_PROFILES else None

    async def _load(self) -> CrossTeamSignals:
        async with self._db.read() as tx:
            self._latest = await cross_team_signals(tx)
        return self._latest


def _openapi(request: Request) -> Response:
    return JSONResponse(openapi_document())


def _invalid(consequence: str, error: ValidationError) -> Response:
    found = validation_problems(error)
    return _answer(422, Refusal(error=f"{consequence}: {count(len(found), 'problem')}.", problems=found[:MAX_PROBLEMS]))


def _too_fast() -> Response:
    refusal = Refusal(error=f"This team is over its {REQUESTS_PER_SECOND} requests a second. Send this again in 1 s.")
    return _answer(429, refusal, {"Retry-After": "1"})


def _unauthorized() -> Response:
    """Answers 401, alike for no key, a wrong key and another team's, so that nobody learns which teams exist."""
    refusal = Refusal(error="Send `Authorization: Bearer KEY` with this team's key, from `keeneye keys create`.")
    return _answer(401, refusal, {"WWW-Authenticate": "Bearer"})


def _answer(status: int, body: BaseModel, headers: dict[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store"} | (headers or {})
    return Response(body.model_dump_json(), status, headers, media_type="application/json")
