"""The dashboard's addresses, each with who may use it."""

from collections.abc import Callable

from pydantic import SecretStr
from starlette.responses import Response
from starlette.routing import BaseRoute

from bot.settings import Settings
from bot.store.database import Database
from bot.web.dashboard import overview, repository, reviews
from bot.web.dashboard.guard import DashboardRole, Guard
from bot.web.dashboard.login import Login
from bot.web.dashboard.request import PageRequest
from bot.web.dashboard.session import Authenticator


def dashboard_routes(
    settings: Settings, db: Database, admin_token: SecretStr, wake: Callable[[], None]
) -> list[BaseRoute]:
    guard = Guard(Authenticator(settings, db, admin_token), wake)
    return [
        *Login(settings, db, admin_token).routes(),
        guard.page("/", DashboardRole.SIGNED_IN, overview.show_overview),
        guard.page("/repositories", DashboardRole.SIGNED_IN, repository.list_repositories),
        guard.page("/repositories/{id}", DashboardRole.READER, repository.show_repository),
        guard.form("/repositories/{id}/undo", DashboardRole.WRITER, repository.undo),
        guard.form("/repositories/{id}/redo", DashboardRole.WRITER, repository.redo),
        guard.form("/repositories/{id}/lessons/edit", DashboardRole.WRITER, repository.edit_lesson),
        guard.form("/repositories/{id}/lessons/switch", DashboardRole.WRITER, repository.switch_lesson),
        guard.form("/repositories/{id}/proposals/decline", DashboardRole.WRITER, repository.decline_proposal),
        guard.page("/pulls/{id}", DashboardRole.READER, reviews.show_pull),
        guard.page("/reviews", DashboardRole.SIGNED_IN, reviews.list_reviews),
        guard.page("/reviews/{id}", DashboardRole.READER, reviews.show_review),
        guard.form("/reviews/{id}/mark", DashboardRole.WRITER, reviews.mark_finding),
        guard.page("/jobs", DashboardRole.ADMIN, overview.list_failed_jobs),
        guard.form("/jobs/{id}/retry", DashboardRole.ADMIN, overview.retry_job),
        guard.form("/jobs/{id}/dismiss", DashboardRole.ADMIN, overview.dismiss_job),
        guard.page("/settings", DashboardRole.ADMIN, _settings_page),
        guard.form("/settings", DashboardRole.ADMIN, _settings_page),
    ]


async def _settings_page(request: PageRequest) -> Response:
    from bot.web.dashboard import settings  # on use, which keeps a server that runs no jobs small

    return await settings.answer(request)
