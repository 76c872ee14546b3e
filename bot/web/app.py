"""Builds the Starlette application from its routes.

Set-up is open while there is no App. After that, only the admin's install pages are left.
"""

from collections.abc import Callable

from pydantic import SecretStr
from starlette.applications import Starlette
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from bot.settings import Settings
from bot.store.database import Database
from bot.web.access import LoginThrottle, admin_token
from bot.web.api import Api
from bot.web.dashboard.guard import not_found
from bot.web.dashboard.routes import dashboard_routes
from bot.web.dashboard.session import Authenticator
from bot.web.monitoring import Health, MetricsEndpoint
from bot.web.pages import static_files
from bot.web.setup.finish import InstallPages, SetupEnd
from bot.web.setup.folder import SetupFolder
from bot.web.webhook import JobBatcher, Webhook


def create_app(settings: Settings, db: Database, wake: Callable[[], None]) -> Starlette:
    """Builds the application. `wake` tells whatever runs jobs that one was recorded, and must not block."""
    token = admin_token(settings)
    app = Starlette(
        routes=[
            *Webhook(settings, db, JobBatcher(db), wake).routes(),
            *Health(settings, db).routes(),
            *MetricsEndpoint(db, token).routes(),
            *Api(db, token, settings.poll_seconds).routes(),
            *_setup_routes(settings, db, token),
            static_files(),
            *dashboard_routes(settings, db, token, wake),
        ],
        exception_handlers={404: not_found},
    )
    app.state.login_throttle = LoginThrottle()
    return app


class ReloadingApp:
    """Serves the application, and builds it anew when set-up or the Settings page changes the settings."""

    def __init__(self, settings: Callable[[], Settings], db: Database, wake: Callable[[], None]) -> None:
        self._settings, self._db, self._wake = settings, db, wake
        self._built_for = settings()
        self._app = create_app(self._built_for, db, wake)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (settings := self._settings()) is not self._built_for:
            self._app, self._built_for = create_app(settings, self._db, self._wake), settings
        await self._app(scope, receive, send)


def setup_path(settings: Settings) -> str:
    """Returns `/setup` with the token that opens it."""
    return f"/setup?token={SetupFolder(settings).token()}"


def _setup_routes(settings: Settings, db: Database, token: SecretStr) -> list[BaseRoute]:
    if settings.missing_app_settings:
        from bot.web.setup.wizard import Wizard  # a server that has its App need not load all that this does

        return [*Wizard(settings, db, token).routes()]
    SetupFolder(settings).close()  # variables may have overtaken a link that was printed earlier
    authenticator = Authenticator(settings, db, token)
    closed = [
        Route(path, SetupEnd(authenticator).closed, methods=["GET", "POST"])
        for path in ("/setup", "/setup/create", "/setup/created")
    ]
    return [*closed, *InstallPages(settings, db, authenticator).routes()]
