"""The requests that wait for one model's rate limit."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from bot.llm.model import RateLimited, Reply

log = logging.getLogger(__name__)

MIN_WAIT_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 20
# Limits refill within a minute. A request that is still refused after that may never fit, and goes to the back.
TURN_SECONDS = 60

Attempt = Callable[[Callable[[], None]], Awaitable[Reply]]
"""Sends the request once, and calls its argument when the answer begins."""


class RequestQueue:
    """Lets requests go side by side until one is refused, and then one at a time, in order, until none is left.

    Only the first in line tries again, so that the others do not use up the room that it is waiting for.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._last_refusal: RateLimited | None = None

    async def send(self, attempt: Attempt, patience: float) -> Reply:
        """Raises the last RateLimited if the answer cannot begin within `patience` seconds."""
        not_before = time.monotonic()
        deadline, refusals = not_before + patience, 0

        def back_off(refusal: RateLimited) -> None:
            nonlocal not_before, refusals
            self._last_refusal, refusals = refusal, refusals + 1
            not_before = time.monotonic() + _wait(refusal, refusals)
            if not_before > deadline:
                raise refusal

        if not self._waiting:
            try:
                return await attempt(lambda: None)
            except RateLimited as refusal:
                back_off(refusal)
                if not self._waiting:
                    log.warning("Waiting up to %g s for the model. %s", patience, refusal)
        while True:
            with ExitStack() as place:
                await self._line_up(place, deadline)
                turn_ends = time.monotonic() + TURN_SECONDS
                while time.monotonic() < turn_ends:
                    await asyncio.sleep(not_before - time.monotonic())
                    try:
                        return await attempt(place.close)
                    except RateLimited as refusal:
                        back_off(refusal)

    async def _line_up(self, place: ExitStack, deadline: float) -> None:
        """Waits to be first in line. Closing `place` leaves the line."""
        self._waiting += 1
        place.callback(self._leave)
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._turn.acquire()
        except TimeoutError:
            assert self._last_refusal  # there is no line before the first refusal
            raise self._last_refusal from None
        place.callback(self._turn.release)

    def _leave(self) -> None:
        self._waiting -= 1


def _wait(refusal: RateLimited, refusals: int) -> float:
    """As long as the API asks, or else exponential backoff with jitter."""
    if refusal.retry_after is not None:
        return max(refusal.retry_after, MIN_WAIT_SECONDS)
    return random.uniform(0.5, 1) * min(1 << refusals, MAX_BACKOFF_SECONDS)
