"""The checks that ask GitHub."""

from collections.abc import Callable
from contextlib import aclosing
from datetime import UTC, datetime
from functools import cached_property, wraps
from itertools import count as count_from

from bot.cli.doctor.github_findings import (
    about_clock,
    about_deliveries,
    about_grants,
    about_hook,
    about_installation,
    about_sign_in,
)
from bot.cli.doctor.results import Results, failed, ok, unchecked
from bot.domain.errors import InputError
from bot.github import deliveries
from bot.github.app import App
from bot.github.client import PAGE
from bot.github.errors import GitHubError, RateLimitedError, RefusedError
from bot.settings import Settings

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


class GitHubChecks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _app(self) -> App:
        if missing := self._settings.missing_app_settings:
            raise InputError(
                f"There is no GitHub App yet. Start `keeneye serve` and open its link, or set {', '.join(missing)}."
            )
        return App(self._settings)

    async def credentials(self) -> Results:
        try:
            app = (await self._app.ask("/app")).json()
        except RateLimitedError as error:
            yield unchecked(str(error))
        except RefusedError as error:
            yield failed(str(error), "Check KEENEYE_APP_ID, the private key, KEENEYE_GITHUB_API_URL and the clock.")
        except GitHubError as error:
            yield failed(str(error), "Check the network and KEENEYE_GITHUB_API_URL.")
        else:
            yield ok(f"{self._app.hosts.web} accepts the key of {app['slug']}.")
            for result in about_grants("The App", app, "Change that under Permissions & events in the App's settings."):
                yield result

    @_if_github_tells
    async def installations(self) -> Results:
        found = []
        for page in count_from(1):
            response = await self._app.ask("/app/installations", per_page=PAGE, page=page)
            found += response.json()
            if "next" not in response.links:
                break
        if not found:
            yield failed("The App is installed nowhere.", "Choose Install App in its settings on GitHub.")
        for installation in found:
            for result in about_installation(installation, self._settings):
                yield result

    @_if_github_tells
    async def webhook(self) -> Results:
        for result in about_hook((await self._app.ask("/app/hook/config")).json(), self._settings.public_url):
            yield result

    @_if_github_tells
    async def deliveries(self) -> Results:
        async with aclosing(deliveries.pages(self._app)) as pages:
            newest = await anext(pages)
        yield about_deliveries(newest.attempts)

    @_if_github_tells
    async def sign_in(self) -> Results:
        yield about_sign_in((await self._app.ask("/app")).json(), self._settings)

    @_if_github_tells
    async def clock(self) -> Results:
        began, theirs = datetime.now(UTC), await self._app.time()
        yield about_clock(began, theirs, datetime.now(UTC)) if theirs else unchecked("GitHub sent no date.")
