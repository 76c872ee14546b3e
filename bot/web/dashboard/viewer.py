"""Who is looking at the dashboard, and what GitHub lets them see at this moment."""

import asyncio
import logging
from dataclasses import dataclass, field
from datetime import timedelta

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request

from bot.settings import Settings
from bot.store import sessions
from bot.store.database import Database
from bot.store.scope import EVERYTHING, Scope
from bot.web import access
from bot.web.dashboard.session import Contents, GitHubUser, Session, admin_issuer, form_key, github_issuer

log = logging.getLogger(__name__)

RECHECK_AFTER = timedelta(minutes=2)
MAX_ACCESS_AGE = timedelta(minutes=5)
"""How long GitHub's last answer holds while it gives no new one."""
RECHECK_TIMEOUT_SECONDS = 60
RECHECK_LEASE = timedelta(seconds=RECHECK_TIMEOUT_SECONDS + 10)
WAIT_SECONDS = 0.2


@dataclass(frozen=True)
class Viewer:
    login: str | None
    """None for the admin."""
    readable: Scope
    writable: Scope
    form_key: str = field(repr=False)
    """The secret that their forms must send back."""

    @property
    def is_admin(self) -> bool:
        return self.login is None


@dataclass(frozen=True)
class Authenticator:
    settings: Settings
    db: Database
    admin_token: SecretStr

    async def viewer(self, request: Request) -> Viewer | None:
        """Identifies a request by its Bearer header or its session. None for a stranger."""
        if access.is_admin(request, self.admin_token):
            # A proxy that adds the header adds it to forged requests too, so those forms need a secret as well.
            return _viewer(None, self.admin_token.get_secret_value())
        if (session := Session.of(request, self.db)) and (contents := await self._current(session)):
            return _viewer(contents.user, session.secret)
        return None

    async def is_admin(self, request: Request) -> bool:
        viewer = await self.viewer(request)
        return viewer is not None and viewer.is_admin

    async def _current(self, session: Session) -> Contents | None:
        """The session's contents, with recent access. One request at a time asks GitHub: a refresh token works once."""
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

    def _issuer(self, contents: Contents) -> str | None:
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
                    await session.save(Contents(issuer=issuer, user=GitHubUser(tokens=tokens, account=user.account)))
                account = await oauth.account(self.settings, tokens)
        except RefusedError as error:
            log.info("%s was signed out. %s", user.account.login, error)
            await session.end()
        except (GitHubError, TimeoutError) as error:
            log.warning("The access of %s could not be checked. %s", user.account.login, str(error) or "It timed out.")
            return False
        else:
            await session.save(Contents(issuer=issuer, user=GitHubUser(tokens=tokens, account=account)))
        return True


def _viewer(user: GitHubUser | None, secret: str) -> Viewer:
    if user is None:
        return Viewer(None, EVERYTHING, EVERYTHING, form_key(secret))
    return Viewer(user.account.login, Scope(user.account.readable), Scope(user.account.writable), form_key(secret))


def _during_outage(contents: Contents, user: GitHubUser) -> Contents:
    if user.account.age < MAX_ACCESS_AGE:
        return contents
    raise HTTPException(503, "GitHub cannot be asked which repositories you may see. Try again in a few minutes.")


async def _lock(session: Session, encrypted: str) -> bool:
    async with session.db.write() as tx:
        return await sessions.lock(tx, session.digest, encrypted, RECHECK_LEASE)


async def _unlock(session: Session) -> None:
    async with session.db.write() as tx:
        await sessions.unlock(tx, session.digest)
