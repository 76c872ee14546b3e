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

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    admin: bool = False
    team: int | None = None

    async def opens(self, tx: Tx, team_name: str) -> bool:
        return self.admin or (self.team is not None and self.team == await repositories.find_team(tx, team_name))


def is_admin(request: Request, admin_token: SecretStr) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(
        _hashed(token.strip()), _hashed(admin_token.get_secret_value())
    )


async def identify(authorization: str, admin_token: SecretStr, db: Database) -> Caller | None:
    scheme, _, token = authorization.partition(" ")
    token = token.strip()
    if scheme.lower() != "bearer" or not token:
        return None
    # Comparing hashes hides the token's length too.
    if hmac.compare_digest(_hashed(token), _hashed(admin_token.get_secret_value())):
        return Caller(admin=True)
    async with db.read() as tx:
        team = await keys.team_of(tx, token)
    return None if team is None else Caller(team=team)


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
    return hashlib.sha256(token.encode()).digest()
