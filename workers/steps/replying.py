"""Posting a reply exactly once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.github.messages.replies import reply_marker
from bot.store import replies
from bot.store.database import Tx
from workers.steps.desk import Desk
from workers.steps.looking import look_twice


@dataclass(frozen=True)
class Composed:
    text: str
    answers_thread: int | None = None
    """The thread whose allowance of answers it uses up."""
    effect: Callable[[Tx], Awaitable[None]] | None = None
    """What the text announces, which is stored together with it or not at all."""


async def reply(desk: Desk, key: str, thread: int | None, text: str) -> None:
    async def ready() -> Composed:
        return Composed(text)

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
        composed = await compose()
        body, arrived = composed.text, False
        async with desk.work.write() as tx:
            await replies.add(tx, desk.known.id, key, body, composed.answers_thread)
            if composed.effect:
                await composed.effect(tx)
    if not arrived:
        await desk.comments.post(thread, f"{body}\n\n{marker}")
    async with desk.work.write() as tx:
        await replies.mark_posted(tx, desk.known.id, key)
