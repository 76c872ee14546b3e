"""Fetches from a git host, and says which kind of failure it was."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bot.changes.git import Git, GitCommandError, GitError, inherited_env
from bot.domain.errors import InputError
from bot.network import CERTIFICATE_ADVICE

_TIMEOUT_SECONDS = 900
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CA_VARIABLES = ("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR")
_CONFIG = {
    "http.followRedirects": "false",  # The token would go along.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "maintenance.auto": "false",  # A mirror chooses its own moment for housekeeping.
}
_DENIED = re.compile(
    r"returned error: 40[134]|HTTP 40[134]|Authentication failed|could not read Username"
    r"|repository '.*' not found|Repository not found"
)
_COMMIT_REFUSED = re.compile(r"not our ref|unadvertised object")
_NO_SUCH_REF = re.compile(r"couldn't find remote ref (\S+)")
_HOST_FAILURE = re.compile(r"unable to access|RPC failed|remote error|early EOF|unexpected disconnect")


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(default=None, repr=False)


class FetchDeniedError(GitError):
    """The host answered 401, 403 or 404. Trying again helps only if the token is young."""


class HostUnavailableError(GitError):
    """The host could not be reached, or broke off."""


class CommitNotFoundError(GitError):
    """The host does not have, or will not hand over, a commit that was asked for."""


def fetch(git: Git, remote: Remote, refspecs: Sequence[str], options: Sequence[str] = ()) -> None:
    fixed = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow")
    args = ("fetch", *fixed, *options, "--end-of-options", remote.url, *refspecs)
    try:
        _connected(git, remote).run(*args, timeout=_TIMEOUT_SECONDS)
    except GitCommandError as error:
        raise _fetch_error(error.stderr) from None


def remote_tip(git: Git, remote: Remote, ref: str) -> str:
    """Returns the commit that the host's `ref` is at, or an empty string if it has no such ref."""
    try:
        listed = _connected(git, remote).text("ls-remote", "--end-of-options", remote.url, ref)
    except GitCommandError as error:
        raise _fetch_error(error.stderr) from None
    return next((line.split()[0] for line in listed.splitlines() if line.split()[1:] == [ref]), "")


def _connected(git: Git, remote: Remote) -> Git:
    env = inherited_env(*_PROXY_VARIABLES, *_CA_VARIABLES)
    if "SSL_CERT_FILE" in env:  # Python reads this one, and many builds of git do not.
        env.setdefault("GIT_SSL_CAINFO", env["SSL_CERT_FILE"])
    scheme = urlsplit(remote.url).scheme
    env["GIT_ALLOW_PROTOCOL"] = scheme if scheme in ("http", "https") else "file"
    config = dict(_CONFIG)
    if remote.token and scheme in ("http", "https"):
        credentials = base64.b64encode(f"x-access-token:{remote.token}".encode()).decode()
        config[f"http.{remote.url}.extraHeader"] = f"Authorization: Basic {credentials}"
    return git.using(config=config, env=env)


def _fetch_error(stderr: str) -> Exception:
    if _DENIED.search(stderr):
        return FetchDeniedError(
            "The host refused to send the repository. Check that it still exists and that Keeneye may read its "
            "contents (the Contents permission)."
        )
    missing = _NO_SUCH_REF.search(stderr)
    if missing and missing[1].startswith("refs/heads/"):
        branch = missing[1].removeprefix("refs/heads/")
        return InputError(f"The branch {branch!r} no longer exists. Restore it, or choose another base branch.")
    if missing or _COMMIT_REFUSED.search(stderr):
        return CommitNotFoundError("The host does not have the pull request's commits yet, or no longer has them.")
    if _HOST_FAILURE.search(stderr):
        advice = f" {CERTIFICATE_ADVICE}" if "certificate" in stderr else ""
        return HostUnavailableError(f"The repository could not be fetched: {stderr}{advice}")
    return GitCommandError("fetch", stderr)
