"""`POST /webhook`: verifies the signature, commits the job and answers. It never calls GitHub."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.domain.tasks import DELIVERY_KEY_PREFIX, log_context
from bot.github.webhooks import JobRequest, is_signed, parse_webhook, revoking_user
from bot.settings import Settings
from bot.store import auth, deliveries, queue
from bot.store.database import DATABASE_ERRORS, Database, now
from bot.store.deliveries import DeliveryStatus

log = logging.getLogger(__name__)

COMMIT_TIMEOUT_SECONDS = 9  # GitHub waits for ten, and a dead connection must not hold up the next commit for longer

MAX_BODY_BYTES = 25 * 1024 * 1024  # GitHub sends nothing larger
REPORT_EVERY_SECONDS = 10  # anyone can send a wrong signature, and must not fill the log with it
IGNORED = "Ignored: this event needs no work."
WRONG_SIGNATURE = "The signature is wrong."


@dataclass
class _LastReport:
    signed: bool = True
    until: float = 0


@dataclass(frozen=True)
class Webhook:
    settings: Settings
    db: Database
    batcher: "JobBatcher"
    wake: Callable[[], None]
    _last_report: _LastReport = field(default_factory=_LastReport)

    def routes(self) -> list[Route]:
        return [Route("/webhook", self._receive, methods=["POST"], max_body_size=MAX_BODY_BYTES)]

    async def _receive(self, request: Request) -> Response:
        """Answers a delivery, in words meant for whoever reads the App's recent deliveries on GitHub."""
        if self.settings.missing_app_settings:
            return _answer(503, "Keeneye has no GitHub App yet. Its log says what to do next.")
        try:
            body = await request.body()
        except ClientDisconnect:
            return _answer(400, "The body was cut off.")
        signature = request.headers.get("x-hub-signature-256", "")
        signed = any(is_signed(body, signature, secret) for secret in self.settings.webhook_secrets)
        response = await self._accept(request, body) if signed else _answer(401, f"{WRONG_SIGNATURE} {self._advice}")
        if (delivery := request.headers.get("x-github-delivery")) and self._should_report(signed):
            response.background = BackgroundTask(
                self._report, delivery[:200], DeliveryStatus(now(), 200 if signed else 401)
            )
        return response

    @property
    def _advice(self) -> str:
        return f"The App's webhook secret on GitHub must equal {self.settings.source_of('webhook_secret')}."

    def _should_report(self, signed: bool) -> bool:
        """Returns True at most once in REPORT_EVERY_SECONDS, unless signatures start or stop being right."""
        last, moment = self._last_report, time.monotonic()
        if signed == last.signed and moment < last.until:
            return False
        last.signed, last.until = signed, moment + REPORT_EVERY_SECONDS
        return True

    async def _report(self, delivery: str, status: DeliveryStatus) -> None:
        """Logs a refusal, and records the status for the dashboard. It runs once the answer is sent."""
        if status.status_code == 401:
            log.warning("Delivery %r was refused for its signature. %s", delivery, self._advice)
        with suppress(*DATABASE_ERRORS):
            async with self.db.write() as tx:
                await deliveries.record_status(tx, status)

    async def _accept(self, request: Request, body: bytes) -> Response:
        event = request.headers.get("x-github-event", "")
        try:
            job, user_id = parse_webhook(event, body), revoking_user(event, body)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "body"
            return _answer(400, f"This is not the JSON that a GitHub App receives ({where}: {problem['msg']}).")
        if user_id:
            return await self._sign_out(user_id)
        if job is None:
            return _answer(200, IGNORED)
        if job.owner and not self.settings.allows(job.owner):
            return _answer(200, "Ignored: this owner is not in KEENEYE_ALLOWED_OWNERS.")

        delivery = request.headers.get("x-github-delivery", "")[:200] or hashlib.sha256(body).hexdigest()
        with log_context(DELIVERY_KEY_PREFIX + delivery, job.task):
            return await self._record(DELIVERY_KEY_PREFIX + delivery, job)

    async def _sign_out(self, user_id: int) -> Response:
        """Ends a person's sessions here and not in a job, so that it waits for no worker."""
        try:
            async with self.db.write(urgent=True) as tx:
                await auth.end_sessions_of(tx, user_id)
        except DATABASE_ERRORS as error:
            log.warning("A revoked authorisation could not be recorded: %s", error)
            return _answer(503, "The database is away. These sessions end when their access is next checked.")
        return _answer(200, "This person is signed out of the dashboard.")

    async def _record(self, key: str, job: JobRequest) -> Response:
        try:
            await self.batcher.record(queue.NewJob(key, job.task, self.settings.settle_seconds * job.debounce))
        except DATABASE_ERRORS as error:
            log.warning("A delivery could not be recorded: %s", str(error) or "the database did not answer in time")
            return _answer(
                503, "The job could not be recorded. Keeneye will ask for it again once its database is back."
            )
        log.info("Recorded a job: %s.", job.task.kind)
        self.wake()
        return _answer(202, "Recorded.")


class JobBatcher:
    """Commits jobs in batches: those that arrive during one commit share the next."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = asyncio.Lock()
        self._waiting: list[queue.NewJob] = []
        self._next_commit: asyncio.Task[None] | None = None

    async def record(self, job: queue.NewJob) -> None:
        """Returns once the job is committed, and otherwise raises the database's error."""
        if self._next_commit is None:
            self._waiting = []
            self._next_commit = asyncio.create_task(self._commit(self._waiting))
        self._waiting.append(job)
        await asyncio.shield(self._next_commit)

    async def _commit(self, batch: Sequence[queue.NewJob]) -> None:
        try:
            async with asyncio.timeout(COMMIT_TIMEOUT_SECONDS), self._lock, self._db.write(urgent=True) as tx:
                self._close(batch)  # as late as can be, so that whatever came during the wait is in it
                await queue.add_all(tx, batch)
        finally:
            self._close(batch)

    def _close(self, batch: Sequence[queue.NewJob]) -> None:
        if batch is self._waiting:
            self._next_commit = None


def _answer(status: int, text: str) -> Response:
    return PlainTextResponse(f"{text}\n", status)
