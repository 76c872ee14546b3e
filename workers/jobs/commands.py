"""The job that runs a `/keeneye` command, or records a plain reply. What takes long gets a job of its own."""

import hashlib
from dataclasses import dataclass
from typing import assert_never

from bot.domain.tasks import AnswerQuestion, ReadReply, RefreshCheck, ReviewPull, RunCommand, Task
from bot.github.commands import SlashCommand, Verb, find_command, unquoted_text
from bot.github.messages import replies
from bot.github.messages.formatting import ExemplarFile, paragraphs
from bot.lifecycle import decisions
from bot.lifecycle.conclusion import GateOverride
from bot.lifecycle.decisions import Commanded, Replied
from bot.lifecycle.tracking import FindingStatus, TrackedFinding
from bot.policy.exemplars import draft_exemplar, to_yaml
from bot.store import findings, learning, proposals, pulls, queue, reports, repositories, review_runs
from bot.store.database import Tx
from bot.store.repositories import EVERYTHING
from workers.job_context import JobContext
from workers.pull.context import PullContext, open_pull
from workers.pull.conversation import reply
from workers.pull.fetch import fetch_code
from workers.pull.publish import reconcile_sent_reviews, recover_from_comments

MAX_REASON_CHARS = 1000
_DECISIONS: dict[Verb, decisions.DecisionVerb] = {Verb.WRONG: "wrong", Verb.DISMISS: "dismiss", Verb.REOPEN: "reopen"}


async def run_command(job: JobContext, task: RunCommand) -> None:
    """Runs the command in a comment if its author has write access, and replies."""
    command = find_command(task.comment.body, await job.services.app.slug())
    if command is None and task.otherwise:
        async with job.write() as tx:
            await queue.add(tx, f"{job.record.key}:{task.otherwise.kind}", task.otherwise)
        return
    async with open_pull(job, task.repository, task.number) as ctx:
        comment = task.comment
        await recover_from_comments(ctx)
        if comment.thread and not await ctx.finding_of(comment):
            # People can answer a comment before the job that posted it has heard back.
            await reconcile_sent_reviews(ctx)
        if command is None:
            await _record_reply(ctx, task)
            return
        if not await ctx.api.can_write(comment.login):  # never from the cache: access may just have been taken away
            person = hashlib.sha256(comment.user_id.encode()).hexdigest()[:12]
            await reply(ctx, f"refusal-{person}", comment.thread, replies.REFUSAL)
            return
        await ctx.comments.acknowledge(comment.id, in_thread=comment.thread is not None)
        if text := await _CommandRunner(ctx, task, command).run():
            await reply(ctx, f"to-{comment.id}", comment.thread, text)


async def _record_reply(ctx: PullContext, task: RunCommand) -> None:
    """Keeps a maintainer's plain reply as the reason for their vote, and has it read."""
    comment = task.comment
    tracked, reason = await ctx.finding_of(comment), unquoted_text(comment.body)[:MAX_REASON_CHARS]
    if tracked and reason and await ctx.api.can_write(comment.login):
        async with ctx.write() as tx:
            await findings.record_decision(tx, tracked.key, comment.user_id, comment.login, Replied(reason, comment.at))
            await _queue_read_reply(tx, ctx, task, tracked, reason, dismisses=False)


async def _queue_read_reply(
    tx: Tx, ctx: PullContext, task: RunCommand, tracked: TrackedFinding, text: str, dismisses: bool
) -> None:
    if not ctx.stored.paused_by:
        reading = ReadReply(
            repository=task.repository,
            number=task.number,
            comment=task.comment,
            thread=tracked.key,
            text=text,
            at=task.comment.at or task.received_at,
            dismisses=dismisses,
        )
        await queue.add(tx, task.comment.job_key(reading.kind), reading)


@dataclass(frozen=True)
class _CommandRunner:
    """Runs one command. Each method returns what to say in reply, if the check does not say it already."""

    ctx: PullContext
    task: RunCommand
    command: SlashCommand

    async def run(self) -> str | None:
        match verb := self.command.verb:
            case Verb.HELP:
                return replies.HELP
            case Verb.LESSONS:
                return paragraphs(await self._lessons(), await _list_proposals(self.ctx))
            case Verb.DECLINE:
                return await _decline_proposal(self.ctx, self.command.text)
            case Verb.REVIEW:
                return await self._review()
            case Verb.PAUSE | Verb.RESUME:
                return await self._pause(verb is Verb.PAUSE)
            case Verb.OVERRIDE:
                return await self._override()
            case None:
                return await self._question()
            case Verb.WRONG | Verb.DISMISS | Verb.REOPEN | Verb.REMEMBER:
                return await self._about_finding(verb)
            case _:
                assert_never(verb)

    async def _lessons(self) -> str:
        async with self.ctx.read() as tx:
            listed = await learning.lesson_list(tx, self.ctx.repository.id)
        return replies.lessons_reply(listed.lessons, self.ctx.repository.config.learning, self.ctx.links(""))

    async def _review(self) -> str | None:
        if not (await self.ctx.pull()).is_open:
            return replies.CLOSED
        text = self.command.text[:MAX_REASON_CHARS]
        review = ReviewPull(
            repository=self.task.repository,
            number=self.task.number,
            asked=True,
            full=bool(text),
            focus=None if text in ("", "full") else text,
        )
        async with self.ctx.write() as tx:
            await pulls.amend(tx, self.ctx.stored.id, sponsored=True)
            await self._queue(tx, review)
        return None

    async def _pause(self, paused: bool) -> str | None:
        by = self.task.comment.login if paused else None
        async with self.ctx.write() as tx:
            if not await pulls.set_paused(tx, self.ctx.stored.id, by, self.task.received_at):
                return None
            if not paused:
                await self._queue(tx, ReviewPull(repository=self.task.repository, number=self.task.number))
        return replies.PAUSED if paused else None

    async def _override(self) -> str | None:
        """Opens the gate for the commit that its author had seen a check on, never for one pushed meanwhile."""
        if not self.command.text:
            return replies.OVERRIDE_NEEDS_REASON
        async with self.ctx.read() as tx:
            known = await repositories.has_config(tx, self.ctx.repository.id)
        if known and not self.ctx.repository.config.gates().anywhere:
            return replies.OVERRIDE_NEEDS_GATE
        head = (await self.ctx.pull()).head.sha
        async with self.ctx.write() as tx:
            if not (seen := await review_runs.as_of(tx, self.ctx.stored.id, head, self.task.given_by)):
                return replies.OVERRIDE_NEEDS_CHECK
            login, reason = self.task.comment.login, self.command.text[:MAX_REASON_CHARS]
            await pulls.save_override(
                tx, self.ctx.stored.id, head, GateOverride(login, reason, self.task.given_by, seen.base_branch)
            )
            await self._refresh_check(tx)
        return None

    async def _question(self) -> str | None:
        if not self.command.is_question:
            return replies.unknown(self.command)
        question = AnswerQuestion(
            repository=self.task.repository,
            number=self.task.number,
            comment=self.task.comment,
            text=self.command.text,
            about_finding=await self.ctx.finding_of(self.task.comment) is not None,
        )
        async with self.ctx.write() as tx:
            await self._queue(tx, question)
        return None

    async def _about_finding(self, verb: Verb) -> str | None:
        known = [tracked for tracked in await self.ctx.findings() if tracked.status is not FindingStatus.REFUTED]
        comment = self.task.comment
        word, _, rest = self.command.text.partition(" ")
        named = next((tracked for tracked in known if tracked.finding.id == word.strip("`").lower()), None)
        tracked = named or await self.ctx.finding_of(comment)
        reason = (rest if named else self.command.text)[:MAX_REASON_CHARS]
        if tracked is None:
            return replies.needs_finding(verb)
        if verb is Verb.REMEMBER:
            return await _exemplar_command(self.ctx, tracked, reason)
        return await self._decide(tracked, verb, reason)

    async def _decide(self, tracked: TrackedFinding, verb: Verb, reason: str) -> str | None:
        comment = self.task.comment
        decision = Commanded(_DECISIONS[verb], reason, comment.at or self.task.received_at)
        async with self.ctx.write() as tx:
            if await self._refresh_check(tx):  # a second attempt must not undo a 👍 that came in between
                await findings.record_decision(tx, tracked.key, comment.user_id, comment.login, decision)
                if verb is Verb.DISMISS and reason:
                    await _queue_read_reply(tx, self.ctx, self.task, tracked, reason, dismisses=True)
            decided = await findings.get(tx, tracked.key)
        in_vain = verb is not Verb.REOPEN and decided and decided.status is FindingStatus.OPEN
        return (
            replies.needs_reason(verb)
            if in_vain and not reason and comment.user_id == self.ctx.stored.author_id
            else None
        )

    async def _refresh_check(self, tx: Tx) -> bool:
        return await self._queue(tx, RefreshCheck(repository=self.task.repository, number=self.task.number))

    async def _queue(self, tx: Tx, task: Task) -> bool:
        """Queues the command's follow-up job. Returns False if an earlier attempt came this far."""
        return await queue.add(tx, self.task.comment.job_key(task.kind), task)


async def _exemplar_command(ctx: PullContext, tracked: TrackedFinding, reason: str) -> str:
    """Drafts an exemplar: a false positive of a dismissed or withdrawn finding, and a true one of any other."""
    pull = await ctx.pull()
    code = await fetch_code(ctx, pull)
    objection = tracked.dismissal
    if objection and objection.how == "resolve" and not objection.reason:  # people also resolve what they agree with
        objection = None
    silences = objection is not None or tracked.status is FindingStatus.WITHDRAWN
    exemplar = draft_exemplar(tracked.finding, not silences, reason or (objection.reason if objection else ""))
    links, file = ctx.links(pull.head.sha), ExemplarFile(pull.base.repo.default_branch, code.policy.exemplars_file)
    return replies.exemplar(to_yaml(exemplar), silences, links, file)


async def _list_proposals(ctx: PullContext) -> str | None:
    async with ctx.read() as tx:
        if not (proposed := await proposals.of_team(tx, ctx.repository.id)):
            return None
        status = await reports.policy_status(tx, EVERYTHING, ctx.repository.id)
    file = ExemplarFile((await ctx.pull()).base.repo.default_branch, status.exemplars_file)
    return replies.proposed_rules(proposed, file, ctx.links(""))


async def _decline_proposal(ctx: PullContext, text: str) -> str:
    rule_id = text.partition(" ")[0].strip("`.,").lower()
    async with ctx.write() as tx:
        return (
            replies.declined(rule_id)
            if await proposals.decline(tx, ctx.repository.id, rule_id)
            else replies.NO_SUCH_PROPOSAL
        )
