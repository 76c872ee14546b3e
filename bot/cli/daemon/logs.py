"""The log of a long-running process."""

import json
import logging
from collections.abc import Sequence
from datetime import UTC, datetime

from bot.domain.log_context import context
from bot.domain.redaction import redact
from bot.settings import Settings
from bot.structure.secrets import mask


def configure_logging(settings: Settings, secrets: Sequence[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter((_Json if settings.log_format == "json" else _Text)(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for ours in ("keeneye", "bot", "workers"):
        logging.getLogger(ours).setLevel(logging.INFO)


class _Text(logging.Formatter):
    def __init__(self, secrets: Sequence[str]) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        # Only a record's first line begins at the margin, so no text from outside can pass for another record.
        first, *rest = self._message(record).splitlines() or [""]
        about = " ".join(f"{name}={value}" for name, value in context.get().items())
        first = f"{self.formatTime(record, self.datefmt)} {record.levelname} {first}{f' [{about}]' if about else ''}"
        return "\n  ".join([first, *rest])

    def _message(self, record: logging.LogRecord) -> str:
        """With its traceback, which may quote reviewed code and so hold anyone's credentials."""
        message = redact(super().format(record), self._secrets)
        return mask(message) if record.exc_info else message


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        said = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps({**said, "message": self._message(record), **context.get()})
