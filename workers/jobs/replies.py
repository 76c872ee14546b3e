"""The jobs that talk with people: reading a reply, answering a question, and explaining why resolving a thread
has not closed its finding.

An answer in a finding's thread also withdraws the finding if it was wrong.
"""

from contextlib import suppress
from functools import partial

from bot.changes.mirror import HeadMovedError
from bot.domain.tasks import AnswerQuestion, ExplainResolving, ReadReply, RefreshCheck
from bot.github.checks import ci_results
from bot.github.errors import RefusedError
from bot.github.messages import replies as say
from bot.github.payloads import Pull
from bot.lifecycle.decisions import Stance, Statement, reinstated
from bot.lifecycle.states import Conceded, FindingLifecycle, concede
from bot.lifecycle.tracking import FindingStatus, TrackedFinding
from bot.llm.model import ModelError
from bot.review.inputs import PriorFindings, Remark, ReviewInput
from bot.review.replies import answer_about_change, answer_about_finding, read_stance
from bot.store import findings, pulls, queue, review_runs
from bot.store.database import Tx, now
from workers.job_context import Defer, JobContext
from workers.pull.context import PullContext, open_pull
from workers.pull.conversation import ReplyDraft, question_of, remarks_before, reply, reply_with
from workers.pull.daily_budget import open_meter
from workers.pull.fetch import fetch_code


async def read_reply(work: JobContext, task: ReadReply) -> None:
    comment = task.comment
    async with open_pull(work, task.repository, task.number) as ctx:
        async with work.read() as tx:
            thread = await findings.get(tx, task.thread)
        if thread is None or ctx.known.paused_by:
            return
        remarks = [] if task.dismisses else await remarks_before(ctx, comment)
        remarks.append(Remark(comment.login, task.text if task.dismisses else comment.body))
        stance = await read_stance(thread.finding, remarks, open_meter(ctx, outsider=False), task.dismisses)
    if stance:
        async with work.write() as tx:
            said = Statement(stance=stance, text=task.text, at=task.at)
            await findings.record_decision(tx, thread.key, comment.user_id, comment.login, said)
            if not task.dismisses and _deserves_answer(stance, thread):
                question = AnswerQuestion(
                    repository=task.repository, number=task.number, comment=comment, text=comment.body, asked=False
                )
                await queue.add(tx, comment.job_key(question.kind), question)
    async with work.write() as tx:
        await _refresh_if_resolved(tx, task)


def _deserves_answer(stance: Stance, thread: TrackedFinding) -> bool:
    """There is no arguing over a finding that is fixed or withdrawn."""
    return stance is Stance.ASKS or (stance is Stance.DISAGREES and thread.tracked.is_open)


async def _refresh_if_resolved(tx: Tx, task: ReadReply) -> None:
    """A reply can give a resolving the reason that it lacked, or take that away."""
    thread = await findings.get(tx, task.thread)
    if thread and thread.resolution.by:
        await queue.add(tx, task.comment.job_key("read"), RefreshCheck(repository=task.repository, number=task.number))


MAX_ANSWERS_PER_THREAD = 3


async def answer_question(work: JobContext, task: AnswerQuestion) -> None:
    key = f"to-{task.comment.id}"
    async with open_pull(work, task.repository, task.number) as ctx:
        try:
            if task.about_finding:
                await _answer_in_findings_thread(ctx, task, key)
            else:
                await reply_with(ctx, key, task.comment.thread, lambda: _compose_about_change(ctx, task))
        except HeadMovedError:
            raise Defer(work.settings.settle_seconds) from None


async def give_up_question(work: JobContext, task: AnswerQuestion, reason: str) -> None:
    async with open_pull(work, task.repository, task.number) as ctx:
        await reply(ctx, f"to-{task.comment.id}", task.comment.thread, say.no_answer(reason, ctx.links("")))


async def _compose_about_change(ctx: PullContext, task: AnswerQuestion) -> ReplyDraft:
    pull = await ctx.pull()
    code, links = await fetch_code(ctx, pull), ctx.links(pull.head.sha)
    async with ctx.work.read() as tx:
        last, known = await review_runs.baseline(tx, ctx.known.id), await findings.of_pull(tx, ctx.known.id)
    earlier = PriorFindings.of(known, last.report if last else None)
    intent, checks = await ctx.api.intent(pull), await ci_results(ctx.api, pull.head.sha)
    subject = ReviewInput(code.change, code.trusted, code.policy, pull.base.ref, intent, checks, earlier)
    question = await question_of(ctx, task.comment)
    try:
        text = await answer_about_change(subject, question, open_meter(ctx, outsider=False))
    except ModelError as error:
        return ReplyDraft(say.no_answer(str(error), links))
    return ReplyDraft(say.answer(text, say.answered_for(task.comment, links), links, task.text))


async def _answer_in_findings_thread(ctx: PullContext, task: AnswerQuestion, key: str) -> None:
    root = task.comment.thread
    [thread] = [thread for thread in await ctx.threads() if thread.comment_id == root]
    async with ctx.work.read() as tx:
        begun = await pulls.get_reply(tx, ctx.known.id, key)
        answered = await pulls.count_answers(tx, ctx.known.id, thread.key)
    if ctx.known.paused_by and not (task.asked or begun):
        return
    if begun or answered < MAX_ANSWERS_PER_THREAD:
        await reply_with(ctx, key, root, lambda: _compose_about_finding(ctx, task, thread))
    else:
        await reply(ctx, f"enough-{root}", root, say.ENOUGH_ANSWERS)


async def _compose_about_finding(ctx: PullContext, task: AnswerQuestion, thread: TrackedFinding) -> ReplyDraft:
    pull = await ctx.pull()
    if await ctx.awaits_review(task, pull):  # which may find it fixed, or at other lines
        raise Defer(ctx.work.settings.settle_seconds)
    code, links = await fetch_code(ctx, pull), ctx.links(pull.head.sha)
    remarks = [*await remarks_before(ctx, task.comment), Remark(task.comment.login, task.text)]
    subject = ReviewInput(code.change, code.trusted, code.policy, pull.base.ref, await ctx.api.intent(pull), checks=[])
    try:
        answered = await answer_about_finding(subject, thread, remarks, open_meter(ctx, outsider=False))
    except ModelError as error:
        return ReplyDraft(say.no_answer(str(error), links))
    outcome, effect = say.STAYS_OPEN, None
    if answered.conceded:
        conceded = Conceded(answered.conceded, answered.basis, task.comment.at or now())
        tracked = concede(thread.tracked, conceded, subject.gates)
        if tracked.is_open:
            outcome = say.NOT_PROVEN
        elif not await _may_withdraw(ctx, pull, tracked, thread):
            outcome = say.NOT_WITHDRAWN
        else:
            outcome, effect = (
                say.withdrawn(tracked.finding.proof, links),
                partial(_store_withdrawal, ctx, task, tracked, thread),
            )
    is_news = effect or thread.status is FindingStatus.OPEN
    body = say.answer(answered.text, outcome if is_news else "", links, task.text if task.asked else "")
    return ReplyDraft(body, thread.key, effect)


async def _may_withdraw(ctx: PullContext, pull: Pull, withdrawn: FindingLifecycle, thread: TrackedFinding) -> bool:
    """The code of one commit must not open the gate of another, and a later `reopen` outranks the reply."""
    return await ctx.has_checked(pull) and not reinstated(withdrawn, thread.opinions).is_open


async def _store_withdrawal(
    ctx: PullContext, task: AnswerQuestion, withdrawn: FindingLifecycle, thread: TrackedFinding, tx: Tx
) -> None:
    await findings.record(tx, ctx.known.id, thread.result_id, [withdrawn])
    await queue.add(tx, task.comment.job_key("withdrawn"), RefreshCheck(repository=task.repository, number=task.number))


async def explain_resolving(work: JobContext, task: ExplainResolving) -> None:
    """People resolve a thread as they reply or push a fix, so it waits for what those come to."""
    async with work.read() as tx:
        thread = await findings.get(tx, task.thread)
        has_pending_reply = await queue.is_pending(tx, task, ("command", "listen", "question"))
    if not (thread and thread.resolution.by and thread.status is FindingStatus.OPEN):
        return
    async with open_pull(work, task.repository, task.number) as ctx:
        pull = await ctx.pull()
        if not pull.is_open:
            return
        if has_pending_reply or await ctx.awaits_review(task, pull):
            raise Defer(work.settings.poll_seconds)
        why, text = (
            ("early", say.RESOLVED_TOO_EARLY) if thread.has_stale_resolution else ("bare", say.RESOLVING_NEEDS_REASON)
        )
        key, login = f"resolved-{why}-{thread.finding.id}", await work.services.app.login()
        if not await ctx.comments.has_posted(login, say.reply_marker(key), thread.comment_id):  # as before a restore
            with suppress(RefusedError):  # its thread was deleted, or the pull request locked
                await reply(ctx, key, thread.comment_id, text)
