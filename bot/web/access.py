"""Identifies a caller as the admin, the holder of one team's key, or a stranger.

An address that sends too many wrong tokens is throttled.
"""

import hashlib
import hmac
import ipaddress
import logging
import math
import os
import secrets
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request

from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store import auth, repositories
from bot.store.database import Database, Tx

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 20
WINDOW_SECONDS = 300
MAX_ADDRESSES = 10_000


class TooManyAttemptsError(HTTPException):
    def __init__(self, seconds: int) -> None:
        message = f"Too many wrong tokens came from this address. Try again in {seconds} s."
        super().__init__(429, message, {"Retry-After": str(seconds)})


class LoginThrottle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: dict[str, tuple[float, int]] = {}  # when each ends, and its count; the oldest first

    def check(self, address: str) -> None:
        ends, count = self._windows.get(_network(address), (0, 0))
        if count >= MAX_ATTEMPTS and (left := ends - self._clock()) > 0:
            raise TooManyAttemptsError(math.ceil(left))

    def count(self, address: str) -> None:
        key, moment = _network(address), self._clock()
        ends, count = self._windows.get(key, (moment, 0))
        if ends <= moment:
            self._windows.pop(key, None)
            ends, count = moment + WINDOW_SECONDS, 0
        self._windows[key] = ends, count + 1
        if len(self._windows) > MAX_ADDRESSES:
            del self._windows[next(iter(self._windows))]


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address[:64]
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


MIN_STRONG_SECRET_LENGTH = 32  # characters


@dataclass(frozen=True)
class ApiCaller:
    admin: bool = False
    team: int | None = None

    async def opens(self, tx: Tx, team_name: str) -> bool:
        return self.admin or (self.team is not None and self.team == await repositories.find_team(tx, team_name))


def is_admin(request: Request, admin_token: SecretStr) -> bool:
    """By the Bearer header. Like the next three, it may raise TooManyGuesses, which Starlette answers with 429."""
    return bool(token := bearer_token(request)) and is_admin_token(request, token, admin_token)


def is_admin_token(request: Request, token: str, admin_token: SecretStr) -> bool:
    return throttled(request, same_secret(token, admin_token.get_secret_value()), admin_token.get_secret_value())


async def identify(request: Request, admin_token: SecretStr, db: Database) -> ApiCaller | None:
    if not (token := bearer_token(request)):
        return None
    async with db.read() as tx:
        team = await auth.team_of_key(tx, token)
    if team is not None:
        return ApiCaller(team=team)
    return ApiCaller(admin=True) if is_admin_token(request, token, admin_token) else None


def throttled(request: Request, right: bool, secret: str) -> bool:
    """Counts a wrong try at a secret. Over the limit a short one is refused even when right, or guessing could go on.

    A long one needs no such shield, so its holder is never locked out by a neighbour behind the same proxy.
    """
    if right and len(secret) >= MIN_STRONG_SECRET_LENGTH:
        return True
    if not hasattr(request.app.state, "guesses"):
        request.app.state.guesses = LoginThrottle()
    guesses: LoginThrottle = request.app.state.guesses
    address = request.client.host if request.client else ""
    guesses.check(address)
    if not right:
        guesses.count(address)
    return right


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def same_secret(given: str, secret: str) -> bool:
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
