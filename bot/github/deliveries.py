"""GitHub's log of the webhooks that it sent to the App, or tried to."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx
from pydantic import AwareDatetime, BaseModel

from bot.github.app import App, server_time
from bot.github.client import PAGE_SIZE
from bot.github.payloads import Id

_LOG = "/app/hook/deliveries"


class DeliveryAttempt(BaseModel, frozen=True):
    id: Id
    guid: str
    """The event's id, which all attempts to deliver it share."""
    delivered_at: AwareDatetime
    redelivery: bool
    status: str
    status_code: int
    """0 if nothing answered. GitHub's own filter for failures leaves those out."""
    event: str
    action: str | None = None

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status_code < 300

    @property
    def came_before_setup(self) -> bool:
        """Whether it is the ping that a new App gets before its secret, and so always refuses."""
        return self.event == "ping" and self.status_code == 503


@dataclass(frozen=True)
class DeliveryPage:
    attempts: list[DeliveryAttempt]
    """The newest first."""
    read_at: datetime
    """By GitHub's clock, as the attempts' times are."""


async def pages(app: App) -> AsyncGenerator[DeliveryPage, None]:
    """Yields the log's pages, from the newest to the oldest."""
    query: dict[str, str | int] = {"per_page": PAGE_SIZE}
    while True:
        response = await app.client.get_with_headers(_LOG, **query)
        yield DeliveryPage(
            [DeliveryAttempt.model_validate(item) for item in response.json()],
            server_time(response) or datetime.now(UTC),
        )
        # Only the cursor is taken from the link, so that no reply can send the App's token elsewhere.
        cursor = httpx.URL(response.links.get("next", {}).get("url", "")).params.get("cursor")
        if not cursor or cursor == query.get("cursor"):
            return
        query["cursor"] = cursor


async def body_of(app: App, attempt_id: int) -> bytes:
    return json.dumps((await app.client.get(f"{_LOG}/{attempt_id}"))["request"]["payload"]).encode()


async def url_of(app: App, attempt_id: int) -> str:
    """Returns the address to which an attempt was sent."""
    return str((await app.client.get(f"{_LOG}/{attempt_id}")).get("url") or "")
