"""Who is calling, and what they may do."""

import base64
import re
import secrets
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from tests.support.github.api.routing import Refusal
from tests.support.github.records import APP_ID, APP_LOGIN, AUTHOR, Installation, new_id

LEVELS = [None, "read", "write"]
UNKNOWN_TOKEN = {401: "Bad credentials", 403: "Resource not accessible by integration", 404: "Not Found"}


@cache
def app_key_pem(number=0):
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


@cache
def _public_key(pem):
    return load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True).public_key()


def _claims(call):
    for pem in call.github.registration.keys:
        with suppress(jwt.InvalidTokenError):
            return jwt.decode(
                _credential(call), _public_key(pem), ["RS256"], options={"require": ["iss", "iat", "exp"]}
            )
    raise Refusal(401, "A JSON web token could not be decoded")


def require_app(call):
    claims = _claims(call)
    if str(claims["iss"]) != str(APP_ID):
        raise Refusal(401, "The issuer of the JSON web token is not this App")
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "The JSON web token expires too far in the future")


def covers(granted, permission, level):
    return LEVELS.index(granted.get(permission)) >= LEVELS.index(level)


@dataclass
class Token:
    secret: str = field(repr=False)
    installation: Installation | None = None
    """None for a personal token, and for no token."""
    permissions: dict[str, str] = field(default_factory=dict)
    repository_ids: list[int] | None = None
    """None for all of the installation's."""
    expired: bool = False
    refusals: Counter = field(default_factory=Counter)
    """How often each Lag has refused it."""

    @property
    def login(self):
        """Who acts with it, if it can write."""
        return AUTHOR if self.secret == Tokens.AUTHORS else APP_LOGIN

    def sees(self, repo):
        return not repo.private or self.secret in (Tokens.PERSONAL, Tokens.AUTHORS) or self._reaches(repo)

    def may(self, repo, permission, level):
        if self.secret == Tokens.AUTHORS:
            return True
        if level == "read" and (not repo.private or self.secret == Tokens.PERSONAL):
            return True
        return self._reaches(repo) and covers(self.permissions, permission, level)

    def require(self, repo, permissions, level):
        if not self.sees(repo):
            raise Refusal(404)
        if not any(self.may(repo, permission, level) for permission in permissions.split("|")):
            accepted = "; ".join(f"{permission}={level}" for permission in permissions.split("|"))
            raise Refusal(403, "Resource not accessible by integration", {"X-Accepted-GitHub-Permissions": accepted})

    def _reaches(self, repo):
        installed = self.installation is not None and repo.installation is self.installation
        return installed and (self.repository_ids is None or repo.id in self.repository_ids)


class Lag(NamedTuple):
    route: str
    status: int
    calls: int


class Tokens:
    """`github.tokens`."""

    PERSONAL = "ghp_" + "personal0" * 4
    AUTHORS = "ghp_" + "author000" * 4

    def __init__(self):
        self.issued = []
        self._lags = []
        self._first_id = new_id()

    def expire(self):
        """Every installation token issued so far now gets a 401."""
        for token in self.issued:
            token.expired = True

    def lag(self, route, status, calls=1):
        """Each new installation token is unknown for its first `calls` on this route, so another token is no help.

        GraphQL says so with a 200 that finds nothing: give that status.
        """
        self._lags.append(Lag(route, status, calls))

    def issue(self, installation, permissions, repository_ids):
        secret = f"ghs_{installation.id}_{secrets.token_hex(40)}"
        self.issued.append(Token(secret, installation, permissions | {"metadata": "read"}, repository_ids))
        return self.issued[-1]

    def of(self, call):
        secret = _credential(call)
        known = [Token(""), Token(self.PERSONAL), Token(self.AUTHORS), *self.issued]
        call.token = token = next((token for token in known if token.secret == secret), None)
        state = token and token.installation and token.installation.state
        if token is None or token.expired or state == "deleted":
            raise Refusal(401, "Bad credentials")
        if state == "suspended":
            raise Refusal(403, "This installation has been suspended")
        return self._as_far_as_known(token, call) if token.installation else token

    def _as_far_as_known(self, token, call):
        for lag in self._lags:
            if call.matches(lag.route) and token.refusals[lag] < lag.calls:
                token.refusals[lag] += 1
                if lag.status != 200:
                    raise Refusal(
                        lag.status, UNKNOWN_TOKEN[lag.status], {"X-Accepted-GitHub-Permissions": "metadata=read"}
                    )
                call.token = replace(token, repository_ids=[])
        return call.token

    def is_of_an_earlier_test(self, call):
        """A shared app may still be at work for an installation that is gone."""
        named = re.search(r"(?:^ghs_|/app/installations/)(\d{10})", f"{_credential(call)} {call.request.path}")
        return named is not None and int(named[1]) < self._first_id


def _credential(call):
    scheme, _, value = call.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        return base64.b64decode(value).decode().partition(":")[2]
    return "" if call.operation == "git" else value  # git takes a token only as a password
