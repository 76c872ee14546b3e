"""The checks that ask GitHub, and what its answers say about the App."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from functools import cache, cached_property, wraps
from typing import Any, TypeVar
from urllib.parse import urlsplit

from bot.assets import command
from bot.cli.doctor.results import Diagnoses, Diagnosis, failed, ok, unchecked, warning
from bot.domain.errors import InputError
from bot.github import deliveries, registration
from bot.github.app import App
from bot.github.client import Json
from bot.github.deliveries import DeliveryAttempt
from bot.github.errors import GitHubError, RateLimitedError, RefusedError
from bot.github.hosts import Hosts
from bot.github.registration import AppProfile, Grants, Installed, settings_page
from bot.settings import Settings
from bot.web.public_url import Unreached, ping

NOTICEABLE_DRIFT_SECONDS = 10
FATAL_DRIFT_SECONDS = 60  # the App's tokens are dated back by this much

_UNREACHED = "Check that the server is running, and that the webhook's address leads to it from GitHub."
_DELIVERY_FIXES = {
    400: "Set the webhook's content type to JSON, and check that no proxy changes the body.",
    401: "The App's webhook secret on GitHub must equal {secret}.",
    413: "Let the proxy pass bodies of up to 25 MB.",
    503: "The server is down, has no App or cannot reach its database. See its log.",
}

_T = TypeVar("_T")
_Check = Callable[["GitHubChecks"], Diagnoses]


def _unchecked_on_error(check: _Check) -> _Check:
    """Makes a check report "unchecked" when GitHub cannot be asked.

    Bad credentials are reported once, by their own check, and an older Enterprise Server may lack a route.
    """

    @wraps(check)
    async def guarded(self: "GitHubChecks") -> Diagnoses:
        try:
            async for result in check(self):
                yield result
        except InputError:
            yield unchecked("it needs the App's credentials.")
        except GitHubError as error:
            yield unchecked(str(error))

    return guarded


def _asked_once(ask: Callable[["GitHubChecks"], Coroutine[Any, Any, _T]]) -> Callable[["GitHubChecks"], Awaitable[_T]]:
    """Asks once for all the checks that need the answer. One that runs out of time does not cancel it for the rest."""

    start = cache(lambda self: asyncio.create_task(ask(self)))
    return lambda self: asyncio.shield(start(self))


class GitHubChecks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _app(self) -> App:
        if missing := self._settings.missing_app_settings:
            raise InputError(
                f"There is no GitHub App yet. Start `{command('serve')}` and open its link, "
                f"or set {', '.join(missing)}."
            )
        return App(self._settings)

    async def credentials(self) -> Diagnoses:
        try:
            app = AppProfile.model_validate((await self._app.get_once("/app")).json())
        except RateLimitedError as error:
            yield unchecked(str(error))
        except RefusedError as error:
            yield failed(str(error), self._app.advice)
        except GitHubError as error:
            yield failed(str(error), f"Check that this machine can reach {self._app.hosts.web}.")
        else:
            yield ok(f"{self._app.hosts.web} accepts the key of {app.slug}.")
            page = registration.settings_page(self._app.hosts, app)
            for result in _about_grants("The App", app, f"Change that under Permissions & events at {page}"):
                yield result

    @_unchecked_on_error
    async def installations(self) -> Diagnoses:
        if not (found := await registration.installations(self._app)):
            page = registration.install_page(self._app.hosts, await registration.profile(self._app))
            yield failed("The App is installed nowhere.", f"Install it at {page}")
        for installation in found:
            for result in _about_installation(installation, self._settings):
                yield result

    @_unchecked_on_error
    async def webhook(self) -> Diagnoses:
        hook = await self._hook()
        for result in _about_hook(hook, self._settings.public_url, await self._moved_to()):
            yield result

    async def public_url(self) -> Diagnoses:
        if self._settings.missing_app_settings or not self._settings.public_url:
            yield unchecked("there is none." if not self._settings.public_url else "there is no App yet.")
            return
        unreached, github_arrives = await self._public_ping(), True
        with suppress(GitHubError, InputError):
            github_arrives = bool(attempts := await self._attempts()) and attempts[0].succeeded
        yield _about_public_url(unreached, await self._moved_to(), github_arrives, self._settings)

    @_unchecked_on_error
    async def deliveries(self) -> Diagnoses:
        yield _about_deliveries(await self._attempts(), self._settings)

    @_unchecked_on_error
    async def sign_in(self) -> Diagnoses:
        yield _about_sign_in(await registration.profile(self._app), self._settings)

    @_unchecked_on_error
    async def clock(self) -> Diagnoses:
        began, theirs = datetime.now(UTC), await self._app.time()
        yield about_clock(began, theirs, datetime.now(UTC)) if theirs else unchecked("GitHub sent no date.")

    @_asked_once
    async def _hook(self) -> Json:
        return dict((await self._app.get_once("/app/hook/config")).json())

    @_asked_once
    async def _attempts(self) -> list[DeliveryAttempt]:
        async with aclosing(deliveries.pages(self._app)) as pages:
            return [each for each in (await anext(pages)).attempts if not each.came_before_setup]

    @_asked_once
    async def _public_ping(self) -> Unreached | None:
        return await ping(self._settings.public_url or "", self._settings)

    @_asked_once
    async def _moved_to(self) -> str | None:
        """Returns the address to which GitHub delivers, if the public URL is dead and that one is not."""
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


def _about_grants(who: str, grants: Grants, fix: str) -> Iterator[Diagnosis]:
    if permissions := grants.missing_permissions:
        yield failed(f"{who} lacks {', '.join(permissions)}.", fix)
    if events := grants.missing_events:
        yield failed(f"{who} is not subscribed to {', '.join(events)}.", fix)


def _about_installation(installation: Installed, settings: Settings) -> list[Diagnosis]:
    owner, page = installation.owner, installation.html_url or "the installation's settings"
    if not settings.allows(owner):
        return [warning(f"{owner} is ignored.", "Add it to KEENEYE_ALLOWED_OWNERS, or uninstall the App there.")]
    if installation.suspended_at:
        return [warning(f"{owner} is suspended, so nothing is reviewed there.", f"Unsuspend it at {page}")]
    problems = list(_about_grants(owner, installation, f"Once the App asks for it, accept the request at {page}"))
    return problems or [ok(f"{owner} has every permission and event.")]


def _about_hook(hook: Json, public_url: str | None, moved_to: str | None) -> list[Diagnosis]:
    """Judges the webhook's settings. `moved_to` is an address that works, where the public URL no longer does."""
    wanted, where = f"{moved_to or public_url or 'https://HOST'}/webhook", "in the App's settings"
    if not hook.get("url"):
        return [failed("The App has no webhook address.", f"Set it to {wanted} {where}.")]
    parts = urlsplit(hook["url"])
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    problems = []
    if url.lower() != wanted.lower() if public_url else not parts.path.endswith("/webhook"):
        # A relay's path is all that guards it, so the path is not shown.
        detail = f"GitHub delivers to an address on {parts.hostname} that is not {wanted}."
        problems.append(warning(detail, "Unless a relay forwards it, give GitHub and Keeneye the address that works."))
    if hook.get("content_type") != "json":
        problems.append(failed("Payloads are not sent as JSON.", 'Set content_type to "json": PATCH /app/hook/config.'))
    if parts.scheme != "https" or str(hook.get("insecure_ssl")) == "1":
        problems.append(warning("Payloads are sent without verified TLS.", f"Use https and SSL verification {where}."))
    return problems or [ok(f"GitHub delivers to {url}.")]


def _about_public_url(
    unreached: Unreached | None, moved_to: str | None, github_arrives: bool, settings: Settings
) -> Diagnosis:
    """Judges the ping to the public URL.

    Some networks cannot call their own address, so no answer is only a warning while GitHub's deliveries arrive.
    """
    url, source = settings.public_url, settings.source_of("public_url")
    if not unreached:
        return ok(f"{url} leads to the server, which has this webhook secret.")
    detail = f"{url} does not lead to the server: {unreached.cause}."
    if moved_to:
        return failed(f"{detail} GitHub delivers to {moved_to}, which does.", f"Set {source} to {moved_to}")
    if unreached.other_secret:
        secret = settings.source_of("webhook_secret")
        return failed(f"The server at {url} has another webhook secret.", f"If you changed {secret}, restart it.")
    fix = f"Start the server and its tunnel or proxy. If the address has changed, correct {source}."
    if github_arrives:
        return warning(detail, f"{fix} Ignore this if it works from outside your network.")
    return failed(detail, fix)


def _about_sign_in(app: AppProfile, settings: Settings) -> Diagnosis:
    """Judges the settings for signing in. GitHub tells an App its client id, but not its secret or callback URLs."""
    page = settings_page(Hosts(settings.github_api_url), app)
    values = {
        "client_id": app.client_id or "its Client ID",
        "client_secret": "that secret",
        "public_url": "https://HOST",
    }
    if missing := [f"{settings.source_of(name)} to {values[name]}" for name in settings.missing_sign_in_settings]:
        restart = " and restart the server" if any(each.startswith("KEENEYE_") for each in missing) else ""
        return warning(
            "Nobody can sign in with GitHub, so the dashboard opens only with the admin token.",
            f"At {page} add the callback URL {settings.callback_url} and generate a client secret. "
            f"Then set {', '.join(missing)}{restart}.",
        )
    if app.client_id and app.client_id != settings.client_id:
        fix = f"Set {settings.source_of('client_id')} to {app.client_id}, with a secret from {page}"
        return failed("The client ID is not this App's.", fix)
    return ok(f"It is set up. The App must list the callback URL {settings.callback_url}")


def _about_deliveries(attempts: Sequence[DeliveryAttempt], settings: Settings) -> Diagnosis:
    """Judges the recent deliveries. Only a failure of the newest shows that something is still wrong."""
    failures = [attempt for attempt in attempts if not attempt.succeeded]
    if not attempts:
        return warning("GitHub has sent nothing lately.", "Open a pull request, and check that the webhook is Active.")
    if not failures:
        return ok(f"None of the last {len(attempts)} failed.")
    last = failures[0]
    detail = f"{len(failures)} of the last {len(attempts)} failed, most recently on "
    detail += f"{last.delivered_at:%Y-%m-%d at %H:%M %Z} ({last.status})."
    if attempts[0].succeeded:
        return warning(f"{detail} The newest arrived.", "Nothing, unless it goes on: a worker replays what was missed.")
    fix = _DELIVERY_FIXES.get(last.status_code, _UNREACHED).format(secret=settings.source_of("webhook_secret"))
    return failed(detail, f"{fix} To test it, redeliver one from the App's Advanced tab.")


def about_clock(asked: datetime, theirs: datetime, answered: datetime) -> Diagnosis:
    """Judges the clock's drift. GitHub read its own between `asked` and `answered`, so a slow answer is no drift."""
    ahead, behind = (asked - theirs).total_seconds(), (theirs - answered).total_seconds()
    drift = max(ahead, behind)
    if drift < NOTICEABLE_DRIFT_SECONDS:
        return ok("It agrees with GitHub's.")
    detail = f"It is {drift:,.0f} s {'ahead of' if ahead > 0 else 'behind'} GitHub's."
    fix = "Turn on time synchronisation (NTP). GitHub rejects the App's key when the clock is a minute off."
    return failed(detail, fix) if drift >= FATAL_DRIFT_SECONDS else warning(detail, fix)
