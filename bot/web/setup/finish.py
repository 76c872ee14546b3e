"""The end of set-up: signs the admin in, leads to the App's install page, and records its repositories.

Where set-up cannot go on, `stop_page` says what to do.
"""

import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bot.domain.tasks import Access, AccessChanged, MaintenanceTask, RepositoryRef
from bot.settings import Settings
from bot.store import deliveries, queue, repositories
from bot.store.database import DATABASE_ERRORS, Database
from bot.web.dashboard.request import redirect
from bot.web.dashboard.session import Authenticator, SessionData, admin_issuer, sign_in
from bot.web.pages import page
from bot.web.setup.folder import SetupFolder

if TYPE_CHECKING:
    from bot.github.app import App
    from bot.github.registration import Installed

log = logging.getLogger(__name__)

BROWSER_COOKIE = "keeneye_setup"
INSTALL_PATH = "/setup/install"
FIND_PATH = "/setup/installed"


def stop_page(reason: str, status: int, **values: Any) -> Response:
    return page("setup/stop.html", status, reason=reason, **values)


def browser_of(request: Request) -> str:
    """Returns the secret by which set-up knows a browser again, or a new one if it has none."""
    return request.cookies.get(BROWSER_COOKIE) or secrets.token_hex(16)


def receipt_of(request: Request) -> str:
    """Returns a secret that only the same browser can repeat. The link alone will not do: it is in the log."""
    return f"{browser_of(request)} {request.query_params.get('state') or request.query_params.get('token')}"


@dataclass(frozen=True)
class SetupEnd:
    authenticator: Authenticator

    async def signed_in(self, request: Request, response: Response) -> Response:
        """Returns the response with a cookie that signs the admin in."""
        contents = SessionData(issuer=admin_issuer(self.authenticator.admin_token))
        try:
            await sign_in(response, request, self.authenticator.db, contents)
        except DATABASE_ERRORS as error:  # the App is stored, and the login page still takes the admin token
            log.warning("Set-up could not sign you in: %s", error)
        return response

    async def closed(self, request: Request) -> Response:
        """Answers a request that comes after set-up has ended, and signs in the browser that ended it.

        A second click or a reload makes a browser drop the answer that would have signed it in.
        """
        if SetupFolder(self.authenticator.settings).accepts_receipt(receipt_of(request)):
            return await self.signed_in(request, redirect(f"{FIND_PATH}?then=install"))
        is_admin = await self.authenticator.is_admin(request)
        return stop_page("closed", 200 if is_admin else 403, is_admin=is_admin)


@dataclass(frozen=True)
class InstallPages:
    """The admin's pages for installing the App. GitHub's client is imported on use, to keep the server small."""

    settings: Settings
    db: Database
    authenticator: Authenticator

    def routes(self) -> list[Route]:
        pages = {
            INSTALL_PATH: self._show_install_page,
            FIND_PATH: self._find_installations,
            "/setup/app": self._to_app_settings,
        }
        return [self._for_admin(path, handle) for path, handle in pages.items()]

    def _for_admin(self, path: str, handle: Callable[[Request, "App"], Awaitable[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            if not await self.authenticator.is_admin(request):
                return redirect("/")
            SetupFolder(self.settings).void_receipt()  # the browser has its session
            from bot.github.app import App
            from bot.github.errors import GitHubError

            try:
                return await handle(request, App(self.settings))
            except GitHubError as error:
                return stop_page("github", 502, cause=str(error))

        return Route(path, endpoint)

    async def _show_install_page(self, request: Request, app: "App") -> Response:
        from bot.github import registration

        profile, installations = await registration.profile(app), await self._installations(app)
        async with self.db.read() as tx:
            failure = await deliveries.current_failure(tx)
        return page(
            "setup/install.html",
            app=profile,
            installations=installations,
            webhook_failure=failure,
            install_url=registration.install_page(app.hosts, profile),
            settings=self.settings,
        )

    async def _find_installations(self, request: Request, app: "App") -> Response:
        """Records the installed repositories. It asks the API, since anyone can forge the id in this address."""
        from bot.github import registration

        installations = await self._installations(app)
        for installation_id, listed in (await registration.installed_repositories(app, installations)).items():
            await self._record(installation_id, listed)
        is_lacking = any(each.missing_permissions or each.missing_events for each in installations)
        return redirect(INSTALL_PATH if is_lacking or request.query_params.get("then") == "install" else "/")

    async def _to_app_settings(self, request: Request, app: "App") -> Response:
        from bot.github import registration

        return redirect(registration.settings_page(app.hosts, await registration.profile(app)))

    async def _installations(self, app: "App") -> "list[Installed]":
        """Returns the installations in which Keeneye would review."""
        from bot.github import registration

        found = await registration.installations(app)
        return [each for each in found if not each.suspended_at and self.settings.allows(each.owner)]

    async def _record(self, installation_id: int, listed: list[RepositoryRef]) -> None:
        """Stores new repositories at once, for the very next page, and queues a job that updates the known ones."""
        ids = tuple(repository.github_id for repository in listed)
        task = AccessChanged(installation_id=installation_id, access=Access.GRANTED, github_ids=ids)
        async with self.db.write() as tx:
            for repository in listed:
                await repositories.get_or_create(tx, repository)
            await queue.add(tx, f"installed:{secrets.token_hex(8)}", task)
            # The replay learns whether the installation's webhook arrived.
            await queue.run_now(tx, MaintenanceTask(kind="replay"))
