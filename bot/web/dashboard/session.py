"""A browser's session: a cookie signed with the admin token, so that any server accepts it and a new token ends it."""

import hashlib
import hmac
import secrets
from datetime import timedelta

from itsdangerous import BadData, URLSafeTimedSerializer
from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import Response

from bot.web.access import attempt

COOKIE = "keeneye_session"
LIFETIME = timedelta(days=7)


def sign_in(response: Response, request: Request, admin_token: SecretStr) -> None:
    set_cookie(response, request, COOKIE, _signer(admin_token).dumps(secrets.token_urlsafe(24)))


def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE, httponly=True)


def form_key(request: Request, admin_token: SecretStr) -> str | None:
    """The secret that this session's forms must send back. None without a session.

    Forging a cookie is a way to try a token, so it counts as a try, and may raise TooManyGuesses.
    """
    if not (cookie := request.cookies.get(COOKIE)):
        return None
    try:
        key = str(_signer(admin_token).loads(cookie, max_age=int(LIFETIME.total_seconds())))
    except BadData:
        key = None
    return key if attempt(request, bool(key), admin_token.get_secret_value()) else None


def bearer_form_key(admin_token: SecretStr) -> str:
    """A proxy that adds the Bearer header adds it to forged requests too, so those forms need a secret as well."""
    return hmac.new(admin_token.get_secret_value().encode(), b"form key", hashlib.sha256).hexdigest()


def set_cookie(response: Response, request: Request, name: str, value: str) -> None:
    """Lax rather than Strict, so that a link from GitHub or a chat arrives signed in."""
    age = int(LIFETIME.total_seconds())
    response.set_cookie(name, value, max_age=age, secure=_encrypted(request), httponly=True, samesite="lax")


def _encrypted(request: Request) -> bool:
    # Believed from anyone: a false claim only makes the claimant's own cookie stricter.
    claims = request.url.scheme, request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", "")
    return any(claim.startswith("https") for claim in claims)


def _signer(admin_token: SecretStr) -> URLSafeTimedSerializer:
    options = {"digest_method": hashlib.sha256, "key_derivation": "hmac"}
    return URLSafeTimedSerializer(admin_token.get_secret_value(), salt=COOKIE, signer_kwargs=options)
