"""The admin's way to GitHub's install page, and back to a dashboard that already lists the repositories."""

import secrets
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bot.domain.tasks import Access, AccessChanged, Repository
from bot.settings import Settings
from bot.store import jobs, repositories
from bot.store.database import Database
from bot.web.dashboard.viewer import Authenticator
from bot.web.pages import page
from bot.web.setup.stops import stop

INSTALL_PATH = "/setup/install"
FIND_PATH = "/setup/installed"


@dataclass(frozen=True)
class Installing:
    """GitHub's client is imported on use, which keeps a server that runs no jobs small."""

    settings: Settings
    db: Database
    authenticator: Authenticator

    def routes(self) -> list[Route]:
        return [Route(INSTALL_PATH, self._offer), Route(FIND_PATH, self._find)]

    async def _offer(self, request: Request) -> Response:
        if not await self._admits(request):
            return RedirectResponse("/", 303)
        from bot.github import registration
        from bot.github.app import App
        from bot.github.errors import GitHubError

        app = App(self.settings)
        try:
            profile = await registration.profile(app)
        except GitHubError as error:
            return stop("github", 502, cause=str(error))
        return page(
            "setup/install.html",
            name=profile.name or profile.slug,
            install_url=registration.install_page(app.hosts, profile),
            token_file=None if self.settings.admin_token else self.settings.admin_token_file,
            found=request.query_params.get("found") == "yes",
        )

    async def _find(self, request: Request) -> Response:
        """Anyone can forge the installation id that GitHub adds to this address, so the API is asked instead."""
        if not await self._admits(request):
            return RedirectResponse("/", 303)
        from bot.github import registration
        from bot.github.app import App
        from bot.github.errors import GitHubError

        try:
            installed = await registration.installed_repositories(App(self.settings), self.settings.allows)
        except GitHubError as error:
            return stop("github", 502, cause=str(error))
        for installation_id, listed in installed.items():
            await self._record(installation_id, listed)
        if request.query_params.get("then") == "install":
            return RedirectResponse(INSTALL_PATH + ("?found=yes" if any(installed.values()) else ""), 303)
        return RedirectResponse("/", 303)

    async def _record(self, installation_id: int, listed: list[Repository]) -> None:
        """New repositories are stored here, for the very next page. The job brings known ones up to date."""
        ids = tuple(repository.github_id for repository in listed)
        task = AccessChanged(installation_id=installation_id, access=Access.GRANTED, github_ids=ids)
        async with self.db.write() as tx:
            for repository in listed:
                await repositories.remember(tx, repository)
            await jobs.add(tx, f"installed:{secrets.token_hex(8)}", task)

    async def _admits(self, request: Request) -> bool:
        viewer = await self.authenticator.viewer(request)
        return viewer is not None and viewer.is_admin
