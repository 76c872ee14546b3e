"""Takes part in a pull request's conversation: gathers what was said for the model, and replies exactly once."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.domain.tasks import Comment
from bot.github.commands import unquoted_text
from bot.github.markers import reply_marker
from bot.lifecycle.tracking import TrackedFinding
from bot.review.inputs import Remark
from bot.review.replies import ChangeQuestion
from bot.store import pulls
from bot.store.database import Tx
from workers.job_context import find_previous_write
from workers.pull.context import PullContext

MAX_REPLIES_PER_THREAD = 5
MAX_REPLIES = 30


@dataclass(frozen=True)
class ReplyDraft:
    text: str
    answers_thread: int | None = None
    """The key of the finding towards whose limit of answers it counts."""
    effect: Callable[[Tx], Awaitable[None]] | None = None
    """What the text announces, which is stored together with it or not at all."""


async def reply(ctx: PullContext, key: str, thread: int | None, text: str) -> None:
    async def ready() -> ReplyDraft:
        return ReplyDraft(text)

    await reply_with(ctx, key, thread, ready)


async def reply_with(
    ctx: PullContext, key: str, thread: int | None, compose: Callable[[], Awaitable[ReplyDraft]]
) -> None:
    """Composes a reply and posts it once. It is stored under its key first, so a retry repeats neither step."""
    marker = reply_marker(key)
    async with ctx.read() as tx:
        known = await pulls.get_reply(tx, ctx.stored.id, key)
    if known and known.posted:
        return
    if known:
        body, login = known.body, await ctx.services.app.login()
        arrived = await find_previous_write(ctx.job, lambda: ctx.comments.has_posted(login, marker, thread))
    else:
        composed = await compose()
        body, arrived = composed.text, False
        async with ctx.write() as tx:
            await pulls.add_reply(tx, ctx.stored.id, key, body, composed.answers_thread)
            if composed.effect:
                await composed.effect(tx)
    if not arrived:
        await ctx.comments.post(thread, f"{body}\n\n{marker}")
    async with ctx.write() as tx:
        await pulls.mark_reply_posted(tx, ctx.stored.id, key)


async def remarks_before(ctx: PullContext, comment: Comment) -> list[Remark]:
    """Returns everyone's earlier replies in the comment's thread, oldest first."""
    login = await ctx.services.app.login()
    said = await ctx.comments.read(comment.thread)
    return [Remark(it.login, it.body, ours=it.login == login) for it in said if it.id < comment.id]


async def question_of(ctx: PullContext, comment: Comment) -> ChangeQuestion:
    """Returns the comment, after what people and Keeneye said before it in its thread or in the conversation."""
    login = await ctx.services.app.login()
    said = await ctx.comments.read_with_root(comment.thread)
    before = [it for it in said if it.id < comment.id and (it.login == login or not it.login.endswith("[bot]"))]
    remarks = [Remark(it.login, it.body, ours=it.login == login) for it in before]
    return ChangeQuestion([*remarks, Remark(comment.login, comment.body)], said[0].place if said else None)


async def maintainers_replies(ctx: PullContext, known: Sequence[TrackedFinding]) -> dict[str, list[Remark]]:
    """Returns, by finding id, the latest replies of people with write access, oldest first.

    They are read from GitHub, so that an edit or a deletion counts. Nobody else can steer a review or crowd them out.
    """
    findings = {tracked.comment_id: tracked.finding.id for tracked in known if tracked.comment_id}
    replies: dict[str, list[Remark]] = {}
    for said in reversed(await ctx.comments.replies() if findings else []):
        if sum(map(len, replies.values())) == MAX_REPLIES:
            break
        if said.thread not in findings or said.login.endswith("[bot]") or not (text := unquoted_text(said.body)):
            continue
        has_room = len(replies.get(name := findings[said.thread], ())) < MAX_REPLIES_PER_THREAD
        if has_room and await ctx.services.can_write(ctx.api, said.login):
            replies.setdefault(name, []).insert(0, Remark(said.login, text))
    return replies
