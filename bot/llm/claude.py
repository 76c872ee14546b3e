"""The Messages API, at Anthropic or in a cloud, as a Model."""

import asyncio
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, cast

from bot.domain.errors import InputError
from bot.domain.redaction import redact
from bot.domain.report import Interruption, Tokens
from bot.domain.text import well_formed
from bot.llm.model import MALFORMED, Json, ModelError, PassingFault, Reply, Request, Tier
from bot.llm.providers import WORKSPACE_HEADER, Client, Provider, provider_of, why_no_model
from bot.network import connection_trouble, trusted_certificates
from bot.settings import Settings

if TYPE_CHECKING:
    from anthropic import APIStatusError
    from anthropic.types import Message

log = logging.getLogger(__name__)

# A 200 is an error event in a stream that had already opened.
RETRIED_STATUSES = (200, 408, 409, 429)
BAD_REQUEST_EVENTS = ("invalid_request_error", "validationException")  # the second is Bedrock's
MODEL_VARIABLES = {Tier.REVIEW: "KEENEYE_REVIEW_MODEL", Tier.META: "KEENEYE_META_MODEL"}
CHARACTERS_PER_TOKEN = 3


@dataclass
class Claude:
    """Use it in `async with`. It connects when it is first asked."""

    settings: Settings
    _client: "Client | None" = None
    _connecting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._client:
            await self._client.close()

    @property
    def provider(self) -> Provider:
        return provider_of(self.settings)

    def name(self, tier: Tier) -> str:
        return self.settings.review_model if tier is Tier.REVIEW else self.settings.meta_model

    async def send(self, request: Request, on_usage: Callable[[Tokens], None]) -> Reply:
        client = await self.connect()
        from anthropic import APIConnectionError, APIStatusError

        try:
            # The SDK's own timeout is for one read, and pings reset it.
            async with asyncio.timeout(self.settings.model_timeout_seconds):
                return await self._stream(client, request, on_usage)
        except TimeoutError:
            raise ModelError(
                f"The model did not finish answering within {self.settings.model_timeout_seconds:g} seconds.",
                interruption=Interruption.OUTAGE,
            ) from None
        except APIStatusError as error:
            raise self._explain(error, request.tier) from error
        except APIConnectionError as error:
            if trouble := connection_trouble(error):
                message = f"{self.provider.title} cannot be reached: {trouble}"
                raise ModelError(message, interruption=Interruption.OUTAGE) from error
            raise PassingFault(self.provider.title, "the connection failed") from error
        except self.provider.credential_errors() as error:
            raise self._not_signed_in(error) from error

    async def connect(self) -> Client:
        async with self._connecting:
            self._client = self._client or await asyncio.to_thread(self._build_client)
        return self._client

    def _build_client(self) -> Client:
        if reason := why_no_model(self.settings):
            raise ModelError(reason, general=True)
        try:
            trusted_certificates()  # the SDK reads the same variables
            return self.provider.client()
        except InputError as error:
            raise ModelError(str(error), general=True) from error
        except self.provider.credential_errors() as error:
            raise self._not_signed_in(error) from error

    async def _stream(self, client: Client, request: Request, on_usage: Callable[[Tokens], None]) -> Reply:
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
            raise PassingFault(self.provider.title, "the answer broke off")
        log.debug("%s: %s, %s", request.stage, message.stop_reason, _tokens(message))
        if any(block.type == "tool_use" and not isinstance(block.input, dict) for block in message.content):
            return Reply([], MALFORMED)
        return Reply(_blocks(message), message.stop_reason)

    def _explain(self, error: "APIStatusError", tier: Tier) -> Exception:
        status, provider = error.status_code, self.provider
        if status == 200 and error.type in BAD_REQUEST_EVENTS:
            status = 400
        said = self._shown(_explanation(error))
        if (error.error_code or "").endswith("spend_limit_reached"):  # a 429 that can last for the rest of the month
            return ModelError(f"{provider.title} has stopped at the account's spend limit: {said}.", general=True)
        if status in RETRIED_STATUSES or status >= 500:
            cause = f"HTTP {status}" if status != 200 else str(error.type or "an error in the stream")
            return PassingFault(provider.title, cause, _seconds(error.response.headers.get("retry-after")))
        if private := status in provider.private_refusals:
            log.warning("%s answered %d: %s.", provider.title, status, said)
        if private or status == 401:
            return ModelError(
                f"{provider.title} rejected {provider.credentials}. Check {provider.check}.", general=True
            )
        if WORKSPACE_HEADER in said or (self.settings.anthropic_workspace_id and "workspace" in said.lower()):
            return ModelError(
                f"{provider.title} needs to know the key's workspace: {said}. Set ANTHROPIC_WORKSPACE_ID to the ID "
                "of one that the key may use, from Settings → Workspaces in the Claude Console.",
                general=True,
            )
        if status == 404:
            model = provider.model_id(self.name(tier))
            return ModelError(
                f"{provider.title} does not know the model {model}. Check {MODEL_VARIABLES[tier]}.", general=True
            )
        return ModelError(f"{provider.title} refused the request ({status}): {said}.", general=status in (402, 403))

    def _not_signed_in(self, error: Exception) -> ModelError:
        """The cause can name files and accounts, so it goes only to the log."""
        provider = self.provider
        log.warning("Signing in to %s failed: %s.", provider.title, self._shown(str(error)))
        return ModelError(
            f"There are no working credentials for {provider.title}. Check {provider.check}.", general=True
        )

    def _shown(self, text: str) -> str:
        return redact(text, self.settings.secrets)[:300].rstrip(".")


def _explanation(error: "APIStatusError") -> str:
    match error.body:
        case {"message": str(said)} | [{"error": {"message": str(said)}}]:  # as Bedrock and Vertex put it
            return said
    return str(error.api_message or error.message)


def _tokens(message: "Message") -> Tokens:
    usage = message.usage
    # An answer that breaks off is billed too, but its count comes only with the stop reason.
    arrived = 0 if message.stop_reason else len(str(_blocks(message))) // CHARACTERS_PER_TOKEN
    return Tokens(
        input=usage.input_tokens,
        cache_write=usage.cache_creation_input_tokens or 0,
        cache_read=usage.cache_read_input_tokens or 0,
        output=max(usage.output_tokens, arrived),
    )


def _blocks(message: "Message") -> list[Json]:
    """As they are sent back: in valid Unicode, and without the fields that only the SDK's stream helper knows."""
    blocks = (block.to_dict(warnings=False) for block in message.content)
    kept = [{key: it for key, it in block.items() if it is not None and key != "parsed_output"} for block in blocks]
    return list(json.loads(well_formed(json.dumps(kept, ensure_ascii=False))))


def _seconds(header: str | None) -> float | None:
    try:
        return max(0.0, float(header or ""))
    except ValueError:
        return None
