"""Where set-up ends or cannot go on: signing its admin in, and the page that says what to do."""

import logging
import secrets
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from bot.store.database import DATABASE_ERRORS
from bot.web.dashboard.request import go_to
from bot.web.dashboard.session import Contents, admin_issuer, sign_in
from bot.web.dashboard.viewer import Authenticator
from bot.web.pages import page
from bot.web.setup.folder import SetupFolder

log = logging.getLogger(__name__)

BROWSER_COOKIE = "keeneye_setup"
INSTALL_PATH = "/setup/install"
FIND_PATH = "/setup/installed"


def stop(reason: str, status: int, **values: Any) -> Response:
    return page("setup/stop.html", status, reason=reason, **values)


def browser_of(request: Request) -> str:
    """The secret by which set-up knows a browser again. One that has none gets a new one."""
    return request.cookies.get(BROWSER_COOKIE) or secrets.token_hex(16)


def receipt_of(request: Request) -> str:
    """The same only if the same browser repeats the request. The link alone will not do, since it is in the log."""
    return f"{browser_of(request)} {request.query_params.get('state') or request.query_params.get('token')}"


@dataclass(frozen=True)
class Ending:
    authenticator: Authenticator

    async def signed_in(self, request: Request, response: Response) -> Response:
        contents = Contents(issuer=admin_issuer(self.authenticator.admin_token))
        try:
            await sign_in(response, request, self.authenticator.db, contents)
        except DATABASE_ERRORS as error:  # the App is stored, and the login page still takes the admin token
            log.warning("Set-up could not sign you in: %s", error)
        return response

    async def closed(self, request: Request) -> Response:
        """A second click or a reload makes a browser drop the answer that would have signed it in."""
        if SetupFolder(self.authenticator.settings).honours(receipt_of(request)):
            return await self.signed_in(request, go_to(f"{FIND_PATH}?then=install"))
        is_admin = await self.authenticator.is_admin(request)
        return stop("closed", 200 if is_admin else 403, is_admin=is_admin)
