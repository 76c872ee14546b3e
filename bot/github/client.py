"""Sends requests to GitHub through githubkit: reads are retried, and writes only if they were refused.

Parts of GitHub may refuse a token for some seconds after it was minted, so such a refusal is waited out.
"""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, Self, TypeVar

import httpx
from githubkit import GitHub, Response
from githubkit.auth import BaseAuthStrategy, UnauthAuthStrategy
from githubkit.cache import MemCacheStrategy
from githubkit.exception import GitHubException, RequestFailed

from bot.changes.fetch import FetchDeniedError
from bot.domain.redaction import redact
from bot.github.errors import (
    RateLimitedError,
    RefusedError,
    RequestStoppedError,
    UnavailableError,
    seconds_until_allowed,
    translate,
)
from bot.github.hosts import Hosts
from bot.github.payloads import Repo
from bot.network import trusted_certificates

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_AGES = (1 / 10, 1 / 3, 1)  # as shares of the lag: by default at 3, 10 and 30 s, as GitHub's support advises
LAG_STATUSES = (401, 403, 404)

Json = dict[str, Any]
TIMEOUT_SECONDS = 20  # GitHub itself gives up after 10
READ_RETRY_SECONDS = (0.5, 2)
PAGE_SIZE = 100
_REDACTED_FIELDS = ("body", "title", "summary", "text", "message")
_MARKER = re.compile(r"(?=<!-- keeneye:\w+ [\w= -]+ -->\Z)")


@dataclass(frozen=True)
class Token:
    secret: str = field(repr=False)
    lag_seconds: float = 0
    """For how long after `minted_at` a refusal may mean nothing."""
    repositories: tuple[Repo, ...] = ()
    """Those that it was narrowed to, as they were when it was minted."""
    minted_at: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.minted_at

    @property
    def is_young(self) -> bool:
        return self.age < self.lag_seconds


class Credentials(Protocol):
    async def token(self) -> Token: ...

    def forget(self) -> bool:
        """Drops a token that GitHub has rejected. False if there is no other to be had."""
        ...


async def _do_nothing(_: object) -> None:
    pass


@dataclass(frozen=True)
class Client:
    github: GitHub[Any]
    hosts: Hosts
    credentials: Credentials | None = None
    secrets: Sequence[str] = ()
    before_write: Callable[[bool], Awaitable[None]] = _do_nothing
    """Told whether the write creates content. It may wait, or raise to stop the write."""
    on_rate_limit: Callable[[float], Awaitable[None]] = _do_nothing
    """Told how many seconds GitHub asks for. Not for GraphQL, whose own limit need not hold reviews back."""
    remaining: dict[str, int] = field(default_factory=dict)
    """What GitHub last said was left of each rate limit. An Enterprise Server may say nothing."""
    probe_path: str | None = None
    """See `expecting_refusals`."""

    def expecting_refusals(self, probe_path: str) -> Self:
        """Returns a client for requests to which 403 or 404 is an ordinary answer, and so is not waited out.

        `probe_path` is a path that the token can read. Once GitHub serves that, its refusal is believed. Another part
        of GitHub may still lag, so this is only for what Keeneye can do without.
        """
        return replace(self, probe_path=probe_path)

    async def token(self) -> Token:
        """Returns the present token. Its secret is empty for an anonymous client."""
        return await self.credentials.token() if self.credentials else Token("")

    async def get(self, path: str, **query: str | int) -> Any:
        return (await self.get_with_headers(path, **query)).json()

    async def get_with_headers(self, path: str, **query: str | int) -> httpx.Response:
        return (await self._read("GET", path, params=query)).raw_response

    async def pages(self, path: str, key: str | None = None, **query: str | int) -> AsyncIterator[Json]:
        """Yields every item of a list. Pages are asked for by number, so that no reply can send the token elsewhere."""
        page, more = 1, True
        while more:
            response = await self.get_with_headers(path, **(query | {"per_page": PAGE_SIZE, "page": page}))
            for item in response.json()[key] if key else response.json():
                yield item
            page, more = page + 1, "next" in response.links

    async def write(self, method: str, path: str, body: Json | None = None, *, content: bool = False) -> Any:
        """Sends a change, with credentials redacted from its text. `content` says that it creates a post."""
        await self.before_write(content)
        response = await self._request(method, path, json=self._redacted(body))
        return response.json() if response.content else None

    async def graphql(self, query: str, **variables: object) -> tuple[Json, list[Json]]:
        """Runs a query and returns its data and its errors, since GitHub often gives some of each."""
        if query.lstrip().startswith("mutation"):
            await self.before_write(False)
        response = await self._read("POST", self.hosts.graphql, json={"query": query, "variables": variables})
        answer = response.json()
        errors = answer.get("errors") or []
        if any(error.get("type") in ("RATE_LIMIT", "RATE_LIMITED") for error in errors):
            raise RateLimitedError(seconds_until_allowed(response.headers))
        return answer.get("data") or {}, errors

    def _redacted(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self._redacted(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item, key) for item in value]
        if key not in _REDACTED_FIELDS:
            return value
        text, *marker = _MARKER.split(value)  # it must stay whole, even if someone's secret is "keeneye"
        return redact(text, self.secrets) + "".join(marker)

    async def _read(self, method: str, path: str, **options: Any) -> Response[Any]:
        for seconds in READ_RETRY_SECONDS:
            try:
                return await self._request(method, path, **options)
            except UnavailableError:
                await asyncio.sleep(seconds)
        return await self._request(method, path, **options)

    async def _request(self, method: str, path: str, **options: Any) -> Response[Any]:
        try:
            return await self._with_token(await self.token(), method, path, **options)
        except RefusedError as error:
            if error.status == 401 and self.credentials and self.credentials.forget():
                return await self._with_token(await self.token(), method, path, **options)
            raise

    async def _with_token(self, token: Token, method: str, path: str, **options: Any) -> Response[Any]:
        send = partial(self._once, token, method, path, **options)
        if not (self.probe_path and token.is_young):
            return await retry_while_young(token, send)
        try:
            return await send()
        except RefusedError as error:
            if error.status not in LAG_STATUSES:
                raise
        await retry_while_young(token, partial(self._once, token, "GET", self.probe_path))
        return await send()

    async def _once(self, token: Token, method: str, path: str, **options: Any) -> Response[Any]:
        headers = {"Authorization": f"Bearer {token.secret}"} if token.secret else {}
        try:
            response = await self.github.arequest(method, path, headers=headers, **options)
        except GitHubException as error:
            if isinstance(error.__cause__, RequestStoppedError):
                raise error.__cause__ from None
            failure = translate(error, f"{method} {path}")
            if isinstance(error, RequestFailed):
                self._note_remaining(error.response.headers)
            if isinstance(failure, RateLimitedError) and path != self.hosts.graphql:
                await self.on_rate_limit(failure.seconds)
            raise failure from error
        self._note_remaining(response.headers)
        return response

    def _note_remaining(self, headers: httpx.Headers) -> None:
        resource, left = headers.get("x-ratelimit-resource", "core"), headers.get("x-ratelimit-remaining", "")
        if left.isdecimal():
            self.remaining[resource] = int(left)


@asynccontextmanager
async def connect(hosts: Hosts, before_send: Callable[[], None] = lambda: None) -> AsyncIterator[GitHub[Any]]:
    """Opens one pool of connections, for the length of a job.

    Unless a request is a GET, `before_send` is called just before its headers leave, and again before its body does.
    It may raise RequestStoppedError.
    """

    async def trace(event: str, _: object) -> None:
        if event.endswith(("send_request_headers.started", "send_request_body.started")):
            before_send()

    async def watch(request: httpx.Request) -> None:
        if request.method != "GET":
            request.extensions["trace"] = trace

    async with githubkit_client(hosts, UnauthAuthStrategy(), watch) as github:
        yield github


def githubkit_client(
    hosts: Hosts, auth: BaseAuthStrategy, on_request: Callable[[httpx.Request], Awaitable[None]] = _do_nothing
) -> GitHub[Any]:
    return GitHub(
        auth,
        base_url=f"{hosts.api}/",
        user_agent="keeneye",
        timeout=TIMEOUT_SECONDS,
        ssl_verify=trusted_certificates(),
        cache_strategy=MemCacheStrategy(),
        http_cache=False,
        async_event_hooks={"request": [on_request]},
        auto_retry=False,  # it would repeat a POST, and sleep through a rate limit
    )


async def retry_while_young(token: Token, attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeats an API call or a git fetch that GitHub refused while the token was young.

    `attempt` keeps the token, since a new one would be younger still. A refused write did not happen, so it may be one.
    """
    for retry_age in (share * token.lag_seconds for share in RETRY_AGES):
        if token.age >= retry_age:
            continue
        try:
            return await attempt()
        except (RefusedError, FetchDeniedError) as error:
            if isinstance(error, RefusedError) and error.status not in LAG_STATUSES:
                raise
        log.info("GitHub refused a token that is %.0f s old, and may not know it yet. Trying again.", token.age)
        await asyncio.sleep(retry_age - token.age)
    return await attempt()
