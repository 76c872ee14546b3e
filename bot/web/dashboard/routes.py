from collections.abc import Callable

from pydantic import SecretStr
from starlette.routing import BaseRoute

from bot.settings import Settings
from bot.store.database import Database


def dashboard_routes(
    settings: Settings, db: Database, admin_token: SecretStr, wake: Callable[[], None]
) -> list[BaseRoute]:
    return []
