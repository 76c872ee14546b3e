"""The checks that ask GitHub."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from functools import cached_property, wraps
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from bot.assets import command
from bot.cli.doctor.github_findings import (
    about_clock,
    about_deliveries,
    about_grants,
    about_hook,
    about_installation,
    about_public_url,
    about_sign_in,
)
from bot.cli.doctor.results import Results, failed, ok, unchecked
from bot.domain.errors import InputError
from bot.github import deliveries, registration
from bot.github.app import App
from bot.github.client import Json
from bot.github.deliveries import Attempt
from bot.github.errors import GitHubError, RateLimitedError, RefusedError
from bot.github.registration import Profile
from bot.settings import Settings
from bot.web.public_url import Miss, ping

_T = TypeVar("_T")
_Check = Callable[["GitHubChecks"], Results]


def _if_github_tells(check: _Check) -> _Check:
    """Bad credentials are reported once, by their own check, and an older Enterprise Server may lack a route."""

    @wraps(check)
    async def guarded(self: "GitHubChecks") -> Results:
        try:
            async for result in check(self):
                yield result
        except InputError:
            yield unchecked("it needs the App's credentials.")
        except GitHubError as error:
            yield unchecked(str(error))

    return guarded


def _shared(ask: Callable[["GitHubChecks"], Coroutine[Any, Any, _T]]) -> Callable[["GitHubChecks"], Awaitable[_T]]:
    """Asks once for all the checks that need the answer. One that runs out of time does not cancel it for the rest."""

    async def once(self: "GitHubChecks") -> _T:
        if ask not in self.answers:
            self.answers[ask] = asyncio.create_task(ask(self))
        return cast(_T, await asyncio.shield(self.answers[ask]))

    return once


class GitHubChecks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.answers: dict[object, asyncio.Task[Any]] = {}

    @cached_property
    def _app(self) -> App:
        if missing := self._settings.missing_app_settings:
            raise InputError(
                f"There is no GitHub App yet. Start `{command('serve')}` and open its link, "
                f"or set {', '.join(missing)}."
            )
        return App(self._settings)

    async def credentials(self) -> Results:
        try:
            app = Profile.model_validate((await self._app.ask("/app")).json())
        except RateLimitedError as error:
            yield unchecked(str(error))
        except RefusedError as error:
            yield failed(str(error), self._app.advice)
        except GitHubError as error:
            yield failed(str(error), f"Check that this machine can reach {self._app.hosts.web}.")
        else:
            yield ok(f"{self._app.hosts.web} accepts the key of {app.slug}.")
            page = registration.settings_page(self._app.hosts, app)
            for result in about_grants("The App", app, f"Change that under Permissions & events at {page}"):
                yield result

    @_if_github_tells
    async def installations(self) -> Results:
        if not (found := await registration.installations(self._app)):
            page = registration.install_page(self._app.hosts, await registration.profile(self._app))
            yield failed("The App is installed nowhere.", f"Install it at {page}")
        for installation in found:
            for result in about_installation(installation, self._settings):
                yield result

    @_if_github_tells
    async def webhook(self) -> Results:
        hook = await self._hook()
        for result in about_hook(hook, self._settings.public_url, await self._moved_to()):
            yield result

    async def public_url(self) -> Results:
        if self._settings.missing_app_settings or not self._settings.public_url:
            yield unchecked("there is none." if not self._settings.public_url else "there is no App yet.")
            return
        miss, github_arrives = await self._public_ping(), True
        with suppress(GitHubError, InputError):
            github_arrives = bool(attempts := await self._attempts()) and attempts[0].succeeded
        yield about_public_url(miss, await self._moved_to(), github_arrives, self._settings)

    @_if_github_tells
    async def deliveries(self) -> Results:
        yield about_deliveries(await self._attempts(), self._settings)

    @_if_github_tells
    async def sign_in(self) -> Results:
        yield about_sign_in(await registration.profile(self._app), self._settings)

    @_if_github_tells
    async def clock(self) -> Results:
        began, theirs = datetime.now(UTC), await self._app.time()
        yield about_clock(began, theirs, datetime.now(UTC)) if theirs else unchecked("GitHub sent no date.")

    @_shared
    async def _hook(self) -> Json:
        return dict((await self._app.ask("/app/hook/config")).json())

    @_shared
    async def _attempts(self) -> list[Attempt]:
        async with aclosing(deliveries.pages(self._app)) as pages:
            return [each for each in (await anext(pages)).attempts if not each.came_before_setup]

    @_shared
    async def _public_ping(self) -> Miss | None:
        return await ping(self._settings.public_url or "", self._settings)

    @_shared
    async def _moved_to(self) -> str | None:
        """The address to which GitHub delivers, if the public URL is dead and that one is not."""
        if not self._settings.public_url or not await self._public_ping():
            return None
        try:
            parts = urlsplit((await self._hook()).get("url") or "")
        except (GitHubError, InputError):
            return None
        address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if parts.path != "/webhook" or address.lower() == self._settings.public_url.lower():
            return None
        with suppress(GitHubError):  # some networks cannot call their own address, and then only GitHub can tell
            arrived = [each for each in (await self._attempts())[:1] if each.succeeded]
            if arrived and await deliveries.url_of(self._app, arrived[0].id) == f"{address}/webhook":
                return address
        return None if await ping(address, self._settings) else address
