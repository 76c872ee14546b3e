"""Finding what an earlier attempt may have written to GitHub without hearing back."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from workers.work import Work

T = TypeVar("T")


async def look_twice(work: Work, find: Callable[[], Awaitable[T]]) -> T:
    """If that attempt has only just ended, GitHub may still be at it."""
    if found := await find():
        return found
    await work.let_writes_land()
    return await find()
