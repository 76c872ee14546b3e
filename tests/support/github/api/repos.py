"""The App, its tokens, and a repository's own routes."""

from datetime import UTC, datetime, timedelta

from tests.support.github.api.access import covers, require_app
from tests.support.github.api.routing import Refusal, one
from tests.support.github.records import APP_SLUG, CLIENT_ID, app_json, timestamp, user_json
from tests.support.server import json_response


def app(call):
    require_app(call)
    return described(call.github)


def described(github):
    page = f"{github.url}/{'github-apps' if github.enterprise else 'apps'}/{APP_SLUG}"
    owner = github.registration.owner or "acme"
    identity = {"client_id": CLIENT_ID, "owner": user_json(owner, github.registration.accounts[owner.lower()])}
    return app_json() | identity | {"html_url": page, "permissions": github.permissions, "events": github.events}


def access_token(call, installation_id):
    require_app(call)
    installation = one([each for each in call.github.installations if each.state != "deleted"], installation_id)
    if installation.state == "suspended":
        raise Refusal(403, "This installation has been suspended")
    permissions = call.json.get("permissions") or installation.permissions
    if not all(covers(installation.permissions, *wanted) for wanted in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    ids = {repo.name: repo.id for repo in installation.repos}
    asked = [*call.json.get("repository_ids", []), *map(ids.get, call.json.get("repositories", []))]
    if not set(asked) <= set(ids.values()):
        raise Refusal(422, "At least one repository does not exist or is not accessible to the parent installation.")
    token = call.github.tokens.issue(installation, permissions, asked or None)
    expiry = timestamp(datetime.now(UTC) + timedelta(hours=1))
    grant = {"token": token.secret, "expires_at": expiry, "permissions": token.permissions}
    narrowed_to = [repo.json() for repo in installation.repos if repo.id in asked]
    return json_response(201, grant | ({"repositories": narrowed_to} if asked else {}))


def get(call):
    return call.repo.json()


def permission(call, login):
    if login.endswith("[bot]") and login not in call.repo.roles:
        raise Refusal(404, f"{login} is not a user")
    role = call.repo.roles.get(login, "none" if call.repo.private else "read")
    coarse = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": coarse, "role_name": role, "user": user_json(login)}


def issue(call, number):
    return call.issue(number).issue_json()
