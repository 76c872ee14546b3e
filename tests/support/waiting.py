"""Waiting for what happens in another thread or process."""

import threading
import time

PATIENCE = 45  # seconds; generous, because only a failing test ever waits this long


def until(probe, what, timeout=PATIENCE):
    """Calls `probe` until it returns something true, and returns that. `what` ends the sentence "waited for ..."."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return result


class Hold:
    """Keeps a request unanswered until the test releases it, or ends."""

    def __init__(self):
        self._reached = threading.Event()
        self._released = threading.Event()

    def wait_until_reached(self):
        """Returns once the request has arrived and is being kept waiting."""
        until(self._reached.is_set, "the held request to arrive")

    def release(self):
        self._released.set()

    def block(self):
        """The server's side."""
        self._reached.set()
        self._released.wait()
