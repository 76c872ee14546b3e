"""The settings of a long-running process, which set-up and the Settings page change while it runs."""

import asyncio
import logging
from pathlib import Path

from bot.cli.daemon.logs import configure_logging
from bot.domain.errors import InputError
from bot.settings import Settings

log = logging.getLogger("keeneye")

LOOK_EVERY_SECONDS = 0.5


class Configuration:
    def __init__(self) -> None:
        self._settings = Settings.from_environment()
        self._version: tuple[int, ...] | None = None
        self._secrets = self._settings.secrets
        configure_logging(self._settings, self._secrets)

    def current(self) -> Settings:
        """The same object until the stored file changes, which any process that shares the data folder may cause."""
        if (version := _version_of(self._settings.credentials_file)) != self._version:
            self._version = version
            try:
                self._adopt(Settings.from_environment())
            except InputError as error:
                log.warning("The settings stay as they were. %s", error)
        return self._settings

    async def complete(self) -> Settings:
        while self.current().missing_app_settings:  # noqa: ASYNC110 (a file gives no event to wait for)
            await asyncio.sleep(LOOK_EVERY_SECONDS)
        return self._settings

    def _adopt(self, settings: Settings) -> None:
        if settings == self._settings or settings.missing_app_settings:  # giving up the App takes a restart
            return
        news = "Set-up is done." if self._settings.missing_app_settings else "The changed settings are in force."
        self._settings = settings
        self._secrets = tuple({*self._secrets, *settings.secrets})  # a key that was replaced may still be valid
        configure_logging(settings, self._secrets)
        log.info(news)


def _version_of(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
