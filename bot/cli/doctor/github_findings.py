"""What GitHub's answers say about the App."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import urlsplit

from bot.cli.doctor.results import Result, failed, ok, warning
from bot.github.client import Json
from bot.github.deliveries import Attempt
from bot.github.hosts import Hosts
from bot.github.manifest import load_manifest
from bot.settings import Settings

NOTICEABLE_DRIFT_SECONDS = 10
FATAL_DRIFT_SECONDS = 60  # the App's tokens are dated back by this much

_UNREACHED = "Check that the server is running, and that the webhook's address leads to it from GitHub."
_DELIVERY_FIXES = {
    400: "Set the webhook's content type to JSON, and check that no proxy changes the body.",
    401: "Make the webhook secret in the App's settings equal KEENEYE_WEBHOOK_SECRET.",
    413: "Let the proxy pass bodies of up to 25 MB.",
    503: "The server is down, has no App or cannot reach its database. See its log.",
}


def about_grants(who: str, grants: Json, fix: str) -> Iterator[Result]:
    """For the App and for an installation, which keeps its old grants until its owner accepts new ones."""
    manifest = load_manifest()
    if permissions := manifest.missing_permissions(grants.get("permissions") or {}):
        yield failed(f"{who} lacks {', '.join(f'{name}: {level}' for name, level in permissions.items())}.", fix)
    if events := manifest.missing_events(grants.get("events") or ()):
        yield failed(f"{who} is not subscribed to {', '.join(events)}.", fix)


def about_installation(installation: Json, settings: Settings) -> list[Result]:
    account = installation.get("account") or {}
    owner = account.get("login") or account.get("slug") or f"Installation {installation['id']}"
    page = installation.get("html_url") or "the installation's settings"
    if not settings.allows(owner):
        return [warning(f"{owner} is ignored.", "Add it to KEENEYE_ALLOWED_OWNERS, or uninstall the App there.")]
    if installation.get("suspended_at"):
        return [warning(f"{owner} is suspended, so nothing is reviewed there.", f"Unsuspend it at {page}")]
    problems = list(about_grants(owner, installation, f"Once the App asks for it, accept the request at {page}"))
    return problems or [ok(f"{owner} has every permission and event.")]


def about_hook(hook: Json, public_url: str | None) -> list[Result]:
    wanted, where = f"{public_url or 'https://HOST'}/webhook", "in the App's settings"
    if not hook.get("url"):
        return [failed("The App has no webhook address.", f"Set it to {wanted} {where}.")]
    parts = urlsplit(hook["url"])
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    problems = []
    if url.lower() != wanted.lower() if public_url else not parts.path.endswith("/webhook"):
        # A relay's path is all that guards it, so the path is not shown.
        said = f"GitHub delivers to an address on {parts.hostname} that is not {wanted}."
        problems.append(warning(said, f"Unless a relay forwards it, correct it {where}."))
    if hook.get("content_type") != "json":
        problems.append(failed("Payloads are not sent as JSON.", 'Set content_type to "json": PATCH /app/hook/config.'))
    if parts.scheme != "https" or str(hook.get("insecure_ssl")) == "1":
        problems.append(warning("Payloads are sent without verified TLS.", f"Use https and SSL verification {where}."))
    return problems or [ok(f"GitHub delivers to {url}.")]


def about_sign_in(app: Json, settings: Settings) -> Result:
    """GitHub tells an App its client id, but neither its secret nor its callback URLs."""
    client_id, owner = app.get("client_id"), app.get("owner") or {}
    account = f"/organizations/{owner['login']}" if owner.get("type") == "Organization" else ""
    if "slug" in owner:
        account = f"/enterprises/{owner['slug']}"
    page = f"{Hosts(settings.github_api_url).web}{account}/settings/apps/{app['slug']}"
    if missing := settings.missing_sign_in_settings:
        values = {"KEENEYE_CLIENT_ID": client_id or "its Client ID", "KEENEYE_CLIENT_SECRET": "that secret"}
        variables = ", ".join(f"{name} to {values.get(name, 'https://HOST')}" for name in missing)
        return warning(
            "Nobody can sign in with GitHub, so the dashboard opens only with the admin token.",
            f"At {page} add the callback URL {settings.callback_url} and generate a client secret. "
            f"Then set {variables} and restart the server.",
        )
    if client_id and client_id != settings.client_id:
        return failed("KEENEYE_CLIENT_ID is not this App's.", f"Set it to {client_id}, with a secret from {page}")
    return ok(f"It is set up. The App must list the callback URL {settings.callback_url}")


def about_deliveries(attempts: Sequence[Attempt]) -> Result:
    """Only a failure of the newest shows that something is still wrong."""
    failures = [attempt for attempt in attempts if not attempt.succeeded]
    if not attempts:
        return warning("GitHub has sent nothing lately.", "Open a pull request, and check that the webhook is Active.")
    if not failures:
        return ok(f"None of the last {len(attempts)} failed.")
    last = failures[0]
    said = f"{len(failures)} of the last {len(attempts)} failed, most recently on "
    said += f"{last.delivered_at:%Y-%m-%d at %H:%M %Z} ({last.status})."
    if attempts[0].succeeded:
        return warning(f"{said} The newest arrived.", "Nothing, unless it goes on: a worker replays what was missed.")
    fix = _DELIVERY_FIXES.get(last.status_code, _UNREACHED)
    return failed(said, f"{fix} To test it, redeliver one from the App's Advanced tab.")


def about_clock(asked: datetime, theirs: datetime, answered: datetime) -> Result:
    """GitHub read its clock at some moment between the two, so a slow answer is no drift."""
    ahead, behind = (asked - theirs).total_seconds(), (theirs - answered).total_seconds()
    drift = max(ahead, behind)
    if drift < NOTICEABLE_DRIFT_SECONDS:
        return ok("It agrees with GitHub's.")
    said = f"It is {drift:,.0f} s {'ahead of' if ahead > 0 else 'behind'} GitHub's."
    fix = "Turn on time synchronisation (NTP). GitHub rejects the App's key when the clock is a minute off."
    return failed(said, fix) if drift >= FATAL_DRIFT_SECONDS else warning(said, fix)
