"""Posting a reply exactly once."""

from collections.abc import Awaitable, Callable

from bot.github.messages.replies import reply_marker
from bot.store import replies
from workers.steps.desk import Desk
from workers.steps.looking import look_twice

Composed = tuple[str, int | None]
"""The text, and the thread whose allowance of answers it uses up, if it does."""


async def reply(desk: Desk, key: str, thread: int | None, text: str) -> None:
    async def ready() -> Composed:
        return text, None

    await reply_with(desk, key, thread, ready)


async def reply_with(desk: Desk, key: str, thread: int | None, compose: Callable[[], Awaitable[Composed]]) -> None:
    """A reply is stored under its key before it is posted, so a retry neither composes nor posts it again."""
    marker = reply_marker(key)
    async with desk.work.read() as tx:
        known = await replies.get(tx, desk.known.id, key)
    if known and known.posted:
        return
    if known:
        body, login = known.body, await desk.work.services.app.login()
        arrived = await look_twice(desk.work, lambda: desk.comments.has_said(login, marker, thread))
    else:
        (body, answers_thread), arrived = await compose(), False
        async with desk.work.write() as tx:
            await replies.add(tx, desk.known.id, key, body, answers_thread)
    if not arrived:
        await desk.comments.post(thread, f"{body}\n\n{marker}")
    async with desk.work.write() as tx:
        await replies.mark_posted(tx, desk.known.id, key)
