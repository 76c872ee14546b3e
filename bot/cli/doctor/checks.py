"""Runs every check at once, so that none can hide or hold up another. Those that ask GitHub are in `github.py`.

No address of the database or of Redis is shown, since a mistyped one can hold a password.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from redis.exceptions import AuthenticationError

from bot.assets import command
from bot.changes.git import GitError, inherited_env, stream_git
from bot.cli.doctor.github import GitHubChecks
from bot.cli.doctor.results import Diagnoses, Diagnosis, failed, ok, unchecked, warning
from bot.domain.errors import InputError
from bot.domain.phrases import count
from bot.domain.redaction import redact
from bot.github.app import App
from bot.llm.claude import probe
from bot.llm.model import Tier
from bot.settings import Settings
from bot.store.database import InspectionError, SchemaState, database_url, inspect_database
from bot.store.queue import QueueHealth, count_key_mismatches, count_workers, key_fingerprints, queue_health
from workers.runtime.arq_queue import REDIS_ERRORS, open_redis

MIN_GIT_VERSION = (2, 32)  # an older one ignores the variables that configure it and carry its token
GIGABYTE = 10**9
MIN_FREE_GB, LOW_FREE_GB = 0.2, 2

LONG_WAIT_SECONDS = 300
AS_THE_SERVER = "Run the doctor as the server's user, with its variables."


async def run_checks(seconds: float) -> list[Diagnosis]:
    """Returns the results of all checks, each of which has `seconds` to answer."""
    try:
        settings = Settings.from_environment()
    except InputError as error:
        # Going on with a default in place of a mistyped address would send credentials to the wrong host.
        return await _run_all({"settings": _invalid_settings(error), "git": _check_git(seconds)}, seconds, ())
    github = GitHubChecks(settings)
    checks = {
        "settings": _valid_settings(),
        "app": github.credentials(),
        "installations": github.installations(),
        "webhook": github.webhook(),
        "public url": github.public_url(),
        "deliveries": github.deliveries(),
        "sign-in": github.sign_in(),
        "review model": _check_model(settings, Tier.REVIEW, settings.review_model),
        "meta model": _check_model(settings, Tier.META, settings.meta_model),
        "fallback model": _check_model(settings, Tier.FALLBACK, settings.fallback_model),
        "git": _check_git(seconds),
        "database": _check_database(settings),
        "redis": _check_redis(settings),
        "workers": _check_workers(settings),
        "keys in use": _check_keys_in_use(settings),
        "disk": _check_disk(settings),
        "clock": github.clock(),
    }
    return await _run_all(checks, seconds, _secrets(settings))


async def _run_all(checks: dict[str, Diagnoses], seconds: float, secrets: Sequence[str]) -> list[Diagnosis]:
    found = await asyncio.gather(*(_run(check, seconds, secrets) for check in checks.values()))
    return [
        replace(result, check=name, detail=redact(result.detail, secrets))
        for name, results in zip(checks, found, strict=True)
        for result in results
    ]


async def _run(check: Diagnoses, seconds: float, secrets: Sequence[str]) -> list[Diagnosis]:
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
        detail = f"The check broke off with {type(error).__name__}: {redact(str(error), secrets)[:300]}"
        results.append(failed(detail, "Check the setting that it is about. If that is right, report this as a bug."))
    return results


def _secrets(settings: Settings) -> list[str]:
    """Returns what to redact, including the passwords inside addresses, which an error may quote alone."""
    secrets = list(settings.secrets)
    for address in (*settings.secrets, settings.anthropic_base_url, settings.github_api_url):
        try:
            password = urlsplit(address).password or ""
        except ValueError:
            continue
        secrets += password, unquote(password)
    return secrets


async def _valid_settings() -> Diagnoses:
    yield ok("Every setting has a valid value.")


async def _invalid_settings(error: InputError) -> Diagnoses:
    for problem in str(error).splitlines():
        yield failed(problem)
    yield unchecked("GitHub, the models and the storage need valid settings.")


async def _check_model(settings: Settings, tier: Tier, name: str) -> Diagnoses:
    if name:  # the fallback model is optional
        problem = await probe(settings, tier)
        yield failed(problem) if problem else ok(f"{name} answers.")


async def _check_git(seconds: float) -> Diagnoses:
    needed = "Install git {}.{} or newer.".format(*MIN_GIT_VERSION)
    try:
        output = await asyncio.to_thread(_git_version, seconds)
    except GitError as error:
        yield failed(str(error))
        return
    version = re.search(r"(\d+)\.(\d+)", output)
    if version and (int(version[1]), int(version[2])) >= MIN_GIT_VERSION:
        yield ok(f"{output}.")
    else:
        yield failed(f"{output or 'This git'} is too old.", needed)


def _git_version(seconds: float) -> str:
    with stream_git(["--version"], cwd=Path(os.sep), env=inherited_env(), timeout=seconds) as output:
        return output.read().decode(errors="replace").strip()


async def _check_disk(settings: Settings) -> Diagnoses:
    yield await asyncio.to_thread(_free_space, settings.data_dir)


def _free_space(folder: Path) -> Diagnosis:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return failed(
            f"This user cannot write to {folder}.", "Run as its owner, or point KEENEYE_DATA_DIR at another folder."
        )
    free = shutil.disk_usage(nearest).free / GIGABYTE
    detail, fix = f"{free:,.1f} GB free for {folder}.", "Free some space, or lower KEENEYE_MIRROR_BUDGET_GB."
    if free < MIN_FREE_GB:
        return failed(detail, fix)
    return warning(detail, fix) if free < LOW_FREE_GB else ok(detail)


async def _check_database(settings: Settings) -> Diagnoses:
    url = database_url(settings)
    name = f"SQLite at {url.database}" if url.get_backend_name() == "sqlite" else "PostgreSQL"
    fix = "Check KEENEYE_DATABASE_URL, and that the database is up." if settings.database_url else AS_THE_SERVER
    try:
        async with inspect_database(url) as (schema, _):
            pass
    except InspectionError as error:
        yield failed(f"{name} cannot be read: {error}.", f"{fix} If it is damaged, restore a backup.")
        return
    yield {
        SchemaState.CURRENT: ok(f"{name} is up to date."),
        SchemaState.ABSENT: warning(
            f"{name} has no tables yet.", f"`{command('serve')}` creates them. Has it run before? {AS_THE_SERVER}"
        ),
        SchemaState.OLDER: warning(
            f"{name} has migrations to run.", "Back it up, then restart Keeneye, which runs them."
        ),
        SchemaState.NEWER: failed(f"{name} was written by a newer Keeneye.", "Upgrade this one."),
    }[schema]


async def _check_workers(settings: Settings) -> Diagnoses:
    try:
        async with inspect_database(database_url(settings)) as (schema, tx):
            health = await queue_health(tx) if tx and schema is SchemaState.CURRENT else None
    except (InputError, InspectionError):
        health = None
    for result in _about_queue(health, settings) if health else [unchecked("the database is not ready.")]:
        yield result


def _about_queue(health: QueueHealth, settings: Settings) -> list[Diagnosis]:
    if settings.missing_app_settings and not health.workers:
        return [unchecked("they start once there is an App.")]
    start = f"Start `{command('worker' if settings.redis_url else 'serve')}`."
    jobs = f"{count(health.running, 'job')} running, {health.waiting:,} waiting."
    results = [
        ok(f"{count(health.workers, 'worker')} alive; {jobs}")
        if health.workers
        else failed(f"No worker is alive, so nothing is reviewed; {jobs}", start)
    ]
    if health.workers and health.longest_wait_seconds > LONG_WAIT_SECONDS:
        waited = count(int(health.longest_wait_seconds // 60), "minute")
        results.append(warning(f"A job has waited for {waited}.", "Add workers, or raise KEENEYE_MAX_JOBS."))
    if health.failed:
        results.append(warning(f"{count(health.failed, 'job')} failed.", "The dashboard says why, and retries them."))
    return results


async def _check_keys_in_use(settings: Settings) -> Diagnoses:
    """Checks that the running workers hold the keys that the doctor tried. One that started earlier may not."""
    differing = None
    with suppress(InputError, InspectionError):
        async with inspect_database(database_url(settings)) as (schema, tx):
            if tx and schema is SchemaState.CURRENT and await count_workers(tx):
                differing = await count_key_mismatches(tx, key_fingerprints(settings, App(settings).fingerprint))
    if differing is None:
        yield unchecked("it needs the App's credentials and a running worker.")
    elif not differing:
        yield ok("Every worker uses the keys that were checked here.")
    for name, number in (differing or {}).items():
        yield failed(
            f"What was checked here, {settings.source_of(name)}, is not in use by {count(number, 'running worker')}.",
            f"Restart `{command('worker' if settings.redis_url else 'serve')}` with these variables and data folder.",
        )


async def _check_redis(settings: Settings) -> Diagnoses:
    if not settings.redis_url:
        yield ok("Not used: the server runs the jobs itself.")
        return
    try:
        async with open_redis(settings.redis_url.get_secret_value()) as connection:
            await connection.ping()
    except ValueError:
        yield failed("The address cannot be read.", "Check KEENEYE_REDIS_URL, and percent-encode its password.")
    except AuthenticationError:
        yield failed("Redis rejected the user or the password.", "Check KEENEYE_REDIS_URL.")
    except REDIS_ERRORS as error:
        yield failed(f"Redis did not answer ({type(error).__name__}).", "Start it, or check KEENEYE_REDIS_URL.")
    else:
        yield ok("It answers.")
