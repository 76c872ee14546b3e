"""Creating and installing the App: the pages that a browser sees, and the calls that follow.

There is only ever the one App, with the id, key and secret of `github.env`. Creating it hands those out.
"""

import json
import secrets
from html import escape
from urllib.parse import parse_qsl, urlencode

from tests.support.github.api import repos
from tests.support.github.api.access import app_key_pem, require_app
from tests.support.github.api.routing import Refusal, invalid
from tests.support.github.records import APP_SLUG, CLIENT_SECRET, MAINTAINER, user_json
from tests.support.server import Response, json_response

WEB = r"(?:\(web\))?"


class Registration:
    """`github.registration`."""

    def __init__(self):
        self.accounts = {"acme": "Organization", MAINTAINER: "User"}
        self.manifest = None
        """The last one that a browser brought."""
        self.owner = None
        self.codes = set()
        self.gives_secret = True
        self.is_new = False
        """From creating the App until installing it, the test's installations are not listed."""
        self.keys = [app_key_pem()]
        """The App's private keys. Remove one, and it no longer works."""

    def generate_key(self):
        self.keys.append(app_key_pem(len(self.keys)))
        return self.keys[-1]


def meta(call):
    return {"verifiable_password_authentication": False}


def account(call, login):
    if not (kind := call.github.registration.accounts.get(login.lower())):
        raise Refusal(404)
    return user_json(login, kind)


def manifest_page(call, organisation):
    registration = call.github.registration
    if organisation and registration.accounts.get(organisation.lower()) != "Organization":
        raise Refusal(404)
    manifest = json.loads(dict(parse_qsl(call.request.body.decode()))["manifest"])
    if not (manifest.get("url") and manifest.get("redirect_url") and manifest.get("hook_attributes", {}).get("url")):
        raise invalid("url, redirect_url and hook_attributes.url are required")
    if {"installation", "installation_repositories"} & set(manifest["default_events"]):
        raise invalid("Default events unsupported")
    if len(manifest["name"]) > 34:
        raise invalid("Name cannot be longer than 34 characters")
    registration.manifest, registration.owner = manifest, organisation or MAINTAINER
    return _page(manifest["name"], f"/settings/apps?{urlencode(call.query)}", "Create GitHub App")


def create(call):
    registration = call.github.registration
    call.github.webhooks.config |= registration.manifest["hook_attributes"]
    call.github.webhooks.sign("ping", {"zen": "Design for failure."}).send()  # before Keeneye has the secret
    registration.is_new = True
    registration.codes.add(code := secrets.token_hex(20))
    return redirect(registration.manifest["redirect_url"], code=code, **call.query)


def convert(call, code):
    github = call.github
    if code not in github.registration.codes:
        raise Refusal(404)
    github.registration.codes.remove(code)
    github.oauth.callback_urls = github.registration.manifest.get("callback_urls", [])
    secret = github.webhooks.secret if github.registration.gives_secret else None
    credentials = {"pem": app_key_pem(), "webhook_secret": secret, "client_secret": CLIENT_SECRET}
    return json_response(201, repos.described(github) | credentials)


def change_hook(call):
    require_app(call)
    webhooks, changes = call.github.webhooks, call.json
    webhooks.secret = changes.pop("secret", webhooks.secret)
    webhooks.config |= changes
    return webhooks.config | {"secret": "********"}


def install_page(call):
    return _page(f"Install {APP_SLUG}", call.request.path, "Install")


def install(call):
    """On all the repositories that the test has made for the App's owner."""
    registration = call.github.registration
    installation = call.github.installation(registration.owner or "acme")
    registration.is_new = False
    installation.announce_creation()
    if not registration.manifest:
        return _page("Installed", call.request.path, "Save")
    return redirect(registration.manifest["setup_url"], installation_id=installation.id, setup_action="install")


def installations(call):
    require_app(call)
    existing = [] if call.github.registration.is_new else call.github.installations
    return call.page([each for each in existing if each.state != "deleted"])


def repositories(call):
    token = call.github.tokens.of(call)
    if not token.installation:
        raise Refusal(403, "You must authenticate with an installation access token")
    reached = [repo for repo in token.installation.repos if repo.id in (token.repository_ids or [repo.id])]
    return call.page(reached, under="repositories")


def _page(title, action, button):
    html = (
        f'<!doctype html><title>GitHub</title><link rel="icon" href="data:,"><h1>{escape(title)}</h1>'
        f'<form method="post" action="{escape(action)}"><button>{button}</button></form>'
    )
    return Response(200, html.encode(), {"Content-Type": "text/html; charset=utf-8"})


def redirect(url, **query):
    return Response(302, headers={"Location": f"{url}?{urlencode(query)}"})


ROUTES = [
    ("GET /meta", meta),
    ("GET /users/([^/]+)", account),
    (f"POST {WEB}(?:/organizations/([^/]+))?/settings/apps/new", manifest_page),
    (f"POST {WEB}/settings/apps", create),
    ("POST /app-manifests/([^/]+)/conversions", convert),
    ("PATCH /app/hook/config", change_hook),
    (f"GET {WEB}/(?:github-)?apps/{APP_SLUG}/installations/new", install_page),
    (f"POST {WEB}/(?:github-)?apps/{APP_SLUG}/installations/new", install),
    ("GET /app/installations", installations),
    ("GET /installation/repositories", repositories),
]
