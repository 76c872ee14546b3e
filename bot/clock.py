"""A clock for allowances of work, on which a busy process reaches the same answer as an idle one."""

import gc
import threading
import time


class _Collections(threading.local):
    seconds = 0.0


_collections = _Collections()


def working_time() -> float:
    """This thread's processor time, without the full garbage collections that happened to fall to it.

    One of those goes through every object in the process, and can take longer than a whole allowance.
    """
    return time.thread_time() - _collections.seconds


def _time_full_collection(phase: str, info: dict[str, int]) -> None:
    if info["generation"] == 2:
        _collections.seconds += time.thread_time() if phase == "stop" else -time.thread_time()


gc.callbacks.append(_time_full_collection)
