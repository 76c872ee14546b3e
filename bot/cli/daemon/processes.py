"""Putting the long-running processes together, and stopping them cleanly."""

import asyncio
import ipaddress
import logging
import signal
import socket
import sys
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any

import uvicorn

from bot.cli.daemon.configuration import Configuration
from bot.domain.errors import InputError, first_of
from bot.settings import Settings
from bot.store.database import Database, DatabaseAwayError, open_database
from bot.web.app import Site
from bot.web.setup.routes import setup_path
from workers.dispatcher import Dispatcher

log = logging.getLogger("keeneye")

GRACE_SECONDS = 5  # for requests under way
RECONNECT_SECONDS = 2
# While a review computes, the event loop waits this long for the GIL after a system call, and an answer makes dozens.
SWITCH_SECONDS = 0.0002


def run_server(host: str, port: int, with_worker: bool) -> None:
    configuration = Configuration()
    if not with_worker and not configuration.current().redis_url:
        raise InputError(
            "With --no-worker and no KEENEYE_REDIS_URL, nothing would run the jobs. Set it, or drop the flag."
        )
    with _listen(host, port) as listener:
        _run(_serve(configuration, listener, with_worker))


def run_worker() -> None:
    configuration = Configuration()
    if not configuration.current().redis_url:
        raise InputError("A worker needs KEENEYE_REDIS_URL. Without Redis, the server runs the jobs itself.")
    _run(_work(configuration))


def _run(main: Coroutine[Any, Any, None]) -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        asyncio.run(main)
    except* InputError as errors:
        raise first_of(errors) from None


async def _serve(configuration: Configuration, listener: socket.socket, with_worker: bool) -> None:
    stop, settings = _stop_signal(), configuration.current()
    async with open_database(settings, for_service=True) as db:
        dispatcher = Dispatcher(db, settings.lease_seconds)
        options = uvicorn.Config(
            Site(configuration.current, db, dispatcher.wake),
            log_config=None,
            access_log=False,
            lifespan="off",
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server, ready = _Server(options), asyncio.Event()
        async with asyncio.TaskGroup() as group:
            jobs = group.create_task(_background(configuration, db, dispatcher, with_worker, ready))
            if not settings.missing_app_settings:
                await ready.wait()  # loading the workers would hold up the first webhooks
            _greet(settings, listener)
            group.create_task(server.serve([listener]))
            await stop.wait()
            server.should_exit = True
            jobs.cancel()


async def _work(configuration: Configuration) -> None:
    stop, settings = _stop_signal(), configuration.current()
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        if not (db := await _wait_for_database(settings, stack, stop)):
            return
        if missing := settings.missing_app_settings:
            log.warning(
                "Waiting for set-up to store the App in %s. If the server has another data folder, set %s here.",
                settings.data_dir,
                ", ".join(missing),
            )
        dispatcher = Dispatcher(db, settings.lease_seconds)
        jobs = group.create_task(_background(configuration, db, dispatcher, True, asyncio.Event()))
        await stop.wait()
        jobs.cancel()


async def _wait_for_database(settings: Settings, stack: AsyncExitStack, stop: asyncio.Event) -> Database | None:
    """None if the process is told to stop first."""
    while not stop.is_set():
        try:
            return await stack.enter_async_context(open_database(settings, for_service=True))
        except DatabaseAwayError as error:
            log.warning("%s The worker will keep trying.", error)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), RECONNECT_SECONDS)
    return None


async def _background(
    configuration: Configuration, db: Database, dispatcher: Dispatcher, with_worker: bool, ready: asyncio.Event
) -> None:
    """Each role imports only its own part, which keeps a server that runs no jobs small."""
    async with asyncio.TaskGroup() as group:
        if with_worker:
            from workers.write_lessons import keep_writing_lessons

            group.create_task(keep_writing_lessons(configuration.current, db))
        await _run_jobs(configuration, db, dispatcher, with_worker, ready)


async def _run_jobs(
    configuration: Configuration, db: Database, dispatcher: Dispatcher, with_worker: bool, ready: asyncio.Event
) -> None:
    settings, redis = await configuration.complete(), None
    async with AsyncExitStack() as stack:
        if settings.redis_url:
            from workers.arq_queue import feed_queue, open_redis

            redis = await stack.enter_async_context(open_redis(settings.redis_url.get_secret_value()))
            if not with_worker:
                ready.set()
                await feed_queue(redis, dispatcher, settings)
                return

        from bot.llm.providers import provider_of
        from workers.in_process import run_in_process
        from workers.services import open_services

        services = await stack.enter_async_context(open_services(configuration.current, db, dispatcher.wake))
        log.info("The worker is ready.")
        if lack := provider_of(settings).lack():
            log.warning("Every review will end as incomplete, because %s.", lack)
        ready.set()
        if redis:
            from workers.arq_worker import run_arq_worker

            await run_arq_worker(services, dispatcher, redis)
        else:
            await run_in_process(services, dispatcher)


def _greet(settings: Settings, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    host = "localhost" if ipaddress.ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    address = f"http://{host}:{port}"
    log.info("Listening on %s, with data in %s.", address, settings.data_dir)
    if settings.missing_app_settings:
        link = (settings.public_url or address) + setup_path(settings)
        log.warning("There is no GitHub App yet, so webhooks are refused. Create it here: %s", link)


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
