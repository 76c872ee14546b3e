"""Letting the admin in, and nobody else."""

import logging
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlencode

from pydantic import SecretStr
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from bot.settings import Settings
from bot.store.database import DATABASE_ERRORS, Database
from bot.store.queue_health import queue_health
from bot.web import access
from bot.web.dashboard import session
from bot.web.dashboard.visit import Visit, go_to
from bot.web.pages import page

log = logging.getLogger(__name__)

LOGIN_COOKIE = "keeneye_login"
_STALE = "This form is out of date, so nothing was changed. Go back, reload the page and try again."


@dataclass(frozen=True)
class Door:
    settings: Settings
    db: Database
    admin_token: SecretStr
    wake: Callable[[], None]

    def guarded(self, handle: Callable[[Visit], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                if not (key := self._form_key(request)):
                    return _to_login(request)
                form = await _form(request) if request.method == "POST" else FormData()
                if request.method == "POST" and not access.same(str(form.get("csrf")), key):
                    raise HTTPException(403, _STALE)
                async with self.db.read() as tx:
                    queue = await queue_health(tx)
                return await handle(Visit(request, self.settings, self.db, self.wake, queue, form, key))
            except HTTPException as refusal:
                return _problem(refusal)
            except DATABASE_ERRORS as error:
                log.warning("%r could not be answered: %s", request.url.path, error)
                return _problem(HTTPException(503, "The database is not answering. `keeneye doctor` says why."))

        return endpoint

    async def login(self, request: Request) -> Response:
        if request.method != "POST":
            return self._login_form(request)
        try:
            form, key = await _form(request), request.cookies.get(LOGIN_COOKIE)
            if not key or not access.same(str(form.get("csrf")), key):
                raise HTTPException(403, "This form was out of date, or cookies are blocked. Try again.")
            if not access.is_admin_token(request, str(form.get("token", "")).strip(), self.admin_token):
                raise HTTPException(403, "That is not the admin token.")
        except HTTPException as refusal:
            return self._login_form(request, refusal)
        response = go_to(_destination(request))
        session.sign_in(response, request, self.admin_token)
        return response

    async def sign_out(self, visit: Visit) -> Response:
        response = go_to("/login")
        session.sign_out(response)
        return response

    def _form_key(self, request: Request) -> str | None:
        """None for a stranger."""
        if access.is_admin(request, self.admin_token):
            return session.bearer_form_key(self.admin_token)
        if key := session.form_key(request, self.admin_token):
            return key
        if access.bearer(request):
            raise HTTPException(401, "That is not the admin token.", {"WWW-Authenticate": "Bearer"})
        return None

    def _login_form(self, request: Request, refusal: HTTPException | None = None) -> Response:
        key = request.cookies.get(LOGIN_COOKIE, "")
        if not re.fullmatch("[0-9a-f]{32}", key):
            key = secrets.token_hex(16)
        response = page(
            "dashboard/login.html",
            refusal.status_code if refusal else 200,
            key=key,
            error=refusal and refusal.detail,
            generated=not self.settings.admin_token,
            configured=not self.settings.missing_app_settings,
        )
        response.headers.update((refusal and refusal.headers) or {})
        session.set_cookie(response, request, LOGIN_COOKIE, key)
        return response


async def _form(request: Request) -> FormData:
    try:
        return await request.form(max_files=0)
    except ClientDisconnect:
        raise HTTPException(400, "The form was cut off, so nothing was changed.") from None


def _to_login(request: Request) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
    back = f"?{urlencode({'next': wanted})}" if request.method != "POST" and wanted != "/" else ""
    response = go_to(f"/login{back}")
    if session.COOKIE in request.cookies:
        session.sign_out(response)
    return response


def _destination(request: Request) -> str:
    """Only a page of ours. A browser reads `//host` and `/\\host` as another site."""
    wanted = request.query_params.get("next", "")
    return wanted if re.fullmatch(r"/[a-z]+(/[0-9]+)?(\?[\w=&%+.~*-]*)?", wanted, re.ASCII) else "/"


def _problem(refusal: HTTPException) -> Response:
    title = HTTPStatus(refusal.status_code).phrase.capitalize()
    response = page("dashboard/problem.html", refusal.status_code, title=title, cause=refusal.detail)
    response.headers.update(refusal.headers or {})
    return response
