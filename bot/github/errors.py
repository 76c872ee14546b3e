"""How a call to GitHub can fail, sorted by what to do about it."""

import re
import time
from collections.abc import Mapping

from githubkit.exception import GitHubException, RateLimitExceeded, RequestFailed

from bot.network import explain_connection_error

SECONDARY_LIMIT_SECONDS = 60
_TOO_FAST = re.compile(r"rate limit|submitted too quickly|'abuse'", re.IGNORECASE)  # the last two come as a 422


class GitHubError(Exception):
    """A failed call. The message is a sentence that can be shown to a maintainer."""


class UnavailableError(GitHubError):
    """GitHub did not answer, so another try may work. If it was a write, it may have happened all the same."""


class RateLimitedError(GitHubError):
    def __init__(self, seconds: float) -> None:
        super().__init__("GitHub's rate limit was reached.")
        self.seconds = max(seconds, 1)


class RefusedError(GitHubError):
    """GitHub said no, and another try would get the same answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class RequestStoppedError(Exception):
    """Raised by a client's owner to keep a request from being sent. It is no fault of GitHub's, and is not retried."""


def translate(error: GitHubException, what: str) -> GitHubError:
    """Returns our error for one of githubkit's. `what` names the request."""
    if isinstance(error, RateLimitExceeded):
        return RateLimitedError(error.retry_after.total_seconds())
    if not isinstance(error, RequestFailed):
        trouble = explain_connection_error(error)
        return UnavailableError(f"GitHub cannot be reached: {trouble}" if trouble else f"GitHub did not answer {what}.")
    response = error.response
    status, said = response.status_code, _error_message(error)
    if status == 429 or (status in (403, 422) and _TOO_FAST.search(said)):
        return RateLimitedError(SECONDARY_LIMIT_SECONDS)
    if status >= 500 or status == 408:
        return UnavailableError(f"GitHub answered {what} with {status}.")
    if "not accessible" in said and (needed := response.headers.get("x-accepted-github-permissions")):
        return RefusedError(status, missing_permission(needed.replace("=", ": ").replace(";", " or")))
    return RefusedError(status, f"GitHub refused {what} with {status}: {said.rstrip('.')}.")


def seconds_until_allowed(headers: Mapping[str, str]) -> float:
    """Returns how long a rate limit lasts. githubkit does not see one that GraphQL reports with a 200."""
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return int(headers["x-ratelimit-reset"]) - time.time()
    return SECONDARY_LIMIT_SECONDS


def missing_permission(permission: str) -> str:
    return (
        f"Keeneye lacks the permission {permission}. Add it under Permissions & events in the App's settings, "
        "and then accept it in the installation's settings."
    )


def _error_message(error: RequestFailed) -> str:
    try:
        body = error.response.json()
    except ValueError:
        return "no reason was given"
    if not isinstance(body, dict):
        return str(body)[:300]
    details = [item.get("message", item) if isinstance(item, dict) else item for item in body.get("errors") or []]
    return "; ".join(map(str, [body.get("message", ""), *details]))[:300]
