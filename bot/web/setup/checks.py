"""Tries a form's answers against the services that they name, and adds to its errors and warnings."""

import asyncio
from collections.abc import Awaitable, Collection

from bot.domain.errors import InputError
from bot.github import oauth, registration
from bot.github.app import App
from bot.github.errors import GitHubError, RateLimitedError, RefusedError
from bot.github.hosts import Hosts
from bot.llm.claude import probe
from bot.web import public_url
from bot.web.setup.form import MODEL_FIELDS, SettingsForm, SetupForm

NOT_GITHUB = "This address does not answer as GitHub does. Check it, and that this server can reach it."


async def check_setup(form: SetupForm, echo: str) -> None:
    """Tries all of set-up's answers. `echo` is what this server answers at ECHO_PATH."""
    github = _check_app if form.existing else _check_owner
    reaching = public_url.echo(form.settings.public_url or "", echo)
    await asyncio.gather(_check_public_url(form, reaching), _check_model(form), github(form))


async def check_settings(form: SettingsForm, names: Collection[str]) -> None:
    """Tries only these settings, so that one which is broken does not keep another from being mended."""
    settings, checks = form.settings, []
    if "public_url" in names and settings.public_url:
        checks.append(_check_public_url(form, public_url.ping(settings.public_url, form.base)))
    if any(name in names for name in MODEL_FIELDS):
        checks.append(_check_model(form))
    if "private_key" in names:
        checks.append(_check_private_key(form))
    if ("client_id" in names or "client_secret" in names) and settings.client_id and settings.client_secret:
        checks.append(_check_client(form))
    await asyncio.gather(*checks)


async def check_webhook_url(form: SettingsForm) -> None:
    """Warns if the App's webhook on GitHub points elsewhere than the public URL."""
    if (url := form.settings.public_url) and "public_url" not in form.warnings and "private_key" not in form.errors:
        for change in await _webhook_url_fixes(App(form.settings), f"{url}/webhook"):
            form.warnings["public_url"] = f"In the App's settings on GitHub, {change}, unless a relay forwards it."


async def _check_public_url(form: SetupForm, reaching: Awaitable[public_url.Unreached | None]) -> None:
    if unreached := await reaching:
        form.warnings["public_url"] = (
            f"{form.settings.public_url} did not lead back to this server: {unreached.cause}. "
            "Check the tunnel or proxy. "
            "Some networks cannot reach their own public address, so go on if it works from outside."
        )


async def _check_model(form: SetupForm) -> None:
    settings = form.settings
    if not (problem := await probe(settings)):
        return
    key, workspace = map(settings.source_of, MODEL_FIELDS)
    name = "anthropic_workspace_id" if workspace in problem else "anthropic_api_key"
    if name in form.asked:
        in_place = problem.replace(f"Check {key}.", "Copy it again, or make a new one.")
        form.errors[name] = in_place.replace(workspace, "this field")
    else:  # nothing on the page can mend it
        form.warnings[name] = problem


async def _check_private_key(form: SetupForm) -> None:
    try:
        app = App(form.settings)
        await registration.profile(app)
    except InputError as error:
        form.errors["private_key"] = str(error)
    except RefusedError as error:
        form.errors["private_key"] = (
            f"GitHub does not accept this key for App {app.id} (HTTP {error.status}). "
            "Generate one in that App's settings, and check this machine's clock."
        )
    except GitHubError as error:
        form.errors["private_key"] = _unreachable(app.hosts, error)


async def _check_client(form: SetupForm) -> None:
    try:
        if not await oauth.knows_client(form.settings):
            form.errors["client_secret"] = (
                "GitHub does not accept this client ID with this secret. Copy both from the App's settings."
            )
    except GitHubError as error:
        form.errors["client_secret"] = _unreachable(Hosts(form.settings.github_api_url), error)


async def _check_owner(form: SetupForm) -> None:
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


async def _look_up_owner(form: SetupForm, hosts: Hosts) -> None:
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


async def _check_app(form: SetupForm) -> None:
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
        if changes := [
            *_missing_grants(profile),
            *await _webhook_url_fixes(app, f"{form.settings.public_url}/webhook"),
        ]:
            form.warnings["app_id"] = f"In the App's settings on GitHub, {'; '.join(changes)}."


def _missing_grants(profile: registration.AppProfile) -> list[str]:
    return [
        *(f"grant {permission}" for permission in profile.missing_permissions),
        *(f"subscribe to {event}" for event in profile.missing_events),
    ]


async def _webhook_url_fixes(app: App, wanted: str) -> list[str]:
    try:
        if await registration.webhook_url(app) == wanted:
            return []
    except GitHubError:  # an App without a webhook gives a 404
        return [f"make sure that the webhook is active and its URL is {wanted}"]
    return [f"set the webhook URL to {wanted}"]


def _unreachable(hosts: Hosts, error: GitHubError) -> str:
    return f"{error} Check that this server can reach {hosts.api} and trusts its certificate, then try again."
