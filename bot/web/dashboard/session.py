"""A browser's session. The cookie is a random secret, which names a row in the database and is the key to it."""

import base64
import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta

from cryptography.fernet import Fernet
from pydantic import BaseModel, SecretStr
from starlette.requests import Request
from starlette.responses import Response

from bot.github.users import Account, Tokens
from bot.settings import Settings
from bot.store import sessions
from bot.store.database import Database, now

COOKIE = "keeneye_session"
LIFETIME = timedelta(days=7)


class GitHubUser(BaseModel, frozen=True):
    tokens: Tokens
    account: Account


class Contents(BaseModel, frozen=True, hide_input_in_errors=True):
    issuer: str
    """Stands for the admin token or the App that let this browser in. The session ends when that changes."""
    user: GitHubUser | None = None
    """None for the admin."""


def admin_issuer(admin_token: SecretStr) -> str:
    return _derive(admin_token.get_secret_value(), "issuer").hex()


def github_issuer(settings: Settings) -> str:
    return f"{settings.github_api_url} {settings.client_id}"


@dataclass(frozen=True, repr=False)
class Session:
    db: Database
    secret: str

    @classmethod
    def of(cls, request: Request, db: Database) -> "Session | None":
        return cls(db, secret) if (secret := request.cookies.get(COOKIE)) else None

    @property
    def digest(self) -> str:
        return _derive(self.secret, "row").hex()

    async def read(self) -> str | None:
        """The encrypted contents, or None if the session has ended."""
        async with self.db.read() as tx:
            return await sessions.contents_of(tx, self.digest)

    async def save(self, contents: Contents) -> None:
        async with self.db.write() as tx:
            await sessions.replace(tx, self.digest, self.encrypt(contents))

    async def end(self) -> None:
        async with self.db.write() as tx:
            await sessions.end(tx, self.digest)

    def encrypt(self, contents: Contents) -> str:
        return self._cipher.encrypt(contents.model_dump_json().encode()).decode()

    def decrypt(self, encrypted: str) -> Contents:
        return Contents.model_validate_json(self._cipher.decrypt(encrypted))

    @property
    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(_derive(self.secret, "contents")))


async def sign_in(response: Response, request: Request, db: Database, contents: Contents) -> None:
    """Starts a session, in place of any that this browser had."""
    if previous := Session.of(request, db):
        await previous.end()
    new, user_id = Session(db, secrets.token_urlsafe(32)), contents.user.account.id if contents.user else None
    async with db.write() as tx:
        await sessions.add(tx, new.digest, new.encrypt(contents), user_id, now() + LIFETIME)
    set_cookie(response, request, COOKIE, new.secret)


def form_key(secret: str) -> str:
    return _derive(secret, "form key").hex()


def _derive(secret: str, purpose: str) -> bytes:
    """A key for one purpose, from which neither the secret nor another purpose's key follows."""
    return hmac.digest(secret.encode(errors="replace"), purpose.encode(), "sha256")


def set_cookie(response: Response, request: Request, name: str, value: str, lifetime: timedelta = LIFETIME) -> None:
    """Lax rather than Strict, so that a link from GitHub or a chat arrives signed in."""
    age = int(lifetime.total_seconds())
    response.set_cookie(name, value, max_age=age, secure=_encrypted(request), httponly=True, samesite="lax")


def _encrypted(request: Request) -> bool:
    # Believed from anyone: a false claim only makes the claimant's own cookie stricter.
    claims = request.url.scheme, request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", "")
    return any(claim.startswith("https") for claim in claims)
