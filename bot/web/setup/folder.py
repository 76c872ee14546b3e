"""What set-up keeps in the data folder, so that it survives a restart and any server there can finish it."""

import hashlib
import json
import secrets
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock, BaseAsyncFileLock, FileLock
from pydantic import BaseModel, Field

from bot.atomic import write_atomically
from bot.domain.errors import InputError
from bot.settings import Settings

STATE_SECONDS = 24 * 3600


class Pending(BaseModel, frozen=True):
    """The answers of someone who has left for GitHub to create the App."""

    values: dict[str, str] = Field(repr=False)
    began_at: float = Field(default_factory=time.time)


@dataclass(frozen=True)
class SetupFolder:
    settings: Settings

    def token(self) -> str:
        """The secret in the link, which the first start makes."""
        path = self._path / "token"
        try:
            with FileLock(self._lock_file, mode=0o600):
                if not (path.exists() and path.read_text().strip()):
                    write_atomically(path, secrets.token_hex(16))
                return path.read_text().strip()
        except (OSError, UnicodeError) as error:
            raise InputError(f"Set-up cannot use {path}: {error}. Check who owns the data folder.") from None

    def lock(self) -> BaseAsyncFileLock:
        """Held while finishing, so that a second tab cannot replace the App that the first has stored."""
        return AsyncFileLock(self._lock_file, mode=0o600)

    @property
    def is_open(self) -> bool:
        return (self._path / "token").exists()

    def begin(self, pending: Pending) -> str:
        """Returns the `state` that GitHub will bring back."""
        state = secrets.token_hex(16)
        write_atomically(self._file_of(state), pending.model_dump_json())
        return state

    def pending(self, state: str) -> Pending | None:
        try:
            pending = Pending.model_validate_json(self._file_of(state).read_bytes())
        except FileNotFoundError:
            return None
        return pending if time.time() - pending.began_at < STATE_SECONDS else None

    def abandon(self, state: str) -> None:
        self._file_of(state).unlink(missing_ok=True)

    def finish(self, values: dict[str, str]) -> None:
        write_atomically(self.settings.credentials_file, json.dumps(values, indent=2) + "\n")
        self.close()

    def close(self) -> None:
        """Ends the link and every `state`."""
        shutil.rmtree(self._path, ignore_errors=True)

    @property
    def _path(self) -> Path:
        return self.settings.data_dir / "setup"

    @property
    def _lock_file(self) -> Path:
        return self.settings.data_dir / "setup.lock"

    def _file_of(self, state: str) -> Path:
        return self._path / f"{hashlib.sha256(state.encode()).hexdigest()}.json"
