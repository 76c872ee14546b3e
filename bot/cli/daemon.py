"""Putting the long-running processes together, and stopping them cleanly."""

import asyncio
import logging
import signal
import socket
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any

import uvicorn

from bot.cli.logs import configure_logging
from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store.database import Database, open_database
from bot.web.app import create_app
from workers.dispatcher import Dispatcher

log = logging.getLogger("keeneye")

GRACE_SECONDS = 10
_Forever = Coroutine[Any, Any, None]


def run_server(host: str, port: int, with_worker: bool) -> None:
    settings = Settings.from_environment()
    if not with_worker and not settings.redis_url:
        raise InputError(
            "With --no-worker and no KEENEYE_REDIS_URL, nothing would run the jobs. Set it, or drop the flag."
        )
    configure_logging(settings)
    with _listen(host, port) as listener:
        asyncio.run(_serve(settings, listener, with_worker))


def run_worker() -> None:
    settings = Settings.from_environment()
    if not settings.redis_url:
        raise InputError("A worker needs KEENEYE_REDIS_URL. Without Redis, `keeneye serve` runs the jobs itself.")
    if missing := settings.missing_app_settings:
        raise InputError(f"A worker needs the App's credentials. Set {', '.join(missing)}.")
    configure_logging(settings)
    asyncio.run(_work(settings))


async def _serve(settings: Settings, listener: socket.socket, with_worker: bool) -> None:
    stop = _stop_signal()
    async with open_database(settings) as db, AsyncExitStack() as stack:
        dispatcher = Dispatcher(db, settings.lease_seconds)
        app = create_app(settings, db, dispatcher.wake)
        server = _Server(
            uvicorn.Config(
                app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=GRACE_SECONDS
            )
        )
        if settings.missing_app_settings:
            background = _idle()
        else:
            background = await _background(stack, settings, db, dispatcher, with_worker)
        _greet(settings, listener, with_worker)
        async with asyncio.TaskGroup() as group:
            jobs = group.create_task(background)
            group.create_task(server.serve([listener]))
            await stop.wait()
            server.should_exit = True
            jobs.cancel()


async def _work(settings: Settings) -> None:
    stop = _stop_signal()
    async with open_database(settings) as db, AsyncExitStack() as stack:
        background = await _background(stack, settings, db, Dispatcher(db, settings.lease_seconds), with_worker=True)
        log.info("The worker is ready.")
        _warn_of_missing_key(settings)
        async with asyncio.TaskGroup() as group:
            jobs = group.create_task(background)
            await stop.wait()
            jobs.cancel()


async def _background(
    stack: AsyncExitStack, settings: Settings, db: Database, dispatcher: Dispatcher, with_worker: bool
) -> _Forever:
    """Each role imports only its own part, which keeps a server that runs no jobs small."""
    redis = None
    if settings.redis_url:
        from workers.arq_queue import feed_queue, open_redis

        redis = await stack.enter_async_context(open_redis(settings.redis_url.get_secret_value()))
        if not with_worker:
            return feed_queue(redis, dispatcher, settings)

    from workers.services import open_services

    services = await stack.enter_async_context(open_services(settings, db, dispatcher.wake))
    if redis:
        from workers.arq_worker import run_arq_worker

        return run_arq_worker(services, dispatcher, redis)

    from workers.in_process import run_in_process

    return run_in_process(services, dispatcher)


async def _idle() -> None:
    await asyncio.Event().wait()


def _greet(settings: Settings, listener: socket.socket, with_worker: bool) -> None:
    host, port = listener.getsockname()[:2]
    log.info(
        "Listening on http://%s:%d, with data in %s.", f"[{host}]" if ":" in host else host, port, settings.data_dir
    )
    if missing := settings.missing_app_settings:
        log.warning(
            "There is no GitHub App yet, so webhooks are refused. Create one from app.yml as docs/install.md explains, "
            "set %s, and start again. Meanwhile, `keeneye review` works in any git checkout.",
            ", ".join(missing),
        )
    if with_worker:
        _warn_of_missing_key(settings)


def _warn_of_missing_key(settings: Settings) -> None:
    if not settings.anthropic_api_key:
        log.warning("ANTHROPIC_API_KEY is not set, so every review will end as incomplete.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels the main task instead
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again once it is done, before the jobs have been handed back."""
        yield
