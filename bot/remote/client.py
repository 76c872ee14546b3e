"""The routes of a Keeneye server."""

import re
import time
from collections.abc import Sequence
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from bot.domain.errors import InputError
from bot.domain.events import Event, storable
from bot.domain.redaction import redact
from bot.learning.learned import MAX_EXAMPLES, Calibration
from bot.learning.lessons import LessonList, LessonSummary
from bot.learning.stats import Stats
from bot.network import explain_connection_error, trusted_certificates
from bot.settings import is_loopback

_TIMEOUT = httpx.Timeout(30, connect=5)
_MAX_ERROR_CHARS = 300
MAX_RETRY_AFTER_SECONDS = 5
MAX_RETRIES = 3
_Answer = TypeVar("_Answer", bound=BaseModel)


class ServerError(Exception):
    """The server is down, or is not a Keeneye server. A later try may work."""


class KeyRefusedError(ServerError):
    """The server refuses the key for this team. Another team's request may still work."""


class BatchRefusedError(ServerError):
    """The server refuses a batch, and always will."""


def address(url: str) -> str:
    """Checks a server's address and returns it in one spelling, since waiting batches are matched to it."""
    example = "Give --server an address such as https://keeneye.example.com."
    try:
        parts = httpx.URL(url.strip())
        host = parts.host
    except (httpx.InvalidURL, UnicodeError):
        raise InputError(example) from None
    if parts.userinfo:
        raise InputError("--server takes no user or password. Put the key in KEENEYE_API_KEY.")
    if parts.scheme not in ("http", "https") or not host or parts.query or parts.fragment:
        raise InputError(example)
    if parts.port is not None and not 0 < parts.port < 2**16:
        raise InputError(example)
    if parts.scheme == "http" and not is_loopback(host):
        raise InputError(f"Plain HTTP would show the key to anyone on the way to {host}. Use https:// in --server.")
    return str(parts).rstrip("/")


class ServerClient:
    def __init__(self, url: str, key: str) -> None:
        self.url = address(url)
        self._key = key
        if not self._key:
            raise InputError(f"Set KEENEYE_API_KEY to the team's key for {self.url}. `keeneye keys` makes one there.")
        if not re.fullmatch(r"[ -~]+", self._key):
            raise InputError("KEENEYE_API_KEY holds a line break or a character that no key has. Copy it again.")

    def calibration(self, team: str) -> Calibration:
        path = f"/v1/calibration/{quote(team)}"
        response = self._request("GET", path, team, params={"limit": MAX_EXAMPLES})
        return self._read(response, Calibration)

    def lessons(self, team: str) -> LessonList:
        """Returns the team's lessons. A server from before there were lessons has none."""
        response = self._request("GET", f"/v1/lessons/{quote(team)}", team)
        return LessonList() if response.status_code == 404 else self._read(response, LessonList)

    def switch_lesson(self, team: str, lesson_id: str, off: bool) -> LessonSummary | None:
        """Switches a lesson off or on, and returns it. None if the team has no such lesson."""
        response = self._request(
            "PATCH", f"/v1/lessons/{quote(team)}", team, json={"id": storable(lesson_id), "off": off}
        )
        return None if response.status_code in (404, 422) else self._read(response, LessonSummary)

    def stats(self, team: str) -> Stats:
        response = self._request("GET", f"/v1/stats/{quote(team)}", team)
        if response.status_code == 404:
            raise ServerError(f"{self.url} gives no statistics. Check --server, or upgrade Keeneye there.")
        return self._read(response, Stats)

    def upload(self, team: str, events: Sequence[Event]) -> None:
        batch = {"team_id": team, "events": [event.model_dump(mode="json") for event in events]}
        response = self._request("POST", "/v1/events/batch", team, json=batch)
        if response.status_code in (400, 413, 422):
            complaint = " ".join(redact(response.text, [self._key]).split())[:_MAX_ERROR_CHARS]
            raise BatchRefusedError(f"{self.url} refused it with {response.status_code}: {complaint}")
        if response.status_code != 202:  # a proxy's sign-in page is a 200
            raise self._unexpected(response)

    def _read(self, response: httpx.Response, form: type[_Answer]) -> _Answer:
        if response.status_code != 200:
            raise self._unexpected(response)
        try:
            return form.model_validate_json(response.content)
        except ValidationError:
            raise ServerError(f"{self.url} answered, but not as a Keeneye server does. Check --server.") from None

    def _request(self, method: str, path: str, team: str, **content: Any) -> httpx.Response:
        """Sends a request, and sits out a short Retry-After, so that a large import keeps to the server's pace."""
        response = self._send(method, path, team, **content)
        for _ in range(MAX_RETRIES):
            asked = re.fullmatch("[0-9]{1,9}", response.headers.get("retry-after", ""))
            if response.status_code != 429 or not asked or int(asked[0]) > MAX_RETRY_AFTER_SECONDS:
                break
            time.sleep(int(asked[0]))
            response = self._send(method, path, team, **content)
        return response

    def _send(self, method: str, path: str, team: str, **content: Any) -> httpx.Response:
        try:
            response = httpx.request(
                method,
                self.url + path,
                headers={"Authorization": f"Bearer {self._key}"},
                timeout=_TIMEOUT,
                follow_redirects=False,
                verify=trusted_certificates(),
                trust_env=self.url.startswith("https:"),  # plain HTTP must not leave this machine for a proxy
                **content,
            )
        except httpx.HTTPError as error:
            cause = explain_connection_error(error) or f"{str(error) or type(error).__name__}."
            raise ServerError(f"{self.url} cannot be reached: {cause}") from error
        if response.status_code in (401, 403):
            raise KeyRefusedError(f"{self.url} does not accept KEENEYE_API_KEY for {team}. Check the key and --team.")
        return response

    def _unexpected(self, response: httpx.Response) -> ServerError:
        status = response.status_code
        if 300 <= status < 400:
            return ServerError(f"{self.url} redirects, and the key never follows. Give --server the final address.")
        return ServerError(
            f"{self.url} answered {status}.{'' if status >= 500 or status == 429 else ' Check --server.'}"
        )
