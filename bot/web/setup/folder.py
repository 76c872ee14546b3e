"""Keeps set-up's state in the data folder, so that it survives a restart and any server there can finish it."""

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
from bot.settings import Settings, read_stored

STATE_SECONDS = 24 * 3600
RECEIPT_SECONDS = 15 * 60


class DraftField(BaseModel, frozen=True):
    text: str = Field(repr=False)
    browser: str
    """The digest of the cookie of whoever typed it."""


class SetupDraft(BaseModel):
    """What was typed into the form, and what its last check found."""

    answers: dict[str, DraftField] = {}
    errors: dict[str, str] = {}
    warnings: dict[str, str] = {}
    warning_ids: list[str] = []


class PendingApp(BaseModel, frozen=True):
    """The answers of someone who has left for GitHub to create the App."""

    values: dict[str, str] = Field(repr=False)
    organisation: str = ""
    manifest: str = ""
    began_at: float = Field(default_factory=time.time)


@dataclass(frozen=True)
class SetupFolder:
    settings: Settings

    def token(self) -> str:
        """Returns the secret in the set-up link, which the first start generates."""
        path = self._path / "token"
        try:
            with FileLock(self._lock_file, mode=0o600):
                if not (path.exists() and path.read_text().strip()):
                    write_atomically(path, secrets.token_hex(16))
                return path.read_text().strip()
        except (OSError, UnicodeError) as error:
            raise InputError(f"Set-up cannot use {path}: {error}. Check who owns the data folder.") from None

    def lock(self) -> BaseAsyncFileLock:
        """Returns the lock to hold while writing, so that a second tab cannot replace what the first has stored."""
        return AsyncFileLock(self._lock_file, mode=0o600)

    @property
    def is_open(self) -> bool:
        return (self._path / "token").exists()

    def draft(self) -> SetupDraft:
        try:
            return SetupDraft.model_validate_json((self._path / "draft.json").read_bytes())
        except FileNotFoundError:
            return SetupDraft()

    def save_draft(self, draft: SetupDraft) -> None:
        write_atomically(self._path / "draft.json", draft.model_dump_json())

    def begin(self, pending: PendingApp) -> str:
        """Stores a pending App, and returns the `state` that GitHub will bring back."""
        state = secrets.token_hex(16)
        write_atomically(self._file_of(state), pending.model_dump_json())
        return state

    def pending(self, state: str) -> PendingApp | None:
        try:
            pending = PendingApp.model_validate_json(self._file_of(state).read_bytes())
        except FileNotFoundError:
            return None
        return pending if time.time() - pending.began_at < STATE_SECONDS else None

    def abandon(self, state: str) -> None:
        self._file_of(state).unlink(missing_ok=True)

    def finish(self, values: dict[str, str], receipt: str) -> None:
        """Stores the credentials and closes set-up.

        `receipt` lets the browser that finished sign in, should it never get the answer to this request.
        """
        write_atomically(self._receipt_file, digest(receipt))
        self._store(values)
        self.close()

    def accepts_receipt(self, receipt: str) -> bool:
        try:
            is_fresh = time.time() - self._receipt_file.stat().st_mtime < RECEIPT_SECONDS
            return is_fresh and self._receipt_file.read_text() == digest(receipt)
        except FileNotFoundError:
            return False

    def void_receipt(self) -> None:
        self._receipt_file.unlink(missing_ok=True)

    def stored(self) -> dict[str, str]:
        return read_stored(self.settings.credentials_file)

    def amend(self, changes: dict[str, str]) -> None:
        """Changes stored settings, where an empty value removes one. The caller holds the lock."""
        self._store(self.stored() | changes)

    def _store(self, values: dict[str, str]) -> None:
        kept = {name: value for name, value in values.items() if value}
        write_atomically(self.settings.credentials_file, json.dumps(kept, indent=2) + "\n")

    def close(self) -> None:
        """Deletes the link's token, the draft and every pending App."""
        shutil.rmtree(self._path, ignore_errors=True)

    @property
    def _path(self) -> Path:
        return self.settings.data_dir / "setup"

    @property
    def _lock_file(self) -> Path:
        return self.settings.data_dir / "setup.lock"

    @property
    def _receipt_file(self) -> Path:
        return self.settings.data_dir / "setup.receipt"

    def _file_of(self, state: str) -> Path:
        return self._path / f"{digest(state)}.json"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
