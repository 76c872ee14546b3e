"""The admin's way to the App's pages on GitHub, and back to a dashboard that already lists the repositories."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bot.domain.tasks import Access, AccessChanged, Chore, Repository
from bot.settings import Settings
from bot.store import deliveries, jobs, repositories
from bot.store.database import Database
from bot.web.dashboard.request import go_to
from bot.web.dashboard.viewer import Authenticator
from bot.web.pages import page
from bot.web.setup.folder import SetupFolder
from bot.web.setup.stops import FIND_PATH, INSTALL_PATH, stop

if TYPE_CHECKING:
    from bot.github.app import App
    from bot.github.registration import Installed


@dataclass(frozen=True)
class Installing:
    """GitHub's client is imported on use, which keeps a server that runs no jobs small."""

    settings: Settings
    db: Database
    authenticator: Authenticator

    def routes(self) -> list[Route]:
        pages = {INSTALL_PATH: self._offer, FIND_PATH: self._find, "/setup/app": self._to_apps_settings}
        return [self._for_admin(path, handle) for path, handle in pages.items()]

    def _for_admin(self, path: str, handle: Callable[[Request, "App"], Awaitable[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            if not await self.authenticator.is_admin(request):
                return go_to("/")
            SetupFolder(self.settings).void_receipt()  # the browser has its session
            from bot.github.app import App
            from bot.github.errors import GitHubError

            try:
                return await handle(request, App(self.settings))
            except GitHubError as error:
                return stop("github", 502, cause=str(error))

        return Route(path, endpoint)

    async def _offer(self, request: Request, app: "App") -> Response:
        from bot.github import registration

        profile, installations = await registration.profile(app), await self._installations(app)
        async with self.db.read() as tx:
            failure = await deliveries.standing_failure(tx)
        return page(
            "setup/install.html",
            app=profile,
            installations=installations,
            webhook_failure=failure,
            install_url=registration.install_page(app.hosts, profile),
            settings=self.settings,
        )

    async def _find(self, request: Request, app: "App") -> Response:
        """Anyone can forge the installation id that GitHub adds to this address, so the API is asked instead."""
        from bot.github import registration

        installations = await self._installations(app)
        for installation_id, listed in (await registration.installed_repositories(app, installations)).items():
            await self._record(installation_id, listed)
        is_lacking = any(each.missing_permissions or each.missing_events for each in installations)
        return go_to(INSTALL_PATH if is_lacking or request.query_params.get("then") == "install" else "/")

    async def _to_apps_settings(self, request: Request, app: "App") -> Response:
        from bot.github import registration

        return go_to(registration.settings_page(app.hosts, await registration.profile(app)))

    async def _installations(self, app: "App") -> "list[Installed]":
        """Those in which Keeneye would review."""
        from bot.github import registration

        found = await registration.installations(app)
        return [each for each in found if not each.suspended_at and self.settings.allows(each.owner)]

    async def _record(self, installation_id: int, listed: list[Repository]) -> None:
        """New repositories are stored here, for the very next page. The job brings known ones up to date."""
        ids = tuple(repository.github_id for repository in listed)
        task = AccessChanged(installation_id=installation_id, access=Access.GRANTED, github_ids=ids)
        async with self.db.write() as tx:
            for repository in listed:
                await repositories.remember(tx, repository)
            await jobs.add(tx, f"installed:{secrets.token_hex(8)}", task)
            await jobs.hasten(tx, Chore(kind="replay"))  # it learns whether the installation's webhook arrived
