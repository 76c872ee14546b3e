"""Running every check at once, so that none can hide or hold up another."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from bot.cli.doctor import machine, storage
from bot.cli.doctor.github import GitHubChecks
from bot.cli.doctor.results import Result, Results, failed, ok, unchecked
from bot.domain.errors import InputError
from bot.domain.redaction import redact
from bot.llm.model import Tier
from bot.llm.probe import probe
from bot.settings import Settings


async def examine(seconds: float) -> list[Result]:
    try:
        settings = Settings.from_environment()
    except InputError as error:
        # Going on with a default in place of a mistyped address would send credentials to the wrong host.
        return await _run_all({"settings": _invalid(error), "git": machine.git(seconds)}, seconds, ())
    github = GitHubChecks(settings)
    checks = {
        "settings": _valid(),
        "app": github.credentials(),
        "installations": github.installations(),
        "webhook": github.webhook(),
        "public url": github.public_url(),
        "deliveries": github.deliveries(),
        "sign-in": github.sign_in(),
        "review model": _model(settings, Tier.REVIEW, settings.review_model),
        "meta model": _model(settings, Tier.META, settings.meta_model),
        "fallback model": _model(settings, Tier.FALLBACK, settings.fallback_model),
        "git": machine.git(seconds),
        "database": storage.database(settings),
        "redis": storage.redis(settings),
        "workers": storage.workers(settings),
        "keys in use": storage.keys_in_use(settings),
        "disk": machine.disk(settings),
        "clock": github.clock(),
    }
    return await _run_all(checks, seconds, _secrets(settings))


async def _run_all(checks: dict[str, Results], seconds: float, secrets: Sequence[str]) -> list[Result]:
    found = await asyncio.gather(*(_run(check, seconds) for check in checks.values()))
    return [
        replace(result, check=name, detail=redact(result.detail, secrets))
        for name, results in zip(checks, found, strict=True)
        for result in results
    ]


async def _run(check: Results, seconds: float) -> list[Result]:
    results = []
    try:
        async with asyncio.timeout(seconds):
            async for result in check:
                results.append(result)
    except TimeoutError:
        results.append(failed(f"No answer within {seconds:g} s.", "Check the network and the service, or --timeout."))
    except InputError as error:
        results.append(failed(str(error)))
    except Exception as error:  # noqa: BLE001 (a broken installation can raise anything, and the rest must still run)
        said = f"The check broke off with {type(error).__name__}: {str(error)[:300]}"
        results.append(failed(said, "Check the setting that it is about. If that is right, report this as a bug."))
    return results


async def _valid() -> Results:
    yield ok("Every setting has a valid value.")


async def _invalid(error: InputError) -> Results:
    for problem in str(error).splitlines():
        yield failed(problem)
    yield unchecked("GitHub, the models and the storage need valid settings.")


async def _model(settings: Settings, tier: Tier, name: str) -> Results:
    if name:  # the fallback model is optional
        problem = await probe(settings, tier)
        yield failed(problem) if problem else ok(f"{name} answers.")


def _secrets(settings: Settings) -> list[str]:
    """With the passwords inside addresses, which an error may quote alone."""
    secrets = list(settings.secrets)
    for address in (*settings.secrets, settings.anthropic_base_url, settings.github_api_url):
        try:
            password = urlsplit(address).password or ""
        except ValueError:
            continue
        secrets += password, unquote(password)
    return secrets
