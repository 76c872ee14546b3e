"""The Anthropic Messages API as a Model."""

import asyncio
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from bot.domain.redaction import redact
from bot.domain.report import Interruption, Tokens
from bot.llm.model import MALFORMED, Json, ModelError, PassingFault, Reply, Request, Tier
from bot.settings import Settings

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic
    from anthropic.types import Message

log = logging.getLogger(__name__)

# A 200 is an error event in a stream that had already opened.
RETRIED_STATUSES = (200, 408, 409, 429)
MODEL_VARIABLES = {Tier.REVIEW: "KEENEYE_REVIEW_MODEL", Tier.META: "KEENEYE_META_MODEL"}
CHARACTERS_PER_TOKEN = 3
NO_KEY = "No model was asked, because ANTHROPIC_API_KEY is not set."


@dataclass
class Claude:
    settings: Settings
    _client: "AsyncAnthropic | None" = None
    _connecting: asyncio.Lock = field(default_factory=asyncio.Lock)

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
            raise PassingFault("the connection failed") from error

    async def connect(self) -> "AsyncAnthropic":
        if (key := self.settings.anthropic_api_key) is None:
            raise ModelError(NO_KEY, general=True)
        async with self._connecting:
            self._client = self._client or await asyncio.to_thread(self._build_client, key.get_secret_value())
        return self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _build_client(self, api_key: str) -> "AsyncAnthropic":
        from anthropic import AsyncAnthropic

        # Retries are the caller's: each must be paid for, and the SDK would obey a wait of any length.
        return AsyncAnthropic(api_key=api_key, base_url=self.settings.anthropic_base_url, max_retries=0)

    async def _stream(self, client: "AsyncAnthropic", request: Request, on_usage: Callable[[Tokens], None]) -> Reply:
        message = None
        async with client.messages.stream(
            model=self.name(request.tier),
            max_tokens=request.max_tokens,
            output_config={"effort": request.thinking},
            tools=cast(Any, request.tools),
            system=cast(Any, request.system),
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
            raise PassingFault("the answer broke off")
        log.debug("%s: %s, %s", request.stage, message.stop_reason, _tokens(message))
        if any(block.type == "tool_use" and not isinstance(block.input, dict) for block in message.content):
            return Reply([], MALFORMED)
        return Reply(_blocks(message), message.stop_reason)

    def _explain(self, error: "APIStatusError", tier: Tier) -> Exception:
        status = error.status_code
        if status in RETRIED_STATUSES or status >= 500:
            cause = f"HTTP {status}" if status != 200 else str(error.type or "an error in the stream")
            return PassingFault(cause, _seconds(error.response.headers.get("retry-after")))
        if status == 401:
            return ModelError("The Anthropic API rejected the key. Check ANTHROPIC_API_KEY.", general=True)
        if status == 404:
            return ModelError(
                f"The Anthropic API does not know the model {self.name(tier)}. Check {MODEL_VARIABLES[tier]}.",
                general=True,
            )
        said = redact(str(error.api_message or error.message), self.settings.secrets)[:300].rstrip(".")
        return ModelError(f"The Anthropic API refused the request ({status}): {said}.", general=status in (402, 403))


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
    return list(json.loads(json.dumps(kept, ensure_ascii=False).encode(errors="replace")))


def _seconds(header: str | None) -> float | None:
    try:
        return max(0.0, float(header or ""))
    except ValueError:
        return None
