from starlette.routing import BaseRoute

from bot.settings import Settings
from bot.store.database import Database


def setup_path(settings: Settings) -> str:
    """`/setup` with the token that opens it."""
    return "/setup"


def setup_routes(settings: Settings, db: Database) -> list[BaseRoute]:
    return []
