"""Decides who may use a route before the route's own code runs, and turns refusals into error pages."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import wraps
from http import HTTPStatus
from urllib.parse import quote, urlencode

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bot.store import deliveries, queue, reports
from bot.store.database import DATABASE_ERRORS
from bot.web import access
from bot.web.api_schema import Refusal
from bot.web.dashboard import session
from bot.web.dashboard.request import MAX_FORM_BYTES, PageRequest, or_404, path_id, read_form, redirect
from bot.web.dashboard.session import Authenticator, Viewer
from bot.web.pages import page

log = logging.getLogger(__name__)

Endpoint = Callable[[Request], Awaitable[Response]]
PageHandler = Callable[[PageRequest], Awaitable[Response]]

_SCOPED_PATHS = {
    "/repositories/{id}": ("repository", reports.repository),
    "/pulls/{id}": ("pull request", reports.pull),
    "/reviews/{id}": ("review", reports.review),
}
"""The paths that lie within one repository, each with what its id names and how to find that."""
_STALE_FORM = "This form is out of date, so nothing was changed. Go back, reload the page and try again."


class DashboardRole(Enum):
    SIGNED_IN = auto()
    """For a path that names nothing. What it lists, it takes from the viewer's scope."""
    READER = auto()
    """Of the repository that the path lies within, like WRITER."""
    WRITER = auto()
    ADMIN = auto()


@dataclass(frozen=True)
class Guard:
    authenticator: Authenticator
    wake: Callable[[], None]

    def page(self, path: str, role: DashboardRole, show: PageHandler) -> Route:
        return Route(path, self._endpoint(path, role, show))

    def form(self, path: str, role: DashboardRole, act: PageHandler) -> Route:
        if role not in (DashboardRole.WRITER, DashboardRole.ADMIN):
            raise ValueError(f"{path} changes something, which takes a writer or the admin.")
        return Route(path, self._endpoint(path, role, act), methods=["POST"], max_body_size=MAX_FORM_BYTES)

    def _endpoint(self, path: str, role: DashboardRole, handle: PageHandler) -> Endpoint:
        scoped_path = "/".join(path.split("/")[:3])
        if (role in (DashboardRole.READER, DashboardRole.WRITER) and scoped_path not in _SCOPED_PATHS) or (
            role is DashboardRole.SIGNED_IN and "{" in path
        ):
            raise ValueError(f"{path} cannot be guarded for {role}.")

        async def endpoint(request: Request) -> Response:
            if not (viewer := await self.authenticator.viewer(request)):
                return _to_login(request)
            form = await read_form(request) if request.method == "POST" else FormData()
            if request.method == "POST" and not access.same_secret(str(form.get("csrf")), viewer.csrf_token):
                raise HTTPException(403, _STALE_FORM)
            can_write = await self._authorize(request, viewer, role, scoped_path)
            settings, db = self.authenticator.settings, self.authenticator.db
            async with db.read() as tx:
                health = await queue.queue_health(tx) if viewer.is_admin else None
                failure = await deliveries.current_failure(tx) if viewer.is_admin else None
                halted = await queue.halted_reviews(tx, viewer.readable)
            return await handle(
                PageRequest(request, settings, db, self.wake, viewer, can_write, health, failure, halted, form)
            )

        return with_error_pages(endpoint)

    async def _authorize(self, request: Request, viewer: Viewer, role: DashboardRole, scoped_path: str) -> bool:
        """Raises unless the viewer has the role. Returns whether they may change what the path names."""
        if role is DashboardRole.ADMIN and not viewer.is_admin:
            raise HTTPException(403, "Only Keeneye's admin may use this. It needs the admin token.")
        if scoped_path not in _SCOPED_PATHS:
            return viewer.is_admin
        name, find = _SCOPED_PATHS[scoped_path]
        async with self.authenticator.db.read() as tx:
            or_404(await find(tx, viewer.readable, path_id(request)), name)
            can_write = await find(tx, viewer.writable, path_id(request)) is not None
        if role is DashboardRole.WRITER and not can_write:
            raise HTTPException(403, "This needs write access to the repository, so nothing was changed.")
        return can_write


def with_error_pages(endpoint: Endpoint) -> Endpoint:
    """Wraps an endpoint so that a refusal or a database error is answered with a page."""

    @wraps(endpoint)
    async def answer(request: Request) -> Response:
        try:
            return await endpoint(request)
        except HTTPException as refusal:
            return _error_page(refusal)
        except DATABASE_ERRORS as error:
            log.warning("%r could not be answered: %s", request.url.path, error)
            return _error_page(HTTPException(503, "The database is not answering. The server's log says why."))

    return answer


def not_found(request: Request, error: Exception) -> Response:
    """Answers for an address that no route has: as JSON under the API's, and otherwise with a page."""
    if f"{request.url.path}/".startswith("/v1/"):
        return JSONResponse(
            Refusal(error="There is no such route. `GET /v1/openapi.json` lists them.").model_dump(), 404
        )
    return _error_page(HTTPException(404, "There is no page at this address. Check it for a typing mistake."))


def _to_login(request: Request) -> Response:
    if access.bearer_token(request):
        raise HTTPException(401, "That is not the admin token.", {"WWW-Authenticate": "Bearer"})
    wanted = f"{quote(request.url.path)}?{request.url.query}".removesuffix("?")
    back = f"?{urlencode({'next': wanted})}" if request.method != "POST" and wanted != "/" else ""
    response = redirect(f"/login{back}")
    if session.COOKIE in request.cookies:
        response.delete_cookie(session.COOKIE, httponly=True)
    return response


def _error_page(refusal: HTTPException) -> Response:
    title = HTTPStatus(refusal.status_code).phrase.capitalize()
    response = page("dashboard/problem.html", refusal.status_code, title=title, cause=refusal.detail)
    response.headers.update(refusal.headers or {})
    return response
