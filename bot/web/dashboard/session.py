"""A browser's session: who is signed in, and what GitHub lets them see at this moment.

The cookie is a random secret, which names a row in the database and is the key to it.
"""

import asyncio
import base64
import hmac
import logging
import secrets
from dataclasses import dataclass, field
from datetime import timedelta

from cryptography.fernet import Fernet
from pydantic import BaseModel, SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from bot.github.users import GitHubAccount, UserTokens
from bot.settings import Settings
from bot.store import auth
from bot.store.database import Database, now
from bot.store.repositories import EVERYTHING, ViewerScope
from bot.web import access

log = logging.getLogger(__name__)

COOKIE = "keeneye_session"
LIFETIME = timedelta(days=7)

RECHECK_AFTER = timedelta(minutes=2)
MAX_ACCESS_AGE = timedelta(minutes=5)
"""How long GitHub's last answer holds while it gives no new one."""
RECHECK_TIMEOUT_SECONDS = 60
RECHECK_LEASE = timedelta(seconds=RECHECK_TIMEOUT_SECONDS + 10)
WAIT_SECONDS = 0.2


class GitHubUser(BaseModel, frozen=True):
    tokens: UserTokens
    account: GitHubAccount


class SessionData(BaseModel, frozen=True, hide_input_in_errors=True):
    issuer: str
    """Stands for the admin token or the App that let this browser in. The session ends when that changes."""
    user: GitHubUser | None = None
    """None for the admin."""


@dataclass(frozen=True)
class Viewer:
    login: str | None
    """None for the admin."""
    readable: ViewerScope
    writable: ViewerScope
    csrf_token: str = field(repr=False)
    """The secret that this viewer's forms must send back."""

    @property
    def is_admin(self) -> bool:
        return self.login is None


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
        """Returns the encrypted contents, or None if the session has ended."""
        async with self.db.read() as tx:
            return await auth.read_session(tx, self.digest)

    async def save(self, contents: SessionData) -> None:
        async with self.db.write() as tx:
            await auth.update_session(tx, self.digest, self.encrypt(contents))

    async def end(self) -> None:
        async with self.db.write() as tx:
            await auth.end_session(tx, self.digest)

    def encrypt(self, contents: SessionData) -> str:
        return self._cipher.encrypt(contents.model_dump_json().encode()).decode()

    def decrypt(self, encrypted: str) -> SessionData:
        return SessionData.model_validate_json(self._cipher.decrypt(encrypted))

    @property
    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(_derive(self.secret, "contents")))


@dataclass(frozen=True)
class Authenticator:
    settings: Settings
    db: Database
    admin_token: SecretStr

    async def viewer(self, request: Request) -> Viewer | None:
        """Identifies a request by its Bearer header or its session. None for a stranger."""
        if await access.is_admin(request, self.admin_token):
            # A proxy that adds the header adds it to forged requests too, so those forms need a secret as well.
            return _viewer(None, self.admin_token.get_secret_value())
        if (session := Session.of(request, self.db)) and (contents := await self._current(session)):
            return _viewer(contents.user, session.secret)
        return None

    async def is_admin(self, request: Request) -> bool:
        viewer = await self.viewer(request)
        return viewer is not None and viewer.is_admin

    async def _current(self, session: Session) -> SessionData | None:
        """Returns the session's contents, checking the user's access again if that is due.

        One request at a time asks GitHub, since a refresh token works once.
        """
        while encrypted := await session.read():
            contents = session.decrypt(encrypted)
            if contents.issuer != self._issuer(contents):
                await session.end()
            elif not contents.user or contents.user.account.age < RECHECK_AFTER:
                return contents
            elif await _lock(session, encrypted):
                try:
                    answered = await self._recheck(session, contents.issuer, contents.user)
                finally:
                    await _unlock(session)
                if not answered:
                    return _during_outage(contents, contents.user)
            elif contents.user.account.age < MAX_ACCESS_AGE:
                return contents
            else:
                await asyncio.sleep(WAIT_SECONDS)
        return None

    def _issuer(self, contents: SessionData) -> str | None:
        if not contents.user:
            return admin_issuer(self.admin_token)
        return None if self.settings.missing_sign_in_settings else github_issuer(self.settings)

    async def _recheck(self, session: Session, issuer: str, user: GitHubUser) -> bool:
        """Stores the user's present access, or ends the session if GitHub refuses. False if it gave no answer."""
        from bot.github import oauth  # on use, which keeps a server that runs no jobs small
        from bot.github.errors import GitHubError, RefusedError

        tokens = user.tokens
        try:
            async with asyncio.timeout(RECHECK_TIMEOUT_SECONDS):
                if tokens.need_refresh:
                    tokens = await oauth.refresh(self.settings, tokens)
                    await session.save(SessionData(issuer=issuer, user=GitHubUser(tokens=tokens, account=user.account)))
                account = await oauth.account(self.settings, tokens)
        except RefusedError as error:
            log.info("%s was signed out. %s", user.account.login, error)
            await session.end()
        except (GitHubError, TimeoutError) as error:
            log.warning("The access of %s could not be checked. %s", user.account.login, str(error) or "It timed out.")
            return False
        else:
            await session.save(SessionData(issuer=issuer, user=GitHubUser(tokens=tokens, account=account)))
        return True


async def sign_in(response: Response, request: Request, db: Database, contents: SessionData) -> None:
    """Starts a session, in place of any that this browser had."""
    if previous := Session.of(request, db):
        await previous.end()
    new, user_id = Session(db, secrets.token_urlsafe(32)), contents.user.account.id if contents.user else None
    async with db.write() as tx:
        await auth.add_session(tx, new.digest, new.encrypt(contents), user_id, now() + LIFETIME)
    set_cookie(response, request, COOKIE, new.secret)


def set_cookie(response: Response, request: Request, name: str, value: str, lifetime: timedelta = LIFETIME) -> None:
    """Sets an HttpOnly cookie. It is Lax and not Strict, so that a link from GitHub or a chat arrives signed in."""
    age = int(lifetime.total_seconds())
    response.set_cookie(name, value, max_age=age, secure=_is_https(request), httponly=True, samesite="lax")


def csrf_token(secret: str) -> str:
    return _derive(secret, "form key").hex()


def admin_issuer(admin_token: SecretStr) -> str:
    return _derive(admin_token.get_secret_value(), "issuer").hex()


def github_issuer(settings: Settings) -> str:
    return f"{settings.github_api_url} {settings.client_id}"


def _derive(secret: str, purpose: str) -> bytes:
    """Derives a key for one purpose, from which neither the secret nor another purpose's key follows."""
    return hmac.digest(secret.encode(errors="replace"), purpose.encode(), "sha256")


def _is_https(request: Request) -> bool:
    # Believed from anyone: a false claim only makes the claimant's own cookie stricter.
    claims = request.url.scheme, request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", "")
    return any(claim.startswith("https") for claim in claims)


def _viewer(user: GitHubUser | None, secret: str) -> Viewer:
    if user is None:
        return Viewer(None, EVERYTHING, EVERYTHING, csrf_token(secret))
    return Viewer(
        user.account.login, ViewerScope(user.account.readable), ViewerScope(user.account.writable), csrf_token(secret)
    )


def _during_outage(contents: SessionData, user: GitHubUser) -> SessionData:
    """Returns the contents while GitHub's last answer still holds, and otherwise raises a 503."""
    if user.account.age < MAX_ACCESS_AGE:
        return contents
    raise HTTPException(503, "GitHub cannot be asked which repositories you may see. Try again in a few minutes.")


async def _lock(session: Session, encrypted: str) -> bool:
    async with session.db.write() as tx:
        return await auth.lock_session(tx, session.digest, encrypted, RECHECK_LEASE)


async def _unlock(session: Session) -> None:
    async with session.db.write() as tx:
        await auth.unlock_session(tx, session.digest)
