"""Set-up is open while there is no App. After that, only the admin's install pages are left."""

from pydantic import SecretStr
from starlette.routing import BaseRoute, Route

from bot.settings import Settings
from bot.store.database import Database
from bot.web.dashboard.viewer import Authenticator
from bot.web.setup.folder import SetupFolder
from bot.web.setup.installing import Installing
from bot.web.setup.stops import Ending


def setup_path(settings: Settings) -> str:
    """`/setup` with the token that opens it."""
    return f"/setup?token={SetupFolder(settings).token()}"


def setup_routes(settings: Settings, db: Database, token: SecretStr) -> list[BaseRoute]:
    if settings.missing_app_settings:
        from bot.web.setup.wizard import Wizard  # a server that has its App need not load all that this does

        return [*Wizard(settings, db, token).routes()]
    SetupFolder(settings).close()  # variables may have overtaken a link that was printed earlier
    authenticator = Authenticator(settings, db, token)
    closed = [
        Route(path, Ending(authenticator).closed, methods=["GET", "POST"])
        for path in ("/setup", "/setup/create", "/setup/created")
    ]
    return [*closed, *Installing(settings, db, authenticator).routes()]
