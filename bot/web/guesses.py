"""A limit on how fast one address can try tokens."""

import ipaddress
import math
import time
from collections.abc import Callable

from starlette.exceptions import HTTPException

MOST_GUESSES = 20
WINDOW_SECONDS = 300
MOST_ADDRESSES = 10_000


class TooManyGuesses(HTTPException):
    def __init__(self, seconds: int) -> None:
        message = f"Too many wrong tokens came from this address. Try again in {seconds} s."
        super().__init__(429, message, {"Retry-After": str(seconds)})


class Guesses:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: dict[str, tuple[float, int]] = {}  # when each ends, and its count; the oldest first

    def check(self, address: str) -> None:
        ends, count = self._windows.get(_network(address), (0, 0))
        if count >= MOST_GUESSES and (left := ends - self._clock()) > 0:
            raise TooManyGuesses(math.ceil(left))

    def count(self, address: str) -> None:
        key, moment = _network(address), self._clock()
        ends, count = self._windows.get(key, (moment, 0))
        if ends <= moment:
            self._windows.pop(key, None)
            ends, count = moment + WINDOW_SECONDS, 0
        self._windows[key] = ends, count + 1
        if len(self._windows) > MOST_ADDRESSES:
            del self._windows[next(iter(self._windows))]


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address[:64]
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
