"""Checks that an address leads to this Keeneye: by an echo while there is no App, and afterwards by a signed ping."""

import asyncio
from dataclasses import dataclass
from typing import Any

import httpx

from bot.github.webhooks import signature_of
from bot.network import explain_connection_error, trusted_certificates
from bot.settings import Settings
from bot.web.webhook import IGNORED, WRONG_SIGNATURE

ECHO_PATH = "/setup/echo"
TIMEOUT_SECONDS = 8
_MAX_BYTES = 256
_PING = b"{}"


@dataclass(frozen=True)
class Unreached:
    cause: str
    other_secret: bool = False
    """A Keeneye answered, which holds another webhook secret."""


async def echo(url: str, expected: str) -> Unreached | None:
    """Returns why ECHO_PATH does not answer with `expected`, or None if it does."""
    return await _call("GET", url + ECHO_PATH, expected)


async def ping(url: str, settings: Settings) -> Unreached | None:
    """Sends a signed webhook that causes no work. Returns why it was not accepted, or None if it was."""
    signature = signature_of(_PING, settings.bare_webhook_secret)
    headers = {"X-GitHub-Event": "ping", "X-Hub-Signature-256": signature, "Content-Type": "application/json"}
    return await _call("POST", f"{url}/webhook", IGNORED, content=_PING, headers=headers)


async def _call(method: str, url: str, expected: str, **request: Any) -> Unreached | None:
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx.AsyncClient(timeout=None, verify=trusted_certificates()) as client,
            client.stream(method, url, **request) as response,
        ):
            text = (await anext(response.aiter_bytes(_MAX_BYTES), b"")).decode(errors="replace").strip()
    except TimeoutError:
        return Unreached(f"nothing answered within {TIMEOUT_SECONDS} seconds")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return Unreached((explain_connection_error(error) or "the connection failed").rstrip("."))
    if (response.status_code, text) == (200, expected):
        return None
    if text.startswith(WRONG_SIGNATURE):
        return Unreached("a Keeneye with another webhook secret answered", other_secret=True)
    return Unreached(f"something else answered, with HTTP {response.status_code}")
