"""The job that has the small model read a maintainer's reply, or the reason of their `dismiss`."""

from bot.domain.tasks import AnswerQuestion, ReadReply, RefreshCheck
from bot.lifecycle.decisions import Stance, Statement
from bot.lifecycle.threads import Thread
from bot.review.listen import read_stance
from bot.review.subject import Remark
from bot.store import jobs, opinions, threads
from bot.store.database import Tx
from workers.steps.allowance import open_meter
from workers.steps.desk import open_desk
from workers.steps.remarks import remarks_before
from workers.work import Work


async def run(work: Work, task: ReadReply) -> None:
    comment = task.comment
    async with open_desk(work, task.repository, task.number) as desk:
        async with work.read() as tx:
            thread = await threads.get(tx, task.thread)
        if thread is None or desk.known.paused_by:
            return
        remarks = [] if task.dismisses else await remarks_before(desk, comment)
        remarks.append(Remark(comment.login, task.text if task.dismisses else comment.body))
        stance = await read_stance(thread.finding, remarks, open_meter(desk, outsider=False), task.dismisses)
    if stance:
        async with work.write() as tx:
            said = Statement(stance=stance, text=task.text, at=task.at)
            await opinions.record(tx, thread.key, comment.user_id, comment.login, said)
            if not task.dismisses and _deserves_answer(stance, thread):
                question = AnswerQuestion(
                    repository=task.repository, number=task.number, comment=comment, text=comment.body, asked=False
                )
                await jobs.add(tx, comment.job_key(question.kind), question)
    async with work.write() as tx:
        await _refresh_if_resolved(tx, task)


def _deserves_answer(stance: Stance, thread: Thread) -> bool:
    """There is no arguing over a finding that is fixed or withdrawn."""
    return stance is Stance.ASKS or (stance is Stance.DISAGREES and thread.tracked.is_open)


async def _refresh_if_resolved(tx: Tx, task: ReadReply) -> None:
    """A reply can give a resolving the reason that it lacked, or take that away."""
    thread = await threads.get(tx, task.thread)
    if thread and thread.resolution.by:
        await jobs.add(tx, task.comment.job_key("read"), RefreshCheck(repository=task.repository, number=task.number))
