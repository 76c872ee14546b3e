"""Stopping a write that a frozen worker had begun, before it is sent."""

import asyncio
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

T = TypeVar("T")


@types.coroutine
def fenced(action: Coroutine[Any, Any, T], require_allowed: Callable[[], None]) -> Generator[Any, None, T]:
    """Awaits `action`. Each time it is about to go on, `require_allowed` may raise, which cancels it.

    A timeout would not do: when a process thaws, what was ready to run goes before any timer.
    """
    interruption: BaseException | None = None
    refusal: Exception | None = None
    while True:
        if not (refusal or interruption):
            try:
                require_allowed()
            except Exception as error:  # noqa: BLE001 (raised again once the action has cleaned up)
                refusal, interruption = error, asyncio.CancelledError()
        try:
            awaited = action.throw(interruption) if interruption else action.send(None)
        except StopIteration as end:
            result: T = end.value
            return result
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if refusal and not (task and task.cancelling()):
                raise refusal from None
            raise
        try:
            interruption = None
            yield awaited
        except BaseException as error:  # noqa: BLE001 (passed on to the action)
            interruption = error
