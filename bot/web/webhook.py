"""`POST /webhook`: verify, record the job, answer. It never calls GitHub."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.domain.log_context import DELIVERY, logging_about
from bot.github.webhooks import Order, interpret, is_signed, revoking_user
from bot.settings import Settings
from bot.store import deliveries, jobs, sessions
from bot.store.database import DATABASE_ERRORS, Database, now
from bot.store.deliveries import Outcome
from bot.web.intake import Intake

log = logging.getLogger(__name__)

MOST_BYTES = 25 * 1024 * 1024  # GitHub sends nothing larger
REPORT_EVERY_SECONDS = 10  # anyone can send a wrong signature, and must not fill the log with it
IGNORED = "Ignored: this event needs no work."
WRONG_SIGNATURE = "The signature is wrong."


@dataclass
class _Reported:
    signed: bool = True
    until: float = 0


@dataclass(frozen=True)
class Webhook:
    settings: Settings
    db: Database
    intake: Intake
    wake: Callable[[], None]
    _reported: _Reported = field(default_factory=_Reported)

    def routes(self) -> list[Route]:
        return [Route("/webhook", self._receive, methods=["POST"], max_body_size=MOST_BYTES)]

    async def _receive(self, request: Request) -> Response:
        """The answers are written for whoever reads the App's recent deliveries on GitHub."""
        if self.settings.missing_app_settings:
            return _answer(503, "Keeneye has no GitHub App yet. Its log says what to do next.")
        try:
            body = await request.body()
        except ClientDisconnect:
            return _answer(400, "The body was cut off.")
        signature = request.headers.get("x-hub-signature-256", "")
        signed = any(is_signed(body, signature, secret) for secret in self.settings.webhook_secrets)
        response = await self._accept(request, body) if signed else _answer(401, f"{WRONG_SIGNATURE} {self._advice}")
        if (delivery := request.headers.get("x-github-delivery")) and self._is_news(signed):
            response.background = BackgroundTask(self._report, delivery[:200], Outcome(now(), 200 if signed else 401))
        return response

    @property
    def _advice(self) -> str:
        return f"The App's webhook secret on GitHub must equal {self.settings.source_of('webhook_secret')}."

    def _is_news(self, signed: bool) -> bool:
        last, moment = self._reported, time.monotonic()
        if signed == last.signed and moment < last.until:
            return False
        last.signed, last.until = signed, moment + REPORT_EVERY_SECONDS
        return True

    async def _report(self, delivery: str, outcome: Outcome) -> None:
        """Tells the log and the dashboard, once the answer is sent."""
        if outcome.status_code == 401:
            log.warning("Delivery %r was refused for its signature. %s", delivery, self._advice)
        with suppress(*DATABASE_ERRORS):
            async with self.db.write_singly() as tx:
                await deliveries.note_outcome(tx, outcome)

    async def _accept(self, request: Request, body: bytes) -> Response:
        event = request.headers.get("x-github-event", "")
        try:
            order, user_id = interpret(event, body), revoking_user(event, body)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "body"
            return _answer(400, f"This is not the JSON that a GitHub App receives ({where}: {problem['msg']}).")
        if user_id:
            return await self._sign_out(user_id)
        if order is None:
            return _answer(200, IGNORED)
        if order.owner and not self.settings.allows(order.owner):
            return _answer(200, "Ignored: this owner is not in KEENEYE_ALLOWED_OWNERS.")

        delivery = request.headers.get("x-github-delivery", "")[:200] or hashlib.sha256(body).hexdigest()
        with logging_about(DELIVERY + delivery, order.task):
            return await self._record(DELIVERY + delivery, order)

    async def _sign_out(self, user_id: int) -> Response:
        """Ends a person's sessions here and not in a job, so that it waits for no worker."""
        try:
            async with self.db.write_singly(urgent=True) as tx:
                await sessions.end_all_of(tx, user_id)
        except DATABASE_ERRORS as error:
            log.warning("A revoked authorisation could not be recorded: %s", error)
            return _answer(503, "The database is away. These sessions end when their access is next checked.")
        return _answer(200, "This person is signed out of the dashboard.")

    async def _record(self, key: str, order: Order) -> Response:
        try:
            await self.intake.record(jobs.New(key, order.task, self.settings.settle_seconds * order.settles))
        except DATABASE_ERRORS as error:
            log.warning("A delivery could not be recorded: %s", str(error) or "the database did not answer in time")
            return _answer(
                503, "The job could not be recorded. Keeneye will ask for it again once its database is back."
            )
        log.info("Recorded a job: %s.", order.task.kind)
        self.wake()
        return _answer(202, "Recorded.")


def _answer(status: int, text: str) -> Response:
    return PlainTextResponse(f"{text}\n", status)
