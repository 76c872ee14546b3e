"""The dashboard's addresses."""

from collections.abc import Callable

from pydantic import SecretStr
from starlette.routing import BaseRoute, Route

from bot.settings import Settings
from bot.store.database import Database
from bot.web.dashboard import failures, overview, repository, review
from bot.web.dashboard.door import Door

LARGEST_FORM = 256_000
"""Room for the ids of all the cases that one lesson can rest on."""


def dashboard_routes(
    settings: Settings, db: Database, admin_token: SecretStr, wake: Callable[[], None]
) -> list[BaseRoute]:
    door = Door(settings, db, admin_token, wake)
    pages = {
        "/": overview.show,
        "/repositories": repository.list_all,
        "/repositories/{id}": repository.show,
        "/reviews": review.list_all,
        "/reviews/{id}": review.show,
        "/jobs": failures.list_all,
    }
    forms = {
        "/repositories/{id}/undo": repository.undo,
        "/repositories/{id}/redo": repository.redo,
        "/reviews/{id}/mark": review.mark,
        "/jobs/{id}/retry": failures.retry,
        "/logout": door.sign_out,
    }
    return [
        Route("/login", door.login, methods=["GET", "POST"], max_body_size=LARGEST_FORM),
        *(Route(path, door.guarded(show)) for path, show in pages.items()),
        *(Route(path, door.guarded(act), methods=["POST"], max_body_size=LARGEST_FORM) for path, act in forms.items()),
    ]
