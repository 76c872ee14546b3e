"""`keeneye serve` and `keeneye worker`: starts the long-running process and its log, and stops it cleanly.

Set-up and the Settings page change its settings while it runs.
"""

import asyncio
import gc
import importlib
import ipaddress
import json
import logging
import signal
import socket
import sys
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import uvicorn

from bot.domain.errors import InputError, unwrap_group
from bot.domain.redaction import redact
from bot.domain.tasks import log_fields
from bot.settings import Settings
from bot.store.database import Database, DatabaseUnavailableError, open_database
from bot.structure.secrets import mask
from bot.web.app import ReloadingApp, setup_path
from workers.runtime.dispatcher import Dispatcher

log = logging.getLogger("keeneye")

SETTINGS_POLL_SECONDS = 0.5

GRACE_SECONDS = 5  # for requests under way
RECONNECT_SECONDS = 2
# While a review computes, the event loop waits this long for the GIL after a system call, and an answer makes dozens.
SWITCH_SECONDS = 0.0002


class LiveSettings:
    """The settings of a running process, which follow the stored file."""

    def __init__(self) -> None:
        self._settings = Settings.from_environment()
        self._version: tuple[int, ...] | None = None
        self._secrets = self._settings.secrets
        _configure_logging(self._settings, self._secrets)

    def current(self) -> Settings:
        """Returns the settings: the same object until any process changes the stored file."""
        if (version := _version_of(self._settings.credentials_file)) != self._version:
            self._version = version
            try:
                self._adopt(Settings.from_environment())
            except InputError as error:
                log.warning("The settings stay as they were. %s", error)
        return self._settings

    async def wait_until_complete(self) -> Settings:
        """Returns the settings once they have an App."""
        while self.current().missing_app_settings:  # noqa: ASYNC110 (a file gives no event to wait for)
            await asyncio.sleep(SETTINGS_POLL_SECONDS)
        return self._settings

    def _adopt(self, settings: Settings) -> None:
        if settings == self._settings or settings.missing_app_settings:  # giving up the App takes a restart
            return
        news = "Set-up is done." if self._settings.missing_app_settings else "The changed settings are in force."
        self._settings = settings
        self._secrets = tuple({*self._secrets, *settings.secrets})  # a key that was replaced may still be valid
        _configure_logging(settings, self._secrets)
        log.info(news)


def run_server(host: str, port: int, with_worker: bool) -> None:
    live_settings = LiveSettings()
    if not with_worker and not live_settings.current().redis_url:
        raise InputError(
            "With --no-worker and no KEENEYE_REDIS_URL, nothing would run the jobs. Set it, or drop the flag."
        )
    with _listen(host, port) as listener:
        _run(_serve(live_settings, listener, with_worker))


def run_worker() -> None:
    live_settings = LiveSettings()
    if not live_settings.current().redis_url:
        raise InputError("A worker needs KEENEYE_REDIS_URL. Without Redis, the server runs the jobs itself.")
    _run(_work(live_settings))


def _run(main: Coroutine[Any, Any, None]) -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        asyncio.run(main)
    except* InputError as errors:
        raise unwrap_group(errors) from None


async def _serve(live_settings: LiveSettings, listener: socket.socket, with_worker: bool) -> None:
    stop, settings = _stop_signal(), live_settings.current()
    async with open_database(settings, for_service=True) as db:
        dispatcher = Dispatcher(db, settings.lease_seconds)
        options = uvicorn.Config(
            ReloadingApp(live_settings.current, db, dispatcher.wake),
            log_config=None,
            access_log=False,
            lifespan="off",
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server, ready = _UvicornServer(options), asyncio.Event()
        async with asyncio.TaskGroup() as group:
            jobs = group.create_task(_run_background(live_settings, db, dispatcher, with_worker, ready))
            if not settings.missing_app_settings:
                await ready.wait()  # loading the workers would hold up the first webhooks
            gc.freeze()  # or each full collection would stop every thread to go through the libraries' objects
            _log_address(settings, listener)
            group.create_task(server.serve([listener]))
            await stop.wait()
            server.should_exit = True
            jobs.cancel()


async def _work(live_settings: LiveSettings) -> None:
    stop, settings = _stop_signal(), live_settings.current()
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
        jobs = group.create_task(_run_background(live_settings, db, dispatcher, True, asyncio.Event()))
        await stop.wait()
        jobs.cancel()


async def _wait_for_database(settings: Settings, stack: AsyncExitStack, stop: asyncio.Event) -> Database | None:
    """Opens the database, trying until it answers. Returns None if the process is told to stop first."""
    while not stop.is_set():
        try:
            return await stack.enter_async_context(open_database(settings, for_service=True))
        except DatabaseUnavailableError as error:
            log.warning("%s The worker will keep trying.", error)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), RECONNECT_SECONDS)
    return None


async def _run_background(
    live_settings: LiveSettings, db: Database, dispatcher: Dispatcher, with_worker: bool, ready: asyncio.Event
) -> None:
    """Runs the jobs and, in a worker, the lesson writer."""
    async with asyncio.TaskGroup() as group:
        if with_worker:
            from workers.runtime.lesson_writer import write_lessons_forever

            group.create_task(write_lessons_forever(live_settings.current, db))
        await _run_jobs(live_settings, db, dispatcher, with_worker, ready)


async def _run_jobs(
    live_settings: LiveSettings, db: Database, dispatcher: Dispatcher, with_worker: bool, ready: asyncio.Event
) -> None:
    """Runs jobs, or only feeds them to Redis, once there is an App.

    Each role imports only its own part, which keeps a server that runs no jobs small.
    """
    settings, redis = await live_settings.wait_until_complete(), None
    async with AsyncExitStack() as stack:
        if settings.redis_url:
            from workers.runtime.arq_queue import feed_queue, open_redis

            redis = await stack.enter_async_context(open_redis(settings.redis_url.get_secret_value()))
            if not with_worker:
                ready.set()
                await feed_queue(redis, dispatcher, settings)
                return

        # Left to the first review, the SDK would hold up webhooks. Right after set-up, the server is listening already.
        await asyncio.to_thread(importlib.import_module, "anthropic")
        from bot.llm.providers import provider_of
        from workers.job_context import open_services
        from workers.runtime.in_process import run_in_process

        services = await stack.enter_async_context(open_services(live_settings.current, db, dispatcher.wake))
        log.info("The worker is ready.")
        if lack := provider_of(settings).missing_setup():
            log.warning("Every review will end as incomplete, because %s.", lack)
        gc.freeze()  # after set-up, all this was loaded too late for the server's own freeze
        ready.set()
        if redis:
            from workers.runtime.arq_worker import run_arq_worker

            await run_arq_worker(services, dispatcher, redis)
        else:
            await run_in_process(services, dispatcher)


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


def _log_address(settings: Settings, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    host = "localhost" if ipaddress.ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    address = f"http://{host}:{port}"
    log.info("Listening on %s, with data in %s.", address, settings.data_dir)
    if settings.missing_app_settings:
        link = (settings.public_url or address) + setup_path(settings)
        log.warning("There is no GitHub App yet, so webhooks are refused. Create it here: %s", link)


def _stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels the main task instead
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


class _UvicornServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to us. uvicorn would raise them again when done, before the jobs are handed back."""
        yield


def _version_of(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _configure_logging(settings: Settings, secrets: Sequence[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter((_JsonFormatter if settings.log_format == "json" else _TextFormatter)(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for ours in ("keeneye", "bot", "workers"):
        logging.getLogger(ours).setLevel(logging.INFO)


class _TextFormatter(logging.Formatter):
    def __init__(self, secrets: Sequence[str]) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        # Only a record's first line begins at the margin, so no text from outside can pass for another record.
        first, *rest = self._message(record).splitlines() or [""]
        about = " ".join(f"{name}={value}" for name, value in log_fields.get().items())
        first = f"{self.formatTime(record, self.datefmt)} {record.levelname} {first}{f' [{about}]' if about else ''}"
        return "\n  ".join([first, *rest])

    def _message(self, record: logging.LogRecord) -> str:
        """Returns the redacted message. A traceback is masked too, since it may quote anyone's credentials."""
        message = redact(super().format(record), self._secrets)
        return mask(message) if record.exc_info else message


class _JsonFormatter(_TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps({**fields, "message": self._message(record), **log_fields.get()})
