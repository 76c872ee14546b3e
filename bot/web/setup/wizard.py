"""The pages of a server that has no App yet: the form, the way to GitHub, and the way back.

Every form is answered with a redirect, so that Back and a reload send nothing again.
"""

import hashlib
import hmac
import json
import logging
import re
import secrets
from collections.abc import Awaitable, Callable, Mapping

from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.github import registration
from bot.github.app import App
from bot.github.errors import GitHubError, RefusedError
from bot.github.hosts import Hosts
from bot.github.registration import load_manifest
from bot.settings import STORABLE, Settings
from bot.store.database import Database
from bot.web.dashboard.request import read_form, redirect
from bot.web.dashboard.session import Authenticator, set_cookie
from bot.web.pages import page
from bot.web.public_url import ECHO_PATH
from bot.web.setup.checks import check_setup
from bot.web.setup.finish import BROWSER_COOKIE, FIND_PATH, INSTALL_PATH, SetupEnd, browser_of, receipt_of, stop_page
from bot.web.setup.folder import DraftField, PendingApp, SetupDraft, SetupFolder, digest
from bot.web.setup.form import SECRET_FIELDS, SetupForm, variables_in_force, with_values

log = logging.getLogger(__name__)

CREATED_PATH = "/setup/created"
MAX_DRAFT_BYTES = 64 * 1024
FIELDS = (*STORABLE, "owner")
_Endpoint = Callable[[Request], Awaitable[Response]]


class Wizard:
    def __init__(self, settings: Settings, db: Database, admin_token: SecretStr) -> None:
        self._settings = settings
        self._folder = SetupFolder(settings)
        self._token = self._folder.token()
        self._echo = hmac.new(self._token.encode(), b"echo", hashlib.sha256).hexdigest()
        self._fixed = variables_in_force()
        self._end = SetupEnd(Authenticator(settings, db, admin_token))
        self._unsaved: dict[str, registration.CreatedApp] = {}
        """By state: credentials that GitHub will not give again, until the disk has taken them."""

    def routes(self) -> list[Route]:
        return [
            Route("/setup", self._with_token(self._show)),
            Route("/setup", self._with_token(self._submit), methods=["POST"], max_body_size=MAX_DRAFT_BYTES),
            Route("/setup/draft", self._with_token(self._save_draft), methods=["POST"], max_body_size=MAX_DRAFT_BYTES),
            Route("/setup/create", self._with_token(self._confirm)),
            Route(CREATED_PATH, self._back_from_github),
            Route(ECHO_PATH, lambda request: PlainTextResponse(self._echo)),
        ]

    def _with_token(self, handle: _Endpoint) -> _Endpoint:
        """Wraps a route so that it needs the link's token. That is in no cookie, so no other site can send a form."""

        async def endpoint(request: Request) -> Response:
            if not hmac.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
                return stop_page("no-token", 403)
            try:
                return await handle(request)
            except OSError as error:
                return self._disk_failed(error)

        return endpoint

    async def _show(self, request: Request) -> Response:
        draft, browser = self._folder.draft(), browser_of(request)
        form = self._form(request, draft)
        of_others = (name for name, answer in draft.answers.items() if answer.browser != digest(browser))
        form.withheld = [name for name in of_others if name in SECRET_FIELDS and form.typed[name]]
        if "checked" in request.query_params:
            form.errors, form.warnings = draft.errors, draft.warnings
        response = page(
            "setup/form.html",
            form=form,
            warning_ids=draft.warning_ids,
            token=self._token,
            must_enter=self._must_enter,
            port=(request.scope.get("server") or ("", 8000))[1],
        )
        set_cookie(response, request, BROWSER_COOKIE, browser)
        return response

    async def _save_draft(self, request: Request) -> Response:
        """Saves the fields that the page sends as they are typed."""
        return Response(status_code=204 if await self._add_to_draft(request, await _form_fields(request)) else 403)

    async def _submit(self, request: Request) -> Response:
        """Checks the answers. Then it stores an existing App, or goes on to create one, or returns to the form."""
        sent = await _form_fields(request)
        filled = {name: text for name, text in sent.items() if text or name not in SECRET_FIELDS}
        if not (draft := await self._add_to_draft(request, filled)):
            return await self._end.closed(request)
        if "switch" in sent:
            return redirect(self._address_of_form(sent["switch"] == "existing"))
        form = self._form(request, draft, despite=sent.get("despite", ""))
        form.read()
        if not form.errors:
            await check_setup(form, self._echo)
        async with self._folder.lock():
            if not self._folder.is_open:
                return await self._end.closed(request)
            answers = self._folder.draft().answers  # typing may have gone on during the check
            if not form.is_accepted:
                found = SetupDraft(
                    answers=answers, errors=form.errors, warnings=form.warnings, warning_ids=form.warning_ids
                )
                self._folder.save_draft(found)
                return redirect(f"{self._address_of_form(form.existing)}&checked=yes")
            self._folder.save_draft(SetupDraft(answers=answers))
            return (
                await self._store_existing_app(request, form) if form.existing else self._send_to_github(request, form)
            )

    async def _add_to_draft(self, request: Request, sent: Mapping[str, str]) -> SetupDraft | None:
        """Adds fields to the draft and returns it, or None if set-up has ended."""
        browser = digest(browser_of(request))
        async with self._folder.lock():
            if not self._folder.is_open:
                return None
            draft = self._folder.draft()
            draft.answers |= {
                name: DraftField(text=text, browser=browser) for name, text in sent.items() if name in FIELDS
            }
            self._folder.save_draft(draft)
        return draft

    def _form(self, request: Request, draft: SetupDraft, despite: str = "") -> SetupForm:
        existing = request.query_params.get("app") == "existing" or self._must_enter
        typed = {name: answer.text for name, answer in draft.answers.items()}
        return SetupForm(self._settings, self._fixed, existing, typed | {"despite": despite})

    def _address_of_form(self, existing: bool) -> str:
        return f"/setup?token={self._token}{'&app=existing' if existing else ''}"

    @property
    def _must_enter(self) -> bool:
        """Whether only an existing App will do, since a variable would win over a new one's id or key."""
        return "app_id" in self._fixed or "private_key" in self._fixed

    async def _store_existing_app(self, request: Request, form: SetupForm) -> Response:
        self._folder.finish(form.to_store, receipt_of(request))
        return await self._end.signed_in(request, redirect(f"{FIND_PATH}?then=install"))

    def _send_to_github(self, request: Request, form: SetupForm) -> Response:
        settings, here = form.settings, _browsers_origin(request)
        manifest = load_manifest().for_github(
            suffix=form.organisation or secrets.token_hex(3),
            public_url=settings.public_url or "",
            created_url=here + CREATED_PATH,
            installed_url=here + FIND_PATH,
            callback_url=settings.callback_url,
        )
        pending = PendingApp(values=form.to_store, organisation=form.organisation, manifest=json.dumps(manifest))
        return redirect(f"/setup/create?token={self._token}&state={self._folder.begin(pending)}")

    async def _confirm(self, request: Request) -> Response:
        state = request.query_params.get("state", "")
        if not (pending := self._folder.pending(state)):
            return redirect(self._address_of_form(existing=False))
        hosts = Hosts(pending.values["github_api_url"])
        return page(
            "setup/create.html",
            posts_to=hosts.web,
            action=registration.creation_page(hosts, pending.organisation, state),
            manifest=pending.manifest,
            permissions=load_manifest().default_permissions,
            organisation=pending.organisation,
            github=hosts.web,
            public_url=pending.values["public_url"],
            token=self._token,
        )

    async def _back_from_github(self, request: Request) -> Response:
        """Trades GitHub's code for the new App. The state is spent only at the end, so a reload is a safe retry."""
        state, code = request.query_params.get("state", ""), request.query_params.get("code", "")
        try:
            async with self._folder.lock():
                if not self._folder.is_open:
                    return await self._end.closed(request)
                if not (pending := self._folder.pending(state)) or not re.fullmatch(r"[\w-]+", code, re.ASCII):
                    return stop_page("unknown-state", 403)
                return await self._store_created_app(request, pending, state, code)
        except OSError as error:
            return self._disk_failed(error)

    async def _store_created_app(self, request: Request, pending: PendingApp, state: str, code: str) -> Response:
        hosts = Hosts(pending.values["github_api_url"])
        try:
            created = self._unsaved[state] = self._unsaved.get(state) or await registration.convert(hosts, code)
        except GitHubError as error:
            cause = str(error).replace(f"/{code}/", "/…/")
            if isinstance(error, RefusedError) and error.status == 404:
                self._folder.abandon(state)
                return stop_page("spent-code", 410, token=self._token)
            return stop_page("no-credentials", 502, cause=cause)
        variable = self._settings.bare_webhook_secret if "webhook_secret" in self._fixed else ""
        secret = variable or created.webhook_secret or secrets.token_hex(32)
        values = pending.values | {"app_id": str(created.id), "private_key": created.pem, "webhook_secret": secret}
        values |= {"client_id": created.client_id, "client_secret": created.client_secret}
        self._folder.finish(values, receipt_of(request))
        if secret != created.webhook_secret:
            try:
                await registration.change_webhook(App(with_values(self._settings, values)), secret=secret)
            except GitHubError as error:
                refused = stop_page("secret-not-set", 502, cause=str(error), variable=self._fixed.get("webhook_secret"))
                return await self._end.signed_in(request, refused)
        return await self._end.signed_in(request, redirect(INSTALL_PATH))

    def _disk_failed(self, error: OSError) -> Response:
        log.error("Set-up cannot write to %s: %s.", self._settings.data_dir, error.strerror)
        return stop_page("disk", 500, cause=error.strerror, path=self._settings.data_dir)


async def _form_fields(request: Request) -> dict[str, str]:
    return {name: str(value) for name, value in (await read_form(request)).items()}


def _browsers_origin(request: Request) -> str:
    """Returns the address at which the browser sees this server, for GitHub to send it back to.

    That address is known to work, and will hold the session. Behind a proxy only the Origin header tells it.
    """
    origin = request.headers.get("origin", "")
    return origin if re.fullmatch(r"https?://[^/\s]+", origin) else str(request.base_url).rstrip("/")
