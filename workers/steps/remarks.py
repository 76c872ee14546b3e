"""What was said on a pull request, for the model to read."""

from collections.abc import Sequence

from bot.domain.tasks import Comment
from bot.github.commands import own_words
from bot.lifecycle.threads import Thread
from bot.review.reply import Question
from bot.review.subject import Remark
from workers.steps.desk import Desk

MAX_REPLIES_A_THREAD = 5
MAX_REPLIES = 30


async def remarks_before(desk: Desk, comment: Comment) -> list[Remark]:
    """Everyone's earlier replies in the comment's thread, oldest first."""
    login = await desk.work.services.app.login()
    said = await desk.comments.read(comment.thread)
    return [Remark(it.login, it.body, ours=it.login == login) for it in said if it.id < comment.id]


async def question_of(desk: Desk, comment: Comment) -> Question:
    """The comment, after what people and Keeneye said before it in its thread or in the conversation."""
    login = await desk.work.services.app.login()
    said = await desk.comments.read_whole(comment.thread)
    before = [it for it in said if it.id < comment.id and (it.login == login or not it.login.endswith("[bot]"))]
    remarks = [Remark(it.login, it.body, ours=it.login == login) for it in before]
    return Question([*remarks, Remark(comment.login, comment.body)], said[0].place if said else None)


async def maintainers_replies(desk: Desk, known: Sequence[Thread]) -> dict[str, list[Remark]]:
    """By finding id, the latest replies of people with write access, oldest first.

    They are read from GitHub, so that an edit or a deletion counts. Nobody else can steer a review or crowd them out.
    """
    findings = {thread.comment_id: thread.finding.id for thread in known if thread.comment_id}
    replies: dict[str, list[Remark]] = {}
    for said in reversed(await desk.comments.replies() if findings else []):
        if sum(map(len, replies.values())) == MAX_REPLIES:
            break
        if said.thread not in findings or said.login.endswith("[bot]") or not (text := own_words(said.body)):
            continue
        has_room = len(replies.get(name := findings[said.thread], ())) < MAX_REPLIES_A_THREAD
        if has_room and await desk.work.services.can_write(desk.api, said.login):
            replies.setdefault(name, []).insert(0, Remark(said.login, text))
    return replies
