"""The Starlette application."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.types import Receive, Scope, Send

from bot.settings import Settings
from bot.store.database import Database
from bot.web.access import admin_token
from bot.web.api import Api
from bot.web.dashboard.guard import not_found
from bot.web.dashboard.routes import dashboard_routes
from bot.web.health import Health
from bot.web.intake import Intake
from bot.web.metrics import Metrics
from bot.web.pages import static_files
from bot.web.setup.routes import setup_routes
from bot.web.webhook import Webhook


def create_app(settings: Settings, db: Database, wake: Callable[[], None]) -> Starlette:
    """`wake` tells whatever runs jobs that one was recorded. It must not block."""
    token = admin_token(settings)
    return Starlette(
        routes=[
            *Webhook(settings, db, Intake(db), wake).routes(),
            *Health(settings, db).routes(),
            *Metrics(db, token).routes(),
            *Api(db, token, settings.poll_seconds).routes(),
            *setup_routes(settings, db, token),
            static_files(),
            *dashboard_routes(settings, db, token, wake),
        ],
        exception_handlers={404: not_found},
    )


class Site:
    """The application for the settings of the moment. Set-up and the Settings page change them."""

    def __init__(self, settings: Callable[[], Settings], db: Database, wake: Callable[[], None]) -> None:
        self._settings, self._db, self._wake = settings, db, wake
        self._built_for = settings()
        self._app = create_app(self._built_for, db, wake)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (settings := self._settings()) is not self._built_for:
            self._app, self._built_for = create_app(settings, self._db, self._wake), settings
        await self._app(scope, receive, send)
