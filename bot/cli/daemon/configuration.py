"""The settings of a long-running process, which set-up may complete while it runs."""

import asyncio
import logging

from bot.cli.daemon.logs import configure_logging
from bot.settings import Settings

log = logging.getLogger("keeneye")

LOOK_EVERY_SECONDS = 0.5


class Configuration:
    def __init__(self) -> None:
        self._settings = Settings.from_environment()
        configure_logging(self._settings)

    def current(self) -> Settings:
        """It goes by the stored file, since set-up may have ended in another process that shares the data folder."""
        if self._settings.missing_app_settings and self._settings.credentials_file.exists():
            stored = Settings.from_environment()
            if not stored.missing_app_settings:
                self._settings = stored
                configure_logging(stored)  # there are new secrets to keep out of the log
                log.info("Set-up is done.")
        return self._settings

    async def complete(self) -> Settings:
        while self.current().missing_app_settings:  # noqa: ASYNC110 (a file gives no event to wait for)
            await asyncio.sleep(LOOK_EVERY_SECONDS)
        return self._settings
