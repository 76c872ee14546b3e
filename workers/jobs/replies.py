"""The jobs that talk with people: they read a reply, answer a question, or explain a resolved thread.

An answer in a finding's thread also withdraws the finding if it was wrong.
"""

from contextlib import suppress
from functools import partial

from bot.changes.mirror import HeadMovedError
from bot.domain.tasks import AnswerQuestion, ExplainResolving, ReadReply, RefreshCheck
from bot.github.checks import ci_results
from bot.github.errors import RefusedError
from bot.github.markers import reply_marker
from bot.github.messages import replies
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

MAX_ANSWERS_PER_THREAD = 3


async def read_reply(job: JobContext, task: ReadReply) -> None:
    """Has the model read a maintainer's reply, records its stance, and queues an answer if it deserves one."""
    comment = task.comment
    async with open_pull(job, task.repository, task.number) as ctx:
        async with job.read() as tx:
            tracked = await findings.get(tx, task.thread)
        if tracked is None or ctx.stored.paused_by:
            return
        remarks = [] if task.dismisses else await remarks_before(ctx, comment)
        remarks.append(Remark(comment.login, task.text if task.dismisses else comment.body))
        stance = await read_stance(tracked.finding, remarks, open_meter(ctx, outsider=False), task.dismisses)
    if stance:
        async with job.write() as tx:
            said = Statement(stance=stance, text=task.text, at=task.at)
            await findings.record_decision(tx, tracked.key, comment.user_id, comment.login, said)
            if not task.dismisses and _deserves_answer(stance, tracked):
                question = AnswerQuestion(
                    repository=task.repository, number=task.number, comment=comment, text=comment.body, asked=False
                )
                await queue.add(tx, comment.job_key(question.kind), question)
    async with job.write() as tx:
        await _refresh_if_resolved(tx, task)


def _deserves_answer(stance: Stance, tracked: TrackedFinding) -> bool:
    """Whether a reply asks something, or disputes a finding that is still open."""
    return stance is Stance.ASKS or (stance is Stance.DISAGREES and tracked.lifecycle.is_open)


async def _refresh_if_resolved(tx: Tx, task: ReadReply) -> None:
    """Queues a refresh if the thread is resolved, since a reply can supply the missing reason or take it away."""
    tracked = await findings.get(tx, task.thread)
    if tracked and tracked.resolution.by:
        await queue.add(tx, task.comment.job_key("read"), RefreshCheck(repository=task.repository, number=task.number))


async def answer_question(job: JobContext, task: AnswerQuestion) -> None:
    """Has the model answer a question about a finding or about the change, and posts that."""
    key = f"to-{task.comment.id}"
    async with open_pull(job, task.repository, task.number) as ctx:
        try:
            if task.about_finding:
                await _answer_in_findings_thread(ctx, task, key)
            else:
                await reply_with(ctx, key, task.comment.thread, lambda: _compose_about_change(ctx, task))
        except HeadMovedError:
            raise Defer(job.settings.settle_seconds) from None


async def give_up_question(job: JobContext, task: AnswerQuestion, reason: str) -> None:
    async with open_pull(job, task.repository, task.number) as ctx:
        await reply(ctx, f"to-{task.comment.id}", task.comment.thread, replies.no_answer(reason, ctx.links("")))


async def _compose_about_change(ctx: PullContext, task: AnswerQuestion) -> ReplyDraft:
    pull = await ctx.pull()
    code, links = await fetch_code(ctx, pull), ctx.links(pull.head.sha)
    async with ctx.read() as tx:
        last, known = await review_runs.baseline(tx, ctx.stored.id), await findings.of_pull(tx, ctx.stored.id)
    prior = PriorFindings.of(known, last.report if last else None)
    intent, checks = await ctx.api.intent(pull), await ci_results(ctx.api, pull.head.sha)
    inputs = ReviewInput(code.change, code.trusted, code.policy, pull.base.ref, intent, checks, prior)
    question = await question_of(ctx, task.comment)
    try:
        text = await answer_about_change(inputs, question, open_meter(ctx, outsider=False))
    except ModelError as error:
        return ReplyDraft(replies.no_answer(str(error), links))
    return ReplyDraft(replies.answer(text, replies.answered_for(task.comment, links), links, task.text))


async def _answer_in_findings_thread(ctx: PullContext, task: AnswerQuestion, key: str) -> None:
    root = task.comment.thread
    [tracked] = [tracked for tracked in await ctx.findings() if tracked.comment_id == root]
    async with ctx.read() as tx:
        begun = await pulls.get_reply(tx, ctx.stored.id, key)
        answered = await pulls.count_answers(tx, ctx.stored.id, tracked.key)
    if ctx.stored.paused_by and not (task.asked or begun):
        return
    if begun or answered < MAX_ANSWERS_PER_THREAD:
        await reply_with(ctx, key, root, lambda: _compose_about_finding(ctx, task, tracked))
    else:
        await reply(ctx, f"enough-{root}", root, replies.ENOUGH_ANSWERS)


async def _compose_about_finding(ctx: PullContext, task: AnswerQuestion, tracked: TrackedFinding) -> ReplyDraft:
    pull = await ctx.pull()
    if await ctx.awaits_review(task, pull):  # which may find it fixed, or at other lines
        raise Defer(ctx.settings.settle_seconds)
    code, links = await fetch_code(ctx, pull), ctx.links(pull.head.sha)
    remarks = [*await remarks_before(ctx, task.comment), Remark(task.comment.login, task.text)]
    inputs = ReviewInput(code.change, code.trusted, code.policy, pull.base.ref, await ctx.api.intent(pull), checks=[])
    try:
        answered = await answer_about_finding(inputs, tracked, remarks, open_meter(ctx, outsider=False))
    except ModelError as error:
        return ReplyDraft(replies.no_answer(str(error), links))
    outcome, effect = replies.STAYS_OPEN, None
    if answered.conceded:
        conceded = Conceded(answered.conceded, answered.basis, task.comment.at or now())
        lifecycle = concede(tracked.lifecycle, conceded, inputs.gates)
        if lifecycle.is_open:
            outcome = replies.NOT_PROVEN
        elif not await _may_withdraw(ctx, pull, lifecycle, tracked):
            outcome = replies.NOT_WITHDRAWN
        else:
            outcome = replies.withdrawn(lifecycle.finding.proof, links)
            effect = partial(_store_withdrawal, ctx, task, lifecycle, tracked)
    is_news = effect or tracked.status is FindingStatus.OPEN
    body = replies.answer(answered.text, outcome if is_news else "", links, task.text if task.asked else "")
    return ReplyDraft(body, tracked.key, effect)


async def _may_withdraw(ctx: PullContext, pull: Pull, withdrawn: FindingLifecycle, tracked: TrackedFinding) -> bool:
    """Whether the head is the one that was checked, and nobody has said `reopen` since the reply.

    The code of one commit must not open the gate of another.
    """
    return await ctx.has_checked(pull) and not reinstated(withdrawn, tracked.votes).is_open


async def _store_withdrawal(
    ctx: PullContext, task: AnswerQuestion, withdrawn: FindingLifecycle, tracked: TrackedFinding, tx: Tx
) -> None:
    await findings.record(tx, ctx.stored.id, tracked.result_id, [withdrawn])
    await queue.add(tx, task.comment.job_key("withdrawn"), RefreshCheck(repository=task.repository, number=task.number))


async def explain_resolving(job: JobContext, task: ExplainResolving) -> None:
    """Says in a resolved thread why its finding is still open.

    People resolve a thread as they reply or push a fix, so it waits for what those come to.
    """
    async with job.read() as tx:
        tracked = await findings.get(tx, task.thread)
        has_pending_reply = await queue.is_pending(tx, task, ("command", "listen", "question"))
    if not (tracked and tracked.resolution.by and tracked.status is FindingStatus.OPEN):
        return
    async with open_pull(job, task.repository, task.number) as ctx:
        pull = await ctx.pull()
        if not pull.is_open:
            return
        if has_pending_reply or await ctx.awaits_review(task, pull):
            raise Defer(job.settings.poll_seconds)
        why, text = (
            ("early", replies.RESOLVED_TOO_EARLY)
            if tracked.has_stale_resolution
            else ("bare", replies.RESOLVING_NEEDS_REASON)
        )
        key, login = f"resolved-{why}-{tracked.finding.id}", await job.services.app.login()
        if not await ctx.comments.has_posted(login, reply_marker(key), tracked.comment_id):  # as before a restore
            with suppress(RefusedError):  # its thread was deleted, or the pull request locked
                await reply(ctx, key, tracked.comment_id, text)
