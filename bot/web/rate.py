"""A limit on how fast one team's keys can ask."""

import math
import time
from collections.abc import Callable

BURST = 1_000
PER_SECOND = 20


class Rate:
    """A token bucket for each team, in this process alone."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[int, tuple[float, float]] = {}  # the requests left, and when that was so

    def take(self, team: int) -> int:
        """0 if the request may go ahead, or else the seconds to wait. A refused request costs nothing."""
        moment = self._clock()
        left, then = self._buckets.get(team, (BURST, moment))
        left = min(BURST, left + (moment - then) * PER_SECOND)
        if left < 1:
            return math.ceil((1 - left) / PER_SECOND)
        self._buckets[team] = left - 1, moment
        return 0
