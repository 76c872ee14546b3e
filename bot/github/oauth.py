"""Signs a person in by the App's OAuth web flow, and asks GitHub which repositories they may use."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from githubkit.exception import GitHubException
from pydantic import BaseModel, Field, ValidationError

from bot.github.client import Client, Token, connect
from bot.github.errors import RefusedError, UnavailableError, translate
from bot.github.hosts import Hosts
from bot.github.payloads import Id, Repo
from bot.github.users import GitHubAccount, UserTokens
from bot.settings import Settings

_TOKEN_PATH = "/login/oauth/access_token"
_ADVICE = {
    "bad_verification_code": "This sign-in has expired or was used already. Try again.",
    "unverified_user_email": "Verify your primary email address on GitHub, and try again.",
}


class WrongClientError(RefusedError):
    """GitHub does not know the client secret."""


class _TokenResponse(BaseModel):
    access_token: str = Field("", repr=False)
    refresh_token: str | None = Field(None, repr=False)
    expires_in: int | None = None
    error: str = ""
    error_description: str = "no reason was given"


class _User(BaseModel):
    id: Id
    login: str


class _Permissions(BaseModel):
    pull: bool = False
    push: bool = False


class _AccessibleRepo(Repo, frozen=True):
    permissions: _Permissions = _Permissions()


class _UserCredentials:
    def __init__(self, tokens: UserTokens) -> None:
        self._tokens = tokens

    async def token(self) -> Token:
        return Token(self._tokens.access)

    def forget(self) -> bool:
        return False


def authorize_url(settings: Settings, state: str, verifier: str) -> str:
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    query = {
        "client_id": settings.client_id,
        "redirect_uri": settings.callback_url,
        "state": state,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    }
    return f"{Hosts(settings.github_api_url).web}/login/oauth/authorize?{urlencode(query)}"


async def exchange(settings: Settings, code: str, verifier: str) -> UserTokens:
    return await _request_tokens(settings, code=code, code_verifier=verifier, redirect_uri=settings.callback_url)


async def refresh(settings: Settings, tokens: UserTokens) -> UserTokens:
    """Trades tokens for new ones. The old ones stop working."""
    return await _request_tokens(settings, grant_type="refresh_token", refresh_token=tokens.refresh)


async def knows_client(settings: Settings) -> bool:
    """Whether the client secret is right. GitHub looks at that before it refuses a made-up code."""
    try:
        await _request_tokens(settings, code="0" * 20)
    except RefusedError as error:
        return error.status == 401 and not isinstance(error, WrongClientError)
    return True


async def account(settings: Settings, tokens: UserTokens) -> GitHubAccount:
    """Returns who holds these tokens, and their access to the App's repositories. Revoked ones raise RefusedError."""
    hosts, began = Hosts(settings.github_api_url), datetime.now(UTC)
    async with connect(hosts) as github:
        client = Client(github, hosts, _UserCredentials(tokens))
        user = _User.model_validate(await client.get("/user"))
        repos = [
            repo
            async for installation in client.pages("/user/installations", "installations")
            for repo in await _repositories(client, installation["id"])
            if repo.permissions.pull and settings.allows(repo.full_name.partition("/")[0])
        ]
    readable, writable = (repo.id for repo in repos), (repo.id for repo in repos if repo.permissions.push)
    return GitHubAccount(
        id=user.id, login=user.login, readable=frozenset(readable), writable=frozenset(writable), checked_at=began
    )


async def _repositories(client: Client, installation_id: int) -> list[_AccessibleRepo]:
    """Lists one installation's repositories. One that is suspended, or wants single sign-on first, grants none."""
    listed = client.pages(f"/user/installations/{installation_id}/repositories", "repositories")
    try:
        return [_AccessibleRepo.model_validate(each) async for each in listed]
    except RefusedError as error:
        if error.status == 401:
            raise
        return []


async def _request_tokens(settings: Settings, **grant: str | None) -> UserTokens:
    """Posts to the token endpoint. githubkit's own OAuth strategies cannot send a PKCE verifier."""
    assert settings.client_secret
    hosts = Hosts(settings.github_api_url)
    form = {"client_id": settings.client_id, "client_secret": settings.client_secret.get_secret_value(), **grant}
    try:
        async with connect(hosts) as github:
            sent = await github.arequest(
                "POST", hosts.web + _TOKEN_PATH, data=form, headers={"Accept": "application/json"}
            )
        answer = _TokenResponse.model_validate_json(sent.content)
    except GitHubException as error:
        raise translate(error, f"POST {_TOKEN_PATH}") from None
    except ValidationError:  # its message would quote the answer
        raise UnavailableError(f"GitHub's answer to POST {_TOKEN_PATH} could not be read.") from None
    if answer.error == "incorrect_client_credentials":  # a refusal comes with status 200
        sources = f"{settings.source_of('client_id')} or {settings.source_of('client_secret')}"
        raise WrongClientError(401, f"GitHub rejects {sources}. Tell Keeneye's admin.")
    if not answer.access_token:
        said = f"GitHub refused the sign-in: {answer.error_description.rstrip('.')}."
        raise RefusedError(401, _ADVICE.get(answer.error, said))
    expires_at = datetime.now(UTC) + timedelta(seconds=answer.expires_in) if answer.expires_in else None
    return UserTokens(access=answer.access_token, refresh=answer.refresh_token, expires_at=expires_at)
