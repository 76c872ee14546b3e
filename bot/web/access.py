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
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache
from limits import RateLimitItemPerSecond
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter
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

MIN_STRONG_SECRET_LENGTH = 32  # characters


@dataclass(frozen=True)
class ApiCaller:
    admin: bool = False
    team: int | None = None

    async def may_access(self, tx: Tx, team_name: str) -> bool:
        return self.admin or (self.team is not None and self.team == await repositories.find_team(tx, team_name))


async def identify(request: Request, admin_token: SecretStr, db: Database) -> ApiCaller | None:
    """Returns the caller whose key or admin token is in the Bearer header, or None for a stranger."""
    if not (token := bearer_token(request)):
        return None
    async with db.read() as tx:
        team = await auth.team_of_key(tx, token)
    if team is not None:
        return ApiCaller(team=team)
    return ApiCaller(admin=True) if await is_admin_token(request, token, admin_token) else None


async def is_admin(request: Request, admin_token: SecretStr) -> bool:
    """Returns whether the Bearer header holds the admin token."""
    return bool(token := bearer_token(request)) and await is_admin_token(request, token, admin_token)


async def is_admin_token(request: Request, token: str, admin_token: SecretStr) -> bool:
    """Checks a token, and counts a wrong one. Raises TooManyAttemptsError, which Starlette answers with 429.

    Over the limit, a short admin token is refused even when right, or guessing could go on. A long one needs no such
    shield, so its holder is never locked out by a neighbour behind the same proxy.
    """
    secret = admin_token.get_secret_value()
    is_right = same_secret(token, secret)
    if is_right and len(secret) >= MIN_STRONG_SECRET_LENGTH:
        return True
    throttle: LoginThrottle = request.app.state.login_throttle
    address = request.client.host if request.client else ""
    await throttle.check(address)
    if not is_right:
        await throttle.count(address)
    return is_right


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def same_secret(given: str, secret: str) -> bool:
    """Compares two secrets in constant time. Hashing them first hides their length too."""
    return hmac.compare_digest(_hashed(given), _hashed(secret))


def admin_token(settings: Settings) -> SecretStr:
    """Returns KEENEYE_ADMIN_TOKEN, or else the token in the data folder, which the first start generates."""
    if settings.admin_token:
        return settings.admin_token
    path = settings.admin_token_file
    try:
        if not path.exists():
            _generate_token(path)
        token = path.read_text(encoding="ascii").strip()
    except (OSError, UnicodeError) as error:
        raise InputError(f"The admin token in {path} cannot be used: {error}. Set KEENEYE_ADMIN_TOKEN.") from error
    if not token:
        raise InputError(f"{path} is empty. Delete it to get a new admin token, or set KEENEYE_ADMIN_TOKEN.")
    log.info("The admin token is in %s.", path)
    return SecretStr(token)


class TooManyAttemptsError(HTTPException):
    def __init__(self, seconds: int) -> None:
        message = f"Too many wrong tokens came from this address. Try again in {seconds} s."
        super().__init__(429, message, {"Retry-After": str(seconds)})


class LoginThrottle:
    """Counts wrong tokens by address, in this process alone."""

    def __init__(self) -> None:
        self._limit = RateLimitItemPerSecond(MAX_ATTEMPTS, WINDOW_SECONDS)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._networks = LRUCache[str, None](MAX_ADDRESSES)  # the storage has no bound of its own

    async def check(self, address: str) -> None:
        """Raises TooManyAttemptsError if the address has used up its attempts."""
        window = await self._limiter.get_window_stats(self._limit, _network(address))
        if not window.remaining:
            raise TooManyAttemptsError(max(1, math.ceil(window.reset_time - time.time())))

    async def count(self, address: str) -> None:
        """Counts one wrong token. When the table is full, the address that has been quiet longest is forgotten."""
        network = _network(address)
        if network not in self._networks and len(self._networks) == MAX_ADDRESSES:
            await self._limiter.clear(self._limit, self._networks.popitem()[0])
        self._networks[network] = None
        await self._limiter.hit(self._limit, network)


def _network(address: str) -> str:
    """Returns the key under which an address is counted: for IPv6 its /64, since one customer has all of it."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address[:64]
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def _generate_token(path: Path) -> None:
    """Writes a new token to a private file, atomically. Of two servers that start together, the first wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # made with mode 0600
        draft.write(f"{secrets.token_hex(32)}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def _hashed(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
