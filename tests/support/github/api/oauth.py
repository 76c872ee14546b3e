"""Signing in with GitHub: the App's OAuth web flow, and what a user's token may ask.

The authorisation page asks who you are, and believes it. What a person can reach follows `repo.grant`.
"""

import base64
import hashlib
import secrets
import time
from dataclasses import dataclass, field
from html import escape
from urllib.parse import parse_qsl, urlencode

from tests.support.github.api.registration import WEB, redirect
from tests.support.github.api.routing import Refusal, one
from tests.support.github.records import CLIENT_ID, CLIENT_SECRET, user_json
from tests.support.server import Response

ROLES = ["none", "read", "triage", "write", "maintain", "admin"]


@dataclass
class UserToken:
    login: str
    expires_at: float
    access: str = field(default_factory=lambda: f"ghu_{secrets.token_hex(18)}")
    refresh: str = field(default_factory=lambda: f"ghr_{secrets.token_hex(38)}")
    valid: bool = True


class OAuth:
    """`github.oauth`."""

    def __init__(self, github):
        self.callback_urls = []
        self.lifetime = 8 * 3600
        """Of new tokens, in seconds. None for an App that has opted out of their expiry."""
        self.codes = {}
        self.issued = []
        self._github = github

    def enable(self, url):
        """Registers the callback of a Keeneye at this address, and returns the variables that it needs."""
        self.callback_urls.append(f"{url}/login/github/callback")
        return {"KEENEYE_PUBLIC_URL": url, "KEENEYE_CLIENT_ID": CLIENT_ID, "KEENEYE_CLIENT_SECRET": CLIENT_SECRET}

    def revoke(self, login):
        """The person withdraws their authorisation. Returns the Delivery."""
        for token in self.issued:
            token.valid &= token.login != login
        return self._github.webhooks.send("github_app_authorization", {"action": "revoked", "sender": user_json(login)})


def authorize_page(call):
    _require_client(call)
    html = (
        '<!doctype html><title>GitHub</title><link rel="icon" href="data:,"><h1>Authorize Keeneye</h1>'
        f'<form method="post" action="?{escape(urlencode(call.query))}"><label>Username <input name="login"></label>'
        '<button>Authorize</button><button name="cancel" value="yes">Cancel</button></form>'
    )
    return Response(200, html.encode(), {"Content-Type": "text/html; charset=utf-8"})


def authorize(call):
    _require_client(call)
    form, back, state = _form(call), call.query["redirect_uri"], call.query["state"]
    if "cancel" in form:
        return redirect(back, error="access_denied", state=state)
    call.github.oauth.codes[code := secrets.token_hex(10)] = form["login"], call.query
    return redirect(back, code=code, state=state)


def access_token(call):
    """Refusals have status 200, and the answer is JSON only for those who ask."""
    answer = _grant(call.github.oauth, _form(call))
    return answer if call.headers["Accept"] == "application/json" else Response(200, urlencode(answer).encode())


def user(call):
    return user_json(_login(call))


def installations(call):
    login = _login(call)
    reached = [each for each in call.github.installations if each.state != "deleted" and _repos(each, login)]
    return call.page(reached, under="installations")


def repositories(call, installation_id):
    login, installation = _login(call), one(call.github.installations, installation_id)
    if installation.state == "suspended":
        raise Refusal(403, "This installation has been suspended")

    def shown(repo):
        needs = {"pull": "read", "triage": "triage", "push": "write", "maintain": "maintain", "admin": "admin"}
        rank = ROLES.index(repo.roles[login])
        return repo.json() | {"permissions": {name: rank >= ROLES.index(role) for name, role in needs.items()}}

    return call.page(_repos(installation, login), shown, under="repositories")


def _grant(oauth, form):
    if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
        return {"error": "incorrect_client_credentials"}
    if form.get("grant_type") == "refresh_token":
        old = next((each for each in oauth.issued if each.valid and each.refresh == form["refresh_token"]), None)
        if not old:
            return {"error": "bad_refresh_token", "error_description": "The refresh token is incorrect or expired."}
        old.valid, login = False, old.login
    else:
        login, asked = oauth.codes.pop(form["code"], (None, {}))
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proof = {
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            "redirect_uri": form.get("redirect_uri"),
        }
        if not proof.items() <= asked.items():
            return {"error": "bad_verification_code"}
    oauth.issued.append(token := UserToken(login, time.time() + (oauth.lifetime or float("inf"))))
    expiry = {"expires_in": oauth.lifetime, "refresh_token": token.refresh} if oauth.lifetime else {}
    return {"access_token": token.access, "token_type": "bearer", "scope": ""} | expiry


def _require_client(call):
    if call.query.get("client_id") != CLIENT_ID:
        raise Refusal(404)
    if call.query.get("redirect_uri") not in call.github.oauth.callback_urls:
        raise Refusal(400, "The redirect_uri is not associated with this application.")


def _login(call):
    secret = call.headers.get("Authorization", "").partition(" ")[2]
    for token in call.github.oauth.issued:
        if token.access == secret and token.valid and token.expires_at > time.time():
            return token.login
    raise Refusal(401, "Bad credentials")


def _repos(installation, login):
    return [repo for repo in installation.repos if repo.roles.get(login, "none") != "none"]


def _form(call):
    return dict(parse_qsl(call.request.body.decode()))


ROUTES = [
    (f"GET {WEB}/login/oauth/authorize", authorize_page),
    (f"POST {WEB}/login/oauth/authorize", authorize),
    (f"POST {WEB}/login/oauth/access_token", access_token),
    ("GET /user", user),
    ("GET /user/installations", installations),
    (r"GET /user/installations/(\d+)/repositories", repositories),
]
