"""The Messages API, at Anthropic or in a cloud, as a Model. Requests wait in line for a model's rate limit.

`probe` sends a real message, since nothing less shows that the key, the credit and the model's name are all good.
"""

import asyncio
import json
import logging
import random
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

from bot.domain.errors import InputError
from bot.domain.redaction import redact
from bot.domain.report import Interruption, TokenCounts
from bot.domain.text import well_formed
from bot.llm import prompts
from bot.llm.model import (
    MALFORMED,
    AccountError,
    Json,
    Model,
    ModelError,
    ModelRateLimitError,
    ModelTimeoutError,
    Reply,
    Request,
    Tier,
    TransientError,
)
from bot.llm.providers import WORKSPACE_HEADER, Client, Provider, provider_of, why_no_model
from bot.network import explain_connection_error, trusted_certificates
from bot.settings import Settings

if TYPE_CHECKING:
    from anthropic import APIStatusError
    from anthropic.types import Message

log = logging.getLogger(__name__)

MIN_WAIT_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 20
# Limits refill within a minute. A request that is still refused after that may never fit, and goes to the back.
TURN_SECONDS = 60
# A refusal comes at once. A request that has had none for this long is only slow, and must not hold up the others.
REFUSAL_SECONDS = 5

Attempt = Callable[[Callable[[], None]], Awaitable[Reply]]
"""Sends the request once, and calls its argument when the answer begins."""

# A 200 is an error event in a stream that had already opened.
RETRIED_STATUSES = (200, 408, 409)
BAD_REQUEST_EVENTS = ("invalid_request_error", "validationException")  # the second is Bedrock's
RATE_LIMIT_EVENTS = ("rate_limit_error", "throttlingException")  # likewise
MODEL_VARIABLES = {tier: f"KEENEYE_{tier.upper()}_MODEL" for tier in Tier}
# Of an Anthropic organisation, an AWS account or a Google project, which a rate limit's text may name.
ACCOUNT_ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{12})\b")
CHARACTERS_PER_TOKEN = 3

PROBE_TIMEOUT_SECONDS = 20
PROBE_RATE_LIMIT_SECONDS = 5
PROBE_MAX_TOKENS = 16


class RequestQueue:
    """Lets requests go side by side, and those that were refused try again one at a time, in order.

    New ones wait behind those, so as not to use up the room that they are waiting for. They hold up nobody themselves,
    or on a busy server the line would never end.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._last_error: ModelRateLimitError | None = None

    async def send(self, attempt: Attempt, max_wait: float) -> Reply:
        """Raises the last ModelRateLimitError if the answer cannot begin within `max_wait` seconds."""
        not_before = time.monotonic()
        deadline, failures = not_before + max_wait, 0

        def back_off(error: ModelRateLimitError) -> None:
            nonlocal not_before, failures
            self._last_error, failures = error, failures + 1
            not_before = time.monotonic() + _backoff_seconds(error, failures)
            if not_before > deadline:
                raise error

        if self._waiting:
            with ExitStack() as place:
                await self._line_up(place, deadline)
        try:
            return await attempt(lambda: None)
        except ModelRateLimitError as error:
            back_off(error)
            if not self._waiting:
                log.warning("Waiting up to %g s for the model. %s", max_wait, error)
        while True:
            with ExitStack() as place:
                await self._line_up(place, deadline)
                turn_ends, gave_way = time.monotonic() + TURN_SECONDS, asyncio.Event()
                place.callback(gave_way.set)
                while time.monotonic() < turn_ends and not gave_way.is_set():
                    await asyncio.sleep(not_before - time.monotonic())
                    giving_way = asyncio.get_running_loop().call_later(REFUSAL_SECONDS, place.close)
                    try:
                        return await attempt(place.close)
                    except ModelRateLimitError as error:
                        back_off(error)
                    finally:
                        giving_way.cancel()

    async def _line_up(self, place: ExitStack, deadline: float) -> None:
        """Waits to be first in line. Closing `place` leaves the line."""
        self._waiting += 1
        place.callback(self._leave)
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._turn.acquire()
        except TimeoutError:
            assert self._last_error  # there is no line before the first refusal
            raise self._last_error from None
        place.callback(self._turn.release)

    def _leave(self) -> None:
        self._waiting -= 1


@dataclass
class Claude:
    """The Model that users have configured. Use it in `async with`; it connects when it is first asked."""

    settings: Settings
    _client: "Client | None" = None
    _retired: "list[Client]" = field(default_factory=list)
    _connecting: asyncio.Lock = field(default_factory=asyncio.Lock)
    _queues: defaultdict[str, RequestQueue] = field(default_factory=lambda: defaultdict(RequestQueue))
    """By the model's name."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for client in filter(None, [*self._retired, self._client]):
            await client.close()

    def reconfigure(self, settings: Settings) -> None:
        """Makes later requests use `settings`. The old connection stays open for answers that are still arriving."""
        if self._client:
            self._retired.append(self._client)
        self.settings, self._client = settings, None

    @property
    def provider(self) -> Provider:
        return provider_of(self.settings)

    def name(self, tier: Tier) -> str:
        return {
            Tier.REVIEW: self.settings.review_model,
            Tier.META: self.settings.meta_model,
            Tier.FALLBACK: self.settings.fallback_model,
        }[tier]

    async def send(self, request: Request, on_usage: Callable[[TokenCounts], None]) -> Reply:
        queue = self._queues[self.name(request.tier)]
        return await queue.send(partial(self._attempt, request, on_usage), self.settings.rate_limit_seconds)

    async def _attempt(
        self, request: Request, on_usage: Callable[[TokenCounts], None], on_start: Callable[[], None]
    ) -> Reply:
        client, begun = await self.connect(), False
        from anthropic import APIConnectionError, APIStatusError

        def count(tokens: TokenCounts) -> None:
            nonlocal begun
            begun = True
            on_start()
            on_usage(tokens)

        try:
            # The SDK's own timeout is for one read, and pings reset it.
            async with asyncio.timeout(self.settings.model_timeout_seconds):
                return await self._stream(client, request, count)
        except TimeoutError:
            raise ModelTimeoutError(self.settings.model_timeout_seconds) from None
        except APIStatusError as error:
            raise self._explain(error, request.tier, begun) from error
        except APIConnectionError as error:
            if trouble := explain_connection_error(error):
                message = f"{self.provider.title} cannot be reached: {trouble}"
                raise ModelError(message, interruption=Interruption.OUTAGE) from error
            raise TransientError(self.provider.title, "the connection failed") from error
        except self.provider.credential_errors() as error:
            raise self._not_signed_in(error) from error

    async def connect(self) -> Client:
        async with self._connecting:
            while not self._client:
                settings, self._client = self.settings, await asyncio.to_thread(self._build_client)
                if settings is not self.settings:  # they changed meanwhile
                    self.reconfigure(self.settings)
        return self._client

    def _build_client(self) -> Client:
        if reason := why_no_model(self.settings):
            raise AccountError(reason)
        try:
            trusted_certificates()  # the SDK reads the same variables
            return self.provider.client()
        except InputError as error:
            raise AccountError(str(error)) from error
        except self.provider.credential_errors() as error:
            raise self._not_signed_in(error) from error

    async def _stream(self, client: Client, request: Request, on_usage: Callable[[TokenCounts], None]) -> Reply:
        from anthropic import omit

        message = None
        async with client.messages.stream(
            model=self.provider.model_id(self.name(request.tier)),
            max_tokens=request.max_tokens,
            output_config={"effort": request.thinking},
            tools=cast(Any, self.provider.tools(request.tools)) or omit,
            system=cast(Any, request.system) or omit,
            messages=cast(Any, request.messages),
            extra_headers={"X-Keeneye-Stage": request.stage},
        ) as stream:
            try:
                async for event in stream:
                    if event.type == "message_start":
                        message = stream.current_message_snapshot  # it grows as the answer arrives
                        on_usage(_tokens(message))
            except ValueError:  # a tool call that is not JSON
                return Reply([], MALFORMED)
            finally:
                if message:
                    on_usage(_tokens(message))
        if message is None or message.stop_reason is None:
            raise TransientError(self.provider.title, "the answer broke off")
        log.debug("%s: %s, %s", request.stage, message.stop_reason, _tokens(message))
        if any(block.type == "tool_use" and not isinstance(block.input, dict) for block in message.content):
            return Reply([], MALFORMED)
        category = message.stop_details.category if message.stop_details else None
        return Reply(_blocks(message), message.stop_reason, category)

    def _explain(self, error: "APIStatusError", tier: Tier, begun: bool) -> Exception:
        status, provider = error.status_code, self.provider
        if status == 200 and error.type in BAD_REQUEST_EVENTS:
            status = 400
        said, retry_after = self._shown(_explanation(error)), _seconds(error.response.headers.get("retry-after"))
        if advice := self._advice_on_account(status, error.error_code or "", said):
            return AccountError(f"{provider.title} {advice}")
        if status == 429 or (error.type in RATE_LIMIT_EVENTS and not begun):
            limit = f"{provider.title} is at its rate limit for {self.name(tier)}: {ACCOUNT_ID.sub('…', said)}."
            return ModelRateLimitError(provider.title, limit, retry_after)
        if status in RETRIED_STATUSES or status >= 500:
            cause = f"HTTP {status}" if status != 200 else str(error.type or "an error in the stream")
            return TransientError(provider.title, cause, retry_after)
        if private := status in provider.private_refusals:
            log.warning("%s answered %d: %s.", provider.title, status, said)
        if private or status == 401:
            message = f"{provider.title} rejected {provider.credentials}. {provider.advice}"
        elif status == 404:
            model = provider.model_id(self.name(tier))
            message = f"{provider.title} does not know the model {model}. Check {MODEL_VARIABLES[tier]}."
        else:
            message = f"{provider.title} refused the request ({status}): {said}."
        # A 403 or 404 may concern one model alone, and only the review model is indispensable.
        if status == 401 or (status in (403, 404) and tier is Tier.REVIEW):
            return AccountError(message)
        return ModelError(message, general=status in (403, 404))

    def _advice_on_account(self, status: int, code: str, said: str) -> str | None:
        """Says what the operator has to mend, if the error is about the account.

        Most of these come as a plain 400, which only its words tell from a bad request.
        """
        words = said.lower()
        if code.endswith("spend_limit_reached") or (status == 400 and "api usage limits" in words):
            return f"has stopped at the account's spend limit: {said}."
        if status == 402 or (status == 400 and "credit balance" in words):
            return f"cannot bill the account: {said}."
        if WORKSPACE_HEADER in words or (
            status == 404 and self.settings.anthropic_workspace_id and "workspace" in words
        ):
            return (
                f"needs to know the key's workspace: {said}. "
                f"Set {self.settings.source_of('anthropic_workspace_id')} to the ID of one that the key "
                "may use, from Settings → Workspaces in the Claude Console."
            )
        return None

    def _not_signed_in(self, error: Exception) -> ModelError:
        """Logs why signing in failed, and returns an error without the cause, which can name files and accounts."""
        provider = self.provider
        log.warning("Signing in to %s failed: %s.", provider.title, self._shown(str(error)))
        return AccountError(f"There are no working credentials for {provider.title}. {provider.advice}")

    def _shown(self, text: str) -> str:
        return redact(text, self.settings.secrets)[:300].rstrip(".")


async def probe(settings: Settings, tier: Tier = Tier.REVIEW) -> str | None:
    """Returns None if the model answers; otherwise why not, and what to do about it."""
    impatient = {"model_timeout_seconds": PROBE_TIMEOUT_SECONDS, "rate_limit_seconds": PROBE_RATE_LIMIT_SECONDS}
    async with Claude(settings.model_copy(update=impatient)) as claude:
        try:
            await ping(claude, tier)
        except (ModelError, ModelRateLimitError) as error:
            return str(error)
        except TransientError as error:
            where = "the provider's variables"
            if settings.provider == "anthropic":
                where = "ANTHROPIC_BASE_URL" if "anthropic_base_url" in settings.model_fields_set else "any proxy"
            return f"{claude.name(tier)} did not answer: {error}. Try again, then check the network and {where}."
    return None


async def ping(model: Model, tier: Tier = Tier.REVIEW) -> None:
    """Sends the shortest of messages, and raises what `Model.send` does."""
    question = [{"role": "user", "content": prompts.render("probe")}]
    await model.send(Request("reply", tier, "low", [], [], question, PROBE_MAX_TOKENS), lambda tokens: None)


def _backoff_seconds(error: ModelRateLimitError, failures: int) -> float:
    """Returns as long a wait as the API asks for, or else exponential backoff with jitter."""
    if error.retry_after is not None:
        return max(error.retry_after, MIN_WAIT_SECONDS)
    return random.uniform(0.5, 1) * min(1 << failures, MAX_BACKOFF_SECONDS)


def _explanation(error: "APIStatusError") -> str:
    match error.body:
        case {"message": str(said)} | [{"error": {"message": str(said)}}]:  # as Bedrock and Vertex put it
            return said
    return str(error.api_message or error.message)


def _tokens(message: "Message") -> TokenCounts:
    usage = message.usage
    # An answer that breaks off is billed too, but its count comes only with the stop reason.
    arrived = 0 if message.stop_reason else len(str(_blocks(message))) // CHARACTERS_PER_TOKEN
    return TokenCounts(
        input=usage.input_tokens,
        cache_write=usage.cache_creation_input_tokens or 0,
        cache_read=usage.cache_read_input_tokens or 0,
        output=max(usage.output_tokens, arrived),
    )


def _blocks(message: "Message") -> list[Json]:
    """Returns the content as it is sent back: in valid Unicode, and without the fields of the SDK's stream helper."""
    blocks = (block.to_dict(warnings=False) for block in message.content)
    kept = [{key: it for key, it in block.items() if it is not None and key != "parsed_output"} for block in blocks]
    return list(json.loads(well_formed(json.dumps(kept, ensure_ascii=False))))


def _seconds(header: str | None) -> float | None:
    try:
        return max(0.0, float(header or ""))
    except ValueError:
        return None
