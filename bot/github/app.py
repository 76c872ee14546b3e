"""Acting as the GitHub App: its identity, and tokens that open no more than a job needs."""

import asyncio
import base64
import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import httpx
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_der_private_key,
    load_pem_private_key,
)
from githubkit import AppAuthStrategy
from githubkit.exception import GitHubException, RequestFailed
from pydantic import BaseModel, Field

from bot.domain.errors import InputError
from bot.domain.text import decode_document
from bot.github.client import Client, Json, Token, githubkit_client
from bot.github.errors import RefusedError, translate
from bot.github.hosts import Hosts
from bot.github.payloads import Repo
from bot.settings import Settings

RENEWED_BEFORE_EXPIRY = timedelta(minutes=15)  # long enough for the slowest fetch


class _MintedToken(BaseModel, frozen=True):
    token: str = Field(repr=False)
    expires_at: datetime
    permissions: dict[str, str] = {}
    repositories: tuple[Repo, ...] = ()


@dataclass(frozen=True)
class TokenGrant:
    token: Token
    expires_at: datetime
    permissions: dict[str, str]


@dataclass(frozen=True)
class TokenScope:
    installation_id: int
    github_id: int | None = None
    """One repository, or else all of the installation's."""
    read_only: tuple[str, ...] = ()
    """If given, the token can read these and do nothing else."""
    name: str | None = None
    """One repository, in place of `github_id`: its name without the owner."""


class App:
    def __init__(self, settings: Settings) -> None:
        self.hosts = Hosts(settings.github_api_url)
        self.id = settings.app_id or ""
        key = _private_key(settings)
        self.fingerprint = _fingerprint(key)
        self.client = Client(githubkit_client(self.hosts, AppAuthStrategy(self.id, key)), self.hosts)
        self.advice = (
            f"Check {settings.source_of('private_key')}, {settings.source_of('app_id')} and this machine's clock."
        )
        """For when GitHub rejects the key."""
        self._token_lag_seconds = settings.token_lag_seconds
        self._grants: dict[TokenScope, TokenGrant] = {}
        self._minting: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slug: str | None = None

    async def slug(self) -> str:
        """Returns the App's name in logins and mentions, which whoever created it chose."""
        self._slug = self._slug or str((await self.client.get("/app"))["slug"])
        return self._slug

    async def get_once(self, path: str, **query: str | int) -> httpx.Response:
        """Makes one read as the App itself, without retries, and returns the response with its headers."""
        try:
            return (await self.client.github.arequest("GET", path, params=query)).raw_response
        except GitHubException as error:
            raise translate(error, f"GET {path}") from error

    async def time(self) -> datetime | None:
        """Returns the time by GitHub's clock, also from a refusal, since a wrong clock causes one."""
        try:
            return server_time(await self.get_once("/app"))
        except RefusedError as error:
            cause = error.__cause__
            return server_time(cause.response.raw_response) if isinstance(cause, RequestFailed) else None

    async def login(self) -> str:
        return f"{await self.slug()}[bot]"

    async def grant(self, scope: TokenScope) -> TokenGrant:
        """Returns a token for the scope, and mints one if there is none or it is due for renewal."""
        async with self._minting[scope.github_id or scope.installation_id]:
            if not self.has_token(scope):
                grant = await self._mint(scope)
                self._grants = {key: old for key, old in self._grants.items() if self.has_token(key)} | {scope: grant}
            return self._grants[scope]

    def has_token(self, scope: TokenScope) -> bool:
        """Whether it has a token for the scope that is not yet due for renewal."""
        return scope in self._grants and self._grants[scope].expires_at > datetime.now(UTC) + RENEWED_BEFORE_EXPIRY

    def forget(self, installation_id: int) -> None:
        """Drops all of an installation's tokens."""
        self._grants = {scope: old for scope, old in self._grants.items() if scope.installation_id != installation_id}

    def drop(self, scope: TokenScope) -> None:
        self._grants.pop(scope, None)

    async def _mint(self, scope: TokenScope) -> TokenGrant:
        body: Json = {"repository_ids": [scope.github_id]} if scope.github_id else {}
        if scope.name:
            body["repositories"] = [scope.name]
        if scope.read_only:
            body["permissions"] = dict.fromkeys(scope.read_only, "read")
        path = f"/app/installations/{scope.installation_id}/access_tokens"
        try:
            minted = _MintedToken.model_validate(await self.client.write("POST", path, body))
        except RefusedError as error:
            advice = f" {self.advice}" if error.status == 401 else ""
            raise NoAccessError(error.status, f"{error}{advice}") from error
        token = Token(minted.token, self._token_lag_seconds, minted.repositories)
        return TokenGrant(token, minted.expires_at, minted.permissions)


class NoAccessError(RefusedError):
    """GitHub gave no token: the App was uninstalled or suspended, or its key is wrong."""


@dataclass(frozen=True)
class Installation:
    """The App's credentials for one scope."""

    app: App
    scope: TokenScope

    async def token(self) -> Token:
        return (await self.app.grant(self.scope)).token

    async def permissions(self) -> dict[str, str]:
        return (await self.app.grant(self.scope)).permissions

    def forget(self) -> bool:
        self.app.forget(self.scope.installation_id)
        return True


def server_time(response: httpx.Response) -> datetime | None:
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).replace(tzinfo=UTC)
    except ValueError:
        return None


def _fingerprint(key: str) -> str:
    """Returns the key's fingerprint, as the App's settings on GitHub show it."""
    public = load_pem_private_key(key.encode(), None, unsafe_skip_rsa_key_validation=True).public_key()
    digest = hashlib.sha256(public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return f"SHA256:{base64.b64encode(digest).decode()}"


def _private_key(settings: Settings) -> str:
    """Returns the App's key as a clean PEM text."""
    variable = settings.source_of("private_key")
    try:
        if settings.private_key:
            text = settings.private_key.get_secret_value()
        else:
            text = decode_document(settings.private_key_file.read_bytes()) if settings.private_key_file else ""
        key = load_der_private_key(_key_bytes(text), None, unsafe_skip_rsa_key_validation=True)
    except OSError as error:
        raise InputError(f"{variable}: {settings.private_key_file} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):  # another kind would fail later, as if GitHub had not answered
        raise InputError(
            f"{variable} does not hold a private key. Use the whole .pem file from the App's settings on GitHub: "
            "its text in KEENEYE_PRIVATE_KEY, or its path in KEENEYE_PRIVATE_KEY_FILE."
        )
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


def _key_bytes(text: str) -> bytes:
    """Returns the DER inside a PEM text, whose line breaks may be escaped or lost, or which is in Base64 once more."""
    text = re.sub(r"\\+[nr]", "", text)
    armoured = re.search(r"PRIVATE KEY-----(.*?)-----END", text, re.DOTALL)
    decoded = base64.b64decode(armoured[1] if armoured else text)  # it passes over quotes and white space
    return _key_bytes(decoded.decode()) if b"PRIVATE KEY-----" in decoded else decoded
