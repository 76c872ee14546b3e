"""What GitHub's answers say about the App."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import urlsplit

from bot.cli.doctor.results import Result, failed, ok, warning
from bot.github.client import Json
from bot.github.deliveries import Attempt
from bot.github.hosts import Hosts
from bot.github.registration import Grants, Installed, Profile, settings_page
from bot.settings import Settings
from bot.web.public_url import Miss

NOTICEABLE_DRIFT_SECONDS = 10
FATAL_DRIFT_SECONDS = 60  # the App's tokens are dated back by this much

_UNREACHED = "Check that the server is running, and that the webhook's address leads to it from GitHub."
_DELIVERY_FIXES = {
    400: "Set the webhook's content type to JSON, and check that no proxy changes the body.",
    401: "The App's webhook secret on GitHub must equal {secret}.",
    413: "Let the proxy pass bodies of up to 25 MB.",
    503: "The server is down, has no App or cannot reach its database. See its log.",
}


def about_grants(who: str, grants: Grants, fix: str) -> Iterator[Result]:
    if permissions := grants.missing_permissions:
        yield failed(f"{who} lacks {', '.join(permissions)}.", fix)
    if events := grants.missing_events:
        yield failed(f"{who} is not subscribed to {', '.join(events)}.", fix)


def about_installation(installation: Installed, settings: Settings) -> list[Result]:
    owner, page = installation.owner, installation.html_url or "the installation's settings"
    if not settings.allows(owner):
        return [warning(f"{owner} is ignored.", "Add it to KEENEYE_ALLOWED_OWNERS, or uninstall the App there.")]
    if installation.suspended_at:
        return [warning(f"{owner} is suspended, so nothing is reviewed there.", f"Unsuspend it at {page}")]
    problems = list(about_grants(owner, installation, f"Once the App asks for it, accept the request at {page}"))
    return problems or [ok(f"{owner} has every permission and event.")]


def about_hook(hook: Json, public_url: str | None, moved_to: str | None) -> list[Result]:
    """`moved_to` is an address that works, where the public URL no longer does."""
    wanted, where = f"{moved_to or public_url or 'https://HOST'}/webhook", "in the App's settings"
    if not hook.get("url"):
        return [failed("The App has no webhook address.", f"Set it to {wanted} {where}.")]
    parts = urlsplit(hook["url"])
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    problems = []
    if url.lower() != wanted.lower() if public_url else not parts.path.endswith("/webhook"):
        # A relay's path is all that guards it, so the path is not shown.
        said = f"GitHub delivers to an address on {parts.hostname} that is not {wanted}."
        problems.append(warning(said, "Unless a relay forwards it, give GitHub and Keeneye the address that works."))
    if hook.get("content_type") != "json":
        problems.append(failed("Payloads are not sent as JSON.", 'Set content_type to "json": PATCH /app/hook/config.'))
    if parts.scheme != "https" or str(hook.get("insecure_ssl")) == "1":
        problems.append(warning("Payloads are sent without verified TLS.", f"Use https and SSL verification {where}."))
    return problems or [ok(f"GitHub delivers to {url}.")]


def about_public_url(miss: Miss | None, moved_to: str | None, github_arrives: bool, settings: Settings) -> Result:
    """Some networks cannot call their own address, so a miss is no failure unless GitHub's deliveries fail too."""
    url, source = settings.public_url, settings.source_of("public_url")
    if not miss:
        return ok(f"{url} leads to the server, which has this webhook secret.")
    said = f"{url} does not lead to the server: {miss.cause}."
    if moved_to:
        return failed(f"{said} GitHub delivers to {moved_to}, which does.", f"Set {source} to {moved_to}")
    if miss.other_secret:
        secret = settings.source_of("webhook_secret")
        return failed(f"The server at {url} has another webhook secret.", f"If you changed {secret}, restart it.")
    fix = f"Start the server and its tunnel or proxy. If the address has changed, correct {source}."
    if github_arrives:
        return warning(said, f"{fix} Ignore this if it works from outside your network.")
    return failed(said, fix)


def about_sign_in(app: Profile, settings: Settings) -> Result:
    """GitHub tells an App its client id, but neither its secret nor its callback URLs."""
    page = settings_page(Hosts(settings.github_api_url), app)
    values = {
        "client_id": app.client_id or "its Client ID",
        "client_secret": "that secret",
        "public_url": "https://HOST",
    }
    if missing := [f"{settings.source_of(name)} to {values[name]}" for name in settings.missing_sign_in_settings]:
        restart = " and restart the server" if any(each.startswith("KEENEYE_") for each in missing) else ""
        return warning(
            "Nobody can sign in with GitHub, so the dashboard opens only with the admin token.",
            f"At {page} add the callback URL {settings.callback_url} and generate a client secret. "
            f"Then set {', '.join(missing)}{restart}.",
        )
    if app.client_id and app.client_id != settings.client_id:
        fix = f"Set {settings.source_of('client_id')} to {app.client_id}, with a secret from {page}"
        return failed("The client ID is not this App's.", fix)
    return ok(f"It is set up. The App must list the callback URL {settings.callback_url}")


def about_deliveries(attempts: Sequence[Attempt], settings: Settings) -> Result:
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
    fix = _DELIVERY_FIXES.get(last.status_code, _UNREACHED).format(secret=settings.source_of("webhook_secret"))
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
