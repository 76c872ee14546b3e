"""The dashboard's addresses, each with who may use it."""

from collections.abc import Callable

from pydantic import SecretStr
from starlette.responses import Response
from starlette.routing import BaseRoute

from bot.settings import Settings
from bot.store.database import Database
from bot.web.dashboard import failures, lessons, overview, pull, repository, review
from bot.web.dashboard.guard import Guard, Role
from bot.web.dashboard.login import Login
from bot.web.dashboard.request import PageRequest
from bot.web.dashboard.viewer import Authenticator


def dashboard_routes(
    settings: Settings, db: Database, admin_token: SecretStr, wake: Callable[[], None]
) -> list[BaseRoute]:
    guard = Guard(Authenticator(settings, db, admin_token), wake)
    return [
        *Login(settings, db, admin_token).routes(),
        guard.page("/", Role.SIGNED_IN, overview.show),
        guard.page("/repositories", Role.SIGNED_IN, repository.list_all),
        guard.page("/repositories/{id}", Role.READER, repository.show),
        guard.form("/repositories/{id}/undo", Role.WRITER, repository.undo),
        guard.form("/repositories/{id}/redo", Role.WRITER, repository.redo),
        guard.form("/repositories/{id}/lessons/edit", Role.WRITER, lessons.edit),
        guard.form("/repositories/{id}/lessons/switch", Role.WRITER, lessons.switch),
        guard.form("/repositories/{id}/proposals/decline", Role.WRITER, lessons.decline),
        guard.page("/pulls/{id}", Role.READER, pull.show),
        guard.page("/reviews", Role.SIGNED_IN, review.list_all),
        guard.page("/reviews/{id}", Role.READER, review.show),
        guard.form("/reviews/{id}/mark", Role.WRITER, review.mark),
        guard.page("/jobs", Role.ADMIN, failures.list_all),
        guard.form("/jobs/{id}/retry", Role.ADMIN, failures.retry),
        guard.form("/jobs/{id}/dismiss", Role.ADMIN, failures.dismiss),
        guard.page("/settings", Role.ADMIN, _settings_page),
        guard.form("/settings", Role.ADMIN, _settings_page),
    ]


async def _settings_page(request: PageRequest) -> Response:
    from bot.web.dashboard import settings  # on use, which keeps a server that runs no jobs small

    return await settings.answer(request)
