"""The pages of a server that has no App yet: the form, the way to GitHub, and the way back."""

import hashlib
import hmac
import json
import logging
import re
import secrets

from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from bot.github import registration
from bot.github.app import App
from bot.github.errors import GitHubError, RefusedError
from bot.github.hosts import Hosts
from bot.github.manifest import load_manifest
from bot.settings import Settings
from bot.store.database import DATABASE_ERRORS, Database
from bot.web.dashboard.session import Contents, admin_issuer, sign_in
from bot.web.pages import page
from bot.web.setup.checks import ECHO_PATH, check
from bot.web.setup.folder import Pending, SetupFolder
from bot.web.setup.form import Form, variables_in_force, with_values
from bot.web.setup.installing import FIND_PATH, INSTALL_PATH
from bot.web.setup.stops import stop

log = logging.getLogger(__name__)

CREATED_PATH = "/setup/created"
MOST_BYTES = 64 * 1024


class Wizard:
    def __init__(self, settings: Settings, db: Database, admin_token: SecretStr) -> None:
        self._db = db
        self._settings = settings
        self._folder = SetupFolder(settings)
        self._token = self._folder.token()
        self._echo = hmac.new(self._token.encode(), b"echo", hashlib.sha256).hexdigest()
        self._fixed = variables_in_force()
        self._admin_token = admin_token
        self._unsaved: dict[str, registration.Created] = {}
        """By state: credentials that GitHub will not give again, until the disk has taken them."""

    def routes(self) -> list[Route]:
        return [
            Route("/setup", self._ask, methods=["GET", "POST"], max_body_size=MOST_BYTES),
            Route(CREATED_PATH, self._come_back),
            Route(ECHO_PATH, lambda request: PlainTextResponse(self._echo)),
        ]

    async def _ask(self, request: Request) -> Response:
        """The token is in the address and not in a cookie, so no other site can send this form."""
        if not hmac.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
            return stop("no-token", 403)
        form = Form(self._settings, self._fixed, request.query_params.get("app") == "existing" or self._must_enter)
        if request.method != "POST":
            return self._show(request, form)
        async with request.form(max_files=0) as sent:
            form.typed = {name: str(value) for name, value in sent.items()}
        form.read()
        if not form.errors:
            await check(form, self._echo)
        accepted = set(form.typed.get("despite", "").split())
        if form.errors or form.warnings.keys() - accepted:
            return self._show(request, form, 422 if form.errors else 200)
        try:
            async with self._folder.lock():
                if not self._folder.is_open:
                    return stop("closed", 403)
                return await self._enter(request, form) if form.existing else self._send_to_github(request, form)
        except OSError as error:
            return self._disk_failed(error)

    @property
    def _must_enter(self) -> bool:
        """A variable would win over the id or the key of a new App."""
        return "app_id" in self._fixed or "private_key" in self._fixed

    def _show(self, request: Request, form: Form, status: int = 200) -> Response:
        port = (request.scope.get("server") or ("", 8000))[1]
        return page("setup/form.html", status, form=form, token=self._token, must_enter=self._must_enter, port=port)

    async def _enter(self, request: Request, form: Form) -> Response:
        self._folder.finish(form.to_store)
        return await self._signed_in(request, RedirectResponse(f"{FIND_PATH}?then=install", 303))

    def _send_to_github(self, request: Request, form: Form) -> Response:
        settings, manifest = form.settings, load_manifest()
        hosts, here = Hosts(settings.github_api_url), _browsers_origin(request)
        state = self._folder.begin(Pending(values=form.to_store))
        filled = manifest.for_github(
            suffix=form.organisation or secrets.token_hex(3),
            public_url=settings.public_url or "",
            created_url=here + CREATED_PATH,
            installed_url=here + FIND_PATH,
            callback_url=settings.callback_url,
        )
        return page(
            "setup/create.html",
            posts_to=hosts.web,
            action=registration.creation_page(hosts, form.organisation, state),
            manifest=json.dumps(filled),
            permissions=manifest.default_permissions,
            organisation=form.organisation,
            github=hosts.web,
            public_url=settings.public_url,
            token=self._token,
        )

    async def _come_back(self, request: Request) -> Response:
        """The state is spent only once the outcome is known, so reloading the page is a safe retry."""
        state, code = request.query_params.get("state", ""), request.query_params.get("code", "")
        try:
            async with self._folder.lock():
                if not self._folder.is_open:
                    return stop("closed", 403)
                if not (pending := self._folder.pending(state)) or not re.fullmatch(r"[\w-]+", code, re.ASCII):
                    return stop("unknown-state", 403)
                return await self._collect(request, pending, state, code)
        except OSError as error:
            return self._disk_failed(error)

    async def _collect(self, request: Request, pending: Pending, state: str, code: str) -> Response:
        hosts = Hosts(pending.values["github_api_url"])
        try:
            created = self._unsaved[state] = self._unsaved.get(state) or await registration.convert(hosts, code)
        except GitHubError as error:
            cause = str(error).replace(f"/{code}/", "/…/")
            if isinstance(error, RefusedError) and error.status == 404:
                self._folder.abandon(state)
                return stop("spent-code", 410, token=self._token)
            return stop("no-credentials", 502, cause=cause)
        variable = self._settings.webhook_secret if "webhook_secret" in self._fixed else None
        secret = variable.get_secret_value() if variable else created.webhook_secret or secrets.token_hex(32)
        values = pending.values | {"app_id": str(created.id), "private_key": created.pem, "webhook_secret": secret}
        values |= {"client_id": created.client_id, "client_secret": created.client_secret}
        self._folder.finish(values)
        if secret != created.webhook_secret:
            try:
                await registration.set_webhook_secret(App(with_values(self._settings, values)), secret)
            except GitHubError as error:
                path = self._settings.credentials_file
                return await self._signed_in(request, stop("secret-not-set", 502, cause=str(error), path=path))
        return await self._signed_in(request, RedirectResponse(INSTALL_PATH, 303))

    async def _signed_in(self, request: Request, response: Response) -> Response:
        try:
            await sign_in(response, request, self._db, Contents(issuer=admin_issuer(self._admin_token)))
        except DATABASE_ERRORS as error:  # the App is stored, and the login page still takes the admin token
            log.warning("Set-up could not sign you in: %s", error)
        return response

    def _disk_failed(self, error: OSError) -> Response:
        log.error("Set-up cannot write to %s: %s.", self._settings.data_dir, error.strerror)
        return stop("disk", 500, cause=error.strerror, path=self._settings.data_dir)


def _browsers_origin(request: Request) -> str:
    """GitHub sends the browser back to where it is now: that address is known to work, and will hold the session.

    Behind a proxy only the Origin header tells what it is.
    """
    origin = request.headers.get("origin", "")
    return origin if re.fullmatch(r"https?://[^/\s]+", origin) else str(request.base_url).rstrip("/")
