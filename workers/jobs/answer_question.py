"""The job that answers a question. In a finding's thread, it also withdraws a finding that was wrong."""

from functools import partial

from bot.changes.mirror import HeadMoved
from bot.domain.tasks import AnswerQuestion, RefreshCheck
from bot.github.ci import ci_results
from bot.github.messages import replies as say
from bot.github.payloads import Pull
from bot.lifecycle.decisions import reinstated
from bot.lifecycle.findings import Conceded, TrackedFinding, concede
from bot.lifecycle.threads import Status, Thread
from bot.llm.model import ModelError
from bot.review.reply import answer, answer_about_change
from bot.review.subject import Earlier, Remark, Subject
from bot.store import jobs, replies, rounds, threads
from bot.store.database import Tx, now
from workers.steps.allowance import open_meter
from workers.steps.code import fetch_code
from workers.steps.desk import Desk, open_desk
from workers.steps.remarks import question_of, remarks_before
from workers.steps.replying import Composed, reply, reply_with
from workers.work import Defer, Work

MAX_ANSWERS_IN_A_THREAD = 3


async def run(work: Work, task: AnswerQuestion) -> None:
    key = f"to-{task.comment.id}"
    async with open_desk(work, task.repository, task.number) as desk:
        try:
            if task.about_finding:
                await _answer_in_findings_thread(desk, task, key)
            else:
                await reply_with(desk, key, task.comment.thread, lambda: _compose_about_change(desk, task))
        except HeadMoved:
            raise Defer(work.settings.settle_seconds) from None


async def give_up(work: Work, task: AnswerQuestion, reason: str) -> None:
    async with open_desk(work, task.repository, task.number) as desk:
        await reply(desk, f"to-{task.comment.id}", task.comment.thread, say.no_answer(reason, desk.links("")))


async def _compose_about_change(desk: Desk, task: AnswerQuestion) -> Composed:
    pull = await desk.pull()
    code, links = await fetch_code(desk, pull), desk.links(pull.head.sha)
    async with desk.work.read() as tx:
        last, known = await rounds.baseline(tx, desk.known.id), await threads.of_pull(tx, desk.known.id)
    earlier = Earlier.of(known, last.report if last else None)
    intent, checks = await desk.api.intent(pull), await ci_results(desk.api, pull.head.sha)
    subject = Subject(code.change, code.trusted, code.policy, pull.base.ref, intent, checks, earlier)
    question = await question_of(desk, task.comment)
    try:
        text = await answer_about_change(subject, question, open_meter(desk, outsider=False))
    except ModelError as error:
        return Composed(say.no_answer(str(error), links))
    return Composed(say.answer(text, say.answered_for(task.comment, links), links, task.text))


async def _answer_in_findings_thread(desk: Desk, task: AnswerQuestion, key: str) -> None:
    root = task.comment.thread
    [thread] = [thread for thread in await desk.threads() if thread.comment_id == root]
    async with desk.work.read() as tx:
        begun = await replies.get(tx, desk.known.id, key)
        answered = await replies.count_answers(tx, desk.known.id, thread.key)
    if desk.known.paused_by and not (task.asked or begun):
        return
    if begun or answered < MAX_ANSWERS_IN_A_THREAD:
        await reply_with(desk, key, root, lambda: _compose_about_finding(desk, task, thread))
    else:
        await reply(desk, f"enough-{root}", root, say.ENOUGH_ANSWERS)


async def _compose_about_finding(desk: Desk, task: AnswerQuestion, thread: Thread) -> Composed:
    pull = await desk.pull()
    if await desk.awaits_review(task, pull):  # which may find it fixed, or at other lines
        raise Defer(desk.work.settings.settle_seconds)
    code, links = await fetch_code(desk, pull), desk.links(pull.head.sha)
    remarks = [*await remarks_before(desk, task.comment), Remark(task.comment.login, task.text)]
    subject = Subject(code.change, code.trusted, code.policy, pull.base.ref, await desk.api.intent(pull), checks=[])
    try:
        answered = await answer(subject, thread, remarks, open_meter(desk, outsider=False))
    except ModelError as error:
        return Composed(say.no_answer(str(error), links))
    outcome, effect = say.STAYS_OPEN, None
    if answered.conceded:
        conceded = Conceded(answered.conceded, answered.basis, task.comment.at or now())
        tracked = concede(thread.tracked, conceded, subject.gates)
        if tracked.is_open:
            outcome = say.NOT_PROVEN
        elif not await _may_withdraw(desk, pull, tracked, thread):
            outcome = say.NOT_WITHDRAWN
        else:
            outcome, effect = say.withdrawn(tracked.finding.proof, links), partial(_store, desk, task, tracked, thread)
    is_news = effect or thread.status is Status.OPEN
    body = say.answer(answered.text, outcome if is_news else "", links, task.text if task.asked else "")
    return Composed(body, thread.key, effect)


async def _may_withdraw(desk: Desk, pull: Pull, withdrawn: TrackedFinding, thread: Thread) -> bool:
    """The code of one commit must not open the gate of another, and a later `reopen` outranks the reply."""
    return await desk.has_checked(pull) and not reinstated(withdrawn, thread.opinions).is_open


async def _store(desk: Desk, task: AnswerQuestion, withdrawn: TrackedFinding, thread: Thread, tx: Tx) -> None:
    await threads.record(tx, desk.known.id, thread.result_id, [withdrawn])
    await jobs.add(tx, task.comment.job_key("withdrawn"), RefreshCheck(repository=task.repository, number=task.number))
