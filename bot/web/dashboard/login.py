"""Signs people in, with GitHub or with the admin token, and signs them out."""

import logging
import re
import secrets
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote, unquote

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bot.settings import CALLBACK_PATH, Settings
from bot.store.database import Database
from bot.web import access
from bot.web.dashboard import session
from bot.web.dashboard.guard import with_error_pages
from bot.web.dashboard.request import MAX_FORM_BYTES, read_form, redirect
from bot.web.dashboard.session import GitHubUser, Session, SessionData
from bot.web.pages import page

log = logging.getLogger(__name__)

LOGIN_COOKIE = "keeneye_login"
STATE_COOKIE = "keeneye_state_{}"
"""One for each sign-in that is under way, so that two tabs do not spoil each other's."""
STATE_LIFETIME = timedelta(minutes=15)
_STALE = "This sign-in was out of date, or cookies are blocked. Try again."


@dataclass(frozen=True)
class Login:
    """The routes that sign in and out. GitHub's client is imported on use, to keep a server without jobs small."""

    settings: Settings
    db: Database
    admin_token: SecretStr

    def routes(self) -> list[Route]:
        return [
            Route("/login", with_error_pages(self._with_token), methods=["GET", "POST"], max_body_size=MAX_FORM_BYTES),
            Route("/login/github", self._to_github),
            Route(CALLBACK_PATH, with_error_pages(self._back_from_github)),
            Route("/logout", with_error_pages(self._sign_out), methods=["POST"], max_body_size=MAX_FORM_BYTES),
        ]

    async def _with_token(self, request: Request) -> Response:
        destination = _own_path(request.query_params.get("next", ""))
        if request.method != "POST":
            return self._page(request, destination)
        try:
            form, key = await read_form(request), request.cookies.get(LOGIN_COOKIE)
            if not key or not access.same_secret(str(form.get("csrf")), key):
                raise HTTPException(403, _STALE)
            if not await access.is_admin_token(request, str(form.get("token", "")).strip(), self.admin_token):
                raise HTTPException(403, "That is not the admin token.")
        except HTTPException as refusal:
            return self._page(request, destination, refusal)
        response = redirect(destination)
        await session.sign_in(response, request, self.db, SessionData(issuer=session.admin_issuer(self.admin_token)))
        return response

    async def _to_github(self, request: Request) -> Response:
        destination = _own_path(request.query_params.get("next", ""))
        if self.settings.missing_sign_in_settings:
            return self._page(request, destination)
        from bot.github import oauth

        state, verifier = secrets.token_hex(16), secrets.token_hex(32)
        response = redirect(oauth.authorize_url(self.settings, state, verifier))
        pending = f"{verifier}.{quote(destination, safe='')}"
        session.set_cookie(response, request, STATE_COOKIE.format(state), pending, STATE_LIFETIME)
        return response

    async def _back_from_github(self, request: Request) -> Response:
        """Completes a sign-in with GitHub. Only the browser that began it has the cookie that its `state` names."""
        cookie = STATE_COOKIE.format(request.query_params.get("state", ""))
        verifier, _, wanted = request.cookies.get(cookie, "").partition(".")
        destination = _own_path(unquote(wanted))
        if not verifier or self.settings.missing_sign_in_settings:
            return self._page(request, destination, HTTPException(403, _STALE))
        try:
            user = await self._identify(request, verifier)
        except HTTPException as refusal:
            response = self._page(request, destination, refusal)
        else:
            response, issuer = redirect(destination), session.github_issuer(self.settings)
            await session.sign_in(response, request, self.db, SessionData(issuer=issuer, user=user))
        response.delete_cookie(cookie, httponly=True)
        return response

    async def _identify(self, request: Request, verifier: str) -> GitHubUser:
        from bot.github import oauth
        from bot.github.errors import GitHubError, RefusedError

        if request.query_params.get("error") == "redirect_uri_mismatch":
            raise HTTPException(403, f"The App lacks the callback URL `{self.settings.callback_url}`. Tell its admin.")
        if not (code := request.query_params.get("code")):
            raise HTTPException(403, "The sign-in was cancelled or refused on GitHub.")
        try:
            tokens = await oauth.exchange(self.settings, code, verifier)
            account = await oauth.account(self.settings, tokens)
        except GitHubError as error:
            log.warning("A sign-in failed. %s", error)
            raise HTTPException(403 if isinstance(error, RefusedError) else 502, str(error)) from None
        if not account.readable:
            raise HTTPException(
                403,
                f"{account.login} has no access to a repository that Keeneye reviews. "
                "If your organisation uses single sign-on, sign in to it on GitHub first.",
            )
        return GitHubUser(tokens=tokens, account=account)

    async def _sign_out(self, request: Request) -> Response:
        """Ends the session. It asks nothing of GitHub, so that it also works during an outage."""
        sent, response = str((await read_form(request)).get("csrf")), redirect("/login")
        if current := Session.of(request, self.db):
            keys = map(session.csrf_token, (current.secret, self.admin_token.get_secret_value()))
            if not any(access.same_secret(sent, key) for key in keys):
                raise HTTPException(403, "This form is out of date. Go back, reload the page and try again.")
            await current.end()
            response.delete_cookie(session.COOKIE, httponly=True)
        return response

    def _page(self, request: Request, destination: str, refusal: HTTPException | None = None) -> Response:
        key = request.cookies.get(LOGIN_COOKIE, "")
        if not re.fullmatch("[0-9a-f]{32}", key):
            key = secrets.token_hex(16)
        response = page(
            "dashboard/login.html",
            refusal.status_code if refusal else 200,
            key=key,
            error=refusal and refusal.detail,
            settings=self.settings,
            query="" if destination == "/" else f"?next={quote(destination, safe='')}",
            by_token=request.method == "POST",
        )
        response.headers.update((refusal and refusal.headers) or {})
        session.set_cookie(response, request, LOGIN_COOKIE, key)
        return response


def _own_path(wanted: str) -> str:
    """Returns the path if it is ours, or else `/`. A browser reads `//host` and `/\\host` as another site."""
    return wanted if re.fullmatch(r"/[a-z?][!-~]{0,1000}", wanted) else "/"
