"""Trying the form's answers against the services that they name."""

import asyncio

import httpx

from bot.github import registration
from bot.github.app import App
from bot.github.errors import GitHubError, RateLimitedError, RefusedError
from bot.github.hosts import Hosts
from bot.github.manifest import load_manifest
from bot.llm.probe import probe
from bot.web.setup.form import Form

ECHO_PATH = "/setup/echo"
ECHO_SECONDS = 8
NOT_GITHUB = "This address does not answer as GitHub does. Check it, and that this server can reach it."


async def check(form: Form, echo: str) -> None:
    """Adds to the form's errors and warnings. `echo` is what this server answers at ECHO_PATH."""
    github = _check_app if form.existing else _check_owner
    await asyncio.gather(_check_public_url(form, echo), _check_model(form), github(form))


async def _check_public_url(form: Form, echo: str) -> None:
    try:
        async with (
            asyncio.timeout(ECHO_SECONDS),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("GET", f"{form.settings.public_url}{ECHO_PATH}") as response,
        ):
            if response.status_code == 200 and await anext(response.aiter_bytes(len(echo)), b"") == echo.encode():
                return
            cause = f"something else answered, with HTTP {response.status_code}"
    except TimeoutError:
        cause = f"nothing answered within {ECHO_SECONDS} seconds"
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "the connection failed"
    form.warnings["public_url"] = (
        f"This address did not lead back to this server: {cause}. Check the tunnel or proxy. "
        "Some networks cannot reach their own public address, so go on if it works from outside."
    )


async def _check_model(form: Form) -> None:
    if not (problem := await probe(form.settings)):
        return
    if "anthropic_api_key" in form.asked:
        form.errors["anthropic_api_key"] = problem.replace(
            "Check ANTHROPIC_API_KEY.", "Copy it again, or make a new one."
        )
    else:  # nothing on the page can mend it
        form.warnings["anthropic_api_key"] = problem


async def _check_owner(form: Form) -> None:
    hosts = Hosts(form.settings.github_api_url)
    try:
        await registration.ask_anonymously(hosts, "/meta")
        if form.organisation:
            await _look_up_owner(form, hosts)
    except RateLimitedError:
        pass  # it is GitHub, and its own page will say if the organisation is wrong
    except RefusedError as error:
        if error.status not in (401, 403):  # a server in private mode tells strangers nothing
            form.errors["github_api_url"] = NOT_GITHUB
    except GitHubError as error:
        form.errors["github_api_url"] = _unreachable(hosts, error)
    except (ValueError, TypeError):
        form.errors["github_api_url"] = NOT_GITHUB


async def _look_up_owner(form: Form, hosts: Hosts) -> None:
    try:
        account = await registration.ask_anonymously(hosts, f"/users/{form.organisation}")
    except RefusedError as error:
        if error.status != 404:
            raise
        form.warnings["owner"] = (
            f"GitHub shows no account called {form.organisation}. Check the spelling, "
            "or go on if your enterprise hides it from the public."
        )
    else:
        if account.get("type") == "User":
            form.organisation = ""


async def _check_app(form: Form) -> None:
    app = App(form.settings)
    try:
        profile = await registration.profile(app)
    except RefusedError as error:
        form.errors["app_id"] = (
            f"GitHub does not accept this App ID with this private key (HTTP {error.status}). "
            f"Check that both are of the same App on {app.hosts.web}, and this machine's clock."
        )
    except GitHubError as error:
        form.errors["github_api_url"] = _unreachable(app.hosts, error)
    except ValueError:
        form.errors["github_api_url"] = NOT_GITHUB
    else:
        if changes := [*_lacking(profile), *await _misdirected(app, f"{form.settings.public_url}/webhook")]:
            form.warnings["app_id"] = f"In the App's settings on GitHub, {'; '.join(changes)}."


def _lacking(profile: registration.Profile) -> list[str]:
    manifest = load_manifest()
    permissions = manifest.missing_permissions(profile.permissions)
    return [
        *(f"grant {name}: {level}" for name, level in permissions.items()),
        *(f"subscribe to {event}" for event in manifest.missing_events(profile.events)),
    ]


async def _misdirected(app: App, wanted: str) -> list[str]:
    try:
        if await registration.webhook_url(app) == wanted:
            return []
    except GitHubError:  # an App without a webhook gives a 404
        return [f"make sure that the webhook is active and its URL is {wanted}"]
    return [f"set the webhook URL to {wanted}"]


def _unreachable(hosts: Hosts, error: GitHubError) -> str:
    return f"{error} Check that this server can reach {hosts.api} and trusts its certificate, then try again."
