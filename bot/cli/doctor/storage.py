"""The checks of the database, Redis and the workers. No address is shown, since a mistyped one can hold a password."""

from contextlib import suppress

from redis.exceptions import AuthenticationError

from bot.assets import command
from bot.cli.doctor.results import Result, Results, failed, ok, unchecked, warning
from bot.domain.errors import InputError
from bot.domain.phrases import count
from bot.github.app import App
from bot.settings import Settings
from bot.store.database import database_url
from bot.store.inspection import Schema, UnreachableError, inspect
from bot.store.queue_health import QueueHealth, queue_health
from bot.store.workers import count_alive, count_differing, fingerprints
from workers.arq_queue import REDIS_ERRORS, open_redis

LONG_WAIT_SECONDS = 300
AS_THE_SERVER = "Run the doctor as the server's user, with its variables."


async def database(settings: Settings) -> Results:
    url = database_url(settings)
    name = f"SQLite at {url.database}" if url.get_backend_name() == "sqlite" else "PostgreSQL"
    fix = "Check KEENEYE_DATABASE_URL, and that the database is up." if settings.database_url else AS_THE_SERVER
    try:
        async with inspect(url) as (schema, _):
            pass
    except UnreachableError as error:
        yield failed(f"{name} cannot be read: {error}.", f"{fix} If it is damaged, restore a backup.")
        return
    yield {
        Schema.CURRENT: ok(f"{name} is up to date."),
        Schema.ABSENT: warning(
            f"{name} has no tables yet.", f"`{command('serve')}` creates them. Has it run before? {AS_THE_SERVER}"
        ),
        Schema.OLDER: warning(f"{name} has migrations to run.", "Back it up, then restart Keeneye, which runs them."),
        Schema.NEWER: failed(f"{name} was written by a newer Keeneye.", "Upgrade this one."),
    }[schema]


async def workers(settings: Settings) -> Results:
    try:
        async with inspect(database_url(settings)) as (schema, tx):
            health = await queue_health(tx) if tx and schema is Schema.CURRENT else None
    except (InputError, UnreachableError):
        health = None
    for result in _about_queue(health, settings) if health else [unchecked("the database is not ready.")]:
        yield result


def _about_queue(health: QueueHealth, settings: Settings) -> list[Result]:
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


async def keys_in_use(settings: Settings) -> Results:
    """The other checks try the keys that the doctor sees. A process that started earlier may hold others."""
    differing = None
    with suppress(InputError, UnreachableError):
        async with inspect(database_url(settings)) as (schema, tx):
            if tx and schema is Schema.CURRENT and await count_alive(tx):
                differing = await count_differing(tx, fingerprints(settings, App(settings).fingerprint))
    if differing is None:
        yield unchecked("it needs the App's credentials and a running worker.")
    elif not differing:
        yield ok("Every worker uses the keys that were checked here.")
    for name, number in (differing or {}).items():
        yield failed(
            f"What was checked here, {settings.source_of(name)}, is not in use by {count(number, 'running worker')}.",
            f"Restart `{command('worker' if settings.redis_url else 'serve')}` with these variables and data folder.",
        )


async def redis(settings: Settings) -> Results:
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
