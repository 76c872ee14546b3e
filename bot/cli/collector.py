"""Keeping Python's cycle collector off the libraries, whose objects live as long as the process does."""

import atexit
import gc
import sys


def spare_what_is_imported() -> None:
    """Going through them slows every start and exit, and in a server would stop all threads now and then.

    Imports happen late and in many places, so each collection first asks whether there has been one. The little garbage
    of such a moment is kept for good.
    """
    modules = 0

    def freeze_after_an_import(phase: str, _: dict[str, int]) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze_after_an_import)
    atexit.register(gc.freeze)
