"""What the pipeline needs of a model. The SDK stays behind this, since importing it takes seconds."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, Protocol

from bot.domain.report import Interruption, TokenCounts

Json = dict[str, Any]
Thinking = Literal["low", "medium", "high"]

# Stop reasons after which another try may do better.
CUT_OFF = "max_tokens"
MALFORMED = "schema_enforcement_failed"
# A safety filter's. The same model would stop again.
REFUSAL = "refusal"


class Tier(StrEnum):
    REVIEW = "review"
    META = "meta"
    FALLBACK = "fallback"
    """For what the others refuse. Its name is empty unless the operator gave one."""


@dataclass(frozen=True)
class Request:
    stage: str
    tier: Tier
    thinking: Thinking
    tools: Sequence[Json]
    system: Sequence[Json]
    messages: Sequence[Json]
    max_tokens: int

    @property
    def size(self) -> int:
        """Its size in bytes."""
        return len(json.dumps([self.tools, self.system, self.messages], ensure_ascii=False).encode(errors="replace"))


@dataclass(frozen=True)
class Reply:
    content: list[Json]
    stop_reason: str
    refusal_category: str | None = None

    def as_messages(self) -> list[Json]:
        """Returns it for the next request, without blank text or a turn of only thinking, which the API refuses."""
        said = [block for block in self.content if block["type"] != "text" or block["text"].strip()]
        spoke = any(block["type"] in ("text", "tool_use") for block in said)
        return [{"role": "assistant", "content": said}] if spoke else []


class ModelError(Exception):
    """A conversation could not be finished. The message is a sentence that can be shown on a pull request."""

    def __init__(self, message: str, *, general: bool = False, interruption: Interruption | None = None) -> None:
        super().__init__(message)
        self.interruption = interruption
        self.general = general or interruption is not None
        """Whether any other request would fail too."""


class AccountError(ModelError):
    """No review can be made until the operator mends the key, the credit or a setting."""

    def __init__(self, message: str) -> None:
        super().__init__(message, general=True)


class ModelTimeoutError(ModelError):
    """One answer took longer than the operator allows."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"The model did not finish answering within {seconds:g} seconds.", interruption=Interruption.OUTAGE
        )


class RefusalError(ModelError):
    """A safety filter stopped the answer."""

    def __init__(self, category: str | None, tier: Tier) -> None:
        self.label = f"safety category: {category}" if category else "for safety, with no category"
        fallback = (
            "The fallback model was tried too."
            if tier is Tier.FALLBACK
            else "KEENEYE_FALLBACK_MODEL can name another model to try."
        )
        super().__init__(f"The model declined to answer ({self.label}), which harmless code can cause. {fallback}")


class TransientError(Exception):
    """One attempt failed in a way that another may not."""

    def __init__(self, service: str, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.service = service
        self.retry_after = retry_after


class ModelRateLimitError(TransientError):
    """The request was turned away, at no cost. The message is a sentence that can be shown on a pull request."""


class Model(Protocol):
    def name(self, tier: Tier) -> str: ...

    async def send(self, request: Request, on_usage: Callable[[TokenCounts], None]) -> Reply:
        """Makes one attempt, once the rate limit allows it.

        `on_usage` hears the running total, first when the reply begins.
        """
        ...
