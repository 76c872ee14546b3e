"""Who is asking: the admin, the holder of one team's key, or a stranger."""

import hashlib
import hmac
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr
from starlette.requests import Request

from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store import keys, repositories
from bot.store.database import Database, Tx
from bot.web.guesses import Guesses

log = logging.getLogger(__name__)

UNGUESSABLE = 32  # characters


@dataclass(frozen=True)
class Caller:
    admin: bool = False
    team: int | None = None

    async def opens(self, tx: Tx, team_name: str) -> bool:
        return self.admin or (self.team is not None and self.team == await repositories.find_team(tx, team_name))


def is_admin(request: Request, admin_token: SecretStr) -> bool:
    """By the Bearer header. Like the next three, it may raise TooManyGuesses, which Starlette answers with 429."""
    return bool(token := bearer(request)) and is_admin_token(request, token, admin_token)


def is_admin_token(request: Request, token: str, admin_token: SecretStr) -> bool:
    return attempt(request, same(token, admin_token.get_secret_value()), admin_token.get_secret_value())


async def identify(request: Request, admin_token: SecretStr, db: Database) -> Caller | None:
    if not (token := bearer(request)):
        return None
    async with db.read() as tx:
        team = await keys.team_of(tx, token)
    if team is not None:
        return Caller(team=team)
    return Caller(admin=True) if is_admin_token(request, token, admin_token) else None


def attempt(request: Request, right: bool, secret: str) -> bool:
    """Counts a wrong try at a secret. Over the limit a short one is refused even when right, or guessing could go on.

    A long one needs no such shield, so its holder is never locked out by a neighbour behind the same proxy.
    """
    if right and len(secret) >= UNGUESSABLE:
        return True
    if not hasattr(request.app.state, "guesses"):
        request.app.state.guesses = Guesses()
    guesses: Guesses = request.app.state.guesses
    address = request.client.host if request.client else ""
    guesses.check(address)
    if not right:
        guesses.count(address)
    return right


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def same(given: str, secret: str) -> bool:
    """Comparing hashes hides the secret's length too."""
    return hmac.compare_digest(_hashed(given), _hashed(secret))


def admin_token(settings: Settings) -> SecretStr:
    """KEENEYE_ADMIN_TOKEN, or else the one in the data folder, which the first start puts there."""
    if settings.admin_token:
        return settings.admin_token
    path = settings.admin_token_file
    try:
        if not path.exists():
            _generate(path)
        token = path.read_text(encoding="ascii").strip()
    except (OSError, UnicodeError) as error:
        raise InputError(f"The admin token in {path} cannot be used: {error}. Set KEENEYE_ADMIN_TOKEN.") from error
    if not token:
        raise InputError(f"{path} is empty. Delete it to get a new admin token, or set KEENEYE_ADMIN_TOKEN.")
    log.info("The admin token is in %s.", path)
    return SecretStr(token)


def _generate(path: Path) -> None:
    """The file appears whole and private, and of two servers that start together the first decides."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # made with mode 0600
        draft.write(f"{secrets.token_hex(32)}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def _hashed(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
