"""A token, and patience with one that was only just minted: parts of GitHub may refuse it for some seconds."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from bot.changes.fetch import FetchDenied
from bot.github.errors import RefusedError
from bot.github.payloads import Repo

log = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_AGES = (1 / 10, 1 / 3, 1)  # as shares of the lag: by default at 3, 10 and 30 s, as GitHub's support advises
LAG_STATUSES = (401, 403, 404)


@dataclass(frozen=True)
class Token:
    secret: str = field(repr=False)
    lag_seconds: float = 0
    """For how long after `minted_at` a refusal may mean nothing."""
    repositories: tuple[Repo, ...] = ()
    """Those that it was narrowed to, as they were when it was minted."""
    minted_at: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.minted_at

    @property
    def is_young(self) -> bool:
        return self.age < self.lag_seconds


async def retry_while_young(token: Token, attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeats an API call or a git fetch that GitHub refused while the token was young.

    `attempt` keeps the token, since a new one would be younger still. A refused write did not happen, so it may be one.
    """
    for retry_age in (share * token.lag_seconds for share in RETRY_AGES):
        if token.age >= retry_age:
            continue
        try:
            return await attempt()
        except (RefusedError, FetchDenied) as error:
            if isinstance(error, RefusedError) and error.status not in LAG_STATUSES:
                raise
        log.info("GitHub refused a token that is %.0f s old, and may not know it yet. Trying again.", token.age)
        await asyncio.sleep(retry_age - token.age)
    return await attempt()
